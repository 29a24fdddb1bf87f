//! What the places of two like items in one tree say of whether the likeness is meant.

use keelson_index::{FileId, ItemKind, Mount, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::member::Member;
use crate::View;
use crate::twins::catalog::Catalog;
use crate::twins::entry::Family;

/// Taken from the score of two adjacent items, and less as they stand further apart.
const ADJACENT: f32 = 2.7;
/// The distance in lines at which a file's author no longer has the other item in mind.
const OUT_OF_SIGHT: f32 = 2_000.0;
const IN_SIGHT: f32 = 10.0;
/// Taken where all the functions of a file have namesakes in the other: they follow one pattern.
const PARALLEL: f32 = 1.25;

/// For the members of one view.
pub(super) struct Placements<'a> {
    catalog: &'a Catalog,
    functions: FxHashMap<FileId, FxHashSet<Name>>,
    parallelism: FxHashMap<[FileId; 2], f32>,
}

impl<'a> Placements<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Placements<'a> {
        Placements { catalog, functions: FxHashMap::default(), parallelism: FxHashMap::default() }
    }

    /// What to take from their score. Nothing where their places rule the pair out.
    pub(super) fn discount<'m>(&mut self, a: Member<'m>, b: Member<'m>) -> Option<f32> {
        if a.nests_with(b) {
            return None;
        }
        Some(
            if a.file_id == b.file_id
                && !are_copies_in_two_modules(a, b)
                && self.may_be_siblings(a, b)
            {
                ADJACENT * nearness(a.detail().name.line.abs_diff(b.detail().name.line))
            } else if a.file_id != b.file_id && self.catalog[a.entry].family == Family::Function {
                PARALLEL * self.parallelism(a, b)
            } else {
                0.0
            },
        )
    }

    /// Siblings share a type or a word. Near copies that share neither were not written as a row.
    fn may_be_siblings(&self, a: Member<'_>, b: Member<'_>) -> bool {
        let comparison = self.catalog.compare(a.entry, b.entry);
        comparison.entries.iter().any(|it| !it.is_free || it.family != Family::Function)
            || comparison.names.shared > 0.0
            || comparison.overlap < 0.7
    }

    /// The share of the smaller file's functions that have a namesake in the other.
    fn parallelism(&mut self, a: Member<'_>, b: Member<'_>) -> f32 {
        let files = [a.file_id.min(b.file_id), a.file_id.max(b.file_id)];
        *self.parallelism.entry(files).or_insert_with(|| {
            for file in files {
                self.functions.entry(file).or_insert_with(|| {
                    let entries = self.catalog.entries_in(a.view.tree, file).iter();
                    let entries = entries.map(|&(_, id)| &self.catalog[id]);
                    entries.filter(|it| it.family == Family::Function).map(|it| it.name).collect()
                });
            }
            let [ours, theirs] = files.map(|file| &self.functions[&file]);
            // One namesake in a small file is the pair itself, and no pattern.
            let shared = ours.intersection(theirs).count().saturating_sub(1);
            shared as f32 / (ours.len().min(theirs.len()).max(4) - 1) as f32
        })
    }
}

/// Inline modules stand for files here, and nobody writes a row of siblings across files.
fn are_copies_in_two_modules(a: Member<'_>, b: Member<'_>) -> bool {
    let outline = &a.summary.outline;
    let module = |it: Member<'_>| {
        outline.ancestors(it.item().parent).find(|&id| outline[id].kind == ItemKind::Module)
    };
    a.print().shape == b.print().shape && module(a) != module(b)
}

/// From 1 for items in sight of each other to 0, on a logarithmic scale.
fn nearness(lines: u32) -> f32 {
    ((OUT_OF_SIGHT / lines.max(1) as f32).ln() / (OUT_OF_SIGHT / IN_SIGHT).ln()).clamp(0.0, 1.0)
}

pub(super) fn are_alternatives(a: Member<'_>, b: Member<'_>) -> bool {
    a.item().name == b.item().name
        && a.is_in(b.view)
        && are_alternative_files(a.view, a.file_id, b.file_id)
}

/// Two modules that each have a `cfg` and one parent, as `sys::unix` and `sys::windows`, or two
/// files that `cfg_attr` gives to one module.
pub(super) fn are_alternative_files(view: &View<'_>, a: FileId, b: FileId) -> bool {
    let modules = view.tree.modules();
    let Some((ours, theirs)) = modules.of_file(a).zip(modules.of_file(b)) else { return false };
    let is_gated = |it: &Mount| {
        view.tree.uses().has_own_cfg(it.file)
            || view.files()[it.file].summary().is_some_and(|it| it.is_conditional)
    };
    let [our_parent, their_parent] =
        [ours, theirs].map(|it| it.path.rsplit_once("::").map_or("", |(parent, _)| parent));
    a != b
        && ours.krate == theirs.krate
        && (ours.is_declared_with(theirs)
            || is_gated(ours) && is_gated(theirs) && our_parent == their_parent)
}
