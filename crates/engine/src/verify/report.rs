//! What `break verify` found.

use std::fmt;

use keelson_model::{count, list};
use keelson_records::shell_command;
use serde::Serialize;

/// How many of a crate's errors the text shows. JSON has them all.
const SHOWN_ERRORS: usize = 5;

#[derive(Debug, Serialize)]
pub struct Verification {
    pub id: String,
    pub passed: bool,
    /// Those whose work was merged into the base.
    pub(super) workers: Vec<String>,
    /// If there is one, nothing was compiled.
    pub(super) conflict: Option<Conflict>,
    pub(super) crates: Vec<CrateReport>,
}

#[derive(Debug, Serialize)]
pub(super) struct Conflict {
    pub(super) worker: String,
    pub(super) paths: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct CrateReport {
    #[serde(rename = "crate")]
    pub(super) name: String,
    pub(super) status: Verdict,
    pub(super) errors: Vec<ErrorReport>,
    /// The crates that it needs and that did not compile.
    pub(super) blocked_by: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    Broken,
    /// The compiler never saw all of it.
    Blocked,
    Clean,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub(super) struct ErrorReport {
    pub(super) path: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) code: Option<String>,
    pub(super) message: String,
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.id;
        let [verify, close] =
            ["keelson break verify", "keelson break close"].map(|it| shell_command(it, &[id], ""));
        let outcome = if self.passed { "passes" } else { "fails" };
        writeln!(f, "break `{id}` {outcome} with the work of {}", list(&self.workers))?;
        if let Some(Conflict { worker, paths }) = &self.conflict {
            writeln!(f, "  the work of `{worker}` has conflicts in {}", list(paths))?;
            return write!(f, "merge and resolve them, then run `{verify}`");
        }
        let (clean, others): (Vec<_>, Vec<_>) =
            self.crates.iter().partition(|it| it.status == Verdict::Clean);
        others.iter().try_for_each(|report| report.fmt(f))?;
        if !clean.is_empty() {
            writeln!(f, "  clean    {}", list(clean.iter().map(|it| &it.name)))?;
        }
        match self.passed {
            true => write!(f, "next: `{close}`"),
            false => write!(f, "fix the errors, then run `{verify}`"),
        }
    }
}

impl fmt::Display for CrateReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match (&self.errors[..], &self.blocked_by[..]) {
            ([], []) => writeln!(f, "  blocked  `{name}`: Cargo stopped before it, and says why"),
            ([], blockers) => writeln!(f, "  blocked  `{name}`, behind {}", list(blockers)),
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
