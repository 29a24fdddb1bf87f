//! Measures of the whole codebase and of who is working where, which judge nothing.

use std::collections::BTreeMap;

use keelson_index::FileId;
use keelson_model::{
    Package, RelPath,
    request::{Codebase, Contested, CrateNode, FileMeasures},
};

use crate::{Context, Swarm, View, megafiles::product_lines};

pub fn codebase(cx: &Context<'_>) -> Codebase {
    let (history, graph, editors) = (cx.history(), cx.view.tree.graph(), editors(cx.swarm));
    let measure = |id: FileId| {
        let file = &cx.view.files()[id];
        let path = &file.path;
        FileMeasures {
            path: path.clone(),
            package: graph.package_of(path).map(|package| graph.packages[package].name.clone()),
            lines: product_lines(file),
            commits: history.edits(path).len(),
            churn: history.churn(path),
            editors: editors.get(path).map(|views| names(views)).unwrap_or_default(),
        }
    };
    let node = |package: &Package| CrateNode {
        name: package.name.clone(),
        dependencies: package
            .dependencies
            .iter()
            .filter(|it| !it.is_dev)
            .map(|it| it.package)
            .collect(),
    };
    Codebase {
        problems: Vec::new(),
        history: history.depth,
        files: cx.view.product_files().map(measure).collect(),
        crates: graph.packages.iter().map(node).collect(),
    }
}

/// The files that several workers are changing, unless all of them are rivals.
pub fn contested(swarm: &Swarm<'_>) -> Vec<Contested> {
    let meet = |a: &View<'_>, b: &View<'_>| a.checkout != b.checkout && !swarm.are_rivals(a, b);
    let is_contested = |views: &[&View<'_>]| views.iter().any(|a| views.iter().any(|b| meet(a, b)));
    let files = editors(swarm).into_iter().filter(|(_, views)| is_contested(views));
    let mut files: Vec<_> = files
        .map(|(path, views)| Contested { path: path.clone(), workers: names(&views) })
        .collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.workers.len()));
    files
}

fn editors<'a>(swarm: &'a Swarm<'_>) -> BTreeMap<&'a RelPath, Vec<&'a View<'a>>> {
    let mut editors = BTreeMap::<_, Vec<_>>::new();
    for view in swarm.live_views() {
        for file in &view.own_change().files {
            editors.entry(&file.path).or_default().push(view);
        }
    }
    editors
}

fn names(views: &[&View<'_>]) -> Vec<String> {
    let mut names: Vec<_> = views.iter().map(|view| view.name().to_owned()).collect();
    names.dedup();
    names
}
