//! What each queued commit would bring to the base. Git is asked about all of them at once.

use std::{cell::RefCell, rc::Rc};

use anyhow::{Context, Result};
use keelson_model::ContentId;
use keelson_workspace::{CommitId, TreeEntry};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::git::{self, Git};

/// Starts the last line of each landing's message. A squash or a rebase leaves no other trace of its source.
pub(crate) const TRAILER: &str = "Keelson-Landed:";

pub(crate) struct History<'a> {
    git: &'a Git,
    /// Of each commit that the base lacks and that has not landed as a copy.
    parents: Parents,
    diffs: RefCell<FxHashMap<(CommitId, CommitId), Diff>>,
}

pub(crate) type Diff = Rc<[PathEdit]>;

#[derive(PartialEq)]
pub(crate) struct PathEdit {
    pub(crate) path: Vec<u8>,
    pub(crate) before: Option<TreeEntry>,
    pub(crate) after: Option<TreeEntry>,
}

/// A branch's commits that have yet to land.
pub(crate) struct Work {
    /// Parents first. None if it has landed.
    pub(crate) commits: Vec<CommitId>,
    /// The newest landed commits that it starts from: one, unless merges have crossed or its history
    /// is unrelated.
    pub(crate) forks: Vec<CommitId>,
}

/// One of the base's own commits.
pub(crate) struct Landed {
    pub(crate) commit: CommitId,
    /// The tip and the name of its branch, if Keelson landed it.
    pub(crate) source: Option<(CommitId, String)>,
    pub(crate) subject: String,
}

impl<'a> History<'a> {
    pub(crate) fn read(git: &'a Git, base: CommitId, tips: &[CommitId]) -> Result<History<'a>> {
        let mut parents = unlanded(git, tips, &[base])?;
        let copied = copied_tips(git, &parents, base)?;
        if !copied.is_empty() {
            parents = unlanded(git, tips, &[&copied[..], &[base]].concat())?;
        }
        let history = History { git, parents, diffs: RefCell::default() };
        let steps = tips
            .iter()
            .filter_map(|&tip| Some((*history.work(tip, |_| false).forks.first()?, tip)));
        history.read_diffs(&Vec::from_iter(steps))?;
        Ok(history)
    }

    /// `is_taken` names the commits that count as landed although the base lacks them.
    pub(crate) fn work(&self, tip: CommitId, is_taken: impl Fn(CommitId) -> bool) -> Work {
        let (mut commits, mut forks, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut stack = vec![(tip, false)];
        while let Some((commit, has_parents_listed)) = stack.pop() {
            if has_parents_listed {
                commits.push(commit);
            } else if seen.insert(commit) {
                match self.parents.get(&commit).filter(|_| !is_taken(commit)) {
                    Some(parents) => stack.extend(
                        [(commit, true)].into_iter().chain(parents.iter().map(|&it| (it, false))),
                    ),
                    None => forks.push(commit),
                }
            }
        }
        let is_behind = |a, b| a != b && self.git.repository.is_contained(a, b);
        let newest = forks
            .iter()
            .copied()
            .filter(|&fork| !forks.iter().any(|&other| is_behind(fork, other)));
        Work { commits, forks: newest.collect() }
    }

    pub(crate) fn parents(&self, commit: CommitId) -> &[CommitId] {
        self.parents.get(&commit).map_or(&[], Vec::as_slice)
    }

    /// What a tip changes since it left the base.
    pub(crate) fn changes(&self, tip: CommitId) -> Result<Diff> {
        let fork = self.work(tip, |_| false).forks.first().copied();
        fork.map_or(Ok(Diff::default()), |fork| self.diff(fork, tip))
    }

    pub(crate) fn diff(&self, from: CommitId, to: CommitId) -> Result<Diff> {
        self.read_diffs(&[(from, to)])?;
        Ok(self.diffs.borrow()[&(from, to)].clone())
    }

    pub(crate) fn read_diffs(&self, steps: &[(CommitId, CommitId)]) -> Result<()> {
        let mut diffs = self.diffs.borrow_mut();
        let missing =
            Vec::from_iter(steps.iter().copied().filter(|step| !diffs.contains_key(step)));
        diffs.extend(missing.iter().copied().zip(read_diffs(self.git, &missing)?));
        Ok(())
    }
}

type Parents = FxHashMap<CommitId, Vec<CommitId>>;

fn unlanded(git: &Git, tips: &[CommitId], landed: &[CommitId]) -> Result<Parents> {
    let revisions =
        tips.iter().map(|it| format!("{it}\n")).chain(landed.iter().map(|it| format!("^{it}\n")));
    let list = git.command(&["rev-list", "--parents", "--ignore-missing", "--stdin"]);
    let listed = git::stdout(list.input(String::from_iter(revisions).into()))?;
    let read = |line: &str| {
        let mut ids = line.split(' ').map(str::parse).collect::<Result<Vec<CommitId>>>()?;
        Ok((ids.remove(0), ids))
    };
    String::from_utf8_lossy(&listed).lines().map(read).collect()
}

/// The tips that Keelson has landed since these commits forked. After a squash or a rebase the base
/// has only copies of them.
fn copied_tips(git: &Git, commits: &Parents, base: CommitId) -> Result<Vec<CommitId>> {
    let forks = FxHashSet::from_iter(
        commits.values().flatten().copied().filter(|it| !commits.contains_key(it)),
    );
    let oldest = forks.into_iter().reduce(|a, b| git.repository.merge_base(a, b).unwrap_or(a));
    let Some(oldest) = oldest.filter(|&it| it != base) else { return Ok(Vec::new()) };
    Ok(landed_since(git, oldest, base, &[])?
        .into_iter()
        .filter_map(|it| Some(it.source?.0))
        .collect())
}

impl Landed {
    /// As in "`parser`", or "1a2b3c4 (Fix the parser)".
    pub(crate) fn name(&self) -> String {
        match &self.source {
            Some((_, branch)) => format!("`{branch}`"),
            None => format!("{:.7} ({})", self.commit.to_string(), self.subject),
        }
    }
}

/// Along first parents, newest first. With `paths`, only the commits that change one.
pub(crate) fn landed_since(
    git: &Git,
    fork: CommitId,
    base: CommitId,
    paths: &[&str],
) -> Result<Vec<Landed>> {
    let range = format!("{fork}..{base}");
    let list = [
        "--literal-pathspecs",
        "rev-list",
        "--first-parent",
        "--no-commit-header",
        "--format=%H%n%B%x00",
        &range,
        "--",
    ];
    let read = |record: &str| {
        let mut lines = record.trim().lines();
        let commit = lines.next()?.parse().ok()?;
        let trailer = lines
            .clone()
            .next_back()
            .and_then(|it| it.strip_prefix(TRAILER)?.trim().split_once(' '));
        let source = trailer.and_then(|(tip, branch)| Some((tip.parse().ok()?, branch.to_owned())));
        Some(Landed { commit, source, subject: lines.next().unwrap_or_default().to_owned() })
    };
    Ok(git.text(&[&list, paths].concat())?.split('\0').filter_map(read).collect())
}

/// One for each step, from a commit to a commit.
pub(crate) fn read_diffs(git: &Git, steps: &[(CommitId, CommitId)]) -> Result<Vec<Diff>> {
    if steps.is_empty() {
        return Ok(Vec::new());
    }
    let input = String::from_iter(steps.iter().map(|(from, to)| format!("{to} {from}\n")));
    let options = [
        "diff-tree",
        "--stdin",
        "--always",
        "-r",
        "-z",
        "--no-renames",
        "--no-abbrev",
        "--ignore-submodules=none",
    ];
    let output = git::stdout(git.command(&options).input(input.into()))?;
    let (mut diffs, mut fields) = (Vec::<Vec<PathEdit>>::new(), output.split(|&byte| byte == 0));
    while let Some(field) = fields.next().filter(|it| !it.is_empty()) {
        match field.strip_prefix(b":") {
            Some(line) => {
                let edit = fields.next().and_then(|path| read_edit(line, path));
                diffs
                    .last_mut()
                    .zip(edit)
                    .map(|(diff, edit)| diff.push(edit))
                    .context("cannot read git's diff")?;
            }
            None => diffs.push(Vec::new()),
        }
    }
    anyhow::ensure!(diffs.len() == steps.len(), "cannot read git's diff");
    Ok(diffs.into_iter().map(Into::into).collect())
}

fn read_edit(line: &[u8], path: &[u8]) -> Option<PathEdit> {
    let [old_mode, new_mode, old_id, new_id, _] =
        Vec::from_iter(str::from_utf8(line).ok()?.split(' '))[..]
    else {
        return None;
    };
    let [before, after] =
        [(old_mode, old_id), (new_mode, new_id)].map(|(mode, id)| read_entry(mode, id));
    let present = |entry: Option<TreeEntry>| entry.map(|it| (it.mode != 0).then_some(it));
    Some(PathEdit { path: path.to_vec(), before: present(before)?, after: present(after)? })
}

pub(crate) fn read_entry(mode: &str, id: &str) -> Option<TreeEntry> {
    Some(TreeEntry { mode: u16::from_str_radix(mode, 8).ok()?, id: id.parse::<ContentId>().ok()? })
}
