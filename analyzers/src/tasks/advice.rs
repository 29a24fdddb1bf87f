//! Whether a new task is needed, and what it will meet.

use keelson_coord::{
    Area, TaskRow, claims,
    tasks::{self, Changes, Draft},
};
use keelson_model::{
    RelPath, Role, TaskId,
    request::{Advice, TaskSummary},
};
use rustc_hash::FxHashSet;

use super::{built::Built, titles};
use crate::{Context, Swarm, View, split_brain};

/// Of each kind.
const MAX_LISTED: usize = 5;
const MAX_MATCHES: usize = 3;
/// The score from which code is worth a look before it is written again.
const MIN_CODE_SCORE: f32 = 0.4;
const MIN_TITLE_LIKENESS: f32 = 0.5;

/// For each of some tasks that the ledger holds.
pub fn advise(cx: &Context<'_>, ids: &[TaskId]) -> Vec<Advice> {
    let ledger = cx.swarm.ledger;
    let counts = |row: &&TaskRow| {
        !row.task.is_rival && (!row.task.state.has_ended() || row.task.state.has_succeeded())
    };
    let known =
        ledger.tasks.values().filter(counts).map(|row| (row, titles::words_of(&row.task.title)));
    let known = Vec::from_iter(known);
    let is_worked = |row: &TaskRow| !row.task.state.has_ended() && row.task.role != Role::Planner;
    let scoped = known.iter().filter(|(row, _)| is_worked(row) && !row.territories.is_empty());
    let scoped = Vec::from_iter(scoped.map(|&(row, _)| (row, std::cell::OnceCell::new())));
    let others = cx.swarm.live_views().filter(|view| view.checkout != cx.view.checkout);
    let changes = Vec::from_iter(others.map(|view| (view.name(), changed_paths(cx.swarm, view))));
    let search = split_brain::Search::new(cx);

    let advise = |row: &TaskRow| {
        let (words, related) = (titles::words_of(&row.task.title), relatives(cx.swarm, row));
        let mut alike = Vec::from_iter(
            known.iter().map(|(other, theirs)| (titles::likeness(&words, theirs), *other)),
        );
        alike.retain(|(likeness, other)| {
            *likeness >= MIN_TITLE_LIKENESS && !related.contains(&other.task.id)
        });
        alike.sort_by(|a, b| b.0.total_cmp(&a.0));

        let areas = if is_worked(row) { row.areas() } else { Vec::new() };
        let overlaps =
            |theirs: &Vec<Area>| theirs.iter().any(|it| areas.iter().any(|area| area.overlaps(it)));
        let colliding = scoped.iter().filter(|(other, theirs)| {
            !areas.is_empty()
                && !related.contains(&other.task.id)
                && overlaps(theirs.get_or_init(|| other.areas()))
                && !relatives(cx.swarm, other).contains(&row.task.id)
        });
        let changing = changes
            .iter()
            .filter(|(_, paths)| paths.iter().any(|it| areas.iter().any(|area| area.covers(it))));
        let claims = areas
            .iter()
            .flat_map(|area| claims::obstacles(ledger, &cx.worker.into(), area, cx.swarm.now));
        let mut workers = Vec::from_iter(
            changing.map(|it| it.0.to_owned()).chain(claims.map(|it| it.worker.to_string())),
        );
        workers.sort();
        workers.dedup();

        let mut similar = match row.task.role {
            Role::Planner => Vec::new(),
            _ => search.best(titles::without_verb(&row.task.title), MAX_MATCHES),
        };
        similar.retain(|it| it.score >= MIN_CODE_SCORE);
        Advice {
            similar,
            similar_tasks: summaries(alike.into_iter().map(|it| it.1)),
            collides_with: summaries(colliding.map(|it| it.0)),
            workers_in_scope: workers,
        }
    };
    let rows = ids.iter().map(|&id| {
        tasks::get(ledger, id).filter(|row| !row.task.is_rival && !row.task.state.has_ended())
    });
    rows.map(|row| row.map(advise).unwrap_or_default()).collect()
}

/// Notes in each draft what it is to build, where the base lacks that.
pub fn subjects(cx: &Context<'_>, drafts: &mut [Draft]) {
    let subjects = Vec::from_iter(drafts.iter().map(|draft| titles::subject_of(&draft.title)));
    let wanted = subjects.iter().flatten().map(String::as_str);
    let built = Built::among(cx.view.base.map(|base| base.tree), wanted);
    for (draft, subject) in drafts.iter_mut().zip(subjects) {
        let is_open = |subject: &String| {
            built.in_scope(subject, &draft.territories).is_none()
                && draft.role != Some(Role::Planner)
        };
        draft.subjects = Vec::from_iter(subject.filter(is_open));
    }
}

/// What the workers of the tasks that are under way have changed, outside the caller's worktree.
pub fn changes_of_others(cx: &Context<'_>) -> Changes {
    let changes = tasks::under_way(cx.swarm.ledger).filter_map(|row| {
        let worker = row.task.worker.as_ref()?;
        // A run gives the worktree to another task while this one lands.
        let view = cx
            .swarm
            .views
            .iter()
            .find(|view| *view.checkout == row.checkout && !row.is_supervised());
        let view = view.or_else(|| cx.swarm.view_of(row.task.branch.as_deref()?))?;
        (view.checkout != cx.view.checkout).then(|| (worker.clone(), changed_paths(cx.swarm, view)))
    });
    changes.collect()
}

/// Of every kind of file, without what has landed or is another worker's.
pub fn changed_paths(swarm: &Swarm<'_>, view: &View<'_>) -> Vec<RelPath> {
    let (merger, work) = (swarm.merger(), view.own_work());
    let edits = merger.edits(work).iter();
    let open = edits
        .filter(|it| !work.change().has_landed(&it.path) && merger.changes_content(&it.written));
    open.map(|it| it.path.clone()).collect()
}

/// The task itself, those above it, and the nearest that it waits for. None of them runs beside it.
fn relatives(swarm: &Swarm<'_>, row: &TaskRow) -> FxHashSet<TaskId> {
    const MAX_VISITED: usize = 200;
    let mut found = FxHashSet::from_iter(tasks::ancestors(swarm.ledger, row).map(|it| it.task.id));
    let mut unvisited = row.task.waits_for.clone();
    found.insert(row.task.id);
    while let Some(id) = unvisited.pop().filter(|_| found.len() < MAX_VISITED) {
        if let Some(earlier) = tasks::get(swarm.ledger, id).filter(|_| found.insert(id)) {
            unvisited.extend(&earlier.task.waits_for);
            unvisited.extend(tasks::children(swarm.ledger, id).map(|it| it.task.id));
        }
    }
    found
}

fn summaries<'a>(rows: impl Iterator<Item = &'a TaskRow>) -> Vec<TaskSummary> {
    rows.take(MAX_LISTED).map(|row| (&row.task).into()).collect()
}
