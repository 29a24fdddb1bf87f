//! What is under review: which commits, against what, for which task, and after which earlier review.

use std::{
    fs::File,
    io::Read,
    path::Path,
    sync::{Arc, Mutex, OnceLock},
};

use anyhow::{Context, Result, bail, ensure};
use keelson_coord::{LedgerState, TaskRow, tasks};
use keelson_engine::landing::{base_of, config_at};
use keelson_model::{
    Config, ContentId, Error, ErrorCode, LensRun, LensState, Remark, Review, WorkerId, list,
    one_line,
    request::{Caller, ReviewBranch},
    stable_id,
};
use keelson_records::normalize;
use keelson_workspace::{CommitId, Repository};

use crate::{
    control::Control,
    git::{self, Git},
    history::History,
};

const MAX_TRANSCRIPT_BYTES: u64 = 64 << 20;

pub(crate) enum Occasion<'a> {
    Asked,
    /// With what its worker says of it, and the run that started that worker.
    HandedIn(&'a TaskRow, Option<&'a str>, Option<&'a Control>),
}

pub(super) struct Subject<'a> {
    pub(super) git: Git,
    /// The base's.
    pub(super) config: Arc<Config>,
    pub(super) name: String,
    /// It is of a whole branch, and so becomes that branch's last review.
    pub(super) is_kept: bool,
    pub(super) base: String,
    pub(super) base_tip: CommitId,
    pub(super) fork: CommitId,
    pub(super) tip: CommitId,
    pub(super) task: Option<&'a TaskRow>,
    pub(super) why: Option<String>,
    pub(super) note: Option<&'a str>,
    pub(super) control: Option<&'a Control>,
    pub(super) transcript: Option<String>,
    /// The review that this one follows, where only what is new since then needs a look.
    pub(super) previous: Option<&'a Review>,
    /// The work as that one saw it, on top of `fork`.
    pub(super) seen: Option<ContentId>,
    merged: OnceLock<ContentId>,
    problems: Mutex<Vec<String>>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(
        repository: &Repository,
        caller: &Caller,
        request: &ReviewBranch,
        occasion: &Occasion<'a>,
        ledger: &'a LedgerState,
        announce: &dyn Fn(&str),
    ) -> Result<Subject<'a>> {
        ensure!(repository.is_git(), "review reads commits, so it needs a git repository");
        let (git, directory) =
            (Git::new(repository)?, caller.directory.as_deref().unwrap_or(repository.identity()));
        let usual_base = base_of(repository, directory);
        let base = request.base.clone().map_or_else(|| usual_base.clone(), Ok)?;
        // A review of some of a branch's commits must never pass for one of them all.
        let is_whole = usual_base.is_ok_and(|it| it == base);
        let base_tip =
            git.base_tip(&base).or_else(|_| commit_named(directory, &base).map(|it| it.0))?;
        let (tip, branch) = commit_named(directory, request.branch.as_deref().unwrap_or("HEAD"))?;
        let name = branch.clone().or(request.branch.clone()).unwrap_or_else(|| "HEAD".to_owned());
        if branch.as_ref() == Some(&base) && tip == base_tip {
            bail!(
                "`{base}` is the base branch: name the branch to review, or an earlier commit with `--base`"
            );
        }
        let Some(&fork) = History::read(&git, base_tip, &[tip])?.work(tip, |_| false).forks.first()
        else {
            let advice = if repository.is_shallow() {
                ", in this shallow clone: run `git fetch --unshallow`"
            } else {
                ""
            };
            bail!("`{name}` and `{base}` have no history in common{advice}");
        };
        if request.branch.is_none() && matches!(occasion, Occasion::Asked) {
            let paths = git.uncommitted_paths(directory)?;
            if !paths.is_empty() {
                let paths = list(paths.iter().map(|path| String::from_utf8_lossy(path)));
                announce(&format!(
                    "your uncommitted changes to {paths} are left out: only commits are reviewed"
                ));
            }
        }

        let (task, note, control) = match *occasion {
            Occasion::HandedIn(row, note, control) => (Some(row), note, control),
            Occasion::Asked => (tasks::on_branch(ledger, &name), None, None),
        };
        let why = request.why.as_deref().map(|it| one_line(it.trim())).filter(|it| !it.is_empty());
        let mut subject = Subject {
            config: config_at(repository, base_tip).with_context(|| {
                format!("nothing can be reviewed until the keelson.toml of `{base}` is fixed")
            })?,
            transcript: request
                .transcript
                .as_ref()
                .map(|path| read_transcript(&directory.join(path)))
                .transpose()?,
            why: why.or(task.and_then(|row| row.why.clone())),
            is_kept: branch.is_some() && is_whole,
            previous: None,
            seen: None,
            merged: OnceLock::new(),
            problems: Mutex::default(),
            git,
            name,
            base,
            base_tip,
            fork,
            tip,
            task,
            note,
            control,
        };
        let previous = ledger
            .reviews
            .get(&subject.name)
            .filter(|it| is_whole && !request.all && it.task == task.map(|row| row.task.id));
        subject.seen =
            previous.and_then(|it| subject.seen_in(it, matches!(occasion, Occasion::HandedIn(..))));
        subject.previous = previous.filter(|_| subject.seen.is_some());
        Ok(subject)
    }

    /// Someone who asks twice about one commit, or after a review that passed, wants a whole review.
    fn seen_in(&self, previous: &Review, is_handed_in: bool) -> Option<ContentId> {
        let (commit, repository) = (previous.commit.parse().ok()?, &self.git.repository);
        let is_rework =
            previous.blocks() && commit != self.tip && repository.is_contained(commit, self.tip);
        if !is_handed_in && !is_rework || repository.is_contained(commit, self.fork) {
            return None;
        }
        match previous.fork == self.fork.to_string() {
            true => self.git.resolve(&format!("{commit}^{{tree}}")).ok()?.map(|it| it.0),
            false => self.git.merge(self.fork, commit),
        }
    }

    /// The tree that landing would give, or the branch's own if that conflicts.
    pub(super) fn merged(&self) -> ContentId {
        *self.merged.get_or_init(|| {
            self.git.merge(self.base_tip, self.tip).unwrap_or_else(|| {
                self.report(format!(
                    "it conflicts with `{}`, so the lenses saw the branch alone, and not the merge",
                    self.base
                ));
                self.tip.0
            })
        })
    }

    /// A file of a commit or a tree, with plain line ends.
    pub(super) fn text(&self, tree: ContentId, path: &str) -> Option<String> {
        self.git.file(tree, path)
    }

    /// For a file that the base's configuration names.
    pub(super) fn file_of_base(&self, path: &str) -> Result<String> {
        let text = self.text(self.base_tip.0, path.trim_start_matches("./"));
        text.with_context(|| {
            format!("keelson.toml names `{path}`, which is not committed on `{}`", self.base)
        })
    }

    pub(super) fn transcript_id(&self) -> Option<String> {
        self.transcript.as_deref().map(|text| stable_id([text]))
    }

    pub(super) fn report(&self, problem: String) {
        let mut problems = self.problems.lock().unwrap_or_else(|it| it.into_inner());
        if !problems.contains(&problem) {
            problems.push(problem);
        }
    }

    pub(super) fn problems(&self) -> Vec<String> {
        self.problems.lock().unwrap_or_else(|it| it.into_inner()).clone()
    }

    pub(super) fn review(&self, remarks: Vec<Remark>, runs: &[LensRun]) -> Review {
        let has_seen = |run: &&LensRun| {
            run.state == LensState::Done || run.state == LensState::Skipped && run.is_rework
        };
        Review {
            branch: self.name.clone(),
            commit: self.tip.to_string(),
            fork: self.fork.to_string(),
            task: self.task.map(|row| row.task.id),
            worker: self
                .task
                .and_then(|row| row.task.worker.clone())
                .unwrap_or_else(|| WorkerId::from(self.name.as_str())),
            block_at: self.config.review.block_at,
            remarks,
            transcript: self.transcript_id().or(self.previous.and_then(|it| it.transcript.clone())),
            seen_by: runs.iter().filter(has_seen).map(|run| run.name.clone()).collect(),
            at: Default::default(),
        }
    }
}

/// With the name of its branch, if it names one. A branch that only `origin` has counts too.
fn commit_named(directory: &Path, name: &str) -> Result<(CommitId, Option<String>)> {
    let parse = |options: &[&str], revision: String| {
        let process =
            git::program("git", directory).args(["rev-parse", "--verify", "--quiet"]).args(options);
        let printed = git::stdout(process.args(["--end-of-options", &revision])).ok()?;
        Some(String::from_utf8_lossy(&printed).trim().to_owned())
    };
    for spelling in [name.to_owned(), format!("refs/remotes/origin/{name}")] {
        if let Some(commit) = parse(&[], format!("{spelling}^{{commit}}")) {
            let reference = parse(&["--symbolic-full-name"], spelling).unwrap_or_default();
            let pushed = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
            return Ok((
                commit.parse()?,
                reference.strip_prefix("refs/heads/").or_else(pushed).map(str::to_owned),
            ));
        }
    }
    let message = format!(
        "there is no branch or commit `{}`: `git branch --all` lists the branches",
        one_line(name)
    );
    Err(Error::new(ErrorCode::NoSuchBranch, message).into())
}

fn read_transcript(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(MAX_TRANSCRIPT_BYTES + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read the transcript {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_TRANSCRIPT_BYTES,
        "a transcript can have at most {} MiB",
        MAX_TRANSCRIPT_BYTES >> 20
    );
    let text = normalize(&String::from_utf8_lossy(&bytes)).into_owned();
    ensure!(!text.trim().is_empty(), "the transcript {} is empty", path.display());
    Ok(text)
}
