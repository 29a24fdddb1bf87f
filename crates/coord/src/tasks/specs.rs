//! A specification has one planner's task, which wakes when the text changes.

use keelson_model::{Error, Role, TaskId, TaskState, Timestamp, one_line};

use super::{
    actor::Actor,
    add::{Draft, Refusal, add},
    lookup::{find, update},
    transitions::{Event, enter},
};
use crate::{LedgerState, Spec};

/// Returns the planner's task. `path` is how people name the file.
pub fn adopt(
    state: &mut LedgerState,
    actor: &Actor,
    path: &str,
    text: &str,
    now: Timestamp,
) -> Result<TaskId, Error> {
    actor.require_person(state, "start a run")?;
    let renamed = state.specs.iter().find(|(_, spec)| spec.text == text);
    let known = state.specs.get(path).map(|spec| (path, spec)).or(renamed);
    let Some((old_path, spec)) = known.map(|(path, spec)| (path.to_owned(), spec.clone())) else {
        let draft = Draft {
            title: format!("Build what {:.150} specifies", one_line(path)),
            role: Some(Role::Planner),
            ..Draft::default()
        };
        let task = add(state, actor, &[draft], now)?.map_err(|Refusal(error)| error)?[0];
        state.specs.put(path, Spec { task, text: text.to_owned(), planned: None });
        return Ok(task);
    };
    state.specs.remove(&old_path);
    let (id, row) = (spec.task, find(state, spec.task)?.clone());
    if spec.text == text {
        state.specs.put(path, spec);
        return Ok(id);
    }
    let planned =
        spec.planned.or(Some(spec.text)).filter(|it| row.supervision.sessions > 0 && it != text);
    state.specs.put(path, Spec { task: id, text: text.to_owned(), planned });
    update(state, id, |row| {
        (row.supervision.failures, row.supervision.wakings, row.supervision.declared) =
            (0, 0, None);
    });
    if row.task.state == TaskState::Waiting || row.task.state.has_ended() {
        let event = Event::by(&actor.worker, now).because("its specification has changed");
        enter(state, id, TaskState::Open, event);
    }
    Ok(id)
}

/// With its path. It visits every specification.
pub fn of_task(state: &LedgerState, id: TaskId) -> Option<(&str, &Spec)> {
    state.specs.iter().find(|(_, spec)| spec.task == id)
}

/// Its planner has seen the text as it is now.
pub(super) fn note_planned(state: &mut LedgerState, id: TaskId) {
    if let Some(path) = of_task(state, id).map(|(path, _)| path.to_owned()) {
        state.specs.update(&path, |spec| spec.planned = None);
    }
}
