//! After any steps, what is held is what all the trees hold together.

use std::sync::Arc;

use fastrand::Rng;
use keelson_index::{Content, Contents, File, Files, Index, SharedTree, Summary};
use keelson_model::{ContentId, CrateGraph, Edition, Package, Target, TargetKind};
use rustc_hash::FxHashSet;

use super::Holdings;
use crate::twins::source::{Source, SourceKey};

#[test]
fn it_holds_the_sources_of_every_tree_and_no_others() {
    let (mut rng, mut index, graph) = (Rng::with_seed(5), Index::default(), library());
    // The root decides whether the others are test code.
    let roots = ["mod a; mod b;", "#[cfg(test)] mod a; mod b;", "mod a; #[cfg(test)] mod b;"];
    let bodies = ["fn f() {}", "fn g() {}", "fn h() {}"];
    let pool = [("src/lib.rs", roots), ("src/a.rs", bodies), ("src/b.rs", bodies)].map(versions);
    let mut any_tree = |rng: &mut Rng| {
        let files = pool.iter().filter_map(|it| it.get(rng.usize(..=it.len()))).cloned().collect();
        index.tree(Contents {
            files: Files::new(files),
            graph: graph.clone(),
            ..Contents::default()
        })
    };
    let (mut base, mut trees, mut holdings) = (any_tree(&mut rng), Vec::new(), Holdings::default());
    let (mut held, mut in_base) = (FxHashSet::default(), FxHashSet::default());
    for _ in 0..500 {
        if rng.bool() {
            base = any_tree(&mut rng);
        }
        trees.retain(|_| rng.u8(..3) > 0);
        for _ in 0..rng.usize(..3) {
            let twice = trees.first().filter(|_| rng.bool()).cloned();
            trees.push(twice.unwrap_or_else(|| any_tree(&mut rng)));
        }

        let turnover = holdings.follow(&base, &trees);
        assert!(turnover.added.iter().all(|it| held.insert(it.key())));
        assert!(turnover.removed.iter().all(|it| held.remove(it)));
        assert!(turnover.of_base.iter().all(|(it, sign)| match sign {
            1 => in_base.insert(it.key()),
            _ => in_base.remove(&it.key()),
        }));
        assert_eq!(held, trees.iter().chain([&base]).flat_map(sources).collect());
        assert_eq!(in_base, sources(&base).collect());
    }
    holdings.follow(&base, &[]);
    assert!(holdings.excess.is_empty());
}

fn sources(tree: &SharedTree) -> impl Iterator<Item = SourceKey> {
    let tree = tree.get();
    tree.files().iter().filter_map(move |(id, _)| Some(Source::of(tree, id)?.key()))
}

fn versions((path, texts): (&str, [&str; 3])) -> Vec<Arc<File>> {
    let file = |(id, text)| {
        let summary = Arc::new(Summary::of(text, Edition::E2021).unwrap());
        Arc::new(File::new(path.into(), ContentId::Sha1([id; 20]), Content::Rust(summary)))
    };
    (1..).zip(texts).map(file).collect()
}

fn library() -> Arc<CrateGraph> {
    let package = Package {
        name: "pager".into(),
        manifest: "Cargo.toml".into(),
        workspace: "Cargo.toml".into(),
        edition: Edition::E2021,
        targets: vec![Target {
            name: "pager".into(),
            kind: TargetKind::Lib,
            root: "src/lib.rs".into(),
        }],
        dependencies: Vec::new(),
        features: Default::default(),
        is_proc_macro: false,
        is_confirmed: true,
    };
    Arc::new(CrateGraph { packages: vec![package], faults: Vec::new() })
}
