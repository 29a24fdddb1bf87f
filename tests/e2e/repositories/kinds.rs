//! The kinds of repository, and what is particular to each.

use std::fs;

use super::{clone_of, files, plain, play, play_as, start};
use crate::support::constants;

#[test]
fn gits_defaults() {
    play(&plain(), "wal");
}

#[test]
fn sha_256() {
    play(&start(files("wal"), "--object-format=sha256"), "wal");
}

#[test]
fn a_reftable() {
    let repo = files("wal");
    // Git has had it since 2.45.
    if repo.run("git", "init -h").output().contains("ref-format") {
        let repo = start(repo, "--ref-format=reftable");
        play(&repo, "wal");
        repo.beside("author").keelson("check --base main~1").exits(1).says("stale-link");
    }
}

#[test]
fn a_blobless_clone() {
    play(&clone_of(&plain(), "--filter=blob:none"), "wal");
}

#[test]
fn a_treeless_and_sparse_clone() {
    let clone = clone_of(&plain(), "--filter=tree:0 --sparse");
    clone.git("sparse-checkout set pager app docs");
    play(&clone, "wal");
}

#[test]
fn a_separate_git_directory() {
    play(&clone_of(&plain(), "--separate-git-dir ../apart.git"), "wal");
}

#[test]
fn a_bare_root() {
    let bare = clone_of(&plain(), "--bare");
    play(&bare, "wal");
    bare.keelson("claim pager").exits(2).says("--as NAME");
    bare.keelson("--as planner claim pager").succeeds();
}

#[test]
fn a_remote_head_from_before_a_rename() {
    let origin = start(files("wal"), "--initial-branch master");
    let clone = clone_of(&origin, "");
    origin.git("branch --move main");
    origin.append("app/src/lib.rs", "pub fn later() {}\n");
    origin.commit("Go on");
    for command in [
        "branch --move main",
        "fetch --quiet",
        "branch --quiet --set-upstream-to origin/main",
        "pull --quiet",
    ] {
        clone.git(command);
    }
    play(&clone, "wal");
}

#[test]
fn a_worktree_whose_index_was_deleted() {
    let repo = plain();
    let author = repo.worktree("author");
    repo.git("worktree add --quiet --no-checkout ../empty");
    assert!(!repo.served().keelson("check").succeeds().stdout.contains("index"));
    fs::remove_file(repo.path(".git/worktrees/author/index")).unwrap();
    for checkout in [(*repo).clone(), repo.served(), author.clone(), author.served()] {
        checkout.keelson("check").says("worktree `author` has no git index");
    }
    author.git("reset --quiet");
    play_as(&repo, &author, "wal");
}

#[test]
fn a_worktree_seen_at_another_path() {
    let repo = plain();
    let (recorded, mounted) = (repo.worktree("author"), repo.beside("mounted"));
    fs::rename(recorded.root(), mounted.root()).unwrap();
    repo.keelson("check").says("worktree `author` cannot be found");
    mounted.replace("pager/src/lib.rs", "open()", "open(id: u32)");
    for author in [mounted.clone(), mounted.served()] {
        assert_eq!(author.findings("impact").single().locations[1].to_string(), "wal/src/lib.rs:1");
    }
    mounted.git("checkout --quiet .");
    // Only the server has learnt where it is, so a landing does not count on it.
    play_as(&repo, &mounted, "wal");
}

#[test]
fn a_content_filter() {
    let repo = files("wal");
    repo.git("init --quiet");
    for step in ["clean", "smudge"] {
        repo.git(&format!("config filter.veil.{step} 'tr A-Za-z N-ZA-Mn-za-m'"));
    }
    repo.write(".gitattributes", "*.rs filter=veil\n*.md filter=veil\n");
    let repo = start(repo, "");
    play(&repo, "wal");
    let author = repo.beside("author");
    author.keelson("decision revise page-size --why Larger").succeeds();
    author.keelson("decision ack page-size").succeeds();
    assert!(author.read("pager/src/lib.rs").contains("rev = 2"));
}

#[test]
fn braces_in_an_ignore_file_are_only_text() {
    let repo = files("wal");
    repo.append(".gitignore", "{first,second}.rs\n/[[:upper:]]*.rs\n");
    repo.write("Large.rs", constants(2_000));
    play(&start(repo, ""), "wal");
}

#[test]
fn the_variables_of_a_hook() {
    let repo = plain();
    let author = repo.worktree("author");
    let git_dir = author.git("rev-parse --absolute-git-dir");
    let hooked = author.with_env("GIT_WORK_TREE", author.root()).with_env("GIT_DIR", &git_dir);
    play_as(&repo, &hooked.with_env("GIT_INDEX_FILE", format!("{git_dir}/index")), "wal");
}

#[test]
fn a_private_registry() {
    let repo = files("wal");
    repo.write(
        ".cargo/config.toml",
        "[registries.corp]\nindex = \"sparse+https://corp.invalid/\"\n",
    );
    repo.append("pager/Cargo.toml", "corp-log = { version = \"1\", registry = \"corp\" }\n");
    play(&start(repo, ""), "wal");
}

#[test]
fn a_member_among_vendored_code() {
    let repo = files("vendor/wal");
    repo.write("vendor/other/Cargo.toml", "[package]\nname = \"other\"\n");
    repo.write("vendor/other/src/lib.rs", constants(2_000));
    play(&start(repo, ""), "vendor/wal");
}

#[test]
fn many_workspaces() {
    let repo = files("tools/wal");
    repo.replace("Cargo.toml", "    \"tools/wal\",\n", "");
    repo.append("Cargo.toml", "exclude = [\"tools\"]\n");
    repo.append("tools/wal/Cargo.toml", "[workspace]\n");
    for at in 0..14 {
        repo.write(
            &format!("tools/t{at}/Cargo.toml"),
            format!("[package]\nname = \"t{at}\"\n[workspace]\n"),
        );
        repo.write(&format!("tools/t{at}/src/lib.rs"), "");
    }
    play(&start(repo, ""), "tools/wal");
}

#[test]
fn a_member_in_a_submodule() {
    let repo = files("wal");
    let library = repo.beside("library");
    fs::rename(repo.path("wal"), library.root()).unwrap();
    library.git("init --quiet");
    library.commit("Start");
    repo.git("init --quiet");
    repo.git("-c protocol.file.allow=always submodule --quiet add ../library wal");
    let repo = start(repo, "");
    play(&repo, "wal");

    repo.replace("wal/src/lib.rs", "replay()", "replay(from: u32)");
    assert_eq!(repo.served().findings("impact").places(), ["api-change wal/src/lib.rs:1"]);
}
