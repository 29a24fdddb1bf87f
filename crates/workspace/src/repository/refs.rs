//! Reads refs and their logs: from files with the library, and from a reftable by asking `git`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;
use keelson_model::lock;
use rustc_hash::FxHashMap;

use super::{CommitId, Repository};
use crate::{files::id_of, git_program::GitProgram};

/// Every write to a reftable changes this file of its git directory.
pub(super) const TABLE_LIST: &str = "reftable/tables.list";
const MAX_ANSWERS: usize = 4_096;

/// What git printed for a git directory and some arguments, with the list of tables at that time.
pub(super) type Answers = FxHashMap<(PathBuf, String), (String, Arc<str>)>;

/// A repository's refs at one moment.
pub(crate) struct Refs<'a> {
    repository: &'a Repository,
    storage: Storage,
}

enum Storage {
    Files(Box<gix::Repository>),
    /// Each with its commit, and with the ref that it points to if it is symbolic.
    Table(BTreeMap<String, (CommitId, Option<String>)>),
}

pub(crate) struct LogEntry {
    pub(crate) commit: CommitId,
    pub(crate) message: String,
    /// The ref did not exist before.
    pub(crate) is_creation: bool,
}

impl Repository {
    pub(crate) fn refs(&self) -> Result<Refs<'_>> {
        let git = self.git().context("this folder is not in a git repository")?;
        if !self.has_reftable() {
            return Ok(Refs { repository: self, storage: Storage::Files(Box::new(git)) });
        }
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listed = self
            .ask(self.identity(), &["for-each-ref", format, "refs/heads", "refs/remotes"])
            .context("cannot read the reftable, which takes git 2.45 or later")?;
        let entry = |line: &str| {
            let mut fields = line.split_ascii_whitespace();
            let (name, commit) = (fields.next()?.to_owned(), fields.next()?.parse().ok()?);
            Some((name, (commit, fields.next().map(str::to_owned))))
        };
        Ok(Refs {
            repository: self,
            storage: Storage::Table(listed.lines().filter_map(entry).collect()),
        })
    }

    pub(super) fn has_reftable(&self) -> bool {
        self.identity().join(TABLE_LIST).exists()
    }

    /// Runs git only if the tables have changed since it last did.
    fn ask(&self, git_dir: &Path, arguments: &[&str]) -> Result<Arc<str>> {
        let tables = fs::read_to_string(git_dir.join(TABLE_LIST))?;
        let key = (git_dir.to_owned(), arguments.join(" "));
        if let Some((_, known)) = lock(&self.0.answers).get(&key).filter(|it| it.0 == tables) {
            return Ok(known.clone());
        }
        let printed = GitProgram::new(git_dir, &[&["--git-dir=."], arguments].concat()).run()?;
        let (answer, mut answers) =
            (Arc::<str>::from(printed.to_str_lossy()), lock(&self.0.answers));
        if answers.len() >= MAX_ANSWERS {
            answers.clear();
        }
        answers.insert(key, (tables, answer.clone()));
        Ok(answer)
    }
}

impl Refs<'_> {
    /// `name` is in full, as in `refs/heads/main`.
    pub(crate) fn resolve(&self, name: &str) -> Option<CommitId> {
        match &self.storage {
            Storage::Files(git) => {
                Some(CommitId(id_of(&git.find_reference(name).ok()?.peel_to_id().ok()?)))
            }
            Storage::Table(all) => Some(all.get(name)?.0),
        }
    }

    pub(crate) fn symbolic_target(&self, name: &str) -> Option<String> {
        match &self.storage {
            Storage::Files(git) => {
                Some(git.find_reference(name).ok()?.target().try_name()?.as_bstr().to_string())
            }
            Storage::Table(all) => all.get(name)?.1.clone(),
        }
    }

    /// Those whose names start with `folder`, without the symbolic ones.
    pub(crate) fn below(&self, folder: &str) -> Result<Vec<(String, CommitId)>> {
        match &self.storage {
            Storage::Files(git) => {
                let describe = |it: gix::Reference<'_>| {
                    Some((
                        it.name().as_bstr().to_str().ok()?.to_owned(),
                        CommitId(id_of(&it.try_id()?)),
                    ))
                };
                Ok(git.references()?.prefixed(folder)?.flatten().filter_map(describe).collect())
            }
            Storage::Table(all) => {
                let found =
                    all.iter().filter(|(name, it)| name.starts_with(folder) && it.1.is_none());
                Ok(found.map(|(name, it)| (name.clone(), it.0)).collect())
            }
        }
    }

    /// The full name of the ref that a worktree is on, or else its commit.
    pub(crate) fn head(&self, git_dir: &Path) -> String {
        let ask = |arguments: &[&str]| self.repository.ask(git_dir, arguments);
        let text = match self.storage {
            Storage::Files(_) => {
                fs::read_to_string(git_dir.join("HEAD")).unwrap_or_default().into()
            }
            Storage::Table(_) => ask(&["symbolic-ref", "--quiet", "HEAD"])
                .or_else(|_| ask(&["rev-parse", "--verify", "HEAD"]))
                .unwrap_or_default(),
        };
        text.trim_start_matches("ref:").trim().to_owned()
    }

    /// Oldest first. `git_dir` is the worktree's own for `HEAD`, and otherwise the common one.
    pub(crate) fn log(&self, git_dir: &Path, name: &str) -> Vec<LogEntry> {
        if let Storage::Files(_) = self.storage {
            let log = fs::read(git_dir.join("logs").join(name)).unwrap_or_default();
            let entry = |it: gix::refs::file::log::LineRef<'_>| LogEntry {
                commit: CommitId(id_of(&it.new_oid())),
                message: it.message.to_string(),
                is_creation: it.previous_oid().is_null(),
            };
            return gix::refs::file::log::iter::forward(&log).flatten().map(entry).collect();
        }
        let show = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", name, "--"];
        let entry = |line: &str| {
            let (commit, message) = line.split_once(' ')?;
            // Git does not print an entry's earlier value.
            let is_creation = message.ends_with(": storing head");
            Some(LogEntry {
                commit: commit.parse().ok()?,
                message: message.to_owned(),
                is_creation,
            })
        };
        self.repository
            .ask(git_dir, &show)
            .unwrap_or_default()
            .lines()
            .rev()
            .filter_map(entry)
            .collect()
    }
}
