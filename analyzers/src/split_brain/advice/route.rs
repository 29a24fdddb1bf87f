//! What it takes for the users of the other twins to call the one that is kept.

use keelson_index::{Flags, ItemKind, Visibility, words};
use keelson_model::{TargetKind, list};

use crate::split_brain::member::Member;

pub(super) struct Route {
    /// Each starts with a verb.
    pub(super) steps: Vec<String>,
    pub(super) path: Option<String>,
}

pub(super) fn to<'a>(kept: Member<'a>, members: &[Member<'a>]) -> Route {
    let krate = |it: Member<'a>| {
        let target = it.view.tree.modules().of_file(it.file_id)?.krate?.target;
        Some(&it.package()?.targets[target].root)
    };
    let outsider = members.iter().copied().find(|&it| krate(it) != krate(kept));
    let is_spread = members.iter().any(|it| it.file.path != kept.file.path);
    let mut steps = Vec::new();
    if let Some(package) = kept.package().filter(|_| outsider.is_some() && !is_in_library(kept)) {
        let has_library = package.targets.iter().any(|it| it.kind == TargetKind::Lib);
        let article = if has_library { "the" } else { "a new" };
        steps.push(format!("move it to {article} library of `{}`", package.name));
        return Route { steps, path: None };
    }
    if is_local(kept) {
        steps.push("move it out of the function that it is in".to_owned());
    }
    if is_gated(kept) && !members.iter().all(|&it| is_gated(it)) {
        steps.push("move it out from under its `cfg`".to_owned());
    }
    match kept.item().visibility {
        Visibility::Public => {}
        _ if outsider.is_some() => steps.push("make it `pub`".to_owned()),
        Visibility::Private if is_spread => steps.push("make it `pub(crate)`".to_owned()),
        _ => {}
    }
    if !is_spread || !stands_in_a_module(kept) {
        return Route { steps, path: None };
    }
    let uses = kept.view.tree.uses();
    let modules = |it: Member<'a>| {
        let mount = it.view.tree.modules().of_file(it.file_id);
        mount.into_iter().flat_map(|it| it.path.split("::")).filter(|it| !it.is_empty())
    };
    let shared =
        |&it: &Member<'a>| modules(it).zip(modules(kept)).take_while(|(a, b)| a == b).count();
    let shared = members.iter().map(shared).min().filter(|_| outsider.is_none());
    let closed = uses.closed_modules_above(kept.file_id, kept.id, shared);
    if !closed.is_empty() {
        let modules = list(closed.iter().map(|it| format!("mod {}", words::escaped(it))));
        steps.push(format!("make {modules} public unless it is re-exported"));
    }
    let root = match outsider {
        Some(user) => name_of_crate(kept, user, &mut steps),
        None => Some("crate"),
    };
    Route { steps, path: root.and_then(|root| path(root, kept)) }
}

/// What `user` calls the crate of `kept`.
fn name_of_crate<'a>(
    kept: Member<'a>,
    user: Member<'a>,
    steps: &mut Vec<String>,
) -> Option<&'a str> {
    let (home, theirs) = kept.package().zip(user.package())?;
    let packages = &user.view.tree.graph().packages;
    let mut dependencies = theirs.dependencies.iter();
    if let Some(direct) =
        dependencies.find(|it| !it.is_dev && packages[it.package].name == home.name)
    {
        return Some(&direct.name);
    }
    if home.name != theirs.name {
        steps.push(format!("add `{}` to the dependencies of `{}`", home.name, theirs.name));
    }
    Some(&home.targets.iter().find(|it| it.kind == TargetKind::Lib)?.name)
}

fn path(root: &str, member: Member<'_>) -> Option<String> {
    let module = &member.view.tree.modules().of_file(member.file_id)?.path;
    let inline = member.summary.outline.qualified_name(member.id);
    let segments = module.split("::").chain(inline.split("::")).filter(|it| !it.is_empty());
    Some(segments.fold(root.to_owned(), |path, it| path + "::" + &words::escaped(it)))
}

pub(super) fn stands_in_a_module(member: Member<'_>) -> bool {
    around(member).all(|kind| kind == ItemKind::Module)
}

pub(super) fn is_local(member: Member<'_>) -> bool {
    around(member).any(|kind| kind == ItemKind::Function)
}

fn around(member: Member<'_>) -> impl Iterator<Item = ItemKind> {
    let outline = &member.summary.outline;
    outline.ancestors(member.item().parent).map(|it| outline[it].kind)
}

pub(super) fn is_gated(member: Member<'_>) -> bool {
    let mount = member.view.tree.modules().of_file(member.file_id);
    let flags = member.item().flags | mount.map_or(Flags::empty(), |it| it.flags);
    member.summary.is_conditional || flags.contains(Flags::CONDITIONAL)
}

pub(super) fn is_in_library(member: Member<'_>) -> bool {
    let krate = member.view.tree.modules().of_file(member.file_id).and_then(|it| it.krate);
    krate
        .zip(member.package())
        .is_none_or(|(krate, package)| package.targets[krate.target].kind == TargetKind::Lib)
}
