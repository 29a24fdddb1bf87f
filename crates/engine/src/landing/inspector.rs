//! Keelson's own part of the gate. It runs in the process that lands, so no server waits for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use keelson_analyzers::{
    Base, Context, Scope, TwinCache, TwinIndex, View,
    landing::{self, Unmigrated},
};
use keelson_index::{MAX_FILE_BYTES, SharedTree};
use keelson_ledger::Reading;
use keelson_model::{
    Blob, CheckoutId, Config, Error, FileMode, LandConfig, PathChange, QueueEntry, RelPath,
};
use keelson_records::{BreakRecord, in_folder};
use keelson_workspace::{CommitId, Repository};

use super::gate_files;
use crate::{
    analysis::{Analysis, Text},
    blind_spots,
    world::{CommitReader, World},
};

/// Stands for the workers of several branches that are judged together. No branch has this name.
const BATCH: &str = "landing queue";

pub struct Inspector {
    world: World,
    commits: CommitReader,
}

/// A merge of some queued branches into the base.
pub struct Candidate<'a> {
    pub base: CommitId,
    pub merged: CommitId,
    pub entries: &'a [&'a QueueEntry],
    /// The entries land as one. If not, nothing that one of them is allowed counts, so a batch can
    /// fail although each of its branches would pass.
    pub is_unit: bool,
}

/// The migrations that a declared break or a revised decision still needs.
#[derive(Default)]
pub struct Awaited {
    /// A line for each use or link.
    pub lines: Vec<String>,
    pub paths: Vec<RelPath>,
    pub owners: Vec<String>,
}

impl Inspector {
    /// Call its methods on a stack of [`keelson_index::Summary::STACK_BYTES`].
    pub fn new(repository: Repository, state_dir: Option<&Path>) -> Result<Inspector, Error> {
        let world = World::new(repository, state_dir, None, None)?;
        Ok(Inspector { world, commits: CommitReader::default() })
    }

    /// Reads the base's configuration, by which every later question is judged.
    pub fn configure(&mut self, base: CommitId) -> Result<LandConfig, Error> {
        self.commits.configure(self.world.repository(), base)?;
        let unusable = |error| {
            Error::failed(format!(
                "nothing can land until the base branch's keelson.toml is fixed: {error}"
            ))
        };
        let mut config = self.commits.config().map_err(unusable)?.land.clone();
        if config.gate == LandConfig::default().gate
            && self.world.repository().blob_at(base, "Cargo.toml").is_none()
        {
            let tree = self.commits.tree(&mut self.world, base)?;
            let manifests =
                BTreeSet::from_iter(tree.get().graph().packages.iter().map(|it| &it.workspace));
            let is_outermost = |it: &&&RelPath| {
                !manifests.iter().any(|other| other != *it && it.starts_with(other.folder()))
            };
            let gates = Vec::from_iter(
                manifests
                    .iter()
                    .filter(is_outermost)
                    .map(|it| in_folder(it.folder(), &config.gate[0])),
            );
            if !gates.is_empty() {
                config.gate = gates;
            }
        }
        Ok(config)
    }

    /// Whether a change to this file can ask others to migrate.
    pub fn is_record(&mut self, base: CommitId, path: &str) -> Result<bool, Error> {
        if !path.ends_with(".md") {
            return Ok(BreakRecord::id_of(path).is_some());
        }
        let tree = self.commits.tree(&mut self.world, base)?;
        Ok(tree.get().files().get(path).is_some_and(|file| file.decision().is_some()))
    }

    pub fn awaited(
        &mut self,
        candidate: &Candidate<'_>,
        ledger: &Reading,
    ) -> Result<Awaited, Error> {
        let awaited = self.inspect(candidate, ledger, true, landing::awaited_migrations)?;
        let mut owners = Vec::from_iter(awaited.iter().flat_map(|it| it.owners.clone()));
        owners.sort();
        owners.dedup();
        let paths = awaited.iter().map(|it| it.location.path.clone()).collect();
        Ok(Awaited { lines: awaited.iter().map(describe).collect(), paths, owners })
    }

    /// Why the merge must not land, a line for each cause.
    pub fn objections(
        &mut self,
        candidate: &Candidate<'_>,
        ledger: &Reading,
    ) -> Result<Vec<String>, Error> {
        let repository = self.world.repository().clone();
        let changes = repository.path_changes(&candidate.base.into(), &candidate.merged.into())?;
        let versions = changes.iter().flat_map(|it| [it.before, it.after]).flatten();
        if repository.fetch_missing(versions.filter(|it| it.mode.is_file()).map(|it| it.id)) > 0 {
            return Err(Error::failed(
                "this partial clone cannot fetch the files that the merge changes",
            ));
        }
        let config = self.commits.config().cloned().map_err(Error::failed)?;
        let mut theirs = CommitReader::default();
        theirs.configure(&repository, candidate.merged)?;
        let new_config = match theirs.config() {
            Ok(new_config) => new_config,
            Err(error) => return Ok(vec![error.to_string()]),
        };

        let [before, after] = self.trees(candidate)?;
        let is_frozen = |it: &PathChange| ledger.state.live_freeze(&it.path, ledger.now).is_some();
        let concerns_others =
            !after.get().breaks_since(before.get()).is_empty() || changes.iter().any(is_frozen);
        let mut objections = self.inspect(candidate, ledger, concerns_others, |cx| {
            let errors = landing::new_errors(cx).into_iter().map(|finding| {
                let place =
                    finding.locations.first().map(|it| format!("{it}: ")).unwrap_or_default();
                format!(
                    "{place}error[{}]: {}",
                    finding.rule,
                    finding.full_message().replace('\n', "; ")
                )
            });
            let broken = landing::broken_uses(cx, config.land.commands().next().is_some());
            Vec::from_iter(
                errors.chain(broken.iter().chain(&landing::awaited_migrations(cx)).map(describe)),
            )
        })?;

        if !candidate.is_unit || candidate.entries.iter().all(|it| it.why.is_none()) {
            let tests = landing::weakened_tests(before.get(), after.get(), candidate.is_unit);
            let mut weakened =
                Vec::from_iter(tests.iter().map(|(place, text)| format!("{place}: it {text}")));
            let settings = config.changed_checks(new_config).into_iter();
            weakened
                .extend(settings.map(|name| format!("{}: it changes `{name}`", Config::FILE_NAME)));
            weakened.extend(weakened_files(&repository, &config, &changes));
            weakened.extend(blind_spots::unread(after.get(), before.get(), &[before.get()], ""));
            if concerns_others {
                let is_member = |_, branch: Option<&str>| {
                    candidate.entries.iter().any(|it| branch == Some(&it.owner))
                };
                let spots = self.analysis(ledger).blind_spots_of_others(after.get(), is_member);
                weakened.extend(spots.into_iter().map(|spot| {
                    format!(
                        "{spot}. That code may use an API that this changes, so ask its worker \
                         to fix it"
                    )
                }));
            }
            if !weakened.is_empty() {
                weakened.push(
                    "If that is on purpose, give the reason with `keelson land --why TEXT`"
                        .to_owned(),
                );
            }
            objections.extend(weakened);
        }
        Ok(objections)
    }

    fn analysis(&mut self, ledger: &Reading) -> Analysis {
        let snapshot = self.world.snapshot(BTreeMap::new(), self.world.troubles());
        Analysis::new(Arc::new(snapshot), ledger.clone())
    }

    fn trees(&mut self, candidate: &Candidate<'_>) -> Result<[SharedTree; 2], Error> {
        let before = self.commits.tree(&mut self.world, candidate.base)?;
        Ok([before, self.commits.tree(&mut self.world, candidate.merged)?])
    }

    /// Asks about the merge as if one worker had made it on top of the base. Worktrees are read only
    /// if `concerns_others`.
    fn inspect<T>(
        &mut self,
        candidate: &Candidate<'_>,
        ledger: &Reading,
        concerns_others: bool,
        ask: impl for<'a> FnOnce(&'a Context<'a>) -> T,
    ) -> Result<T, Error> {
        let [before, after] = self.trees(candidate)?;
        if concerns_others {
            self.world.read_everything_again()?;
        }
        let analysis = self.analysis(ledger);
        let twins = TwinIndex::new(before.clone(), vec![after.clone()], TwinCache::default());
        let [base_commit, merged_commit] =
            [candidate.base, candidate.merged].map(|it| it.to_string());
        let (first, config) = (candidate.entries[0], self.commits.config().map_err(Error::failed)?);
        let name = if candidate.is_unit { first.owner.as_str() } else { BATCH };
        let (base_id, branch_id) = (CheckoutId::base(&first.base), CheckoutId::branch(name));

        let mut swarm = analysis.swarm(Text::Saved);
        let is_member = |view: &View<'_>| {
            candidate.is_unit && candidate.entries.iter().any(|it| view.branch == Some(&it.owner))
        };
        let own = swarm
            .views
            .iter()
            .find(|view| view.branch == Some(name))
            .cloned()
            .filter(|_| concerns_others);
        swarm.views.retain(|view| concerns_others && !is_member(view));
        let (tree, fork) = (after.get(), before.get());
        let view = View {
            checkout: own.as_ref().map_or(&branch_id, |it| it.checkout),
            workers: own.map_or_else(|| vec![name], |it| it.workers),
            branch: Some(name),
            root: None,
            tree,
            fork,
            fork_commit: Some(&base_commit),
            head_commit: Some(&merged_commit),
            base: Some(Base {
                branch: &first.base,
                checkout: &base_id,
                commit: &base_commit,
                commits_ahead: 0,
                tree: fork,
            }),
            shared_commits: Vec::new(),
            stacked_on: &[],
            config,
            config_error: None,
            is_idle: false,
            written: &[],
            past_decisions: &[],
        };
        // A use that the base has today was written for the old form, whenever the break was declared.
        let declared =
            tree.files().breaks().filter(|(_, file, _)| view.change().file(&file.path).is_some());
        swarm
            .record_bases
            .splice(..0, declared.filter_map(|(.., record)| Some((record.base.as_deref()?, fork))));
        swarm.views.push(view.clone());
        swarm.twins = &twins;
        Ok(ask(&Context::of(&swarm, &view, Scope::All)))
    }
}

fn describe(Unmigrated { location, text, .. }: &Unmigrated) -> String {
    format!("{location}: it {text}")
}

/// Edits to what the gate runs, conflict markers, and submodules that only their author has.
fn weakened_files(repository: &Repository, config: &Config, changes: &[PathChange]) -> Vec<String> {
    let text = |blob: Option<Blob>| {
        let bytes =
            blob.and_then(|it| repository.blob(it.id, MAX_FILE_BYTES).ok()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let judge = |PathChange { path, before, after }: &PathChange| {
        let new = text(*after);
        let is_cargo_config =
            path.folder().ends_with(".cargo/") && config.land.commands().next().is_some();
        let has_more_markers = || {
            marked_conflicts(&new) > 0 && marked_conflicts(&new) > marked_conflicts(&text(*before))
        };
        let submodule = after.filter(|it| it.mode == FileMode::Submodule);
        if submodule
            .is_some_and(|it| repository.is_unpushed_in_submodule(&format!("{path}/"), it.id))
        {
            Some(format!(
                "{path}: it sets this submodule to a commit that is not pushed, so nobody else \
                 could check it out. Push that commit first"
            ))
        } else if gate_files::is_run(&config.land, path) {
            Some(format!("{path}: it changes a file that the checks in `land.gate` run"))
        } else if is_cargo_config
            && gate_files::cargo_overrides(&new) != gate_files::cargo_overrides(&text(*before))
        {
            Some(format!(
                "{path}: it changes an alias or a runner that the checks in `land.gate` may use"
            ))
        } else {
            has_more_markers().then(|| format!("{path}: it adds conflict markers"))
        }
    };
    changes.iter().filter_map(judge).collect()
}

fn marked_conflicts(text: &str) -> usize {
    let is_marker = |line: &&str| {
        let rest = line.strip_prefix("<<<<<<<").or(line.strip_prefix(">>>>>>>"));
        rest.is_some_and(|it| it.is_empty() || it.starts_with(' '))
    };
    text.lines().filter(is_marker).count()
}
