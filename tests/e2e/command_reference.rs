//! Generates `docs/commands.md` from the binary's own help.

use expect_test::expect_file;

use crate::support::{Checkout, Repo, project_root};

const PREFACE: &str = "\
# Commands

Generated from `keelson --help`. To update it, run `UPDATE_EXPECT=1 cargo test command_reference`.

The global options go before or after any command. Results go to standard output, and progress and
errors to standard error. With `--format json` a command prints one object with `\"schema\": 1`; a
failure prints `error`, with a `kind` (`refused` or `failed`) and a `message`. `cargo`, `lsp` and
`serve` print no JSON of their own. [The server](server.md) lists the environment variables.
";

#[test]
fn the_reference_is_current() {
    let mut reference = PREFACE.to_owned();
    describe(&Repo::without_git("//- notes.md"), "keelson", &mut reference);
    expect_file![project_root().join("docs/commands.md")].assert_eq(&reference);
}

fn describe(checkout: &Checkout, command: &str, reference: &mut String) {
    let words = command.trim_start_matches("keelson");
    let help = checkout.keelson(&format!("{words} --help")).succeeds().stdout;
    assert!(help.contains("Examples:"), "`{command}` has no example");

    let is_repeated = |section: &&str| !words.is_empty() && section.starts_with("Global options:");
    let sections: Vec<_> = help.trim_end().split("\n\n").filter(|it| !is_repeated(it)).collect();
    let details = sections[1..].join("\n\n");
    *reference += &format!("\n## `{command}`\n\n{}.\n\n```text\n{details}\n```\n", sections[0]);

    let listing = sections.iter().filter_map(|section| section.strip_prefix("Commands:\n"));
    let names = listing.flat_map(str::lines).filter_map(|line| line.split_whitespace().next());
    for name in names.filter(|name| *name != "help") {
        describe(checkout, &format!("{command} {name}"), reference);
    }
}
