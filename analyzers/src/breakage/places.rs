//! Where an API change stands, before it and after.

use keelson_index::{Difference, Tree};
use keelson_model::{Location, Span};
use keelson_records::ApiChange;

use crate::View;

/// The item as it was.
pub(super) fn locate_change(start: Tree<'_>, difference: &Difference) -> Location {
    let change = &difference.change;
    let location = match (start.files().get(&change.file), difference.before) {
        (Some(file), Some(item)) => View::locate_item(file, item),
        _ => Location::new(change.file.as_str().into(), Span::default()),
    };
    Location { symbol: Some(change.name().to_owned()), ..location }
}

/// Where the changed item is now, or else where it was.
pub(super) fn origin(tree: Tree<'_>, start: Tree<'_>, difference: &Difference) -> Location {
    let now = difference
        .after
        .as_ref()
        .and_then(|(path, item)| Some(View::locate_item(tree.files().get(path)?, *item)));
    now.unwrap_or_else(|| locate_change(start, difference)).labelled(
        match &*difference.change.item {
            ApiChange::IMPLEMENTATIONS => "the trait".to_owned(),
            item => format!("the {item}"),
        },
    )
}
