//! Says of each crate whether the merge compiles. What fails on the base too is not the merge's fault.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use cargo_metadata::{Package, Target};

use super::{
    build::{Build, Workspace, relative},
    report::{CrateReport, CrateStatus, ErrorReport},
};

/// A build of the merge, and the same build of the base if the first one failed.
type Builds = (Build, Option<Build>);

/// `changed` are the packages whose API the break changes. They must compile, whatever the base does.
pub(super) fn workspace(
    workspace: &Workspace,
    builds: &[Builds],
    changed: &[String],
) -> Option<Vec<CrateReport>> {
    let members = workspace.packages.as_ref()?;
    let judge = |package: &Package| {
        let mut report = member(package, members, builds);
        let library = package.targets.iter().find(|target| is_library(target));
        let is_unbuilt =
            library.is_some_and(|it| builds.iter().all(|(build, _)| !has_built(build, it, false)));
        report.fails_on_base &= !(is_unbuilt && changed.contains(&package.name));
        report
    };
    let mut crates: Vec<_> = members.iter().map(judge).collect();

    // What remains is in dependencies outside this workspace.
    let failed: BTreeSet<_> = builds.iter().flat_map(|(build, _)| build.errors.keys()).collect();
    for manifest in
        failed.into_iter().filter(|it| members.iter().all(|member| member.manifest_path != **it))
    {
        let name = relative(manifest.parent().unwrap_or(manifest), &workspace.tree);
        let errors = new_errors(manifest, builds);
        crates.extend((!errors.is_empty()).then(|| CrateReport::broken(name, errors)));
    }
    Some(crates)
}

/// Cargo is silent about what it skips, so a crate is clean only on evidence that it compiled.
fn member(package: &Package, members: &[Package], builds: &[Builds]) -> CrateReport {
    let name = package.name.to_string();
    let errors = new_errors(package.manifest_path.as_ref(), builds);
    if !errors.is_empty() {
        return CrateReport::broken(name, errors);
    }
    let (mut blocked_by, mut is_blocked, mut is_skipped_on_base) = (BTreeSet::new(), false, true);
    for (nth, (build, base)) in builds.iter().enumerate().filter(|(_, it)| !it.0.has_passed) {
        let skipped: Vec<_> =
            expected(package).filter(|&(it, as_test)| !has_built(build, it, as_test)).collect();
        let is_old = |&(target, as_test): &(&Target, bool)| {
            base.as_ref().is_some_and(|base| !base.has_passed && !has_built(base, target, as_test))
        };
        let is_all_old = skipped.iter().all(is_old);
        // Features that have never compiled together take nothing from the default ones.
        if skipped.is_empty() || nth > 0 && is_all_old {
            continue;
        }
        (is_blocked, is_skipped_on_base) = (true, is_skipped_on_base && is_all_old);
        let folders = package.dependencies.iter().filter_map(|it| Some((it, it.path.as_ref()?)));
        let missing = folders.filter(|(_, folder)| is_missing(folder.as_ref(), members, build));
        blocked_by.extend(missing.map(|(dependency, _)| dependency.name.clone()));
    }
    CrateReport {
        name,
        status: if is_blocked { CrateStatus::Blocked } else { CrateStatus::Clean },
        errors,
        blocked_by: blocked_by.into_iter().collect(),
        fails_on_base: is_blocked && is_skipped_on_base,
    }
}

/// Lines move, so each error of the base excuses one with the same file, code and words.
fn new_errors(manifest: &Path, builds: &[Builds]) -> Vec<ErrorReport> {
    let of = |build: &Build| build.errors.get(manifest).cloned().unwrap_or_default();
    let mut new = Vec::new();
    for (build, base) in builds {
        let mut old = base.as_ref().map(of).unwrap_or_default();
        for error in of(build) {
            let is_same = |it: &ErrorReport| {
                (&it.path, &it.code, &it.message) == (&error.path, &error.code, &error.message)
            };
            match old.iter().position(is_same) {
                Some(at) => drop(old.swap_remove(at)),
                None if new.contains(&error) => {}
                None => new.push(error),
            }
        }
    }
    new
}

/// The targets that `--all-targets` builds, each with whether it does so as a test.
fn expected(package: &Package) -> impl Iterator<Item = (&Target, bool)> {
    package.targets.iter().filter(|target| target.required_features.is_empty()).flat_map(|target| {
        let as_product = (is_library(target) || target.is_bin()).then_some((target, false));
        let as_test = (target.test && !target.is_example()).then_some((target, true));
        as_product.into_iter().chain(as_test)
    })
}

fn is_missing(folder: &Path, members: &[Package], build: &Build) -> bool {
    let manifest = folder.join("Cargo.toml");
    match members.iter().find(|member| member.manifest_path == manifest) {
        Some(member) => {
            member.targets.iter().any(|it| is_library(it) && !has_built(build, it, false))
        }
        None => build.errors.contains_key(&manifest),
    }
}

fn has_built(build: &Build, target: &Target, as_test: bool) -> bool {
    build.built.contains(&(PathBuf::from(&target.src_path), as_test))
}

fn is_library(target: &Target) -> bool {
    let is_test = target.is_test() || target.is_bench() || target.is_example();
    !(is_test || target.is_bin() || target.is_custom_build())
}
