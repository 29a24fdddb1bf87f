//! Says which twin to keep, or where one must move so that all can use it.

mod route;

use std::{cmp::Reverse, collections::BTreeSet};

use keelson_index::{Declared, Flags, Visibility};
use keelson_model::list;
use rustc_hash::FxHashMap;

use self::route::{Route, is_gated, is_in_library, is_local, stands_in_a_module};
use super::{evidence::label, groups::Group, member::Member};
use crate::{Context, Scope, history::Origin};

/// In a crowd, so many members show which version is the usual one.
const COUNTED: usize = 100;

/// How many other files name each twin. Finding a method's callers would take type inference.
pub(super) struct Users(FxHashMap<Declared, usize>);

impl Users {
    pub(super) fn of(cx: &Context<'_>, groups: &[&Group<'_>]) -> Users {
        let is_counted = |it: &Member<'_>| {
            it.is_in(cx.view)
                && it.item().visibility != Visibility::Private
                && stands_in_a_module(*it)
        };
        let groups = groups.iter().filter(|it| it.members.len() <= COUNTED);
        let members = groups.flat_map(|it| it.members.iter().copied()).filter(is_counted);
        Users(cx.view.tree.uses().count_users(members.map(Member::declared)))
    }

    fn count(&self, cx: &Context<'_>, member: Member<'_>) -> usize {
        self.0.get(&member.declared()).filter(|_| member.is_in(cx.view)).map_or(0, |&count| count)
    }
}

/// The members start with the one that the finding is about.
pub(super) fn of<'a>(cx: &Context<'_>, members: &[Member<'a>], users: &Users) -> String {
    // By name, since another worker's graph may have crates that this one lacks.
    let packages = members.iter().filter_map(|&it| Some((it.package()?.name.as_str(), it)));
    let mut packages: Vec<_> = packages.collect();
    packages.sort_by_key(|&(name, _)| name);
    packages.dedup_by_key(|&mut (name, _)| name);
    let reaches: Vec<_> = packages.iter().map(|&(_, member)| reach(member)).collect();
    let is_reached = |name: &str| reaches.iter().all(|reach| reach.contains(name));
    let is_usable = |it: Member<'_>| it.package().is_none_or(|it| is_reached(&it.name));
    let Some(kept) = best(cx, members, users, is_usable) else { return String::new() };
    let name = label(kept, members);
    if !is_usable(kept) {
        let names: Vec<_> = packages.iter().map(|&(name, _)| name).collect();
        return match names.iter().find(|it| is_reached(it)) {
            Some(home) => {
                format!("keep only {name}: move it to `{home}`, and use it everywhere")
            }
            None => shared_home(cx, &names, &reaches, &name),
        };
    }

    let owner = |it: Member<'a>| {
        let block = it.item().parent.filter(|_| it.item().flags.contains(Flags::HAS_SELF))?;
        Some((it.summary.outline[block].name, it.package_index()))
    };
    if owner(kept).is_some() && members.iter().any(|&it| owner(it) != owner(kept)) {
        let home = kept.package().map_or(String::new(), |it| format!(" in `{}`", it.name));
        return format!("move the body of {name} to a function{home} that all of them call");
    }

    let Route { steps, path } = route::to(kept, members);
    let steps = String::from_iter(steps.iter().map(|step| format!(", {step}")));
    let path = path.map_or(String::new(), |path| format!(" as `{path}`"));
    match kept.view.branch.filter(|_| !kept.is_in(cx.view)) {
        Some(branch) => {
            format!("keep only {name}{steps}, and use it{path} once you have merged `{branch}`")
        }
        None => format!("keep only {name}{steps}, and use it{path} everywhere"),
    }
}

/// The one to keep. Each test decides only among those that the tests before it left.
fn best<'a>(
    cx: &Context<'_>,
    members: &[Member<'a>],
    users: &Users,
    is_usable: impl Fn(Member<'_>) -> bool,
) -> Option<Member<'a>> {
    let mut left = members.to_vec();
    keep_least(&mut left, |it| {
        it.is_new(it.view.change(), it.view.fork).then(|| it.seniority(cx.swarm))
    });
    keep_least(&mut left, |it| (!is_usable(it), !is_in_library(it), is_gated(it), is_local(it)));
    keep_least(&mut left, |it| Reverse(users.count(cx, it)));
    keep_least(&mut left, |member| {
        // Where copies have drifted, the version that most of them have is likeliest to be right.
        let is_copy = |it: &&Member<'_>| it.print().shape == member.print().shape;
        Reverse((member.item().visibility, members.iter().take(COUNTED).filter(is_copy).count()))
    });
    // A keystroke never waits for history.
    if left.len() > 1 && matches!(cx.scope, Scope::All) {
        let history = cx.history();
        keep_least(&mut left, |it| match history.origin(&it.file.path) {
            Origin::Added(age) => Some(Reverse(age)),
            Origin::Unchanged | Origin::Held(_) => None,
        });
    }
    // Among equals the last wins, so that the subject is the one to go.
    left.into_iter().max_by_key(|it| it.print().size)
}

fn keep_least<'a, K: Ord>(members: &mut Vec<Member<'a>>, key: impl Fn(Member<'a>) -> K) {
    if members.len() > 1 {
        let keyed: Vec<_> = members.iter().map(|&it| (key(it), it)).collect();
        let least = keyed.iter().map(|it| &it.0).min();
        *members = keyed.iter().filter(|it| Some(&it.0) == least).map(|it| it.1).collect();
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
        false => "depends on the others",
    };
    let (graph, crates) = (cx.view.tree.graph(), list(packages));
    let common = graph.packages.iter().enumerate();
    let common = common.filter(|(_, it)| reached_by(&it.name) == reaches.len());
    match common.max_by_key(|&(at, _)| graph.height(at)) {
        Some((_, home)) => format!(
            "none of {crates} {relation}: move {name} to `{}`, which all of them depend on",
            home.name
        ),
        None => format!(
            "none of {crates} {relation}, and they have no dependency in common: move {name} to \
             a new crate"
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
