//! Takes a split from its first draft to one that every build accepts.

use std::collections::BTreeMap;

use keelson_analyzers::split::{self, Draft, Evidence};
use keelson_exec::{Change, Transaction};
use keelson_model::{
    Error, ErrorCode, RelPath,
    request::{Proposal, SplitSubject},
};
use keelson_workspace::read_inside;

use super::{
    Splitter,
    check::{Baseline, Checker},
};

/// For each of the two stages. Each draft settles some imports for good, and few are needed.
const MAX_DRAFTS: usize = 12;
const MAX_LOCK_FILE_BYTES: u64 = 64 << 20;

pub(super) struct Attempt<'a> {
    splitter: &'a Splitter,
    subject: &'a SplitSubject,
    checker: Checker<'a>,
    evidence: Evidence,
    pub(super) transaction: Transaction,
    /// The text that each file has been given.
    written: BTreeMap<RelPath, String>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        splitter: &'a Splitter,
        subject: &'a SplitSubject,
        checker: Checker<'a>,
        transaction: Transaction,
    ) -> Attempt<'a> {
        let (evidence, written) = (Evidence::probing(), BTreeMap::new());
        Attempt { splitter, subject, checker, evidence, transaction, written }
    }

    pub(super) fn run(&mut self) -> Result<Proposal, Error> {
        let baselines = self.baselines()?;
        self.probe_imports(&baselines)?;
        self.evidence.stop_probing();
        let drafts = self.silence_warnings(&baselines)?;
        if let Some(packaged) = self.checker.packaged_files()?
            && packaged.contains(&self.subject.path)
            && let Some(Draft { path, .. }) = drafts.iter().find(|it| !packaged.contains(&it.path))
        {
            return Err(Error::new(
                ErrorCode::CannotSplit,
                format!(
                    "`cargo package` would leave out `{path}`; change `include` or `exclude` in `{}` first",
                    self.checker.package.manifest
                ),
            ));
        }
        let checks = baselines.iter().map(Baseline::command).collect();
        Ok(Proposal { checks, ..split::propose(self.subject, &drafts) })
    }

    /// Cargo writes its lock file if that is missing or out of date, and that is undone too.
    fn baselines(&mut self) -> Result<Vec<Baseline>, Error> {
        let root = &self.splitter.root;
        let lock_file = format!("{}Cargo.lock", self.checker.package.workspace.folder());
        let before = read_inside(root, &lock_file, MAX_LOCK_FILE_BYTES)?;
        let baselines = self.checker.baselines(&self.subject.path);
        let after = read_inside(root, &lock_file, MAX_LOCK_FILE_BYTES)?;
        let change = Change::at(&root.join(&lock_file), before.as_deref(), after.as_deref())?;
        self.transaction.adopt(&change)?;
        baselines
    }

    /// Drops the imports that no build uses, and then those that only the dropped ones used.
    fn probe_imports(&mut self, baselines: &[Baseline]) -> Result<(), Error> {
        let mut last = Vec::new();
        'drafts: for _ in 0..MAX_DRAFTS {
            let drafts = split::draft(self.subject, &self.evidence)?;
            if drafts == last {
                return Ok(());
            }
            self.write(&drafts)?;
            let mut marked_spans = Vec::new();
            for baseline in baselines {
                let report = self.checker.check(&baseline.arguments)?;
                match report.failure {
                    None => marked_spans.extend(report.marked_spans),
                    Some(_) if self.evidence.widen(&report.marked_spans) => continue 'drafts,
                    Some(failure) => return Err(rejected(baseline, &failure)),
                }
            }
            if !self.evidence.read_probes(&self.subject.path, &marked_spans) {
                return Err(Error::new(
                    ErrorCode::SplitNotVerified,
                    "the compiler prints no warnings, so it cannot say which imports the parts \
                     need; take `-A warnings` or `--cap-lints` out of its flags",
                ));
            }
            last = drafts;
        }
        Err(unsettled())
    }

    fn silence_warnings(&mut self, baselines: &[Baseline]) -> Result<Vec<Draft>, Error> {
        'drafts: for _ in 0..MAX_DRAFTS {
            let drafts = split::draft(self.subject, &self.evidence)?;
            self.write(&drafts)?;
            for baseline in baselines {
                let report = self.checker.check(&baseline.arguments)?;
                if self.evidence.silence(&drafts, self.subject.edition, &report.marked_spans) {
                    continue 'drafts;
                }
                if let Some(fault) = baseline.fault_in(&report) {
                    return Err(rejected(baseline, fault));
                }
            }
            return Ok(drafts);
        }
        Err(unsettled())
    }

    /// The subject goes last, so that it never names a file that is not there.
    fn write(&mut self, drafts: &[Draft]) -> Result<(), Error> {
        let (subject, mut changes) = (self.subject, Vec::new());
        for draft in drafts.iter().rev() {
            let original = (draft.path == subject.path).then_some(&subject.text);
            let before = self.written.get(&draft.path).or(original).map(String::as_str);
            let after = draft.bytes(subject);
            let change = Change::inside(&self.splitter.root, &draft.path, before, Some(&after))?;
            self.written.extend(change.after().map(|text| (draft.path.clone(), text.to_owned())));
            changes.push(change);
        }
        let written = self.transaction.write(&self.splitter.writer()?, &changes);
        written.map_err(|error| Error::new(ErrorCode::CannotSplit, format!("{error:#}")))
    }
}

fn rejected(baseline: &Baseline, fault: &str) -> Error {
    Error::new(
        ErrorCode::SplitNotVerified,
        format!("after it, `{}` says:\n{fault}", baseline.command()),
    )
}

fn unsettled() -> Error {
    Error::new(
        ErrorCode::SplitNotVerified,
        format!("its imports were still not right after {MAX_DRAFTS} drafts"),
    )
}
