//! Who made a decision. Once its branch has landed, only the ledger still knows.

use keelson_model::request::OwnerSource;

use super::catalogue::{Changed, Record};
use crate::{Context, Outbox, Swarm, View};

/// What follows the checkout in the keys of these notes.
const MARK: &str = "decided:";

/// Notes when the view first had each revision that its change brings, and keeps its earlier notes.
pub(super) fn note(swarm: &Swarm<'_>, view: &View<'_>, outbox: &mut Outbox) {
    let changed = Changed::all(view.own_change(), view.start(), view.tree);
    let records = changed.iter().filter_map(|it| it.after);
    outbox.first_seen.extend(records.map(|it| (key(view, it), view.written_at(it.path()))));
    let prefix = format!("{}:{MARK}", view.checkout);
    let noted = swarm.ledger.first_seen.starting_with(&prefix);
    outbox.first_seen.extend(noted.map(|(key, &at)| (key.to_owned(), at)));
}

/// The document's owners, and whoever first had its current revision. With neither, the worker
/// who has the base checked out.
pub(super) fn of(cx: &Context<'_>, record: Record<'_>) -> Vec<String> {
    let ownership = cx.swarm.owners_of(cx.view, record.path());
    // Everyone who has merged the author's branch is changing the document too.
    let mut deciders =
        if ownership.source == Some(OwnerSource::Change) { Vec::new() } else { ownership.owners };
    let views = cx.swarm.views.iter();
    let noted = |view: &View<'_>| cx.swarm.ledger.first_seen.get(&key(view, record)).copied();
    let author = views.clone().filter_map(|it| Some((noted(it)?, it.name()))).min();
    let on_base = || views.clone().find(|it| it.is_on_base()).map(View::name);
    let last = author.map(|it| it.1).or_else(|| on_base().filter(|_| deciders.is_empty()));
    deciders.extend(last.filter(|it| deciders.iter().all(|known| known != it)).map(str::to_owned));
    deciders
}

fn key(view: &View<'_>, record: Record<'_>) -> String {
    let rev = record.document().map_or(1, |it| it.rev());
    format!("{}:{MARK}{}:{rev}", view.checkout, record.path())
}
