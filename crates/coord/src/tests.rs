//! The rules, one case at a time and then under random sequences of steps.

mod properties;

use std::{sync::Arc, time::Duration};

use keelson_model::{
    CheckoutId, Claim, Error, ErrorCode, Finding, Freeze, RelPath, Rule, Timestamp, stable_id,
};
use serde_json::{Value, json};

use crate::{
    LedgerState, NoticeDraft, Outbox, StoredRow, Territory,
    claims::{self, Claimant},
    freezes, leases,
    notices::{self, Derived},
    presence,
    worktrees::{Worktree, WorktreeChanges, Worktrees},
};

const TTL_MS: u64 = 600_000;

fn minute(minutes: u64) -> Timestamp {
    Timestamp(1_000_000_000 + minutes * 60_000)
}

/// Each worker has a worktree of its own name.
fn claim(
    state: &mut LedgerState,
    worker: &str,
    glob: &str,
    now: Timestamp,
) -> Result<Vec<Claim>, Error> {
    let claimant = Claimant {
        worker: worker.into(),
        checkout: CheckoutId::worktree(worker),
        follows_branch: true,
    };
    claims::grant(state, &claimant, vec![Territory::of_glob(glob).unwrap()], TTL_MS, now)
}

fn freeze(
    state: &mut LedgerState,
    worker: &str,
    path: &str,
    now: Timestamp,
) -> Result<Freeze, Error> {
    let draft = Freeze {
        path: path.into(),
        splitter: worker.into(),
        frozen_by: worker.into(),
        checkout: CheckoutId::worktree(worker),
        ttl_ms: TTL_MS,
        ..Freeze::default()
    };
    freezes::freeze(state, draft, false, now)
}

fn worktree(id: &str, branch: &str, added_at: Timestamp) -> Worktree {
    Worktree {
        id: CheckoutId::worktree(id),
        added_at,
        default_name: branch.into(),
        is_on_base: false,
        idle_after: Duration::from_hours(24),
    }
}

/// Reconciles in a clone with one worktree, `a`, which is on `branch`.
fn reconcile(state: &mut LedgerState, branch: &str, topics: &[&str], now: Timestamp) {
    let draft = |topic: &&str| {
        let finding = Finding::new(Rule::UpstreamBreak, &[], topic.to_string(), Vec::new());
        NoticeDraft::new(finding, topic, "author", branch)
    };
    let notices = topics.iter().map(draft).chain(leases::expiry_notices(state, now)).collect();
    let derived = Derived {
        outbox: Outbox { notices, ..Outbox::default() },
        worktrees: Arc::new([worktree("a", branch, minute(0))].into_iter().collect()),
        local_workers: [branch.into()].into_iter().collect(),
        frozen_edits: Vec::new(),
        read_at: Some(now),
    };
    derived.apply(state, now);
}

fn messages(state: &LedgerState, worker: &str) -> Vec<String> {
    state.inbox(worker).into_iter().map(|it| it.message.lines().take(1).collect()).collect()
}

fn load(state: &mut LedgerState, kind: &str, key: &str, json: &Value) -> serde_json::Result<()> {
    state.load(&StoredRow { kind: kind.into(), key: key.into(), json: Some(json.to_string()) })
}

#[test]
fn a_worker_is_told_that_its_claim_expired_and_who_has_it_now() {
    let mut state = LedgerState::default();
    claim(&mut state, "a", "pager", minute(0)).unwrap();
    assert_eq!(
        claim(&mut state, "b", "pager/src", minute(9)).unwrap_err().code,
        ErrorCode::ClaimHeld
    );
    reconcile(&mut state, "a", &[], minute(11));
    assert_eq!(messages(&state, "a"), ["your claim on `pager` expired while you were inactive"]);

    claim(&mut state, "b", "pager/src", minute(12)).unwrap();
    reconcile(&mut state, "a", &[], minute(13));
    assert!(messages(&state, "a")[0].contains("`b` has since claimed"));
    assert_eq!(
        state.claims_of("a", minute(5)).count(),
        0,
        "a clock that goes back revives nothing"
    );

    let id = state.inbox("a")[0].id.clone();
    notices::acknowledge(&mut state, &"a".into(), id.as_str()).unwrap();
    reconcile(&mut state, "a", &[], minute(14));
    assert_eq!((state.claims.len(), state.inbox("a").len()), (1, 0));
}

#[test]
fn only_a_freeze_that_runs_out_is_a_notice() {
    let mut state = LedgerState::default();
    for path in ["thawed.rs", "left.rs"] {
        freeze(&mut state, "a", path, minute(0)).unwrap();
    }
    let path = RelPath::from("thawed.rs");
    let refusal = freezes::thaw(&mut state, &path, &"b".into(), false, minute(1)).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NotHolder);
    assert_eq!(freezes::thaw(&mut state, &path, &"a".into(), false, minute(1)), Ok(true));
    reconcile(&mut state, "a", &[], minute(11));
    let expired = "the freeze of `left.rs` has expired, so others can edit it again";
    assert_eq!(messages(&state, "a"), [expired]);
}

#[test]
fn extending_a_freeze_excuses_no_later_edit() {
    let mut state = LedgerState::default();
    let first = freeze(&mut state, "a", "big.rs", minute(0)).unwrap();
    let exempt = [(CheckoutId::worktree("b"), "b".into())].into();
    let second = freezes::freeze(&mut state, Freeze { exempt, ..first }, false, minute(5)).unwrap();
    assert_eq!(
        (second.frozen_at, second.expires_at, second.exempt.len()),
        (minute(0), minute(15), 0)
    );
}

#[test]
fn a_renewal_alters_no_finding_and_a_new_lease_does() {
    let mut state = LedgerState::default();
    claim(&mut state, "a", "pager", minute(0)).unwrap();
    let revision = state.revision();
    claims::renew_for_worker(&mut state, &"a".into(), minute(9));
    assert_eq!(
        (state.revision(), leases::next_expiry(&state, minute(9))),
        (revision, Some(minute(19)))
    );
    claim(&mut state, "a", "pager", minute(20)).unwrap();
    assert!(state.revision() > revision);
}

#[test]
fn rows_end_only_when_git_says_that_their_worktree_is_gone() {
    let mut state = LedgerState::default();
    let visible: Worktrees = [worktree("a", "a", minute(0))].into_iter().collect();
    let changes = WorktreeChanges::find(&state, &visible, |_| Err(()));
    changes.around(&mut state, |_| {});
    assert!(!state.has_changes(), "looking writes nothing");
    changes.around(&mut state, |state| claim(state, "a", "pager", minute(1))).unwrap();
    freeze(&mut state, "a", "big.rs", minute(1)).unwrap();

    let leases_after = |answer: Result<Option<Timestamp>, ()>| {
        let mut state = state.clone();
        WorktreeChanges::find(&state, &Worktrees::default(), |_| answer).around(&mut state, |_| {});
        state.live_claims(minute(2)).count() + state.live_freezes(minute(2)).count()
    };
    assert_eq!(leases_after(Ok(Some(minute(0)))), 2, "it is only out of sight");
    assert_eq!(leases_after(Err(())), 2, "git cannot say");
    assert_eq!(leases_after(Ok(None)), 0, "it was removed");
    assert_eq!(leases_after(Ok(Some(minute(2)))), 0, "another has its name");

    // A second process that saw the same removal must not end the new worktree's claim.
    let replaced =
        WorktreeChanges::find(&state, &Worktrees::default(), |_| Ok::<_, ()>(Some(minute(2))));
    replaced.around(&mut state, |state| claim(state, "a", "wal", minute(3))).unwrap();
    replaced.around(&mut state, |_| {});
    assert_eq!(state.claims.len(), 1);
}

#[test]
fn claims_and_acknowledgements_follow_a_renamed_branch() {
    let mut state = LedgerState::default();
    claim(&mut state, "a", "pager", minute(0)).unwrap();
    reconcile(&mut state, "a", &["pages"], minute(1));
    let id = state.inbox("a")[0].id.clone();
    notices::acknowledge(&mut state, &"a".into(), id.as_str()).unwrap();

    let renamed = worktree("a", "renamed", minute(0));
    let all = [renamed.clone()].into_iter().collect();
    presence::arrive(&mut state, &"renamed".into(), &renamed, &all, minute(2));
    reconcile(&mut state, "renamed", &["pages"], minute(2));
    assert_eq!(
        (state.claims_of("renamed", minute(2)).count(), state.inbox("renamed").len()),
        (1, 0)
    );
}

#[test]
fn an_acknowledgement_of_schema_1_is_found_by_its_id() {
    let (mut state, id) = (LedgerState::default(), stable_id(["upstream-break", "pages", "a"]));
    let notice =
        json!({"id": id, "rule": "upstream-break", "from": "", "message": "", "locations": []});
    let row =
        json!({"worker": "a", "notice": notice, "created_at": minute(0), "acknowledged": true});
    load(&mut state, "notices", &id, &row).unwrap();
    reconcile(&mut state, "a", &["pages", "other"], minute(1));
    assert_eq!(messages(&state, "a"), ["other"]);
    assert_eq!(state.notices.get(&id).unwrap().topic.as_deref(), Some("pages"));
}

#[test]
fn what_a_newer_release_wrote_is_kept() {
    let mut state = LedgerState::default();
    let mut stored = json!(claim(&mut state, "a", "pager", minute(0)).unwrap()[0]);
    stored["priority"] = json!({"level": 7});
    load(&mut state, "claims", "a\tpager", &stored).unwrap();
    load(&mut state, "sites", "pages/1", &json!("waived")).unwrap();
    state.take_changes();

    claims::renew_for_worker(&mut state, &"a".into(), minute(5));
    state.sites.put_if_absent("pages/1", keelson_model::SiteMark::Unmigrated);
    let [written] = &state.take_changes()[..] else { panic!("only the claim has changed") };
    stored["expires_at"] = json!(minute(15));
    assert_eq!(written.json.as_ref().unwrap().parse::<Value>().unwrap(), stored);

    assert!(
        load(&mut state, "claims", "b\twal", &json!({"worker": "b"})).is_err(),
        "that is damage"
    );
}
