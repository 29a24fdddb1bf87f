//! Modules that many depend on, that have stopped changing, and that are being worked around.
//!
//! Without the last, a module is merely stable. The cheap tests come first, so that names are
//! resolved only for the few modules that pass them.

mod timeline;
mod workarounds;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use keelson_index::{FileId, Uses};
use keelson_model::{Finding, Location, Rule, count, list};

use self::workarounds::{Kind, Workaround};
use crate::{Context, Scope, View, analyzer::Analyzer, history::History};

const MIN_DEPENDENTS: usize = 3;
/// A module is still after this many commits without a change, and a fifth of the history.
const MIN_STILLNESS: usize = 8;
/// Its dependents must have changed in this many of those commits, and a twentieth of them.
const MIN_DEPENDENT_COMMITS: usize = 5;
/// More than any one workaround gives.
const MIN_EVIDENCE: u32 = 3;

pub(crate) struct Ossified;

struct Module {
    file: FileId,
    /// For how many commits it has not changed.
    stillness: usize,
    /// How many of those changed a dependent.
    dependent_commits: usize,
    dependents: Vec<FileId>,
    workarounds: Vec<Workaround>,
}

impl Analyzer for Ossified {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        // It is a planner's concern: no worker introduces it, and no editor underlines it.
        if matches!(cx.scope, Scope::All) {
            let modules = find(cx, &cx.view.tree.uses());
            findings.extend(modules.into_iter().map(|module| module.finding(cx, None)));
        }
    }
}

/// The findings of `check`, with a count of each module's sites, which is too slow for it.
pub fn ranked(cx: &Context<'_>) -> Vec<Finding> {
    let uses = cx.view.tree.uses();
    let finding = |module: Module| {
        let sites = uses.count_sites(module.file, &module.dependents);
        module.finding(cx, Some(sites))
    };
    cx.finish(find(cx, &uses).into_iter().map(finding).collect())
}

fn find(cx: &Context<'_>, uses: &Uses<'_>) -> Vec<Module> {
    if !cx.view.config.is_on(Rule::Ossified) {
        return Vec::new();
    }
    let (history, files) = (cx.history(), cx.view.files());
    let is_still = |&file: &FileId| {
        let path = &files[file].path;
        is_long_enough(history.stillness(path), &history) && cx.view.change().file(path).is_none()
    };
    let still: Vec<_> = cx.view.product_files().filter(is_still).collect();
    if still.is_empty() {
        return Vec::new();
    }
    let mut by_module = BTreeMap::<FileId, Vec<Workaround>>::new();
    for workaround in workarounds::find(cx, uses, &still) {
        by_module.entry(workaround.module).or_default().push(workaround);
    }
    let judge = |(file, workarounds)| Module::judge(cx, &history, uses, file, workarounds);
    let mut modules: Vec<Module> = by_module.into_iter().filter_map(judge).collect();

    // A place counts once: as its most telling kind, against the module that most depend on. And
    // an original is no copy of its copies.
    modules.sort_by_key(|module| Reverse(module.dependents.len()));
    let mut counted = BTreeSet::new();
    modules.retain_mut(|module| {
        module.workarounds.sort_by_key(|it| (it.kind, it.file, it.location.line));
        module.workarounds.retain(|it| counted.insert((it.file, it.location.line)));
        counted.extend(module.workarounds.iter().filter_map(|it| Some((it.module, it.original?))));
        evidence(&module.workarounds) >= MIN_EVIDENCE
    });
    modules
}

fn is_long_enough(stillness: usize, history: &History) -> bool {
    stillness >= MIN_STILLNESS.max(history.depth.commits / 5)
}

/// Several workarounds of one kind in one file are one author's habit, and count as one.
fn evidence(workarounds: &[Workaround]) -> u32 {
    let mut strongest = BTreeMap::new();
    for workaround in workarounds {
        // Forks are declared side by side, whoever wrote them.
        let fork = (workaround.kind == Kind::Fork).then_some(workaround.location.line);
        let strength = strongest.entry((workaround.file, workaround.kind, fork)).or_insert(1);
        *strength = (*strength).max(1 + u32::from(workaround.is_telling));
    }
    strongest.values().sum()
}

impl Module {
    fn judge(
        cx: &Context<'_>,
        history: &History,
        uses: &Uses<'_>,
        file: FileId,
        mut workarounds: Vec<Workaround>,
    ) -> Option<Module> {
        (evidence(&workarounds) >= MIN_EVIDENCE).then_some(())?;
        let files = cx.view.files();
        let stillness = timeline::stillness(cx, history, &files[file]);
        timeline::retain_recent(cx, history, &mut workarounds, stillness);
        let dependents = uses.dependents_of(file, cx.view.product_files());
        let edits = dependents.iter().flat_map(|&user| history.edits(&files[user].path));
        let sweeps = history.edits(&files[file].path);
        let since: BTreeSet<_> =
            edits.filter(|&age| *age < stillness && !sweeps.contains(age)).collect();
        let is_ossified = is_long_enough(stillness, history)
            && dependents.len() >= MIN_DEPENDENTS
            && since.len() >= MIN_DEPENDENT_COMMITS.max(stillness / 20);
        let dependent_commits = since.len();
        is_ossified.then_some(Module {
            file,
            stillness,
            dependent_commits,
            dependents,
            workarounds,
        })
    }

    fn finding(self, cx: &Context<'_>, sites: Option<usize>) -> Finding {
        let (files, graph) = (cx.view.files(), cx.view.tree.graph());
        let file = &files[self.file];
        let paths = || self.dependents.iter().map(|&user| &files[user].path);
        let packages = paths().filter_map(|path| graph.package_of(path));
        let crates: BTreeSet<_> = packages.map(|package| &graph.packages[package].name).collect();
        let owners_of = |path| cx.swarm.owners_of(cx.view, path).owners;
        let owners: BTreeSet<_> = paths().flat_map(owners_of).collect();
        let sites = sites.map_or("uses".to_owned(), |sites| count(sites, "use"));

        let dependents = count(self.dependents.len(), "module");
        let kinds = self.workarounds.chunk_by(|a, b| a.kind == b.kind);
        let kinds: Vec<_> = kinds.map(|same| count(same.len(), same[0].kind.noun())).collect();
        let notes = vec![
            format!("{dependents} depend on it"),
            format!(
                "it has not changed in the last {}, and {} of those changed modules that depend \
                 on it",
                count(self.stillness, "commit"),
                self.dependent_commits
            ),
            format!("the workarounds are {}", kinds.join(", ")),
            format!(
                "changing its API would affect {sites} in {} ({}), owned by {}",
                count(crates.len(), "crate"),
                list(&crates),
                if owners.is_empty() { "nobody".to_owned() } else { list(&owners) }
            ),
        ];
        let message = format!(
            "`{}` is used by {dependents}, has stopped changing, and is worked around in {}",
            file.path,
            count(self.workarounds.len(), "place")
        );
        let strength = evidence(&self.workarounds);
        let end_line = file.summary().map_or(1, |summary| summary.lines);
        let mut locations = vec![Location { end_line, ..View::locate_file(file) }];
        locations.extend(self.workarounds.into_iter().map(|it| it.location));
        Finding {
            notes,
            help: Some(
                "fix the module itself and remove the workarounds; if that breaks its users, \
                 tell them with `keelson break declare ID --why TEXT`"
                    .to_owned(),
            ),
            weight: strength * 1_000 + self.dependents.len().min(999) as u32,
            ..Finding::new(Rule::Ossified, &[&file.path], message, locations)
        }
    }
}
