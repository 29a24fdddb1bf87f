//! Where two changes meet in one file: on an item, or only on lines.

use keelson_index::{File, ItemId};
use keelson_model::{Location, Point, Span};

use super::side::{ItemChange, Side};
use super::text::{self, Conflict};
use crate::{Peer, View};

pub(super) struct Clash<'a> {
    pub(super) kind: Kind,
    /// The item's name. For lines, that of the item that they are in or next to.
    pub(super) subject: String,
    /// Each side's version, or the original where that side deleted it.
    pub(super) ours: Location,
    pub(super) theirs: Location,
    /// Nothing where both sides added the file.
    pub(super) original: Option<Location>,
    /// Git will stop at it.
    pub(super) is_textual: bool,
    pub(super) peer: Peer<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    BothEdit,
    TheyRemove,
    WeRemove,
    TheyMove,
    WeMove,
    BothMove,
    Lines,
}

impl Clash<'_> {
    pub(super) fn identity(&self) -> (&str, &str, Kind) {
        (&self.ours.path, &self.subject, self.kind)
    }
}

pub(super) fn between<'a>(view: &View<'a>, peer: Peer<'a>) -> Vec<Clash<'a>> {
    let mut clashes = Vec::new();
    for file in &peer.ours.files {
        let Some(their_file) = peer.theirs.file(&file.path) else { continue };
        let ours = Side { start: peer.our_start, tree: view.tree, change: peer.ours, file };
        let theirs = Side {
            start: peer.their_start,
            tree: peer.view.tree,
            change: peer.theirs,
            file: their_file,
        };
        if ours.after().map(|it| it.id) != theirs.after().map(|it| it.id) || ours.after().is_none()
        {
            in_file(ours, theirs, peer, &mut clashes);
        }
    }
    clashes
}

fn in_file<'a>(ours: Side<'a>, theirs: Side<'a>, peer: Peer<'a>, clashes: &mut Vec<Clash<'a>>) {
    let mut conflicts = text::conflicts(ours, theirs);
    let their_fates = theirs.item_changes();
    for (key, (item, our_fate)) in ours.item_changes() {
        let (Some(&(their_item, their_fate)), Some(before)) =
            (their_fates.get(&key), ours.before())
        else {
            continue;
        };
        let (Some(kind), Some(summary)) = (kind_of(our_fate, their_fate), before.summary()) else {
            continue;
        };
        let original = View::locate_item(before, item);
        let lines = summary.detail(item).first_line..summary.detail(item).last_line + 1;
        let is_inside =
            |it: &mut Conflict| it.original.start <= lines.end && lines.start <= it.original.end;
        let their_original = theirs.before().map(|file| View::locate_item(file, their_item));
        clashes.push(Clash {
            kind,
            subject: summary.outline.qualified_name(item),
            ours: our_fate.locate().map_or_else(|| original.clone(), Location::marked),
            theirs: peer
                .view
                .seen_from_outside(their_fate.locate().or(their_original).unwrap_or_default()),
            original: Some(original),
            is_textual: conflicts.extract_if(.., is_inside).count() > 0,
            peer,
        });
    }
    for conflict in conflicts {
        let locate =
            |side: Side<'_>, lines| Some(locate_lines(side.after().or(side.before())?, lines));
        let (Some(our_lines), Some(their_lines)) =
            (locate(ours, conflict.ours), locate(theirs, conflict.theirs))
        else {
            continue;
        };
        let original = ours.before().map(|file| locate_lines(file, conflict.original));
        let subject = ours.before().and_then(File::summary).zip(original.as_ref()).and_then(
            |(summary, at)| {
                let nearest = summary
                    .units()
                    .take_while(|&it| summary.detail(it).first_line < at.line)
                    .last()?;
                Some(summary.outline.qualified_name(nearest))
            },
        );
        clashes.push(Clash {
            kind: Kind::Lines,
            subject: subject.unwrap_or_default(),
            ours: Location { is_marked: ours.after().is_some(), ..our_lines },
            theirs: peer.view.seen_from_outside(their_lines),
            original,
            is_textual: true,
            peer,
        });
    }
}

fn kind_of(ours: ItemChange<'_>, theirs: ItemChange<'_>) -> Option<Kind> {
    if ours.outcome() == theirs.outcome() {
        return None;
    }
    Some(match (ours, theirs) {
        (ItemChange::Edited(..), ItemChange::Edited(..)) => Kind::BothEdit,
        (ItemChange::Edited(..), ItemChange::Moved(..)) => Kind::TheyMove,
        (ItemChange::Moved(..), ItemChange::Edited(..)) => Kind::WeMove,
        (ItemChange::Moved(..), ItemChange::Moved(..)) => Kind::BothMove,
        (ItemChange::Removed, _) => Kind::WeRemove,
        (_, ItemChange::Removed) => Kind::TheyRemove,
    })
}

fn locate_lines(file: &File, lines: std::ops::Range<u32>) -> Location {
    let start = Point::line_start(lines.start);
    Location {
        end_line: lines.end.max(lines.start + 1),
        ..View::locate_span(file, Span::empty(start))
    }
}

impl<'a> ItemChange<'a> {
    fn place(self) -> Option<(&'a File, ItemId)> {
        match self {
            ItemChange::Edited(file, item) | ItemChange::Moved(file, item) => Some((file, item)),
            ItemChange::Removed => None,
        }
    }

    fn locate(self) -> Option<Location> {
        self.place().map(|(file, item)| View::locate_item(file, item))
    }

    fn outcome(self) -> Option<(&'a str, keelson_index::Digest)> {
        self.place()
            .and_then(|(file, item)| Some((&*file.path, file.summary()?.detail(item).digest)))
    }
}
