//! What `.gitattributes` and git's configuration say about merging a file, and about its line ends.

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix_attributes::{
    Search, State,
    glob::pattern::Case,
    search::{MetadataCollection, Outcome},
};
use keelson_model::{GitState, MergeStyle};

use super::{CommitId, Repository};
use crate::files::read_regular;

const MAX_BYTES: u64 = 1 << 20;

impl Repository {
    /// For a merge into `target`. Git takes attributes from the branch that is merged into.
    pub fn merge_style(&self, target: &GitState, path: &str) -> MergeStyle {
        match self.configured_merge_style(target, path) {
            MergeStyle::Text if self.is_stored_opaquely(target, path) => MergeStyle::Binary,
            style => style,
        }
    }

    fn configured_merge_style(&self, target: &GitState, path: &str) -> MergeStyle {
        let name = match self.attributes(target, path, ["merge"]) {
            [State::Unset] => return MergeStyle::Binary,
            [State::Set] => return MergeStyle::Text,
            [State::Value(name)] => Some(name.as_ref().as_bstr().to_string()),
            [State::Unspecified] => self.setting("merge.default"),
        };
        let Some(name) = name else { return MergeStyle::Text };
        match (self.setting(&format!("merge.{name}.driver")).as_deref(), name.as_str()) {
            (Some("true"), _) => MergeStyle::KeepOne,
            (Some(_), _) => MergeStyle::Driver(name),
            (None, "union") => MergeStyle::Union,
            (None, "binary") => MergeStyle::Binary,
            (None, _) => MergeStyle::Text,
        }
    }

    /// The bytes that `git add` would store for a file of a worktree whose state is `worktree`.
    pub fn as_stored(&self, worktree: &GitState, path: &str, bytes: Vec<u8>) -> Vec<u8> {
        if !bytes.contains(&b'\r') {
            return bytes;
        }
        let is_text_by_content = || {
            let committed = worktree.commit.and_then(|it| self.blob_at(CommitId(it), path));
            let committed = committed.and_then(|id| self.blob(id, u64::MAX).ok());
            !bytes.contains(&0) && committed.is_none_or(|it| !it.contains_str("\r\n"))
        };
        let converts = match self.attributes(worktree, path, ["text", "eol"]) {
            [State::Unset, _] => false,
            [State::Value(_), _] => is_text_by_content(),
            [State::Set, _] | [_, State::Value(_)] => true,
            _ => self.converts_line_ends() && is_text_by_content(),
        };
        if converts { bytes.replace("\r\n", "\n") } else { bytes }
    }

    fn converts_line_ends(&self) -> bool {
        self.setting("core.autocrlf").as_deref() == Some("input") || self.is_set("core.autocrlf")
    }

    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.git().is_some_and(|git| git.config_snapshot().boolean(key) == Some(true))
    }

    pub(super) fn setting(&self, key: &str) -> Option<String> {
        Some(self.git()?.config_snapshot().string(key)?.to_string())
    }

    pub(super) fn attributes<const N: usize>(
        &self,
        state: &GitState,
        path: &str,
        names: [&str; N],
    ) -> [State; N] {
        let (mut search, mut known) = (Search::default(), MetadataCollection::default());
        for (folder, bytes) in self.attribute_files(state, path) {
            let source = PathBuf::from(format!("/{folder}.gitattributes"));
            let (root, allows_macros) = (Some(Path::new("/")), folder.is_empty());
            // As in git, a file that cannot be parsed says nothing.
            _ = search.add_patterns_buffer(&bytes, source, root, &mut known, allows_macros);
        }
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&known, names);
        let case = Case::Sensitive;
        search.pattern_matching_relative_path(path.into(), case, Some(false), &mut outcome);
        let mut found = outcome.iter_selected().map(|it| it.assignment.state.to_owned());
        names.map(|_| found.next().unwrap_or(State::Unspecified))
    }

    /// Each with the folder that its patterns start from. Later ones overrule earlier ones.
    fn attribute_files<'p>(&self, state: &GitState, path: &'p str) -> Vec<(&'p str, Vec<u8>)> {
        let on_disk = |file: PathBuf| read_regular(&file.canonicalize().ok()?, MAX_BYTES).ok();
        let users = self.users_file("core.attributesFile", "attributes");
        let mut files = vec![("", b"[attr]binary -diff -merge -text".to_vec())];
        files.extend(users.and_then(on_disk).map(|bytes| ("", bytes)));
        for folder in [""].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..=at])) {
            let file = format!("{folder}.gitattributes");
            let id = state.commit.and_then(|it| self.blob_at(CommitId(it), &file));
            files.extend(id.and_then(|id| self.blob(id, MAX_BYTES).ok()).map(|it| (folder, it)));
        }
        files.extend(on_disk(self.identity().join("info/attributes")).map(|bytes| ("", bytes)));
        files
    }
}
