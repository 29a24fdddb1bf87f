//! `check --base`: one branch against a base and the other open branches, from git alone.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use keelson_analyzers::{Context, Scope, downstream_effects};
use keelson_index::Summary;
use keelson_ledger::Reading;
use keelson_model::{
    Error, Finding,
    request::{Caller, Filter, Findings},
};
use keelson_workspace::{Base, Checkout, CommitId, Repository};

use crate::{
    analysis::{Analysis, Text},
    options::Options,
    paths::canonical,
    query::QueryContext,
    world::{BaseComparison, Extent, World},
};

const FULL_HISTORY: &str = "in GitHub Actions, give the checkout `fetch-depth: 0`";

pub struct BaseCheck {
    pub findings: Findings,
    /// How many other workers it was compared with.
    pub others: usize,
}

/// What the caller's checkout introduces since `base`, and what that will break for others. It asks
/// no server, and neither reads nor writes a ledger.
pub fn check_base(
    repository: Repository,
    options: Options,
    caller: &Caller,
    base: &str,
    filter: &Filter,
) -> Result<BaseCheck, Error> {
    let run = move || {
        let (comparison, name) = prepare(&repository, caller, base)?;
        let mut world =
            World::new(repository, options.state_dir.as_deref(), options.progress, None)?;
        world.branches.comparison = Some(comparison);
        world.refresh(Extent::All)?;
        let snapshot = Arc::new(world.snapshot(BTreeMap::new(), world.troubles()));
        let analysis = Analysis::new(snapshot, Reading::empty(SystemTime::now().into()));
        let caller = Caller { worker: Some(name), ..caller.clone() };
        check(&QueryContext::new(analysis, &caller)?, filter)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(Summary::STACK_BYTES);
        let ended = thread.spawn_scoped(scope, run).map_err(Error::failed)?.join();
        ended.unwrap_or_else(|_| Err(Error::failed("Keelson has a bug, at the place named above")))
    })
}

fn check(query: &QueryContext, filter: &Filter) -> Result<BaseCheck, Error> {
    // Other branches are read under the settings of the first worktree that names some.
    let worktrees = &query.saved().worktrees;
    let host = worktrees.iter().find(|it| !it.config.branches.is_empty()).or(worktrees.first());
    let mut configured = host.into_iter().chain([&worktrees[query.at]]);
    if let Some(error) = configured.find_map(|it| it.config_error.as_ref()) {
        return Err(Error::failed(error));
    }
    let mut swarm = query.analysis.swarm(Text::Saved);
    // With no editor connected, each worktree has one view.
    swarm.views[query.at].workers = vec![&query.worker];
    let cx = Context::of(&swarm, &swarm.views[query.at], Scope::Working(&[]));
    let mut findings = cx.check();
    findings.extend(cx.finish(downstream_effects::find(&cx)));
    findings.sort_by(Finding::by_importance);
    Ok(BaseCheck {
        findings: Findings { problems: query.problems(), ..query.report(&cx, findings, filter)? },
        others: cx.peers().filter(|it| !it.is_base && !it.view.change().files.is_empty()).count(),
    })
}

/// What to compare, and the name of the branch that is checked.
fn prepare(
    repository: &Repository,
    caller: &Caller,
    base: &str,
) -> Result<(BaseComparison, String), Error> {
    let directory = canonical(&caller.directory.clone().unwrap_or_default());
    let checkouts = repository.checkouts().map_err(Error::failed)?;
    let holding = checkouts.iter().filter(|it| directory.starts_with(&it.root));
    let checkout = holding.max_by_key(|it| it.root.as_os_str().len());
    let (checkout, head) = checkout.and_then(|it| Some((it, it.head?))).ok_or_else(|| {
        Error::failed("`--base` compares commits, so run it in a git checkout that has one")
    })?;
    let tip = resolve(repository, checkout, base)?;
    if repository.merge_base(head, tip).is_none() {
        return Err(Error::failed(match repository.is_shallow() {
            true => format!(
                "this clone is too shallow to show where HEAD left `{base}`: run \
                 `git fetch --unshallow`, or {FULL_HISTORY}"
            ),
            false => format!("HEAD and `{base}` have no history in common"),
        }));
    }

    let tips = repository.branch_tips().map_err(Error::failed)?;
    let usual = repository.bases(None).ok().flatten().map(|it| it.name);
    let at_head = tips.iter().find(|it| it.commit == head).map(|it| it.name.clone());
    let name = caller.worker.clone().or(checkout.branch.clone()).or(at_head);
    let comparison = BaseComparison {
        base: Base { name: base.to_owned(), local: None, upstream: Some(tip) },
        head,
        passed_over: name.iter().cloned().chain(usual).collect(),
    };
    Ok((comparison, name.unwrap_or_else(|| "HEAD".to_owned())))
}

/// A CI checkout seldom has local branches, so `main` also means `origin/main`.
fn resolve(repository: &Repository, checkout: &Checkout, base: &str) -> Result<CommitId, Error> {
    let on_remote = || repository.bases(Some(base)).ok()??.upstream;
    repository.commit_named(checkout, base).or_else(on_remote).ok_or_else(|| {
        let extent = if repository.is_shallow() { "shallow clone" } else { "clone" };
        Error::failed(format!("this {extent} has no commit `{base}`: fetch it, or {FULL_HISTORY}"))
    })
}
