//! Merging: by structure, after a split, as git's driver, and always to the tree that git would make.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::Path};

use super::{LIBRARY, branch, land, repo};
use crate::support::{Repo, binary};

#[test]
fn both_adding_at_one_place_land_and_a_true_conflict_shows_both_sides() {
    let repo = repo("gate = []");
    branch(&repo, "two", &format!("//- src/lib.rs\n{LIBRARY}\npub fn two() {{}}"));
    branch(
        &repo,
        "three",
        &format!("//- src/lib.rs\n{}\npub fn three() {{}}", LIBRARY.replace('1', "3")),
    );
    branch(&repo, "four", &format!("//- src/lib.rs\n{}", LIBRARY.replace('1', "4")));
    branch(&repo, "apart", "//- a.txt\na");
    assert_eq!(
        land(&repo, "two three four apart"),
        ["two landed", "three landed", "four conflict", "apart landed"]
    );
    assert_eq!(
        repo.read("src/lib.rs"),
        format!("{}\npub fn two() {{}}\n\npub fn three() {{}}\n", LIBRARY.replace('1', "3"))
    );
    let told = repo.keelson("--as four inbox").says("conflicts in `src/lib.rs`").says("`three`");
    told.says("|     3").says("|     4").says("Work on three").says("Work on four");
}

#[test]
fn a_conflict_with_a_branch_that_then_fails_the_gate_is_none() {
    let repo = repo("gate = ['! grep bad a.txt']");
    branch(&repo, "bad", "//- a.txt\nbad");
    branch(&repo, "good", "//- a.txt\ngood");
    assert_eq!(land(&repo, "bad good"), ["bad failed", "good landed"]);
}

#[test]
fn an_edit_follows_a_split_whichever_lands_first() {
    let source = include_str!("../../fixtures/split/store.rs");
    for order in ["split edit", "edit split"] {
        let fixture = format!(
            "//- src/lib.rs crate\npub mod store;\nconst LIMIT: usize = 4;\nfn checksum(_: &[u8]) -> u32 {{ 0 }}\n//- src/banner.txt\nLog\n//- src/store.rs\n{source}\n//- keelson.toml\n[land]\ngate = ['cargo check']\n[megafiles]\nmax-lines = 60"
        );
        let repo = Repo::new(&fixture);
        let (split, edit) = (repo.worktree("split"), repo.worktree("edit"));
        split.keelson("split src/store.rs --apply").succeeds();
        split.commit("Split");
        let marked = Vec::from_iter(source.lines().map(|line| {
            match line.contains("fn ") && line.ends_with('{') {
                true => format!(
                    "{line}\n{}    let _edited = ();",
                    " ".repeat(line.len() - line.trim_start().len())
                ),
                false => line.to_owned(),
            }
        }));
        edit.write("src/store.rs", marked.join("\n") + "\n");
        edit.commit("Edit");
        repo.keelson(&format!("land {order}")).succeeds();
        assert_eq!(
            repo.git("grep _edited").lines().count(),
            edit.git("grep _edited").lines().count()
        );
        assert!(repo.git("grep --files-with-matches _edited").lines().count() > 1);
        assert_eq!(repo.git("diff --diff-filter=AD --name-only split"), "");
    }
}

#[test]
fn as_gits_driver_it_merges_what_it_can_and_leaves_markers_for_the_rest() {
    let repo = repo("");
    branch(
        &repo,
        "two",
        &format!("//- src/lib.rs\n{LIBRARY}pub fn two() {{}}\n//- notes.txt\ntwo"),
    );
    repo.apply(&format!("//- src/lib.rs\n{LIBRARY}pub fn three() {{}}\n//- notes.txt\nthree"));
    repo.commit("Three");
    repo.keelson("merge-file --install").succeeds();
    let folder = Path::new(binary()).parent().unwrap().display().to_string();
    let with_keelson =
        repo.with_env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
    with_keelson.run("git", "merge two").exits(1);
    assert_eq!(
        repo.read("src/lib.rs"),
        format!("{LIBRARY}pub fn three() {{}}\npub fn two() {{}}\n")
    );
    assert_eq!(repo.read("notes.txt"), "<<<<<<< ours\nthree\n=======\ntwo\n>>>>>>> theirs\n");
    repo.keelson("merge-file --uninstall").succeeds();
    assert!(!repo.git("config --list --local").contains("keelson"));
}

/// Random branches add, edit, delete and rename in a few folders, and put a file in a folder's place.
#[test]
fn the_tree_is_the_one_that_merging_with_git_gives() {
    let paths: [&[u8]; 8] =
        [b"a/1", b"a/2", b"a/b/1", b"c/1", b"c/new", b"d", b"d/1", b"e/\xff\"\n name"];
    for seed in 0..std::env::var("KEELSON_TEST_SWARMS").map_or(8, |it| it.parse().unwrap()) {
        let (repo, mut rng) = (repo("gate = []"), fastrand::Rng::with_seed(seed));
        repo.apply("//- a/1\none\n//- a/2\ntwo\n//- a/b/1\nthree\n//- c/1\nfour");
        repo.commit("Files");
        let names = Vec::from_iter((0..6).map(|it| format!("b{it}")));
        for name in &names {
            let worktree = repo.worktree(name);
            let path = worktree.root().join(OsStr::from_bytes(paths[rng.usize(..paths.len())]));
            let folder = path.parent().unwrap();
            // Some of these are impossible, and leave an empty commit.
            _ = match rng.u8(..5) {
                0 => fs::remove_file(&path),
                1 if folder != worktree.root() => fs::rename(folder, worktree.path(name)),
                _ => fs::create_dir_all(folder).and_then(|()| fs::write(&path, name)),
            };
            worktree.commit(name);
        }
        let plain = repo.worktree("plain");
        let merge = |name: &String| {
            let is_clean = plain.run("git", &format!("merge --no-edit {name}")).code == Some(0);
            plain.git("reset --quiet --hard");
            format!("{name} {}", if is_clean { "landed" } else { "conflict" })
        };
        assert_eq!(
            land(&repo, &names.join(" ")),
            Vec::from_iter(names.iter().map(merge)),
            "seed {seed}"
        );
        assert_eq!(
            repo.git("rev-parse main^{tree}"),
            repo.git("rev-parse plain^{tree}"),
            "seed {seed}"
        );
        repo.git("fsck --no-dangling");
    }
}
