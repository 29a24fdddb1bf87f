//! What `break verify` found.

use std::{collections::BTreeSet, fmt};

use keelson_exec::Conflict;
use keelson_model::{RelPath, count, list, request::SiteKey};
use keelson_records::shell_command;
use serde::Serialize;

/// How many of a crate's errors the text shows. JSON has them all.
const SHOWN_ERRORS: usize = 5;

#[derive(Debug, Serialize)]
pub struct Verification {
    pub id: String,
    pub passed: bool,
    /// Those whose work was merged into the base.
    workers: Vec<String>,
    /// If there is one, nothing was compiled.
    conflict: Option<Conflict>,
    /// Those that need attention first.
    pub(super) crates: Vec<CrateReport>,
    /// The files with open sites that no build compiled, though no new error stopped it.
    uncompiled: BTreeSet<RelPath>,
    /// Why some worker's code may be missing from the merge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct CrateReport {
    #[serde(rename = "crate")]
    pub(super) name: String,
    pub(super) status: CrateStatus,
    pub(super) errors: Vec<ErrorReport>,
    /// The crates that it needs and that did not compile.
    pub(super) blocked_by: Vec<String>,
    /// What did not compile of it does not compile on the base either.
    pub(super) fails_on_base: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum CrateStatus {
    Broken,
    /// The compiler never saw all of it.
    Blocked,
    Clean,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(super) struct ErrorReport {
    pub(super) path: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) code: Option<String>,
    pub(super) message: String,
}

impl Verification {
    pub(super) fn new(id: &str, workers: Vec<String>, problems: Vec<String>) -> Verification {
        let (conflict, crates, uncompiled) = Default::default();
        Verification {
            id: id.to_owned(),
            passed: true,
            workers,
            conflict,
            crates,
            uncompiled,
            problems,
        }
    }

    pub(super) fn with_conflict(self, conflict: Conflict) -> Verification {
        Verification { passed: false, conflict: Some(conflict), ..self }
    }

    /// Takes one workspace's crates, or nothing if Cargo rejects its manifests.
    pub(super) fn add(&mut self, crates: Option<Vec<CrateReport>>) {
        self.passed &= crates.as_ref().is_some_and(|all| all.iter().all(CrateReport::is_excused));
        self.crates.extend(crates.into_iter().flatten());
        self.crates.sort_by(|a, b| (a.status, &a.name).cmp(&(b.status, &b.name)));
    }

    pub(super) fn add_errors(&mut self, package: &str, errors: Vec<ErrorReport>) {
        if let Some(report) =
            self.crates.iter_mut().find(|it| it.name == package).filter(|_| !errors.is_empty())
        {
            report.errors.extend(errors);
            (report.status, report.fails_on_base, self.passed) =
                (CrateStatus::Broken, false, false);
            self.crates.sort_by_key(|it| it.status);
        }
    }

    pub(super) fn conclude<'a>(&mut self, uncompiled: impl Iterator<Item = &'a SiteKey>) {
        let is_unexplained = |site: &&SiteKey| {
            self.crates.iter().filter(|it| it.name == site.package).all(CrateReport::is_excused)
        };
        self.uncompiled = uncompiled.filter(is_unexplained).map(|site| site.path.clone()).collect();
        self.passed &= self.uncompiled.is_empty();
    }

    pub(super) fn status_of(&self, package: &str) -> Option<CrateStatus> {
        self.crates.iter().find(|it| it.name == package).map(|it| it.status)
    }
}

impl CrateReport {
    pub(super) fn broken(name: String, errors: Vec<ErrorReport>) -> CrateReport {
        let status = CrateStatus::Broken;
        CrateReport { name, status, errors, blocked_by: Vec::new(), fails_on_base: false }
    }

    fn is_excused(&self) -> bool {
        self.status == CrateStatus::Clean || self.fails_on_base
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.id;
        let [verify, close] =
            ["keelson break verify", "keelson break close"].map(|it| shell_command(it, &[id], ""));
        let outcome = if self.passed { "passes" } else { "fails" };
        writeln!(
            f,
            "break `{id}` {outcome} when compiled together with the work of {}",
            list(&self.workers)
        )?;
        if let Some(Conflict { worker, paths }) = &self.conflict {
            writeln!(f, "  the work of `{worker}` has conflicts in {}", list(paths))?;
            return write!(f, "merge and resolve them, then run `{verify}`");
        }
        let (clean, others): (Vec<_>, Vec<_>) =
            self.crates.iter().partition(|it| it.status == CrateStatus::Clean);
        others.iter().try_for_each(|report| report.fmt(f))?;
        if !clean.is_empty() {
            writeln!(f, "  clean    {}", list(clean.iter().map(|it| &it.name)))?;
        }
        if !self.uncompiled.is_empty() {
            writeln!(
                f,
                "  not checked: some uses in {}, which no build on this machine compiles",
                list(&self.uncompiled)
            )?;
        }
        if self.passed {
            write!(f, "Next, run `{close}`.")
        } else if self.crates.iter().any(|it| it.status == CrateStatus::Broken) {
            write!(f, "fix the errors, then run `{verify}`")
        } else if self.uncompiled.is_empty() {
            write!(f, "fix what Cargo reports above, then run `{verify}`")
        } else {
            write!(f, "update those uses, or run `{verify}` on a machine that compiles them")
        }
    }
}

impl fmt::Display for CrateReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match (&self.errors[..], &self.blocked_by[..]) {
            _ if self.fails_on_base => {
                writeln!(f, "  blocked  `{name}`, which does not compile on the base branch either")
            }
            ([], []) => writeln!(f, "  blocked  `{name}`: Cargo stopped before it, and says why"),
            ([], blockers) => {
                writeln!(f, "  blocked  `{name}`, which depends on {}", list(blockers))
            }
            (errors, _) => writeln!(f, "  broken   `{name}`: {}", count(errors.len(), "error")),
        }?;
        for ErrorReport { path, line, code, message } in self.errors.iter().take(SHOWN_ERRORS) {
            let place = path.as_ref().zip(*line).map(|(path, line)| format!("{path}:{line}: "));
            let code = code.as_ref().map(|code| format!(" [{code}]"));
            writeln!(f, "    {}{message}{}", place.unwrap_or_default(), code.unwrap_or_default())?;
        }
        Ok(())
    }
}
