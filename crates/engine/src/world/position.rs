//! Where each worktree stands in history: its base, its fork, and the branches it is stacked on.

use keelson_model::{CheckoutId, ConfigError, ContentId, RelPath, Timestamp};
use keelson_workspace::{Advance, Base, BaseVersions, CommitId, Repository};
use rustc_hash::{FxHashMap, FxHashSet};

use super::settings::Settings;

/// How far back stacked branches and squashed work are looked for.
const MAX_COMMITS: usize = 1_000;

#[derive(Default)]
pub(super) struct Position {
    pub(super) fork: Option<CommitId>,
    pub(super) base: Option<BaseTip>,
    pub(super) shared_commits: Vec<SharedCommit>,
    /// The heads of the views whose unmerged commits it holds.
    pub(super) stacked_on: Vec<CommitId>,
    /// The configured base does not exist.
    pub(super) error: Option<ConfigError>,
    /// The base, where it exists and has no commit in common with this.
    pub(super) unrelated_base: Option<String>,
    pub(super) head: Option<CommitId>,
    is_on_base: bool,
    /// Its own commits since the fork, newest first.
    commits: Vec<CommitId>,
    /// The unmerged commits of others that its merges brought in.
    merged: Vec<CommitId>,
    /// How many commits the base has gained since the fork.
    pub(super) commits_behind: usize,
    /// Its paths' versions in those.
    versions: BaseVersions,
    /// The paths that the view has been found to change.
    pub(super) own_paths: FxHashSet<RelPath>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Moved {
    #[default]
    Nothing,
    BaseElsewhere,
    /// Some of the view's work may have landed.
    BaseInOwnPaths,
    /// Or its fork, or which branch is its base.
    Head,
}

#[derive(PartialEq)]
pub(super) struct BaseTip {
    pub(super) branch: String,
    pub(super) id: CheckoutId,
    pub(super) tip: CommitId,
}

#[derive(Clone, Copy)]
pub(super) struct SharedCommit {
    pub(super) commit: CommitId,
    pub(super) is_inherited: bool,
    pub(super) is_behind_fork: bool,
}

/// The base for each setting of `base`, looked up once each time that git is followed.
#[derive(Default)]
pub(super) struct Bases {
    /// The base of a repository whose branches have none of the usual names.
    main_branch: Option<String>,
    /// Stands in for every setting.
    pinned: Option<Base>,
    found: FxHashMap<Option<String>, Option<Base>>,
    advances: FxHashMap<(CommitId, CommitId), Option<Advance>>,
}

impl Bases {
    pub(super) fn new(main_branch: Option<String>, pinned: Option<Base>) -> Bases {
        Bases { main_branch, pinned, ..Bases::default() }
    }

    pub(super) fn get(
        &mut self,
        configured: Option<&str>,
        repository: &Repository,
    ) -> Option<&Base> {
        if self.pinned.is_some() {
            return self.pinned.as_ref();
        }
        let find = |name: Option<&str>| repository.bases(name).ok().flatten();
        let fallback = || {
            self.main_branch
                .as_deref()
                .filter(|_| configured.is_none())
                .and_then(|it| find(Some(it)))
        };
        let is_first = self.found.is_empty();
        let look_up = || {
            let base = find(configured).or_else(fallback);
            base.iter().filter(|_| is_first).for_each(|it| repository.follow_base(it));
            base
        };
        self.found.entry(configured.map(str::to_owned)).or_insert_with(look_up).as_ref()
    }

    fn advance(
        &mut self,
        old: &BaseTip,
        new: &BaseTip,
        repository: &Repository,
    ) -> Option<&Advance> {
        let tips = (old.branch == new.branch).then_some((old.tip, new.tip))?;
        self.advances.entry(tips).or_insert_with(|| repository.advance(old.tip, new.tip)).as_ref()
    }
}

impl Position {
    pub(super) fn update(
        &mut self,
        head: Option<CommitId>,
        branch: Option<&str>,
        settings: &Settings,
        repository: &Repository,
        bases: &mut Bases,
    ) -> Moved {
        let configured = settings.config.base.as_deref();
        let found = bases.get(configured, repository);
        let error = configured
            .filter(|_| found.is_none() && head.is_some())
            .map(|name| settings.unknown_base(name));
        let is_on_base = found.is_some_and(|base| branch == Some(&*base.name));
        let chosen = found.zip(head).and_then(|(base, head)| {
            let (fork, tip) =
                choose(head, base.local.filter(|_| !is_on_base), base.upstream, repository)
                    .unwrap_or((head, head));
            (is_on_base || tip != head || base.local == Some(head) || base.upstream == Some(head))
                .then(|| {
                    (
                        fork,
                        BaseTip {
                            branch: base.name.clone(),
                            id: CheckoutId::base(&base.name),
                            tip,
                        },
                    )
                })
        });
        let (fork, base) = chosen.map_or((head, None), |(fork, base)| (Some(fork), Some(base)));
        let unrelated_base =
            found.filter(|_| head.is_some() && base.is_none()).map(|it| it.name.clone());
        let is_in_place = (head, fork, is_on_base) == (self.head, self.fork, self.is_on_base)
            && (&error, &unrelated_base) == (&self.error, &self.unrelated_base);
        if is_in_place && base == self.base {
            return Moved::Nothing;
        }
        let tips = self.base.as_ref().zip(base.as_ref()).filter(|_| is_in_place);
        if let Some(advance) = tips.and_then(|(old, new)| bases.advance(old, new, repository)) {
            self.base = base;
            return self.fall_behind(advance);
        }
        let commits =
            fork.zip(head).map(|(fork, head)| repository.commits(fork, head, MAX_COMMITS));
        let landed = fork
            .zip(base.as_ref())
            .map(|(fork, base)| repository.commits(fork, base.tip, MAX_COMMITS));
        let merged = fork
            .zip(commits.as_ref())
            .map(|(fork, line)| repository.merged_commits(fork, line, MAX_COMMITS));
        *self = Position {
            merged: merged.unwrap_or_default(),
            commits_behind: landed.map_or(0, |it| it.len()),
            fork,
            base,
            error,
            unrelated_base,
            head,
            is_on_base,
            commits: commits.unwrap_or_default(),
            ..Position::default()
        };
        Moved::Head
    }

    fn fall_behind(&mut self, advance: &Advance) -> Moved {
        self.commits_behind = MAX_COMMITS.min(self.commits_behind + advance.commits);
        self.versions.follow(advance, self.commits_behind);
        match self.own_paths.iter().any(|path| advance.changes(path)) {
            true => Moved::BaseInOwnPaths,
            false => Moved::BaseElsewhere,
        }
    }

    /// The commits whose trees a view at this position needs.
    pub(super) fn commits_needed(&self) -> impl Iterator<Item = CommitId> + '_ {
        let tip = self.base.as_ref().map(|it| it.tip);
        self.fork.into_iter().chain(tip).chain(self.shared_commits.iter().map(|it| it.commit))
    }

    /// Whether it has commits that the base lacks.
    pub(super) fn is_ahead(&self) -> bool {
        self.fork != self.head
    }

    /// What `path` has held on the base since the fork, where it held `original`.
    pub(super) fn versions_on_base(
        &mut self,
        path: &RelPath,
        original: Option<ContentId>,
        repository: &Repository,
    ) -> Vec<Option<ContentId>> {
        let Some(base) = &self.base else { return Vec::new() };
        self.versions.of(path, original, (base.tip, self.commits_behind), repository)
    }
}

/// Of the local base and its upstream, the one that gives the newer merge base, and then the one
/// that is further ahead. Returns the merge base and the tip.
fn choose(
    head: CommitId,
    local: Option<CommitId>,
    upstream: Option<CommitId>,
    repository: &Repository,
) -> Option<(CommitId, CommitId)> {
    let is_behind = |a, b| a != b && repository.merge_base(a, b) == Some(a);
    let candidates = [local, upstream].into_iter().flatten();
    candidates.filter_map(|tip| Some((repository.merge_base(head, tip)?, tip))).reduce(
        |local, upstream| {
            let is_newer = is_behind(local.0, upstream.0)
                || local.0 == upstream.0 && is_behind(local.1, upstream.1);
            if is_newer { upstream } else { local }
        },
    )
}

/// Finds the unmerged commits at which views' histories meet. Each belongs to the view whose head it
/// is, or else to one that did not get it by a merge: the oldest worktree, or the first branch.
///
/// Each view comes with the time at which its worktree was added, if it has one.
pub(super) fn find_shared_commits(
    views: Vec<(Option<Timestamp>, &mut Position)>,
    repository: &Repository,
) {
    let mut holders = FxHashMap::<CommitId, Vec<Holder>>::default();
    for (at, (age, position)) in views.iter().enumerate() {
        for (commits, has_merged) in [(&position.commits, false), (&position.merged, true)] {
            for &commit in commits {
                let rank = (position.head != Some(commit), has_merged, age.is_none(), *age);
                holders.entry(commit).or_default().push(Holder { at, head: position.head, rank });
            }
        }
    }
    for (at, (_, position)) in views.into_iter().enumerate() {
        position.stacked_on.clear();
        let mut shared = Vec::<SharedCommit>::new();
        // The position in `shared` of the newest commit that each other view has too.
        let mut newest = FxHashMap::<usize, usize>::default();
        for (nth, &commit) in position.commits.iter().chain(&position.merged).enumerate() {
            let is_merged = nth >= position.commits.len();
            let holders = &holders[&commit];
            let lender = holders.iter().min_by_key(|it| it.rank).filter(|it| it.at != at);
            let below = lender.and_then(|it| it.head);
            position.stacked_on.extend(below.filter(|it| !position.stacked_on.contains(it)));

            // A merge can bring in a commit that is newer than one on the view's own line.
            let is_newer = |known: &usize| {
                is_merged
                    && repository.merge_base(shared[*known].commit, commit)
                        == Some(shared[*known].commit)
            };
            let met: Vec<_> = holders
                .iter()
                .filter(|it| it.at != at && newest.get(&it.at).is_none_or(is_newer))
                .collect();
            // What is committed to the base has landed, even if it is not pushed.
            let is_base_tip = position.is_on_base && position.head == Some(commit);
            if let Some(fork) = position.fork.filter(|_| is_base_tip || !met.is_empty()) {
                newest.extend(met.iter().map(|it| (it.at, shared.len())));
                shared.push(SharedCommit {
                    commit,
                    is_inherited: lender.is_some() || is_base_tip,
                    is_behind_fork: repository.merge_base(fork, commit) != Some(fork),
                });
            }
        }
        if !position.merged.is_empty() {
            let is_ancestor = |a: CommitId, b| a != b && repository.merge_base(a, b) == Some(a);
            let commits: Vec<_> = shared.iter().map(|it| it.commit).collect();
            shared.sort_by_cached_key(|it| {
                commits.iter().filter(|&&other| is_ancestor(it.commit, other)).count()
            });
        }
        position.shared_commits = shared;
    }
}

struct Holder {
    at: usize,
    head: Option<CommitId>,
    /// The least has made the commit.
    rank: (bool, bool, bool, Option<Timestamp>),
}
