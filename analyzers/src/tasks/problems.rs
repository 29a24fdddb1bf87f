//! The problems in the code that call for a reconciler or a splitter, and those that are being fixed.

use std::collections::{BTreeMap, BTreeSet};

use keelson_coord::{
    Cause, TaskRow,
    tasks::{self, Problem},
};
use keelson_model::{
    Finding, LandingState, RelPath, Role, Rule, TaskState, count, describe_worker, list,
};
use keelson_records::shell_command;

use super::advice::changed_paths;
use crate::{Context, Outbox, Scope, Swarm, View, decisions, megafiles};

pub(super) fn tell(swarm: &Swarm<'_>, outbox: &mut Outbox) {
    let mut problems = BTreeMap::new();
    let mut note =
        |problem: Problem| _ = problems.entry(problem.cause.key.clone()).or_insert(problem);
    let here = swarm.live_views().filter(|view| view.root.is_some());
    for view in here.filter(|view| !view.change().files.is_empty()) {
        let cx = Context::of(swarm, view, Scope::Working(&[]));
        decisions::conflicts_with_others(&cx).iter().for_each(|it| note(reconciler(view, it)));
        for (path, lines, editors) in megafiles::contested(&cx) {
            if swarm.ledger.live_freeze(path, swarm.now).is_none() {
                note(splitter(path, lines, editors));
            }
        }
    }
    // Only looking at a repository that has such a conflict must write nothing.
    if let Some(view) = swarm.views.first().filter(|_| !swarm.ledger.tasks.is_empty())
        && let Some(base) = view.base.filter(|_| view.config.is_on(Rule::DecisionConflict))
    {
        let base_view = View { workers: vec![base.checkout.as_str()], ..view.clone() };
        decisions::certain_conflicts(base.tree)
            .iter()
            .for_each(|it| note(reconciler(&base_view, it)));
    }
    outbox.tasks.problems.extend(problems.into_values());

    let at_work = tasks::with_causes(swarm.ledger).filter(|row| is_being_fixed(swarm, row));
    outbox.tasks.at_work.extend(at_work.map(|row| row.task.id));
    outbox.tasks.merged = merged_by_hand(swarm);
}

fn is_being_fixed(swarm: &Swarm<'_>, row: &TaskRow) -> bool {
    let view = swarm.views.iter().find(|view| *view.checkout == row.checkout);
    let Some(view) = view.filter(|_| !row.task.state.has_ended()) else {
        return row.task.state.is_under_way();
    };
    // A splitter's own freeze keeps others out of the file.
    let is_still_long = |path: &RelPath| {
        let file = view.base.and_then(|base| base.tree.files().get(path));
        file.is_some_and(|it| megafiles::product_lines(it) > view.config.megafiles.max_lines)
    };
    let is_splitting = row.task.role == Role::Splitter
        && row.cause.iter().flat_map(|it| &it.paths).any(is_still_long);
    row.task.state != TaskState::Open && (is_splitting || !changed_paths(swarm, view).is_empty())
}

/// The commits that the queue gave up on, and that a person or a pull request has since merged.
fn merged_by_hand(swarm: &Swarm<'_>) -> Vec<String> {
    let Some(base) = swarm.views.first().and_then(|view| view.base) else { return Vec::new() };
    let is_left = |state| matches!(state, LandingState::Conflict | LandingState::PullRequest);
    let queued =
        swarm.ledger.landings.values().filter(|it| it.base == base.branch && is_left(it.state));
    let waiting =
        tasks::in_state(swarm.ledger, TaskState::Landing).filter(|it| it.task.reason.is_some());
    let commits =
        queued.map(|it| it.tip.as_str()).chain(waiting.filter_map(TaskRow::handed_in_commit));
    commits
        .filter(|commit| swarm.objects.contains(base.commit, commit))
        .map(str::to_owned)
        .collect()
}

fn reconciler(view: &View<'_>, conflict: &Finding) -> Problem {
    let paths = BTreeSet::from_iter(conflict.locations.iter().map(|it| it.path.clone()));
    let ids = BTreeSet::from_iter(conflict.locations.iter().filter_map(|it| it.symbol.as_deref()));
    let places = conflict.locations.iter().map(|it| {
        format!(
            "- `{}`, in the work of {}\n",
            it.path,
            describe_worker(it.worker.as_deref().unwrap_or(view.name()))
        )
    });
    let notes = conflict.notes.iter().map(|note| format!("- {note}\n"));
    let brief = format!(
        "Design decisions contradict each other, and code can follow only one: {}.\n\n{}\n\
         1. Read each version, and the code that links to it (`keelson decision show ID`).\n\
         2. Merge each worker's branch into yours. If a version is not committed, ask for that \
         with `keelson tell WORKER TEXT`.\n\
         3. Settle it: {}. If it is not yours to choose, run `keelson ask TEXT`.\n\
         4. Run `keelson decision ack ID` for the links, commit, and run `keelson task done`.",
        conflict.message,
        String::from_iter(places.chain(notes)),
        conflict.help.as_deref().unwrap_or_default()
    );
    let key = format!("decisions {}", Vec::from_iter(paths.iter().map(RelPath::as_str)).join(" "));
    Problem {
        role: Role::Reconciler,
        title: format!("Reconcile {}", list(ids)),
        brief,
        cause: Cause { key, paths: paths.into_iter().collect(), ..Cause::default() },
    }
}

fn splitter(path: &RelPath, lines: u32, editors: Vec<&str>) -> Problem {
    let split = |options| shell_command("keelson split", &[path], options);
    let brief = format!(
        "`{path}` has {lines} lines without its tests, and {} are editing it at once: {}. Divide \
         it into modules, and change no behaviour. Taking this task freezes the file, so nobody \
         else starts to edit it.\n\n\
         1. Run `{}`, and edit that plan until a maintainer would agree with each part.\n\
         2. Run `{}`, which checks that the result compiles.\n\
         3. Delete the plan, run the tests, commit, and run `keelson task done`.",
        count(editors.len(), "worker"),
        list(editors),
        split("--plan split.toml"),
        split("--plan split.toml --apply"),
    );
    Problem {
        role: Role::Splitter,
        title: format!("Split `{path}`"),
        brief,
        cause: Cause {
            key: format!("megafile {path}"),
            paths: vec![path.clone()],
            ..Cause::default()
        },
    }
}
