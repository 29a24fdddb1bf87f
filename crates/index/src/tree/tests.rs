//! What an edit may and may not compute again.

use std::sync::{Arc, LazyLock};

use keelson_model::{
    ContentId, CrateGraph, Edition, GitState, MergeStyle, Package, PathChange, RelPath, Target,
    TargetKind,
};

use crate::{
    ChangeIndex, Content, Contents, File, Files, Index, MergeCache, MergeInputs, Merger, Summary,
    Work,
};

pub(crate) fn files<'a>(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Files {
    let file = |(path, text): (&str, &str)| {
        let mut id = [0; 20];
        id[..8].copy_from_slice(&xxhash_rust::xxh3::xxh3_64(text.as_bytes()).to_le_bytes());
        let summary = Summary::of(text, Edition::E2021).unwrap();
        Arc::new(File::new(path.into(), ContentId::Sha1(id), Content::Rust(Arc::new(summary))))
    };
    Files::new(texts.into_iter().map(file).collect())
}

/// The package `pager`, with a library and the test `tests/use.rs`.
pub(crate) fn package<'a>(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Contents {
    static GRAPH: LazyLock<Arc<CrateGraph>> = LazyLock::new(|| {
        let target =
            |name: &str, kind, root: &str| Target { name: name.into(), kind, root: root.into() };
        let package = Package {
            name: "pager".into(),
            manifest: "Cargo.toml".into(),
            workspace: "Cargo.toml".into(),
            edition: Edition::E2021,
            targets: vec![
                target("pager", TargetKind::Lib, "src/lib.rs"),
                target("user", TargetKind::Test, "tests/use.rs"),
            ],
            dependencies: Vec::new(),
            features: Default::default(),
            is_proc_macro: false,
            is_confirmed: true,
        };
        Arc::new(CrateGraph { packages: vec![package], faults: Vec::new() })
    });
    Contents { files: files(texts), graph: GRAPH.clone(), ..Contents::default() }
}

fn contents(library: &str) -> Contents {
    static GRAPH: LazyLock<Arc<CrateGraph>> = LazyLock::new(Arc::default);
    let files = files([("src/lib.rs", library), ("src/page.rs", "pub struct Page;")]);
    Contents { files, graph: GRAPH.clone(), ..Contents::default() }
}

#[test]
fn trees_share_what_their_edits_cannot_alter() {
    let mut index = Index::default();
    let first = index.tree(contents("fn size() -> u32 { 1 }"));
    for (text, expected) in [
        ("\n\nfn size() -> u32 { 2 }", (true, true)),
        ("fn size() -> u64 { 2 } mod tests {}", (true, false)),
        ("fn size() -> u32 { 1 } mod page;", (false, false)),
    ] {
        let edited = index.tree(contents(text));
        let shares_modules = std::ptr::eq(first.get().modules(), edited.get().modules());
        let shares_declarations = Arc::ptr_eq(&first.0.declarations, &edited.0.declarations);
        assert_eq!((shares_modules, shares_declarations), expected, "after {text:?}");
    }
}

#[test]
fn what_was_derived_from_a_tree_goes_with_it() {
    let mut index = Index::default();
    let (kept, gone) = (index.tree(contents("pub fn f() {}")), index.tree(contents("fn g() {}")));
    gone.get().change_since(kept.get());
    gone.get().breaks_since(kept.get());
    kept.get().breaks_since(gone.get());
    let file = gone.get().files().get("src/lib.rs").unwrap();
    let outline = Arc::downgrade(&file.summary().unwrap().outline);
    drop(gone);
    assert_eq!(outline.strong_count(), 0);
}

/// The change index asks only for the paths that no analyzer reads.
struct NoGit;

impl MergeInputs for NoGit {
    fn blob_at(&self, _: &GitState, _: &RelPath) -> Option<keelson_model::Blob> {
        None
    }

    fn path_changes(&self, _: &GitState, _: &GitState) -> Vec<PathChange> {
        Vec::new()
    }

    fn has_files_in(&self, _: &GitState, _: &str) -> bool {
        false
    }

    fn read(&self, _: &RelPath, _: ContentId) -> Option<Vec<u8>> {
        None
    }

    fn merge_style(&self, _: &GitState, _: &RelPath) -> MergeStyle {
        MergeStyle::Text
    }

    fn summarise(&self, _: &str, _: Edition) -> Option<Summary> {
        None
    }
}

#[test]
fn the_change_index_follows_edits_and_its_copies_do_not() {
    let merger = Merger { inputs: &NoGit, cache: &MergeCache::default() };
    let mut index = Index::default();
    let mut tree = |page, io| {
        let files = files([("src/page.rs", page), ("src/io.rs", io)]);
        index.tree(Contents { files, ..Contents::default() })
    };
    let (fork, a, b) = (tree("", ""), tree("fn read() {}", ""), tree("fn write() {}", ""));
    // It shares no path with either, and a name with one.
    let adding = tree("", "fn write() {}");
    let [a, b, adding] = [&a, &b, &adding].map(|it| Work { start: fork.get(), tree: it.get() });

    let mut changes = ChangeIndex::default();
    changes.follow(merger, [(a, None)]);
    let earlier = changes.clone();
    changes.follow(merger, [(b, None)]);
    assert_eq!(Vec::from_iter(changes.changing("src/page.rs")), [b.tree.id()]);
    assert_eq!(Vec::from_iter(earlier.changing("src/page.rs")), [a.tree.id()]);
    assert_eq!(Vec::from_iter(changes.meeting(merger, adding, None)), [b.tree.id()]);
    assert_eq!(earlier.meeting(merger, adding, None).count(), 0);
}
