//! Carries out a split: writes drafts, asks Cargo about each, and keeps the last or undoes them all.

mod attempt;
mod check;

use std::{
    path::{Path, PathBuf},
    thread,
};

use keelson_exec::{Deadline, Lock, Writer, own_umask};
use keelson_index::Summary;
use keelson_model::{
    Error, ErrorCode, RelPath,
    request::{Done, PlanSplit, Proposal},
    stable_id,
};
use keelson_workspace::{Repository, is_ignored};

use self::{attempt::Attempt, check::Checker};
use crate::Requester;

/// A worktree in which no other split is under way, for as long as this is held.
pub struct Splitter {
    repository: Repository,
    root: PathBuf,
    /// The name of the worktree's journal.
    journal: String,
    _lock: Lock,
}

impl Splitter {
    /// Waits for any other split in the worktree around `directory`.
    pub fn lock(
        repository: &Repository,
        directory: &Path,
        deadline: &Deadline,
        announce: impl FnOnce(&str),
    ) -> Result<Splitter, Error> {
        let roots = repository.checkouts()?.into_iter().map(|it| it.root);
        let root = roots.filter(|root| directory.starts_with(root)).max();
        let root = root
            .ok_or_else(|| Error::failed("this command writes files: run it inside a worktree"))?;
        let journal = format!("split-{}", stable_id([&*root.to_string_lossy()]));
        let path = Writer::lock(repository, own_umask())?.private_folder()?.join(&journal);
        repository.create_state_folder(&path).map_err(Error::failed)?;
        let lock = Lock::acquire(&path, "another split in this worktree", deadline, announce)?;
        Ok(Splitter { repository: repository.clone(), root, journal, _lock: lock })
    }

    /// Undoes a split that was killed, if there is one.
    pub fn recover(&self) -> Result<Done, Error> {
        let undone = self.writer()?.recover(&self.journal)?.into_result()?;
        let inside = undone.iter().filter_map(|path| path.strip_prefix(&self.root).ok()?.to_str());
        let files: Vec<_> = inside.map(RelPath::from).collect();
        let message =
            if files.is_empty() { "No split is unfinished." } else { "Undid an unfinished split." };
        Ok(Done { message: message.to_owned(), files })
    }

    /// Unless this succeeds, every file is as it was.
    pub fn apply(
        &self,
        requester: &mut impl Requester,
        request: PlanSplit,
        deadline: &Deadline,
    ) -> Result<Proposal, Error> {
        self.writer()?.undo_and_free(&self.journal)?;
        let plan = requester.send(request)?;
        let path = &plan.subject.path;
        let package = plan.package.as_ref().ok_or_else(|| {
            Error::new(
                ErrorCode::CannotSplit,
                format!("cannot split `{path}`: it is in no package, so Cargo cannot check it"),
            )
        })?;
        let mut new_files = plan.proposal.parts.iter().map(|it| &it.path).filter(|&it| it != path);
        if let Some(part) = new_files.find(|it| is_ignored(&self.repository, &self.root, it)) {
            return Err(Error::new(
                ErrorCode::CannotSplit,
                format!(
                    "cannot split `{path}`: git ignores `{part}`, so a commit would lose its \
                     code. Stop ignoring it, or rename that part with `--plan FILE`"
                ),
            ));
        }
        let checker = Checker { root: &self.root, package, deadline };
        let transaction = self.writer()?.begin(&self.journal, &self.root);
        let mut attempt = Attempt::new(self, &plan.subject, checker, transaction);
        let outcome = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(Summary::STACK_BYTES);
            let running = parser.spawn_scoped(scope, || attempt.run());
            running
                .map_err(Error::failed)?
                .join()
                .map_err(|_| Error::failed("Keelson has a bug"))?
        });
        match outcome {
            Ok(proposal) => Ok(attempt.transaction.commit().map(|()| proposal)?),
            Err(Error { code, message }) => {
                attempt.transaction.roll_back(&self.writer()?)?.into_result()?;
                let message =
                    format!("`{path}` was not split, and every file is as it was: {message}");
                Err(Error { code, message })
            }
        }
    }

    fn writer(&self) -> Result<Writer, Error> {
        Ok(Writer::lock(&self.repository, own_umask())?)
    }
}
