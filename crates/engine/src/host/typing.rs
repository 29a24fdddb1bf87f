//! Edits on their way from an editor to the index.
//!
//! They are parsed beside the host, so typing in a huge file delays only the typist. An editor has
//! one round of edits under way until that is answered, and what it types meanwhile merges into
//! the next.

use std::{
    cell::LazyCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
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

pub(super) struct Typing {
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
    parsing: Vec<Edit>,
    rounds_applied: u64,
}

impl Typing {
    pub(super) fn new(mailbox: Arc<Mailbox>) -> Typing {
        let parsers: LazyCell<_> = LazyCell::new(|| store::parsers().ok());
        Typing { typists: BTreeMap::new(), parsers, mailbox }
    }

    pub(super) fn receive(&mut self, client: ClientId, path: PathBuf, buffer: Option<Buffer>) {
        let real = canonical(&path);
        self.typists.entry(client).or_default().waiting.insert(path, (real, buffer));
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

    /// A round that needs no parsing is applied at once.
    pub(super) fn start_rounds(&mut self, world: &mut World, editors: &mut Editors) {
        for (&client, typist) in &mut self.typists {
            if typist.waiting.is_empty() || !typist.parsing.is_empty() || editors.is_waiting(client)
            {
                continue;
            }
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
