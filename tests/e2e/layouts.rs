//! Repositories of unusual shapes give the same answers.

use crate::support::{Checkout, Repo, constants, varint_reader};

const CRATE: &str = "//- src/lib.rs crate\npub struct Page;";

#[test]
fn a_bare_repository_with_worktrees() {
    let origin = Repo::new(CRATE);
    origin.git("clone --quiet --bare . ../bare.git");
    let bare = origin.beside("bare.git");
    assert_meet(&bare.worktree("first"), &bare.worktree("second"), "second");
    bare.served().keelson("status").succeeds().says("first").says("second");
}

#[test]
fn a_detached_worktree_is_named_by_its_id() {
    let repo = Repo::new(CRATE);
    repo.git("worktree add --quiet --detach ../loose");
    assert_meet(&repo.worktree("first"), &repo.beside("loose"), "loose");
}

#[test]
fn a_worktree_inside_the_repository() {
    let repo = Repo::new(CRATE);
    repo.git("worktree add --quiet -b agent/inner .trees/inner");
    assert_meet(&repo, &repo.at(".trees/inner"), "agent/inner");
}

#[test]
fn a_long_path_with_spaces_and_accents() {
    let origin = Repo::new(CRATE);
    let name = format!("{}déjà vu", "a rather long folder/".repeat(10));
    origin.git(&format!("clone --quiet . '../{name}'"));
    let clone = origin.beside(&name);
    assert_meet(&clone, &clone.worktree("second"), "second");
    let mut editor = clone.lsp();
    editor.open("src/first.rs");
    editor.wait_for_rule("src/first.rs", "split-brain");
}

#[test]
fn a_shallow_clone() {
    let origin = Repo::new(CRATE);
    origin.commit("Second");
    origin.git(&format!("clone --quiet --depth 1 'file://{}' ../shallow", origin.root().display()));
    let clone = origin.beside("shallow");
    assert_meet(&clone, &clone.worktree("second"), "second");
}

#[test]
fn a_sparse_checkout_knows_the_crates_that_it_lacks() {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn open() {}
        //- wal/src/lib.rs crate deps:pager
        fn start() { pager::open() }
        ",
    );
    let sparse = repo.worktree("sparse");
    sparse.git("sparse-checkout set --sparse-index pager");
    assert!(!sparse.path("wal").exists());
    sparse.served().findings("impact").assert_none();
    sparse.replace("pager/src/lib.rs", "open()", "open(id: u32)");
    let finding = sparse.served().findings("impact").single();
    assert_eq!(finding.locations[1].to_string(), "wal/src/lib.rs:1");
    assert_eq!(sparse.findings("impact").single(), finding);
}

#[test]
fn a_submodule_is_a_repository_of_its_own() {
    let repo = Repo::new(CRATE);
    repo.git("clone --quiet . ../library");
    repo.git("-c protocol.file.allow=always submodule --quiet add ../library library");
    repo.commit("Add a submodule");
    let library = repo.at("library");
    assert_meet(&library, &library.worktree("inner"), "inner");
    assert_meet(&repo, &repo.worktree("outer"), "outer");
    library.served().keelson("claim src").succeeds();
    repo.served().keelson("--as another claim src").succeeds();
}

#[test]
fn a_rebase_under_way() {
    let repo = Repo::new(CRATE);
    let (first, second) = (repo.worktree("first"), repo.worktree("second"));
    second.commit("Work");
    repo.commit("Move on");
    second.run("git", "rebase --exec false main").fails();
    assert_eq!(second.git("branch --show-current"), "");
    assert_meet(&first, &second, "second");
    second.served().keelson("claim src").succeeds().says("second");
}

#[test]
fn a_checkout_reached_through_a_link() {
    let repo = Repo::new(CRATE);
    let link = repo.beside("link");
    std::os::unix::fs::symlink(repo.root(), link.root()).unwrap();
    let mut editor = link.lsp();
    editor.open_with("src/lib.rs", &constants(2000));
    editor.wait_for_rule("src/lib.rs", "megafile");
}

#[test]
fn a_repository_before_and_after_its_first_commit() {
    let repo = Repo::without_git(CRATE);
    repo.git("init --quiet");
    repo.write("src/lib.rs", constants(2000));
    assert_eq!(repo.check_both_ways().paths(), ["src/lib.rs"]);
    assert_eq!(repo.served().findings("check --changed").len(), 1);
    repo.commit("Start");
    repo.served().findings("check --changed").assert_none();
}

#[test]
fn a_workspace_in_a_subfolder() {
    let repo = Repo::new("//- README.md\n# Many languages");
    repo.at("backend").apply(
        "
        //- pager/src/lib.rs crate
        pub fn open() {}
        //- wal/src/lib.rs crate deps:pager
        fn start() { pager::open() }
        ",
    );
    repo.commit("Add the backend");
    repo.replace("backend/pager/src/lib.rs", "open()", "open(id: u32)");
    let finding = repo.findings("impact").single();
    let places: Vec<_> = finding.locations.iter().map(ToString::to_string).collect();
    assert_eq!(places, ["backend/pager/src/lib.rs:1", "backend/wal/src/lib.rs:1"]);
    assert_eq!(repo.at("backend/wal").served().findings("impact").single(), finding);
}

#[test]
fn a_worktree_that_was_deleted_without_telling_git() {
    let repo = Repo::new(CRATE);
    let (first, second) = (repo.worktree("first"), repo.worktree("second"));
    assert_meet(&first, &second, "second");
    let mut editor = first.lsp();
    editor.wait_for_rule("src/first.rs", "split-brain");
    std::fs::remove_dir_all(second.root()).unwrap();
    editor.wait_for("src/first.rs", <[_]>::is_empty);
    first.check_both_ways().assert_none();
}

/// Each writes a twin, and the first is told of the second's.
#[track_caller]
fn assert_meet(first: &Checkout, second: &Checkout, second_name: &str) {
    first.write("src/first.rs", varint_reader("decode_uvarint"));
    second.write("src/second.rs", varint_reader("read_varint"));
    let locations = first.check_both_ways().single().locations;
    let places: Vec<_> = locations.iter().map(|it| (&*it.path, it.worker.as_deref())).collect();
    assert_eq!(places, [("src/first.rs", None), ("src/second.rs", Some(second_name))]);
}

#[test]
fn a_separate_git_folder_whose_server_a_linked_worktree_started() {
    let origin = Repo::new(CRATE);
    origin.git("clone --quiet --separate-git-dir ../apart.git . ../apart");
    let apart = origin.beside("apart");
    let second = apart.worktree("second");
    second.served().check();
    apart.served().keelson("claim src/lib.rs").succeeds().says("`main`");
}

#[test]
fn the_repositorys_own_excludes_file_counts() {
    let repo = Repo::new(CRATE);
    repo.write("../ignored", "large.rs\n");
    repo.write("src/large.rs", constants(5_000));
    repo.check().of("megafile").single();
    repo.git("config core.excludesFile ../ignored");
    repo.check().assert_none();
}
