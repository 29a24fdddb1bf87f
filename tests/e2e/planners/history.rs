//! History follows renames and merges, is the same however it was come by, and says what it lacks.

use serde_json::json;

use super::{assert_holds, churn, notes_on, repo_of};
use crate::support::{Repo, constants, files_below};

#[test]
fn it_follows_a_file_through_renames() {
    let repo = repo_of(&[("src/first.rs", 60)]);
    churn(&repo, &["src/first.rs"], 2);
    repo.git("mv src/first.rs src/second.rs");
    repo.commit("Rename only");
    repo.git("mv src/second.rs src/third.rs");
    churn(&repo, &["src/third.rs"], 1);
    repo.write("src/first.rs", constants(70));
    repo.commit("Use the old name again");

    assert_holds(&notes_on(&repo, "src/third.rs"), "changed in 4 of the last 6 commits (67%)");
    assert_holds(&notes_on(&repo, "src/first.rs"), "changed in 1 of the last 6 commits");
}

#[test]
fn a_file_that_replaces_another_inherits_nothing() {
    let repo = repo_of(&[("src/old.rs", 60)]);
    churn(&repo, &["src/old.rs"], 2);
    repo.remove("src/old.rs");
    repo.write("src/new.rs", constants(60));
    repo.commit("Replace");
    assert_holds(&notes_on(&repo, "src/new.rs"), "changed in 1 of the last 4 commits");
}

#[test]
fn a_branch_counts_once_it_is_merged_and_then_as_one_commit() {
    let repo = repo_of(&[("src/big.rs", 60)]);
    let worker = repo.worktree("worker");
    churn(&worker, &["src/big.rs"], 3);
    assert_holds(&notes_on(&worker, "src/big.rs"), "changed in 1 of the last 1 commit");
    repo.merge("--no-ff worker");
    assert_holds(&notes_on(&worker, "src/big.rs"), "changed in 2 of the last 2 commits");
}

#[test]
fn the_server_and_the_cache_agree_with_a_fresh_run_as_the_base_moves() {
    let repo = repo_of(&[("src/a.rs", 60), ("src/b.rs", 60)]);
    let agree = || {
        let state = tempfile::tempdir().unwrap();
        let fresh = repo.with_env("KEELSON_STATE_DIR", state.path()).findings("megafiles");
        assert_eq!(repo.served().findings("megafiles"), fresh);
        assert_eq!(repo.findings("megafiles"), fresh);
        fresh[0].locations[0].path.to_string()
    };
    churn(&repo, &["src/b.rs"], 2);
    assert_eq!(agree(), "src/b.rs");
    churn(&repo, &["src/a.rs"], 4);
    assert_eq!(agree(), "src/a.rs");
    repo.git("reset --quiet --hard HEAD~3");
    assert_eq!(agree(), "src/b.rs");

    for entry in files_below(&repo.path(".git/keelson/cache/history")) {
        std::fs::write(entry, "damaged").unwrap();
    }
    assert_eq!(agree(), "src/b.rs");
}

#[test]
fn working_on_a_megafile_reads_no_history() {
    let repo = repo_of(&[("src/big.rs", 60)]);
    let cache = repo.path(".git/keelson/cache/history");
    repo.append("src/big.rs", &"pub fn more() {}\n".repeat(50));
    repo.findings("check --changed").of("megafile").single();
    let mut editor = repo.lsp();
    editor.open("src/big.rs");
    editor.wait_for_rule("src/big.rs", "megafile");
    assert!(!cache.exists());
    repo.check();
    assert!(cache.exists());
}

#[test]
fn a_shallow_clone_is_said_to_be_one_until_it_is_deepened() {
    let repo = repo_of(&[("src/big.rs", 60)]);
    churn(&repo, &["src/big.rs"], 4);
    let clone = repo.beside("clone");
    let (from, to) = (repo.root().display(), clone.root().display());
    repo.git(&format!("clone --quiet --depth 3 'file://{from}' '{to}'"));

    let clone = clone.served();
    clone.keelson("ossified").succeeds().says("history is shallow: only 2 commits can be read");
    assert_eq!(clone.json("megafiles")["history"], json!({ "commits": 2, "shallow": true }));
    assert_holds(&notes_on(&clone, "src/big.rs"), "grew from 62 to 64 lines");

    clone.git("fetch --quiet --unshallow");
    assert_eq!(clone.json("megafiles")["history"], json!({ "commits": 5, "shallow": false }));
    clone.keelson("megafiles").never_says("shallow");
}

#[test]
fn a_folder_without_git_is_ranked_by_size_and_told_so() {
    let folder = Repo::without_git("//- src/lib.rs crate:app\n");
    folder.write("src/big.rs", constants(1_600));
    folder.write("src/huge.rs", constants(1_700));
    folder.keelson("megafiles").succeeds().says("there is no history").never_says("changed in");
    assert_eq!(folder.findings("megafiles")[0].locations[0].path.as_str(), "src/huge.rs");
}
