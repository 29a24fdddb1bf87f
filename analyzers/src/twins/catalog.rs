//! Every version of every item, filed under its terms, with the twins found for each so far.
//!
//! Two items are compared only if they are filed together often enough. A list that grows past
//! [`CROWD`] is passed over, so finding an item's twins costs the same in a repository of any size.

use std::{
    ops::Index,
    sync::{Arc, Mutex, OnceLock},
};

use keelson_index::{Digest, FileId, ItemId, Term, TermKind, Tree};
use keelson_model::{Cancellation, RelPath, lock};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{
    comparison::{BODY, Comparison, Profile},
    entry::Entry,
    persistent::{Chunks, LayeredMap},
    source::{Source, SourceKey},
    tally::{Sums, Tally},
    weights::Weights,
};

pub(crate) const CROWD: usize = 100;
/// The runs of tokens that an item is filed under, for copies that use only everyday terms.
const FILED_GRAMS: usize = 8;
/// What the lists that two items share must add up to. A whole name or a body adds 1.
const WORTH_COMPARING: f32 = 0.15;
/// From this many items at once, work is spread over threads and nothing is patched.
pub(crate) const BULK: usize = 500;
/// About how many keys of an entry no other has.
const NEW_LISTS_PER_ENTRY: usize = 8;

/// A copy is cheap, and no update reaches it.
#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub(crate) has_tests: bool,
    pub(crate) weights: Weights,
    slots: Chunks<Slot>,
    /// For each slot.
    scores: Chunks<Scores>,
    /// How many slots have ever been used.
    used: u32,
    free: imbl::Vector<EntryId>,
    by_version: LayeredMap<(RelPath, Digest), EntryId>,
    /// Each file's entries, in source order.
    files: LayeredMap<SourceKey, Arc<[(ItemId, EntryId)]>>,
    postings: LayeredMap<Digest, Vec<EntryId>>,
    /// Held while many entries are scored, so that another query waits for those and scores none again.
    preparing: Arc<Mutex<()>>,
}

/// It depends on the order of edits, so nothing that is shown may be ordered by it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct EntryId(u32);

#[derive(Clone)]
struct Slot {
    entry: Entry,
    /// How many files have it.
    holders: u32,
}

/// Copies of a catalogue share what a query fills in, until an update could alter that.
#[derive(Clone, Default)]
struct Scores {
    profile: OnceLock<Profile>,
    twins: OnceLock<Box<[(EntryId, f32)]>>,
}

impl Catalog {
    pub(crate) fn new(has_tests: bool) -> Catalog {
        Catalog { has_tests, ..Catalog::default() }
    }

    pub(crate) fn entries_in(&self, tree: Tree<'_>, file: FileId) -> &[(ItemId, EntryId)] {
        Source::of(tree, file).and_then(|it| self.files.get(&it.key())).map_or(&[], |it| it)
    }

    /// What it matches in all trees, each with the most that the pair can score.
    pub(crate) fn twins(&self, id: EntryId) -> &[(EntryId, f32)] {
        self.scores(id).twins.get_or_init(|| self.twins_among(id, |_| true).into())
    }

    /// Finds the twins of many entries ahead of need, and scores each pair only once.
    pub(crate) fn prepare(&self, ids: &[EntryId], cancellation: &Cancellation) {
        let is_due = |id: &&EntryId| self.scores(**id).twins.get().is_none();
        let mut due = Vec::from_iter(ids.iter().filter(is_due));
        if due.len() < BULK {
            return;
        }
        let _turn = lock(&self.preparing);
        due.retain(is_due);
        if due.is_empty() {
            return;
        }
        due.sort_unstable_by_key(|id| id.0);
        due.dedup();
        // Of a pair, the one that is known already or comes first in `due` has the other's score.
        // Other queries fill slots meanwhile, so what is known is read only once.
        let is_due: FxHashSet<_> = due.iter().map(|id| id.0).collect();
        let known = (0..self.used).filter(|at| !is_due.contains(at)).filter_map(|at| {
            Some((EntryId(at), &**self.scores[at as usize].as_ref()?.twins.get()?))
        });
        let known: Vec<_> = known.collect();
        let mut turns = vec![usize::MAX; self.used as usize];
        known.iter().for_each(|(id, _)| turns[id.0 as usize] = 0);
        (1..).zip(&due).for_each(|(turn, id)| turns[id.0 as usize] = turn);
        let turn = |id: EntryId| turns[id.0 as usize];
        let score = |&&id: &&EntryId| {
            cancellation.unwind_if_cancelled();
            self.twins_among(id, |other| turn(other) > turn(id))
        };
        let scored: Vec<_> = due.par_iter().map(score).collect();

        let mut lists = scored.clone();
        for (id, twins) in
            known.into_iter().chain(due.iter().zip(&scored).map(|(&&id, it)| (id, &**it)))
        {
            for &(other, score) in twins {
                if let Some(list) = turn(other).checked_sub(1).and_then(|at| lists.get_mut(at)) {
                    list.push((id, score));
                }
            }
        }
        due.into_iter()
            .zip(lists)
            .for_each(|(&id, list)| _ = self.scores(id).twins.set(list.into()));
    }

    /// Its near copies, itself among them, if they are too many to have been compared in pairs.
    pub(crate) fn crowd(&self, id: EntryId) -> Option<&[EntryId]> {
        self.postings.get(&crowd_key(&self[id])).filter(|it| it.len() > CROWD).map(Vec::as_slice)
    }

    /// Equal for the entries of one crowd.
    pub(crate) fn crowd_key(&self, id: EntryId) -> Digest {
        crowd_key(&self[id])
    }

    pub(crate) fn compare(&self, a: EntryId, b: EntryId) -> Comparison<'_> {
        Comparison::new(self.profiled(a), self.profiled(b), &self.weights)
    }

    pub(crate) fn profiled(&self, id: EntryId) -> (&Entry, &Profile) {
        let entry = &self[id];
        (entry, self.scores(id).profile.get_or_init(|| Profile::of(entry, &self.weights)))
    }

    /// Forgets the twins of only those entries whose twins the change can alter. That is all of them
    /// if `is_reweighed`, and then [`Catalog::weights`] may change too.
    pub(crate) fn update(&mut self, added: &[Source], removed: &[SourceKey], is_reweighed: bool) {
        let mut new = Vec::new();
        added.iter().for_each(|source| self.hold(source, &mut new));
        let gone: FxHashSet<_> = removed.iter().flat_map(|key| self.release(key)).collect();
        let is_bulk = is_reweighed || new.len() + gone.len() >= BULK;
        let mut stale = Vec::new();
        if !is_bulk {
            stale.extend(gone.iter().flat_map(|&id| self.twins(id)).map(|&(id, _)| id));
        }
        self.unfile(&gone, &mut stale);
        self.postings.reserve(new.len() * NEW_LISTS_PER_ENTRY);
        new.iter().for_each(|&id| self.file(id, &mut stale));
        if is_bulk {
            self.scores = Chunks::default();
            for at in (0..self.used as usize).filter(|&at| self.slots[at].is_some()) {
                *self.scores.get_mut(at) = Some(Scores::default());
            }
            self.scores.get_mut(self.used as usize);
            return;
        }
        stale.extend(new.iter().flat_map(|&id| self.twins(id)).map(|&(id, _)| id));
        for id in stale {
            if let Some(scores) = self.scores.get_mut(id.0 as usize) {
                scores.twins.take();
            }
        }
    }

    fn twins_among(&self, id: EntryId, is_wanted: impl Fn(EntryId) -> bool) -> Vec<(EntryId, f32)> {
        // Copies of one item in other files score alike, so only one of them is compared.
        let kind = |other: EntryId| (self[other].version, self[other].path == self[id].path);
        let mut candidates =
            Vec::from_iter(self.candidates(id, is_wanted).map(|it| (kind(it), it)));
        candidates.sort_unstable_by_key(|&(kind, _)| kind);
        let mut twins = Vec::new();
        for copies in candidates.chunk_by(|a, b| a.0 == b.0) {
            if let Some(score) = self.compare(id, copies[0].1).score() {
                twins.extend(copies.iter().map(|&(_, other)| (other, score)));
            }
        }
        twins
    }

    /// The entries that have enough in common with it to be compared.
    pub(crate) fn candidates(
        &self,
        id: EntryId,
        is_wanted: impl Fn(EntryId) -> bool,
    ) -> impl Iterator<Item = EntryId> {
        let (entry, profile) = self.profiled(id);
        let lists = keys(entry).filter_map(|(key, filing)| {
            Some((self.postings.get(&key).filter(|it| (2..=CROWD).contains(&it.len()))?, filing))
        });
        // Finding them all before reading any lets those reads of memory overlap.
        let lists = Vec::from_iter(lists);
        // For each other entry: the mass shared in the name and in the body, and all else.
        let mut shared = Tally::new(self.used as usize);
        for (list, filing) in lists {
            let (part, amount) = match filing {
                ListedFor::Term(at) => (
                    usize::from(entry.print.terms[at].kind != TermKind::Name),
                    profile.vector.squares[at],
                ),
                ListedFor::Gram => (2, WORTH_COMPARING / 3.5),
                ListedFor::Whole => (2, 1.0),
                ListedFor::Crowd => continue,
            };
            list.iter().for_each(|other| shared.of(other.0)[part] += amount);
        }
        let masses = |it: &Profile| [&[TermKind::Name], BODY].map(|kinds| it.vector.mass.of(kinds));
        let ours = masses(profile);
        let is_enough = move |[name, body, rest]: Sums, theirs: [f32; 2]| {
            let norm = |part: usize| (ours[part] * theirs[part]).sqrt().max(f32::EPSILON);
            0.3 * name / norm(0) + 0.7 * body / norm(1) + rest >= WORTH_COMPARING
        };
        let is_worth_it = move |&(other, shared): &(EntryId, Sums)| {
            // The other has at least what is shared, which rules out most before they are read.
            is_enough(shared, [shared[0], shared[1]]) && {
                let (theirs, their_profile) = self.profiled(other);
                let is_same_item = theirs.key == entry.key && theirs.path == entry.path;
                !is_same_item && is_enough(shared, masses(their_profile))
            }
        };
        let shared = shared.finish().into_iter().map(|(other, sums)| (EntryId(other), sums));
        shared.filter(move |it| is_wanted(it.0) && is_worth_it(it)).map(|(other, _)| other)
    }

    fn hold(&mut self, source: &Source, new: &mut Vec<EntryId>) {
        let mut entries = Vec::new();
        for (summary, item, _) in source.items(self.has_tests) {
            let Some(entry) = Entry::of(&source.file.path, summary, item) else { continue };
            let version = (entry.path.clone(), entry.version);
            let id = *self.by_version.get_or_insert_with(version, || {
                let id = self.free.pop_back().unwrap_or_else(|| {
                    self.used += 1;
                    EntryId(self.used - 1)
                });
                *self.slots.get_mut(id.0 as usize) = Some(Slot { entry, holders: 0 });
                *self.scores.get_mut(id.0 as usize) = Some(Scores::default());
                new.push(id);
                id
            });
            self.slot_mut(id).holders += 1;
            entries.push((item, id));
        }
        self.files.get_or_insert_with(source.key(), || entries.into());
    }

    /// Returns the entries that no file has any more.
    fn release(&mut self, key: &SourceKey) -> Vec<EntryId> {
        let entries = self.files.remove(key).unwrap_or_default();
        let ids = entries.iter().map(|&(_, id)| id);
        let is_last = |&id: &EntryId| {
            self.slot_mut(id).holders -= 1;
            self.slot(id).holders == 0
        };
        ids.filter(is_last).collect()
    }

    fn file(&mut self, id: EntryId, stale: &mut Vec<EntryId>) {
        let Some(slot) = &self.slots[id.0 as usize] else { return };
        self.postings.update_each(keys(&slot.entry).map(|(key, _)| key), |list| {
            if list.len() == CROWD {
                stale.extend(&*list);
            }
            list.push(id);
        });
    }

    fn unfile(&mut self, gone: &FxHashSet<EntryId>, stale: &mut Vec<EntryId>) {
        let mut touched = FxHashSet::default();
        for slot in gone.iter().filter_map(|id| self.slots.get_mut(id.0 as usize).take()) {
            touched.extend(keys(&slot.entry).map(|(key, _)| key));
            self.by_version.remove(&(slot.entry.path.clone(), slot.entry.version));
        }
        gone.iter().for_each(|id| *self.scores.get_mut(id.0 as usize) = None);
        self.free.extend(gone.iter().copied());
        for key in touched {
            let list = self.postings.get_or_insert_with(key, Vec::new);
            let was_crowded = list.len() > CROWD;
            list.retain(|id| !gone.contains(id));
            match list.len() {
                0 => drop(self.postings.remove(&key)),
                ..=CROWD if was_crowded => stale.extend(&*list),
                _ => {}
            }
        }
    }

    fn slot(&self, id: EntryId) -> &Slot {
        self.slots[id.0 as usize].as_ref().expect("an entry is unfiled before its slot is freed")
    }

    fn scores(&self, id: EntryId) -> &Scores {
        self.scores[id.0 as usize].as_ref().expect("each slot has its scores")
    }

    fn slot_mut(&mut self, id: EntryId) -> &mut Slot {
        self.slots.get_mut(id.0 as usize).as_mut().expect("a file holds only live entries")
    }
}

impl Index<EntryId> for Catalog {
    type Output = Entry;

    fn index(&self, id: EntryId) -> &Entry {
        &self.slot(id).entry
    }
}

/// Why an entry is in a list.
enum ListedFor {
    /// For the term at this position in its fingerprint.
    Term(usize),
    Gram,
    Whole,
    /// For [`Catalog::crowd`] alone.
    Crowd,
}

/// In an order that any two entries agree on, so that both sum what they share alike.
fn keys(entry: &Entry) -> impl Iterator<Item = (Digest, ListedFor)> {
    let family = Digest::default().with(entry.family as u8);
    let is_filed =
        |(_, term): &(usize, &Term)| term.kind == TermKind::Name || BODY.contains(&term.kind);
    let terms = entry.print.terms.iter().enumerate().filter(is_filed);
    let terms = terms
        .map(move |(at, term)| (family.with(term.kind as u8).with(term.name), ListedFor::Term(at)));
    let grams = entry
        .print
        .grams
        .iter()
        .take(FILED_GRAMS)
        .map(move |&gram| (family.with(u8::MAX).with(gram), ListedFor::Gram));
    let wholes = [family.with(entry.name), entry.print.body.with(entry.family as u8)];
    let wholes = wholes.map(|key| (key, ListedFor::Whole));
    terms.chain(grams).chain(wholes).chain([(crowd_key(entry), ListedFor::Crowd)])
}

fn crowd_key(entry: &Entry) -> Digest {
    let outline = if entry.may_be_template() { entry.print.skeleton } else { entry.print.shape };
    outline.with(u8::MAX).with(entry.family as u8)
}
