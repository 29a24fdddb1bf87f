//! One notice for each owner and change of mind. It lasts from before the merge until the owner's
//! links have moved.

use std::collections::BTreeMap;

use keelson_coord::NoticeDraft;
use keelson_model::{Finding, Rule, Severity};
use keelson_records::{LinkStatus, Stale};

use super::{
    blocked,
    catalogue::{Catalogue, has_changed_decision},
    conflicts, deciders, dropped, pending, renames,
    site::Site,
};
use crate::{Context, Outbox, Scope, Swarm};

/// By owner and topic, with the sender.
type Drafts<'a> = BTreeMap<(String, String), (&'a str, Finding)>;

pub(super) fn tell(swarm: &Swarm<'_>, outbox: &mut Outbox) {
    let mut bases = Vec::new();
    for base in swarm.views.iter().filter_map(|view| view.base) {
        if !bases.contains(&base.commit) {
            bases.push(base.commit);
            // A link that the base still has was put back, if no change drops it.
            let on_base = Catalogue::of(base.tree).sites;
            outbox.judged.extend(on_base.iter().map(|it| (Rule::DroppedLink, it.identity())));
        }
    }
    // A branch's worker is told by the machine that has its worktree.
    for view in swarm.views.iter().filter(|view| view.root.is_some()) {
        let cx = Context::of(swarm, view, Scope::All);
        let catalogue = Catalogue::of(view.tree);
        deciders::note(swarm, view, outbox);
        if view.config.is_on(Rule::DroppedLink) {
            tell_of_dropped_links(&cx, &catalogue, outbox);
        }
        if view.config.is_on(Rule::StaleLink) {
            let mut drafts = Drafts::new();
            draft_pending(&cx, &catalogue, &mut drafts);
            draft_due(&cx, &catalogue, &mut drafts);
            for blockage in blocked::find(&cx, &catalogue)
                .iter()
                .filter(|it| !view.is_idle && !it.is_cleared(&cx))
            {
                let topic = format!("{} blocks {}", blockage.id, view.name());
                drafts.insert((blockage.owner.clone(), topic), (view.name(), blockage.notice(&cx)));
            }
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
            let key = (owner, topic(pending.site, &pending.stale, pending.is_tolerated));
            add(drafts, key, pending.peer.view.name(), pending.describe(cx));
        }
    }
}

/// The links that fail or warn already. Their owners hear of it in their own views, and the author's view
/// speaks for owners who have none.
fn draft_due<'a>(cx: &'a Context<'a>, catalogue: &Catalogue<'a>, drafts: &mut Drafts<'a>) {
    for site in &catalogue.sites {
        let verdict = renames::verdict(cx, catalogue, site);
        let is_ahead = |it: &Stale| matches!(it, Stale::OtherRevision { current, .. } if *current < site.link.rev);
        let Some(stale) = verdict.fault().filter(|it| it.needs_ack() && !is_ahead(it)) else {
            continue;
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
            // A pending enforcement or revision has more to say than a link that only warns.
            let is_outranked = matches!(verdict, LinkStatus::Lagging(_))
                && drafts.contains_key(&(owner.clone(), topic(site, stale, false)));
            if is_told && !is_outranked {
                let locations = vec![site.location()];
                let message = verdict.message(&site.link).unwrap_or_default();
                let finding = Finding::new(Rule::StaleLink, &[], message, locations);
                let is_tolerated = matches!(verdict, LinkStatus::Lagging(_));
                add(
                    drafts,
                    (owner, topic(site, stale, is_tolerated)),
                    from.unwrap_or(cx.view.name()),
                    finding,
                );
            }
        }
    }
}

fn tell_of_dropped_links<'a>(cx: &Context<'a>, catalogue: &Catalogue<'a>, outbox: &mut Outbox) {
    for dropped in dropped::find(cx, catalogue) {
        let deciders = deciders::of(cx, dropped.record);
        let (topic, from) = (dropped.site.identity(), cx.view.name());
        for decider in deciders.iter().filter(|it| !works_here(cx, it)) {
            outbox.notices.push(NoticeDraft::new(dropped.notice(cx), &topic, from, decider));
        }
    }
}

fn works_here(cx: &Context<'_>, worker: &str) -> bool {
    cx.swarm.view_of(worker).is_some_and(|view| view.checkout == cx.view.checkout)
}

/// The same before and after the merge, and another for each later change of mind.
fn topic(site: &Site<'_>, stale: &Stale, is_tolerated: bool) -> String {
    match stale {
        Stale::OtherRevision { current, .. } if is_tolerated => {
            format!("{} gradual rev {current}", site.link.id)
        }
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
