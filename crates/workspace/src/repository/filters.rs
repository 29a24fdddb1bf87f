//! Files that git stores in another form than it checks out, as under git-crypt. Only `git` can run
//! a filter, and only one that the user's own configuration defines.

use std::path::Path;

use gix_attributes::State;
use keelson_model::{ContentId, GitState};

use super::{Checkout, CommitId, Repository, lock};
use crate::{ReadError, git_program::GitProgram, is_listed};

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
