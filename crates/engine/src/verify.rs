//! `break verify`: asks the compiler about the base merged with everyone's part in a break.

mod build;
mod coverage;
mod judge;
mod report;

use std::{collections::BTreeSet, path::Path};

use keelson_exec::{Deadline, Merged, Part, Scratch};
use keelson_model::{
    Error, RelPath,
    request::{EditedSite, PlanVerify, RecordVerify, SiteKey, VerifyPlan},
};

pub use self::report::Verification;
use self::{
    build::{Build, Features, Workspace},
    coverage::Coverage,
    report::CrateStatus,
};
use crate::Requester;

/// Compiles in this process. Cargo's progress goes to standard error, and `announce` hears of a wait.
pub fn verify(
    requester: &mut impl Requester,
    id: &str,
    deadline: &Deadline,
    announce: impl FnOnce(&str),
) -> Result<Verification, Error> {
    let mut plan = || requester.send(PlanVerify { id: id.to_owned() });
    let first = plan()?;
    let author =
        first.parts.first().ok_or_else(|| Error::failed("no worktree holds this break"))?;
    let mut scratch = Scratch::lock(&first.scratch, &author.root, deadline, announce)?;

    // Only a site that is the same before and after its worktree is read is in the merge.
    let before = plan()?;
    let parts = before.parts.iter().map(|it| Part {
        worker: &it.worker,
        root: &it.root,
        commit: it.commit.as_deref(),
    });
    let merged = scratch.merge(before.base.as_deref(), &parts.collect::<Vec<_>>())?;
    let after = plan()?;
    let sites: Vec<_> = before.sites.iter().filter(|site| after.sites.contains(site)).collect();

    let workers = before.parts.iter().map(|part| part.worker.clone()).collect();
    let mut verification = Verification::new(id, workers, after.problems.clone());
    let commit = match merged {
        Merged::Commit(commit) => commit,
        Merged::Conflict(conflict) => return Ok(verification.with_conflict(conflict)),
    };
    let compiled = compile(&mut scratch, &before, &commit, deadline, &mut verification)?;
    requester.send(conclusions(&sites, &before.edited, &compiled, &verification))?;
    let uncompiled = sites.iter().filter(|site| !compiled.has_seen(site));
    verification.conclude(uncompiled.copied());
    Ok(verification)
}

/// Judges each crate, and returns what the compiler saw.
fn compile(
    scratch: &mut Scratch,
    plan: &VerifyPlan,
    merge: &str,
    deadline: &Deadline,
    verification: &mut Verification,
) -> Result<Coverage, Error> {
    let manifests = workspaces(plan);
    let lock_files: Vec<_> =
        manifests.iter().map(|it| format!("{}Cargo.lock", it.folder())).collect();
    let sources: Vec<&Path> = plan.parts.iter().map(|part| &*part.root).collect();

    scratch.check_out(merge, &sources, &lock_files)?;
    let (mut workspaces, mut compiled) = (Vec::new(), Coverage::default());
    let mut failed_doctests = Vec::new();
    for manifest in manifests {
        let workspace = Workspace::read(scratch, manifest, deadline)?;
        // A site may be in code that the default features leave out.
        let has_features = |site: &SiteKey| workspace.has_features(&site.package);
        let all = plan.sites.iter().any(has_features).then_some(Features::All);
        let features = [Features::Default].into_iter().chain(all);
        let builds = features.map(|features| Build::run(scratch, manifest, features, deadline));
        let builds = builds.collect::<Result<Vec<_>, _>>()?;
        if plan.sites.iter().any(|site| !site.conditions.is_empty()) {
            compiled.read_platform(scratch, manifest, deadline)?;
        }
        for group in plan.doctests.chunk_by(|a, b| a.0 == b.0).filter(|it| workspace.has(&it[0].0))
        {
            let (package, files) =
                (&group[0].0, Vec::from_iter(group.iter().map(|(_, path)| path)));
            failed_doctests.push((
                package,
                compiled.run_doctests(scratch, manifest, (package, &files), deadline)?,
            ));
        }
        workspaces.push((manifest, workspace, builds));
    }

    let has_failed = workspaces.iter().flat_map(|it| &it.2).any(|build| !build.has_passed);
    let base = plan.base.as_deref().filter(|_| has_failed);
    if let Some(base) = base {
        scratch.check_out(base, &sources, &lock_files)?;
    }
    for (manifest, workspace, builds) in workspaces {
        let mut pairs = Vec::new();
        for build in builds {
            let is_wanted =
                base.is_some() && !build.has_passed && scratch.tree().join(&**manifest).exists();
            let on_base =
                is_wanted.then(|| Build::run(scratch, manifest, build.features, deadline));
            compiled.compiled.extend(build.compiled.iter().cloned());
            pairs.push((build, on_base.transpose()?));
        }
        verification.add(judge::workspace(&workspace, &pairs, &plan.packages));
    }
    for (package, errors) in failed_doctests {
        verification.add_errors(package, errors);
    }
    Ok(compiled)
}

/// What the ledger is to remember of each site.
fn conclusions(
    sites: &[&SiteKey],
    edited: &[EditedSite],
    compiled: &Coverage,
    verification: &Verification,
) -> RecordVerify {
    let errors = verification.crates.iter().flat_map(|it| &it.errors);
    let faults: Vec<_> = errors.filter_map(|it| it.path.as_deref().zip(it.line)).collect();
    let is_faulty = |site: &&EditedSite| {
        faults.iter().any(|(path, line)| *path == site.path.as_str() && site.lines.contains(line))
    };
    let in_crates = |status| {
        sites.iter().filter(move |site| verification.status_of(&site.package) == Some(status))
    };
    let accepted = in_crates(CrateStatus::Clean).filter(|site| compiled.has_seen(site));
    RecordVerify {
        accepted: accepted.map(|site| site.key.clone()).collect(),
        rejected: in_crates(CrateStatus::Broken).map(|site| site.key.clone()).collect(),
        reopened: edited.iter().filter(is_faulty).map(|site| site.key.clone()).collect(),
    }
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
