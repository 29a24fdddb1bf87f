//! What it takes to share a ledger with clones that see other worktrees, commits and clocks.

use std::time::{Duration, SystemTime};

use keelson_analyzers::{View, freezes, ownership::Area};
use keelson_ledger::{Ledger, Moved, Sharing};
use keelson_model::{
    Error, ErrorCode, Freeze, LedgerState, RelPath, SiteMark, Timestamp, count, is_worktree_here,
    request::Done,
};
use keelson_workspace::Repository;

use crate::{
    Options, presence,
    requests::ownership::{holding, obstacles},
    world::World,
};

/// An edit this close to a freeze may have come after it, for all that two clocks can tell.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);

/// How many milliseconds the ledger's clock is ahead of this machine's.
#[derive(Clone, Copy)]
pub(crate) struct Lead(i64);

pub(crate) fn open_ledger(repository: &Repository, options: &Options) -> Ledger {
    let ledger = Ledger::open(&repository.default_state_dir(), options.state_dir.as_deref());
    let Some(url) = options.ledger.clone() else { return ledger };
    let repository = repository.clone();
    ledger.shared(Sharing { url, default_name: Box::new(move || default_name(&repository)) })
}

/// Moves the repository's ledger from its file to the database that `options` names.
pub fn move_ledger(repository: &Repository, options: &Options) -> Result<Done, Error> {
    let Moved { address, file } = open_ledger(repository, options).move_to_database(reconcile)?;
    let Some((state, kept)) = file else {
        return Ok(Done::saying(format!("There is no file to move. The ledger is {address}.")));
    };
    Ok(Done::saying(format!(
        "Moved the ledger to {address}, with {}, {} and {}.\nThe old file is kept as {}.",
        count(state.claims.len(), "claim"),
        count(state.freezes.len(), "freeze"),
        count(state.notices.len(), "notice"),
        kept.display()
    )))
}

/// Whether `commit` may lack some of what the base held when the file was frozen.
pub(crate) fn predates(repository: &Repository, commit: &str, freeze: &Freeze) -> bool {
    let Some(then) = &freeze.base_commit else { return !is_worktree_here(&freeze.checkout) };
    let both = then.parse().ok().zip(commit.parse().ok());
    both.is_none_or(|(then, now)| repository.merge_base(then, now) != Some(then))
}

/// Exempts the edits that were under way here when a file was frozen from another clone, which
/// could not see them.
pub(crate) fn excuse_earlier_edits(
    state: &mut LedgerState,
    world: &World,
    lead: Lead,
    now: Timestamp,
) {
    let mut excused = Vec::new();
    for freeze in state.live_freezes(now).filter(|_| state.is_shared) {
        let is_earlier = |(path, at): &(RelPath, Timestamp)| {
            *path == freeze.path && lead.apply(*at).after(CLOCK_TOLERANCE) < freeze.frozen_at
        };
        for worktree in world.worktrees.iter().filter(|it| it.written.iter().any(is_earlier)) {
            let (checkout, workers) =
                (&worktree.checkout.id, presence::workers_in(worktree, state, now));
            let ids = [checkout, &View::checkout_of_branch(worktree.default_name())];
            let is_free = workers.contains(&freeze.splitter.as_str())
                || ids.iter().any(|&id| freeze.exempt.contains_key(id));
            // A file that was deleted does not say when.
            if !is_free && world.tree(&worktree.saved).files().get(&freeze.path).is_some() {
                excused.push((freeze.path.clone(), checkout, workers[0].to_owned()));
            }
        }
    }
    for (path, checkout, worker) in excused {
        if let Some(freeze) = state.freezes.get_mut(path.as_str()) {
            freeze.waiting.remove(&worker);
            freeze.exempt.insert(checkout.clone(), worker);
        }
    }
}

impl Lead {
    pub(crate) fn of(ledger: &Ledger) -> Lead {
        let here = Timestamp::from(SystemTime::now());
        Lead(ledger.now().0.wrapping_sub(here.0).cast_signed())
    }

    fn apply(self, here: Timestamp) -> Timestamp {
        Timestamp(here.0.saturating_add_signed(self.0))
    }
}

/// A remote's URL would not do: clones spell it in many ways, and some reach it through a proxy.
fn default_name(repository: &Repository) -> Result<String, Error> {
    let commit = repository.first_commit().ok_or_else(|| {
        Error::failed(
            "a shared ledger is named after the repository's first commit, which this clone lacks; \
             add `repository=NAME` to KEELSON_LEDGER_URL, as `keelson status` shows it in a full \
             clone",
        )
    })?;
    Ok(format!("{commit:.16}", commit = commit.to_string()))
}

/// Settles the rows that both a database and the file that is moved into it hold.
fn reconcile(shared: &mut LedgerState, file: &LedgerState, now: Timestamp) -> Result<(), Error> {
    let mut refusals = Vec::new();
    for (key, claim) in file.claims.iter().filter(|(_, claim)| claim.expires_at > now) {
        refusals.extend(obstacles(shared, &claim.worker, Area::of(claim), now).map(|other| {
            format!(
                "`{}` holds `{}` here, but {}",
                claim.worker,
                claim.pattern,
                holding(other, now)
            )
        }));
        let stored = shared.claims.get_mut(key).filter(|it| it.expires_at < claim.expires_at);
        stored.into_iter().for_each(|stored| stored.clone_from(claim));
    }
    for freeze in file.live_freezes(now) {
        match shared.freezes.get(freeze.path.as_str()).filter(|it| it.is_live(now)) {
            Some(held) if held.splitter != freeze.splitter => refusals.push(format!(
                "`{}` has a freeze here, but {}",
                freeze.splitter,
                freezes::refusal(held).0
            )),
            Some(_) => {}
            None => _ = shared.freezes.insert(freeze.path.to_string(), freeze.clone()),
        }
    }
    for (id, row) in &mut shared.notices {
        row.acknowledged |= file.notices.get(id).is_some_and(|it| it.acknowledged);
    }
    let verified = file.sites.iter().filter(|&(_, &mark)| mark == SiteMark::Verified);
    shared.sites.extend(verified.map(|(key, &mark)| (key.clone(), mark)));
    if refusals.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        ErrorCode::LedgersConflict,
        format!(
            "nothing was moved, because the two ledgers disagree:\n{}\nRelease or thaw one of each, and \
         run `keelson ledger move` again. For this clone's, unset KEELSON_LEDGER_URL meanwhile",
            refusals.join("\n")
        ),
    ))
}
