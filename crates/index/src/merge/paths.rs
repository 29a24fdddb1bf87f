//! Git's merge of two sets of changed paths: which edits meet, and what becomes of each file.

use std::sync::Arc;

use keelson_model::{MergeStyle, RelPath};

use super::{
    cache::{Lines, Merger},
    renames,
};
use crate::{FileEdit, Region, Source, Tree, Version, line_merge};

/// Two edits that meet. Their paths differ where a side has renamed the file.
pub struct FileMerge<'a> {
    /// Where `result` stands.
    pub path: RelPath,
    pub ancestor: Option<Version>,
    pub ours: &'a FileEdit,
    pub theirs: &'a FileEdit,
    /// Ours, wherever the two conflict.
    pub result: Option<Version>,
    /// Empty unless lines were merged.
    pub regions: Arc<[Region]>,
    pub conflict: Option<Conflict>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conflict {
    /// In the regions that say so.
    Lines,
    /// It is binary, a link or a submodule, or the sides give it different modes.
    WholeFile,
    /// One side deletes it, and the other edits or renames it.
    Deleted,
    RenamedDifferently,
    /// One side makes it a file, and the other a folder.
    FileAndFolder,
    /// One side adds it to a folder that the other renames.
    FolderRenamed,
    /// The lines conflict, but this merge driver has the last word.
    Driver(String),
    /// A side is too large to read, or git lacks it.
    Unreadable,
}

/// A side's tree and its edits, which are sorted by path.
pub(super) type Side<'t, 'e> = (Tree<'t>, &'e [FileEdit]);

pub(super) fn merge<'e>(
    merger: Merger<'_>,
    (our_tree, ours): Side<'_, 'e>,
    (their_tree, theirs): Side<'_, 'e>,
    onto: Tree<'_>,
) -> Vec<FileMerge<'e>> {
    let mut files = Vec::new();
    for our_edit in ours {
        let Some(their_edit) = find(theirs, &our_edit.path) else { continue };
        let follow = |edit: &'e FileEdit, side| match (&edit.before, &edit.after) {
            (Some(deleted), None) => renames::target(merger, deleted, side).unwrap_or(edit),
            _ => edit,
        };
        let file = FileMerge::new(follow(our_edit, ours), follow(their_edit, theirs));
        let file = FileMerge { ancestor: our_edit.before.clone(), ..file };
        files.push(file.resolved(merger, &our_edit.path, onto));
    }
    // Both sides renamed a file alike, so its new path is no addition.
    let renamed: Vec<_> =
        files.iter().filter(|it| it.ancestor.is_some()).map(|it| [it.ours, it.theirs]).collect();
    let is_pair = |file: &FileMerge<'_>, [ours, theirs]: &[&FileEdit; 2]| {
        ours.path == file.ours.path && theirs.path == file.theirs.path
    };
    files.retain(|it| it.ancestor.is_some() || !renamed.iter().any(|pair| is_pair(it, pair)));

    let in_their_way = folder_conflicts(merger, ours, (their_tree, theirs));
    let in_our_way = folder_conflicts(merger, theirs, (our_tree, ours));
    let in_our_way =
        in_our_way.into_iter().map(|(theirs, ours, conflict)| (ours, theirs, conflict));
    for (ours, theirs, conflict) in in_their_way.into_iter().chain(in_our_way) {
        files.push(FileMerge { conflict: Some(conflict), ..FileMerge::new(ours, theirs) });
    }
    files
}

/// Our edits, as they are once `upstream` comes before them.
pub(super) fn rebase(
    merger: Merger<'_>,
    ours: Side<'_, '_>,
    upstream: Side<'_, '_>,
) -> Vec<FileEdit> {
    let files = merge(merger, ours, upstream, upstream.0);
    let mut rebased = Vec::new();
    for edit in ours.1 {
        let (path, after) = match files.iter().find(|it| it.ours.path == edit.path) {
            Some(file) if file.conflict == Some(Conflict::Deleted) => continue,
            Some(file) => (&file.path, &file.result),
            None => (&edit.path, &edit.after),
        };
        let before = find(upstream.1, path).map_or(&edit.before, |it| &it.after);
        if before.as_ref().map(|it| it.blob) != after.as_ref().map(|it| it.blob) {
            let (path, before, after) = (path.clone(), before.clone(), after.clone());
            rebased.push(FileEdit { path, before, after, written: edit.written.clone() });
        }
    }
    rebased.sort_by(|a, b| a.path.cmp(&b.path));
    rebased
}

pub(super) fn find<'e>(edits: &'e [FileEdit], path: &str) -> Option<&'e FileEdit> {
    edits.binary_search_by(|it| it.path.as_str().cmp(path)).ok().map(|at| &edits[at])
}

/// The files that one side adds where the other has taken their folder away, each with the edit
/// that did so.
fn folder_conflicts<'e>(
    merger: Merger<'_>,
    adding: &'e [FileEdit],
    (other_tree, others): Side<'_, 'e>,
) -> Vec<(&'e FileEdit, &'e FileEdit, Conflict)> {
    let obstacle = |folder: &str| {
        if let Some(file) =
            find(others, folder.trim_end_matches('/')).filter(|it| it.after.is_some())
        {
            return Some((file, Conflict::FileAndFolder));
        }
        let below = &others[others.partition_point(|it| it.path.as_str() < folder)..];
        let below = &below[..below.partition_point(|it| it.path.starts_with(folder))];
        let is_emptied = !below.is_empty()
            && below.iter().all(|it| it.after.is_none())
            && !merger.inputs.has_files_in(&other_tree.contents().git, folder);
        let is_renamed = |edit: &&FileEdit| {
            edit.before.as_ref().is_some_and(|it| renames::target(merger, it, others).is_some())
        };
        Some((below.iter().filter(|_| is_emptied).find(is_renamed)?, Conflict::FolderRenamed))
    };
    let added = adding.iter().filter(|it| it.before.is_none() && find(others, &it.path).is_none());
    let conflicts = added.filter_map(|edit| {
        let mut folders = edit.path.rmatch_indices('/').map(|(at, _)| &edit.path[..=at]);
        let (other, conflict) = folders.find_map(obstacle)?;
        Some((edit, other, conflict))
    });
    conflicts.collect()
}

impl<'e> FileMerge<'e> {
    fn new(ours: &'e FileEdit, theirs: &'e FileEdit) -> FileMerge<'e> {
        let (path, result, regions) = (ours.path.clone(), ours.after.clone(), Arc::default());
        FileMerge { path, ancestor: None, ours, theirs, result, regions, conflict: None }
    }

    /// `old_path` is where the ancestor stands.
    fn resolved(mut self, merger: Merger<'_>, old_path: &RelPath, onto: Tree<'_>) -> FileMerge<'e> {
        let (ours, theirs) = (self.ours, self.theirs);
        if ours.path == *old_path {
            self.path = theirs.path.clone();
        }
        let is_renamed_twice = self.path != theirs.path && theirs.path != *old_path;
        let is_edited = |it: &FileEdit| it.path != *old_path || merger.changes_content(&it.written);
        self.conflict = match (&ours.after, &theirs.after) {
            (None, None) => None,
            (None, Some(_)) => is_edited(theirs).then_some(Conflict::Deleted),
            (Some(_), None) => is_edited(ours).then_some(Conflict::Deleted),
            _ if is_renamed_twice => Some(Conflict::RenamedDifferently),
            (Some(ours), Some(theirs)) => self.merge_contents(merger, ours, theirs, onto).err(),
        };
        self
    }

    fn merge_contents(
        &mut self,
        merger: Merger<'_>,
        ours: &Version,
        theirs: &Version,
        onto: Tree<'_>,
    ) -> Result<(), Conflict> {
        let ancestor = self.ancestor.as_ref().map(|it| it.blob);
        let [a, b] = [ours.blob, theirs.blob];
        let is_one_kind = a.mode == b.mode || a.mode.is_file() && b.mode.is_file();
        if !is_one_kind || a.mode != b.mode && ancestor.is_none() {
            return Err(Conflict::WholeFile);
        }
        match ancestor.map(|it| it.id) {
            id if id == Some(a.id) => self.result = Some(theirs.clone()),
            id if id == Some(b.id) || a.id == b.id => {}
            _ if !a.mode.is_file() => return Err(Conflict::WholeFile),
            _ => {
                let git = &onto.contents().git;
                let style = || Some(merger.inputs.merge_style(git, &self.path));
                let style = merger.cache.styles.get_or((git.commit, self.path.clone()), style);
                return self.merge_lines(merger, ours, theirs, style.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn merge_lines(
        &mut self,
        merger: Merger<'_>,
        ours: &Version,
        theirs: &Version,
        style: MergeStyle,
    ) -> Result<(), Conflict> {
        match style {
            MergeStyle::KeepOne => return Ok(()),
            MergeStyle::Binary => return Err(Conflict::WholeFile),
            _ => {}
        }
        let hunks = |side| merger.hunks(self.ancestor.as_ref(), Some(side));
        let Some((our_hunks, their_hunks)) = hunks(ours).zip(hunks(theirs)) else {
            let mut all = [ours, theirs].into_iter().chain(&self.ancestor);
            let is_binary = all.any(|it| matches!(merger.lines(it), Some(Lines::Binary)));
            return Err(if is_binary { Conflict::WholeFile } else { Conflict::Unreadable });
        };
        let mut regions = line_merge::regions(&our_hunks, &their_hunks, |a, b| {
            let both = merger.hashes(ours).zip(merger.hashes(theirs));
            both.is_some_and(|(ours, theirs)| {
                line_merge::slice(&ours, a) == line_merge::slice(&theirs, b)
            })
        });
        if style == MergeStyle::Union {
            for region in regions.iter_mut().filter(|it| it.source == Source::Conflict) {
                region.source = Source::Union;
            }
        }
        self.regions = regions.into();
        let has = |sources: &[Source]| self.regions.iter().any(|it| sources.contains(&it.source));
        if !has(&[Source::Ours, Source::Conflict, Source::Union]) {
            self.result = Some(theirs.clone());
        } else if has(&[Source::Theirs, Source::Union]) {
            self.result = Some(Version::merged(ours, theirs, self.regions.clone()));
        }
        match style {
            _ if !has(&[Source::Conflict]) => Ok(()),
            MergeStyle::Driver(name) => Err(Conflict::Driver(name)),
            _ => Err(Conflict::Lines),
        }
    }
}
