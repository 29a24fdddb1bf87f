//! Twins summed up by module or crate, for planners: three parsers as one finding.

use std::{cmp::Reverse, collections::BTreeMap};

use keelson_index::ItemKind;
use keelson_model::{Finding, Rule, Severity, count, list, request::Grouping};

use super::{clusters, groups::Group, member::Member};
use crate::Context;

/// A group spread over more containers than this says nothing about any two of them.
const MAX_SPREAD: usize = 12;
/// So many twins tie two containers together, however slight each is.
const TELLING_TWINS: usize = 3;

pub(super) fn findings(cx: &Context<'_>, groups: &[Group<'_>], by: Grouping) -> Vec<Finding> {
    let containers_of = |group: &Group<'_>| {
        let mut names: Vec<_> = group.members.iter().map(|&it| container(cx, it, by)).collect();
        names.sort();
        names.dedup();
        names
    };
    let spreads: Vec<_> = groups.iter().map(containers_of).collect();
    let mut names: Vec<&String> = spreads.iter().flatten().collect();
    names.sort();
    names.dedup();
    let position = |name: &String| names.partition_point(|&it| it < name);
    let mut shared = BTreeMap::<(usize, usize), usize>::new();
    for spread in spreads.iter().filter(|it| it.len() <= MAX_SPREAD) {
        for (at, a) in spread.iter().enumerate() {
            spread[at + 1..]
                .iter()
                .for_each(|b| *shared.entry((position(a), position(b))).or_default() += 1);
        }
    }
    let finding = |(cluster, _): (Vec<usize>, usize)| {
        let cluster: Vec<&str> = cluster.into_iter().map(|at| names[at].as_str()).collect();
        let is_shared = |spread: &[String]| {
            spread.iter().filter(|it| cluster.contains(&it.as_str())).count() > 1
        };
        let groups = groups.iter().zip(&spreads).filter(|(_, spread)| is_shared(spread));
        let groups: Vec<_> = groups.map(|(group, _)| group).collect();
        let is_telling = groups.len() >= TELLING_TWINS
            || groups.iter().any(|it| it.usefulness.deserves_a_look());
        is_telling.then(|| summarize(cx, &cluster, groups, by))
    };
    clusters::gather(names.len(), &strong_links(names.len(), shared), |_, _| false)
        .into_iter()
        .filter_map(finding)
        .collect()
}

/// Strongest first. A stray helper in common must not tie a module to a cluster that shares dozens.
fn strong_links(len: usize, shared: BTreeMap<(usize, usize), usize>) -> Vec<(usize, usize)> {
    let mut strongest = vec![0; len];
    for (&(a, b), &twins) in &shared {
        (strongest[a], strongest[b]) = (strongest[a].max(twins), strongest[b].max(twins));
    }
    let is_strong = |&((a, b), twins): &((usize, usize), usize)| {
        twins >= TELLING_TWINS || 3 * twins >= strongest[a].max(strongest[b])
    };
    let mut links: Vec<_> = shared.into_iter().filter(is_strong).collect();
    links.sort_by_key(|&(_, twins)| Reverse(twins));
    links.into_iter().map(|(link, _)| link).collect()
}

fn summarize(
    cx: &Context<'_>,
    cluster: &[&str],
    mut groups: Vec<&Group<'_>>,
    by: Grouping,
) -> Finding {
    groups.sort_by_key(|group| (Reverse(group.members[0].lines()), group.members[0].place()));
    let mut members: Vec<_> = groups.iter().flat_map(|group| &group.members).copied().collect();
    let mut seen = rustc_hash::FxHashSet::default();
    members
        .retain(|&it| cluster.contains(&container(cx, it, by).as_str()) && seen.insert(it.entry));
    let lines: u32 = members.iter().map(|it| it.lines()).sum();
    let noun = plural(by);
    let items = count(groups.len(), "item");
    let message = format!(
        "{noun} {} each have their own version of {items}, {lines} lines in all",
        list(cluster)
    );
    let locations = members.iter().map(|it| it.location(cx.view)).collect();
    let is_confident =
        groups.len() > 1 && groups.iter().any(|group| group.usefulness.is_confident());
    Finding {
        severity: if is_confident { Severity::Warning } else { Severity::Info },
        notes: vec![format!(
            "the largest: {}",
            list(groups.iter().map(|group| group.members[0].name()))
        )],
        help: Some(
            "move what they share into one place; `keelson duplicates` lists each duplicate with \
             advice"
                .to_owned(),
        ),
        weight: lines,
        ..Finding::new(Rule::SplitBrain, cluster, message, locations)
    }
}

pub(super) fn plural(by: Grouping) -> &'static str {
    match by {
        Grouping::Module => "modules",
        Grouping::Crate => "crates",
    }
}

fn container(cx: &Context<'_>, member: Member<'_>, by: Grouping) -> String {
    let mount = member.view.tree.modules().of_file(member.file_id);
    let name = match (by, member.package(), mount.and_then(|it| Some((it.krate?, &*it.path)))) {
        (Grouping::Crate, Some(package), _) => package.name.clone(),
        (Grouping::Module, Some(package), Some((krate, ""))) => {
            package.targets[krate.target].name.clone()
        }
        (Grouping::Module, Some(package), Some((krate, path))) => {
            format!("{}::{path}", package.targets[krate.target].name)
        }
        _ => member.file.path.to_string(),
    };
    let outline = &member.summary.outline;
    let around = outline.ancestors(member.item().parent).map(|it| &outline[it]);
    let inline = around.filter(|it| by == Grouping::Module && it.kind == ItemKind::Module);
    let name = name + &inline.fold(String::new(), |path, it| format!("::{}{path}", it.text));
    if member.is_in(cx.view) { name } else { format!("{name} ({})", member.view.name()) }
}
