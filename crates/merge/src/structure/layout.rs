//! Joins a merged list's elements with the white space and commas that the sides had there.

use super::slots::Slot;
use crate::{
    Sides,
    draft::Draft,
    element::{Element, Kind, Order},
};

/// One merged element.
pub(super) struct Piece<'e, 'a> {
    pub(super) slot: Slot,
    /// One side's version.
    pub(super) model: &'e Element<'a>,
    pub(super) comments: Draft,
    pub(super) code: Draft,
    pub(super) has_comma: bool,
    pub(super) remark: Draft,
}

impl<'e, 'a> Piece<'e, 'a> {
    pub(super) fn copy(slot: Slot, model: &'e Element<'a>) -> Piece<'e, 'a> {
        let [comments, code, remark] = [model.comments, model.code, model.remark].map(Draft::from);
        Piece { slot, model, comments, code, has_comma: model.has_comma, remark }
    }

    fn ends_in_comment(&self) -> bool {
        self.remark.text() != Some("") || self.model.traits.kind == Kind::Comment
    }
}

pub(super) fn join(lists: Sides<&[Element<'_>]>, pieces: &[Piece<'_, '_>], order: Order) -> Draft {
    let last_member = pieces.iter().rposition(|piece| is_member(piece.model));
    let has_last_comma = lists.map(|list| {
        list.iter().rfind(|it| is_member(it)).map(|it| it.has_comma || !it.traits.needs_comma)
    });
    let mut draft = Draft::default();
    for (at, piece) in pieces.iter().enumerate() {
        if let Some(previous) = at.checked_sub(1) {
            let above = &pieces[previous];
            let space = known_space(lists, above, piece);
            let space = space.unwrap_or_else(|| new_space(lists, above, piece, order));
            let is_in_comment =
                above.ends_in_comment() && !space.contains('\n') && !is_file_end(piece);
            draft.push_str(if is_in_comment { "\n" } else { "" });
            draft.push_str(space);
        }
        draft.push(&piece.comments);
        draft.push(&piece.code);
        let has_comma = match piece.model.traits.needs_comma {
            true if Some(at) == last_member => {
                has_last_comma.changed_or_ours().unwrap_or(piece.has_comma)
            }
            needs_comma => needs_comma || piece.has_comma,
        };
        draft.push_str(if has_comma { "," } else { "" });
        draft.push(&piece.remark);
    }
    draft
}

fn is_member(element: &Element<'_>) -> bool {
    element.traits.kind != Kind::Comment && !is_bracket(element)
}

/// The ends of a file count.
fn is_bracket(element: &Element<'_>) -> bool {
    matches!(element.code, "" | "(" | ")" | "[" | "]" | "{" | "}" | "<" | ">" | "|")
}

fn is_file_end(piece: &Piece<'_, '_>) -> bool {
    piece.model.code.is_empty()
}

/// From a side in which the two are neighbours.
fn known_space<'a>(
    lists: Sides<&[Element<'a>]>,
    above: &Piece<'_, '_>,
    below: &Piece<'_, '_>,
) -> Option<&'a str> {
    let known = above.slot.zip(below.slot).zip(lists).map(|((above, below), list)| {
        below.filter(|&at| above.is_some_and(|it| it + 1 == at)).map(|at| list[at].space)
    });
    let changed =
        [known.ours, known.theirs].into_iter().flatten().find(|&it| Some(it) != known.base);
    changed.or(known.ours).or(known.theirs)
}

/// The space beside a bracket says little of that between two members, and the other way round.
fn new_space<'a>(
    lists: Sides<&[Element<'a>]>,
    above: &Piece<'_, '_>,
    below: &Piece<'_, 'a>,
    order: Order,
) -> &'a str {
    let is_inner = !is_bracket(above.model) && !is_bracket(below.model);
    let fitting = |positions: Slot| {
        let spaces = positions.zip(lists).map(|(at, list)| {
            let (previous, next) = (list.get(at?.checked_sub(1)?)?, list.get(at?)?);
            let fits = (is_bracket(previous), is_bracket(next))
                == (is_bracket(above.model), is_bracket(below.model));
            fits.then_some(next.space)
        });
        spaces.ours.or(spaces.theirs)
    };
    let space = fitting(below.slot).or_else(|| fitting(above.slot.map(|at| Some(at? + 1))));
    match space.unwrap_or(below.model.space) {
        space if !is_inner || order != Order::Free || space.contains('\n') => space,
        _ if above.model.traits.needs_comma => " ",
        _ => "\n",
    }
}
