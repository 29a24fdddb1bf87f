//! What `keelson run` and its agents ask of the server, and `cost`.

use keelson_analyzers::tasks as analyzer;
use keelson_coord::{spending, tasks::runs};
use keelson_model::{Error, Expense, one_line, request::*};

use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
    landing::config_at,
    prices::{self, Spend},
    query::QueryContext,
};

const MAX_MODEL_CHARS: usize = 200;

impl Command for DeclareDone {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let actor = command.actor();
        let task =
            command.transact(move |state, now| runs::declare_done(state, &actor, self, now))?;
        let is_waiting = keelson_coord::tasks::children(command.ledger(), task.id)
            .any(|it| !it.task.state.has_ended());
        let sequel = match is_waiting {
            true => {
                "Keelson starts its planner again when the tasks below it have ended, or one needs that"
            }
            false => {
                "Keelson commits your work, checks it, reviews it and lands it, and starts an agent again if it needs more"
            }
        };
        let message = format!("Your turn on {} is over. Stop now: {sequel}.", task.label());
        Ok(ChangedTask { task, message })
    }
}

impl Query for ListChanges {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<TaskChanges, Error> {
        Ok(TaskChanges {
            changes: query.read(Text::Saved, analyzer::changes_of_others).into_iter().collect(),
        })
    }
}

impl Command for AddUsage {
    const POLICY: Policy = Policy::LEDGER.tolerating_bad_config();

    fn run(self, command: &mut CommandContext<'_>) -> Result<UsageAdded, Error> {
        command.require_ledger()?;
        let model = one_line(self.model.trim());
        if !(1..=MAX_MODEL_CHARS).contains(&model.chars().count()) {
            return Err(Error::failed(format!(
                "a model's name must have 1 to {MAX_MODEL_CHARS} characters"
            )));
        }
        let own =
            command.actor().own(command.ledger(), None).map(|row| (row.task.id, row.task.role));
        let (task, role) =
            (own.as_ref().ok().map(|it| it.0), own.map(|it| it.1).unwrap_or_default());
        // A branch must not set its own prices.
        let base =
            command.read(Text::Saved, |cx| cx.view.base.and_then(|it| it.commit.parse().ok()));
        let config = base
            .map(|commit| config_at(command.repository(), commit))
            .transpose()?
            .unwrap_or_default();
        let spend = Spend { model, usage: self.usage, ..Spend::default() };
        let (charge, price_from) = prices::charge(&config.prices, &spend);
        command.transact(move |state, _| {
            spending::record(state, Expense { task, role, model: spend.model, charge, price_from });
            let is_over_budget = task.is_some_and(|id| spending::is_over_budget(state, id));
            Ok(UsageAdded { usd: charge.usd(), is_over_budget })
        })
    }
}

impl Query for Cost {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<Bill, Error> {
        query.require_ledger()?;
        Ok(spending::bill(query.ledger(), self.by))
    }
}
