//! Keeps the path of an item that nothing uses by that path, without a warning.

use super::{
    Evidence,
    imports::{Import, ImportState},
    layout::Layout,
};

/// Where the compiler calls a re-export unused, one glob takes the place of all that the subject's
/// file imports from that part. It is used as soon as any name is.
pub(super) fn without_warnings(
    layout: &Layout<'_>,
    evidence: &Evidence,
    mut imports: Vec<Import>,
) -> Vec<Import> {
    for (at, part) in layout.parts.iter().enumerate() {
        let is_from_it = |it: &Import| it.path[1] == *part;
        let exports = imports.iter().filter(|it| is_from_it(it) && !it.visibility.is_empty());
        let reach = |it: &&Import| match &*it.visibility {
            "pub" => usize::MAX,
            "pub(crate)" => usize::MAX - 1,
            other => other.matches("super").count(),
        };
        let has_unused = exports.clone().any(|it| evidence.warnings(&layout.subject.path, it) > 0);
        let Some(widest) = exports.max_by_key(reach).filter(|_| has_unused) else { continue };
        let mut glob = Import {
            visibility: widest.visibility.clone(),
            attributes: Vec::from_iter(layout.condition_of(at).map(|it| it.trim_end().to_owned())),
            ..Import::new(["self", part, "*"].map(str::to_owned).into(), None)
        };
        if evidence.warnings(&layout.subject.path, &glob) > 0 {
            glob.state = ImportState::Tolerated;
        }
        imports.retain(|it| !is_from_it(it));
        imports.push(glob);
    }
    imports
}
