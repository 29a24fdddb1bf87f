//! Links that hold today, and will fail once another worker's change is merged.

use keelson_model::{Finding, Rule, Severity};
use keelson_records::{LinkStatus, Stale, shell_command};

use super::{
    catalogue::{Catalogue, Changed, Record},
    site::Site,
};
use crate::{Context, Peer};

pub(super) struct Pending<'a> {
    pub(super) site: &'a Site<'a>,
    pub(super) peer: Peer<'a>,
    /// The peer's version, unless it deleted the decision.
    pub(super) record: Option<Record<'a>>,
    pub(super) stale: Stale,
}

/// At most one for each link. The base comes before other workers.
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
                    && !pending.iter().any(|it| std::ptr::eq(it.site, site))
                {
                    pending.push(Pending { site, peer, record, stale });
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
    match theirs.judge(&site.link) {
        LinkStatus::Stale(stale @ Stale::Retired { .. }) => Some(stale),
        _ if document.rev() > site.link.rev => Some(Stale::revised(document, site.link.rev)),
        LinkStatus::Stale(stale @ Stale::NoHeading { .. }) if !document.is_edited() => Some(stale),
        _ => None,
    }
}

impl Pending<'_> {
    /// Nothing for a link that is another worker's to act on.
    pub(super) fn finding(&self, cx: &Context<'_>) -> Option<Finding> {
        let owners = self.site.owners(cx);
        let is_mine = owners.iter().any(|it| it == cx.worker || cx.view.branch == Some(it));
        (is_mine || owners.is_empty()).then(|| Finding { is_mine, owners, ..self.describe() })
    }

    pub(super) fn describe(&self) -> Finding {
        let (id, view) = (&self.site.link.id, self.peer.view);
        let who = match view.branch {
            Some(branch) if self.peer.is_base => format!("`{branch}`"),
            _ => format!("worker `{}`", view.name()),
        };
        let ack = format!(
            "check this code against it, then run `{}`",
            shell_command("keelson decision ack", &[id], "")
        );
        let relink = || "link this code to a live decision, or remove the link".to_owned();
        let (news, step) = match &self.stale {
            Stale::OtherRevision { current, since } => {
                let reasons: Vec<_> =
                    since.iter().map(|(rev, why)| format!("rev {rev}: {why}")).collect();
                (
                    format!(
                        "has revised decision `{id}` to revision {current} ({})",
                        reasons.join("; ")
                    ),
                    ack,
                )
            }
            Stale::Retired { successor: Some(successor), .. } => {
                (format!("has superseded decision `{id}` by `{successor}`"), ack)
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
        let branch = view.branch.unwrap_or(view.name());
        Finding {
            severity: Severity::Warning,
            help: Some(format!("this link is pending: merge `{branch}` first, {step}")),
            ..Finding::new(
                Rule::StaleLink,
                &[&self.site.identity()],
                format!("{who} {news}"),
                locations,
            )
        }
    }
}
