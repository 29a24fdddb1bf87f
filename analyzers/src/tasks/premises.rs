//! `stale-premise`: a decision that a task relies on has changed, or what it is to build has landed.

use std::{cell::OnceCell, collections::BTreeMap};

use keelson_coord::{
    NoticeDraft, TaskRow, landings,
    messages::KEELSON,
    notices,
    tasks::{self, Staleness},
};
use keelson_index::{File, Tree};
use keelson_model::{
    Finding, LandingState, Location, Premise, Rule, TaskState, WorkerId, describe_worker,
};
use keelson_records::Document;

use super::{built::Built, running_here};
use crate::{Context, Outbox, Swarm, View};

/// One way in which a task's premises have changed.
pub(super) struct Change {
    /// With the task, it tells this change from any other.
    topic: String,
    pub(super) reason: String,
    location: Option<Location>,
}

/// Judges many tasks, and reads the base at most once.
pub(super) struct Judge<'a> {
    swarm: &'a Swarm<'a>,
    base: Option<(&'a str, Tree<'a>)>,
    /// With none, those of every task.
    subjects: Option<&'a [String]>,
    built: OnceCell<Built>,
}

pub(super) fn findings(cx: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for row in tasks::held_by(cx.swarm.ledger, cx.worker) {
        let mut changes = Judge::of(cx, row).changes(row);
        changes.retain(|it| {
            !notices::is_dismissed(cx.swarm.ledger, cx.worker, Rule::StalePremise, &it.topic)
        });
        findings.extend(changes.into_iter().map(|change| change.finding(row, cx.view)));
    }
    findings
}

pub(super) fn tell(swarm: &Swarm<'_>, outbox: &mut Outbox) {
    let ledger = swarm.ledger;
    let Some(first) = swarm.views.first().filter(|it| it.config.is_on(Rule::StalePremise)) else {
        return;
    };
    let judge = Judge::new(swarm, first, None);
    for (row, view) in running_here(swarm) {
        for (change, worker) in judge.changes(row).into_iter().zip(row.holder().into_iter().cycle())
        {
            let topic = change.topic.clone();
            outbox.notices.push(NoticeDraft::new(
                change.finding(row, view),
                &topic,
                KEELSON,
                worker,
            ));
        }
    }

    // The indexes give every task that can be stale, so the others are never visited.
    let outdated = tasks::premises(ledger)
        .flat_map(|path| tasks::relying_on(ledger, path, judge.first_sound_rev(path)));
    let built = judge.built().subjects().flat_map(|subject| tasks::building(ledger, subject));
    let blocked = tasks::in_state(ledger, TaskState::Blocked).filter(|row| row.is_stale);
    let suspects = outdated.chain(built).chain(tasks::built_by_others(ledger)).chain(blocked);
    let untaken = suspects.filter(|row| row.is_stale || row.task.state == TaskState::Open);
    for row in BTreeMap::from_iter(untaken.map(|row| (row.task.id, row))).into_values() {
        if let Some(Change { reason, .. }) = judge.changes(row).into_iter().next() {
            outbox.tasks.stale.push(Staleness { task: row.task.id, since: row.task.since, reason });
        }
    }
}

/// A premise at its newest revision anywhere, or nothing if its decision no longer holds.
pub fn current_premise(cx: &Context<'_>, premise: &Premise) -> Option<Premise> {
    let rev = Judge::new(cx.swarm, cx.view, Some(&[])).first_sound_rev(&premise.path);
    (rev < u32::MAX).then(|| Premise { rev: rev.max(premise.rev), ..premise.clone() })
}

impl<'a> Judge<'a> {
    pub(super) fn of(cx: &Context<'a>, row: &'a TaskRow) -> Judge<'a> {
        // Reading the base is too slow for every edit, and the notices have done that.
        let is_told = |worker: &WorkerId| {
            cx.swarm.ledger.open_notices(worker).any(|it| it.notice.rule == Rule::StalePremise)
        };
        let may_be_built = row.is_stale || row.holder().is_some_and(is_told);
        Judge::new(cx.swarm, cx.view, Some(if may_be_built { &row.subjects } else { &[] }))
    }

    fn new(swarm: &'a Swarm<'a>, view: &View<'a>, subjects: Option<&'a [String]>) -> Judge<'a> {
        let base = view.base.map(|base| (base.checkout.as_str(), base.tree));
        Judge { swarm, base, subjects, built: OnceCell::new() }
    }

    pub(super) fn changes(&self, row: &TaskRow) -> Vec<Change> {
        let decisions = row.task.relies_on.iter().filter_map(|it| self.of_decision(row, it));
        decisions.chain(self.of_subject(row)).collect()
    }

    fn built(&self) -> &Built {
        let base = self.base.map(|it| it.1);
        self.built.get_or_init(|| match self.subjects {
            Some(subjects) => Built::among(base, subjects.iter().map(String::as_str)),
            None => Built::for_tasks(base, self.swarm.ledger),
        })
    }

    /// Each version of a decision that counts, with the worker or the base that has it.
    fn versions<'s>(
        &'s self,
        path: &'s str,
    ) -> impl Iterator<Item = (Option<&'s View<'s>>, &'s File, &'s Document)> {
        let changing = self
            .swarm
            .live_views_changing([path])
            .filter(move |it| it.own_change().file(path).is_some());
        let trees =
            self.base.iter().map(|it| (None, it.1)).chain(changing.map(|it| (Some(it), it.tree)));
        trees.filter_map(move |(view, tree)| {
            let file = tree.files().get(path)?;
            Some((view, &**file, file.decision()?.document.as_ref().ok()?))
        })
    }

    /// The lowest revision that a task can still rely on.
    fn first_sound_rev(&self, path: &str) -> u32 {
        let rev = |document: &Document| {
            if document.lifecycle.status.is_retired() { u32::MAX } else { document.rev() }
        };
        let newest = self.versions(path).map(|(.., document)| rev(document)).max();
        newest.unwrap_or(if self.is_deleted(path) { u32::MAX } else { 0 })
    }

    /// Another machine may have it, and not have pushed it yet.
    fn is_deleted(&self, path: &str) -> bool {
        let has_it =
            |view: &View<'_>| view.change().file(path).is_some_and(|it| it.after.is_some());
        !self.swarm.ledger.is_shared
            && self.base.is_some_and(|(_, tree)| tree.files().get(path).is_none())
            && !self.swarm.views.iter().any(has_it)
    }

    fn of_decision(
        &self,
        row: &TaskRow,
        Premise { decision, path, rev }: &Premise,
    ) -> Option<Change> {
        let topic = |what: &str| format!("{} {path} {what}", row.task.id);
        if self.is_deleted(path) {
            let reason = format!("decision `{decision}` was deleted or renamed: `{path}` is gone");
            return Some(Change { topic: topic("gone"), reason, location: None });
        }
        let is_own = |view: &View<'_>| {
            *view.checkout == row.checkout
                && row.task.worker.as_ref().is_some_and(|it| view.workers == [it.as_str()])
        };
        let theirs = self.versions(path).filter(|(view, ..)| !view.is_some_and(is_own));
        let age = |it: &Document| (it.lifecycle.status.is_retired(), it.rev());
        let (view, file, document) = theirs.min_by_key(|it| std::cmp::Reverse(age(it.2)))?;
        let place = describe_worker(view.map(View::name).or(self.base.map(|it| it.0))?);
        let location = View::locate_file(file);
        let location = Some(view.map_or(location.clone(), |it| it.seen_from_outside(location)));
        if document.lifecycle.status.is_retired() {
            let successors =
                document.lifecycle.successors.iter().map(|it| format!(" by `{}`", it.name()));
            let (status, by) =
                (document.lifecycle.status.as_str(), String::from_iter(successors.take(1)));
            let reason = format!("decision `{decision}` is {status}{by} in the work of {place}");
            return Some(Change { topic: topic("retired"), reason, location });
        }
        let later = document.revisions().filter(|seal| seal.rev > *rev);
        let reasons = Vec::from_iter(later.filter_map(|seal| seal.why())).join("; ");
        (document.rev() > *rev).then(|| Change {
            topic: topic(&document.rev().to_string()),
            reason: format!(
                "decision `{decision}` has gone from revision {rev} to {} in the work of {place} (reason: {reasons})",
                document.rev()
            ),
            location,
        })
    }

    fn of_subject(&self, row: &TaskRow) -> Option<Change> {
        let (ledger, topic) = (self.swarm.ledger, format!("{} built", row.task.id));
        if let Some(other) = row.built_by.and_then(|id| tasks::get(ledger, id)) {
            let reason =
                format!("{} has landed, and seems to be the same work", other.task.label());
            return Some(Change { topic, reason, location: None });
        }
        let subject = row.subjects.first()?;
        let (location, base) = (self.built().in_scope(subject, &row.territories)?, self.base?.0);
        let name = location.symbol.as_deref().unwrap_or_default();
        let own = row
            .task
            .branch
            .as_ref()
            .and_then(|branch| landings::of_branch(ledger, base.split_once(':')?.1, branch));
        let is_own =
            own.is_some_and(|it| it.state == LandingState::Landed && it.since >= row.taken_at);
        // A task that it comes after may have been meant to lay the ground.
        let mut earlier = row.task.after.iter().filter_map(|&id| tasks::get(ledger, id));
        let is_planned =
            earlier.any(|it| it.task.title.contains(name) || it.task.brief.contains(name));
        (!is_own && !is_planned).then(|| Change {
            topic,
            reason: format!(
                "{} has gained `{name}`, at {location}, which seems to be what it is to build",
                describe_worker(base)
            ),
            location: Some(Location { worker: Some(base.to_owned()), ..location.clone() }),
        })
    }
}

impl Change {
    fn finding(self, row: &TaskRow, view: &View<'_>) -> Finding {
        // An editor shows a finding only at a place in its own worktree.
        let first_edit = view.own_change().files.iter().find_map(|it| it.after);
        let own = first_edit.map(|file| View::locate_file(&view.files()[file]).marked());
        let message =
            format!("your {} may be out of date, since {}", row.task.label(), self.reason);
        let help = "read that change, and adapt your work to it. If the task is no longer needed, \
                    undo your edits and run `keelson task done --no-change --why TEXT`";
        let locations = self.location.into_iter().chain(own).collect();
        Finding {
            help: Some(help.to_owned()),
            is_mine: true,
            owners: row.holder().iter().map(ToString::to_string).collect(),
            ..Finding::new(Rule::StalePremise, &[&self.topic], message, locations)
        }
    }
}
