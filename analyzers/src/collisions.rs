//! Two changes that cannot both land as they are, found before either is committed.

mod additions;
pub mod brief;
mod clash;
mod order;
mod side;
mod text;

use keelson_model::{Finding, Location, Rule, list, request::MergePosition};
use rustc_hash::FxHashSet;

use self::clash::{Clash, Kind};
use crate::{Context, Peer, Scope, analyzer::Analyzer};

pub(crate) struct Collisions;

impl Analyzer for Collisions {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        if !cx.view.change().files.is_empty() {
            let peers: Vec<_> = cx.peers_among(cx.swarm.live_views_meeting(cx.view)).collect();
            findings.extend(find(cx, &peers, None));
        }
    }
}

/// Every worker's collisions, each once and as the asking worker sees it, and the merge order.
pub fn among_all(cx: &Context<'_>) -> (Vec<Finding>, Vec<MergePosition>) {
    let others = cx.swarm.live_views().filter(|view| view.checkout != cx.view.checkout);
    let (mut findings, mut standings, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    for view in std::iter::once(cx.view).chain(others).filter(|it| !it.change().files.is_empty()) {
        let theirs = Context::of(cx.swarm, view, Scope::All);
        let party = |it: &Location| it.worker.clone().unwrap_or_else(|| view.name().to_owned());
        let peers: Vec<_> = theirs.peers_among(cx.swarm.live_views_meeting(view)).collect();
        let is_own = view.checkout == cx.view.checkout;
        let mut found = find(&theirs, &peers, (!is_own).then(|| view.name()));
        for finding in &mut found {
            finding.owners = finding.locations.iter().map(party).collect();
            finding.owners.sort();
            finding.owners.dedup();
        }
        let found = theirs.finish(found);
        standings.push((view, order::standing(view, &found)));
        for finding in found {
            let mut places: Vec<_> =
                finding.locations.iter().map(|it| (party(it), it.path.clone(), it.line)).collect();
            places.sort();
            if !seen.insert(places) {
                continue;
            }
            findings.push(if is_own { finding } else { view.told_to_a_third(finding) });
        }
    }
    findings.sort_by(Finding::by_importance);
    (findings, order::merge_order(standings))
}

/// With `named`, the messages are for a third worker, and name the view's own side too.
fn find(cx: &Context<'_>, peers: &[Peer<'_>], named: Option<&str>) -> Vec<Finding> {
    let mut findings = additions::find(cx, peers, named);
    let mut clashes: Vec<_> =
        peers.iter().flat_map(|&peer| clash::between(cx.view, peer)).collect();
    // One name added twice says more than that both added lines in one place.
    clashes.retain(|clash| {
        let is_same = |it: &Finding| {
            let own = &it.locations[0];
            own.path == clash.ours.path
                && clash.kind == Kind::Lines
                && own.line <= clash.ours.end_line
                && clash.ours.line <= own.end_line
                && it.locations.iter().any(|it| it.worker == clash.theirs.worker)
        };
        !findings.iter().any(is_same)
    });
    clashes.sort_by(|a, b| a.identity().cmp(&b.identity()));
    clashes.dedup_by(|a, b| a.identity() == b.identity() && a.theirs.worker == b.theirs.worker);
    let by_place = clashes.chunk_by(|a, b| a.identity() == b.identity());
    findings.extend(by_place.map(|it| finding(cx, it, named)));
    findings
}

/// One place of ours, and everyone who clashes with it in one way.
fn finding(cx: &Context<'_>, clashes: &[Clash<'_>], named: Option<&str>) -> Finding {
    let Clash { kind, subject, ours, peer, .. } = &clashes[0];
    let workers = list(clashes.iter().map(|it| it.peer.view.name()));
    let here = named.map_or("here".to_owned(), |name| format!("by `{name}`"));
    let message = match kind {
        Kind::BothEdit => format!("`{subject}` is edited {here} and by {workers}"),
        Kind::TheyRemove => format!("`{subject}` is edited {here}, but deleted by {workers}"),
        Kind::WeRemove => format!("`{subject}` is deleted {here}, but edited by {workers}"),
        Kind::TheyMove => {
            format!("`{subject}` is edited {here}, but moved or renamed by {workers}")
        }
        Kind::WeMove => format!("`{subject}` is moved or renamed {here}, but edited by {workers}"),
        Kind::BothMove => {
            format!("`{subject}` is moved or renamed {here}, and differently by {workers}")
        }
        Kind::Lines => {
            format!("lines of `{}` changed {here} conflict with a change by {workers}", ours.path)
        }
    };
    let is_textual = clashes.iter().any(|it| it.is_textual);
    let note = match kind {
        Kind::BothEdit if is_textual => Some("git will report a conflict"),
        Kind::BothEdit => {
            Some("git will merge the two edits without a conflict, and without reading them")
        }
        _ => None,
    };
    let help = match (peer.is_base, peer.view.branch) {
        (true, Some(branch)) => format!("merge `{branch}` now, while the difference is small"),
        _ => {
            let workers = [cx.view.name(), peer.view.name()];
            let brief = keelson_records::shell_command("keelson collisions --brief", &workers, "");
            format!("agree who lands first; `{brief}` shows both sides")
        }
    };
    let locations = std::iter::once(ours).chain(clashes.iter().map(|it| &it.theirs)).cloned();
    Finding {
        notes: note.into_iter().map(str::to_owned).collect(),
        help: Some(help),
        is_mine: true,
        weight: clashes.len() as u32 * if is_textual { 2 } else { 1 },
        ..Finding::new(
            Rule::Collision,
            &[&ours.path, subject, &format!("{kind:?}")],
            message,
            locations.collect(),
        )
    }
}
