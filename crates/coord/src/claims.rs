//! A claim is granted, renewed, and then released or left to expire.
//!
//! No two live claims overlap, unless they are one worker's or belong to rivals, or one's
//! holder has lent a part of it to the other's.

use std::time::Duration;

use keelson_model::{CheckoutId, Claim, Error, ErrorCode, Timestamp, WorkerId, list};
use keelson_records::{shell_command, shell_option};

use crate::{
    Area, Group, LedgerState, Territory,
    state::claim_key,
    table::{IndexKey, keys},
};

/// A renewal that would gain less than this, or than a tenth of the lease, is not worth a write.
const RENEWAL_STEP: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Claimant {
    pub worker: WorkerId,
    pub checkout: CheckoutId,
    /// The worker is named after the checkout's branch.
    pub follows_branch: bool,
}

/// Grants all of `wanted`, or none.
pub fn grant(
    state: &mut LedgerState,
    claimant: &Claimant,
    wanted: Vec<Territory>,
    ttl_ms: u64,
    now: Timestamp,
) -> Result<Vec<Claim>, Error> {
    // Claiming a borrowed file again only extends the loan.
    let draft = |territory: Territory| {
        let held = state.claims.get(&claim_key(&claimant.worker, &territory.pattern));
        let lent_by = held.filter(|it| it.is_live(now)).and_then(|it| it.lent_by.clone());
        Claim { lent_by, ..claimant.draft(territory, ttl_ms, now) }
    };
    let drafts = wanted.into_iter().map(draft).collect();
    store_all(state, drafts, now)
}

/// Grants `borrower` all of `wanted`, each inside one of the claims of `lender`.
pub fn lend(
    state: &mut LedgerState,
    lender: &WorkerId,
    borrower: &Claimant,
    wanted: Vec<Territory>,
    ttl_ms: u64,
    now: Timestamp,
) -> Result<Vec<Claim>, Error> {
    let own = Vec::from_iter(state.claims_of(lender, now).map(Area::of));
    if let Some(outside) = wanted.iter().find(|it| !own.iter().any(|own| it.area().is_within(own)))
    {
        let message = format!(
            "`{}` is not inside a claim of yours, so you cannot claim it for `{}`: `keelson \
             owners` shows who can",
            outside.pattern, borrower.worker
        );
        return Err(Error::new(ErrorCode::NotHolder, message));
    }
    let draft = |territory| Claim {
        lent_by: Some(lender.clone()),
        ..borrower.draft(territory, ttl_ms, now)
    };
    store_all(state, wanted.into_iter().map(draft).collect(), now)
}

impl Claimant {
    pub(crate) fn draft(&self, territory: Territory, ttl_ms: u64, now: Timestamp) -> Claim {
        Claim {
            worker: self.worker.clone(),
            pattern: territory.pattern,
            globs: territory.globs,
            except: territory.except,
            checkout: self.checkout.clone(),
            ttl_ms,
            expires_at: now.after(Duration::from_millis(ttl_ms)),
            follows_branch: self.follows_branch,
            taken_by: None,
            task: None,
            lent_by: None,
        }
    }
}

fn store_all(
    state: &mut LedgerState,
    drafts: Vec<Claim>,
    now: Timestamp,
) -> Result<Vec<Claim>, Error> {
    let mut refusals = Vec::new();
    for draft in &drafts {
        for claim in obstacles_to(state, draft, now) {
            let option = shell_option("--for", &draft.worker);
            refusals.push(format!(
                "cannot claim `{}`: {}. Work on something else, or ask them with `keelson tell` to \
                 run `keelson release`, or for a part of their claim `{}`",
                draft.pattern,
                held(claim, now),
                shell_command("keelson claim", &["FILE"], &option)
            ));
        }
    }
    if !refusals.is_empty() {
        return Err(Error::new(ErrorCode::ClaimHeld, refusals.join("\n")));
    }
    for draft in &drafts {
        store(state, draft.clone(), now);
    }
    Ok(drafts)
}

/// For a claim that has no obstacle.
pub(crate) fn store(state: &mut LedgerState, claim: Claim, now: Timestamp) {
    replace_expired(state, &claim.worker, &Area::of(&claim), now);
    state.claims.put(&claim_key(&claim.worker, &claim.pattern), claim);
}

/// Releases each of `named`, which is given in all its spellings, best first. With none, it releases
/// all of the worker's claims. Returns the patterns of those that were live.
pub fn release(
    state: &mut LedgerState,
    worker: &WorkerId,
    named: &[Vec<String>],
    now: Timestamp,
) -> Result<Vec<String>, Error> {
    let mut ended = Vec::new();
    if named.is_empty() {
        ended = keys(state.claims.find(IndexKey::Worker(worker.clone())));
    }
    for spellings in named {
        let mut own = spellings.iter().map(|pattern| claim_key(worker, pattern));
        if let Some(key) = own.find(|key| state.claims.get(key).is_some()) {
            ended.push(key);
        } else if let Some(claim) =
            state.live_claims(now).find(|it| spellings.contains(&it.pattern))
        {
            let message = format!(
                "cannot release the claim of another worker: {}. Ask them to release it, or let \
                 it expire",
                held(claim, now)
            );
            return Err(Error::new(ErrorCode::NotHolder, message));
        }
    }
    let mut released = Vec::new();
    for key in ended {
        let live = state.claims.get(&key).filter(|claim| claim.is_live(now));
        released.extend(live.map(|claim| claim.pattern.clone()));
        state.claims.remove(&key);
    }
    Ok(released)
}

/// Moves a worker into a group of rivals, or out of its own. Returns the patterns of the claims that
/// it could hold only as someone's rival, which it gives up.
pub fn compete(
    state: &mut LedgerState,
    worker: &WorkerId,
    group: Option<Group>,
    now: Timestamp,
) -> Vec<String> {
    match group {
        Some(group) => state.rivals.put(worker, group),
        None => state.rivals.remove(worker),
    }
    let is_contested = |claim: &&Claim| !obstacles_to(state, claim, now).is_empty();
    let contested = state.claims_of(worker, now).filter(is_contested);
    let patterns: Vec<_> = contested.map(|claim| claim.pattern.clone()).collect();
    for pattern in &patterns {
        state.claims.remove(&claim_key(worker, pattern));
    }
    patterns
}

/// As in "`a` and `b`", and empty for a worker that has no rival.
pub fn rivals_of(state: &LedgerState, worker: &WorkerId) -> String {
    let group = state.rivals.get(worker).map(|group| IndexKey::Group(group.0.clone()));
    let members = group.into_iter().flat_map(|group| state.rivals.find(group));
    list(members.map(|(member, _)| member).filter(|member| *member != worker.as_str()))
}

pub fn renew_for_worker(state: &mut LedgerState, worker: &WorkerId, now: Timestamp) {
    renew(state, IndexKey::Worker(worker.clone()), now);
}

pub fn renew_in_checkout(state: &mut LedgerState, checkout: &CheckoutId, now: Timestamp) {
    renew(state, IndexKey::Checkout(checkout.clone()), now);
}

/// The live claims beside which `claim` cannot stand.
pub(crate) fn obstacles_to<'a>(
    state: &'a LedgerState,
    claim: &Claim,
    now: Timestamp,
) -> Vec<&'a Claim> {
    let mut obstacles = obstacles(state, &claim.worker, &Area::of(claim), now);
    obstacles.retain(|it| claim.lent_by.as_ref() != Some(&it.worker));
    obstacles
}

/// The live claims that keep `worker` out of `area`.
pub fn obstacles<'a>(
    state: &'a LedgerState,
    worker: &WorkerId,
    area: &Area,
    now: Timestamp,
) -> Vec<&'a Claim> {
    let is_obstacle = |claim: &&Claim| {
        claim.is_live(now)
            && claim.worker != *worker
            && claim.lent_by.as_ref() != Some(worker)
            && !state.are_rivals(worker, &claim.worker)
            && Area::of(claim).overlaps(area)
    };
    let near = state.claims_near(area.fixed_prefixes());
    near.into_iter().map(|(_, claim)| claim).filter(is_obstacle).collect()
}

pub(crate) fn held(Claim { worker, pattern, expires_at, .. }: &Claim, now: Timestamp) -> String {
    let left = expires_at.distance_from(now);
    format!(
        "worker `{worker}` has claimed `{pattern}`, for another {left} or as long as they keep \
         working"
    )
}

/// An expired claim of the worker's own is simply replaced. Another's stays, so that they are told.
fn replace_expired(state: &mut LedgerState, worker: &WorkerId, area: &Area, now: Timestamp) {
    let mut expired = state.claims_near(area.fixed_prefixes());
    expired.retain(|(_, claim)| !claim.is_live(now) && Area::of(claim).overlaps(area));
    for key in keys(expired.into_iter()) {
        if state.claims.get(&key).is_some_and(|claim| claim.worker == *worker) {
            state.claims.remove(&key);
        }
        state.claims.update(&key, |claim| claim.taken_by = Some(worker.clone()));
    }
}

fn renew(state: &mut LedgerState, which: IndexKey, now: Timestamp) {
    let is_due = |(_, claim): &(&str, &Claim)| {
        claim.is_live(now) && is_worth_renewing(claim.expires_at, claim.ttl(), now)
    };
    for key in keys(state.claims.find(which).filter(is_due)) {
        state.claims.update(&key, |claim| claim.expires_at = now.after(claim.ttl()));
    }
}

pub(crate) fn is_worth_renewing(expires_at: Timestamp, ttl: Duration, now: Timestamp) -> bool {
    now.after(ttl).since(expires_at) >= RENEWAL_STEP.min(ttl / 10)
}
