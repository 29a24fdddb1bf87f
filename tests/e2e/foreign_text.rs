//! Names and reasons that other workers wrote stay text.

use crate::support::{Repo, Run, binary};

const FORGERY: &str = "x\n::error::forged\ny";

const WORKSPACE: &str = "
    //- pager/src/lib.rs crate
    pub fn read(page: u16) {}
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() { pager::read(1) }
";

#[test]
fn no_name_or_reason_starts_a_line() {
    let repo = Repo::new(WORKSPACE);
    let [storage, log] = ["storage", "log"].map(|name| repo.worktree(name));
    log.keelson("claim wal").succeeds();
    storage.replace("pager/src/lib.rs", "page: u16", "page: u16, len: u8");
    storage
        .keelson(&format!("break declare wide --why '{FORGERY}' --migrate '{FORGERY}'"))
        .succeeds();
    storage.replace(".keelson/breaks/wide.toml", "\"storage\"", &format!("{FORGERY:?}"));
    storage.keelson(&format!("guide add 'Mind this {FORGERY}'")).succeeds();
    storage.keelson(&format!("claim './{FORGERY}'")).exits(2);
    storage.keelson(&format!("freeze wal/src/lib.rs --why '{FORGERY}'")).succeeds();
    storage.keelson(&format!("freeze pager/src/lib.rs --why x --for '{FORGERY}'")).exits(2);
    log.append("wal/src/lib.rs", "#[decision(\"x#y\\n::error::forged\")]\nfn linked() {}\n");
    log.write("docs/decisions/x.md", "# X\n");

    for command in ["break list", "brief", "check --all", "inbox", "guide list"] {
        let run = log.keelson(command).says("forged");
        let output = run.output();
        let mut lines = output.lines().map(str::trim_start);
        assert!(!lines.any(|it| it.starts_with("::error")), "{run}");
    }
}

#[test]
fn a_reason_is_no_markup_in_sarif() {
    let repo = Repo::new(WORKSPACE);
    repo.append(
        "wal/src/lib.rs",
        "#[decision(\"x#[a](https://b.example) {0}\")]\nfn linked() {}\n",
    );
    repo.write("docs/decisions/x.md", "# X\n");
    let log = repo.keelson("check --format sarif").exits(1).json();
    let text = log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(text.contains(r"\[a\](https://b.example) {{0}}"), "{text}");
}

#[test]
fn a_suggested_command_takes_a_name_that_looks_like_a_flag() {
    let repo = Repo::new(WORKSPACE);
    repo.append("wal/src/lib.rs", "#[decision(\"--help\")]\nfn linked() {}\n");
    repo.write("docs/decisions/--help.md", "# Help\n");
    let message = repo.check().of("unsealed-decision").single().message;
    let suggested = message.split('`').find_map(|it| it.strip_prefix("keelson ")).unwrap();
    let script = format!("\"$0\" --no-server {suggested}");
    Run::of(repo.command("sh").args(["-c", &script, binary()])).succeeds().says("Sealed `--help`");
}
