//! What holds after any sequence of steps.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use keelson_model::{Claim, Timestamp, WorkerId};

use super::{TTL_MS, claim, freeze, minute};
use crate::{Area, Glob, Group, LedgerState, StoredRow, Territory, claims, freezes, leases};

const WORKERS: [&str; 4] = ["a", "b", "c", "d"];
const GLOBS: [&str; 9] =
    ["x", "x/y", "x/y/z.rs", "xy", "x/*/z.rs", "**/z.rs", "{x,w}/v", "w", "*.md"];
const PATHS: [&str; 5] = ["x/y/z.rs", "xy/a.rs", "w/v/z.rs", "a.md", "v.rs"];

/// Takes one step, and holds each answer against a scan of every row.
fn step(state: &mut LedgerState, rng: &mut Rng, now: Timestamp) {
    let worker = WorkerId::from(rng.choice(WORKERS).unwrap());
    let (glob, path) = (rng.choice(GLOBS).unwrap(), rng.choice(PATHS).unwrap());
    let before = state.clone();
    let is_granted = match rng.u8(..8) {
        0..3 => {
            let area = Territory::of_glob(glob).unwrap().area();
            let is_obstacle = |it: &Claim| {
                it.worker != worker
                    && !before.are_rivals(&worker, &it.worker)
                    && Area::of(it).overlaps(&area)
            };
            let is_granted = claim(state, &worker, glob, now).is_ok();
            assert_eq!(is_granted, !before.live_claims(now).any(is_obstacle));
            is_granted
        }
        3 => claims::release(state, &worker, &[vec![glob.to_owned()]], now).is_ok(),
        4 => {
            let group = rng.choice([None, Some("one"), Some("two")]).unwrap();
            claims::compete(state, &worker, group.map(|it| Group(it.into())), now);
            true
        }
        5 => {
            let is_granted = freeze(state, &worker, path, now).is_ok();
            assert_eq!(
                is_granted,
                before.live_freeze(path, now).is_none_or(|it| it.splitter == worker)
            );
            is_granted
        }
        6 => freezes::thaw(state, &path.into(), &worker, rng.bool(), now).is_ok(),
        _ => {
            claims::renew_for_worker(state, &worker, now);
            true
        }
    };
    assert!(is_granted || *state == before, "a refusal changed the state");
    let covers = |it: &&Claim| Area::of(it).closeness(&Glob::path(path)).is_some();
    assert_eq!(state.claims_on(path, now), Vec::from_iter(state.live_claims(now).filter(covers)));
}

#[test]
fn only_rivals_ever_hold_one_path() {
    let (mut rng, mut shared) = (Rng::with_seed(15), 0);
    let (mut state, mut now) = (LedgerState::default(), minute(0));
    for _ in 0..3_000 {
        now = now.after(Duration::from_secs(rng.u64(..90)));
        step(&mut state, &mut rng, now);
        for a in state.live_claims(now) {
            let others = state.live_claims(now).filter(|b| b.worker != a.worker);
            for b in others.filter(|b| Area::of(a).overlaps(&Area::of(b))) {
                assert!(state.are_rivals(&a.worker, &b.worker), "{a:?} overlaps {b:?}");
                shared += 1;
            }
        }
    }
    assert!(shared > 100, "rivals shared a path only {shared} times");
}

#[test]
fn no_wrong_clock_makes_a_lease_outlast_its_length() {
    let (mut rng, mut state) = (Rng::with_seed(16), LedgerState::default());
    for elapsed in 0..2_000 {
        let now = minute(elapsed);
        let error = if rng.u8(..4) == 0 { rng.u64(..100_000) } else { 0 };
        step(&mut state, &mut rng, minute(elapsed + error));
        leases::shorten_overlong(&mut state, now);
        let end = now.after(Duration::from_millis(TTL_MS));
        assert_eq!(leases::next_expiry(&state, end), None);
    }
}

#[test]
fn the_written_rows_are_the_state() {
    let (mut rng, mut state) = (Rng::with_seed(17), LedgerState::default());
    let (mut follower, mut stored) = (LedgerState::default(), BTreeMap::new());
    for elapsed in 0..1_000 {
        step(&mut state, &mut rng, minute(elapsed));
        for row in state.take_changes() {
            follower.load(&row).unwrap();
            stored.insert((row.kind.clone(), row.key.clone()), row);
        }
        assert_eq!(follower, state);
    }
    let mut reopened = LedgerState::default();
    stored.values().try_for_each(|row: &StoredRow| reopened.load(row)).unwrap();
    assert_eq!(reopened, state);
}
