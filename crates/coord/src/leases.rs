//! What claims and freezes share: each lasts for a time, and its holder is told when that runs out.

use std::time::Duration;

use keelson_model::{CheckoutId, Claim, Finding, Freeze, Rule, Timestamp};
use keelson_records::shell_command;

use crate::{LedgerState, NoticeDraft, table::IndexKey, tasks};

/// Two processes that read one clock can seem to differ by this much.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);

/// Cuts each lease to its length from now. A longer one was written under a clock that was ahead.
pub fn shorten_overlong(state: &mut LedgerState, now: Timestamp) {
    let future = IndexKey::RenewedAt(now.after(CLOCK_TOLERANCE));
    let overlong: Vec<_> =
        state.claims.find_onwards(future).map(|(key, _)| key.to_owned()).collect();
    for key in overlong {
        state.claims.update(&key, |claim| claim.expires_at = now.after(claim.ttl()));
    }

    let end = |freeze: &Freeze| now.after(Duration::from_millis(freeze.ttl_ms));
    let overlong =
        state.live_freezes(now).filter(|it| it.expires_at > end(it).after(CLOCK_TOLERANCE));
    for path in overlong.map(|freeze| freeze.path.clone()).collect::<Vec<_>>() {
        state.freezes.update(&path, |freeze| {
            (freeze.frozen_at, freeze.expires_at) = (freeze.frozen_at.min(now), end(freeze));
        });
    }
}

/// When the first live lease runs out. It visits every one.
pub fn next_expiry(state: &LedgerState, now: Timestamp) -> Option<Timestamp> {
    let claims = state.live_claims(now).map(|claim| claim.expires_at);
    let freezes = state.live_freezes(now).map(|freeze| freeze.expires_at);
    claims.chain(freezes).chain(tasks::next_expiry(state, now)).min()
}

/// A notice for each lease of this clone that has run out. It visits every one.
pub fn expiry_notices(state: &LedgerState, now: Timestamp) -> Vec<NoticeDraft> {
    let is_here = CheckoutId::is_worktree_here;
    // A task's worker is told of the task instead.
    let claims = state.claims.values().filter(|it| !it.is_live(now) && it.task.is_none());
    let claims = claims.filter(|it| is_here(&it.checkout));
    let has_run_out =
        |freeze: &&Freeze| !freeze.is_lifted && !freeze.was_ended() && freeze.expires_at <= now;
    let freezes = state.freezes.values().filter(has_run_out).filter(|it| is_here(&it.checkout));
    claims.map(claim_expired).chain(freezes.map(freeze_expired)).collect()
}

pub(crate) fn claim_topic(claim: &Claim) -> String {
    format!("claim {} {}", claim.pattern, claim.expires_at.0)
}

fn claim_expired(claim: &Claim) -> NoticeDraft {
    let Claim { worker, pattern, taken_by, .. } = claim;
    let (sequel, help) = match taken_by {
        Some(other) => (
            format!(", and `{other}` has since claimed some or all of it"),
            format!("run `keelson status`, and agree with `{other}` before you edit there"),
        ),
        None => (
            String::new(),
            format!(
                "if you still work there, run `{}` so that others are warned again",
                shell_command("keelson claim", &[pattern], "")
            ),
        ),
    };
    let message = format!("your claim on `{pattern}` expired while you were inactive{sequel}");
    NoticeDraft::new(expired(message, help), &claim_topic(claim), "keelson", worker)
}

fn freeze_expired(Freeze { path, splitter, expires_at, .. }: &Freeze) -> NoticeDraft {
    let message = format!("the freeze of `{path}` has expired, so others can edit it again");
    let again = shell_command("keelson freeze", &[path], "--why TEXT");
    let help = format!("if you are still splitting it, run `{again}`");
    NoticeDraft::new(
        expired(message, help),
        &format!("freeze {path} {}", expires_at.0),
        "keelson",
        splitter,
    )
}

fn expired(message: String, help: String) -> Finding {
    Finding { help: Some(help), ..Finding::new(Rule::LeaseExpired, &[], message, Vec::new()) }
}
