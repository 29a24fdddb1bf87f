//! Any text is summarised or refused, comes back whole from the cache's encoding, and can be
//! compared with another version of itself.

use std::sync::Arc;

use keelson_index::{Anatomy, Content, Contents, File, Files, Index, Summary};
use keelson_model::{ContentId, CrateGraph, Edition, Package, Target, TargetKind};

/// What follows it is the file's next version.
const EDIT: &str = "//-";

/// Needs a stack of [`Summary::STACK_BYTES`].
pub(crate) fn read(text: &str) {
    let editions = [Edition::E2015, Edition::E2018, Edition::E2021, Edition::E2024];
    let edition = editions[text.len() % editions.len()];
    let (before, after) = text.split_once(EDIT).unwrap_or((text, ""));
    _ = Anatomy::of(&keelson_records::normalize(before), edition);
    let Some((before, after)) = library(before, 1, edition).zip(library(after, 2, edition)) else {
        return;
    };

    let mut index = Index::default();
    let trees = [before, after].map(|contents| index.tree(contents));
    let [before, after] = trees.each_ref().map(|it| it.get());
    after.change_since(before);
    let changes = after.breaks_since(before).iter().map(|it| &it.change);
    for tree in [before, after] {
        let search = tree.search_for(changes.clone());
        tree.files().iter().for_each(|(file, _)| drop(search.in_file(file)));
    }
}

/// A package whose only file holds `text`.
fn library(text: &str, version: u8, edition: Edition) -> Option<Contents> {
    let stored = Summary::of(text, edition).ok()?.encode().unwrap();
    let summary = Summary::decode(&stored).unwrap();
    assert_eq!(summary.encode().unwrap(), stored);

    let (path, id) = ("src/lib.rs".into(), ContentId::Sha1([version; 20]));
    let file = File::new(path, id, Content::Rust(Arc::new(summary)));
    let target = Target { name: "pager".into(), kind: TargetKind::Lib, root: file.path.clone() };
    let package = Package {
        name: target.name.clone(),
        manifest: "Cargo.toml".into(),
        workspace: "Cargo.toml".into(),
        edition,
        targets: vec![target],
        dependencies: Vec::new(),
        features: Default::default(),
        is_proc_macro: false,
        is_confirmed: true,
    };
    Some(Contents {
        files: Files::new(vec![Arc::new(file)]),
        graph: Arc::new(CrateGraph { packages: vec![package], faults: Vec::new() }),
        ..Contents::default()
    })
}
