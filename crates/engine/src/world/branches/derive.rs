//! Makes a commit's tree from that of a commit near it, at a cost in proportion to their difference.

use std::sync::Arc;

use keelson_index::{Contents, File, MAX_FILE_BYTES};
use keelson_model::{Blob, PathChange};
use keelson_workspace::{CommitId, is_listed};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    store::{Kind, Wanted},
    world::{trees::Trees, worktree::Worktree},
};

/// A commit that is loaded, and one that is wanted.
pub(super) type Step = (CommitId, CommitId);

/// Loads the wanted commits that are not loaded yet.
pub(super) fn load(steps: impl Iterator<Item = Step>, host: &Worktree, trees: &mut Trees) {
    let (exclusions, mut seen) = (host.settings.exclusions_key, FxHashSet::default());
    let is_missing = |&(_, to): &Step| trees.commit((to, exclusions)).is_none() && seen.insert(to);
    let steps: Vec<_> = steps.filter(is_missing).collect();
    for (&(_, to), contents) in steps.iter().zip(contents(&steps, host, trees)) {
        contents.into_iter().for_each(|it| trees.insert_commit((to, exclusions), it));
    }
}

/// The wanted commits' contents, or nothing for one that git cannot read. All their Rust is parsed
/// in one batch.
pub(super) fn contents(
    steps: &[Step],
    host: &Worktree,
    trees: &mut Trees,
) -> Vec<Option<Contents>> {
    let repository = trees.repository.clone();
    let compare = |&(from, to): &Step| {
        let start = trees.commit((from, host.settings.exclusions_key))?.tree.get();
        Some((start.contents().clone(), repository.path_changes(&from.into(), &to.into()).ok()?))
    };
    let compared: Vec<_> = steps.iter().map(compare).collect();

    let mut originals = FxHashMap::default();
    for (start, differences) in compared.iter().flatten() {
        for it in differences
            .iter()
            .filter(|it| !host.settings.exclusions.excludes(&it.path, &start.graph))
        {
            let original = start.files.get(&it.path).and_then(|file| file.summary()).cloned();
            originals.extend(rust_file(it, start, host).map(|wanted| (wanted, original)));
        }
    }
    let wanted: Vec<_> = originals.keys().cloned().collect();
    repository.fetch_missing(wanted.iter().map(|it| it.id));
    let files = trees.store.load_edits(
        wanted.clone(),
        &|path, id| repository.source(path, id, MAX_FILE_BYTES),
        &|wanted| originals.get(wanted)?.clone(),
    );
    let loaded: FxHashMap<Wanted, Arc<File>> = wanted.into_iter().zip(files).collect();

    let make = |(&(_, to), compared): (&Step, Option<(Contents, Vec<PathChange>)>)| {
        let (start, differences) = compared?;
        if !differences.iter().all(|it| keeps_layout(it, &start)) {
            return trees.read_commit(to, host.commit_rules());
        }
        let known = differences.iter().filter(|it| start.files.get(&it.path).is_some());
        let edited = known.filter_map(|it| loaded.get(&rust_file(it, &start, host)?).cloned());
        Some(Contents { files: start.files.with(edited.collect()), git: to.into(), ..start })
    };
    steps.iter().zip(compared).map(make).collect()
}

fn rust_file(change: &PathChange, start: &Contents, host: &Worktree) -> Option<Wanted> {
    let kind = Kind::of(&change.path, &start.graph, &host.folders);
    let kind = kind.filter(|kind| matches!(kind, Kind::Rust(_)))?;
    Some(Wanted {
        path: change.path.clone(),
        id: change.after.filter(|it| it.mode.is_file())?.id,
        kind,
    })
}

/// It edits Rust, or a file that nothing reads, so the crate graph and each file's kind stand.
fn keeps_layout(PathChange { path, before, after }: &PathChange, start: &Contents) -> bool {
    let is_file = |side: &Blob| side.mode.is_file();
    let is_unread = || start.files.get(path).is_none() && path.file_name() != "Cargo.toml";
    let is_edit = before.is_some() && after.is_some() && (path.ends_with(".rs") || is_unread());
    before.iter().chain(after).all(is_file) && (is_edit || !is_listed(path))
}
