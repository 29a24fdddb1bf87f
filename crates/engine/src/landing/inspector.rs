//! Keelson's own part of the gate. It runs in the process that lands, so no server waits for it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
};

use keelson_analyzers::{
    Base, Context, Scope, TwinCache, TwinIndex, View,
    landing::{self, Unmigrated},
    review,
    weakening::{self, Kind, Weakening},
};
use keelson_index::SharedTree;
use keelson_ledger::Reading;
use keelson_model::{
    BUILT_IN, CheckoutId, Error, LandConfig, PathChange, QueueEntry, RelPath, Remark, Severity,
};
use keelson_records::{BreakRecord, in_folder};
use keelson_workspace::{CommitId, Repository};

use super::changed_files;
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

/// What review learns of a change with no model.
pub struct Examination {
    pub remarks: Vec<Remark>,
    /// The path and text of each that governs the changed code.
    pub decisions: Vec<(String, String)>,
    /// What could not be read.
    pub problems: Vec<String>,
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
        let changes = self.changes(candidate)?;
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
            let files = changed_files::read(&repository, &changes);
            let found = weakening::find(
                &files,
                [before.get(), after.get()],
                [&config, new_config],
                candidate.is_unit,
            );
            let describe = |Weakening { kind, path, line, text }: Weakening| match kind {
                Kind::Gate => format!("{path}: it {text}"),
                _ => format!("{path}:{line}: it {text}"),
            };
            let mut weakened =
                Vec::from_iter(found.into_iter().filter(|it| it.kind.weakens_gate()).map(describe));
            let accidents = changed_files::accidents(&repository, &changes, &files);
            weakened.extend(
                accidents.into_iter().map(|(file, _, text)| format!("{}: it {text}", file.path)),
            );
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

    /// The built-in lens of review, for one branch from where it left the base.
    pub fn examine(
        &mut self,
        candidate: &Candidate<'_>,
        ledger: &Reading,
    ) -> Result<Examination, Error> {
        let (repository, changes) = (self.world.repository().clone(), self.changes(candidate)?);
        let (files, [before, after]) =
            (changed_files::read(&repository, &changes), self.trees(candidate)?);
        let remark = |path: &RelPath, line: u32, priority: u8, text: String| Remark {
            lens: BUILT_IN.to_owned(),
            path: path.clone(),
            line,
            end_line: line,
            priority,
            text,
            rule: None,
        };
        let mut remarks = Vec::new();
        let mut configs = [candidate.base, candidate.merged].map(|_| Arc::default());
        for (config, commit) in configs.iter_mut().zip([candidate.base, candidate.merged]) {
            let mut reader = CommitReader::default();
            reader.configure(&repository, commit)?;
            match reader.config() {
                Ok(read) => *config = read.clone(),
                Err(it) if commit == candidate.merged => {
                    remarks.push(remark(&it.path, it.line + 1, 0, it.message.clone()))
                }
                Err(_) => {}
            }
        }
        let why = candidate.entries.iter().find_map(|it| it.why.as_ref());
        let (priority, reason) =
            why.map_or((1, String::new()), |why| (2, format!(". The reason given: {why}")));
        for it in
            weakening::find(&files, [before.get(), after.get()], [&configs[0], &configs[1]], true)
        {
            remarks.push(remark(
                &it.path,
                it.line,
                priority,
                format!("the change {}{reason}", it.text),
            ));
        }
        for (file, line, text) in changed_files::accidents(&repository, &changes, &files) {
            remarks.push(remark(&file.path, line, priority, format!("the change {text}{reason}")));
        }

        let concerns_others = !after.get().breaks_since(before.get()).is_empty()
            && repository.checkouts()?.len() > 1
            || changes.iter().any(|it| ledger.state.live_freeze(&it.path, ledger.now).is_some());
        let (findings, decisions) = self.inspect(candidate, ledger, concerns_others, |cx| {
            (landing::new_findings(cx), review::governing_decisions(cx))
        })?;
        for finding in findings {
            let Some(place) = finding.locations.iter().find(|it| it.worker.is_none()) else {
                continue;
            };
            let others = finding
                .locations
                .iter()
                .filter(|&it| it != place)
                .take(3)
                .map(|it| format!("; see {it}"));
            let text = format!(
                "{}{}",
                finding.full_message().replace('\n', "; "),
                String::from_iter(others)
            );
            let priority = if finding.severity == Severity::Error { 0 } else { 2 };
            remarks.push(Remark {
                rule: Some(finding.rule),
                ..remark(&place.path, place.line, priority, format!("[{}] {text}", finding.rule))
            });
        }
        let problems = blind_spots::unread(after.get(), before.get(), &[before.get()], "");
        Ok(Examination { remarks, decisions, problems })
    }

    fn changes(&self, candidate: &Candidate<'_>) -> Result<Vec<PathChange>, Error> {
        let repository = self.world.repository();
        let changes = repository.path_changes(&candidate.base.into(), &candidate.merged.into())?;
        let versions = changes.iter().flat_map(|it| [it.before, it.after]).flatten();
        if repository.fetch_missing(versions.filter(|it| it.mode.is_file()).map(|it| it.id)) > 0 {
            return Err(Error::failed(
                "this partial clone cannot fetch the files that the merge changes",
            ));
        }
        Ok(changes)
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
