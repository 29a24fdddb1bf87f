//! What a write keeps and what it refuses, on real files.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::PathBuf,
    process::Command,
};

use keelson_workspace::Repository;
use tempfile::TempDir;

use super::{Change, Recovery, Writer, file::Staged};

struct Worktree {
    root: PathBuf,
    writer: Writer,
    _folder: TempDir,
}

impl Worktree {
    /// With the files `a` and `b`, each holding its own name.
    fn new() -> Worktree {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        assert!(Command::new("git").args(["init", "-q"]).arg(&root).status().unwrap().success());
        for name in ["a", "b"] {
            fs::write(root.join(name), name).unwrap();
        }
        let writer = Writer::lock(&Repository::discover(&root).unwrap(), 0o027).unwrap();
        Worktree { root, writer, _folder: folder }
    }

    fn change(&self, path: &str, before: Option<&str>, after: &str) -> Change {
        Change::inside(&self.root, path, before, Some(after)).unwrap()
    }

    fn both(&self) -> [Change; 2] {
        [self.change("a", Some("a"), "new a"), self.change("b", Some("b"), "new b")]
    }

    /// Every file and its text.
    fn files(&self) -> String {
        let paths = fs::read_dir(&self.root).unwrap().map(|it| it.unwrap().path());
        let file = |path: PathBuf| {
            let text = fs::read_to_string(&path).unwrap_or_else(|_| "folder".to_owned());
            format!("{}={text}", path.file_name().unwrap().display())
        };
        let mut files: Vec<_> = paths.filter(|it| !it.ends_with(".git")).map(file).collect();
        files.sort();
        files.join(", ")
    }
}

#[test]
fn one_file_that_has_changed_stops_them_all() {
    let tree = Worktree::new();
    let mut changes = tree.both().to_vec();
    changes.insert(0, tree.change("new/folder/c", None, "c"));
    fs::write(tree.root.join("b"), "edited").unwrap();
    let error = tree.writer.apply(&tree.root, &changes).unwrap_err();
    assert!(format!("{error:#}").contains("`b`: something else has just written it"), "{error:#}");
    assert_eq!(tree.files(), "a=a, b=edited");
}

#[test]
fn an_edit_through_a_handle_that_was_open_at_the_swap_is_put_back() {
    use std::io::Write;

    let tree = Worktree::new();
    let mut editor = fs::File::options().append(true).open(tree.root.join("a")).unwrap();
    let ([change, _], draft) = (tree.both(), tree.root.join("draft"));
    let staged = Staged::new(&change, &draft, 0).unwrap();
    staged.install().unwrap();
    editor.write_all(b" edited").unwrap();
    staged.verify().unwrap_err();
    assert_eq!(tree.files(), "a=a edited, b=b, draft=new a");
}

#[test]
fn a_file_keeps_its_mode_its_owner_and_its_hard_links() {
    let tree = Worktree::new();
    let [a, b] = ["a", "b"].map(|name| tree.root.join(name));
    fs::set_permissions(&a, Permissions::from_mode(0o751)).unwrap();
    if rustix::process::geteuid().is_root() {
        chown(&a, Some(1234), Some(5678)).unwrap();
    }
    fs::hard_link(b, tree.root.join("twin")).unwrap();
    let identity = || a.metadata().map(|it| (it.mode(), it.uid(), it.gid())).unwrap();
    let before = identity();
    tree.writer.apply(&tree.root, &tree.both()).unwrap();
    assert_eq!((identity(), &*tree.files()), (before, "a=new a, b=new b, twin=new b"));
}

#[test]
fn new_files_and_folders_obey_the_umask() {
    let tree = Worktree::new();
    let script = tree.change("new/script", None, "").with_mode(0o777);
    tree.writer.apply(&tree.root, &[tree.change("new/file", None, ""), script]).unwrap();
    let mode = |path| tree.root.join(path).metadata().unwrap().mode() & 0o777;
    assert_eq!(["new", "new/file", "new/script"].map(mode), [0o750, 0o640, 0o750]);
}

#[test]
fn a_transaction_that_was_left_unfinished_is_undone() {
    let tree = Worktree::new();
    fs::hard_link(tree.root.join("b"), tree.root.join("twin")).unwrap();
    tree.writer.begin("killed", &tree.root).write(&tree.writer, &tree.both()).unwrap();
    // As a kill in the middle of an overwrite leaves it.
    fs::write(tree.root.join("b"), "bew b").unwrap();
    assert_eq!(tree.writer.recover("killed").unwrap().into_result().unwrap().len(), 2);
    assert_eq!(tree.files(), "a=a, b=b, twin=b");
}

#[test]
fn later_work_keeps_an_unfinished_transaction_and_its_originals() {
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty";
    for (work, expected) in [("printf x > b", "later edits to `b`"), (commit, "a later commit")] {
        let tree = Worktree::new();
        tree.writer.begin("killed", &tree.root).write(&tree.writer, &tree.both()).unwrap();
        let status = Command::new("sh").args(["-c", work]).current_dir(&tree.root).status();
        assert!(status.unwrap().success());
        let files = tree.files();
        let Recovery::Kept { cause, originals } = tree.writer.recover("killed").unwrap() else {
            panic!("it was undone after `{work}`")
        };
        assert_eq!((&*cause, tree.files()), (expected, files));
        assert_eq!(fs::read_to_string(originals.join("a")).unwrap(), "a");
    }
}

#[test]
fn a_change_stays_inside_its_worktree() {
    let (tree, outside) = (Worktree::new(), TempDir::new().unwrap());
    std::os::unix::fs::symlink(outside.path(), tree.root.join("out")).unwrap();
    for path in ["out/a.md", "out/new/a.md", "../a.md"] {
        assert!(Change::inside(&tree.root, path, None, Some("lost")).is_err(), "{path}");
    }
}

#[test]
fn the_same_change_by_somebody_else_is_not_undone() {
    let tree = Worktree::new();
    fs::write(tree.root.join("b"), "new b").unwrap();
    tree.writer.apply(&tree.root, &tree.both()).unwrap_err();
    assert_eq!(tree.files(), "a=a, b=new b");
}
