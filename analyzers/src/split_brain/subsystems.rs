//! Modules or crates that do one job, told by their vocabulary where few single functions match.

mod vocabulary;

use std::collections::BTreeMap;

use keelson_index::{FileId, Flags};
use keelson_model::{Finding, Rule, Severity, count, list, request::Grouping};

use self::vocabulary::Vocabularies;
use super::{clusters, groups::Group, member::Member, placement, rollup, usefulness::is_auxiliary};
use crate::{Context, View, twins::catalog::Catalog};

/// A smaller unit has too few words to tell its subject.
const MIN_ITEMS: usize = 15;
/// What is left of the likeness of two crates that get some of their words from a third.
const BUILT_ON_ONE_CRATE: f32 = 0.6;
/// So far above the threshold, a likeness is a warning.
const MARGIN: f32 = 0.2;
/// Puts these findings above those that only sum up twins, whose weight is a number of lines.
const ABOVE_TWINS: u32 = 1 << 24;

/// A crate, or a module with the modules below it.
struct Unit {
    name: String,
    /// Sorted.
    files: Vec<FileId>,
    root: FileId,
    package: usize,
}

pub(super) fn findings(
    cx: &Context<'_>,
    catalog: &Catalog,
    groups: &[Group<'_>],
    by: Grouping,
) -> Vec<Finding> {
    let units = units(cx, catalog, by);
    let vocabularies = Vocabularies::of(cx.view, catalog, &units);
    let mut links = vocabularies.alike(threshold(by), cx.swarm.cancellation);
    for (likeness, a, b) in &mut links {
        if by == Grouping::Crate && share_a_dependency(cx, &units[*a], &units[*b]) {
            *likeness *= BUILT_ON_ONE_CRATE;
        }
    }
    links.retain(|&(likeness, a, b)| {
        likeness >= threshold(by) && !are_related(cx, &units[a], &units[b], by)
    });
    links.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));

    // Two subsystems that match have parts that match too.
    let mut kept: Vec<(f32, usize, usize)> = Vec::new();
    for (likeness, a, b) in links {
        let nests = |a: usize, b: usize| units[a].nests_with(&units[b]);
        let is_told = |&(_, x, y): &(f32, usize, usize)| {
            nests(a, x) && nests(b, y) || nests(a, y) && nests(b, x)
        };
        if !kept.iter().any(is_told) {
            kept.push((likeness, a, b));
        }
    }
    let pairs: Vec<_> = kept.iter().map(|&(_, a, b)| (a, b)).collect();
    let finding = |(cluster, link): (Vec<usize>, usize)| {
        let (likeness, a, b) = kept[link];
        let cluster: Vec<_> = cluster.into_iter().map(|at| &units[at]).collect();
        let words = vocabularies.shared_words(a, b);
        finding(cx, &cluster, likeness, &words, groups, by)
    };
    let are_unlike = |a: usize, b: usize| !pairs.contains(&(a.min(b), a.max(b)));
    clusters::gather(units.len(), &pairs, are_unlike).into_iter().map(finding).collect()
}

/// The least cosine of two vocabularies. Modules of one crate share more words by nature.
fn threshold(by: Grouping) -> f32 {
    match by {
        Grouping::Crate => 0.15,
        Grouping::Module => 0.5,
    }
}

/// Sorted by name.
fn units(cx: &Context<'_>, catalog: &Catalog, by: Grouping) -> Vec<Unit> {
    let (modules, graph) = (cx.view.tree.modules(), cx.view.tree.graph());
    let mut units = BTreeMap::<String, Unit>::new();
    let files = cx.view.files().summaries().map(|(file, _)| file);
    for file in files.filter(|&it| modules.is_compiled(it)) {
        let Some(mount) = modules.of_file(file) else { continue };
        let Some(krate) = mount.krate else { continue };
        let is_product = |it: &Member<'_>| !is_auxiliary(&catalog[it.entry], catalog);
        if Member::all_in(catalog, cx.view, file).next().is_none_or(|it| !is_product(&it)) {
            continue;
        }
        let package = &graph.packages[krate.package];
        let target = &package.targets[krate.target].name;
        let names = match (by, &*mount.path) {
            (Grouping::Crate, _) => vec![package.name.clone()],
            (Grouping::Module, "") => vec![target.clone()],
            (Grouping::Module, path) => {
                let ends = path.match_indices("::").map(|(at, _)| at).chain([path.len()]);
                ends.map(|end| format!("{target}::{}", &path[..end])).collect()
            }
        };
        for name in names {
            let new = || Unit {
                name: name.clone(),
                files: Vec::new(),
                root: file,
                package: krate.package,
            };
            let unit = units.entry(name.clone()).or_insert_with(new);
            let depth = |file| modules.of_file(file).map_or(0, |it| it.path.len());
            if depth(file) < depth(unit.root) {
                unit.root = file;
            }
            unit.files.push(file);
        }
    }
    let items = |&file: &FileId| {
        let Some(summary) = cx.view.files()[file].summary() else { return 0 };
        let items = summary.outline.ids().map(|id| &summary.outline[id]);
        items
            .filter(|it| it.kind.is_named() && !it.flags.intersects(Flags::TEST | Flags::DOCTEST))
            .count()
    };
    let mut units: Vec<_> = units.into_values().collect();
    units.retain(|it| it.files.iter().map(items).sum::<usize>() >= MIN_ITEMS);
    units.iter_mut().for_each(|it| it.files.sort());
    units
}

/// Whether something other than doing one job explains the words that they share: one holds or uses
/// the other, or they are one module for two platforms.
fn are_related(cx: &Context<'_>, a: &Unit, b: &Unit, by: Grouping) -> bool {
    let (graph, uses) = (cx.view.tree.graph(), cx.view.tree.uses());
    let is_used_by = |used: &Unit, user: &Unit| {
        graph.reach(user.package)[used.package]
            && (by == Grouping::Crate
                || used
                    .files
                    .iter()
                    .any(|&file| !uses.dependents_of(file, user.files.iter().copied()).is_empty()))
    };
    a.nests_with(b)
        || placement::are_alternative_files(cx.view, a.root, b.root)
        || is_used_by(a, b)
        || is_used_by(b, a)
}

fn share_a_dependency(cx: &Context<'_>, a: &Unit, b: &Unit) -> bool {
    let [ours, theirs] = [a, b].map(|it| cx.view.tree.graph().reach(it.package));
    ours.into_iter().zip(theirs).any(|(ours, theirs)| ours && theirs)
}

impl Unit {
    fn nests_with(&self, other: &Unit) -> bool {
        self.holds(other.root) || other.holds(self.root)
    }

    fn holds(&self, file: FileId) -> bool {
        self.files.binary_search(&file).is_ok()
    }
}

fn finding(
    cx: &Context<'_>,
    cluster: &[&Unit],
    likeness: f32,
    words: &[&str],
    groups: &[Group<'_>],
    by: Grouping,
) -> Finding {
    let files = cx.view.files();
    let names: Vec<_> = cluster.iter().map(|it| it.name.as_str()).collect();
    let unit_of = |member: &Member<'_>| {
        cluster.iter().position(|it| member.is_in(cx.view) && it.holds(member.file_id))
    };
    let is_shared = |group: &&Group<'_>| {
        let units = || group.members.iter().filter_map(unit_of);
        units().min() != units().max()
    };
    let twins: Vec<_> = groups.iter().filter(is_shared).collect();
    let members = twins.iter().flat_map(|it| &it.members).filter(|it| unit_of(it).is_some());
    let roots = cluster.iter().map(|it| View::locate_file(&files[it.root]));
    let locations = roots.chain(members.map(|it| it.location(cx.view))).collect();

    let summaries = cluster.iter().flat_map(|it| &it.files).filter_map(|&it| files[it].summary());
    let lines: u32 = summaries.map(|it| it.lines - it.test_lines).sum();
    let message = format!(
        "{} {} seem to do the same job, {lines} lines in all",
        rollup::plural(by),
        list(&names)
    );
    let mut notes = vec![format!(
        "the words in their names and docs are {:.0}% alike, such as {}",
        likeness * 100.0,
        list(words)
    )];
    if !twins.is_empty() {
        let names = twins.iter().map(|it| it.members[0].name());
        notes.push(format!("they share {}: {}", count(twins.len(), "duplicate"), list(names)));
    }
    Finding {
        severity: if likeness >= threshold(by) + MARGIN {
            Severity::Warning
        } else {
            Severity::Info
        },
        notes,
        help: Some("read both; if they do the same job, keep one and use it everywhere".into()),
        weight: ABOVE_TWINS + (likeness * 1e4) as u32,
        ..Finding::new(Rule::SplitBrain, &names, message, locations)
    }
}
