//! Follows a decision to its new name. Nothing records a rename, so the two texts are compared.

use keelson_records::{Document, LinkStatus, Stale};

use super::{
    catalogue::{Catalogue, Record},
    site::Site,
};
use crate::{Context, Scope};

/// As [`Catalogue::verdict`], with what the view's past says of a document that is gone.
pub(super) fn verdict<'a>(
    cx: &Context<'_>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
) -> LinkStatus {
    let verdict = catalogue.verdict(site);
    let is_gone = matches!(verdict, LinkStatus::Stale(Stale::NoDocument { .. }));
    match is_gone.then(|| find(cx, catalogue, site)).flatten() {
        Some((_, record)) => LinkStatus::Stale(Stale::Renamed { to: record.id().to_owned() }),
        None => verdict,
    }
}

/// The decision that a link means, under its name or a later one.
pub(super) fn target<'a>(
    cx: &Context<'_>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
) -> Option<Record<'a>> {
    catalogue.target(site).or_else(|| Some(find(cx, catalogue, site)?.1))
}

/// The last text under the link's id, and the decision that continues it.
pub(super) fn find<'a>(
    cx: &Context<'_>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
) -> Option<(String, Record<'a>)> {
    let id = &site.link.id;
    let in_a_tree = [cx.view.start(), cx.view.fork].into_iter().find_map(|tree| {
        Some(tree.files().decisions().find(|(_, it)| it.id == *id)?.1.text.to_string())
    });
    let in_history = || {
        // A keystroke never waits for history.
        if matches!(cx.scope, Scope::Working(open) if open.contains(&site.file.path)) {
            return None;
        }
        let folders = catalogue.visible_from(&site.file.path).map(Record::series_folder);
        let mut paths: Vec<_> = folders.map(|folder| format!("{folder}{id}.md")).collect();
        paths.dedup();
        cx.swarm.objects.last_committed(cx.view.head_commit.filter(|_| !paths.is_empty())?, &paths)
    };
    let text = in_a_tree.or_else(in_history)?;
    let record = heir(&Document::parse(&text), catalogue.visible_from(&site.file.path))?;
    Some((text, record))
}

/// The only one of `records` that continues `old`.
pub(super) fn heir<'a>(
    old: &Document,
    records: impl Iterator<Item = Record<'a>>,
) -> Option<Record<'a>> {
    let mut heirs = records.filter(|it| it.document().is_some_and(|it| it.continues(old)));
    heirs.next().filter(|_| heirs.next().is_none())
}
