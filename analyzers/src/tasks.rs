//! What the code says about tasks: whether one is needed, still holds, and keeps to its role.

mod advice;
mod built;
mod detail;
mod doubles;
mod premises;
mod problems;
mod roles;
mod titles;

use keelson_coord::{TaskRow, tasks};
use keelson_index::FileId;
use keelson_model::{Finding, Span, TaskState, editor::CodeLens};

pub use self::{
    advice::{advise, changed_paths, changes_of_others, subjects},
    detail::{detail, own_details},
    premises::current_premise,
    roles::{foreign_decider, refuse_edit},
};
use crate::{Context, Outbox, Swarm, View, analyzer::Analyzer};

pub(crate) struct Tasks;

impl Analyzer for Tasks {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        if !cx.swarm.ledger.tasks.is_empty() {
            findings.extend(roles::violations(cx));
            findings.extend(roles::usurped_questions(cx));
            findings.extend(premises::findings(cx));
        }
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        problems::tell(swarm, outbox);
        if !swarm.ledger.tasks.is_empty() {
            premises::tell(swarm, outbox);
            doubles::tell(swarm, outbox);
        }
    }

    fn lenses(&self, cx: &Context<'_>, _: FileId) -> Vec<CodeLens> {
        let lens = |TaskRow { task, .. }: &TaskRow| CodeLens {
            span: Span::default(),
            title: format!("Task {}: {}", task.id, task.title),
            locations: Vec::new(),
        };
        tasks::held_by(cx.swarm.ledger, cx.worker).map(lens).collect()
    }
}

/// Each running task whose worker has a worktree here, with that worktree.
fn running_here<'a>(swarm: &'a Swarm<'a>) -> impl Iterator<Item = (&'a TaskRow, &'a View<'a>)> {
    let view_of = |row: &TaskRow| swarm.views.iter().find(|view| *view.checkout == row.checkout);
    tasks::in_state(swarm.ledger, TaskState::Running)
        .filter_map(move |row| Some((row, view_of(row)?)))
}
