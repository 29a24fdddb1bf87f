//! Generates `docs/reference/commands.md` from the binary's own help.

use expect_test::expect_file;

use crate::support::{Checkout, Repo, project_root};

const PREFACE: &str = "\
The global options go before or after any command. Results go to standard output, and progress and
errors to standard error. With `--format json` a command prints one object with `\"schema\": 1`; a
failure prints `error`, with a `kind` (`refused` or `failed`), a [`code`](errors.md) and a `message`.
`cargo`, `lsp` and `serve` print no JSON of their own. [Configuration](configuration.md) lists the
environment variables.
";

#[test]
fn the_reference_is_current() {
    let repo = Repo::without_git("//- notes.md");
    let overview = repo.keelson("--help").succeeds().stdout;
    let mut page = format!(
        "# Commands\n\n{}\n\n```console\n$ keelson --help\n{overview}```\n\n{PREFACE}",
        super::generated_from("crates/cli/src/args.rs")
    );
    let groups = overview.split("\n\n").skip(2).take_while(|it| !it.starts_with("Global options:"));
    for name in groups.flat_map(listed_names) {
        describe(&repo, name, &mut page);
    }
    expect_file![project_root().join("docs/reference/commands.md")].assert_eq(&page);
}

fn describe(checkout: &Checkout, command: &str, page: &mut String) {
    let help = checkout.keelson(&format!("{command} --help")).succeeds().stdout;
    assert!(help.contains("Examples:"), "`{command}` has no example");
    let sections = help.trim_end().split("\n\n").filter(|it| !it.starts_with("Global options:"));
    let sections = Vec::from_iter(sections);
    let (about, details) = (sections[0], sections[1..].join("\n\n"));
    *page += &format!("\n## `keelson {command}`\n\n{about}.\n\n```text\n{details}\n```\n");

    let listings = sections.into_iter().filter(|section| section.starts_with("Commands:"));
    for name in listings.flat_map(listed_names).filter(|name| *name != "help") {
        describe(checkout, &format!("{command} {name}"), page);
    }
}

/// The first word of each line below a heading.
fn listed_names(section: &str) -> impl Iterator<Item = &str> {
    section.lines().skip(1).filter_map(|line| line.split_whitespace().next())
}
