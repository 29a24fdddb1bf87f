//! How megafiles are ranked, and who is told of them.

use super::{assert_holds, churn, notes_on, repo_of};
use crate::support::{Checkout, constants};

#[test]
fn a_contended_file_ranks_above_a_larger_quiet_table() {
    let repo = repo_of(&[("src/table.rs", 200), ("src/hot.rs", 60)]);
    assert_eq!(ranking(&repo), ["src/table.rs", "src/hot.rs"]);
    churn(&repo, &["src/hot.rs"], 6);
    assert_eq!(ranking(&repo), ["src/hot.rs", "src/table.rs"]);
    assert_holds(&notes_on(&repo, "src/hot.rs"), "changed in 7 of the last 7 commits (100%)");
    assert_eq!(repo.findings("megafiles --limit 1").paths(), ["src/hot.rs"]);
}

#[test]
fn sweeping_commits_count_for_little() {
    let small: Vec<_> = (0..30).map(|at| format!("src/small{at}.rs")).collect();
    let mut swept: Vec<_> = small.iter().map(String::as_str).collect();
    let mut files: Vec<_> = swept.iter().map(|&path| (path, 1)).collect();
    files.extend([("src/swept.rs", 60), ("src/worked.rs", 60)]);
    let repo = repo_of(&files);
    swept.push("src/swept.rs");
    churn(&repo, &swept, 5);
    churn(&repo, &["src/worked.rs"], 2);
    assert_eq!(ranking(&repo), ["src/worked.rs", "src/swept.rs"]);
}

#[test]
fn workers_who_are_editing_a_file_raise_it_and_are_named() {
    let repo = repo_of(&[("src/larger.rs", 90), ("src/busy.rs", 60)]);
    for name in ["ann", "bob"] {
        repo.worktree(name).append("src/busy.rs", &format!("pub fn {name}() {{}}\n"));
    }
    assert_eq!(ranking(&repo), ["src/busy.rs", "src/larger.rs"]);
    assert_holds(&notes_on(&repo, "src/busy.rs"), "also being changed by `ann` and `bob`");
    assert_eq!(repo.findings("megafiles --owner bob").paths(), ["src/busy.rs"]);
}

#[test]
fn only_a_worker_who_adds_product_lines_is_told() {
    let repo = repo_of(&[("src/grown.rs", 60), ("src/shrunk.rs", 60), ("src/tested.rs", 45)]);
    repo.write("src/pushed.rs", constants(50));
    repo.commit("Reach the limit");
    let worker = repo.worktree("worker");
    worker.append("src/grown.rs", &"pub fn more() {}\n".repeat(50));
    worker.append("src/pushed.rs", "pub fn more() {}\n");
    worker.replace("src/shrunk.rs", "pub const F1C0: usize = 0;\n", "");
    worker.append("src/tested.rs", &format!("#[cfg(test)]\nmod tests {{\n{}}}\n", constants(40)));

    let told = worker.findings("check --changed").of("megafile");
    assert_eq!(told.paths(), ["src/grown.rs", "src/pushed.rs"]);
    let all = worker.findings("megafiles");
    assert_eq!(all.paths(), ["src/grown.rs", "src/pushed.rs", "src/shrunk.rs"]);
}

fn ranking(checkout: &Checkout) -> Vec<String> {
    checkout.findings("megafiles").iter().map(|it| it.locations[0].path.to_string()).collect()
}
