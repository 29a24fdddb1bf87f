//! `break verify`: asks the compiler about the base merged with everyone's part in a break.

mod check;
mod merge;
mod report;

use std::collections::BTreeSet;

use keelson_model::{
    Error, RelPath,
    request::{EditedSite, PlanVerify, RecordVerify, VerifyPlan},
};

pub use self::report::Verification;
use self::{merge::Scratch, report::Verdict};
use crate::Requester;

/// Compiles in this process. Cargo's progress goes to standard error.
pub fn verify(requester: &mut impl Requester, id: &str) -> Result<Verification, Error> {
    let plan = requester.send(PlanVerify { id: id.to_owned() })?;
    let scratch = Scratch::lock(&plan).map_err(Error::failed)?;
    let workspaces = workspaces(&plan);
    let conflict = scratch.merge(&workspaces).map_err(Error::failed)?;
    let mut verification = Verification {
        id: plan.id.clone(),
        passed: conflict.is_none(),
        workers: plan.parts.iter().map(|part| part.worker.clone()).collect(),
        conflict,
        crates: Vec::new(),
    };
    if verification.conflict.is_some() {
        return Ok(verification);
    }
    for workspace in workspaces {
        let checked = check::workspace(&scratch, workspace)?;
        verification.passed &= checked.passed;
        verification.crates.extend(checked.crates);
    }

    let sites = |verdict| {
        let judged = verification.crates.iter().filter(|it| it.status == verdict);
        let names: Vec<_> = judged.map(|it| &it.name).collect();
        let sites = plan.sites.iter().filter(|site| names.contains(&&site.package));
        sites.map(|site| site.key.clone()).collect()
    };
    let (accepted, rejected) = (sites(Verdict::Clean), sites(Verdict::Broken));
    let errors = verification.crates.iter().flat_map(|it| &it.errors);
    let faults: Vec<_> = errors.filter_map(|it| it.path.as_deref().zip(it.line)).collect();
    let is_faulty = |site: &&EditedSite| {
        faults.iter().any(|(path, line)| *path == site.path.as_str() && site.lines.contains(line))
    };
    let reopened = plan.edited.iter().filter(is_faulty).map(|site| site.key.clone()).collect();
    requester.send(RecordVerify { accepted, rejected, reopened })?;
    Ok(verification)
}

/// The manifests of the workspaces that the break can reach, or of all if its crates are gone.
fn workspaces(plan: &VerifyPlan) -> BTreeSet<&RelPath> {
    let graph = &plan.graph;
    let changed = plan.packages.iter().filter_map(|name| graph.named(name));
    let reach: Vec<_> = changed.map(|package| graph.downstream(package)).collect();
    let is_reached = |at: usize| reach.is_empty() || reach.iter().any(|meets| meets[at]);
    let reached = graph.packages.iter().enumerate().filter(|&(at, package)| {
        is_reached(at) || plan.sites.iter().any(|site| site.package == package.name)
    });
    reached.map(|(_, package)| &package.workspace).collect()
}
