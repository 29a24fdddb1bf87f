//! The files of one tree, as a base that many trees share and this tree's differences from it.
//!
//! So an edit, and comparing two workers' trees, cost what differs and not what the repository holds.

#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    hash::Hash,
    iter,
    ops::Index,
    sync::{Arc, OnceLock},
};

use keelson_model::RelPath;
use keelson_records::BreakRecord;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Content, Decision, File, FileId, Summary};

/// Files that differ in more than one in so many get a base of their own.
const MAX_DELTA_SHARE: usize = 4;
/// Symbolic links can form a circle.
const MAX_LINKS: usize = 8;

/// Sorted by path, and cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Files(Arc<Layers>);

#[derive(Debug, Default)]
struct Layers {
    base: Arc<Base>,
    /// Sorted by path.
    delta: Box<[Override]>,
    /// Each override's [`FileId::index`] and position, sorted.
    by_index: Box<[(usize, usize)]>,
    digests: Digests,
    notable: OnceLock<Box<[FileId]>>,
}

#[derive(Debug, Default)]
struct Base {
    sorted: Box<[Arc<File>]>,
    /// By [`FileId::index`].
    positions: Box<[Option<u32>]>,
    digests: Digests,
    notable: Box<[FileId]>,
}

#[derive(Debug, Clone)]
struct Override {
    id: FileId,
    /// Nothing where the base's file is deleted.
    file: Option<Arc<File>>,
    /// How many of the base's files sort before it.
    position: usize,
}

/// Sums over the files, so that they follow an edit at once.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Digests {
    /// Of the paths and the `mod foo;` declarations.
    pub(crate) layout: u128,
    /// Of the paths and all declarations.
    pub(crate) outlines: u128,
}

impl Files {
    pub fn new(mut files: Vec<Arc<File>>) -> Files {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let base = Arc::new(Base::new(files));
        Files(Arc::new(Layers { digests: base.digests, base, ..Layers::default() }))
    }

    /// These very `files`, stored as their differences from this one's base if those are few.
    pub fn sharing_base(&self, mut files: Vec<Arc<File>>) -> Files {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let is_shared =
            |(old, new): &Pair<'_>| old.zip(*new).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
        let differing =
            paired(self.iter().map(|(_, it)| it), files.iter()).filter(|it| !is_shared(it));
        let changed = self.with_changes(
            differing.filter_map(|(old, new)| Some((new.or(old)?.file_id, new.cloned()))),
        );
        let Layers { base, delta, .. } = &*changed.0;
        if delta.len() * MAX_DELTA_SHARE > base.sorted.len() { Files::new(files) } else { changed }
    }

    /// With `replacements` added, or put in the place of the files at their paths.
    pub fn with(&self, replacements: Vec<Arc<File>>) -> Files {
        self.with_changes(replacements.into_iter().map(|file| (file.file_id, Some(file))))
    }

    /// Nothing stands for a deletion. It reads only those files, however many differ from the base.
    pub(crate) fn with_changes(
        &self,
        changes: impl Iterator<Item = (FileId, Option<Arc<File>>)>,
    ) -> Files {
        let (base, mut digests) = (&self.0.base, self.0.digests);
        let (mut kept, mut delta) = (&*self.0.delta, Vec::new());
        for (id, file) in BTreeMap::from_iter(changes) {
            digests =
                self.by_id(id).map_or(digests, |old| digests.combined(old, u128::wrapping_sub));
            digests =
                file.as_ref().map_or(digests, |new| digests.combined(new, u128::wrapping_add));
            let (before, rest) = kept.split_at(kept.partition_point(|it| it.id < id));
            delta.extend_from_slice(before);
            kept = &rest[usize::from(rest.first().is_some_and(|it| it.id == id))..];
            if file.as_ref().map(Arc::as_ptr) != base.get(id).map(Arc::as_ptr) {
                delta.push(Override { id, file, position: base.count_before(id.path()) });
            }
        }
        delta.extend_from_slice(kept);
        let mut by_index: Box<[_]> = delta.iter().map(|it| it.id.index()).zip(0..).collect();
        by_index.sort_unstable();
        let (base, delta) = (base.clone(), delta.into());
        Files(Arc::new(Layers { base, delta, by_index, digests, notable: OnceLock::new() }))
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &Arc<File>)> + Clone {
        self.starting_at("")
    }

    pub fn summaries(&self) -> impl Iterator<Item = (FileId, &Arc<Summary>)> {
        self.iter().filter_map(|(id, file)| Some((id, file.summary()?)))
    }

    /// The few files that every check looks at: those that hold links, and all that are not Rust.
    pub fn notable(&self) -> impl Iterator<Item = (FileId, &Arc<File>)> {
        let Layers { base, delta, notable, .. } = &*self.0;
        let ids = notable.get_or_init(|| {
            let mut ids: Vec<_> =
                base.notable.iter().copied().chain(delta.iter().map(|it| it.id)).collect();
            ids.retain(|&id| self.by_id(id).is_some_and(|file| is_notable(file)));
            ids.sort();
            ids.dedup();
            ids.into()
        });
        ids.iter().map(|&id| (id, &self[id]))
    }

    pub fn decisions(&self) -> impl Iterator<Item = (FileId, &Decision)> {
        self.notable().filter_map(|(id, file)| Some((id, file.decision()?)))
    }

    /// The break records that can be read, each with its id.
    pub fn breaks(&self) -> impl Iterator<Item = (&str, &Arc<File>, &BreakRecord)> {
        self.below(keelson_records::BREAKS_FOLDER).filter_map(|(_, file)| match &file.content {
            Content::Break(record) => {
                Some((BreakRecord::id_of(&file.path)?, file, (**record).as_ref().ok()?))
            }
            _ => None,
        })
    }

    /// The files whose paths start with `prefix`.
    pub fn below<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (FileId, &'a Arc<File>)> {
        self.starting_at(prefix).take_while(move |(_, file)| file.path.starts_with(prefix))
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.get(path).map(|file| file.file_id)
    }

    pub fn get(&self, path: &str) -> Option<&Arc<File>> {
        self.by_id(FileId::find(path)?)
    }

    /// The file that the compiler reads at `path`, through any symbolic links within the tree.
    pub(crate) fn follow(&self, path: &str) -> Option<&Arc<File>> {
        let mut path = RelPath::from(path);
        for _ in 0..MAX_LINKS {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let (end, file) = ends.rev().find_map(|end| Some((end, self.get(&path[..end])?)))?;
            let Content::Link(target) = &file.content else {
                return (end == path.len()).then_some(file);
            };
            path = RelPath::join(file.path.folder(), &format!("{target}{}", &path[end..]))?;
        }
        None
    }

    /// The paths at which the two differ, in order, each with whether `self` and `other` hold it.
    pub fn differences(&self, other: &Files) -> Vec<(Option<FileId>, Option<FileId>)> {
        let pairs = self.candidates(other).into_iter();
        let differing = pairs.filter(|(a, b)| a.map(|it| it.id) != b.map(|it| it.id));
        differing.map(|(a, b)| (a.map(|it| it.file_id), b.map(|it| it.file_id))).collect()
    }

    /// Those paths, and any whose bytes are equal but were read apart, as under other settings.
    pub fn unshared(&self, other: &Files) -> Vec<FileId> {
        let pairs = self.candidates(other).into_iter();
        let unshared = pairs.filter(|(a, b)| a.map(Arc::as_ptr) != b.map(Arc::as_ptr));
        unshared.filter_map(|(a, b)| Some(a.or(b)?.file_id)).collect()
    }

    /// At any other path, the two hold the very same file.
    fn candidates<'a>(&'a self, other: &'a Files) -> Vec<Pair<'a>> {
        if !Arc::ptr_eq(&self.0.base, &other.0.base) {
            return paired(self.iter().map(|(_, it)| it), other.iter().map(|(_, it)| it)).collect();
        }
        // Positions sort as the paths do, and are quicker to compare.
        let overrides = self.0.delta.iter().chain(&other.0.delta);
        let mut ids = Vec::from_iter(overrides.map(|it| (it.position, it.id)));
        ids.sort();
        ids.dedup();
        ids.into_iter().map(|(_, id)| (self.by_id(id), other.by_id(id))).collect()
    }

    /// Whether they hold the very same files.
    pub fn is_same(&self, other: &Files) -> bool {
        let address = |(_, file): (FileId, &Arc<File>)| Arc::as_ptr(file);
        let overridden = |it: &Override| (it.id, it.file.as_ref().map(Arc::as_ptr));
        if Arc::ptr_eq(&self.0.base, &other.0.base) {
            self.0.delta.iter().map(overridden).eq(other.0.delta.iter().map(overridden))
        } else {
            self.iter().map(address).eq(other.iter().map(address))
        }
    }

    pub(crate) fn digests(&self) -> Digests {
        self.0.digests
    }

    pub fn by_id(&self, id: FileId) -> Option<&Arc<File>> {
        let Layers { base, delta, by_index, .. } = &*self.0;
        match by_index.binary_search_by_key(&id.index(), |&(index, _)| index) {
            Ok(at) => delta[by_index[at].1].file.as_ref(),
            Err(_) => base.get(id),
        }
    }

    fn starting_at(
        &self,
        path: &str,
    ) -> impl Iterator<Item = (FileId, &Arc<File>)> + Clone + use<'_> {
        let Layers { base, delta, .. } = &*self.0;
        let mut delta = &delta[delta.partition_point(|it| it.id.path().as_str() < path)..];
        let mut next = base.count_before(path);
        let files = iter::from_fn(move || {
            while let [first, rest @ ..] = delta
                && first.position == next
            {
                delta = rest;
                next += usize::from(base.get(first.id).is_some());
                if let Some(file) = &first.file {
                    return Some(file);
                }
            }
            next += 1;
            base.sorted.get(next - 1)
        });
        files.map(|file| (file.file_id, file))
    }
}

impl Index<FileId> for Files {
    type Output = Arc<File>;

    fn index(&self, id: FileId) -> &Arc<File> {
        self.by_id(id).expect("an id is used only with a tree that holds its file")
    }
}

impl Base {
    fn new(sorted: Vec<Arc<File>>) -> Base {
        let indexes = sorted.iter().map(|file| file.file_id.index());
        let mut positions = vec![None; indexes.clone().max().map_or(0, |last| last + 1)];
        for (position, index) in (0..).zip(indexes) {
            positions[index] = Some(position);
        }
        let add = |sum: Digests, file: &Arc<File>| sum.combined(file, u128::wrapping_add);
        Base {
            positions: positions.into(),
            digests: sorted.iter().fold(Digests::default(), add),
            notable: sorted.iter().filter(|it| is_notable(it)).map(|it| it.file_id).collect(),
            sorted: sorted.into(),
        }
    }

    fn get(&self, id: FileId) -> Option<&Arc<File>> {
        Some(&self.sorted[(*self.positions.get(id.index())?)? as usize])
    }

    fn count_before(&self, path: &str) -> usize {
        self.sorted.partition_point(|file| file.path.as_str() < path)
    }
}

impl Digests {
    fn combined(self, file: &File, combine: fn(u128, u128) -> u128) -> Digests {
        let (mut hasher, outline) = (Xxh3Default::new(), file.summary().map(|it| &it.outline));
        let link = matches!(file.content, Content::Link(_)).then_some(file.id);
        (file.file_id, link, outline.map(|it| &it.mod_decls)).hash(&mut hasher);
        let layout = combine(self.layout, hasher.digest128());
        outline.hash(&mut hasher);
        Digests { layout, outlines: combine(self.outlines, hasher.digest128()) }
    }
}

fn is_notable(file: &File) -> bool {
    file.summary().is_none_or(|summary| !summary.links.is_empty())
}

type Pair<'a> = (Option<&'a Arc<File>>, Option<&'a Arc<File>>);

/// Each path of two sorted lists, with its file in either.
fn paired<'a>(
    ours: impl Iterator<Item = &'a Arc<File>>,
    theirs: impl Iterator<Item = &'a Arc<File>>,
) -> impl Iterator<Item = Pair<'a>> {
    let (mut ours, mut theirs) = (ours.peekable(), theirs.peekable());
    iter::from_fn(move || {
        let first = ours.peek().into_iter().chain(theirs.peek()).map(|it| it.file_id).min()?;
        Some((ours.next_if(|it| it.file_id == first), theirs.next_if(|it| it.file_id == first)))
    })
}
