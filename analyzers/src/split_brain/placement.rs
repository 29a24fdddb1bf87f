//! What the places of two like items say of whether the likeness is meant.

use keelson_index::{FileId, ItemKind, Mount, Visibility};

use super::member::Member;
use crate::View;
use crate::twins::{catalog::Catalog, measures::Measures};

/// The distance in lines at which a file's author no longer has the other item in mind.
const OUT_OF_SIGHT: f32 = 2_000.0;
const IN_SIGHT: f32 = 10.0;

/// What is left of the most that they can score. Nothing if one is declared in the other.
pub(super) fn score<'a>(a: Member<'a>, b: Member<'a>, most: f32, catalog: &Catalog) -> Option<f32> {
    let weights = catalog[a.entry].family.score_weights();
    (!a.nests_with(b)).then(|| most + measures(a, b, catalog).weighed(weights))
}

pub(super) fn measures<'a>(a: Member<'a>, b: Member<'a>, catalog: &Catalog) -> Measures {
    let [our_package, their_package] = [a, b].map(|it| it.package().map(|it| &it.manifest));
    let [our_folder, their_folder] = [a, b].map(|it| it.file.path.rsplit_once('/').map(|it| it.0));
    let share_a_path = a.file.path == b.file.path;
    let may_be_siblings = share_a_path && may_be_siblings(a, b, catalog);
    let differ = f32::from(may_be_siblings && a.print().body != b.print().body);
    // Two workers cannot see each other's items.
    let are_in_sight = a.is_in(b.view);
    let near = match may_be_siblings && are_in_sight {
        true => nearness(a.detail().name.line.abs_diff(b.detail().name.line)),
        false => 0.0,
    };
    let are_visible = a.item().visibility.min(b.item().visibility) > Visibility::Private;
    Measures {
        both_visible: f32::from(are_visible && are_in_sight),
        same_package: f32::from(our_package == their_package),
        same_folder: f32::from(our_folder == their_folder && !share_a_path),
        same_file: differ,
        near: near * differ,
        near_siblings: near * f32::from(a.name() != b.name()),
        ..Measures::NONE
    }
}

/// Siblings share a type or a word. Near copies that share neither were not written as a row.
fn may_be_siblings(a: Member<'_>, b: Member<'_>, catalog: &Catalog) -> bool {
    let comparison = catalog.compare(a.entry, b.entry);
    let are_strangers = comparison.entries.iter().all(|it| it.is_free)
        && a.item().kind == ItemKind::Function
        && comparison.names.shared == 0.0
        && comparison.overlap >= 0.7;
    !are_strangers && !are_copies_in_two_modules(a, b)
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

#[cfg(test)]
mod tests {
    use crate::twins::entry::Family;

    /// The catalogue drops a pair that is no match before its places are counted.
    #[test]
    fn no_place_adds_to_a_score() {
        for family in [Family::Function, Family::Struct, Family::Table] {
            let it = family.score_weights();
            let of_places = [
                it.both_visible,
                it.same_package,
                it.same_folder,
                it.same_file,
                it.near,
                it.near_siblings,
            ];
            assert!(of_places.iter().all(|&weight| weight <= 0.0), "{of_places:?}");
        }
    }
}
