//! Carries out a split: writes a draft, asks Cargo, mends the draft, and keeps it or undoes it.

mod check;
mod journal;

use std::{
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
    thread,
};

use keelson_analyzers::split::{self, Draft, Mends};
use keelson_index::Summary;
use keelson_model::{
    Error, RelPath,
    request::{Done, PlanSplit, Proposal, SplitSubject},
};
use keelson_workspace::{Repository, is_ignored};

use self::{
    check::{Baseline, Checker},
    journal::Journal,
};
use crate::Requester;

/// Each draft settles some imports for good. Real files take two to five.
const MAX_DRAFTS: usize = 16;

/// A worktree in which no other split is under way, for as long as this is held.
pub struct Splitter {
    repository: Repository,
    root: PathBuf,
    journal: Journal,
}

impl Splitter {
    /// Waits for any other split in the worktree around `directory`.
    pub fn lock(repository: &Repository, directory: &Path) -> Result<Splitter, Error> {
        let roots = repository.checkouts().map_err(Error::failed)?.into_iter().map(|it| it.root);
        let root = roots.filter(|root| directory.starts_with(root)).max();
        let root = root
            .ok_or_else(|| Error::failed("this command writes files: run it inside a worktree"))?;
        let journal = Journal::lock(&root).map_err(Error::failed)?;
        Ok(Splitter { repository: repository.clone(), root, journal })
    }

    /// Undoes a split that was killed, if there is one.
    pub fn recover(&mut self) -> Result<Done, Error> {
        let files = self.journal.roll_back().map_err(Error::failed)?;
        let message =
            if files.is_empty() { "No split is unfinished." } else { "Undid an unfinished split." };
        Ok(Done { message: message.to_owned(), files })
    }

    /// Unless this succeeds, every file is as it was. Setting `stop` makes it fail soon.
    pub fn apply(
        &mut self,
        requester: &mut impl Requester,
        request: PlanSplit,
        stop: &AtomicBool,
    ) -> Result<Proposal, Error> {
        self.recover()?;
        let plan = requester.send(request)?;
        let path = &plan.subject.path;
        let package = plan.package.as_ref().ok_or_else(|| {
            Error::refused(format!(
                "cannot split `{path}`: it is in no package, so Cargo cannot check it"
            ))
        })?;
        let mut new_files = plan.proposal.parts.iter().map(|it| &it.path).filter(|&it| it != path);
        if let Some(part) = new_files.find(|it| is_ignored(&self.repository, &self.root, it)) {
            return Err(Error::refused(format!(
                "cannot split `{path}`: git ignores `{part}`, so a commit would lose its code"
            )));
        }
        let root = self.root.clone();
        let checker = Checker { root: &root, package, stop };
        let outcome = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(Summary::STACK_BYTES);
            let attempt = parser.spawn_scoped(scope, || self.attempt(&plan.subject, &checker));
            attempt
                .map_err(Error::failed)?
                .join()
                .map_err(|_| Error::failed("Keelson has a bug"))?
        });
        match outcome {
            Ok(proposal) => self.journal.commit().map(|()| proposal).map_err(Error::failed),
            Err(Error { kind, message }) => {
                self.recover()?;
                let message =
                    format!("`{path}` was not split, and every file is as it was: {message}");
                Err(Error { kind, message })
            }
        }
    }

    fn attempt(
        &mut self,
        subject: &SplitSubject,
        checker: &Checker<'_>,
    ) -> Result<Proposal, Error> {
        // Cargo writes its lock file if that is missing or out of date.
        let lock_file = RelPath::from(format!("{}Cargo.lock", checker.package.workspace.folder()));
        let baselines = self.journal.observe(&lock_file, || checker.baselines(&subject.path));
        let baselines = baselines.map_err(Error::failed)??;
        let mut mends = Mends::default();
        for _ in 0..MAX_DRAFTS {
            let drafts = split::draft(subject, &mends)?;
            self.write(subject, &drafts)?;
            if accepts(checker, &baselines, subject, &drafts, &mut mends)? {
                let checks = baselines.iter().map(Baseline::command).collect();
                return Ok(Proposal { checks, ..split::propose(subject, &drafts) });
            }
        }
        Err(Error::refused(format!("its imports were still not right after {MAX_DRAFTS} drafts")))
    }

    /// The subject goes last, so that it never names a file that is not there.
    fn write(&mut self, subject: &SplitSubject, drafts: &[Draft]) -> Result<(), Error> {
        drafts.iter().rev().try_for_each(|draft| {
            let original = (draft.path == subject.path).then_some(subject.text.as_str());
            self.journal.write(&draft.path, original, &draft.bytes(subject)).map_err(Error::refused)
        })
    }
}

/// False if the compiler's answer has changed `mends`, and an error if it cannot.
fn accepts(
    checker: &Checker<'_>,
    baselines: &[Baseline],
    subject: &SplitSubject,
    drafts: &[Draft],
    mends: &mut Mends,
) -> Result<bool, Error> {
    for baseline in baselines {
        let report = checker.check(&baseline.arguments)?;
        if mends.learn(drafts, subject.edition, &report.complaints) {
            return Ok(false);
        }
        if let Some(fault) = baseline.fault_in(&report) {
            return Err(Error::refused(format!(
                "after it, `{}` says:\n{fault}",
                baseline.command()
            )));
        }
    }
    Ok(true)
}
