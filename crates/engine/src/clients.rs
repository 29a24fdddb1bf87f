//! Connected editors: their open files, and the findings that each is sent.

mod publishing;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use keelson_analyzers::{Context, Scope, Swarm};
use keelson_model::{ContentId, Error, Finding, RelPath, request::Caller};

use self::publishing::Freshness;
use crate::{engine::Engine, presence, session::canonical, typing::Edit, world::Overlay};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub(crate) u64);

#[derive(Debug, Clone)]
pub struct Buffer {
    pub text: Arc<str>,
    pub version: i32,
}

/// All that a client should show now.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Published {
    /// For each worktree that the client has entered, by its root.
    pub worktrees: Vec<(PathBuf, Vec<Finding>)>,
    /// The versions of its open files that the findings are for.
    pub versions: Vec<(PathBuf, i32)>,
}

#[derive(Default)]
pub(crate) struct Clients(BTreeMap<ClientId, Client>);

struct Client {
    caller: Caller,
    home: Option<PathBuf>,
    publish: Box<dyn Fn(Published) + Send>,
    /// By the path that the client gave.
    open: BTreeMap<PathBuf, OpenFile>,
    freshness: Freshness,
    /// It has sent something that the ledger has yet to hear of.
    has_spoken: bool,
}

struct OpenFile {
    /// Its canonical path.
    real: PathBuf,
    buffer: Buffer,
    id: ContentId,
}

impl Clients {
    /// Whether it has yet to be sent the findings for its last edit.
    pub(crate) fn is_waiting(&self, client: ClientId) -> bool {
        self.0.get(&client).is_some_and(|client| client.freshness.is_waiting())
    }

    pub(crate) fn is_any_waiting(&self) -> bool {
        self.0.values().any(|client| client.freshness.is_waiting())
    }

    /// The version of each of its open files, by the path that it gave.
    pub(crate) fn versions(&self, client: ClientId) -> Vec<(PathBuf, i32)> {
        let open = self.0.get(&client).into_iter().flat_map(|client| &client.open);
        open.map(|(path, file)| (path.clone(), file.buffer.version)).collect()
    }

    pub(crate) fn caller(&self, client: ClientId) -> Option<&Caller> {
        self.0.get(&client).map(|client| &client.caller)
    }
}

impl Engine {
    pub(crate) fn connect(
        &mut self,
        id: ClientId,
        caller: Caller,
        publish: Box<dyn Fn(Published) + Send>,
    ) {
        let home = caller.directory.as_deref().map(canonical);
        let (open, freshness) = (BTreeMap::new(), Freshness::new());
        self.clients
            .0
            .insert(id, Client { caller, home, publish, open, freshness, has_spoken: true });
    }

    pub(crate) fn disconnect(&mut self, id: ClientId) {
        self.clients.0.remove(&id);
        let overlays = self.world.worktrees.iter_mut().filter_map(|it| it.overlays.get_mut(&id));
        overlays.for_each(Overlay::clear);
    }

    pub(crate) fn apply_edit(&mut self, id: ClientId, Edit { path, real, buffer }: Edit) {
        let Some(client) = self.clients.0.get_mut(&id) else { return };
        let real = client.open.remove(&path).map_or(real, |known| known.real);
        let text = buffer.as_ref().map(|(buffer, id)| (buffer.text.clone(), *id));
        client
            .open
            .extend(buffer.map(|(buffer, id)| (path, OpenFile { real: real.clone(), buffer, id })));
        client.freshness.note_waiting();
        client.has_spoken = true;
        self.lay_over(id, &real, text);
    }

    /// Runs `ask` with every open file as the client has it. Otherwise one that nobody is typing in
    /// follows the disk, and an edit that is worked out from that would garble the buffer.
    pub(crate) fn with_buffers<T>(
        &mut self,
        id: ClientId,
        ask: impl FnOnce(&Engine) -> T,
    ) -> Result<T, Error> {
        let mut behind = Vec::new();
        for file in self.clients.0.get(&id).into_iter().flat_map(|client| client.open.values()) {
            let Some((at, path)) = self.world.locate(&file.real) else { continue };
            let worktree = &self.world.worktrees[at];
            let saved = self.world.tree(&worktree.saved).files().get(&path).map(|it| it.id);
            let is_typed = worktree.overlays.get(&id).is_some_and(|it| it.text(file.id).is_some());
            if !is_typed && saved != Some(file.id) {
                behind.push((file.real.clone(), (file.buffer.text.clone(), file.id)));
            }
        }
        if behind.is_empty() {
            return Ok(ask(self));
        }
        for (real, text) in &behind {
            self.lay_over(id, real, Some(text.clone()));
        }
        let answer = self.refresh().map(|()| ask(self));
        for (real, _) in &behind {
            self.lay_over(id, real, None);
        }
        self.refresh().and(answer)
    }

    fn lay_over(&mut self, id: ClientId, real: &Path, text: Option<(Arc<str>, ContentId)>) {
        if let Some((worktree, inside)) = self.world.locate(real) {
            self.world.worktrees[worktree].overlays.entry(id).or_default().set(inside, text);
        }
    }

    /// Notes in the ledger where the editors that have just spoken are at work.
    pub(crate) fn greet_clients(&mut self) {
        let waiting = self.clients.0.values().filter(|client| client.has_spoken);
        let arrivals: Vec<_> = waiting
            .filter(|client| self.ledger.accepts(client.caller.state_dir.as_deref()).is_ok())
            .filter(|client| self.ledger.accepts_address(client.caller.ledger.as_deref()).is_ok())
            .filter_map(|client| {
                let places = client.open.values().map(|file| &file.real).chain(&client.home);
                let (at, _) = places.into_iter().find_map(|path| self.world.locate(path))?;
                let unnamed = || self.world.worktrees[at].default_name().to_owned();
                Some((at, client.caller.worker.clone().unwrap_or_else(unnamed)))
            })
            .collect();
        self.clients.0.values_mut().for_each(|client| client.has_spoken = false);
        if !arrivals.is_empty() {
            self.amend_ledger(|state, world, now| {
                for (at, worker) in &arrivals {
                    presence::arrive(state, worker, &world.worktrees[*at], &world.worktrees, now);
                }
            });
        }
    }

    /// Runs `ask` on a client's own view of a worktree, with the files that it has open there.
    pub(crate) fn as_client<T>(
        &self,
        swarm: &Swarm<'_>,
        id: ClientId,
        at: usize,
        also: Option<&RelPath>,
        ask: impl FnOnce(&Context<'_>) -> T,
    ) -> Option<T> {
        let (client, worktree) = (self.clients.0.get(&id)?, &self.world.worktrees[at]);
        let here = client
            .open
            .values()
            .filter_map(|file| self.world.locate(&file.real))
            .filter(|it| it.0 == at);
        let open: Vec<_> = here.map(|(_, path)| path).chain(also.cloned()).collect();
        let view = self.view(worktree, Some(id));
        let worker = client.caller.worker.as_deref().unwrap_or(worktree.default_name());
        Some(ask(&Context::new(swarm, &view, worker, Scope::Working(&open))))
    }

    /// All that a client should show now.
    fn published(&self, swarm: &Swarm<'_>, id: ClientId, client: &Client) -> Published {
        let places = client.home.iter().chain(client.open.values().map(|file| &file.real));
        let mut entered: Vec<_> =
            places.filter_map(|path| Some(self.world.locate(path)?.0)).collect();
        entered.sort();
        entered.dedup();
        let findings = |at: usize| {
            let root: &Path = &self.world.worktrees[at].root;
            Some((root.to_owned(), self.as_client(swarm, id, at, None, |cx| cx.check())?))
        };
        Published {
            worktrees: entered.into_iter().filter_map(findings).collect(),
            versions: self.clients.versions(id),
        }
    }
}
