//! `keelson explain`, and the references of rules and error codes that are generated from it.

use expect_test::expect_file;
use keelson_model::{ErrorCode, Rule};

use crate::support::{Checkout, Repo, project_root};

const RULES: &str = "\
Every finding names its rule in brackets. An error makes `keelson check` exit 1, and so does a warning
with `--deny warnings`. To change a rule's level, set it under `[rules]` in
[`keelson.toml`](configuration.md).
";

const ERRORS: &str = "\
When a command does not do what it was asked, it gives a code that programs can branch on. Messages may
be reworded; codes are not. A command exits 1 when it is refused, and 2 when it fails. A command line that
cannot be parsed also exits 2, with its usage on standard error and no JSON.

| Interface | Where the code is |
|---|---|
| `--format json` | `error.code` |
| LSP | `error.data.code` of the response |
| MCP | `structuredContent.error.code`, and the last line of the text |
";

#[test]
fn the_rule_reference_is_current() {
    let names = Vec::from_iter(Rule::ALL.iter().map(|rule| rule.name()));
    let page = page("Rules", "rule", "bad-waiver", RULES, &names);
    expect_file![project_root().join("docs/reference/rules.md")].assert_eq(&page);
}

#[test]
fn the_error_reference_is_current() {
    let names = Vec::from_iter(ErrorCode::ALL.iter().map(|code| code.name()));
    let page = page("Error codes", "error", "not-queued", ERRORS, &names);
    expect_file![project_root().join("docs/reference/errors.md")].assert_eq(&page);
}

#[test]
fn a_finding_and_a_refusal_lead_to_their_explanations() {
    let repo = Repo::new("//- src/lib.rs crate\n#[decision(\"gone\")]\npub fn read() {}\n");
    repo.keelson("check").exits(1).says("run `keelson explain stale-link`");
    repo.keelson("inbox --ack x").exits(1).says("run `keelson explain no-such-notice`");
    for spelling in ["stale-link", "Stale_Link", "error[stale-link]:"] {
        repo.keelson(&format!("explain {spelling}")).succeeds().says("keelson decision ack ID");
    }
    repo.keelson("explain stale-lnk").exits(2).says("did you mean `stale-link`?");
    repo.keelson("explain").succeeds().says("split-brain").says("claim-held");
}

fn page(title: &str, source: &str, example: &str, preface: &str, names: &[&str]) -> String {
    let repo = Repo::without_git("//- notes.md");
    let output = repo.keelson(&format!("explain {example}")).succeeds().stdout;
    let sections = String::from_iter(names.iter().map(|name| section(&repo, name)));
    format!(
        "# {title}\n\n{}\n\n```console\n$ keelson explain {example}\n{output}```\n\n{preface}{sections}",
        super::generated_from(&format!("crates/model/src/{source}.rs"))
    )
}

fn section(checkout: &Checkout, name: &str) -> String {
    let topic = checkout.json(&format!("explain {name}"));
    let level = match topic["level"].as_str().unwrap() {
        "refused" => "Exit status: 1".to_owned(),
        "failed" => "Exit status: 2".to_owned(),
        level => format!("Default level: {level}"),
    };
    format!("\n## `{name}`\n\n{}\n{level}.\n", topic["text"].as_str().unwrap())
}
