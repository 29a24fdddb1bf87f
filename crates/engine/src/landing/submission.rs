//! From the names that a caller gave to the entries that join the queue.

use std::{collections::BTreeSet, path::Path, time::Duration};

use keelson_coord::{
    LedgerState, TaskRow, landings,
    tasks::{self, Actor},
};
use keelson_exec::{Deadline, Process};
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{
    BUILT_IN, CheckoutId, Config, Error, ErrorCode, QueueEntry, Review, TaskState, WorkerId,
    one_line,
    request::{Caller, Land},
};
use keelson_records::normalize;
use keelson_workspace::{BranchTip, Checkout, CommitId, Repository, read_inside};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{query::directory_of, world::CommitReader};

const FETCH_TIMEOUT: Duration = Duration::from_mins(5);

pub struct Submission {
    pub base: String,
    /// In the order given, each branch once.
    pub entries: Vec<QueueEntry>,
    /// What the caller may not expect.
    pub notes: Vec<String>,
}

impl Submission {
    /// With no names and on the base itself, it is what is queued already.
    ///
    /// It fails as a whole. A branch that this clone has only from a remote is fetched first.
    pub fn new(
        repository: &Repository,
        caller: &Caller,
        request: &Land,
        ledger: &LedgerState,
    ) -> Result<Submission, Error> {
        let submission = Submission::of_task(repository, caller, request, ledger)?;
        for entry in submission.entries.iter().filter(|_| !request.dry_run) {
            let actor = Actor { worker: entry.queued_by.clone(), started_for: caller.task };
            let has_passed = |row: &TaskRow| {
                row.task.state == TaskState::Landing && row.handed_in_commit() == Some(&entry.tip)
            };
            let is_queued = landings::is_current(ledger, entry);
            let has_same_tip = |row: &&TaskRow| {
                let tip = row
                    .task
                    .branch
                    .as_ref()
                    .and_then(|it| repository.branch_tip(it).ok().flatten());
                tip.is_some_and(|it| it.to_string() == entry.tip)
            };
            if let Some(row) = tasks::on_branch(ledger, &entry.owner)
                .or_else(|| tasks::held_by(ledger, &actor.worker).find(has_same_tip))
                .filter(|row| !has_passed(row) && !is_queued && actor.is_agent(ledger))
            {
                let message = format!(
                    "`{}` has the work of {}, which must pass its checks and its review first: its worker runs `keelson task done`, which also lands it",
                    entry.branch,
                    row.task.label()
                );
                return Err(Error::new(ErrorCode::NotAccepted, message));
            }
            if entry.why.is_none() && !is_queued {
                require_unblocked(repository, ledger, entry)?;
            }
        }
        Ok(submission)
    }

    /// As [`Submission::new`], for a caller that checks the work of the branch's task itself.
    pub fn of_task(
        repository: &Repository,
        caller: &Caller,
        request: &Land,
        ledger: &LedgerState,
    ) -> Result<Submission, Error> {
        let directory = directory_of(caller)?;
        let (here, base) = (checkout_at(repository, &directory)?, base_of(repository, &directory)?);
        let own = here.as_ref().and_then(|it| it.branch.clone());
        let mut names = request.branches.clone();
        let waiting = landings::queued(ledger)
            .filter(|it| it.base == base && !it.checkout.is_in_another_clone());
        let entries = Vec::from_iter(waiting.map(|it| QueueEntry { reason: None, ..it.clone() }));
        if names.is_empty() && own.as_ref() == Some(&base) && !entries.is_empty() {
            return Ok(Submission { base, entries, notes: Vec::new() });
        }
        if names.is_empty() {
            let detached = || no_such_branch("no branch is checked out here: name the one to land");
            names.push(own.clone().ok_or_else(detached)?);
        }
        let mut seen = FxHashSet::default();
        names.retain(|name| seen.insert(name.clone()));

        let tips = tips_named(repository, &names, &directory)?;
        let worker = caller.worker.as_deref().map(str::trim).filter(|it| !it.is_empty());
        let checkout = here.map_or_else(|| CheckoutId::base(&base), |it| it.id);
        let queued_by = WorkerId::parse(worker.or(own.as_deref()).unwrap_or(checkout.as_str()))?;
        if request.approve {
            let actor = Actor { worker: queued_by.clone(), started_for: caller.task };
            actor.require_person(ledger, "approve a landing")?;
        }
        let entry = |(branch, tip): (String, BranchTip)| {
            if tip.name == base {
                return Err(no_such_branch(format!(
                    "`{branch}` is the base branch, which others are merged into: name the \
                     branch to merge, as in `keelson land BRANCH`"
                )));
            }
            Ok(QueueEntry {
                includes: included(repository, ledger, (&branch, tip.commit), &queued_by),
                branch,
                base: base.clone(),
                tip: tip.commit.to_string(),
                owner: tip.name.as_str().into(),
                queued_by: queued_by.clone(),
                checkout: checkout.clone(),
                why: request
                    .why
                    .as_deref()
                    .map(|it| one_line(it.trim()))
                    .filter(|it| !it.is_empty()),
                is_approved: request.approve,
                ..QueueEntry::default()
            })
        };
        let notes = unpulled(repository, &tips)?;
        let entries = names.into_iter().zip(tips).map(entry).collect::<Result<_, _>>()?;
        Ok(Submission { base, entries, notes })
    }
}

/// `land` runs no lens, but does not pass over what one has found. It visits every review.
fn require_unblocked(
    repository: &Repository,
    ledger: &LedgerState,
    entry: &QueueEntry,
) -> Result<(), Error> {
    let holds = |tip: Option<CommitId>, review: &Review| {
        review
            .commit
            .parse()
            .ok()
            .zip(tip)
            .is_some_and(|(commit, tip)| repository.is_contained(commit, tip))
    };
    let mut blocking = ledger.reviews.values().filter(|review| {
        // The queue makes the built-in lens's checks again.
        review.remarks.iter().any(|it| it.priority <= review.block_at && it.lens != BUILT_IN)
            && holds(entry.tip.parse().ok(), review)
            && !holds(repository.branch_tip(&entry.base).ok().flatten(), review)
    });
    let Some(Review { branch, commit, .. }) = blocking.next() else { return Ok(()) };
    let message = format!(
        "`{}` has commit {commit:.7}, which the last review of `{branch}` blocks. Fix its findings and run `keelson review` again, \
         or give the reason for landing it with `--why TEXT`",
        entry.branch
    );
    Err(Error::new(ErrorCode::NotAccepted, message))
}

/// The commits that wait to land for a task or a resolver, and that `tip` holds.
fn included(
    repository: &Repository,
    ledger: &LedgerState,
    (branch, tip): (&str, CommitId),
    worker: &WorkerId,
) -> Vec<String> {
    let resolving =
        tasks::taken_by(ledger, worker).filter_map(|row| row.cause.as_ref()?.commit.as_deref());
    let resolving = Vec::from_iter(resolving);
    let may_be_held =
        |row: &&TaskRow| !resolving.is_empty() || row.task.branch.as_deref() == Some(branch);
    let waiting = tasks::in_state(ledger, TaskState::Landing).filter(may_be_held);
    let commits = BTreeSet::from_iter(
        waiting.filter_map(TaskRow::handed_in_commit).chain(resolving.iter().copied()),
    );
    let is_held = |commit: &&str| {
        commit.parse().is_ok_and(|it| it != tip && repository.is_contained(it, tip))
    };
    commits.into_iter().filter(is_held).map(str::to_owned).collect()
}

/// The name of the branch that work in a canonical folder lands on.
pub fn base_of(repository: &Repository, directory: &Path) -> Result<String, Error> {
    if !repository.is_git() {
        return Err(Error::failed("landing needs git, and this folder has none"));
    }
    let here = checkout_at(repository, directory)?;
    let saved = here.as_ref().map(|it| read_inside(&it.root, Config::FILE_NAME, MAX_FILE_BYTES));
    let configured =
        match (saved.transpose().map_err(Error::failed)?.flatten(), here.and_then(|it| it.head)) {
            (Some(text), _) => Config::parse(&normalize(&text)).map_err(Error::failed)?.base,
            (None, Some(head)) => {
                let mut reader = CommitReader::default();
                reader.configure(repository, head)?;
                reader.config().map_err(Error::failed)?.base.clone()
            }
            (None, None) => None,
        };
    // Any guess could be a worker's own branch.
    let unknown =
        || Error::failed("there is no `main` or `master` to land on: set `base` in keelson.toml");
    repository.bases(configured.as_deref())?.map(|it| it.name).ok_or_else(unknown)
}

/// A note for each local branch that lacks commits which were pushed to it.
fn unpulled(repository: &Repository, tips: &[BranchTip]) -> Result<Vec<String>, Error> {
    let local = FxHashMap::from_iter(
        tips.iter().filter(|it| it.remote.is_none()).map(|it| (&it.name, it.commit)),
    );
    let is_ahead = |it: &BranchTip| {
        local
            .get(&it.name)
            .is_some_and(|&own| own != it.commit && repository.is_contained(own, it.commit))
    };
    let describe = |it: BranchTip| {
        format!(
            "`{}` has newer commits than `{}`; name it to land those too",
            it.spelling(),
            it.name
        )
    };
    Ok(repository.branch_tips()?.into_iter().filter(is_ahead).map(describe).collect())
}

fn checkout_at(repository: &Repository, directory: &Path) -> Result<Option<Checkout>, Error> {
    let holding = repository.checkouts()?.into_iter().filter(|it| directory.starts_with(&it.root));
    Ok(holding.max_by_key(|it| it.root.as_os_str().len()))
}

fn tips_named(
    repository: &Repository,
    names: &[String],
    directory: &Path,
) -> Result<Vec<BranchTip>, Error> {
    let mut tips = by_name(repository)?;
    let pushed = Vec::from_iter(
        names.iter().filter(|&name| tips.get(name).is_none_or(|it| it.remote.is_some())),
    );
    if !pushed.is_empty() {
        for remote in repository.remotes()? {
            fetch(&remote, &pushed, directory)?;
        }
        tips = by_name(repository)?;
    }
    let find = |name: &String| {
        let unknown = || {
            no_such_branch(format!(
                "there is no branch `{}`, here or on a remote: `git branch --all` lists them",
                one_line(name)
            ))
        };
        tips.get(name).cloned().ok_or_else(unknown)
    };
    names.iter().map(find).collect()
}

/// By each spelling. A local branch hides a remote's of the same name, and `origin` hides the others.
fn by_name(repository: &Repository) -> Result<FxHashMap<String, BranchTip>, Error> {
    let mut tips = repository.branch_tips()?;
    tips.sort_by_key(|tip| (tip.remote.is_none(), tip.remote.as_deref() == Some("origin")));
    Ok(tips
        .into_iter()
        .flat_map(|tip| [(tip.name.clone(), tip.clone()), (tip.spelling(), tip)])
        .collect())
}

/// A remote that cannot be reached leaves the branches as they were last fetched.
fn fetch(remote: &str, names: &[&String], directory: &Path) -> Result<(), Error> {
    let git = |arguments: &[&str]| Process::new("git", directory).args(arguments);
    let deadline = Deadline::after(FETCH_TIMEOUT);
    let listed = git(&["ls-remote", "--heads", "--", remote]).run(&deadline)?.stdout;
    let listed = String::from_utf8_lossy(&listed);
    let offered =
        listed.lines().filter_map(|line| line.split_once("\trefs/heads/")).map(|(_, name)| name);
    let is_wanted =
        |name: &&str| names.iter().any(|&it| it == name || *it == format!("{remote}/{name}"));
    let refspecs = Vec::from_iter(
        offered.filter(is_wanted).map(|it| format!("+refs/heads/{it}:refs/remotes/{remote}/{it}")),
    );
    if refspecs.is_empty() {
        return Ok(());
    }
    let options =
        ["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--", remote];
    let output = git(&options).args(refspecs).run(&deadline)?;
    if !output.status.success() {
        let cause = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failed(format!("cannot fetch from `{remote}`: {}", cause.trim())));
    }
    Ok(())
}

fn no_such_branch(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::NoSuchBranch, message)
}
