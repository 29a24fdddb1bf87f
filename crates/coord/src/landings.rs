//! The landing queue: a branch is queued at one commit, may wait, and ends in one of four states.

use std::time::Duration;

use keelson_model::{Error, ErrorCode, Finding, LandingState, QueueEntry, Rule, Timestamp};
use keelson_records::shell_command;

use crate::{LedgerState, NoticeDraft, table::IndexKey};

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

/// Stores what became of each, unless it was cancelled or queued at another commit meanwhile. It
/// visits every row.
pub fn record(state: &mut LedgerState, outcomes: Vec<QueueEntry>, now: Timestamp) {
    for outcome in outcomes {
        if is_current(state, &outcome) {
            state.landings.update(&key(&outcome), |entry| {
                (entry.state, entry.commit) = (outcome.state, outcome.commit);
                (entry.reason, entry.waits_for) = (outcome.reason, outcome.waits_for);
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
    state.landings.find_from(IndexKey::Position(0)).map(|(.., entry)| entry)
}

/// The row for the same branch and base.
pub fn find<'a>(state: &'a LedgerState, entry: &QueueEntry) -> Option<&'a QueueEntry> {
    state.landings.get(&key(entry))
}

/// Whether it is still queued, at the same commit.
pub fn is_current(state: &LedgerState, entry: &QueueEntry) -> bool {
    find(state, entry).is_some_and(|it| it.state == LandingState::Queued && it.tip == entry.tip)
}

/// For each branch that cannot land, to its worker and to whoever queued it. It visits every row.
pub fn notices(state: &LedgerState) -> Vec<NoticeDraft> {
    let mut notices = Vec::new();
    for entry in state.landings.values().filter(|it| !it.checkout.is_in_another_clone()) {
        let (QueueEntry { branch, base, owner, queued_by, .. }, Some(reason)) =
            (entry, &entry.reason)
        else {
            continue;
        };
        let again = shell_command("keelson land", &[branch], "");
        let (news, help) = match entry.state {
            LandingState::Queued => {
                ("is waiting to land", format!("once that is done, run `{again}`"))
            }
            LandingState::Conflict | LandingState::Failed => {
                ("did not land", format!("commit a fix, and run `{again}`"))
            }
            LandingState::Landed | LandingState::PullRequest => continue,
        };
        let (message, notes) = (
            format!("`{branch}` {news} on `{base}`:"),
            reason.lines().map(str::to_owned).collect(),
        );
        let finding = Finding {
            notes,
            help: Some(help),
            ..Finding::new(Rule::NotLanded, &[], message, Vec::new())
        };
        let topic = format!("{} {} {}", key(entry), entry.tip, entry.since.0);
        for worker in [owner].into_iter().chain((queued_by != owner).then_some(queued_by)) {
            notices.push(NoticeDraft::new(finding.clone(), &topic, queued_by, worker));
        }
    }
    notices
}

/// Git allows no tab in a branch's name.
fn key(entry: &QueueEntry) -> String {
    format!("{}\t{}", entry.base, entry.branch)
}
