//! What the landing queue tells workers.

use keelson_model::{Finding, LandingState, QueueEntry, Rule};
use keelson_records::shell_command;

use crate::{LedgerState, NoticeDraft, landings};

/// For each branch that cannot land, to its worker and to whoever queued it. It visits every row.
pub fn landing_notices(state: &LedgerState) -> Vec<NoticeDraft> {
    let mut notices = Vec::new();
    // A task's worker hears through its task that a landing has ended.
    let is_told = |it: &&QueueEntry| {
        !it.checkout.is_in_another_clone()
            && (it.task.is_none() || it.state == LandingState::Queued)
    };
    for entry in state.landings.values().filter(is_told) {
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
        let topic = format!("{} {} {}", landings::key(entry), entry.tip, entry.since.0);
        for worker in [owner].into_iter().chain((queued_by != owner).then_some(queued_by)) {
            notices.push(NoticeDraft::new(finding.clone(), &topic, queued_by, worker));
        }
    }
    notices
}
