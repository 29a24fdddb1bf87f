//! A bill, and the summary of a run.

use keelson_model::{
    Charge, TaskState, Usd, count,
    request::{Bill, BillGroup, CostGrouping, RunEnd, RunSummary, Unfinished},
};

use super::{lines, table_with_heading};

/// `keelson task list` has the rest.
const MAX_UNFINISHED: usize = 15;

pub(crate) fn bill(bill: &Bill) -> String {
    if bill.groups.is_empty() && bill.incomplete == 0 {
        return "No agent has reported any usage.".to_owned();
    }
    let row = |BillGroup { name, title, usd, usage, .. }: &BillGroup| {
        let [input, output, read, written] = usage.counts().map(|it| it.to_string());
        let name = title.as_ref().map_or(name.clone(), |title| format!("{name} {title:.50}"));
        [name, input, output, read, written, usd.map_or("unknown".to_owned(), |it| it.to_string())]
    };
    let first = match bill.by {
        CostGrouping::Role => "ROLE",
        CostGrouping::Model => "MODEL",
        CostGrouping::Task => "TASK",
    };
    let table = table_with_heading(
        [first, "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"],
        bill.groups.iter().map(row),
    );
    format!(
        "{table}\n{}",
        total(bill.total_usd, bill.known_usd, bill.usd_per_landed_task, bill.incomplete)
    )
}

pub(crate) fn run(summary: &RunSummary) -> String {
    let RunSummary {
        landed,
        no_change,
        conflicts,
        lines_added,
        lines_removed,
        unfinished,
        questions,
        ..
    } = summary;
    let net = *lines_added as i64 - *lines_removed as i64;
    let mut text = lines([
        format!(
            "Landed: {}; no change: {no_change}; conflicts: {conflicts}",
            count(*landed, "task")
        ),
        format!("Lines: {net:+} (+{lines_added} -{lines_removed})"),
    ]);
    text += &match summary {
        RunSummary { tokens: 0, incomplete: 0, .. } => {
            "Cost: no agent has reported any usage\n".to_owned()
        }
        _ => {
            format!("Tokens: {}\n", summary.tokens)
                + &total(
                    summary.total_usd,
                    summary.known_usd,
                    summary.usd_per_landed_task,
                    summary.incomplete,
                )
        }
    };
    if summary.empty > 0 {
        text += &format!(
            "\n{} ended with nothing to land, and no reason given.\n",
            count(summary.empty, "task")
        );
    }
    for name in &summary.changed_specs {
        let again = keelson_records::shell_command("keelson run", &[name], "");
        text += &lines([
            String::new(),
            format!("`{name}` has changed since it was planned for: run `{again}`."),
        ]);
    }
    if unfinished.is_empty() {
        return text + "\nEvery task has succeeded.";
    }
    let mut shown = Vec::from_iter(unfinished);
    shown.sort_by_key(|it| matches!(it.task.state, TaskState::Open | TaskState::Waiting));
    let describe = |Unfinished { task, reason }: &Unfinished| {
        let reason =
            reason.as_deref().and_then(|it| it.lines().next()).map(|it| format!(": {it:.300}"));
        format!(
            "  task {} (\"{}\"), {}{}",
            task.id,
            task.title,
            task.state,
            reason.unwrap_or_default()
        )
    };
    let has = |state| unfinished.iter().any(|it| it.task.state == state);
    let next = match summary.ended_by {
        RunEnd::Signal => "The run was interrupted, and all work is saved. `keelson run` carries on.".to_owned(),
        RunEnd::Budget => format!("The budget of {} is spent, and all work is saved. `keelson run` carries on with a new one.", summary.budget),
        RunEnd::NothingLeft if !questions.is_empty() => "Answer what `keelson questions` lists, and run `keelson run` again.".to_owned(),
        RunEnd::NothingLeft if has(TaskState::Review) => "Choose among the rivals with `keelson task pick ID`.".to_owned(),
        RunEnd::NothingLeft if has(TaskState::Landing) => "`keelson land --list` says what the queue waits for.".to_owned(),
        RunEnd::NothingLeft => "`keelson task log ID` says what happened, and `keelson task retry ID` opens a task again.".to_owned(),
    };
    text += &format!("\nNot finished: {}\n", count(unfinished.len(), "task"));
    text + &lines(shown.into_iter().take(MAX_UNFINISHED).map(describe).chain([next]))
}

pub(crate) fn charge(charge: Charge) -> String {
    charge.usd().map_or_else(
        || format!("{} tokens, at an unknown price", charge.usage.total()),
        |it| it.to_string(),
    )
}

fn total(total: Option<Usd>, known: Usd, each: Option<Usd>, incomplete: u32) -> String {
    let each = each.map(|it| format!(", or {it} for each landed task")).unwrap_or_default();
    let cost = match total {
        Some(total) => format!("Cost: {total}{each}"),
        None => format!(
            "Cost: unknown, since a model has no price under `[prices]` in keelson.toml. The others cost {known}"
        ),
    };
    let caveat = format!(
        "The true cost may be higher: {} ended without a full report of its tokens",
        count(incomplete as usize, "agent")
    );
    lines([cost].into_iter().chain((incomplete > 0).then_some(caveat)))
}
