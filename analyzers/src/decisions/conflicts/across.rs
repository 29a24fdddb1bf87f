//! Conflicts between this worker's change and another's, which would merge cleanly or not at all.

use keelson_model::{Finding, Severity, stable_id};
use keelson_records::Document;

use super::{Conflict, revisions, unique_keys::UniqueKey};
use crate::{
    Context, Peer,
    decisions::catalogue::{Changed, Record},
};

pub(in crate::decisions) fn across_workers(cx: &Context<'_>) -> Vec<Finding> {
    let view = cx.view;
    if Changed::all(view.change(), view.fork, view.tree).is_empty() {
        return Vec::new();
    }
    let theirs = |peer: Peer<'_>| Changed::all(peer.theirs, peer.their_start, peer.view.tree).len();
    let peers: Vec<_> = cx.peers().filter(|&peer| theirs(peer) > 0).collect();
    // Any worker can settle it, by retiring either side.
    let is_settled = |record: Record<'_>| {
        let mut trees = peers.iter().map(|peer| peer.view.tree).chain([view.tree]);
        trees.any(|tree| Record::at(tree, record.path()).is_some_and(Record::is_retired))
    };
    let mut findings = Vec::new();
    for peer in &peers {
        let theirs = Changed::all(peer.theirs, peer.their_start, peer.view.tree);
        for ours in Changed::all(peer.ours, peer.our_start, view.tree) {
            for &theirs in &theirs {
                let (Some(a), Some(b)) = (ours.after, theirs.after) else { continue };
                let conflict = if a.path() == b.path() {
                    one_document(ours, theirs)
                } else if Record::at(view.tree, b.path()) == Some(b)
                    || is_settled(a)
                    || is_settled(b)
                {
                    None
                } else {
                    two_documents(ours, theirs)
                };
                findings.extend(conflict.map(|conflict| finding(cx, peer, conflict, a, b)));
            }
        }
    }
    findings
}

fn two_documents<'a>(ours: Changed<'a>, theirs: Changed<'a>) -> Option<Conflict<'a>> {
    let staked = |change: Changed<'a>| {
        &change.after.map(UniqueKey::of).unwrap_or_default()
            - &change.before.map(UniqueKey::of).unwrap_or_default()
    };
    let (a, b) = (ours.after?, theirs.after?);
    let shared = &staked(ours) & &staked(theirs);
    let is_one_text = a.id() == b.id() && a.document()?.digest == b.document()?.digest;
    let key = shared.iter().find(|key| !is_one_text && key.is_contested(a, b))?;
    Some(key.conflict(vec![a, b]))
}

fn one_document<'a>(ours: Changed<'a>, theirs: Changed<'a>) -> Option<Conflict<'a>> {
    let (record, a, b) = (ours.after?, ours.after?.document()?, theirs.after?.document()?);
    let agree = a.digest == b.digest && a.lifecycle.successors == b.lifecycle.successors;
    let builds_on = |later: &Document, earlier: &Document| {
        !earlier.is_edited()
            && !earlier.lifecycle.status.is_retired()
            && earlier.last_seal().is_some_and(|seal| later.seals.contains(seal))
    };
    if agree || builds_on(a, b) || builds_on(b, a) {
        return None;
    }
    if ours.before.is_none() && theirs.before.is_none() {
        return (a.digest != b.digest).then(|| UniqueKey::Id(record.id()).conflict(vec![record]));
    }
    let severity = change_of_mind(ours)?.max(change_of_mind(theirs)?);
    let message = format!("decision `{}` is revised in two different ways", record.id());
    Some(Conflict { severity, ..revisions::conflict(record, message) })
}

/// An error once it is on record, and a warning while the edit may still prove editorial.
fn change_of_mind(change: Changed<'_>) -> Option<Severity> {
    let (before, after) = (change.before?, change.after?);
    let (old, new) = (before.document()?, after.document()?);
    if new.rev() > old.rev() || after.is_retired() && !before.is_retired() {
        return Some(Severity::Error);
    }
    (new.digest != old.digest && (new.is_edited() || new.seals.is_empty()))
        .then_some(Severity::Warning)
}

fn finding(
    cx: &Context<'_>,
    peer: &Peer<'_>,
    conflict: Conflict<'_>,
    ours: Record<'_>,
    theirs: Record<'_>,
) -> Finding {
    let (name, finding) = (peer.view.name(), conflict.finding());
    let branch = peer.view.branch.unwrap_or(name);
    let place =
        if peer.is_base { format!("on `{branch}`") } else { format!("in the work of `{name}`") };
    let reason = |whose: &str, record: Record<'_>| {
        let seal =
            record.document()?.revisions().last().filter(|_| ours.path() == theirs.path())?;
        Some(format!("{whose} revision {}: {}", seal.rev, seal.why()?))
    };
    Finding {
        id: stable_id([&finding.id, name]),
        message: format!("{}, in your change and {place}", finding.message),
        owners: vec![cx.worker.to_owned(), name.to_owned()],
        locations: vec![ours.location().marked(), peer.view.seen_from_outside(theirs.location())],
        notes: reason("your", ours).into_iter().chain(reason("their", theirs)).collect(),
        help: finding
            .help
            .as_ref()
            .map(|help| format!("{}, then {help}", cx.how_to_merge(peer.view, theirs.path()))),
        is_mine: true,
        ..finding
    }
}
