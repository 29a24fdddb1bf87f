//! The commands that write, each with a repository in which it has something to do.

use crate::support::Checkout;

pub(super) struct Writing {
    pub(super) arguments: &'static str,
    /// One of the files that it writes. Of several, the last.
    pub(super) file: &'static str,
    pub(super) prepare: fn(&Checkout),
}

pub(super) const HOOK: &str = ".git/hooks/pre-commit";
const SMALL: &str = "docs/decisions/small.md";
const RECORD: &str = ".keelson/breaks/wide.toml";

pub(super) const WORKSPACE: &str = r#"
    //- pager/src/lib.rs crate
    pub fn read(page: u16) -> u16 { page }
    //- docs/decisions/small.md
    # Small pages

    Status: accepted

    Pages are 4 KiB.
    //- docs/decisions/large.md
    # Large blocks

    Status: accepted

    Blocks are 8 KiB.
    //- .cargo/config.toml
    # The user's own.
    [alias]
    t = "test"
    //- .mcp.json
    {
      "mcpServers": {}
    }
    //- .gitignore
    /target
"#;

#[rustfmt::skip]
pub(super) const COMMANDS: &[Writing] = &[
    Writing { arguments: "init", file: ".cargo/config.toml", prepare: |_| {} },
    Writing { arguments: "decision new locks", file: "docs/decisions/locks.md", prepare: |_| {} },
    Writing { arguments: "decision seal small", file: SMALL, prepare: |_| {} },
    Writing { arguments: "decision revise small --why Grown", file: SMALL, prepare: seal },
    Writing { arguments: "decision supersede small --by large", file: SMALL, prepare: seal },
    Writing { arguments: "decision ack small", file: "pager/src/m8.rs", prepare: revise_under_links },
    Writing { arguments: "break declare wide --why Other", file: RECORD, prepare: declare },
    Writing { arguments: "break close wide", file: RECORD, prepare: declare },
    Writing { arguments: "guide add 'Pages are small'", file: NOTE, prepare: |_| {} },
    Writing { arguments: "setup claude-code", file: ".mcp.json", prepare: |_| {} },
    Writing { arguments: "setup claude-code --undo", file: ".mcp.json", prepare: connect },
    Writing { arguments: "hook install", file: HOOK, prepare: own_hook },
    Writing { arguments: "report --html report.html", file: "report.html", prepare: old_report },
    Writing { arguments: "split pager/src/lib.rs --apply", file: "pager/src/lib.rs", prepare: long_file },
];

const NOTE: &str = ".keelson/guide/pages-are-small-76489875.md";

fn seal(repo: &Checkout) {
    repo.keelson("decision seal small").succeeds();
}

fn revise_under_links(repo: &Checkout) {
    seal(repo);
    for at in 1..=8 {
        repo.append("pager/src/lib.rs", &format!("mod m{at};\n"));
        repo.write(&format!("pager/src/m{at}.rs"), "#[decision(\"small\")]\nfn linked() {}\n");
    }
    repo.keelson("decision revise small --why Grown").succeeds();
}

pub(super) fn declare(repo: &Checkout) {
    repo.git("switch --quiet --create storage");
    repo.replace("pager/src/lib.rs", "page: u16", "page: u16, _len: u16");
    repo.keelson("break declare wide --why Wider").succeeds();
}

fn connect(repo: &Checkout) {
    repo.keelson("setup claude-code").succeeds();
}

fn own_hook(repo: &Checkout) {
    repo.write(HOOK, "#!/bin/sh\nrun-my-linter\n");
}

/// With a word after its end, so that it differs from the next.
fn old_report(repo: &Checkout) {
    repo.keelson("report --html report.html").succeeds();
    repo.append("report.html", "Old\n");
}

fn long_file(repo: &Checkout) {
    for name in ["lex", "parse", "emit"] {
        for at in 0..4 {
            repo.append(
                "pager/src/lib.rs",
                &format!("\npub fn {name}_{at}() -> u8 {{\n    {at}\n}}\n"),
            );
        }
    }
}
