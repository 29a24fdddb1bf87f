//! Files that git stores in another form than it checks out, as under git-crypt. Only `git` can run
//! a filter, and only one that the user's own configuration defines.

use std::path::Path;

use gix::bstr::ByteSlice;
use gix_attributes::State;
use keelson_model::{ContentId, GitState, lock};
use rustc_hash::FxHashSet;

use super::{Checkout, CommitId, Repository};
use crate::{ReadError, git_program::GitProgram, is_listed};

const MAX_COMPARED_BYTES: u64 = 8 << 20;

impl Repository {
    /// A blob as git would check it out at `path`. A file that no analyzer reads is left as it is
    /// stored, since its filter may download it.
    pub fn source(&self, path: &str, id: ContentId, max_bytes: u64) -> Result<Vec<u8>, ReadError> {
        let stored = self.blob(id, max_bytes)?;
        let checkout = lock(&self.0.filtering_checkout).clone();
        let applies =
            |(_, head): &(_, CommitId)| is_listed(path) && self.is_filtered(&(*head).into(), path);
        let Some((root, _)) = checkout.filter(applies) else { return Ok(stored) };
        let arguments = ["cat-file", "--filters", &format!("--path={path}"), &id.to_string()];
        match GitProgram::new(&root, &arguments).run() {
            Ok(bytes) if bytes.len() as u64 > max_bytes => Err(ReadError::TooLarge),
            Ok(bytes) => Ok(bytes),
            Err(error) => Err(ReadError::Io(format!("git's filter for it fails: {error:#}"))),
        }
    }

    /// The id that `git add` would give a worktree's file, if a filter applies to it.
    pub(crate) fn filtered_id(
        &self,
        root: &Path,
        state: &GitState,
        path: &str,
    ) -> Option<ContentId> {
        self.is_filtered(state, path).then_some(())?;
        let printed = GitProgram::new(root, &["hash-object", "--", path]).run().ok()?;
        str::from_utf8(&printed).ok()?.trim().parse().ok()
    }

    /// The filter that `.gitattributes` names for `path`, where this clone has not set it up.
    pub fn missing_filter(&self, path: &str) -> Option<String> {
        let (_, head) = lock(&self.0.filtering_checkout).clone()?;
        let [State::Value(name)] = self.attributes(&head.into(), path, ["filter"]) else {
            return None;
        };
        (!self.is_filtered(&head.into(), path)).then(|| name.as_ref().as_bstr().to_string())
    }

    /// Whether git stores `path` in a form without its lines, such as encrypted. Git merges that form.
    pub(super) fn is_stored_opaquely(&self, state: &GitState, path: &str) -> bool {
        let keeps_few_lines = || {
            let id = self.blob_at(CommitId(state.commit?), path)?;
            let stored = self.blob(id, MAX_COMPARED_BYTES).ok()?;
            let source = self.source(path, id, MAX_COMPARED_BYTES).ok()?;
            let stored = FxHashSet::from_iter(stored.lines());
            let (kept, lost): (Vec<_>, Vec<_>) = source.lines().partition(|it| stored.contains(it));
            Some(kept.len() < lost.len())
        };
        self.is_filtered(state, path) && keeps_few_lines() == Some(true)
    }

    pub(super) fn take_filters_from(&self, checkouts: &[Checkout]) {
        let first = checkouts.iter().find_map(|it| Some((it.root.clone(), it.head?)));
        *lock(&self.0.filtering_checkout) = first;
    }

    fn is_filtered(&self, state: &GitState, path: &str) -> bool {
        match self.attributes(state, path, ["filter", "ident", "working-tree-encoding"]) {
            [_, State::Set, _] | [.., State::Value(_)] => true,
            // The filter may have been set up after this process started.
            [State::Value(name), ..] => self.reopen().is_ok_and(|git| {
                let key = |step| format!("filter.{}.{step}", name.as_ref().as_bstr());
                ["clean", "smudge", "process"]
                    .iter()
                    .any(|it| git.config_snapshot().string(&key(it)).is_some())
            }),
            _ => false,
        }
    }
}
