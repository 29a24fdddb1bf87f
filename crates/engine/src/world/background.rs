//! Parses large changes on other threads, so that one worker's huge file delays nobody else.

use std::{path::Path, sync::Arc, thread};

use keelson_index::{File, MAX_FILE_BYTES, Summary};
use keelson_model::RelPath;
use keelson_workspace::{Repository, Scanner, read_version};
use rustc_hash::FxHashSet;

use crate::{
    panics::catch_panic,
    store::{Store, Wanted},
};

/// Parsing this much takes a few hundredths of a second.
const MAX_INLINE_BYTES: u64 = 256 << 10;

pub(crate) type OnFinished = Arc<dyn Fn(Finished) + Send + Sync>;

pub(crate) enum Finished {
    Cargo,
    Parsing(Vec<Wanted>, Vec<Arc<File>>),
}

pub(super) struct Background {
    on_finished: OnFinished,
    running: FxHashSet<Wanted>,
    /// Each is parsed here at most once, whatever came of it.
    tried: FxHashSet<Wanted>,
    /// The store holds files only weakly, so these stay until a tree has them.
    parsed: Vec<Arc<File>>,
}

impl Background {
    pub(super) fn new(on_finished: OnFinished) -> Background {
        let (running, tried, parsed) = Default::default();
        Background { on_finished, running, tried, parsed }
    }

    /// Whether loading `wanted` would be quick now. If not, something is under way that will finish.
    pub(super) fn prepare(
        &mut self,
        wanted: &[Wanted],
        (root, scanner): (&Arc<Path>, &Scanner),
        store: &Store,
        repository: &Repository,
    ) -> bool {
        let unparsed = store.unparsed(wanted).into_iter().filter(|it| !self.tried.contains(it));
        let (running, new): (Vec<_>, Vec<_>) = unparsed.partition(|it| self.running.contains(it));
        let bytes = |files: &[&Wanted]| files.iter().map(|it| scanner.size(&it.path)).sum::<u64>();
        if bytes(&new) <= MAX_INLINE_BYTES {
            return bytes(&new) + bytes(&running) <= MAX_INLINE_BYTES;
        }

        let (root, repository, store) = (root.clone(), repository.clone(), store.clone());
        let (batch, on_finished) =
            (new.iter().copied().cloned().collect::<Vec<_>>(), self.on_finished.clone());
        let parse = move || {
            let read =
                |path: &RelPath, id| read_version(&repository, (&root, path), id, MAX_FILE_BYTES);
            let files = catch_panic(|| Ok(store.with_own_threads()?.load(batch.clone(), &read)));
            on_finished(Finished::Parsing(batch, files.unwrap_or_default()));
        };
        let thread = thread::Builder::new().name("parser".to_owned());
        let has_started = thread.stack_size(Summary::STACK_BYTES).spawn(parse).is_ok();
        if has_started {
            self.running.extend(new.into_iter().cloned());
        }
        !has_started
    }

    pub(super) fn take_in(&mut self, finished: Finished) {
        if let Finished::Parsing(batch, files) = finished {
            self.tried.extend(batch.iter().filter_map(|it| self.running.take(it)));
            self.parsed.extend(files);
        }
    }

    pub(super) fn release_files(&mut self) {
        (self.tried, self.parsed) = Default::default();
    }
}
