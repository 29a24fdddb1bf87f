//! Turns content ids into files, reading and parsing each content once however many trees hold it.
//!
//! It keeps only weak references, so a version's memory goes with the last tree that holds it.

use std::{
    panic::catch_unwind,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use keelson_index::{Content, Decision, File, Limit, MAX_FILE_BYTES, Skip, Summary};
use keelson_model::{ContentId, CrateGraph, Edition, Error, RelPath, lock};
use keelson_records::{BreakRecord, Document, Folders, Markup, Unreadable, normalize};
use keelson_workspace::{ReadError, Repository};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    cache::SummaryCache,
    options::{OnProgress, Progress},
};

/// Fewer files than this are done before progress could be shown, and are most likely edits that
/// no later run will ask for.
const LARGE_BATCH: usize = 16;

/// Its clones share what they have loaded.
#[derive(Clone)]
pub(crate) struct Store {
    shared: Arc<Shared>,
    parsers: Arc<rayon::ThreadPool>,
}

struct Shared {
    /// Never held while a file is read or parsed.
    loaded: Mutex<Loaded>,
    cache: Option<SummaryCache>,
    on_progress: Option<OnProgress>,
    repository: Repository,
}

#[derive(Default)]
struct Loaded {
    files: FxHashMap<Wanted, Weak<File>>,
    summaries: FxHashMap<(ContentId, Edition), Weak<Summary>>,
    /// How many entries were alive after the last sweep.
    swept_to: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Wanted {
    pub(crate) path: RelPath,
    pub(crate) id: ContentId,
    pub(crate) kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Rust(Edition),
    Decision(Arc<Placed>),
    Break,
    Text,
    /// A symbolic link, with its target.
    Link(Box<str>),
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Placed {
    id: String,
    folder: String,
    home: String,
    other_markup: Option<&'static str>,
}

pub(crate) type Read<'a> = &'a (dyn Fn(&RelPath, ContentId) -> Result<Vec<u8>, ReadError> + Sync);

impl Store {
    pub(crate) fn new(
        repository: Repository,
        cache: Option<SummaryCache>,
        on_progress: Option<OnProgress>,
    ) -> Result<Store, Error> {
        let shared = Arc::new(Shared { loaded: Mutex::default(), cache, on_progress, repository });
        Ok(Store { shared, parsers: Arc::new(parsers()?) })
    }

    /// A clone with threads of its own, so that this one never queues behind it.
    pub(crate) fn with_own_threads(&self) -> Result<Store, Error> {
        Ok(Store { shared: self.shared.clone(), parsers: Arc::new(parsers()?) })
    }

    /// The files, read and returned in the order in which they are wanted.
    pub(crate) fn load(&self, wanted: Vec<Wanted>, read: Read<'_>) -> Vec<Arc<File>> {
        self.load_edits(wanted, read, &|_| None)
    }

    /// As [`Store::load`], but a new summary shares all that it can with its `original`.
    pub(crate) fn load_edits(
        &self,
        wanted: Vec<Wanted>,
        read: Read<'_>,
        original: &(dyn Fn(&Wanted) -> Option<Arc<Summary>> + Sync),
    ) -> Vec<Arc<File>> {
        let loaded = lock(&self.shared.loaded);
        let mut files: Vec<_> = wanted.iter().map(|it| loaded.file(it)).collect();
        let missing: Vec<_> =
            wanted.into_iter().enumerate().filter(|(at, _)| files[*at].is_none()).collect();
        let unread = missing.iter().filter(|(_, it)| !loaded.has_summary_of(it)).count();
        drop(loaded);

        let on_progress = self.shared.on_progress.as_ref().filter(|_| unread >= LARGE_BATCH);
        let (total, done) = (missing.len(), AtomicUsize::new(0));
        let make = |(at, wanted): (usize, Wanted)| {
            let mut content = self.content(&wanted, read, unread >= LARGE_BATCH);
            if let Content::Rust(summary) = &mut content
                && let Some((summary, original)) = Arc::get_mut(summary).zip(original(&wanted))
            {
                *summary = std::mem::take(summary).sharing(&original);
            }
            if let Some(report) = on_progress {
                report(Progress { done: done.fetch_add(1, Ordering::Relaxed), total });
            }
            (at, Arc::new(File::new(wanted.path.clone(), wanted.id, content)), wanted)
        };
        let made: Vec<_> = match unread {
            0 | 1 => missing.into_iter().map(make).collect(),
            _ => self.parsers.install(|| missing.into_iter().par_bridge().map(make).collect()),
        };
        if let Some(report) = on_progress {
            report(Progress { done: total, total });
        }

        let mut loaded = lock(&self.shared.loaded);
        for (at, file, wanted) in made {
            loaded.insert(wanted, &file);
            files[at] = Some(file);
        }
        loaded.sweep();
        files.into_iter().flatten().collect()
    }

    pub(crate) fn on_parsers(&self, run: fn()) {
        self.parsers.spawn_broadcast(move |_| run());
    }

    /// Those of `wanted` that are Rust and have yet to be parsed.
    pub(crate) fn unparsed<'a>(&self, wanted: &'a [Wanted]) -> Vec<&'a Wanted> {
        let loaded = lock(&self.shared.loaded);
        let rust = wanted.iter().filter(|it| matches!(it.kind, Kind::Rust(_)));
        rust.filter(|it| !loaded.has_summary_of(it) && loaded.file(it).is_none()).collect()
    }

    fn content(&self, wanted: &Wanted, read: Read<'_>, is_worth_caching: bool) -> Content {
        let bytes = || read(&wanted.path, wanted.id);
        let text = || text_of(bytes());
        let content = match &wanted.kind {
            Kind::Rust(edition) => {
                let summary = self.summary(wanted.id, *edition, text, is_worth_caching);
                let is_not_rust = summary.as_ref().map_or(true, |it| has_no_rust(it));
                match is_not_rust.then(|| self.shared.repository.missing_filter(&wanted.path)) {
                    Some(Some(filter)) => Err(Skip::Unreadable(format!(
                        "git stores it through the filter `{filter}`, which this clone has not \
                         set up. Unlock or install that, then run `keelson stop`"
                    ))),
                    _ => summary.map(Content::Rust),
                }
            }
            Kind::Decision(placed) => decision(placed, bytes()).map(Content::Decision),
            Kind::Break => {
                let record =
                    text().map_err(|skip| skip.to_string()).and_then(|it| BreakRecord::parse(&it));
                Ok(Content::Break(Box::new(record)))
            }
            Kind::Text => text().map(|text| Content::Text(normalize(&text).into())),
            Kind::Link(target) => Ok(Content::Link(target.clone())),
        };
        content.unwrap_or_else(Content::Skipped)
    }

    fn summary(
        &self,
        id: ContentId,
        edition: Edition,
        text: impl FnOnce() -> Result<String, Skip>,
        is_worth_caching: bool,
    ) -> Result<Arc<Summary>, Skip> {
        let known = lock(&self.shared.loaded).summaries.get(&(id, edition)).and_then(Weak::upgrade);
        if let Some(summary) =
            known.or_else(|| self.shared.cache.as_ref()?.get(id, edition).map(Arc::new))
        {
            return Ok(summary);
        }
        let summary = parse(&text()?, edition)?;
        if let Some(cache) =
            self.shared.cache.as_ref().filter(|_| is_worth_caching && !has_no_rust(&summary))
        {
            cache.put(id, edition, &summary);
        }
        Ok(Arc::new(summary))
    }
}

impl Loaded {
    fn file(&self, wanted: &Wanted) -> Option<Arc<File>> {
        self.files.get(wanted)?.upgrade()
    }

    fn has_summary_of(&self, wanted: &Wanted) -> bool {
        let Kind::Rust(edition) = wanted.kind else { return false };
        self.summaries.get(&(wanted.id, edition)).is_some_and(|it| it.strong_count() > 0)
    }

    fn insert(&mut self, wanted: Wanted, file: &Arc<File>) {
        if let (Kind::Rust(edition), Some(summary)) = (&wanted.kind, file.summary()) {
            self.summaries.insert((wanted.id, *edition), Arc::downgrade(summary));
        }
        // A fetch may yet bring it.
        if !matches!(file.content, Content::Skipped(Skip::Unreadable(_))) {
            self.files.insert(wanted, Arc::downgrade(file));
        }
    }

    fn sweep(&mut self) {
        if self.files.len() > self.swept_to + self.swept_to / 4 + 64 {
            self.files.retain(|_, file| file.strong_count() > 0);
            self.summaries.retain(|_, summary| summary.strong_count() > 0);
            self.swept_to = self.files.len();
        }
    }
}

impl Kind {
    /// Nothing for a file that no analyzer reads, such as Markdown that is no decision.
    pub(crate) fn of(path: &RelPath, graph: &CrateGraph, folders: &Folders) -> Option<Kind> {
        if path.ends_with(".rs") {
            let package = graph.package_of(path);
            return Some(Kind::Rust(
                package.map(|it| graph.packages[it].edition).unwrap_or_default(),
            ));
        }
        if BreakRecord::id_of(path).is_some() {
            return Some(Kind::Break);
        }
        if let Some(place) = folders.place(path) {
            let other_markup =
                if let Markup::Other(name) = place.markup { Some(name) } else { None };
            let (id, folder, home) = (place.id.into(), place.folder.into(), place.home.into());
            return Some(Kind::Decision(Arc::new(Placed { id, folder, home, other_markup })));
        }
        let name = path.file_name();
        let is_read = matches!(name, "Cargo.toml" | "CODEOWNERS")
            || keelson_records::POINTER_FILES.contains(&name)
            || keelson_analyzers::guide::is_note(path);
        is_read.then_some(Kind::Text)
    }
}

/// Threads on which it is safe to [`parse`]. There are two even on one core, so that a small file
/// can overtake a huge one.
pub(crate) fn parsers() -> Result<rayon::ThreadPool, Error> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).clamp(2, 8);
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(Summary::STACK_BYTES);
    pool.build().map_err(Error::failed)
}

/// For a text that no tree holds. It has a thread of its own, so no batch of files holds it up.
pub(crate) fn summarise(text: &str, edition: Edition) -> Option<Summary> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(Summary::STACK_BYTES);
        thread.spawn_scoped(scope, || parse(text, edition)).ok()?.join().ok()?.ok()
    })
}

/// As for an encrypted file. It may read otherwise later, under the same id, so it is never cached.
fn has_no_rust(summary: &Summary) -> bool {
    summary.outline.is_damaged && summary.units().next().is_none()
}

fn parse(text: &str, edition: Edition) -> Result<Summary, Skip> {
    let parsed = catch_unwind(|| Summary::of(text, edition));
    parsed.map_err(|_| Skip::Unreadable("the parser failed on it".to_owned()))?.map_err(Skip::Limit)
}

/// An editor's text, under the same limit as a file on disk.
pub(crate) fn read_typed(text: Option<&Arc<str>>) -> Result<Vec<u8>, ReadError> {
    match text.ok_or(ReadError::Missing)? {
        text if text.len() as u64 > MAX_FILE_BYTES => Err(ReadError::TooLarge),
        text => Ok(text.as_bytes().to_vec()),
    }
}

pub(crate) fn text_of(bytes: Result<Vec<u8>, ReadError>) -> Result<String, Skip> {
    let bytes = bytes.map_err(|error| match error {
        ReadError::TooLarge => Skip::Limit(Limit::Size),
        ReadError::Missing => Skip::Unreadable("neither the disk nor git holds it".to_owned()),
        ReadError::NotFetched(cause) | ReadError::Io(cause) => Skip::Unreadable(cause),
    })?;
    String::from_utf8(bytes).map_err(|_| Skip::Unreadable("it is not UTF-8".to_owned()))
}

fn decision(placed: &Placed, bytes: Result<Vec<u8>, ReadError>) -> Result<Box<Decision>, Skip> {
    let document = match (placed.other_markup, &bytes) {
        (Some(markup), _) => Err(Unreadable::OtherMarkup(markup)),
        (None, Ok(bytes)) => Document::from_bytes(bytes),
        (None, Err(_)) => Err(Unreadable::TooLarge),
    };
    let text = match text_of(bytes) {
        Ok(text) if document.is_ok() => normalize(&text).into(),
        Err(skip @ Skip::Unreadable(_)) if document == Err(Unreadable::TooLarge) => {
            return Err(skip);
        }
        _ => Box::default(),
    };
    let Placed { id, folder, home, .. } = placed;
    Ok(Box::new(Decision {
        id: id.clone(),
        folder: folder.clone(),
        home: home.clone(),
        document,
        text,
    }))
}
