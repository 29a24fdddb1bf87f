//! What one side of a merge did to an item that was there before.

use keelson_index::{Digest, Work};
use keelson_model::{Location, RelPath};

use crate::View;

pub(super) enum Fate {
    Edited,
    /// Or renamed, to this place.
    Moved(Box<Location>),
    Removed,
}

/// Of the unit with this key. Nothing if the work left its tokens alone.
pub(super) fn of(work: Work<'_>, path: &RelPath, key: Digest) -> Option<Fate> {
    let change = work.change();
    let file = change.file(path)?;
    let origin = (file.before?, work.start.files()[file.before?].summary()?.unit_with_key(key)?);
    let has_left = file.removed.binary_search(&origin.1).is_ok();
    let mut written =
        change.files.iter().flat_map(|file| file.written.iter().map(move |it| (file, it)));
    match written.find(|(_, it)| it.before == Some(origin)) {
        Some((file, it)) if has_left => Some(Fate::Moved(
            View::locate_item(&work.tree.files()[file.after?], it.after).marked().into(),
        )),
        Some(_) => Some(Fate::Edited),
        None => {
            // While a file does not parse, an item that seems gone may only be half-typed.
            let after = file.after.and_then(|id| work.tree.files()[id].summary());
            let is_sound = after.is_none_or(|it| !it.outline.is_damaged);
            has_left.then_some(if is_sound { Fate::Removed } else { Fate::Edited })
        }
    }
}
