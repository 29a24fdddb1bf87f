//! Merges three versions of an element, part by part.

mod import_sets;
mod layout;
mod neighbours;
mod slots;

use keelson_index::syntax::SyntaxKind;
use keelson_macros::decision;

use self::{layout::Piece, slots::Slot};
use crate::{
    Sides,
    draft::Draft,
    element::{Element, Order},
    lines,
};

pub(crate) fn merge_files(files: Sides<&Element<'_>>) -> Draft {
    let merged = merge_children(files.map(Some));
    merged.unwrap_or_else(|| Draft::conflict(files.map(|file| file.code)))
}

/// Both sides have it. If the base does not, both added it.
#[decision("merge-by-structure")]
fn merge_code(versions: Sides<Option<&Element<'_>>>) -> Draft {
    let code = versions.map(|it| it.map_or("", |element| element.code));
    let unchanged_but_for_layout = || versions.resolved_by(|it| it.map(|it| it.code_digest));
    let has_base = versions.base.is_some();
    let by_lines = || has_base.then(|| lines::merge(code)).flatten();
    let merged = by_lines().or_else(|| Some(unchanged_but_for_layout()??.code.to_owned()));
    merged
        .map(Draft::from)
        .or_else(|| merge_children(versions))
        .unwrap_or_else(|| Draft::conflict(code))
}

/// Nothing if the sides conflict over which children there are.
fn merge_children(versions: Sides<Option<&Element<'_>>>) -> Option<Draft> {
    let ours = &versions.ours?.traits;
    let is_like = |it: &&Element<'_>| it.traits.kind == ours.kind && !it.children.is_empty();
    if !versions.iter().flatten().all(is_like) || versions.base.is_none() && !ours.is_group {
        return None;
    }
    let lists = versions.map(|it| it.map_or(&[][..], |element| &element.children));
    let slots = slots::arrange(lists, ours.order)?;
    if ours.order == Order::Logic && neighbours::have_touching_edits(lists, &slots) {
        return None;
    }
    let mut pieces = Vec::new();
    for &slot in &slots {
        pieces.extend(merge_slot(slot, slot.versions(lists), ours.order)?);
    }
    import_sets::merge(lists, &mut pieces)?;
    Some(layout::join(lists, &pieces, ours.order))
}

/// Nothing if one side deletes what the other edits, and no piece if it is simply deleted.
fn merge_slot<'e, 'a>(
    slot: Slot,
    versions: Sides<Option<&'e Element<'a>>>,
    order: Order,
) -> Option<Option<Piece<'e, 'a>>> {
    let Some(model) = versions.ours.or(versions.theirs) else { return Some(None) };
    let is_import = order == Order::Free && model.is(SyntaxKind::USE);
    if versions.ours.is_none() || versions.theirs.is_none() {
        return match versions.base {
            Some(base) if base.digest() == model.digest() => Some(None),
            Some(_) if !is_import => None,
            _ => Some(Some(Piece::copy(slot, model))),
        };
    }
    let text = |part: fn(&Element<'a>) -> &'a str| {
        let texts = versions.map(|it| it.map_or("", part));
        let by_words = || texts.resolved_by(|text| Vec::from_iter(text.split_whitespace()));
        let merged = lines::merge(texts).or_else(|| by_words().map(str::to_owned));
        merged.map_or_else(|| Draft::conflict(texts), Draft::from)
    };
    let code = match versions.resolved_by(|it| it.map(|it| it.code_digest)) {
        // Its names are settled together with those of the other imports.
        None if is_import => Draft::from(model.code),
        _ => merge_code(versions),
    };
    Some(Some(Piece {
        slot,
        model,
        comments: text(|it| it.comments),
        code,
        has_comma: versions.map(|it| it.is_some_and(|it| it.has_comma)).changed_or_ours(),
        remark: text(|it| it.remark),
    }))
}
