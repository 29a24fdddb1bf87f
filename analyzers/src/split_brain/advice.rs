//! Says which twin to keep, or where one must move so that all can use it.

use std::{cmp::Reverse, collections::BTreeSet};

use keelson_index::Visibility;
use keelson_model::{TargetKind, list};

use super::{evidence::label, member::Member};
use crate::Context;

/// In a crowd, so many members show which version is the usual one.
const COUNTED: usize = 100;

/// The members start with the one that the finding is about.
pub(super) fn of<'a>(cx: &Context<'_>, members: &[Member<'a>]) -> String {
    // By name, since another worker's graph may have crates that this one lacks.
    let packages = members.iter().filter_map(|&it| Some((it.package()?.name.as_str(), it)));
    let mut packages: Vec<_> = packages.collect();
    packages.sort_by_key(|&(name, _)| name);
    packages.dedup_by_key(|&mut (name, _)| name);
    let reaches: Vec<_> = packages.iter().map(|&(_, member)| reach(member)).collect();
    let is_reached = |name: &str| reaches.iter().all(|reach| reach.contains(name));
    let is_usable = |it: Member<'_>| it.package().is_none_or(|it| is_reached(&it.name));
    let merit = |&member: &Member<'a>| {
        let is_new = member.is_new(member.view.change(), member.view.fork);
        let age = is_new.then(|| member.seniority(cx.swarm));
        // Where copies have drifted, the version that most of them have is likeliest to be right.
        let is_copy = |it: &&Member<'_>| it.print().shape == member.print().shape;
        let copies = members.iter().take(COUNTED).filter(is_copy).count();
        let standing = (member.item().visibility, copies, member.print().size);
        (!is_usable(member), !is_in_library(member), age, Reverse(standing))
    };
    // Among equals the last wins, so that the subject is the one to go.
    let Some(kept) = members.iter().copied().rev().min_by_key(merit) else {
        return String::new();
    };
    let name = label(kept, members);
    if !is_usable(kept) {
        let names: Vec<_> = packages.iter().map(|&(name, _)| name).collect();
        return shared_home(cx, &names, &reaches, &name);
    }

    let krate = |it: Member<'a>| {
        let target = it.view.tree.modules().of_file(it.file_id)?.krate?.target;
        Some(&it.package()?.targets[target].root)
    };
    let crosses_crates = members.iter().any(|&it| krate(it) != krate(kept));
    let is_spread = members.iter().any(|it| it.file.path != kept.file.path);
    let change = match (kept.package(), kept.item().visibility) {
        (Some(package), _) if crosses_crates && !is_in_library(kept) => {
            format!(", move it to the library of `{}`", package.name)
        }
        (_, visibility) if crosses_crates && visibility < Visibility::Public => {
            ", make it `pub`".to_owned()
        }
        (_, Visibility::Private) if is_spread => ", make it `pub(crate)`".to_owned(),
        _ => String::new(),
    };
    match kept.view.branch.filter(|_| !kept.is_in(cx.view)) {
        Some(branch) => format!("keep {name}{change}, and use it once `{branch}` is merged"),
        None => format!("keep {name}{change}, and use it in place of the rest"),
    }
}

/// For twins none of whose `packages` is a dependency of all the others.
fn shared_home(
    cx: &Context<'_>,
    packages: &[&str],
    reaches: &[BTreeSet<&str>],
    name: &str,
) -> String {
    let reached_by = |package: &str| reaches.iter().filter(|it| it.contains(package)).count();
    let relation = match packages.iter().any(|&it| reached_by(it) > 1) {
        true => "is a dependency of all the others",
        false => "depends on another",
    };
    let (graph, crates) = (cx.view.tree.graph(), list(packages));
    let common = graph.packages.iter().enumerate();
    let common = common.filter(|(_, it)| reached_by(&it.name) == reaches.len());
    match common.max_by_key(|&(at, _)| graph.height(at)) {
        Some((_, home)) => format!(
            "none of {crates} {relation}: move {name} to `{}`, which all of them reach",
            home.name
        ),
        None => format!(
            "none of {crates} {relation}, and they share no crate: move {name} to a new one"
        ),
    }
}

/// Its own package, and those whose functions that can call.
fn reach(member: Member<'_>) -> BTreeSet<&str> {
    let Some(own) = member.package_index() else { return BTreeSet::new() };
    let graph = member.view.tree.graph();
    let reached = graph.reach(own);
    let usable = graph.packages.iter().enumerate();
    let usable = usable.filter(|&(at, it)| at == own || reached[at] && !it.is_proc_macro);
    usable.map(|(_, it)| it.name.as_str()).collect()
}

fn is_in_library(member: Member<'_>) -> bool {
    let krate = member.view.tree.modules().of_file(member.file_id).and_then(|it| it.krate);
    krate
        .zip(member.package())
        .is_none_or(|(krate, package)| package.targets[krate.target].kind == TargetKind::Lib)
}
