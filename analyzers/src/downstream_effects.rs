//! What one worker's declared breaks and changed decisions will ask of the others, told to its author.

use keelson_model::{Finding, Location, Severity, stable_id};

use crate::{Context, Scope, View, breakage, decisions};

/// The findings that the others will have. What has no licence is `unlicensed-break` already.
pub fn find(cx: &Context<'_>) -> Vec<Finding> {
    let ours = cx.view;
    let mut breaks = breakage::breaks(cx.swarm, Some(ours));
    breaks.retain(|it| it.holder.checkout == ours.checkout && it.landed.is_none());
    let mut changed = ours.change().files.iter().filter_map(|it| it.before);
    let has_decided = changed.any(|id| ours.fork.files()[id].decision().is_some());
    let mut findings = Vec::new();
    for peer in cx.workers() {
        let theirs = Context::of(cx.swarm, peer.view, Scope::Working(&[]));
        let broken = breaks.iter().flat_map(|it| breakage::declared(&theirs, it));
        let outdated = has_decided.then(|| decisions::outdated_by(&theirs, ours));
        let found = broken.filter(|it| it.is_mine).chain(outdated.into_iter().flatten());
        findings.extend(found.map(|it| turned_round(it, peer.view, ours)));
    }
    findings
}

/// Their finding from our side, with its cause first.
fn turned_round(finding: Finding, theirs: &View<'_>, ours: &View<'_>) -> Finding {
    let name = theirs.name();
    let (causes, sites): (Vec<_>, Vec<_>) =
        finding.locations.into_iter().partition(|it| it.worker.as_deref() == Some(ours.name()));
    let causes = causes.into_iter().map(|it| Location { worker: None, root: None, ..it }.marked());
    let sites = sites.into_iter().map(|it| theirs.seen_from_outside(it));
    Finding {
        id: stable_id([&finding.id, name]),
        severity: Severity::Info,
        message: format!("worker `{name}` will have to update its code: {}", finding.message),
        owners: vec![name.to_owned()],
        locations: causes.chain(sites).collect(),
        help: Some(format!("nothing for you to do: `{name}` gets this reason too")),
        is_mine: true,
        fixes: Vec::new(),
        ..finding
    }
}
