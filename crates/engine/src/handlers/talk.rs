//! `tell`, between workers, and `ask`, `questions` and `answer`, between an agent and a person.

use keelson_analyzers::decisions::KnownDecisions;
use keelson_coord::{
    messages,
    tasks::{self, questions},
};
use keelson_model::{
    Error, Question, TaskState,
    request::{Answer, Ask, ChangedQuestion, Done, ListQuestions, Questions, Tell},
};

use super::{decisions::today, workers};
use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
    landing::start_lander,
    query::QueryContext,
};

impl Command for Tell {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let (from, to) =
            (command.worker.clone(), workers::other(command, &self.to)?.claimant.worker);
        command.transact(move |state, now| {
            messages::tell(state, &from, &to, &self.text, now)?;
            Ok(Done::saying(format!("Sent to `{to}`. `keelson inbox --wait` waits for a reply.")))
        })
    }
}

impl Command for Ask {
    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedQuestion, Error> {
        command.read(Text::Saved, |cx| KnownDecisions::of(cx).require_undecided(&self.text))?;
        let actor = command.actor();
        let question = command.transact(move |state, now| {
            questions::ask(state, &actor, &self.text, &self.options, now)
        })?;
        let row = question.task.and_then(|id| keelson_coord::tasks::get(command.ledger(), id));
        let sequel = match question.task {
            Some(_) if row.is_some_and(|it| it.is_supervised()) => {
                "Stop now: Keelson saves your work, and starts an agent again with the answer."
                    .to_owned()
            }
            Some(id) => format!(
                "Task {id} is blocked until then. Commit your work so far, since another worker \
                 may go on with it, and run `keelson inbox --wait`."
            ),
            None => "`keelson inbox --wait` returns with the answer.".to_owned(),
        };
        let message = format!("Question {} waits for a person to answer it. {sequel}", question.id);
        Ok(changed(command, question, message))
    }
}

impl Query for ListQuestions {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<Questions, Error> {
        query.require_ledger()?;
        Ok(Questions { questions: questions::open(query.ledger()).into_iter().cloned().collect() })
    }
}

impl Command for Answer {
    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedQuestion, Error> {
        command.require_ledger()?;
        let (actor, mut kept) = (command.actor(), String::new());
        // If the decision cannot be written, the question stays open to be answered again.
        if let Some(id) = &self.keep {
            let (question, answer) =
                questions::check_answer(command.ledger(), &actor, &self.id, &self.text)?;
            let question = question.clone();
            command
                .read(Text::Saved, |cx| KnownDecisions::of(cx).require_undecided(&question.text))?;
            kept = format!(
                "\n{}",
                command.create_decision(|it| it.keep(id, &question, &answer, &today()))?.message
            );
        }
        let question = command.transact(move |state, now| {
            questions::answer(state, &actor, &self.id, &self.text, now)
        })?;
        let message = format!(
            "Answered question {}: {}{kept}",
            question.id,
            question.answer.as_deref().unwrap_or_default()
        );
        let reply = changed(command, question, message);
        let queued = reply.task.as_ref().filter(|task| task.state == TaskState::Landing);
        if let Some(result) = queued.and_then(|task| task.result.as_ref()) {
            start_lander(command.repository(), &command.worktree().root, &result.base)?;
        }
        Ok(reply)
    }
}

fn changed(query: &QueryContext, question: Question, message: String) -> ChangedQuestion {
    let task =
        question.task.and_then(|id| tasks::get(query.ledger(), id)).map(|row| row.task.clone());
    ChangedQuestion { question, task, message }
}
