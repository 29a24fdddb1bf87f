//! Where git's index differs from a commit. The folders that the index knows to be equal are not read.

use std::iter::Peekable;

use gix::{
    ObjectId,
    bstr::{BStr, ByteSlice},
    index::{Entry, File, extension::Tree as CachedTree},
    objs::TreeRefIter,
};
use keelson_model::{Blob, RelPath};

use crate::{
    CommitId, Repository,
    repository::trees::{MAX_DEPTH, blob_of, is_plain},
};

/// Git sorts a tree's entries as it sorts the index, so one pass over both compares them.
struct Comparison<'a, I: Iterator<Item = (&'a BStr, &'a Entry)>> {
    repository: &'a Repository,
    index: Peekable<I>,
    /// How far it has come. A folder's ends with `/`, but for the root's.
    path: Vec<u8>,
    staged: Vec<(RelPath, Option<Blob>)>,
}

/// Each such path, with what the index has there.
pub(super) fn between(
    repository: &Repository,
    head: Option<CommitId>,
    index: Option<&File>,
) -> Vec<(RelPath, Option<Blob>)> {
    let (path, staged, cached) = (Vec::new(), Vec::new(), index.and_then(|it| it.tree()));
    let index = index.into_iter().flat_map(entries).peekable();
    let mut comparison = Comparison { repository, index, path, staged };
    if let Some((git, head)) = repository.git().zip(head)
        && let Some(tree) = git.find_commit(head.oid()).ok().and_then(|it| it.tree_id().ok())
    {
        if is_known_to_equal(cached, tree.detach()) {
            return Vec::new();
        }
        comparison.folder(&git, tree.detach(), cached, 0);
    }
    comparison.note_added(|_, _| true);
    // A tree that is out of order makes a file seem both deleted and added, and the later counts.
    comparison.staged.sort_by_key(|(_, blob)| blob.is_some());
    comparison.staged
}

/// One for each path: the last, where a conflict gives it several.
pub(super) fn entries(index: &File) -> impl Iterator<Item = (&BStr, &Entry)> {
    let by_path =
        index.entries().chunk_by(|a, b| b.stage_raw() > 0 && a.path(index) == b.path(index));
    by_path.filter_map(|stages| stages.last()).map(|entry| (entry.path(index), entry))
}

impl<'a, I: Iterator<Item = (&'a BStr, &'a Entry)>> Comparison<'a, I> {
    fn folder(
        &mut self,
        git: &gix::Repository,
        id: ObjectId,
        cached: Option<&CachedTree>,
        depth: usize,
    ) {
        let is_sparse = self.index.peek().is_some_and(|(path, _)| **path == self.path);
        if is_sparse || is_known_to_equal(cached, id) {
            while self.index.next_if(|(path, _)| path.starts_with(&self.path)).is_some() {}
            return;
        }
        let (Ok(tree), folder_len) = (git.find_tree(id), self.path.len()) else { return };
        for entry in TreeRefIter::from_bytes(&tree.data, id.kind()).map_while(Result::ok) {
            if !str::from_utf8(entry.filename).is_ok_and(is_plain) {
                continue;
            }
            let committed = blob_of(entry.mode, entry.oid);
            self.path.truncate(folder_len);
            self.path.extend_from_slice(entry.filename);
            self.path.extend(committed.is_none().then_some(b'/'));
            self.note_added(|path, reached| path < reached);
            if committed.is_some() {
                let found = self.index.next_if(|(path, _)| **path == self.path);
                let staged = found.and_then(|(_, entry)| blob_in(entry));
                if staged != committed {
                    self.staged.push((self.repository.intern(&self.path.to_str_lossy()), staged));
                }
            } else if depth < MAX_DEPTH {
                let mut children = cached.into_iter().flat_map(|it| &it.children);
                let child = children.find(|it| *it.name == **entry.filename);
                self.folder(git, entry.oid.to_owned(), child, depth + 1);
            }
        }
    }

    /// Passes the next entries of the index, which the commit lacks.
    fn note_added(&mut self, is_passed: impl Fn(&[u8], &[u8]) -> bool) {
        while let Some((path, entry)) = self.index.next_if(|(path, _)| is_passed(path, &self.path))
        {
            if let (Ok(path), blob @ Some(_)) = (str::from_utf8(path), blob_in(entry)) {
                self.staged.push((self.repository.intern(path), blob));
            }
        }
    }
}

fn is_known_to_equal(cached: Option<&CachedTree>, tree: ObjectId) -> bool {
    cached.is_some_and(|it| it.num_entries.is_some() && it.id == tree)
}

/// Nothing for a folder of a sparse index.
fn blob_in(entry: &Entry) -> Option<Blob> {
    blob_of(entry.mode.to_tree_entry_mode()?, &entry.id)
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeMap, fs, path::Path, process::Command};

    use super::*;

    /// Git sorts the folder `a` between `a.b` and `a0`, and the file `a` before both.
    const NAMES: [&str; 4] = ["a", "a.b", "a0", "é"];

    fn git(root: &Path, arguments: &str) -> String {
        let mut command = Command::new("git");
        crate::isolate(&mut command).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(root);
        command.args(["-c", "user.name=a", "-c", "user.email=a@example.invalid"]);
        let output = command.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn it_finds_what_git_has_staged() {
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(6));
        let root = folder.path();
        git(root, "init -q");
        git(root, "commit -qm start --allow-empty");
        let (repository, mut compared) = (Repository::discover(root).unwrap(), 0);
        for round in 0..40 {
            for _ in 0..4 {
                let names = (0..rng.usize(1..4)).map(|_| NAMES[rng.usize(..NAMES.len())]);
                let path = root.join(Vec::from_iter(names).join("/"));
                path.ancestors()
                    .take_while(|&it| it != root)
                    .for_each(|it| _ = fs::remove_file(it));
                _ = fs::remove_dir_all(&path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, round.to_string()).unwrap();
            }
            git(root, "add -A");
            let listed = git(root, "diff --cached --no-renames --name-status -z");
            let listed = Vec::from_iter(listed.split_terminator('\0'));
            let expected =
                BTreeMap::from_iter(listed.chunks(2).map(|it| (it[1].into(), it[0] != "D")));

            let head = git(root, "rev-parse HEAD").trim().parse().ok();
            let index =
                File::at(root.join(".git/index"), repository.hash_kind(), true, Default::default());
            let staged = between(&repository, head, Some(&index.unwrap())).into_iter();
            assert_eq!(
                BTreeMap::from_iter(staged.map(|(path, it)| (path, it.is_some()))),
                expected
            );
            compared += expected.len();
            if rng.bool() {
                git(root, "commit -qm next");
            }
        }
        assert!(compared > 100, "only {compared} paths were staged");
    }
}
