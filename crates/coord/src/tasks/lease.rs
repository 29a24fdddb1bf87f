//! A running task is leased to one worker, whose activity renews the lease.

use keelson_model::{
    CheckoutId, Claim, Error, ErrorCode, Role, Task, TaskId, TaskState, Timestamp, WorkerId,
    one_line,
};

use super::{
    actor::Actor,
    lookup::{find, get, held_by, ids, rows, taken_by, update},
    transitions::{Event, enter, release_scope},
};
use crate::{
    Group, LedgerState, TaskRow,
    claims::{self, Claimant},
    messages::{self, Update, checked_text},
    state::claim_key,
    table::IndexKey,
};

/// The start of the name of a group of rivals that Keelson has made.
const GROUP_PREFIX: &str = "task ";

#[derive(Clone)]
pub struct Taker {
    pub claimant: Claimant,
    pub branch: Option<String>,
    pub head: Option<String>,
    pub ttl_ms: u64,
}

/// Reopens each task whose lease has run out. Every rule that asks who holds a task runs it first.
pub fn expire(state: &mut LedgerState, now: Timestamp) {
    let lapsed = leased(state).take_while(|row| row.task.expires_at <= Some(now));
    for TaskRow { task, .. } in Vec::from_iter(lapsed.cloned()) {
        let Some(worker) = &task.worker else { continue };
        let reason = format!("the lease of `{worker}` ran out while it was inactive");
        enter(state, task.id, TaskState::Open, Event::at(now).because(&reason));
        let news = format!("your lease on {} has run out, so anyone may take it", task.label());
        let help =
            format!("to go on, run `keelson task take {}`; if that is refused, stop", task.id);
        Update { task: task.id, from: None, news, help }.send(state, worker, now);
    }
}

pub fn renew_for_worker(state: &mut LedgerState, worker: &WorkerId, now: Timestamp) {
    renew(state, ids(held_by(state, worker)), now);
}

pub fn renew_in_checkout(state: &mut LedgerState, checkout: &CheckoutId, now: Timestamp) {
    renew(state, ids(rows(state, IndexKey::Checkout(checkout.clone()))), now);
}

/// Passes the caller's task, with its scope, to another worker.
pub fn hand(
    state: &mut LedgerState,
    actor: &Actor,
    id: Option<TaskId>,
    to: &Taker,
    note: Option<&str>,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let (row, heir) = (actor.held(state, id)?.clone(), &to.claimant.worker);
    let (id, note) = (row.task.id, note.map(|it| checked_text(it, "a note")).transpose()?);
    if let Some(held) = held_by(state, heir).next() {
        let message =
            format!("`{heir}` holds {} already: choose another worker", held.task.label());
        return Err(Error::new(ErrorCode::TaskState, message));
    }
    release_scope(state, &row, TaskState::Open, now);
    let reason = format!("handed over by `{}`", actor.worker);
    let event = Event::by(&actor.worker, now).because(&reason);
    start(state, id, &Taker { ttl_ms: row.ttl_ms, ..to.clone() }, event);
    let mut news = format!("{} is handed to you", row.task.label());
    if let Some(note) = note {
        news += &format!(": {}", one_line(&note));
        update(state, id, |row| row.note(Some(&actor.worker), note, now));
    }
    let help = format!("run `keelson task show {id}`, and go on with it");
    Update { task: id, from: Some(&actor.worker), news, help }.send(state, heir, now);
    Ok(find(state, id)?.task.clone())
}

/// Leases a task to `taker`, and claims its scope.
pub(super) fn start(state: &mut LedgerState, id: TaskId, taker: &Taker, event: Event<'_>) {
    let Some(row) = get(state, id).cloned() else { return };
    let (Claimant { worker, checkout, follows_branch }, now) = (&taker.claimant, event.now);
    let group = row.task.parent.filter(|_| row.task.is_rival);
    // A former rival stays in its group until now, since its worktree still holds its attempt.
    if group.is_some() || state.rivals.get(worker).is_some_and(|it| it.0.starts_with(GROUP_PREFIX))
    {
        let group = group.map(|id| Group(format!("{GROUP_PREFIX}{id}").into()));
        claims::compete(state, worker, group, now);
    }
    if let Some(earlier) = &row.task.worker {
        messages::withdraw(state, earlier, id);
    }
    update(state, id, |row| {
        let is_same_place = row.task.worker.as_ref() == Some(worker) && row.checkout == *checkout;
        if let (Some(earlier), Some(branch)) = (&row.task.worker, &row.task.branch)
            && row.task.branch != taker.branch
            && row.task.role != Role::Planner
        {
            let text =
                format!("`{earlier}` began it on branch `{branch}`, which may have work to reuse");
            row.note(None, text, now);
        }
        if !is_same_place {
            (row.start_commit, row.taken_at) = (taker.head.clone(), now);
            row.task.result = None;
        }
        if row.task.result.is_none() {
            row.task.branch = taker.branch.clone();
        }
        row.takers.retain(|it| it != worker);
        row.takers.push(worker.clone());
        row.task.worker = Some(worker.clone());
        (row.checkout, row.follows_branch) = (checkout.clone(), *follows_branch);
        (row.ttl_ms, row.is_group, row.has_proposal) = (taker.ttl_ms, false, false);
        (row.supervision.run, row.supervision.declared, row.supervision.has_passed) =
            (None, None, false);
    });
    resume(state, id, event);
}

/// Has its last worker hold it again, with as much of its scope as nobody else has claimed.
pub(super) fn resume(state: &mut LedgerState, id: TaskId, event: Event<'_>) {
    enter(state, id, TaskState::Running, event);
    let Some(row) = get(state, id).filter(|row| row.task.role != Role::Planner).cloned() else {
        return;
    };
    let (Some(worker), checkout) = (row.task.worker, row.checkout) else { return };
    let claimant = Claimant { worker, checkout, follows_branch: row.follows_branch };
    for territory in row.territories {
        let own = state.claims.get(&claim_key(&claimant.worker, &territory.pattern));
        let is_claimed = own.is_some_and(|it| it.is_live(event.now) && it.task.is_none());
        let claim = Claim { task: Some(id), ..claimant.draft(territory, row.ttl_ms, event.now) };
        if !is_claimed && claims::obstacles_to(state, &claim, event.now).is_empty() {
            claims::store(state, claim, event.now);
        }
    }
}

pub(crate) fn next_expiry(state: &LedgerState, now: Timestamp) -> Option<Timestamp> {
    leased(state).filter_map(|row| row.task.expires_at).find(|&at| at > now)
}

/// For a worker who is named after a worktree's branch, when that changes.
pub(crate) fn rename_worker(
    state: &mut LedgerState,
    checkout: &CheckoutId,
    from: &WorkerId,
    to: &WorkerId,
) {
    for id in ids(taken_by(state, from)) {
        update(state, id, |row| {
            row.takers.retain(|it| it != from && it != to);
            row.takers.push(to.clone());
            if row.task.worker.as_ref() == Some(from) && row.checkout == *checkout {
                row.task.worker = Some(to.clone());
                // What was handed in stays where it was.
                if row.task.state == TaskState::Running && row.task.result.is_none() {
                    row.task.branch = Some(to.to_string());
                }
            }
        });
    }
    state.rivals.rename(from, to, |_| {});
    messages::forward(state, from, to);
}

/// The first to run out comes first.
fn leased(state: &LedgerState) -> impl Iterator<Item = &TaskRow> {
    state.tasks.find_onwards(IndexKey::ExpiresAt(Timestamp::default())).map(|(_, row)| row)
}

fn renew(state: &mut LedgerState, tasks: Vec<TaskId>, now: Timestamp) {
    for id in tasks {
        let is_due = |row: &TaskRow| {
            row.task.expires_at.is_some_and(|at| {
                // One that ends too far off was written under a clock that was ahead.
                at > now && claims::is_worth_renewing(at, row.ttl(), now)
                    || at.since(now) > 2 * row.ttl()
            })
        };
        if get(state, id).is_some_and(is_due) {
            update(state, id, |row| row.task.expires_at = Some(now.after(row.ttl())));
        }
    }
}
