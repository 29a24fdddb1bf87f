//! Chooses a worker's next task: the ready one that unblocks most, and meets nobody's work.

use keelson_model::{
    Error, ErrorCode, RelPath, Role, TaskId, TaskState, Timestamp, WorkerId, count, list,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    lease::{Taker, expire, start},
    lookup::{
        FIRST_READY, children, find, get, held_by, in_state, ready, taken_by, under_way, update,
    },
    transitions::Event,
};
use crate::{Area, Glob, LedgerState, TaskRow, claims, table::IndexKey};

/// The files that workers in other worktrees have changed.
pub type Changes = FxHashMap<WorkerId, Vec<RelPath>>;

/// What a worker's next task must keep clear of.
struct Traffic<'a> {
    state: &'a LedgerState,
    worker: &'a WorkerId,
    now: Timestamp,
    tasks: Vec<Work<'a>>,
}

/// Another worker's task that is under way.
struct Work<'a> {
    row: &'a TaskRow,
    scope: Vec<Area>,
    changed: Vec<(&'a RelPath, Glob)>,
}

pub fn take(
    state: &mut LedgerState,
    taker: &Taker,
    (id, role): (Option<TaskId>, Option<Role>),
    changes: &Changes,
    now: Timestamp,
) -> Result<TaskId, Error> {
    expire(state, now);
    let worker = &taker.claimant.worker;
    if let Some(TaskRow { task, .. }) = held_by(state, worker).next() {
        let message = format!(
            "you hold {} already. `keelson task show` shows it; end it with `keelson task done` \
             or `keelson task fail --why TEXT` before you take another",
            task.label()
        );
        return Err(Error::new(ErrorCode::TaskState, message));
    }
    let traffic = Traffic::new(state, worker, changes, now);
    let id = match id {
        Some(id) => traffic.check(find(state, id)?, role)?,
        None => traffic.best(&with_role(role)).ok_or_else(|| traffic.nothing_to_take(role))?,
    };
    update(state, id, |row| row.task.attempts += 1);
    start(state, id, taker, Event::by(worker, now));
    Ok(id)
}

/// The task that [`take`] would choose.
pub fn best_for(
    state: &LedgerState,
    worker: &WorkerId,
    role: Option<Role>,
    changes: &Changes,
    now: Timestamp,
) -> Option<TaskId> {
    best_among(state, worker, &with_role(role), changes, now)
}

pub(super) fn best_among(
    state: &LedgerState,
    worker: &WorkerId,
    is_wanted: &dyn Fn(TaskId, Role) -> bool,
    changes: &Changes,
    now: Timestamp,
) -> Option<TaskId> {
    Traffic::new(state, worker, changes, now).best(is_wanted)
}

pub(super) fn is_free(
    state: &LedgerState,
    worker: &WorkerId,
    id: TaskId,
    changes: &Changes,
    now: Timestamp,
) -> bool {
    get(state, id)
        .is_some_and(|row| Traffic::new(state, worker, changes, now).check(row, None).is_ok())
}

fn with_role(role: Option<Role>) -> impl Fn(TaskId, Role) -> bool {
    move |_, other| role.is_none_or(|it| it == other)
}

/// Whether some task is ready, under way or blocked, so that there may yet be one to take.
pub fn is_worth_waiting(state: &LedgerState) -> bool {
    ready(state).chain(under_way(state)).chain(in_state(state, TaskState::Blocked)).next().is_some()
}

impl<'a> Traffic<'a> {
    fn new(
        state: &'a LedgerState,
        worker: &'a WorkerId,
        changes: &'a Changes,
        now: Timestamp,
    ) -> Traffic<'a> {
        let describe = |row: &'a TaskRow| {
            let other = row.task.worker.as_ref().filter(|&it| it != worker)?;
            let changed = changes.get(other).into_iter().flatten().map(|it| (it, Glob::path(it)));
            Some(Work { row, scope: guarded_scope(row), changed: changed.collect() })
        };
        Traffic { state, worker, now, tasks: under_way(state).filter_map(describe).collect() }
    }

    /// The worker's own unfinished task comes first, since its worktree has the work so far.
    fn best(&self, is_wanted: &dyn Fn(TaskId, Role) -> bool) -> Option<TaskId> {
        let mut own = taken_by(self.state, self.worker).filter(|row| {
            row.task.is_ready()
                && is_wanted(row.task.id, row.task.role)
                && row.task.worker.as_ref() == Some(self.worker)
        });
        if let Some(row) = own.find(|row| self.obstacle(row).is_none()) {
            return Some(row.task.id);
        }
        // A rival may overlap where no other task of its scope may, so rivals are judged apart.
        let running_rivals = self.tasks.iter().filter(|it| it.row.task.is_rival);
        let siblings = running_rivals.filter_map(|it| it.row.task.parent);
        let siblings = siblings.flat_map(|parent| children(self.state, parent));
        let rivals = FxHashSet::from_iter(siblings.map(|row| row.task.id));
        let mut busy_scopes = FxHashSet::default();
        for entry in self.state.tasks.entries_from(FIRST_READY) {
            let &IndexKey::Ready { id, role, scope, .. } = entry else { break };
            let is_busy = busy_scopes.contains(&scope) && role != Role::Planner;
            if !is_wanted(id, role) || is_busy && !rivals.contains(&id) {
                continue;
            }
            let row = get(self.state, id)?;
            if self.obstacle(row).is_none() {
                return Some(id);
            }
            if !row.task.is_rival {
                busy_scopes.insert(scope);
            }
        }
        None
    }

    fn check(&self, row: &TaskRow, role: Option<Role>) -> Result<TaskId, Error> {
        let task = &row.task;
        let obstacle = match (task.state, &task.worker) {
            (TaskState::Running, Some(holder)) => Some(format!("`{holder}` holds it")),
            (TaskState::Waiting, _) if task.rivals > 0 => {
                let rivals = list(children(self.state, task.id).map(|it| it.task.id));
                Some(format!("it is tried by rivals, so take one of {rivals}"))
            }
            (TaskState::Open, _) if !task.is_ready() => {
                Some(format!("it waits for {} to succeed", list(&task.waits_for)))
            }
            (TaskState::Open, _) if role.is_some_and(|it| it != task.role) => {
                Some(format!("its role is `{}`", task.role))
            }
            (TaskState::Open, _) => self.obstacle(row),
            (state, _) => Some(format!("its state is `{state}`")),
        };
        let Some(obstacle) = obstacle else { return Ok(task.id) };
        let message = format!(
            "cannot take {}: {obstacle}. `keelson task take` chooses one that is free",
            task.label()
        );
        Err(Error::new(ErrorCode::NoTask, message))
    }

    fn obstacle(&self, row: &TaskRow) -> Option<String> {
        let rivals = row.task.parent.filter(|_| row.task.is_rival).into_iter();
        let mut rivals = rivals.flat_map(|parent| children(self.state, parent));
        let is_ours = |it: &&TaskRow| {
            it.task.id != row.task.id
                && it.task.worker.as_ref() == Some(self.worker)
                && it.task.state != TaskState::Open
                && !it.task.state.has_ended()
        };
        if let Some(own) = rivals.find(is_ours) {
            return Some(format!("it is a rival of your task {}", own.task.id));
        }
        let areas = guarded_scope(row);
        let others = self.tasks.iter().filter(|other| !other.row.is_rival_of(row));
        for Work { row: TaskRow { task: other, .. }, scope, changed } in others {
            if areas.iter().any(|area| scope.iter().any(|it| it.overlaps(area))) {
                return Some(format!("its scope overlaps that of {}", other.label()));
            }
            let is_inside =
                |(_, glob): &&(_, Glob)| areas.iter().any(|it| it.closeness(glob).is_some());
            if let Some((path, _)) = changed.iter().find(is_inside) {
                return Some(format!(
                    "`{path}` is in its scope, and {} is changing it",
                    other.label()
                ));
            }
        }
        let claims =
            areas.iter().flat_map(|it| claims::obstacles(self.state, self.worker, it, self.now));
        let claim = claims.into_iter().find(|claim| claim.task.is_none())?;
        Some(format!(
            "its scope overlaps `{}`, which `{}` has claimed",
            claim.pattern, claim.worker
        ))
    }

    fn nothing_to_take(&self, role: Option<Role>) -> Error {
        let for_role = role.map(|role| format!(" for a {role}")).unwrap_or_default();
        let first = ready(self.state).find(|row| role.is_none_or(|it| it == row.task.role));
        let (busy, blocked) =
            (under_way(self.state).count(), in_state(self.state, TaskState::Blocked).count());
        let wait = "To wait for one, run `keelson task take --wait`";
        let message = match first.and_then(|row| Some((row, self.obstacle(row)?))) {
            Some((TaskRow { task, .. }, obstacle)) => format!(
                "no task{for_role} is free. The first that is ready is {}, but {obstacle}. {wait}",
                task.label()
            ),
            None if is_worth_waiting(self.state) => format!(
                "no task{for_role} is ready, with {} under way and {blocked} blocked. {wait}",
                count(busy, "task")
            ),
            None => format!(
                "there is no task{for_role} to take, and none is under way: stop, or see `keelson \
                 task tree`"
            ),
        };
        Error::new(ErrorCode::NoTask, message)
    }
}

/// A planner writes no code, and must not keep its own tasks out of its scope.
fn guarded_scope(row: &TaskRow) -> Vec<Area> {
    if row.task.role == Role::Planner { Vec::new() } else { row.areas() }
}
