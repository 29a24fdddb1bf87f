//! Links that hold today, and will fail once another worker's change is merged.

use keelson_model::{Finding, RelPath, Rule, Severity, describe_worker};
use keelson_records::{LinkStatus, Stale, shell_command};

use super::{
    catalogue::{Catalogue, Changed, Record},
    renames,
    site::Site,
};
use crate::{Context, Peer};

pub(super) struct Pending<'a> {
    pub(super) site: &'a Site<'a>,
    pub(super) peer: Peer<'a>,
    /// The peer's version, unless it deleted the decision.
    pub(super) record: Option<Record<'a>>,
    pub(super) stale: Stale,
    /// Of the view's own version.
    path: &'a RelPath,
    /// The peer's revision is gradual, so the link will only warn.
    pub(super) is_tolerated: bool,
}

/// At most one for each link. A change that will fail it comes first, and then the base's.
pub(super) fn find<'a>(cx: &'a Context<'a>, catalogue: &'a Catalogue<'a>) -> Vec<Pending<'a>> {
    let mut pending: Vec<Pending<'a>> = Vec::new();
    if catalogue.sites.is_empty() {
        return pending;
    }
    for peer in cx.peers() {
        let changed = Changed::all(peer.theirs, peer.their_start, peer.view.tree);
        for change in &changed {
            // A decision that was only moved keeps its id.
            let Some(id) = change.before.or(change.after).map(Record::id) else { continue };
            let record = change
                .after
                .or_else(|| changed.iter().find_map(|it| it.after.filter(|it| it.id() == id)));
            let added = changed.iter().filter(|it| it.before.is_none()).filter_map(|it| it.after);
            let record = record.or_else(|| renames::heir(change.before?.document()?, added));
            let path = change.before.or(change.after).map(Record::path);
            for site in catalogue.sites.iter().filter(|site| site.link.id == id) {
                let Some(ours) = catalogue.target(site).filter(|it| Some(it.path()) == path) else {
                    continue;
                };
                let is_migrated = || {
                    site.stands_in(peer.their_start.files()) && !site.stands_in(peer.view.files())
                };
                if let Some(stale) = consequence(site, ours, record)
                    && !is_migrated()
                {
                    let is_tolerated = record.is_some_and(|it| {
                        it.id() == id && matches!(it.judge(&site.link), LinkStatus::Lagging(_))
                    });
                    let is_same = |it: &Pending<'_>| std::ptr::eq(it.site, site);
                    pending.retain(|it| !(is_same(it) && it.is_tolerated && !is_tolerated));
                    if pending.iter().any(is_same) {
                        continue;
                    }
                    pending.push(Pending {
                        site,
                        peer,
                        record,
                        stale,
                        is_tolerated,
                        path: ours.path(),
                    });
                }
            }
        }
    }
    pending
}

/// What their version does to a link that passes with ours. An edit with no seal yet has no reason
/// to pass on, and may prove editorial.
fn consequence(site: &Site<'_>, ours: Record<'_>, theirs: Option<Record<'_>>) -> Option<Stale> {
    if matches!(ours.judge(&site.link), LinkStatus::Stale(_)) {
        return None;
    }
    let Some(theirs) = theirs else { return Some(Stale::NoDocument { nearest: Vec::new() }) };
    let document = theirs.document()?;
    if theirs.id() != ours.id() {
        return Some(Stale::Renamed { to: theirs.id().to_owned() });
    }
    let is_further = document.rev() > ours.document()?.rev().max(site.link.rev);
    let is_enforced =
        ours.document()?.tolerates(site.link.rev) && !document.tolerates(site.link.rev);
    match theirs.judge(&site.link) {
        LinkStatus::Stale(stale @ Stale::Retired { .. }) => Some(stale),
        _ if is_further || is_enforced => Some(Stale::revised(document, site.link.rev)),
        LinkStatus::Stale(stale @ Stale::NoHeading { .. }) if !document.is_edited() => Some(stale),
        _ => None,
    }
}

impl Pending<'_> {
    /// Nothing for a link that is another worker's to act on.
    pub(super) fn finding(&self, cx: &Context<'_>) -> Option<Finding> {
        let (owners, is_mine) = (self.site.owners(cx), self.site.is_owned_by_the_worker(cx));
        (is_mine || owners.is_empty()).then(|| Finding { is_mine, owners, ..self.describe(cx) })
    }

    pub(super) fn describe(&self, cx: &Context<'_>) -> Finding {
        let (id, view) = (&self.site.link.id, self.peer.view);
        let who = describe_worker(view.name());
        let command = |name| shell_command(name, &[id], "");
        let (diff, run_ack) = (command("keelson decision diff"), command("keelson decision ack"));
        let ack = format!("check this code against `{diff}`, and run `{run_ack}`");
        let relink = || "link this code to a current decision, or remove the link".to_owned();
        let (news, step) = match &self.stale {
            Stale::OtherRevision { current, since } => {
                let reasons: Vec<_> =
                    since.iter().map(|(rev, why)| format!("rev {rev}: {why}")).collect();
                let is_known =
                    cx.view.files().get(self.path).and_then(|it| Record::of(it)?.document());
                let deed = match is_known.is_some_and(|it| it.rev() == *current) {
                    true => format!(
                        "has made links before revision {current} of decision `{id}` an error"
                    ),
                    false => format!("has revised decision `{id}` to revision {current}"),
                };
                let manner = if self.is_tolerated { ", and old links will only warn" } else { "" };
                (format!("{deed}{manner} ({})", reasons.join("; ")), ack)
            }
            Stale::Retired { successor: Some(successor), why, .. } => {
                let why = why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
                (format!("has superseded decision `{id}` by `{successor}`{why}"), ack)
            }
            Stale::Renamed { to } => {
                (format!("has renamed decision `{id}` to `{to}`"), format!("run `{run_ack}`"))
            }
            Stale::Retired { status, .. } => {
                (format!("has marked decision `{id}` as {status}"), relink())
            }
            Stale::NoHeading { .. } => (
                format!("has removed this heading from decision `{id}`"),
                "link to another heading".to_owned(),
            ),
            _ => (format!("has deleted decision `{id}`"), relink()),
        };
        let theirs =
            self.record.map(|it| view.seen_from_outside(it.location().labelled("their version")));
        let locations = [self.site.location().marked()].into_iter().chain(theirs).collect();
        let merge = cx.how_to_merge(view, self.record.map_or(self.path, Record::path).as_str());
        Finding {
            severity: Severity::Warning,
            help: Some(format!(
                "this link still builds, because you do not have that change yet: {merge} first, \
                 then {step}"
            )),
            ..Finding::new(
                Rule::StaleLink,
                &[&self.site.identity()],
                format!("{who} {news}"),
                locations,
            )
        }
    }
}
