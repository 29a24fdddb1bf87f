//! Finds the files of a checkout that git does not ignore.

use std::{
    collections::BTreeSet,
    fs::{self, DirEntry, Metadata},
    path::{Path, PathBuf},
    rc::Rc,
};

use gix_ignore::{Search, glob::pattern::Case};
use keelson_model::{PathSet, RelPath};

use crate::{Repository, files::read_regular, is_listed, repository::has_git_entry};

const MAX_IGNORE_BYTES: u64 = 1 << 20;

/// The ignore files that bear on a folder. Later ones overrule earlier ones.
#[derive(Clone)]
struct Rules {
    files: Vec<Rc<Search>>,
    case: Case,
}

/// Visits each file that [`is_listed`] accepts and each symbolic link, or with `visits_all` every
/// file. It follows no link, enters no other checkout but `submodules`, and returns the folders in
/// which a change can matter.
pub(super) fn walk(
    repository: &Repository,
    root: &Path,
    visits_all: bool,
    submodules: &[RelPath],
    mut visit: impl FnMut(&str, &Metadata),
) -> BTreeSet<PathBuf> {
    let mut entered = BTreeSet::new();
    let mut pending = vec![(root.to_owned(), String::new(), Rules::of(repository, root))];
    while let Some((folder, prefix, mut rules)) = pending.pop() {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let named = |entry: DirEntry| Some((entry.file_name().into_string().ok()?, entry));
        let entries: Vec<_> = entries.filter_map(named).collect();
        let holds = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let is_checkout = holds(".git") && has_git_entry(&folder);
        if submodules.iter().any(|it| it.as_str() == prefix) {
            rules.files.clear();
        } else if !prefix.is_empty() && (is_checkout || is_build_output(&folder, holds)) {
            // Its `.git` may be removed.
            entered.extend(is_checkout.then_some(folder));
            continue;
        }
        if holds(".gitignore") {
            rules.add(&prefix, &folder.join(".gitignore"));
        }
        for (name, entry) in entries.iter().filter(|(name, _)| name != ".git") {
            let path = format!("{prefix}{name}");
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !rules.ignore(&path, true) {
                    pending.push((entry.path(), path + "/", rules.clone()));
                }
            } else if (visits_all || is_listed(&path) || is_link(entry))
                && !rules.ignore(&path, false)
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
    let (mut rules, mut start) = (Rules::of(repository, root), 0);
    for end in path.match_indices('/').map(|(at, _)| at).chain([path.len()]) {
        let folder = &path[..start];
        rules.add(folder, &root.join(folder).join(".gitignore"));
        if rules.ignore(&path[..end], end < path.len()) {
            return true;
        }
        start = end + 1;
    }
    false
}

fn is_build_output(folder: &Path, holds: impl Fn(&str) -> bool) -> bool {
    let is_target = || {
        folder.ends_with("target")
            && folder.with_file_name("Cargo.toml").exists()
            && !holds("Cargo.toml")
            && !holds("mod.rs")
    };
    holds("CACHEDIR.TAG") || is_target()
}

impl Rules {
    /// The user's own, and then the repository's.
    fn of(repository: &Repository, root: &Path) -> Rules {
        let case = if repository.is_set("core.ignoreCase") { Case::Fold } else { Case::Sensitive };
        let mut rules = Rules { files: Vec::new(), case };
        if repository.is_git() {
            let users =
                repository.users_file("core.excludesFile", "ignore").map(|it| root.join(it));
            let files = users.into_iter().chain([repository.identity().join("info/exclude")]);
            files.filter_map(|it| it.canonicalize().ok()).for_each(|it| rules.add("", &it));
        }
        rules
    }

    /// As in git, a file that is a link says nothing, and neither does a malformed line. `folder` is
    /// empty or ends with `/`.
    fn add(&mut self, folder: &str, file: &Path) {
        let bytes = read_regular(file, MAX_IGNORE_BYTES).unwrap_or_default();
        let lines = bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|it| it.len() <= PathSet::MAX_GLOB_BYTES);
        let (mut search, source) =
            (Search::default(), PathBuf::from(format!("/{folder}.gitignore")));
        let text = Vec::from_iter(lines).concat();
        _ = search.add_patterns_buffer(&text, source, Some(Path::new("/")), Default::default());
        self.files.push(Rc::new(search));
    }

    fn ignore(&self, path: &str, is_folder: bool) -> bool {
        let mut files = self.files.iter().rev();
        let found = files.find_map(|it| {
            it.pattern_matching_relative_path(path.into(), Some(is_folder), self.case)
        });
        found.is_some_and(|it| !it.pattern.is_negative())
    }
}
