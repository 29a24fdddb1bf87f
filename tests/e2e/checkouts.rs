//! The workspace crate against real git: which checkouts exist, and what each holds.

use std::{fs, os::unix::fs::symlink, sync::mpsc};

use keelson_workspace::{DiskEvent, Exclusions, Listing, ReadError, Repository, Scanner, Watcher};

use crate::support::{Checkout, Repo};

const FILES: &str = "
    //- src/lib.rs
    pub fn one() {}
    //- docs/guide.md
    # Guide
";

fn open(checkout: &Checkout) -> (Repository, Scanner) {
    let repository = Repository::discover(checkout.root()).unwrap();
    let checkouts = repository.checkouts().unwrap();
    let found = checkouts.iter().find(|it| it.root == checkout.root()).unwrap();
    let scanner = Scanner::new(&repository, found, 1000);
    (repository, scanner)
}

fn paths(listing: &Listing) -> Vec<&str> {
    listing.files.iter().map(|(path, _)| path.as_str()).collect()
}

fn branches(repository: &Repository) -> Vec<String> {
    let checkouts = repository.checkouts().unwrap().into_iter();
    checkouts.map(|it| format!("{}:{}", it.id, it.branch.unwrap_or_default())).collect()
}

#[test]
fn a_bare_repository_has_only_its_worktrees() {
    let repo = Repo::new(FILES);
    repo.git("clone --quiet --bare . ../bare.git");
    let bare = repo.beside("bare.git");
    let (first, gone) = (bare.worktree("first"), bare.worktree("gone"));
    bare.git("worktree add --quiet --detach ../loose");
    bare.git("worktree add --quiet --no-checkout ../unfilled");
    fs::remove_dir_all(gone.root()).unwrap();
    for start in [bare.root(), &first.path("src")] {
        let repository = Repository::discover(start).unwrap();
        assert_eq!(repository.identity(), bare.root());
        assert_eq!(branches(&repository), ["first:first", "loose:"]);
    }
}

#[test]
fn a_branch_keeps_its_name_through_a_rebase() {
    let repo = Repo::new(FILES);
    repo.git("worktree add --quiet -b topic ../main");
    let topic = repo.beside("main");
    for (checkout, name) in [(&*repo, "two"), (&topic, "three")] {
        checkout.replace("src/lib.rs", "one", name);
        checkout.commit(name);
    }
    topic.run("git", "rebase main").fails();
    let (repository, mut scanner) = open(&topic);
    assert_eq!(branches(&repository), ["main:main", "worktrees/main:topic"]);
    assert!(repository.checkouts().unwrap()[1].is_rebasing);
    let conflicted = topic.git("hash-object src/lib.rs").parse().unwrap();
    assert_eq!(scanner.scan(None).unwrap().get("src/lib.rs"), Some(conflicted));
}

#[test]
fn a_repository_with_no_commit_has_files_and_no_base() {
    let repo = Repo::without_git(FILES);
    repo.git("init --quiet");
    let (repository, mut scanner) = open(&repo);
    assert_eq!(repository.checkouts().unwrap()[0].head, None);
    assert_eq!(repository.bases(Some("trunk")).unwrap(), None);
    assert_eq!(paths(&scanner.scan(None).unwrap()), ["docs/guide.md", "src/lib.rs"]);
}

#[test]
fn a_shallow_sparse_clone_lists_what_its_commit_does() {
    let repo = Repo::new(FILES);
    repo.git("branch --move trunk");
    repo.commit("Second");
    repo.git(&format!("clone --quiet --depth 1 'file://{}' ../clone", repo.root().display()));
    let clone = repo.beside("clone");
    clone.git("switch --quiet --create topic");
    clone.commit("Third");
    for index in ["--no-sparse-index", "--sparse-index"] {
        clone.git(&format!("sparse-checkout set {index} src"));
        let (repository, mut scanner) = open(&clone);
        let head = repository.checkouts().unwrap()[0].head.unwrap();
        let listing = scanner.scan(Some(head)).unwrap();
        assert_eq!(listing, repository.listing(head).unwrap());
        let guide = scanner.read("docs/guide.md", listing.get("docs/guide.md").unwrap());
        assert_eq!(guide.unwrap(), b"# Guide\n");

        let base = repository.bases(None).unwrap().unwrap();
        assert_eq!((&*base.name, base.upstream), ("trunk", base.local));
        assert_eq!(repository.merge_base(head, base.local.unwrap()), base.local);
        assert_eq!(repository.commits(base.local.unwrap(), head, 10), [head]);
        assert!(repository.bases(Some("tronk")).is_err());
    }
}

#[test]
fn a_scan_leaves_out_what_is_not_the_checkouts_own_source() {
    let repo = Repo::new(FILES);
    repo.git("worktree add --quiet -b inner .agents/inner");
    repo.write(".gitignore", "ignored\n.agents\n");
    repo.write(".git/info/exclude", "private.rs\n");
    repo.git("worktree add --quiet -b visible visible");
    for path in ["ignored/a.rs", "ignored/kept.rs", "private.rs", "out/CACHEDIR.TAG", "out/a.rs"] {
        repo.write(path, "");
    }
    repo.git("add --force ignored/kept.rs");
    repo.run("mkfifo", "src/pipe.rs").succeeds();
    symlink("..", repo.path("src/loop")).unwrap();
    symlink("lib.rs", repo.path("src/link.rs")).unwrap();
    let index = fs::read(repo.path(".git/index")).unwrap();

    let listing = open(&repo).1.scan(None).unwrap();
    assert_eq!(paths(&listing), ["docs/guide.md", "ignored/kept.rs", "src/lib.rs", "src/pipe.rs"]);
    assert_eq!(fs::read(repo.path(".git/index")).unwrap(), index);

    let inner = repo.at(".agents/inner");
    inner.write("ignored/new.rs", "");
    inner.write("private.rs", "");
    let listing = open(&inner).1.scan(None).unwrap();
    assert_eq!(paths(&listing), ["docs/guide.md", "ignored/new.rs", "src/lib.rs"]);
}

#[test]
fn a_scan_ignores_what_git_does() {
    let repo = Repo::new(FILES);
    repo.write("../home/.config/git/ignore", "mine*.rs\n");
    repo.write(".git/info/exclude", "local*.rs\n!mine_too.rs\n");
    repo.write(".gitignore", "\u{feff}/top.rs\r\nout/\r\ngen*.rs\n!local_too.rs\n!out/kept.rs\n");
    repo.write("src/.gitignore", "# A note.\n!generic.rs\n/a/**/deep.rs\n");
    let names = "top mine mine_too local local_too generic gen out/kept a/b/deep";
    for (folder, name) in names.split(' ').flat_map(|name| [("", name), ("src/", name)]) {
        repo.write(&format!("{folder}{name}.rs"), "pub fn one() {}\npub fn two() {}\n");
    }
    let untracked = repo.git("ls-files --others --exclude-standard *.rs");
    repo.write("keelson.toml", "megafiles.max-lines = 1");
    assert_eq!(repo.check().of("megafile").paths(), Vec::from_iter(untracked.lines()));
    assert_eq!(untracked.lines().count(), 7);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let repo = Repo::new(FILES);
    let (_, mut scanner) = open(&repo);
    let modified = repo.path("src/lib.rs").metadata().unwrap().modified().unwrap();
    for number in 0..50 {
        let text = format!("pub fn f{number:02}() {{}}\n");
        repo.write("src/lib.rs", &text);
        fs::File::open(repo.path("src/lib.rs")).unwrap().set_modified(modified).unwrap();
        assert_eq!(
            scanner.scan(None).unwrap().get("src/lib.rs"),
            Some(Repository::discover(repo.root()).unwrap().content_id(text.as_bytes()))
        );
    }
}

#[test]
fn converted_line_ends_keep_an_id_and_a_large_file_is_not_read() {
    let repo = Repo::new(FILES);
    repo.git("config core.autocrlf true");
    let (_, mut scanner) = open(&repo);
    let before = scanner.scan(None).unwrap();
    repo.replace("src/lib.rs", "\n", "\r\n");
    assert_eq!(scanner.scan(None).unwrap(), before);

    repo.write("src/big.rs", " ".repeat(1001));
    let id = scanner.scan(None).unwrap().get("src/big.rs").unwrap();
    assert_eq!(scanner.read("src/big.rs", id), Err(ReadError::TooLarge));
}

#[test]
fn exclusions_can_be_added_and_taken_back() {
    let exclusions = Exclusions::new(&["!vendor/ours".to_owned(), "*.gen.rs".to_owned()]);
    for path in ["vendor/a/src/lib.rs", "a/third_party/b.rs", "src/a.gen.rs", "target/debug/a.rs"] {
        assert!(exclusions.excludes(path, &Default::default()), "{path}");
    }
    for path in ["vendor/ours/src/lib.rs", "src/vendor/mod.rs", "crates/target/src/lib.rs"] {
        assert!(!exclusions.excludes(path, &Default::default()), "{path}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_watch_ignores_reads_and_follows_a_folder_that_is_made_again() {
    let repo = Repo::without_git(FILES);
    let (sender, events) = mpsc::channel();
    let mut watcher = Watcher::new(move |event| _ = sender.send(event)).unwrap();
    let folders = [repo.root().to_owned(), repo.path("src")];
    assert!(watcher.watch("repo", &folders).unwrap());
    assert!(!watcher.watch("repo", &folders).unwrap());
    repo.read("src/lib.rs");
    assert!(watcher.flush());
    assert_eq!(events.try_iter().count(), 0);

    fs::remove_dir_all(repo.path("src")).unwrap();
    repo.write("src/lib.rs", "");
    assert!(watcher.flush() && watcher.watch("repo", &folders).unwrap());
    repo.write("src/new.rs", "");
    assert!(watcher.flush());
    assert!(events.try_iter().any(|event| event == DiskEvent::Changed(repo.path("src/new.rs"))));
}
