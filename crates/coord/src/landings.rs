//! The landing queue: a branch is queued at one commit, may wait, and ends in one of four states.

use std::time::Duration;

use keelson_model::{Error, ErrorCode, LandingState, QueueEntry, Timestamp};

use crate::{
    LedgerState,
    table::{IndexKey, keys},
};

const ENDED_KEPT: Duration = Duration::from_hours(7 * 24);
/// Of those that have landed. A swarm lands far more in a week than anyone would read.
const MAX_LANDED_KEPT: usize = 2_000;

/// A branch keeps its place and its approval only if it is queued at the same commit.
pub fn enqueue(
    state: &mut LedgerState,
    drafts: Vec<QueueEntry>,
    now: Timestamp,
) -> Vec<QueueEntry> {
    let last = queued(state).last().map_or(0, |entry| entry.position);
    let add = |(draft, position): (QueueEntry, u64)| {
        let mut entry = QueueEntry { position, since: now, ..draft };
        if let Some(earlier) = find(state, &entry).filter(|it| it.tip == entry.tip) {
            entry.is_approved |= earlier.is_approved;
            entry.why = entry.why.or(earlier.why.clone());
            entry.task = entry.task.or(earlier.task);
            entry.includes.extend(earlier.includes.iter().cloned());
            entry.includes.sort();
            entry.includes.dedup();
            if earlier.state == LandingState::Queued {
                (entry.position, entry.since) = (earlier.position, earlier.since);
                entry.queued_by = earlier.queued_by.clone();
            }
        }
        state.landings.put(&key(&entry), entry.clone());
        entry
    };
    drafts.into_iter().zip(last + 1..).map(add).collect()
}

/// It visits every row.
pub fn cancel(state: &mut LedgerState, branches: &[String]) -> Result<(), Error> {
    for branch in branches {
        let is_it =
            |entry: &QueueEntry| entry.branch == *branch && entry.state != LandingState::Landed;
        if !state.landings.values().any(is_it) {
            return Err(Error::new(
                ErrorCode::NotQueued,
                format!(
                    "`{branch}` is not in the landing queue: `keelson land --list` shows the queue"
                ),
            ));
        }
        state.landings.retain(|_, entry| !is_it(entry));
    }
    Ok(())
}

/// Returns the base. It visits every queued entry.
pub fn approve(state: &mut LedgerState, branch: &str, tip: &str) -> Result<String, Error> {
    let refusal = |fact: String| {
        Error::new(ErrorCode::NotQueued, format!("`{branch}` {fact}, so nothing was approved"))
    };
    let entry = queued(state).find(|it| it.branch == branch).cloned();
    let entry = entry.ok_or_else(|| refusal("is no longer in the landing queue".to_owned()))?;
    if entry.tip != tip {
        return Err(refusal(format!(
            "has been queued again since you looked, at commit {:.7}",
            entry.tip
        )));
    }
    state.landings.update(&key(&entry), |entry| (entry.is_approved, entry.reason) = (true, None));
    Ok(entry.base)
}

/// Takes out the entries whose tip is `commit`, unless they have landed.
pub(crate) fn withdraw(state: &mut LedgerState, commit: &str) {
    let holding = state.landings.find(IndexKey::Commit(commit.into()));
    for key in keys(holding.filter(|(_, it)| it.tip == commit && it.state != LandingState::Landed))
    {
        state.landings.remove(&key);
    }
}

/// Notes that `commit` is on the base, for the entries that had given up on it.
pub(crate) fn note_landed(
    state: &mut LedgerState,
    commit: &str,
    landed: Option<&str>,
    now: Timestamp,
) {
    let has_given_up =
        |it: &QueueEntry| !matches!(it.state, LandingState::Queued | LandingState::Landed);
    let holding = state.landings.find(IndexKey::Commit(commit.into()));
    for key in keys(holding.filter(|(_, it)| it.tip == commit && has_given_up(it))) {
        state.landings.update(&key, |entry| {
            (entry.state, entry.reason, entry.since) = (LandingState::Landed, None, now);
            entry.commit = Some(landed.unwrap_or(commit).to_owned());
        });
    }
}

/// Stores what became of each, unless it was cancelled or queued at another commit meanwhile. It
/// visits every row.
pub fn record(state: &mut LedgerState, outcomes: Vec<QueueEntry>, now: Timestamp) {
    for outcome in outcomes {
        if is_current(state, &outcome) {
            for included in
                outcome.includes.iter().filter(|_| outcome.state == LandingState::Landed)
            {
                note_landed(state, included, outcome.commit.as_deref(), now);
            }
            state.landings.update(&key(&outcome), |entry| {
                (entry.state, entry.commit) = (outcome.state, outcome.commit);
                (entry.reason, entry.waits_for) = (outcome.reason, outcome.waits_for);
                (entry.conflicts, entry.conflicts_with) =
                    (outcome.conflicts, outcome.conflicts_with);
                if entry.state != LandingState::Queued {
                    entry.since = now;
                }
            });
        }
    }
    let landed = state.landings.values().filter(|it| it.state == LandingState::Landed);
    let mut times = Vec::from_iter(landed.map(|it| it.since));
    times.sort_unstable();
    // Whoever waits for a branch must still find it.
    let oldest_kept = times.iter().rev().nth(MAX_LANDED_KEPT).copied().unwrap_or_default();
    state.landings.retain(|_, entry| match entry.state {
        LandingState::Queued => true,
        LandingState::Landed if entry.since < oldest_kept => {
            now.since(entry.since) < Duration::from_mins(1)
        }
        _ => now.since(entry.since) < ENDED_KEPT,
    });
}

/// For every base, in order.
pub fn queued(state: &LedgerState) -> impl Iterator<Item = &QueueEntry> {
    state.landings.find_onwards(IndexKey::Position(0)).map(|(_, entry)| entry)
}

/// The row for the same branch and base.
pub fn find<'a>(state: &'a LedgerState, entry: &QueueEntry) -> Option<&'a QueueEntry> {
    state.landings.get(&key(entry))
}

pub fn of_branch<'a>(state: &'a LedgerState, base: &str, branch: &str) -> Option<&'a QueueEntry> {
    state.landings.get(&branch_key(base, branch))
}

/// The entry with which `commit` has landed.
pub fn landed_with<'a>(state: &'a LedgerState, commit: &str) -> Option<&'a QueueEntry> {
    let holding = state.landings.find(IndexKey::Commit(commit.into()));
    holding.map(|(_, entry)| entry).find(|entry| entry.state == LandingState::Landed)
}

/// Whether it is still queued, at the same commit.
pub fn is_current(state: &LedgerState, entry: &QueueEntry) -> bool {
    find(state, entry).is_some_and(|it| it.state == LandingState::Queued && it.tip == entry.tip)
}

pub(crate) fn key(entry: &QueueEntry) -> String {
    branch_key(&entry.base, &entry.branch)
}

/// Git allows no tab in a branch's name.
fn branch_key(base: &str, branch: &str) -> String {
    format!("{base}\t{branch}")
}
