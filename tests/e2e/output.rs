//! What commands print, in each format, and how they exit.

use std::process::Stdio;

use expect_test::expect;
use serde_json::json;

use crate::support::{Checkout, Repo};

const CLEAN: &str = "
    //- keelson.toml
    [megafiles]
    max-lines = 5
    //- pager/src/lib.rs crate
    pub fn read() {}
";

const STALE_LINK: &str = "#[keelson_macros::decision(\"missing\")]\npub fn write() {}\n";

fn add_megafile(checkout: &Checkout, path: &str) {
    checkout.write(path, (0..9).map(|n| format!("pub struct S{n};\n")).collect::<String>());
}

#[test]
fn only_an_error_or_a_denied_warning_fails_check() {
    let repo = Repo::new(CLEAN);
    repo.keelson("check --deny warnings").succeeds().says("No findings in 1 Rust file");

    add_megafile(&repo, "pager/src/big.rs");
    repo.keelson("check").succeeds().says("warning[megafile]");
    repo.keelson("check --deny warnings").exits(1);
    repo.keelson("megafiles").succeeds();

    repo.append("pager/src/lib.rs", STALE_LINK);
    for arguments in ["", "--limit 1", "--format json", "--format sarif", "--format github"] {
        repo.keelson(&format!("check {arguments}")).exits(1).says("stale-link");
    }
}

#[test]
fn a_refusal_exits_1_and_wrong_use_exits_2_with_or_without_the_server() {
    for is_served in [false, true] {
        let repo = Repo::new(CLEAN);
        let repo = if is_served { repo.served() } else { Checkout::clone(&repo) };
        repo.keelson("claim pager --as first").succeeds().says("`first` has claimed `pager`");
        let refused = repo.keelson("claim pager --as second --format json").exits(1).says("first");
        assert_eq!(refused.json()["error"]["kind"], "refused");

        repo.keelson("chekc").exits(2).says("check");
        repo.keelson("status --format sarif").exits(2).says("--format json");
        repo.keelson("check -C nowhere").exits(2).says("nowhere");
        repo.keelson("decision revise page-size").exits(2).says("--why");
    }
}

#[test]
fn global_flags_stand_before_or_after_the_command() {
    let repo = Repo::new(CLEAN);
    let home = repo.beside("home").with_env("KEELSON_WORKER", "from-variable");
    let worker = |arguments| home.keelson(arguments).succeeds().json()["worker"].clone();
    assert_eq!(worker("-C ../repo --as early --format json check"), "early");
    assert_eq!(worker("check -C ../repo/pager --as late --format json"), "late");
    assert_eq!(worker("check -C ../repo --format json"), "from-variable");
    assert_eq!(repo.with_env("KEELSON_WORKER", "").json("check")["worker"], "main");
}

#[test]
fn every_reply_carries_the_schema() {
    let repo = Repo::new(CLEAN);
    let commands = [
        ("init", "message"),
        ("check", "findings"),
        ("duplicates", "findings"),
        ("similar read a page", "matches"),
        ("megafiles", "findings"),
        ("impact", "findings"),
        ("claim pager", "claims"),
        ("owners pager", "owners"),
        ("release", "message"),
        ("compete parser", "message"),
        ("inbox", "notices"),
        ("break list", "breaks"),
        ("decision new page-size", "files"),
        ("decision list", "decisions"),
        ("status", "workers"),
        ("stop", "stopped"),
        ("completions bash", "script"),
    ];
    for (command, field) in commands {
        let reply = repo.json(command);
        assert!(reply["schema"] == 1 && reply.get(field).is_some(), "{command}: {reply}");
    }
}

#[test]
fn a_finding_is_annotated_under_a_summary() {
    let repo = Repo::new(CLEAN);
    repo.append("pager/src/lib.rs", &format!("/* é🦀 */ {STALE_LINK}"));
    let report = repo.keelson("check").exits(1).stdout;
    let is_ours = |line: &&str| !line.starts_with("error") && !line.starts_with("  = ");
    let frame: Vec<_> = report.lines().filter(is_ours).take(7).collect();
    expect![[r#"
        1 finding in 1 Rust file, for worker `main`:
              1  error  stale-link

         --> pager/src/lib.rs:2:37
          |
        2 | /* é🦀 */ #[keelson_macros::decision("missing")]
          |                                      ^^^^^^^^^"#]]
    .assert_eq(&frame.join("\n"));
}

#[test]
fn a_long_report_shows_a_few_of_each_rule_and_counts_the_rest() {
    let repo = Repo::new(CLEAN);
    (0..30).for_each(|n| add_megafile(&repo, &format!("pager/src/big{n}.rs")));
    repo.append("pager/src/lib.rs", STALE_LINK);
    repo.commit("Grow");
    let shown = |arguments| repo.keelson(arguments).stdout.matches("warning[megafile]").count();

    repo.keelson("check").says("30  warning  megafile").says("error[stale-link]").says("4 of 31");
    assert_eq!(shown("check"), 3);
    assert_eq!(shown("check --all"), 30);
    assert_eq!(shown("megafiles"), 10);
    assert_eq!(shown("megafiles --limit 12"), 12);
    assert_eq!(shown("megafiles --path pager/src/big7.rs"), 1);
    assert_eq!(repo.findings("megafiles").len(), 30);
    assert_eq!(repo.findings("megafiles --limit 2").len(), 2);
}

#[test]
fn sarif_and_github_escape_awkward_paths() {
    let repo = Repo::new(CLEAN);
    add_megafile(&repo, "pager/src/50%, é.rs");
    let id = repo.check().single().id;

    let sarif = repo.keelson("check --format sarif").succeeds().json();
    let result = &sarif["runs"][0]["results"][0];
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(sarif["version"], "2.1.0");
    assert_eq!([&result["ruleId"], &result["level"]], ["megafile", "warning"]);
    assert_eq!(result["partialFingerprints"], json!({"keelson/v1": id}));
    assert_eq!(place["artifactLocation"]["uri"], "pager/src/50%25%2C%20%C3%A9.rs");
    assert_eq!(place["region"]["startLine"], 1);

    let github = repo.keelson("check --format github").succeeds().stdout;
    assert!(github.starts_with("::warning file=pager/src/50%25%2C é.rs,line=1,"), "{github}");
    assert_eq!(github.lines().count(), 1, "{github}");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    let repo = Repo::new(CLEAN);
    repo.append("pager/src/lib.rs", STALE_LINK);
    for (arguments, status) in [("check", 1), ("check --format json", 1), ("completions zsh", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = repo.keelson_command(arguments);
        let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert_eq!(output.status.code(), Some(status));
    }
}
