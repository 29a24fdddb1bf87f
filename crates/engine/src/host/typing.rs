//! Edits on their way from an editor to the index.
//!
//! They are parsed beside the host, so typing in a huge file delays only the typist. An editor has
//! one round of edits under way until that is answered, and what it types meanwhile merges into
//! the next. Few rounds are under way at once, so that a text does not age in a queue once it is parsed.

use std::{
    cell::LazyCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use keelson_model::RelPath;
use rayon::ThreadPool;

use super::{
    editors::{Edit, Editors},
    mailbox::Mailbox,
};
use crate::{
    client::{Buffer, ClientId},
    paths::canonical,
    store::{self, Wanted, read_typed},
    world::World,
};

const ROUNDS_PER_CORE: usize = 3;
/// A round that has taken this long no longer keeps another from starting.
const SLOW: Duration = Duration::from_millis(100);

pub(super) struct Typing {
    max_rounds: usize,
    /// When a round may start though none has ended.
    pub(super) has_room_at: Option<Instant>,
    typists: BTreeMap<ClientId, Typist>,
    /// Its own, so that the host never queues behind it. With none, the host parses.
    parsers: LazyCell<Option<ThreadPool>>,
    mailbox: Arc<Mailbox>,
}

/// So many of one editor's rounds.
pub(super) struct Rounds(ClientId, u64);

#[derive(Default)]
struct Typist {
    /// By the path that the editor gave, each with its canonical one.
    waiting: BTreeMap<PathBuf, (PathBuf, Option<Buffer>)>,
    waiting_since: Option<Instant>,
    parsing: Vec<Edit>,
    round_began_at: Option<Instant>,
    rounds_applied: u64,
}

impl Typing {
    pub(super) fn new(mailbox: Arc<Mailbox>) -> Typing {
        let parsers: LazyCell<_> = LazyCell::new(|| store::parsers().ok());
        let max_rounds = ROUNDS_PER_CORE * thread::available_parallelism().map_or(1, usize::from);
        Typing { max_rounds, has_room_at: None, typists: BTreeMap::new(), parsers, mailbox }
    }

    pub(super) fn receive(&mut self, client: ClientId, path: PathBuf, buffer: Option<Buffer>) {
        let typist = self.typists.entry(client).or_default();
        let real = typist.waiting.remove(&path).map_or_else(|| canonical(&path), |(real, _)| real);
        typist.waiting.insert(path, (real, buffer));
        typist.waiting_since.get_or_insert_with(Instant::now);
    }

    pub(super) fn forget(&mut self, client: ClientId) {
        self.typists.remove(&client);
    }

    /// Applies the round that has been parsed.
    pub(super) fn finish_round(
        &mut self,
        client: ClientId,
        world: &mut World,
        editors: &mut Editors,
    ) {
        if let Some(typist) = self.typists.get_mut(&client) {
            typist.apply(client, world, editors);
        }
    }

    /// Whoever has waited longest comes first. A round that needs no parsing is applied at once.
    pub(super) fn start_rounds(&mut self, world: &mut World, editors: &mut Editors) {
        let now = Instant::now();
        let (busy, mut ready): (Vec<_>, Vec<_>) = (self.typists.iter_mut())
            .partition(|(client, it)| !it.parsing.is_empty() || editors.is_waiting(**client));
        let slow_from = busy.iter().filter_map(|(_, it)| Some(it.round_began_at? + SLOW));
        let quick = Vec::from_iter(slow_from.filter(|&at| at > now));
        ready.retain(|(_, it)| !it.waiting.is_empty());
        ready.sort_by_key(|(_, it)| it.waiting_since);
        let room = self.max_rounds.saturating_sub(quick.len());
        self.has_room_at =
            (ready.len() > room).then(|| quick.into_iter().min().unwrap_or(now + SLOW));
        for (&client, typist) in ready.into_iter().take(room) {
            (typist.waiting_since, typist.round_began_at) = (None, Some(now));
            let texts = typist.start(world);
            let Some(parsers) = (!texts.is_empty()).then(|| self.parsers.as_ref()).flatten() else {
                typist.apply(client, world, editors);
                continue;
            };
            let (store, mailbox) = (world.store().clone(), self.mailbox.clone());
            parsers.spawn_fifo(move || {
                // One at a time, since a batch would take the host's threads.
                let parse = |(wanted, text)| {
                    store.load(vec![wanted], &|_: &RelPath, _| read_typed(Some(&text)))
                };
                let files = texts.into_iter().flat_map(parse).collect();
                mailbox.post(|mail| mail.parsed.push((client, files)));
            });
        }
    }

    pub(super) fn on_parsers(&self, run: fn()) {
        let pool = LazyCell::get(&self.parsers).into_iter().flatten();
        pool.for_each(|it| it.spawn_broadcast(move |_| run()));
    }

    /// What must be applied before a question from `client`, or from the worktree at `root`.
    pub(super) fn unapplied(&self, client: Option<ClientId>, root: Option<&Path>) -> Vec<Rounds> {
        let concerns = |&(&id, typist): &(&ClientId, &Typist)| {
            let waiting = typist.waiting.values().map(|(real, _)| real);
            let mut paths = waiting.chain(typist.parsing.iter().map(|it| &it.real));
            paths.any(|path| Some(id) == client || root.is_some_and(|root| path.starts_with(root)))
        };
        let rounds = |(&id, typist): (&ClientId, &Typist)| {
            let under_way = u64::from(!typist.parsing.is_empty());
            Rounds(id, typist.rounds_applied + under_way + u64::from(!typist.waiting.is_empty()))
        };
        self.typists.iter().filter(concerns).map(rounds).collect()
    }

    pub(super) fn has_applied(&self, &Rounds(client, rounds): &Rounds) -> bool {
        self.typists.get(&client).is_none_or(|typist| typist.rounds_applied >= rounds)
    }
}

impl Typist {
    /// Makes a round of what is waiting. Returns the texts that have yet to be parsed.
    fn start(&mut self, world: &World) -> Vec<(Wanted, Arc<str>)> {
        let edit = |(path, (real, buffer)): (PathBuf, (PathBuf, Option<Buffer>))| {
            let id = buffer.as_ref().map(|it| world.repository().content_id(it.text.as_bytes()));
            Edit { path, real, buffer: buffer.zip(id) }
        };
        self.parsing = std::mem::take(&mut self.waiting).into_iter().map(edit).collect();
        let unparsed = |edit: &Edit| {
            let ((buffer, id), (at, path)) = (edit.buffer.as_ref()?, world.locate(&edit.real)?);
            let wanted = [world.worktrees[at].typed_file(&path, *id)?];
            Some((world.store().unparsed(&wanted).pop()?.clone(), buffer.text.clone()))
        };
        self.parsing.iter().filter_map(unparsed).collect()
    }

    fn apply(&mut self, client: ClientId, world: &mut World, editors: &mut Editors) {
        self.rounds_applied += 1;
        self.parsing.drain(..).for_each(|edit| editors.apply(world, client, edit));
    }
}
