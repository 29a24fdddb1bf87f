//! The mutable state, which only the service's loop touches.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use keelson_analyzers::split_brain::TwinIndex;
use keelson_ledger::Ledger;
use keelson_model::{Error, LedgerState, Timestamp};
use keelson_workspace::{Fetcher, Manifests, Repository};

use crate::{
    Options, cache::Caches, clients::Clients, histories::Histories, notices::Delivery, presence,
    sharing, snapshot::Text, store::Store, watching::Watching, world::World,
};

pub(crate) struct Engine {
    pub(crate) world: World,
    pub(crate) twins: TwinIndex,
    pub(crate) histories: Histories,
    pub(crate) clients: Clients,
    pub(crate) watching: Watching,
    pub(crate) fetcher: Option<Fetcher>,
    pub(crate) ledger: Ledger,
    /// The ledger as it was last read. Analysis goes on with this while it cannot be.
    pub(crate) state: Arc<LedgerState>,
    pub(crate) ledger_error: Option<Error>,
    /// One time for a whole batch.
    pub(crate) now: Timestamp,
    /// Grows with each change that could alter a finding.
    pub(crate) revision: u64,
    pub(crate) is_server: bool,
    /// Every write to the files before this is known.
    pub(crate) looked_at: Instant,
    /// The ledger's notices may no longer match the saved files.
    is_unsettled: bool,
    next_expiry: Option<Timestamp>,
}

impl Engine {
    pub(crate) fn open(
        repository: Repository,
        options: Options,
        watching: Watching,
    ) -> Result<Engine, Error> {
        let default_dir = repository.default_state_dir();
        let ledger = sharing::open_ledger(&repository, &options);
        let cache = options
            .state_dir
            .or(repository.is_git().then_some(default_dir))
            .map(|it| it.join("cache"));
        let Caches { summaries, history: landings, crates } =
            cache.as_deref().map(Caches::open).unwrap_or_default();
        let manifests = Manifests::new(crates);
        Ok(Engine {
            histories: Histories::new(repository.clone(), landings),
            world: World::new(repository, Store::new(summaries, options.progress)?, manifests),
            twins: TwinIndex::default(),
            clients: Clients::default(),
            watching,
            fetcher: None,
            now: ledger.now(),
            ledger,
            state: Arc::default(),
            ledger_error: None,
            revision: 0,
            is_server: options.is_server,
            looked_at: Instant::now(),
            is_unsettled: true,
            next_expiry: None,
        })
    }

    /// Applies everything that has been marked stale.
    pub(crate) fn refresh(&mut self) -> Result<(), Error> {
        let (mut has_changed, mut edited) = (false, Vec::new());
        loop {
            let refreshed = self.world.refresh()?;
            has_changed |= refreshed.saved || refreshed.unsaved;
            self.is_unsettled |= refreshed.saved;
            edited.extend(refreshed.edited);
            // What changed in a folder before its watch began shows only in another scan.
            if !self.watching.extend(&mut self.world, &self.ledger.directory()) {
                break;
            }
        }
        if has_changed {
            self.follow_fetch_interval();
            self.update_twins();
            self.revision += 1;
        }
        self.read_ledger();
        if !edited.is_empty() {
            self.amend_ledger(|state, _, now| {
                presence::renew(state, |it| edited.contains(&it.checkout), now)
            });
        }
        Ok(())
    }

    /// Brings the ledger's notices and claims in line with the saved files.
    pub(crate) fn settle(&mut self) {
        if std::mem::take(&mut self.is_unsettled) {
            let lead = sharing::Lead::of(&self.ledger);
            self.amend_ledger(|state, world, now| {
                presence::forget_departed(state, world, now);
                sharing::excuse_earlier_edits(state, world, lead, now);
            });
            let news = self.ledger.news();
            let delivery = Delivery::of(&self.swarm(Text::Saved), self.looked_at);
            self.amend_ledger(|state, _, now| delivery.apply(state, now));
            // What others wrote meanwhile has not been looked at.
            self.is_unsettled =
                self.ledger.news() != news || delivery.has_spared(&self.state, self.ledger.now());
        }
    }

    /// Housekeeping: writes only where something differs, and never fails the query at hand.
    pub(crate) fn amend_ledger(&mut self, amend: impl Fn(&mut LedgerState, &World, Timestamp)) {
        let mut amended = LedgerState::clone(&self.state);
        amend(&mut amended, &self.world, self.now);
        if amended == *self.state {
            return;
        }
        // What was worked out from an outdated ledger must not be stored once it is back.
        if self.ledger.is_away() {
            self.state = Arc::new(amended);
            return;
        }
        let world = &self.world;
        let stored = self.ledger.update(|state, now| {
            amend(state, world, now);
            Ok(())
        });
        match stored {
            Ok(()) => self.read_ledger(),
            // With a read-only ledger, this process at least answers as if it had been stored.
            Err(error) => (self.state, self.ledger_error) = (Arc::new(amended), Some(error)),
        }
    }

    pub(crate) fn read_ledger(&mut self) {
        let read = self.ledger.state();
        self.now = self.ledger.now();
        self.ledger_error = read.as_ref().err().cloned();
        let state = read.unwrap_or_else(|_| self.state.clone());
        let has_expired = self.next_expiry.is_some_and(|expiry| expiry <= self.now);
        if has_expired || !Arc::ptr_eq(&state, &self.state) && state != self.state {
            self.is_unsettled = true;
            self.revision += 1;
        }
        let claims = state.live_claims(self.now).map(|claim| claim.expires_at);
        self.next_expiry = claims.chain(state.live_freezes(self.now).map(|it| it.expires_at)).min();
        self.state = state;
    }

    /// How long the loop may sleep if nothing happens.
    pub(crate) fn patience(&self) -> Option<Duration> {
        let until_expiry = self.next_expiry.map(|expiry| expiry.since(self.ledger.now()));
        until_expiry.into_iter().chain(self.watching.poll_interval()).min()
    }
}
