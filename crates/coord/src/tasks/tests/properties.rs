//! Random steps by people, planners, workers, the landing queue and the clock.

use std::{collections::BTreeSet, time::Duration};

use fastrand::Rng;
use keelson_model::{
    Error, LandingState, QueueEntry, Role, Task, TaskId, TaskResult, TaskState, Timestamp,
};
use keelson_records::question_key;

use super::{START, actor, draft, taker};
use crate::{
    Area, LedgerState, TaskRow, landings,
    tasks::{self, Changes, Draft, HandIn, Link, Observations, Staleness, questions},
};

const WORKERS: [&str; 4] = ["a", "b", "c", "d"];
const SCOPES: [&[&str]; 5] = [&[], &["x"], &["x/y.rs"], &["w", "v"], &["**/z.rs"]];
const QUESTIONS: [&str; 3] = ["Page size?", "page  SIZE", "log format"];

struct World {
    state: LedgerState,
    rng: Rng,
    now: Timestamp,
}

#[test]
fn the_invariants_hold_after_every_step_and_every_task_can_end() {
    let mut seen = BTreeSet::new();
    for seed in 0..60 {
        let mut world =
            World { state: LedgerState::default(), rng: Rng::with_seed(seed), now: START };
        for step in 0..200 {
            let before = world.state.clone();
            // As in the ledger, a refusal stores nothing.
            if world.step().is_err() {
                world.state = before.clone();
            }
            check(&before, &world.state, world.now)
                .unwrap_or_else(|fault| panic!("seed {seed}, step {step}: {fault}"));
            seen.extend(world.state.tasks.values().map(|row| row.task.state));
        }
        world.drain();
        let left =
            Vec::from_iter(world.state.tasks.values().filter(|row| !row.task.state.has_ended()));
        assert!(left.is_empty(), "seed {seed}: stuck for ever: {left:#?}");
    }
    assert_eq!(Vec::from_iter(seen), TaskState::ALL);
}

impl World {
    fn step(&mut self) -> Result<(), Error> {
        self.now = self.now.after(Duration::from_secs(self.rng.u64(..40)));
        let (worker, id, other) =
            (self.rng.choice(WORKERS).unwrap(), self.some_id(), self.some_id());
        let anyone = actor(if self.rng.bool() { "person" } else { worker });
        let (World { state, rng, now }, own) = (&mut *self, actor(worker));
        let now = *now;
        tasks::expire(state, now);
        match rng.u8(..24) {
            0..4 => {
                let new = Draft {
                    role: rng.choice([None, None, Some(Role::Planner)]).unwrap(),
                    parent: (rng.u8(..3) == 0).then_some(Link::Task(id)),
                    after: Vec::from_iter((rng.u8(..3) == 0).then_some(Link::Task(other))),
                    decides: Vec::from_iter(
                        rng.choice(QUESTIONS).filter(|_| rng.u8(..4) == 0).map(str::to_owned),
                    ),
                    rivals: (rng.u8(..6) == 0).then_some(2),
                    ..draft(rng.choice(SCOPES).unwrap(), &[])
                };
                let child = Draft {
                    parent: Some(Link::Draft(0)),
                    ..draft(rng.choice(SCOPES).unwrap(), &[])
                };
                tasks::add(state, &anyone, &[new, child.clone(), child][..rng.usize(1..=3)], now)
                    .map(drop)
            }
            4..10 => {
                let wanted = (rng.u8(..4) == 0).then_some(id);
                tasks::take(state, &taker(worker), (wanted, None), &Changes::default(), now)
                    .map(drop)
            }
            10..14 => self.hand_in(worker, None),
            14 => tasks::fail(state, &own, None, "No", now).map(drop),
            15 => tasks::cancel(state, &anyone, id, None, now).map(drop),
            16 => tasks::retry(state, &anyone, id, &|it| Some(it.clone()), now).map(drop),
            17 => tasks::hand(state, &own, None, &taker(rng.choice(WORKERS).unwrap()), None, now)
                .map(drop),
            18 => questions::ask(state, &own, "Which?", &[], now).map(drop),
            19 => questions::answer(
                state,
                &anyone,
                &format!("q{}", rng.u8(1..5)),
                rng.choice(["This", "land"]).unwrap(),
                now,
            )
            .map(drop),
            20 => tasks::pick(state, &anyone, id, QueueEntry::default(), now).map(drop),
            21 if rng.bool() => tasks::propose(state, &own, ("More", ""), now).map(drop),
            21 => {
                let since = tasks::find(state, id)?.task.since;
                let stale = vec![Staleness { task: id, since, reason: "it is revised".to_owned() }];
                Observations { stale, ..Observations::default() }.apply(state, None, now);
                Ok(())
            }
            _ => {
                let outcome = rng.choice([
                    LandingState::Landed,
                    LandingState::Conflict,
                    LandingState::Failed,
                ]);
                self.land_first(outcome.unwrap());
                Ok(())
            }
        }
    }

    fn some_id(&mut self) -> TaskId {
        let count = self.state.tasks.len() as u32;
        TaskId(self.rng.u32(count.saturating_sub(12)..=count))
    }

    fn hand_in(&mut self, worker: &str, id: Option<TaskId>) -> Result<(), Error> {
        let row = tasks::check_hand_in(&self.state, &actor(worker), id)?;
        let (id, resolved) = (row.task.id, row.cause.as_ref().and_then(|it| it.commit.clone()));
        let (commit, base) = (format!("{:x}", self.rng.u64(..)), "main".to_owned());
        let entry = QueueEntry {
            branch: worker.to_owned(),
            base: base.clone(),
            tip: commit.clone(),
            includes: Vec::from_iter(resolved),
            ..QueueEntry::default()
        };
        let result = TaskResult { commit, base, ..TaskResult::default() };
        let work = match self.rng.u8(..9) {
            0 => HandIn::NoChange("It is there".to_owned(), None),
            1 => HandIn::Nothing,
            2..5 => HandIn::Blocked(Box::new((entry, result)), "It is wrong".to_owned()),
            _ => HandIn::Commit(Box::new((entry, result))),
        };
        tasks::hand_in(&mut self.state, &actor(worker), id, work, None, self.now).map(drop)
    }

    fn land_first(&mut self, state: LandingState) {
        let first =
            landings::queued(&self.state).next().map(|it| QueueEntry { state, ..it.clone() });
        landings::record(&mut self.state, Vec::from_iter(first), self.now);
        tasks::follow_queue(&mut self.state, self.now);
    }

    /// Workers take what is offered and succeed. A person does only what Keelson asks for.
    fn drain(&mut self) {
        let person = actor("person");
        for _ in 0..4 * self.state.tasks.len() + 10 {
            self.now = self.now.after(Duration::from_hours(1));
            let now = self.now;
            tasks::expire(&mut self.state, now);
            self.land_first(LandingState::Landed);
            for id in Vec::from_iter(questions::open(&self.state).iter().map(|it| it.id.clone())) {
                self.attempt(|state| questions::answer(state, &person, &id, "This", now).map(drop));
            }
            let unfinished = self.state.tasks.values().filter(|row| !row.task.state.has_ended());
            for TaskRow { task, is_stale, .. } in Vec::from_iter(unfinished.cloned()) {
                let has_ended =
                    |id: &TaskId| tasks::get(&self.state, *id).unwrap().task.state.has_ended();
                if is_stale || task.waits_for.iter().any(has_ended) {
                    self.attempt(|state| {
                        tasks::cancel(state, &person, task.id, None, now).map(drop)
                    });
                } else if task.state == TaskState::Review {
                    self.attempt(|state| {
                        tasks::pick(state, &person, task.id, QueueEntry::default(), now).map(drop)
                    });
                }
            }
            if let Ok(id) =
                tasks::take(&mut self.state, &taker("last"), (None, None), &Changes::default(), now)
            {
                self.attempt(|state| {
                    tasks::hand_in(state, &actor("last"), id, HandIn::Nothing, None, now).map(drop)
                });
            }
        }
    }

    fn attempt(&mut self, change: impl FnOnce(&mut LedgerState) -> Result<(), Error>) {
        let mut changed = self.state.clone();
        if change(&mut changed).is_ok() {
            check(&self.state, &changed, self.now).unwrap();
            self.state = changed;
        }
    }
}

/// Judges by a scan of every row, and so also tests the indexes.
fn check(before: &LedgerState, state: &LedgerState, now: Timestamp) -> Result<(), String> {
    let require = |holds: bool, rule: &str, task: &Task| {
        if holds { Ok(()) } else { Err(format!("{rule}: {task:#?}")) }
    };
    let task_of = |id: TaskId| &tasks::get(state, id).unwrap().task;
    for TaskRow { task: old, .. } in before.tasks.values() {
        let new = &tasks::get(state, old.id).ok_or("a task is lost")?.task;
        let is_final = old.state.has_succeeded() && old.added_by.is_some();
        require(!is_final || new.state == old.state, "a success is final", new)?;
        let is_leased = old.expires_at > Some(now) && new.state == TaskState::Running;
        require(!is_leased || new.attempts == old.attempts, "a leased task is not taken", new)?;
    }
    let (mut questions, offered) =
        (BTreeSet::new(), Vec::from_iter(tasks::ready(state).map(|it| it.task.id)));
    for row @ TaskRow { task, .. } in state.tasks.values() {
        require(task.is_ready() == offered.contains(&task.id), "what is ready is offered", task)?;
        require(task.expires_at.is_some() == row.holder().is_some(), "a holder has a lease", task)?;
        if task.state.has_ended() {
            continue;
        }
        let line = [row].into_iter().chain(tasks::ancestors(state, row));
        let is_free =
            line.flat_map(|it| &it.task.after).all(|&id| task_of(id).state.has_succeeded());
        require(is_free == task.waits_for.is_empty(), "it waits for just its predecessors", task)?;
        require(is_free || !task.state.is_under_way(), "nothing starts too early", task)?;
        require(
            task.decides.iter().all(|it| questions.insert(question_key(it))),
            "one decider",
            task,
        )?;
        let has_children = tasks::children(state, task.id).any(|it| !it.task.state.has_ended());
        require(task.state != TaskState::Waiting || has_children, "it waits for something", task)?;
        let is_asked = questions::open(state).iter().any(|it| it.task == Some(task.id));
        require(
            (task.state == TaskState::Blocked) == (is_asked || row.is_stale),
            "it is blocked for a reason",
            task,
        )?;
    }
    if !landings::queued(state).is_sorted_by(|a, b| a.position < b.position) {
        return Err("the queue lists each entry once, in order".to_owned());
    }
    for claim in state.live_claims(now) {
        let task = task_of(claim.task.unwrap());
        require(
            task.state.is_under_way() && task.worker.as_ref() == Some(&claim.worker),
            "a claim is its holder's",
            task,
        )?;
        let meets = |it: &&keelson_model::Claim| {
            it.worker != claim.worker && Area::of(it).overlaps(&Area::of(claim))
        };
        let mut others = state.live_claims(now).filter(meets);
        require(
            others.all(|it| state.are_rivals(&it.worker, &claim.worker)),
            "only rivals share a path",
            task,
        )?;
    }
    Ok(())
}
