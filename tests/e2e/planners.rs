//! What planners ask, on histories that are built commit by commit.

mod browser;
mod history;
mod megafiles;
mod ossified;
mod report;
mod watch;

use crate::support::{Checkout, Repo, constants};

/// Each file is over the limit, and no two have the same text.
fn repo_of(files: &[(&str, usize)]) -> Repo {
    let repo = Repo::without_git("//- src/lib.rs crate:app\n");
    repo.write("keelson.toml", "[megafiles]\nmax-lines = 50\n");
    for (at, &(path, lines)) in files.iter().enumerate() {
        repo.write(path, constants(lines).replace("const C", &format!("const F{at}C")));
    }
    repo.git("init --quiet");
    repo.commit("Start");
    repo
}

/// Makes commits that each add a line to all of `paths`.
fn churn(checkout: &Checkout, paths: &[&str], commits: usize) {
    for _ in 0..commits {
        paths.iter().for_each(|path| checkout.append(path, "// Another thought.\n"));
        checkout.git("commit --quiet --all --message Edit");
    }
}

/// What `megafiles` says of one file.
#[track_caller]
fn notes_on(checkout: &Checkout, path: &str) -> String {
    checkout.findings(&format!("megafiles --path {path}")).single().notes.join("\n")
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}
