//! `task fail`, `propose`, `tell`, `redirect`, `retry`, `cancel` and `pick`.

use keelson_analyzers::tasks as analyzer;
use keelson_coord::tasks;
use keelson_model::{Error, Premise, QueueEntry, count, request::*};

use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy},
    landing::start_lander,
};

impl Command for FailTask {
    const POLICY: Policy = Policy::LEDGER.tolerating_bad_config();

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let actor = command.actor();
        let task = command
            .transact(move |state, now| tasks::fail(state, &actor, self.id, &self.why, now))?;
        let sequel = match tasks::find(command.ledger(), task.id)?.is_supervised() {
            true => "Stop now.",
            false => {
                "Start your next task on a new branch, so that this work does not land with it."
            }
        };
        let message = format!("Gave up {}. {sequel}", task.label());
        Ok(ChangedTask { task, message })
    }
}

impl Command for ProposeTask {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let actor = command.actor();
        let task = command.transact(move |state, now| {
            tasks::propose(state, &actor, (&self.title, &self.brief), now)
        })?;
        let reader =
            if task.added_by.is_some() { "sent to the planner of" } else { "in the log of" };
        let message =
            format!("Your proposal is {reader} {}. Go on with your own task.", task.label());
        Ok(ChangedTask { task, message })
    }
}

impl Command for TellTask {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let actor = command.actor();
        let task = command
            .transact(move |state, now| tasks::tell(state, &actor, self.id, &self.text, now))?;
        Ok(ChangedTask { message: format!("Left the note on {}.", task.label()), task })
    }
}

impl Command for RedirectTask {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let actor = command.actor();
        let task = command.transact(move |state, now| {
            tasks::require_unchanged(state, self.id, self.seen)?;
            tasks::redirect(state, &actor, self.id, &self.text, now)
        })?;
        Ok(ChangedTask {
            message: format!("Redirected {}. Whoever works on it gets your note.", task.label()),
            task,
        })
    }
}

impl Command for RetryTask {
    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        command.require_ledger()?;
        let (actor, state) = (command.actor(), command.ledger());
        let rows = tasks::subtree(state, tasks::find(state, self.id)?);
        let premises = rows.iter().flat_map(|row| &row.task.relies_on);
        let current = command.read(Text::Saved, |cx| {
            Vec::from_iter(premises.filter_map(|premise| analyzer::current_premise(cx, premise)))
        });
        let task = command.transact(move |state, now| {
            let current = |old: &Premise| current.iter().find(|it| it.path == old.path).cloned();
            tasks::require_unchanged(state, self.id, self.seen)?;
            tasks::retry(state, &actor, self.id, &current, now)
        })?;
        Ok(ChangedTask { message: format!("Opened {} again.", task.label()), task })
    }
}

impl Command for CancelTask {
    const POLICY: Policy = Policy::LEDGER.tolerating_bad_config();

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let actor = command.actor();
        let (task, cancelled) = command.transact(move |state, now| {
            tasks::require_unchanged(state, self.id, self.seen)?;
            tasks::cancel(state, &actor, self.id, self.why.as_deref(), now)
        })?;
        let is_cancelled = task.state == keelson_model::TaskState::Cancelled;
        let message = match (cancelled, cancelled - usize::from(is_cancelled && cancelled > 0)) {
            (0, _) => format!("The state of {} is `{}` already.", task.label(), task.state),
            (_, 0) => format!("Cancelled {}.", task.label()),
            (_, below) if is_cancelled => {
                format!("Cancelled {}, and {} below it.", task.label(), count(below, "task"))
            }
            (_, below) => format!("Cancelled {} below {}.", count(below, "task"), task.label()),
        };
        Ok(ChangedTask { task, message })
    }
}

impl Command for PickRival {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let (actor, checkout) = (command.actor(), command.worktree().checkout.id.clone());
        let draft =
            QueueEntry { queued_by: actor.worker.clone(), checkout, ..QueueEntry::default() };
        let task = command.transact(move |state, now| {
            tasks::require_unchanged(state, self.id, self.seen)?;
            tasks::pick(state, &actor, self.id, draft, now)
        })?;
        let base = task.result.as_ref().map(|it| it.base.as_str()).unwrap_or_default();
        start_lander(command.repository(), &command.worktree().root, base)?;
        let message = format!(
            "Picked {}, which is queued for `{base}`. Each rival's commit stays as `refs/keelson/tasks/ID`, in the clone that made it.",
            task.label()
        );
        Ok(ChangedTask { task, message })
    }
}
