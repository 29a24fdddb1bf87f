//! Turns a tree's manifests into a crate graph, asking Cargo as seldom as it can.

mod cargo;
mod layout;
mod lenient;
mod linking;
mod member;
mod runs;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use keelson_model::{ContentId, CrateGraph, RelPath};
use rustc_hash::FxHashMap;

use self::{
    cargo::{Answer, Scratch},
    layout::Layout,
    lenient::Texts,
    member::Member,
    runs::{Runs, StillRunning},
};
use crate::{Cache, Listing};

/// Cargo is asked about this many workspaces of a tree, outermost first. The rest are mostly test
/// fixtures, for which a guess does.
const MAX_WORKSPACES: usize = 12;

/// How many answers and graphs stay in memory.
const MAX_REMEMBERED: usize = 512;

pub struct Manifests {
    cache: Option<Cache>,
    answers: FxHashMap<ContentId, Answer>,
    graphs: FxHashMap<ContentId, Arc<CrateGraph>>,
    runs: Runs,
}

pub struct Graph {
    pub crates: Arc<CrateGraph>,
    /// Cargo is still running, so some packages are guessed. Ask again once it has ended.
    pub is_provisional: bool,
}

impl Manifests {
    /// `cache` keeps Cargo's answers between runs.
    pub fn new(cache: Option<Cache>) -> Manifests {
        Manifests {
            cache,
            answers: FxHashMap::default(),
            graphs: FxHashMap::default(),
            runs: Runs::default(),
        }
    }

    /// Waits only briefly for Cargo. `on_end` is called, from another thread, each time that it ends.
    pub fn in_background(mut self, on_end: impl Fn() + Send + Sync + 'static) -> Manifests {
        self.runs.on_end = Some(Arc::new(on_end));
        self
    }

    /// The packages of every workspace in `listing`. Pass it before any exclusions: vendored crates
    /// can be members, and Cargo rejects a workspace that lacks one.
    ///
    /// Cargo reads a scratch copy of the manifests, or `checkout` where that fails. Where it
    /// has no answer the packages are guessed, and one whose manifest does not parse is as in `last_good`.
    pub fn graph(
        &mut self,
        listing: &Listing,
        read: &dyn Fn(&RelPath, ContentId) -> Option<Vec<u8>>,
        checkout: Option<&Path>,
        last_good: Option<&CrateGraph>,
    ) -> Graph {
        let layout = Layout::of(listing);
        let key = layout.key("", |_| true);
        if let Some(known) = self.graphs.get(&key) {
            return Graph { crates: known.clone(), is_provisional: false };
        }
        if self.answers.len().max(self.graphs.len()) >= MAX_REMEMBERED {
            (self.answers, self.graphs) = Default::default();
        }
        for (key, answer) in self.runs.take_answers() {
            self.remember(key, answer);
        }

        let texts = Texts::read(&layout, read);
        let manifests = texts.parse();
        let mut scratch = Scratch::new(&layout, &texts);
        let mut members = BTreeMap::<RelPath, Member>::new();
        let (mut rejected, mut is_provisional) = (Vec::new(), false);
        for root in manifests.roots().into_iter().take(MAX_WORKSPACES) {
            if members.contains_key(root) {
                continue;
            }
            let key = layout.key(root, |path| manifests.bears_on(root, path));
            match self.ask(key, root, &mut scratch, checkout) {
                Ok(Some(Answer::Members(found))) => {
                    members.extend(found.into_iter().map(|it| (it.package.manifest.clone(), it)))
                }
                Ok(Some(Answer::Rejected { reason, .. })) => rejected.push((root.clone(), reason)),
                Ok(None) => {}
                // The other roots may turn out to be its members.
                Err(StillRunning) => {
                    is_provisional = true;
                    break;
                }
            }
        }
        members.retain(|manifest, _| layout.manifests.contains_key(manifest));
        for manifest in layout.manifests.keys() {
            if !members.contains_key(manifest) {
                let root = manifests.root_of(manifest);
                let is_rejected = rejected.iter().any(|(it, _)| it == root);
                let kept =
                    last_good.filter(|_| is_rejected).and_then(|it| Member::of(it, manifest));
                let is_whole = [manifest, root].iter().all(|it| texts.is_valid_toml(it));
                let member = match (manifests.guess(manifest, &layout), kept) {
                    (Some(mut guessed), Some(kept)) if is_whole => {
                        guessed.package.is_confirmed = kept.package.is_confirmed;
                        Some(guessed)
                    }
                    (guessed, kept) => kept.or(guessed),
                };
                members.extend(member.map(|member| (manifest.clone(), member)));
            }
        }

        let graph = linking::link(members.into_values().collect(), &manifests);
        let graph = Arc::new(CrateGraph { faults: rejected, ..graph });
        if !is_provisional && graph.faults.is_empty() && texts.is_complete(&layout) {
            self.graphs.insert(key, graph.clone());
        }
        Graph { crates: graph, is_provisional }
    }

    /// What [`Manifests::graph`] is likely to give, without waiting for Cargo.
    pub fn guess(
        listing: &Listing,
        read: &dyn Fn(&RelPath, ContentId) -> Option<Vec<u8>>,
    ) -> CrateGraph {
        let layout = Layout::of(listing);
        let texts = Texts::read(&layout, read);
        let manifests = texts.parse();
        let members = layout.manifests.keys().filter_map(|it| manifests.guess(it, &layout));
        linking::link(members.collect(), &manifests)
    }

    /// Nothing comes back if Cargo cannot be run.
    fn ask(
        &mut self,
        key: ContentId,
        root: &RelPath,
        scratch: &mut Scratch<'_>,
        checkout: Option<&Path>,
    ) -> Result<Option<Answer>, StillRunning> {
        let stored = || self.cache.as_ref()?.load(&key.to_string());
        match self.answers.get(&key).cloned().or_else(stored) {
            Some(Answer::Rejected { in_checkout: false, .. }) if checkout.is_some() => {}
            Some(known) => return Ok(Some(self.answers.entry(key).or_insert(known).clone())),
            None => {}
        }
        let answer = self.runs.ask(key, || scratch.question(root, checkout))?;
        Ok(answer.inspect(|answer| self.remember(key, answer.clone())))
    }

    fn remember(&mut self, key: ContentId, answer: Answer) {
        // A rejection can be the toolchain's fault, so it is not kept for later runs.
        if let (Some(cache), Answer::Members(_)) = (&self.cache, &answer) {
            cache.store(&key.to_string(), &answer);
        }
        self.answers.insert(key, answer);
    }
}

/// The manifest of the package in the folder `relative` to `manifest`.
fn manifest_at(manifest: &RelPath, relative: &str) -> Option<RelPath> {
    RelPath::join(manifest.folder(), &format!("{relative}/Cargo.toml"))
}
