//! `keelson review`, with scripted lenses.

mod blindness;
mod built_in;
mod failures;
mod rework;

use serde_json::{Value, json};

use crate::support::{Checkout, Repo};

const LIBRARY: &str = "src/lib.rs";

/// Each lens is a name, what it sees, and a script. That runs once the prompt is in `$prompt`, and
/// is also appended to `NAME.prompt` in the home folder.
fn workspace(settings: &str, lenses: &[(&str, &str, &str)]) -> Repo {
    let repo = Repo::new(
        "
        //- src/lib.rs crate
        #[decision(\"page-size\")]
        pub fn page_size() -> u32 {
            4096
        }

        #[test]
        fn pages_are_even() {
            assert_eq!(page_size() % 2, 0);
            assert!(page_size() > 512);
        }
        //- src/untouched.rs
        // UNTOUCHED_CODE
        //- docs/decisions/page-size.md
        # Pages are 4 KiB

        DECISION_TEXT
        ",
    );
    let mut config = format!("[land]\ngate = []\n[review]\n{settings}\n");
    for (name, sees, script) in lenses {
        config += &format!(
            "[review.lenses.{name}]\nsees = '{sees}'\nagent = '{name}'\n\
             [agents.{name}]\nclient = 'command'\ncommand = ['sh', 'lenses/{name}.sh']\n"
        );
        let opening = "prompt=$(cat)\nprintf '%s\\n' \"$prompt\" >> ~/$KEELSON_LENS.prompt";
        repo.write(&format!("lenses/{name}.sh"), format!("{opening}\n{script}\n"));
    }
    repo.write("keelson.toml", config);
    repo.keelson("decision seal page-size").succeeds();
    repo.commit("Add lenses");
    repo
}

/// A worktree on the branch `worker`, with one commit that adds line 12.
fn worker(repo: &Checkout) -> Checkout {
    let worker = repo.worktree("worker");
    worker.append(LIBRARY, "\npub const CHANGED_CODE: u8 = 1;\n");
    worker.commit("COMMIT_MESSAGE");
    worker
}

/// What a lens has written to its home folder since the last call.
fn left(repo: &Checkout, name: &str) -> String {
    let home = repo.beside("home");
    let text = home.read(name);
    home.remove(name);
    text
}

/// Each finding's line, priority and lenses.
fn summary(verdict: &Value) -> Vec<String> {
    let describe = |it: &Value| {
        format!("{} p{} {}", it["locations"][0]["line"], it["priority"], it["lenses"])
            .replace('"', "")
    };
    verdict["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn two_lenses(settings: &str) -> Repo {
    let first = "keelson review add src/lib.rs:12 --priority 2 'Too small'
        keelson review add src/lib.rs:2 --priority 3 'A poor name'
        keelson usage add --model m --input 1000000 --output 100000
        keelson review done";
    let second = "keelson review add src/lib.rs:11-12 --priority 1 'Overflows, 100% <b>'\nkeelson review done";
    let settings = format!("{settings}\n[prices.m]\ninput = 1\noutput = 5");
    workspace(&settings, &[("first", "diff", first), ("second", "codebase", second)])
}

#[test]
fn findings_about_one_place_are_pooled_and_only_those_at_the_bar_block() {
    let repo = two_lenses("");
    worker(&repo);
    let verdict = repo.keelson("--format json review worker").exits(1).json();
    assert_eq!(summary(&verdict), ["11 p1 [first,second]", "2 p3 [first]"]);
    assert_eq!(verdict["findings"][0]["rule"], "review");
    let lenses = &repo.json("review stats")["lenses"];
    let counts = |name: &str| json!(["findings", "unique", "usd"].map(|it| &lenses[name][it]));
    assert_eq!((counts("first"), counts("second")), (json!([2, 1, 1.5]), json!([1, 0, null])));

    let lenient = two_lenses("block-at = 0");
    worker(&lenient).keelson("review").succeeds().says("2 findings, and none blocks it");
}

#[test]
fn findings_reach_ci_the_inbox_and_the_editor() {
    let repo = two_lenses("").served();
    let worker = worker(&repo);
    let sarif = worker.keelson("review --format sarif").exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("review"), &json!("error")));
    worker
        .keelson("review --format github")
        .exits(1)
        .says("::error file=src/lib.rs,line=11")
        .says("100%25 <b>");
    worker.keelson("inbox").says("the review of `worker` has 2 findings, and blocks it");

    let mut editor = worker.lsp();
    editor.open_with(LIBRARY, &format!("// A new first line.\n{}", worker.read(LIBRARY)));
    let lines = editor.pull(LIBRARY).into_iter().filter(|it| it.message.contains("Overflows"));
    assert_eq!(Vec::from_iter(lines.map(|it| it.line + 1)), [12]);
    assert_eq!(editor.request("keelson/review", json!({}))["blocks"], true);
}

#[test]
fn lenses_and_their_scripts_come_from_the_base() {
    let repo = two_lenses("");
    let worker = worker(&repo);
    worker.write("keelson.toml", "");
    worker.write("lenses/second.sh", "keelson review done\n");
    worker.commit("Go easy");
    worker
        .keelson("review")
        .exits(1)
        .says("Overflows")
        .says("edits `[land]`")
        .says("edits a file that review uses");
}

#[test]
fn a_team_can_replace_the_prompt_and_the_rubric() {
    let repo = workspace("rubric = 'rubric.md'", &[("own", "diff", "keelson review done")]);
    repo.replace("keelson.toml", "agent = 'own'", "agent = 'own'\nprompt = 'prompt.md'");
    repo.write("rubric.md", "\u{feff}OUR_RUBRIC\r\n");
    repo.commit("Add a rubric");
    let worker = worker(&repo);
    worker.keelson("review").exits(2).says("`prompt.md`, which is not committed on `main`");
    repo.write("prompt.md", "OUR_PROMPT\n");
    repo.commit("Add a prompt");
    worker.keelson("review").succeeds();
    let prompt = left(&repo, "own.prompt");
    assert!(prompt.starts_with("OUR_PROMPT\n\n# Priorities\n\nOUR_RUBRIC\n\n"), "{prompt}");
}

#[test]
fn a_large_change_is_divided_and_every_line_is_seen() {
    let repo = workspace("max-prompt-bytes = 8000", &[("output", "diff", "keelson review done")]);
    let worker = worker(&repo);
    worker.write("data.txt", String::from_iter((0..2_000).map(|it| format!("row {it};\n"))));
    worker.commit("Add data");
    let verdict = worker.json("review");
    assert!(verdict["lenses"][1]["prompts"].as_u64() > Some(3), "{verdict}");
    let prompts = left(&repo, "output.prompt");
    assert!((0..2_000).all(|it| prompts.matches(&format!("row {it};")).count() == 1));
    assert!(prompts.contains("CHANGED_CODE") && prompts.contains("This is part 2 of"));
}
