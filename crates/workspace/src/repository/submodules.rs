//! Reads the commits of submodules, since their crates can be members of the workspace.

use keelson_model::{ContentId, lock};

use super::{Repository, open_options};
use crate::{Listing, files::oid, git_program::GitProgram};

impl Repository {
    /// `folder` ends with `/`. The listing is empty if it has no manifest, and there is none if no
    /// worktree has cloned the commit.
    pub(crate) fn list_submodule(&self, folder: &str, commit: ContentId) -> Option<Listing> {
        let git = self.submodule_with(commit).or_else(|| {
            self.find_clones_of(folder);
            self.submodule_with(commit)
        })?;
        let tree = git.find_commit(oid(commit)).ok()?.tree_id().ok()?.detach();
        let (listing, _nested) = self.list_tree_of(&git, folder, tree).ok()?;
        let has_manifest = listing.files.iter().any(|(path, _)| path.file_name() == "Cargo.toml");
        Some(if has_manifest { listing } else { Listing::default() })
    }

    /// Whether a clone here has this commit of the submodule at `folder`, and no remote is known to.
    pub fn is_unpushed_in_submodule(&self, folder: &str, commit: ContentId) -> bool {
        self.find_clones_of(folder);
        let clones =
            Vec::from_iter(lock(&self.0.submodules).values().map(|it| it.to_thread_local()));
        let contains = format!("--contains={commit}");
        let is_pushed = |git: &gix::Repository| {
            let arguments = [
                "--git-dir=.",
                "for-each-ref",
                "--count=1",
                &contains,
                "refs/remotes",
                "refs/tags",
            ];
            let refs = GitProgram::new(git.git_dir(), &arguments).run();
            // A shallow clone fetches a commit with no ref to it.
            git.shallow_file().is_ok_and(|file| file.exists())
                || refs.is_ok_and(|refs| !refs.is_empty())
        };
        let mut holders = clones.iter().filter(|git| git.has_object(oid(commit))).peekable();
        holders.peek().is_some() && !holders.any(is_pushed)
    }

    pub(super) fn submodule_with(&self, id: ContentId) -> Option<gix::Repository> {
        let known = lock(&self.0.submodules);
        known.values().map(|it| it.to_thread_local()).find(|git| git.has_object(oid(id)))
    }

    /// Each worktree has a clone of its own, if it has run `git submodule update`.
    fn find_clones_of(&self, folder: &str) {
        let linked = super::subfolders(&self.identity().join("worktrees"));
        let roots = linked
            .iter()
            .filter_map(|it| self.linked_root(it))
            .chain(self.0.main_root.get().cloned());
        let entries = roots.map(|root| root.join(folder).join(".git"));
        let places = entries.chain([self.identity().join("modules").join(folder)]);
        let mut known = lock(&self.0.submodules);
        known.retain(|place, _| place.exists());
        for place in places.filter(|it| it.exists()) {
            if !known.contains_key(&place)
                && let Ok(git) = gix::open_opts(&place, open_options())
            {
                known.insert(place, git.into_sync());
            }
        }
    }
}
