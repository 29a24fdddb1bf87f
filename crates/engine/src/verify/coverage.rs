//! Which sites the compiler has seen. It says nothing of code that a `cfg` leaves out.

use std::collections::BTreeSet;

use cargo_platform::{Cfg, CfgExpr};
use keelson_exec::{Deadline, Scratch};
use keelson_model::{
    Error, RelPath,
    request::{Condition, SiteKey},
};

use super::report::ErrorReport;

/// One target that compiled.
#[derive(Clone)]
pub(super) struct Compilation {
    pub(super) sources: BTreeSet<RelPath>,
    /// What Cargo adds to the platform's `cfg` options, as in `feature="io"`.
    pub(super) options: Vec<String>,
}

#[derive(Default)]
pub(super) struct Coverage {
    pub(super) compiled: Vec<Compilation>,
    platform: Vec<String>,
    /// The packages whose doctests have run.
    doctested: BTreeSet<String>,
}

impl Coverage {
    pub(super) fn read_platform(
        &mut self,
        scratch: &Scratch,
        manifest: &RelPath,
        deadline: &Deadline,
    ) -> Result<(), Error> {
        let printed =
            scratch.rustc(manifest.folder()).args(["--print", "cfg"]).run(deadline)?.stdout;
        self.platform = String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect();
        Ok(())
    }

    /// Runs a package's doctests, and returns the failures in `files`.
    pub(super) fn run_doctests(
        &mut self,
        scratch: &Scratch,
        manifest: &RelPath,
        (package, files): (&str, &[&RelPath]),
        deadline: &Deadline,
    ) -> Result<Vec<ErrorReport>, Error> {
        let test = scratch.cargo(manifest.folder()).args([
            "test",
            "--doc",
            &format!("--package={package}"),
        ]);
        let output = test.showing_stderr().run(deadline)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if printed.contains("test result: ") {
            self.doctested.insert(package.to_owned());
        }
        // As in "test src/lib.rs - read (line 3) ... FAILED".
        let failure = |line: &str| {
            let (path, rest) =
                line.strip_prefix("test ")?.strip_suffix(" ... FAILED")?.split_once(" - ")?;
            let path = files.iter().find(|it| it.ends_with(path))?.to_string();
            let line = rest.rsplit_once("(line ")?.1.split(')').next()?.parse().ok();
            Some(ErrorReport {
                path: Some(path),
                line,
                code: None,
                message: "this doctest fails".to_owned(),
            })
        };
        Ok(printed.lines().filter_map(failure).collect())
    }

    pub(super) fn has_seen(&self, site: &SiteKey) -> bool {
        self.compiled.iter().filter(|it| it.sources.contains(&site.path)).any(|compilation| {
            let options = self.platform.iter().chain(&compilation.options);
            let options: Vec<Cfg> = options.filter_map(|it| it.parse().ok()).collect();
            site.conditions.iter().all(|condition| match condition {
                Condition::Cfg(predicate) => {
                    predicate.parse::<CfgExpr>().is_ok_and(|it| it.matches(&options))
                }
                Condition::Doctest => self.doctested.contains(&site.package),
                Condition::Unknown => false,
            })
        })
    }
}
