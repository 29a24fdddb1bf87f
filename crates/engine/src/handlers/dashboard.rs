//! `queues`, and what the dashboard is drawn from.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    time::{Duration, Instant},
};

use keelson_analyzers::{Swarm, View, tasks::changed_paths};
use keelson_coord::{TaskRow, landings, queues, runners, spending, tasks};
use keelson_model::{Error, request::*};
use rustc_hash::FxHashSet;

use crate::{
    analysis::{Analysis, Text},
    command::CommandContext,
    handler::{Command, Policy, Query},
    query::QueryContext,
    router::Condition,
};

/// What is not in the ledger, such as a log, changes too.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

impl Query for Queues {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<QueueReport, Error> {
        query.require_ledger()?;
        Ok(queues::report(query.ledger(), query.now()))
    }
}

impl Query for AwaitChange {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<LedgerVersion, Error> {
        Ok(LedgerVersion { version: query.analysis.ledger.generation.to_string() })
    }

    fn postponed(&self, reply: &LedgerVersion, query: &QueryContext) -> Option<(Self, Condition)> {
        let seen = query.analysis.ledger.generation;
        let holds = Box::new(move |latest: &Analysis| latest.ledger.generation != seen);
        let condition = Condition { holds, deadline: Some(Instant::now() + LONGEST_WAIT) };
        (self.after.as_ref() == Some(&reply.version)).then(|| (AwaitChange::default(), condition))
    }
}

impl Query for Situation {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<SwarmSituation, Error> {
        query.require_ledger()?;
        let (state, now, mut states) = (query.ledger(), query.now(), BTreeMap::new());
        state.tasks.values().for_each(|row| *states.entry(row.task.state).or_default() += 1);
        Ok(SwarmSituation {
            now,
            queues: queues::report(state, now),
            questions: tasks::questions::open(state).into_iter().cloned().collect(),
            approvals: landings::queued(state).filter(|it| it.awaits_approval()).cloned().collect(),
            contests: queues::contests(state).into_iter().map(|row| row.task.clone()).collect(),
            stuck: state
                .tasks
                .values()
                .filter(|row| queues::is_stuck(state, row))
                .map(|row| row.task.clone())
                .collect(),
            states,
            run: state.runs.values().max_by_key(|run| run.started_at).cloned(),
        })
    }
}

impl Query for OutlineTasks {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<TaskOutline, Error> {
        query.require_ledger()?;
        let (state, text) = (query.ledger(), self.text.trim().to_lowercase());
        let is_match = |TaskRow { task, .. }: &&TaskRow| {
            let has_text = |it: &str| it.to_lowercase().contains(&text);
            self.state.is_none_or(|it| it == task.state)
                && (has_text(&task.title)
                    || task.worker.as_deref().is_some_and(has_text)
                    || text.parse().ok() == Some(task.id))
        };
        let matches = state.tasks.values().filter(is_match);
        let shown = FxHashSet::from_iter(
            matches
                .flat_map(|row| tasks::ancestors(state, row).chain([row]))
                .map(|row| row.task.id),
        );
        let roots = state.tasks.values().filter(|row| row.task.parent.is_none());
        let rows = roots
            .flat_map(|root| tasks::subtree(state, root))
            .filter(|row| shown.contains(&row.task.id));
        let describe = |row: &TaskRow| OutlineRow {
            task: (&row.task).into(),
            depth: tasks::ancestors(state, row).count(),
            role: row.task.role,
            is_ready: row.task.is_ready(),
            since: row.task.since,
            spent: spending::of_task(state, row.task.id),
        };
        Ok(TaskOutline {
            rows: rows
                .skip(self.offset)
                .take(self.limit.unwrap_or(usize::MAX))
                .map(describe)
                .collect(),
            total: shown.len(),
        })
    }
}

impl Query for ListAgents {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<Agents, Error> {
        query.require_ledger()?;
        let mut agents = query.read(Text::Saved, |cx| {
            let views = cx.swarm.views.iter();
            Vec::from_iter(views.flat_map(|view| {
                view.workers.iter().filter_map(move |name| agent(cx.swarm, view, name))
            }))
        });
        let (state, elsewhere) =
            (query.ledger(), runners::agents_elsewhere(query.ledger(), query.now()));
        agents.retain(|it| it.task.as_ref().is_none_or(|task| !elsewhere.contains_key(&task.id)));
        agents.extend(elsewhere.into_iter().filter_map(|(id, (machine, action))| {
            let row = tasks::get(state, id).filter(|row| row.holder().is_some())?;
            Some(AgentStatus {
                name: row.task.worker.as_ref()?.to_string(),
                machine: Some(machine.to_owned()),
                branch: row.task.branch.clone(),
                task: Some((&row.task).into()),
                last_action: action.cloned(),
                spent: spending::of_task(state, id),
                ..AgentStatus::default()
            })
        }));
        agents.sort_by_cached_key(|it| {
            (it.task.as_ref().map(|task| task.id).ok_or(()), Reverse(it.last_action.clone()))
        });
        Ok(Agents { agents, problems: Vec::new() })
    }
}

/// Nothing for a worktree in which nobody is at work.
fn agent(swarm: &Swarm<'_>, view: &View<'_>, name: &str) -> Option<AgentStatus> {
    let (state, changed_files) = (swarm.ledger, changed_paths(swarm, view).len());
    let handed_in = || {
        let own = tasks::taken_by(state, name).filter(|_| view.root.is_some());
        own.filter(|row| row.task.state.is_under_way()).last()
    };
    let row = tasks::held_by(state, name).next().or_else(handed_in);
    let is_only_queued = view.root.is_none()
        && view.base.zip(view.branch).is_some_and(|(base, it)| {
            landings::of_branch(state, base.branch, it)
                .is_some_and(|it| it.state == keelson_model::LandingState::Queued)
        });
    if row.is_none()
        && (is_only_queued
            || view.is_idle
            || changed_files == 0 && (view.branch.is_none() || view.is_on_base()))
    {
        return None;
    }
    let edits =
        view.written.iter().map(|(path, at)| Action { at: *at, text: format!("edited {path}") });
    let step = row.and_then(|row| row.log.iter().rfind(|it| it.by.as_deref() == Some(name)));
    let step = step.map(|it| Action {
        at: it.at,
        text: if it.text == "running" { "took its task".to_owned() } else { it.text.clone() },
    });
    Some(AgentStatus {
        name: name.to_owned(),
        machine: None,
        path: view.root.map(|root| root.to_path_buf()),
        branch: view.branch.map(str::to_owned),
        task: row.map(|row| (&row.task).into()),
        changed_files,
        last_action: edits.chain(step).max(),
        agent_log: row
            .filter(|row| row.is_supervised() && !row.is_run_elsewhere())
            .and_then(|row| row.supervision.agent_log.clone()),
        spent: row.and_then(|row| spending::of_task(state, row.task.id)),
    })
}

impl Command for FindLog {
    const POLICY: Policy = Policy::GLANCE.for_anyone();

    fn run(self, command: &mut CommandContext<'_>) -> Result<LogFile, Error> {
        command.require_ledger()?;
        let (state, id) = (command.ledger(), self.id);
        let row = tasks::find(state, id)?;
        let own = row.supervision.agent_log.clone();
        let may_span_machines = row.checkout.is_in_another_clone() || row.supervision.sessions > 1;
        let copy = command.setup.state_dir.join(format!("logs/shared-task-{id}.log"));
        let is_copied =
            state.is_shared && own.is_some() && may_span_machines && command.copy_log(id, &copy)?;
        Ok(LogFile {
            path: is_copied.then_some(copy).or(own.filter(|_| !row.checkout.is_in_another_clone())),
        })
    }
}

impl Query for ListReviews {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<Reviews, Error> {
        query.require_ledger()?;
        let state = query.ledger();
        let open = state.reviews.values().filter(|it| {
            !it.remarks.is_empty() && landings::landed_with(state, &it.commit).is_none()
        });
        let mut reviews = Vec::from_iter(open.cloned());
        reviews.sort_by_key(|it| Reverse(it.at));
        Ok(Reviews { reviews })
    }
}
