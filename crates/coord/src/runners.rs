//! The processes that work on one run, at most one in each clone. One of them lands for all.

use std::{collections::BTreeMap, time::Duration};

use keelson_model::{
    Budget, Error, QueueEntry, TaskId, Timestamp,
    request::{Action, RunStatus},
};

use crate::{LedgerState, Runner, claims, tasks::runs};

const RUNS_KEPT: Duration = Duration::from_hours(30 * 24);

/// Adds `runner` to the run that others are at work on, or else begins its own. Returns the run's id.
///
/// `shares_work` says that it pushes its branches and its landings, so that others can build on them.
pub fn join(
    state: &mut LedgerState,
    id: &str,
    runner: Runner,
    (budget, shares_work): (Budget, bool),
    now: Timestamp,
) -> Result<String, Error> {
    // The caller has this clone's lock, so an earlier runner here is dead.
    state.runners.retain(|_, it| it.expires_at > now && it.checkout.is_in_another_clone());
    let run = match state.runners.values().next() {
        Some(other) if !shares_work => {
            return Err(Error::failed(format!(
                "a run is at work on `{}` with this ledger. Several runners need one remote: set \
                 `push = true` under `[land]` in keelson.toml",
                other.machine
            )));
        }
        Some(other) => other.run.clone(),
        None => {
            // A runner that is only cut off must find its budget when it returns.
            state.runs.retain(|_, run| now.since(run.started_at) < RUNS_KEPT);
            state.runs.put(id, RunStatus { budget, started_at: now, ..RunStatus::default() });
            id.to_owned()
        }
    };
    renew(state, id, Runner { run: run.clone(), ..runner }, now);
    Ok(run)
}

/// Stores a sign of life. It gets the landing lease if `runner` asks for that, and no other has it.
pub fn renew(state: &mut LedgerState, id: &str, mut runner: Runner, now: Timestamp) {
    let is_taken =
        |(other, it): (&str, &Runner)| other != id && it.is_lander && it.expires_at > now;
    runner.is_lander &= !state.runners.iter().any(is_taken);
    let lease = Duration::from_millis(runner.lease_ms);
    runner.expires_at = match state.runners.get(id).map(|it| it.expires_at) {
        Some(at) if !claims::is_worth_renewing(at, lease, now) => at,
        _ => now.after(lease),
    };
    // It was cut off for so long that the others took the run for finished.
    state.runs.update(&runner.run, |run| run.has_ended = false);
    state.runners.put(id, runner);
}

/// The run ends with its last runner.
pub fn leave(state: &mut LedgerState, id: &str, now: Timestamp) {
    let Some(run) = state.runners.get(id).map(|it| it.run.clone()) else { return };
    state.runners.remove(id);
    if live(state, now).all(|it| it.run != run) {
        state.runs.update(&run, |run| run.has_ended = true);
    }
}

pub fn live(state: &LedgerState, now: Timestamp) -> impl Iterator<Item = &Runner> {
    state.runners.values().filter(move |it| it.expires_at > now)
}

/// Tells which entries this clone is to land. `pushes` says that landings go to a remote.
///
/// The lease only spares several clones from checking one branch. Should two land it at once, the
/// remote takes the first push, and the other finds nothing left to do.
pub fn lands_here(
    state: &LedgerState,
    pushes: bool,
    now: Timestamp,
) -> impl Fn(&QueueEntry) -> bool + use<> {
    let is_pooled = pushes && state.is_shared;
    let has_turn = !live(state, now).any(|it| it.is_lander && it.checkout.is_in_another_clone());
    move |entry| match is_pooled && runs::task_of(&entry.branch).is_some() {
        true => has_turn,
        false => !entry.checkout.is_in_another_clone(),
    }
}

/// For each task that a runner in another clone works on, its machine and its agent's last action.
pub fn agents_elsewhere(
    state: &LedgerState,
    now: Timestamp,
) -> BTreeMap<TaskId, (&str, Option<&Action>)> {
    let runners = live(state, now).filter(|it| it.checkout.is_in_another_clone());
    let agents = runners.flat_map(|runner| {
        runner.agents.iter().map(|(&id, action)| (id, (&*runner.machine, action.as_ref())))
    });
    agents.collect()
}

#[cfg(test)]
mod tests {
    use keelson_model::{CheckoutId, CloneId};

    use super::*;

    fn elsewhere(machine: &str) -> Runner {
        Runner {
            machine: machine.to_owned(),
            checkout: CheckoutId::worktree(&format!("{}main", CloneId::new(machine))),
            lease_ms: 100,
            is_lander: true,
            ..Runner::default()
        }
    }

    #[test]
    fn runners_share_a_run_and_the_lease_passes_on_when_its_holder_falls_silent() {
        let mut state = LedgerState::default();
        let mut enter = |id, shares| {
            join(&mut state, id, elsewhere(id), (Budget::default(), shares), Timestamp(0))
        };
        assert_eq!([enter("a", true), enter("b", true)].map(Result::unwrap), ["a", "a"]);
        assert!(enter("c", false).unwrap_err().message.contains("at work on `a`"));

        let mut beat = |id, at| {
            renew(&mut state, id, Runner { run: "a".to_owned(), ..elsewhere(id) }, Timestamp(at));
            state.runners.get(id).unwrap().is_lander
        };
        assert_eq!([beat("b", 99), beat("b", 100), beat("a", 101)], [false, true, false]);

        let ends = ["a", "b"].map(|id| {
            leave(&mut state, id, Timestamp(102));
            state.runs.get("a").unwrap().has_ended
        });
        assert_eq!(ends, [false, true]);
    }
}
