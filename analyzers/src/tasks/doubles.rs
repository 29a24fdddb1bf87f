//! `duplicate-task`: two running tasks build the same thing, by their titles or by their code.

use std::collections::BTreeMap;

use keelson_coord::{NoticeDraft, TaskRow, tasks};
use keelson_model::{Finding, Location, Role, Rule, TaskState};
use keelson_records::shell_command;
use rustc_hash::FxHashMap;

use super::{running_here, titles};
use crate::{Context, Outbox, Scope, Swarm, split_brain};

const MIN_LIKENESS: f32 = 0.75;

pub(super) fn tell(swarm: &Swarm<'_>, outbox: &mut Outbox) {
    let is_planned_work = |row: &&TaskRow| row.task.role != Role::Planner && row.cause.is_none();
    let running = tasks::in_state(swarm.ledger, TaskState::Running).filter(is_planned_work);
    let running = Vec::from_iter(running.map(|row| (row, titles::words_of(&row.task.title))));
    let mut by_word = FxHashMap::<_, Vec<_>>::default();
    for (at, (_, words)) in running.iter().enumerate() {
        words.iter().for_each(|word| by_word.entry(word).or_default().push(at));
    }
    for (ours, view) in running_here(swarm).filter(|(row, _)| is_planned_work(row)) {
        if running.len() < 2 || !view.config.is_on(Rule::DuplicateTask) {
            continue;
        }
        let (mut doubles, words) = (BTreeMap::new(), titles::words_of(&ours.task.title));
        for &at in words.iter().filter_map(|word| by_word.get(word)).flatten() {
            let (theirs, their_words) = &running[at];
            // The same chore in two crates is two jobs, and the same new code is not.
            let is_one_job = ours.task.scope == theirs.task.scope
                || [ours, theirs].iter().all(|it| titles::is_building(&it.task.title));
            if is_one_job && titles::likeness(&words, their_words) >= MIN_LIKENESS {
                doubles.insert(theirs.task.id, (*theirs, Vec::new()));
            }
        }
        let cx = Context::of(swarm, view, Scope::Working(&[]));
        let twins = if view.change().files.is_empty() {
            Vec::new()
        } else {
            split_brain::written_twice(&cx)
        };
        for (other, places) in twins {
            let works_there = |row: &TaskRow| {
                row.checkout == *other.checkout
                    || other.root.is_none() && row.task.branch.as_deref() == other.branch
            };
            let rows = running.iter().map(|it| it.0).filter(|row| works_there(row));
            doubles.extend(rows.map(|theirs| (theirs.task.id, (theirs, places.to_vec()))));
        }
        let notices =
            doubles.into_values().filter_map(|(theirs, places)| notice(ours, theirs, places));
        outbox.notices.extend(notices);
    }
}

fn notice(ours: &TaskRow, theirs: &TaskRow, places: Vec<Location>) -> Option<NoticeDraft> {
    let (worker, other) = (ours.holder()?, theirs.holder()?);
    if worker == other || ours.is_rival_of(theirs) {
        return None;
    }
    let evidence = match &Vec::from_iter(places.iter().filter_map(|it| it.symbol.as_deref()))[..] {
        [here, there] => format!("your `{here}` is like their `{there}`"),
        _ => "their titles say so".to_owned(),
    };
    let message = format!(
        "your {} and {} of worker `{other}` seem to build the same thing: {evidence}",
        ours.task.label(),
        theirs.task.label()
    );
    let tell = shell_command("keelson tell", &[other, "TEXT"], "");
    // Both are told, and must not both give way.
    let help = if ours.task.id < theirs.task.id {
        format!(
            "go on, since yours is the older task, and say where your code will be with `{tell}`"
        )
    } else {
        format!(
            "leave that part to the older task, and agree it with `{tell}`. If nothing else is \
             left, undo your edits and run `keelson task done --no-change --why TEXT`"
        )
    };
    let finding =
        Finding { help: Some(help), ..Finding::new(Rule::DuplicateTask, &[], message, places) };
    Some(NoticeDraft::new(finding, &format!("{} {}", ours.task.id, theirs.task.id), other, worker))
}
