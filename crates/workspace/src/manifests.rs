//! Turns a tree's manifests into a crate graph, asking Cargo as seldom as it can.

mod cargo;
mod layout;
mod lenient;
mod linking;
mod member;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use keelson_model::{ContentId, CrateGraph, RelPath};
use rustc_hash::FxHashMap;

pub(crate) use self::lenient::declares_workspace;
use self::{
    cargo::{Answer, Scratch},
    layout::Layout,
    lenient::Texts,
    member::Member,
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
}

impl Manifests {
    /// `cache` keeps Cargo's answers between runs.
    pub fn new(cache: Option<Cache>) -> Manifests {
        Manifests { cache, answers: FxHashMap::default(), graphs: FxHashMap::default() }
    }

    /// The packages of every workspace in `listing`. Pass it before any exclusions: vendored crates
    /// can be members, and Cargo rejects a workspace that lacks one.
    ///
    /// Cargo reads a scratch copy of the manifests, or `checkout` where that fails. A workspace
    /// that it rejects keeps its packages from `last_good`, and the rest are guessed.
    pub fn graph(
        &mut self,
        listing: &Listing,
        read: &dyn Fn(&RelPath, ContentId) -> Option<Vec<u8>>,
        checkout: Option<&Path>,
        last_good: Option<&CrateGraph>,
    ) -> Arc<CrateGraph> {
        let layout = Layout::of(listing);
        let key = layout.key("", |_| true);
        if let Some(known) = self.graphs.get(&key) {
            return known.clone();
        }
        if self.answers.len().max(self.graphs.len()) >= MAX_REMEMBERED {
            *self = Manifests::new(self.cache.take());
        }

        let texts = Texts::read(&layout, read);
        let manifests = texts.parse();
        let mut scratch = Scratch::new(&layout, &texts);
        let mut members = BTreeMap::<RelPath, Member>::new();
        let mut rejected = Vec::new();
        for root in manifests.roots().into_iter().take(MAX_WORKSPACES) {
            if members.contains_key(root) {
                continue;
            }
            let key = layout.key(root, |path| manifests.bears_on(root, path));
            match self.ask(key, root, &mut scratch, checkout) {
                Some(Answer::Members(found)) => {
                    members.extend(found.into_iter().map(|it| (it.package.manifest.clone(), it)))
                }
                Some(Answer::Rejected { .. }) => rejected.push(root),
                None => {}
            }
        }
        members.retain(|manifest, _| layout.manifests.contains_key(manifest));
        for manifest in layout.manifests.keys() {
            if !members.contains_key(manifest) {
                let is_rejected = rejected.contains(&manifests.root_of(manifest));
                let kept =
                    last_good.filter(|_| is_rejected).and_then(|it| Member::of(it, manifest));
                let member = kept.or_else(|| manifests.guess(manifest, &layout));
                members.extend(member.map(|member| (manifest.clone(), member)));
            }
        }

        let graph = Arc::new(linking::link(members.into_values().collect(), &manifests));
        if rejected.is_empty() && texts.is_complete(&layout) {
            self.graphs.insert(key, graph.clone());
        }
        graph
    }

    /// Nothing comes back if Cargo cannot be run.
    fn ask(
        &mut self,
        key: ContentId,
        root: &RelPath,
        scratch: &mut Scratch<'_>,
        checkout: Option<&Path>,
    ) -> Option<Answer> {
        let entry = key.to_string();
        let stored = || self.cache.as_ref()?.load(&entry);
        let answer = match self.answers.get(&key).cloned().or_else(stored) {
            Some(Answer::Rejected { in_checkout: false }) if checkout.is_some() => None,
            known => known,
        };
        let answer = answer.or_else(|| {
            let answer = scratch.ask(root, checkout)?;
            // A rejection can be the toolchain's fault, so it is not kept for later runs.
            if let (Some(cache), Answer::Members(_)) = (&self.cache, &answer) {
                cache.store(&entry, &answer);
            }
            Some(answer)
        })?;
        self.answers.insert(key, answer.clone());
        Some(answer)
    }
}

/// The manifest of the package in the folder `relative` to `manifest`.
fn manifest_at(manifest: &RelPath, relative: &str) -> Option<RelPath> {
    RelPath::join(manifest.folder(), &format!("{relative}/Cargo.toml"))
}
