//! Finds the files of a checkout that git does not ignore.
//!
//! The `ignore` crate's own walk opens whatever is named `.gitignore`. A pipe would hang it, and a
//! link would lead it out of the worktree.

use std::{
    collections::BTreeSet,
    fs::{self, DirEntry, Metadata},
    path::{Path, PathBuf},
    rc::Rc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use keelson_model::PathSet;
use keelson_records::split_byte_order_mark;

use crate::{Repository, files::read_regular, is_listed, repository::has_git_entry};

const MAX_IGNORE_BYTES: u64 = 1 << 20;

/// The ignore files that bear on a folder. Later ones overrule earlier ones.
#[derive(Clone, Default)]
struct Rules(Vec<Rc<Gitignore>>);

/// Visits each file that [`is_listed`] accepts and each symbolic link, or with `visits_all` every
/// file. It follows no link, and returns the folders entered.
pub(super) fn walk(
    repository: &Repository,
    root: &Path,
    visits_all: bool,
    mut visit: impl FnMut(&str, &Metadata),
) -> BTreeSet<PathBuf> {
    let mut entered = BTreeSet::new();
    let mut pending = vec![(root.to_owned(), String::new(), Rules::of(repository, root))];
    while let Some((folder, prefix, mut rules)) = pending.pop() {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let named = |entry: DirEntry| Some((entry.file_name().into_string().ok()?, entry));
        let entries: Vec<_> = entries.filter_map(named).collect();
        let holds = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if !prefix.is_empty() && is_foreign(&folder, holds) {
            continue;
        }
        if holds(".gitignore") {
            rules.add(&folder, &folder.join(".gitignore"));
        }
        for (name, entry) in entries.iter().filter(|(name, _)| name != ".git") {
            let path = format!("{prefix}{name}");
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !rules.ignore(&entry.path(), true) {
                    pending.push((entry.path(), path + "/", rules.clone()));
                }
            } else if (visits_all || is_listed(&path) || is_link(entry))
                && !rules.ignore(&entry.path(), false)
                && let Ok(metadata) = entry.metadata()
            {
                visit(&path, &metadata);
            }
        }
        entered.insert(folder);
    }
    entered
}

fn is_link(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_symlink())
}

/// Whether git would pass over a new file at `path`.
pub fn is_ignored(repository: &Repository, root: &Path, path: &str) -> bool {
    let (mut rules, mut place) = (Rules::of(repository, root), root.to_owned());
    let mut names = path.split('/').peekable();
    while let Some(name) = names.next() {
        rules.add(&place, &place.join(".gitignore"));
        place.push(name);
        if rules.ignore(&place, names.peek().is_some()) {
            return true;
        }
    }
    false
}

/// Another checkout, or build output.
fn is_foreign(folder: &Path, holds: impl Fn(&str) -> bool) -> bool {
    let is_target = || {
        folder.ends_with("target")
            && folder.with_file_name("Cargo.toml").exists()
            && !holds("Cargo.toml")
            && !holds("mod.rs")
    };
    holds(".git") && has_git_entry(folder) || holds("CACHEDIR.TAG") || is_target()
}

impl Rules {
    /// The user's own, and then the repository's.
    fn of(repository: &Repository, root: &Path) -> Rules {
        let mut rules = Rules::default();
        if repository.is_git() {
            let named = repository.excludes_file().map(|file| root.join(file));
            if named.is_none() {
                rules.0.push(Rc::new(GitignoreBuilder::new(root).build_global().0));
            }
            let files = named.into_iter().chain([repository.identity().join("info/exclude")]);
            files.filter_map(|it| it.canonicalize().ok()).for_each(|it| rules.add(root, &it));
        }
        rules
    }

    /// As in git, a file that is a link says nothing, and neither does a malformed line.
    fn add(&mut self, folder: &Path, file: &Path) {
        let bytes = read_regular(file, MAX_IGNORE_BYTES).unwrap_or_default();
        let mut builder = GitignoreBuilder::new(folder);
        let text = String::from_utf8_lossy(&bytes);
        let lines = split_byte_order_mark(&text).1.lines();
        for line in lines.filter(|it| it.len() <= PathSet::MAX_GLOB_BYTES) {
            _ = builder.add_line(None, line);
        }
        self.0.extend(builder.build().ok().map(Rc::new));
    }

    fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|it| it.matched(path, is_folder));
        verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }
}
