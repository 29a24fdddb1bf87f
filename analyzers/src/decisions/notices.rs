//! One notice for each owner and change of mind. It lasts from before the merge until the owner's
//! links have moved.

use std::collections::BTreeMap;

use keelson_coord::NoticeDraft;
use keelson_model::{Finding, Rule, Severity};
use keelson_records::{LinkStatus, Stale};

use super::{catalogue::Catalogue, conflicts, links::has_changed_decision, pending, site::Site};
use crate::{Context, Outbox, Scope, Swarm};

/// By owner and topic, with the sender.
type Drafts<'a> = BTreeMap<(String, String), (&'a str, Finding)>;

pub(super) fn tell(swarm: &Swarm<'_>, outbox: &mut Outbox) {
    // A branch's worker is told by the machine that has its worktree.
    for view in swarm.views.iter().filter(|view| view.root.is_some()) {
        let cx = Context::of(swarm, view, Scope::All);
        if view.config.is_on(Rule::StaleLink) {
            let catalogue = Catalogue::of(view.tree);
            let mut drafts = Drafts::new();
            draft_pending(&cx, &catalogue, &mut drafts);
            draft_due(&cx, &catalogue, &mut drafts);
            for ((owner, topic), (from, finding)) in drafts {
                let notice = NoticeDraft::new(finding, &topic, from, &owner);
                if !outbox.notices.iter().any(|known| known.is_same_notice(&notice)) {
                    outbox.notices.push(notice);
                }
            }
        }
        if !view.is_idle && view.config.is_on(Rule::DecisionConflict) {
            for finding in conflicts::across_workers(&cx)
                .into_iter()
                .filter(|it| it.severity != Severity::Info)
            {
                let from =
                    finding.locations.iter().find_map(|it| it.worker.clone()).unwrap_or_default();
                let topic = finding.id.clone();
                outbox.notices.push(NoticeDraft::new(finding, &topic, &from, view.name()));
            }
        }
    }
}

fn draft_pending<'a>(cx: &'a Context<'a>, catalogue: &'a Catalogue<'a>, drafts: &mut Drafts<'a>) {
    for pending in pending::find(cx, catalogue) {
        for owner in pending.site.owners(cx).into_iter().filter(|owner| works_here(cx, owner)) {
            let key = (owner, topic(pending.site, &pending.stale));
            add(drafts, key, pending.peer.view.name(), pending.describe());
        }
    }
}

/// The links that fail already. Their owners hear of it in their own views, and the author's view
/// speaks for owners who have none.
fn draft_due<'a>(cx: &'a Context<'a>, catalogue: &Catalogue<'a>, drafts: &mut Drafts<'a>) {
    for site in &catalogue.sites {
        let Some(record) = catalogue.target(site) else { continue };
        let stale = match record.judge(&site.link) {
            LinkStatus::Stale(Stale::OtherRevision { current, .. }) if current < site.link.rev => {
                continue;
            }
            LinkStatus::Stale(stale @ (Stale::Retired { .. } | Stale::OtherRevision { .. })) => {
                stale
            }
            _ => continue,
        };
        let id = &site.link.id;
        let author = cx.swarm.live_views().find(|view| has_changed_decision(view, id));
        let from =
            author.map(|view| view.name()).or(cx.view.base.map(|base| base.checkout.as_str()));
        let is_authored_here = has_changed_decision(cx.view, id);
        for owner in site.owners(cx) {
            let is_told = match cx.swarm.view_of(&owner) {
                Some(_) => works_here(cx, &owner) && !(is_authored_here && owner == cx.view.name()),
                None => is_authored_here,
            };
            if is_told {
                let locations = vec![site.location()];
                let finding =
                    Finding::new(Rule::StaleLink, &[], stale.message(&site.link), locations);
                add(drafts, (owner, topic(site, &stale)), from.unwrap_or(cx.view.name()), finding);
            }
        }
    }
}

fn works_here(cx: &Context<'_>, worker: &str) -> bool {
    cx.swarm.view_of(worker).is_some_and(|view| view.checkout == cx.view.checkout)
}

/// The same before and after the merge, and another for each later change of mind.
fn topic(site: &Site<'_>, stale: &Stale) -> String {
    match stale {
        Stale::OtherRevision { current, .. } => format!("{} rev {current}", site.link.id),
        Stale::NoHeading { .. } => format!("{} heading", site.link.id),
        _ => format!("{} gone", site.link.id),
    }
}

fn add<'a>(drafts: &mut Drafts<'a>, key: (String, String), from: &'a str, mut finding: Finding) {
    finding.locations.truncate(1);
    match drafts.get_mut(&key) {
        Some((_, first)) => first.locations.append(&mut finding.locations),
        None => drop(drafts.insert(key, (from, finding))),
    }
}
