//! Finds merge bases by walking the history. Workers that are far behind the base all walk the same
//! commits, so each is read from git only once.

use std::sync::Arc;

use gix::{
    bstr::ByteSlice,
    objs::{Data, Find, Kind},
    revwalk::Graph,
};
use keelson_model::Recent;

use super::{CommitId, Repository};
use crate::files::id_of;

/// Each commit without its message.
pub(super) type Headers = Recent<CommitId, Arc<[u8]>, 65_536>;

struct Commits<'a> {
    git: &'a gix::Repository,
    headers: &'a Headers,
}

impl Repository {
    /// It changes no answer, and frees the memory.
    pub fn forget_walked_commits(&self) {
        self.0.walked.clear();
    }

    pub(super) fn walk_to_merge_base(&self, a: CommitId, b: CommitId) -> Option<CommitId> {
        let git = self.git()?;
        let commit_graph = git.commit_graph_if_enabled().ok()?;
        let commits = Commits { git: &git, headers: &self.0.walked };
        let mut graph = Graph::new(commits, commit_graph.as_ref());
        let mut all =
            |a, b| git.merge_bases_many_with_graph(a, &[b], &mut graph).unwrap_or_default();
        let found = all(a.oid(), b.oid());
        // Among commits of one second, the library can list an ancestor of the best too, and list it first.
        let mut is_below = |one: &gix::Id<'_>, other: &gix::Id<'_>| {
            one != other && all(one.detach(), other.detach()).contains(one)
        };
        let best = found.iter().find(|one| !found.iter().any(|other| is_below(one, other)));
        best.map(|it| CommitId(id_of(it)))
    }
}

impl Find for Commits<'_> {
    fn try_find<'a>(
        &self,
        id: &gix::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::Result<Option<Data<'a>>> {
        let read = || {
            let data = &self.git.find_commit(id).ok()?.data;
            Some(data[..data.find("\n\n").map_or(data.len(), |at| at + 2)].into())
        };
        let Some(header) = self.headers.get_or(CommitId(id_of(id)), read) else {
            return self.git.objects.try_find(id, buffer);
        };
        header[..].clone_into(buffer);
        Ok(Some(Data { kind: Kind::Commit, object_hash: id.kind(), data: buffer }))
    }
}
