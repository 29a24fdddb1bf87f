//! Leaves a merged list with exactly the imports that both sides kept or one added, each once.

use std::collections::BTreeSet;

use keelson_index::syntax::SyntaxKind;

use super::layout::Piece;
use crate::{
    Sides,
    draft::Draft,
    element::Element,
    imports::{self, Import},
};

/// Nothing if the sides import one name from different places, or a comment would be lost.
pub(super) fn merge(lists: Sides<&[Element<'_>]>, pieces: &mut Vec<Piece<'_, '_>>) -> Option<()> {
    let Sides { base, ours, theirs } = lists.map(Import::all_among);
    let is_wanted = |it: &&Import| !base.contains(it) || ours.contains(it) && theirs.contains(it);
    let mut wanted: BTreeSet<_> = ours.union(&theirs).filter(is_wanted).cloned().collect();
    let clash = |our: &Import, their: &Import| {
        (our.name(), &our.conditions) == (their.name(), &their.conditions)
            && !matches!(our.name(), "*" | "_")
    };
    let [only_ours, only_theirs] =
        [&theirs, &ours].map(|other| Vec::from_iter(wanted.difference(other)));
    if only_ours.iter().any(|our| only_theirs.iter().any(|their| clash(our, their))) {
        return None;
    }

    let mut emptied = Vec::new();
    for (at, piece) in pieces.iter_mut().enumerate().filter(|(_, it)| it.model.is(SyntaxKind::USE))
    {
        let versions = piece.slot.versions(lists);
        let sides = Vec::from_iter(versions.ours.into_iter().chain(versions.theirs));
        let offered = Vec::from_iter(sides.iter().flat_map(|it| Import::all_in(it)));
        let kept = BTreeSet::from_iter(offered.iter().filter_map(|it| wanted.take(it)));
        let has_them = |it: &&&Element<'_>| BTreeSet::from_iter(Import::all_in(it)) == kept;
        let as_merged =
            sides.iter().filter(has_them).max_by_key(|it| piece.code.text() == Some(it.code));
        let has_comments = sides.iter().any(|it| it.has_inner_comments());
        let was_edited_twice = versions.resolved_by(|it| it.map(|it| it.code_digest)).is_none();
        piece.code = match as_merged {
            _ if has_comments && (was_edited_twice || as_merged.is_none()) => return None,
            Some(side) => side.code.into(),
            None if kept.is_empty() => {
                (piece.comments.text() == Some("") && piece.remark.text() == Some(""))
                    .then_some(())?;
                emptied.push(at);
                continue;
            }
            None => {
                let indent = piece.model.space.rsplit('\n').next().unwrap_or_default();
                Draft::from(imports::rewrite(piece.model, &Vec::from_iter(kept), indent))
            }
        };
    }
    for at in emptied.into_iter().rev() {
        pieces.remove(at);
    }
    wanted.is_empty().then_some(())
}
