//! Which of git's branches may be workers, as far as their names and tips tell.

use std::time::Duration;

use keelson_model::{PathSet, Timestamp};
use keelson_workspace::{Base, BranchTip, CommitId, Repository};
use rustc_hash::FxHashSet;

use crate::world::worktree::Worktree;

/// All that the choice rests on, apart from the worktrees and the time.
#[derive(Default, PartialEq)]
pub(super) struct Criteria {
    pub(super) patterns: Vec<String>,
    pub(super) queued: Vec<String>,
    pub(super) idle_after: Duration,
    pub(super) base: Option<Base>,
    pub(super) is_shallow: bool,
    pub(super) exclusions_key: u64,
}

/// One branch that is checked against a base, as in CI, in place of what `keelson.toml` says.
pub(crate) struct BaseComparison {
    pub(crate) base: Base,
    pub(crate) head: CommitId,
    /// The names of that branch, and of those that work lands on.
    pub(crate) passed_over: Vec<String>,
}

pub(super) struct Chosen {
    pub(super) name: String,
    pub(super) tip: CommitId,
    pub(super) committed_at: Timestamp,
}

/// Sorted by name.
pub(super) fn choose(
    tips: &[BranchTip],
    criteria: &Criteria,
    comparison: Option<&BaseComparison>,
    worktrees: &[Worktree],
    repository: &Repository,
    now: Timestamp,
) -> Vec<Chosen> {
    let Some(base) = &criteria.base else { return Vec::new() };
    let mut taken: FxHashSet<&str> =
        worktrees.iter().filter_map(|it| it.checkout.branch.as_deref()).collect();
    taken.insert(&base.name);
    taken.extend(worktrees.iter().filter_map(|it| it.settings.config.base.as_deref()));
    taken.extend(comparison.iter().flat_map(|it| &it.passed_over).map(String::as_str));
    let working = worktrees.iter().filter(|it| it.position.is_ahead());
    let made_here: FxHashSet<_> =
        working.flat_map(|it| repository.commits_made(&it.checkout)).collect();
    let is_wanted = matcher(&criteria.patterns);

    let choose = |namesakes: &[BranchTip]| {
        let name = &namesakes[0].name;
        if taken.contains(&**name) || namesakes.iter().any(|it| taken.contains(&*it.spelling())) {
            return None;
        }
        let is_queued = |it: &BranchTip| {
            [&it.name, &it.spelling()]
                .iter()
                .any(|name| criteria.queued.binary_search(name).is_ok())
        };
        let commits =
            namesakes.iter().filter(|it| is_wanted(it) || is_queued(it)).map(|it| it.commit);
        let dated = commits.filter_map(|it| Some((repository.commit_time(it)?, it)));
        let (committed_at, tip) = dated.reduce(|a, b| newer(a, b, repository))?;
        let is_open = (now.since(committed_at) <= criteria.idle_after
            || namesakes.iter().any(is_queued))
            && !made_here.contains(&tip)
            && comparison.is_none_or(|it| !repository.is_contained(tip, it.head));
        is_open.then(|| Chosen { name: name.clone(), tip, committed_at })
    };
    tips.chunk_by(|a, b| a.name == b.name).filter_map(choose).collect()
}

/// A pattern can give the name with its remote or without.
fn matcher(patterns: &[String]) -> impl Fn(&BranchTip) -> bool {
    let set = |is_exception: bool| {
        let globs = patterns.iter().filter(|it| it.starts_with('!') == is_exception);
        let globs: Vec<_> = globs.map(|it| it.trim_start_matches('!').to_owned()).collect();
        PathSet::new(&globs, &[]).unwrap_or_default()
    };
    let (included, excepted) = (set(false), set(true));
    move |tip| {
        let is_in = |set: &PathSet| set.contains(&tip.name) || set.contains(&tip.spelling());
        is_in(&included) && !is_in(&excepted)
    }
}

/// Of two tips of one name, the one that contains the other, or else the later.
fn newer(
    a: (Timestamp, CommitId),
    b: (Timestamp, CommitId),
    repository: &Repository,
) -> (Timestamp, CommitId) {
    match repository.merge_base(a.1, b.1) {
        Some(shared) if shared == a.1 => b,
        Some(shared) if shared == b.1 => a,
        _ => a.max(b),
    }
}
