//! What holds after any sequence of steps, and the choices that `take` makes.

mod properties;

use keelson_model::{CheckoutId, Error, ErrorCode, Role, TaskId, TaskState, Timestamp};

use super::{Actor, Changes, Draft, HandIn, Link, Refusal, Taker};
use crate::{LedgerState, Territory, claims::Claimant, tasks};

const TTL_MS: u64 = 600_000;
const START: Timestamp = Timestamp(1_000_000);

fn actor(worker: &str) -> Actor {
    Actor { worker: worker.into(), started_for: None }
}

fn taker(worker: &str) -> Taker {
    let checkout = CheckoutId::worktree(worker);
    let claimant = Claimant { worker: worker.into(), checkout, follows_branch: true };
    Taker { claimant, branch: Some(worker.to_owned()), head: None, ttl_ms: TTL_MS }
}

fn draft(scope: &[&str], after: &[u32]) -> Draft {
    Draft {
        title: "Work".to_owned(),
        territories: scope.iter().map(|it| Territory::of_glob(it).unwrap()).collect(),
        after: after.iter().map(|&id| Link::Task(TaskId(id))).collect(),
        ..Draft::default()
    }
}

fn add(state: &mut LedgerState, by: &str, draft: Draft) -> Result<u32, Error> {
    let mut changed = state.clone();
    let outcome = tasks::add(&mut changed, &actor(by), &[draft], START)?;
    *state = changed;
    outcome.map(|ids| ids[0].0).map_err(|Refusal(error)| error)
}

fn take(state: &mut LedgerState, worker: &str, changes: &Changes) -> Option<u32> {
    tasks::take(state, &taker(worker), (None, None), changes, START).ok().map(|id| id.0)
}

fn finish(state: &mut LedgerState, worker: &str, id: u32) -> Result<TaskState, Error> {
    tasks::hand_in(state, &actor(worker), TaskId(id), HandIn::Nothing, None, START)
        .map(|it| it.state)
}

#[test]
fn the_task_that_unblocks_most_is_offered_first() {
    let state = &mut LedgerState::default();
    // 2 holds up two tasks directly, and 3 holds up three in a chain.
    for after in [&[][..], &[], &[], &[2], &[2], &[3], &[6], &[7]] {
        add(state, "person", draft(&[], after)).unwrap();
    }
    let taken = ["a", "b", "c", "d"].map(|worker| take(state, worker, &Changes::default()));
    assert_eq!(taken, [Some(3), Some(2), Some(1), None]);
}

#[test]
fn a_task_is_passed_over_for_anothers_scope_or_change_and_never_for_a_rivals() {
    let state = &mut LedgerState::default();
    for scope in [&["x"][..], &["x/y.rs"], &["w"], &[]] {
        add(state, "person", draft(scope, &[])).unwrap();
    }
    add(state, "person", Draft { rivals: Some(2), ..draft(&["v"], &[]) }).unwrap();
    add(state, "person", draft(&["v"], &[])).unwrap();
    let changes = Changes::from_iter([("a".into(), vec!["w/lib.rs".into()])]);
    let taken = ["a", "b", "c", "d", "e"].map(|worker| take(state, worker, &changes));
    assert_eq!(taken, [Some(1), Some(4), Some(6), Some(7), None]);
}

#[test]
fn a_task_cannot_come_after_one_that_waits_for_it() {
    let state = &mut LedgerState::default();
    add(state, "person", Draft { role: Some(Role::Planner), ..draft(&[], &[]) }).unwrap();
    add(state, "person", draft(&[], &[1])).unwrap();
    let below = |after| Draft { parent: Some(Link::Task(TaskId(1))), ..draft(&[], after) };
    for after in [&[1], &[2]] {
        assert!(add(state, "person", below(after)).unwrap_err().message.contains("form a cycle"));
    }
    assert_eq!(add(state, "person", draft(&[], &[3])).unwrap_err().code, ErrorCode::NoSuchTask);
}

#[test]
fn a_planner_cannot_leave_behind_a_task_that_will_never_be_ready() {
    let (state, none) = (&mut LedgerState::default(), &Changes::default());
    add(state, "person", Draft { role: Some(Role::Planner), ..draft(&[], &[]) }).unwrap();
    take(state, "planner", none);
    add(state, "planner", draft(&[], &[])).unwrap();
    add(state, "planner", draft(&[], &[2])).unwrap();
    assert_eq!(finish(state, "planner", 1), Ok(TaskState::Waiting));
    take(state, "a", none);
    tasks::fail(state, &actor("a"), None, "No", START).unwrap();

    assert_eq!(take(state, "planner", none), Some(1));
    assert_eq!(finish(state, "planner", 1).unwrap_err().code, ErrorCode::NotAccepted);
    tasks::cancel(state, &actor("planner"), TaskId(3), None, START).unwrap();
    assert_eq!(finish(state, "planner", 1), Ok(TaskState::Done));
}
