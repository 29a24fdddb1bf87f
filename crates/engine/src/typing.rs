//! Edits on their way from an editor to the index.
//!
//! They are parsed beside the loop, so typing in a huge file delays only the typist. An editor has
//! one round of edits under way until that is answered, and what it types meanwhile merges into
//! the next.

use std::{
    cell::LazyCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use keelson_index::Summary;
use keelson_model::{ContentId, Edition};
use keelson_workspace::content_id;
use rayon::ThreadPool;

use crate::{
    Buffer, ClientId, engine::Engine, mailbox::Mailbox, session::canonical, store, world::World,
};

pub(crate) struct Typing {
    typists: BTreeMap<ClientId, Typist>,
    /// Its own, so that the loop never queues behind it. With none, the loop parses.
    parsers: LazyCell<Option<ThreadPool>>,
    mailbox: Arc<Mailbox>,
}

/// A file's new text, or its closing.
pub(crate) struct Edit {
    /// As the editor spells it.
    pub(crate) path: PathBuf,
    pub(crate) real: PathBuf,
    pub(crate) buffer: Option<(Buffer, ContentId)>,
}

/// What could be parsed of one editor's round.
pub(crate) struct Parsed {
    client: ClientId,
    summaries: Vec<(ContentId, Edition, Arc<Summary>)>,
}

/// So many of one editor's rounds.
pub(crate) struct Rounds(ClientId, u64);

#[derive(Default)]
struct Typist {
    /// By the path that the editor gave, each with its canonical one.
    waiting: BTreeMap<PathBuf, (PathBuf, Option<Buffer>)>,
    parsing: Vec<Edit>,
    rounds_applied: u64,
}

impl Typing {
    pub(crate) fn new(mailbox: Arc<Mailbox>) -> Typing {
        Typing {
            typists: BTreeMap::new(),
            parsers: LazyCell::new(|| store::parsers().ok()),
            mailbox,
        }
    }

    pub(crate) fn receive(&mut self, client: ClientId, path: PathBuf, buffer: Option<Buffer>) {
        let real = canonical(&path);
        self.typists.entry(client).or_default().waiting.insert(path, (real, buffer));
    }

    pub(crate) fn forget(&mut self, client: ClientId) {
        self.typists.remove(&client);
    }

    /// Applies the rounds that are `parsed` or need no parsing, and starts the next. The store
    /// holds the summaries only weakly, so they must outlive the engine's next refresh.
    pub(crate) fn advance(&mut self, engine: &mut Engine, parsed: &[Parsed]) {
        for Parsed { client, summaries } in parsed {
            summaries.iter().for_each(|(id, edition, it)| engine.world.adopt(*id, *edition, it));
            self.typists.get_mut(client).into_iter().for_each(|it| it.apply(engine, *client));
        }
        for (&client, typist) in &mut self.typists {
            if !typist.can_start(engine, client) {
                continue;
            }
            let texts = typist.start(&engine.world);
            match (!texts.is_empty()).then(|| self.parsers.as_ref()).flatten() {
                None => typist.apply(engine, client),
                Some(parsers) => {
                    let mailbox = self.mailbox.clone();
                    parsers.spawn_fifo(move || {
                        let parsed = Parsed::of(client, texts);
                        mailbox.post(|mail| mail.parsed.push(parsed));
                    });
                }
            }
        }
    }

    pub(crate) fn on_parsers(&self, run: fn()) {
        let pool = LazyCell::get(&self.parsers).into_iter().flatten();
        pool.for_each(|it| it.spawn_broadcast(move |_| run()));
    }

    /// Whether [`Typing::advance`] has a round to start.
    pub(crate) fn can_advance(&self, engine: &Engine) -> bool {
        self.typists.iter().any(|(&client, typist)| typist.can_start(engine, client))
    }

    /// What must be applied before a question from `client`, or from the worktree at `root`.
    pub(crate) fn unapplied(&self, client: Option<ClientId>, root: Option<&Path>) -> Vec<Rounds> {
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

    pub(crate) fn has_applied(&self, &Rounds(client, rounds): &Rounds) -> bool {
        self.typists.get(&client).is_none_or(|typist| typist.rounds_applied >= rounds)
    }
}

type Unparsed = (ContentId, Edition, Arc<str>);

impl Typist {
    fn can_start(&self, engine: &Engine, client: ClientId) -> bool {
        !self.waiting.is_empty() && self.parsing.is_empty() && !engine.clients.is_waiting(client)
    }

    /// Makes a round of what is waiting.
    fn start(&mut self, world: &World) -> Vec<Unparsed> {
        let edit = |(path, (real, buffer)): (PathBuf, (PathBuf, Option<Buffer>))| {
            let id = buffer.as_ref().map(|it| content_id(it.text.as_bytes()));
            Edit { path, real, buffer: buffer.zip(id) }
        };
        self.parsing = std::mem::take(&mut self.waiting).into_iter().map(edit).collect();
        let unparsed = |edit: &Edit| {
            let (buffer, id) = edit.buffer.as_ref()?;
            Some((*id, world.edition_to_parse(&edit.real, *id)?, buffer.text.clone()))
        };
        self.parsing.iter().filter_map(unparsed).collect()
    }

    fn apply(&mut self, engine: &mut Engine, client: ClientId) {
        self.rounds_applied += 1;
        self.parsing.drain(..).for_each(|edit| engine.apply_edit(client, edit));
    }
}

impl Parsed {
    /// A text that is refused is left to the store, which says why.
    fn of(client: ClientId, texts: Vec<Unparsed>) -> Parsed {
        let parse = |(id, edition, text): Unparsed| {
            Some((id, edition, Arc::new(store::parse(&text, edition).ok()?)))
        };
        Parsed { client, summaries: texts.into_iter().filter_map(parse).collect() }
    }
}
