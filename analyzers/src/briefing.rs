//! What one worker needs to hear: all of it at its start, and only what is new after that.

use std::{cmp::Reverse, collections::BTreeSet};

use keelson_index::Change;
use keelson_model::{
    Claim, CrateGraph, Finding, Notice, RelPath, Severity,
    request::{Briefing, Neighbour, News, NewsReply},
    stable_id,
};

use crate::{Context, Peer, breakage, decisions, freezes, guide, tasks};

pub fn brief(cx: &Context<'_>) -> Briefing {
    let (ledger, now) = (cx.swarm.ledger, cx.swarm.now);
    let is_ours = |path: &RelPath| {
        let owners = || cx.swarm.owners_of(cx.view, path).owners;
        cx.has_changed(path) || owners().iter().any(|it| it == cx.worker)
    };
    let matters =
        |it: &&keelson_model::Freeze| it.splitter.as_str() == cx.worker || freezes::binds(cx, it);
    Briefing {
        worker: cx.worker.to_owned(),
        base: cx.view.base.map(|base| base.branch.to_owned()),
        now,
        tasks: tasks::own_details(cx),
        has_ready_task: keelson_coord::tasks::ready(ledger).any(|row| row.task.added_by.is_some()),
        claims: claims_of(cx, &[cx.worker]).cloned().collect(),
        open: news(cx, &News::default()),
        decisions: decisions::governing(cx, is_ours),
        freezes: ledger.live_freezes(now).filter(matters).map(Into::into).collect(),
        neighbours: neighbours(cx),
        guide: guide::notes(cx),
    }
}

pub fn news(cx: &Context<'_>, News { heard, errors }: &News) -> NewsReply {
    let (mut findings, mut notices) = (cx.check(), cx.swarm.ledger.inbox(cx.worker));
    if *errors {
        findings.retain(|it| it.severity == Severity::Error);
        findings.extend(
            cx.finish(breakage::due(cx)).into_iter().filter(|it| it.severity != Severity::Error),
        );
        notices.clear();
    }
    // Messages hold counts and lines, which move with every edit. The advice changes only when
    // there is something else to do, as when a pending site falls due.
    let mark_finding = |it: &Finding| {
        stable_id([cx.worker, &it.id, it.severity.as_str(), it.help.as_deref().unwrap_or_default()])
    };
    let mark_notice =
        |it: &Notice| stable_id([it.id.as_str(), it.message.lines().last().unwrap_or_default()]);
    findings.retain(|it| !heard.contains(&mark_finding(it)));
    notices.retain(|it| !heard.contains(&mark_notice(it)));
    let marks = findings.iter().map(mark_finding).chain(notices.iter().map(mark_notice)).collect();
    NewsReply { notices, findings, marks, problems: Vec::new() }
}

/// Those at work in the worker's crates, or one dependency away. A worker who has no crates yet is
/// shown everyone who has, so that it can choose others.
fn neighbours(cx: &Context<'_>) -> Vec<Neighbour> {
    let graph = cx.view.tree.graph();
    let ours = cx.packages_at_work();
    let uses = |a: usize, b: usize| graph.packages[a].dependencies.iter().any(|it| it.package == b);
    let describe = |peer: Peer<'_>| {
        let claims = || claims_of(cx, &peer.view.workers);
        let changed = changed_packages(graph, peer.theirs);
        let theirs = &changed | &claimed_packages(graph, claims());
        let paths = peer.theirs.files.iter().map(|it| &it.path);
        let neighbour = Neighbour {
            worker: peer.view.name().to_owned(),
            claims: claims().map(|claim| claim.pattern.clone()).collect(),
            packages: changed.iter().map(|&it| graph.packages[it].name.clone()).collect(),
            shared_files: paths.filter(|it| peer.ours.file(it).is_some()).cloned().collect(),
        };
        let is_adjacent = |&a: &usize| ours.iter().any(|&b| a == b || uses(a, b) || uses(b, a));
        let is_near = theirs.iter().any(|it| ours.is_empty() || is_adjacent(it));
        let nearness = (neighbour.shared_files.len(), ours.intersection(&theirs).count());
        (is_near || nearness.0 > 0).then_some((Reverse(nearness), neighbour))
    };
    let mut found: Vec<_> = cx.workers().filter_map(describe).collect();
    found.sort_by_key(|&(nearness, _)| nearness);
    found.into_iter().map(|(_, neighbour)| neighbour).collect()
}

fn claims_of<'a>(cx: &Context<'a>, workers: &[&str]) -> impl Iterator<Item = &'a Claim> {
    workers.iter().flat_map(|worker| cx.swarm.ledger.claims_of(worker, cx.swarm.now))
}

fn changed_packages(graph: &CrateGraph, change: &Change) -> BTreeSet<usize> {
    let code = change.files.iter().filter(|it| it.path.ends_with(".rs"));
    code.filter_map(|it| graph.package_of(&it.path)).collect()
}

fn claimed_packages<'a>(
    graph: &CrateGraph,
    claims: impl Iterator<Item = &'a Claim>,
) -> BTreeSet<usize> {
    claims.flat_map(|claim| &claim.globs).filter_map(|glob| graph.package_of(glob)).collect()
}
