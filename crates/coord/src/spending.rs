//! What agents have spent, and whether that is within their budgets.

use std::collections::{BTreeMap, BTreeSet};

use keelson_model::{
    Charge, Expense, TaskId, TaskState,
    request::{Bill, BillGroup, CostGrouping},
};

use crate::{
    LedgerState, TaskRow,
    state::{Counter, SubtreeCost},
};

const INCOMPLETE: &str = "incomplete usage";

/// Charges it to its task, to those above that, and to the run that holds the task.
pub fn record(state: &mut LedgerState, expense: Expense) {
    let Expense { task, role, ref model, charge, .. } = expense;
    let key = format!("{}\t{role}\t{model}", task.map(TaskRow::key).unwrap_or_default());
    let mut total = state.expenses.get(&key).map(|it| it.charge).unwrap_or_default();
    total += charge;
    state.expenses.put(&key, Expense { charge: total, ..expense });
    if let Some(run) = task.and_then(|id| run_of(state, id)) {
        state.runs.update(&run, |run| run.spent += charge);
    }
    for key in Vec::from_iter(line(state, task).map(|row| TaskRow::key(row.task.id))) {
        state.subtree_costs.put_if_absent(&key, SubtreeCost::default());
        state.subtree_costs.update(&key, |cost| cost.spent += charge);
    }
}

/// For an agent that ended before it had reported all that it used.
pub fn note_incomplete(state: &mut LedgerState, task: Option<TaskId>) {
    state.counters.put(INCOMPLETE, Counter(incomplete(state) + 1));
    if let Some(run) = task.and_then(|id| run_of(state, id)) {
        state.runs.update(&run, |run| run.incomplete += 1);
    }
}

/// The task itself or one above it, if that has spent its budget.
pub fn exhausted(state: &LedgerState, id: TaskId) -> Option<&TaskRow> {
    line(state, Some(id)).find(|row| {
        let cost = state.subtree_costs.get(&TaskRow::key(row.task.id)).cloned().unwrap_or_default();
        row.task.budget_usd.is_some_and(|limit| cost.spent.known_usd.since(cost.forgiven) >= limit)
    })
}

/// Whether the run that holds the task must stop its agent.
pub fn is_over_budget(state: &LedgerState, id: TaskId) -> bool {
    let run = run_of(state, id).filter(|run| state.runs.get(run).is_some_and(|it| !it.has_ended));
    run.is_some_and(|run| has_spent_budget(state, &run) || exhausted(state, id).is_some())
}

/// Grants each budget that stops the task once more.
pub(crate) fn grant_again(state: &mut LedgerState, id: TaskId) {
    for key in Vec::from_iter(line(state, Some(id)).map(|row| row.task.id)) {
        if exhausted(state, key).is_some_and(|row| row.task.id == key) {
            state.subtree_costs.update(&TaskRow::key(key), |it| it.forgiven = it.spent.known_usd);
        }
    }
}

pub fn of_task(state: &LedgerState, id: TaskId) -> Option<Charge> {
    state.subtree_costs.get(&TaskRow::key(id)).map(|it| it.spent)
}

/// It visits every task and every expense.
pub fn bill(state: &LedgerState, by: CostGrouping) -> Bill {
    let (mut total, mut groups) = (Charge::default(), BTreeMap::<_, (Charge, BTreeSet<_>)>::new());
    for expense in state.expenses.values() {
        let key = match by {
            CostGrouping::Role => (None, expense.role.to_string()),
            CostGrouping::Model => (None, expense.model.clone()),
            CostGrouping::Task => {
                (expense.task, expense.task.map_or("none".to_owned(), |it| it.to_string()))
            }
        };
        let (charge, sources) = groups.entry(key).or_default();
        *charge += expense.charge;
        total += expense.charge;
        sources.insert(expense.price_from);
    }
    let groups = groups.into_iter().map(|((task, name), (charge, sources))| BillGroup {
        name,
        title: line(state, task).next().map(|row| row.task.title.clone()),
        usd: charge.usd(),
        usage: charge.usage,
        prices_from: sources.into_iter().collect(),
    });
    let landed = state.tasks.values().filter(|row| is_landed_change(row)).count();
    Bill {
        by,
        total_usd: total.usd(),
        usd_per_landed_task: total.usd().and_then(|usd| usd.shared_by(landed)),
        known_usd: total.known_usd,
        landed,
        incomplete: incomplete(state),
        groups: groups.collect(),
    }
}

/// A task that has rivals lands through the one that is picked, and does not count twice.
pub fn is_landed_change(TaskRow { task, .. }: &TaskRow) -> bool {
    task.state == TaskState::Landed && task.rivals == 0
}

pub fn has_spent_budget(state: &LedgerState, run: &str) -> bool {
    state.runs.get(run).is_some_and(|run| run.budget.is_spent_by(run.spent))
}

fn incomplete(state: &LedgerState) -> u32 {
    state.counters.get(INCOMPLETE).map_or(0, |count| count.0)
}

fn run_of(state: &LedgerState, id: TaskId) -> Option<String> {
    state.tasks.get(&TaskRow::key(id))?.supervision.run.clone()
}

/// The task, and then those above it.
fn line(state: &LedgerState, id: Option<TaskId>) -> impl Iterator<Item = &TaskRow> {
    let row = |id: Option<TaskId>| state.tasks.get(&TaskRow::key(id?));
    std::iter::successors(row(id), move |below| row(below.task.parent))
}
