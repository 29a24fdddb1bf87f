//! Says why twins match, where they disagree, and which to keep.

use std::cmp::Reverse;

use keelson_index::{ItemKind, Term, TermKind, Visibility};
use keelson_model::{CrateGraph, TargetKind, count, list};

use super::{member::Member, weights::Weights};
use crate::Context;

/// Terms of one kind that are named in a note.
const SHOWN: usize = 3;

pub(super) fn agreement(weights: &Weights, a: Member<'_>, b: Member<'_>) -> String {
    if a.print().shape == b.print().shape {
        return "they have the same tokens, up to renaming".to_owned();
    }
    let mut reasons = Vec::new();
    let overlap = a.print().overlap(b.print());
    if overlap >= 0.3 {
        reasons
            .push(format!("about {:.0}% of their code", (overlap * 10.0).round().min(9.0) * 10.0));
    }
    let types = |it: Member<'_>| {
        [TermKind::Input, TermKind::Output].map(|kind| it.print().terms_of(kind).to_vec())
    };
    if a.item().kind == ItemKind::Function && types(a) == types(b) {
        reasons.push("the types of their signatures".to_owned());
    }
    if a.name() == b.name() {
        reasons.push("their name".to_owned());
    }
    let is_shared = |term: Term| b.print().has(term.kind, term.name);
    let kinds = [TermKind::Literal, TermKind::Callee, TermKind::Field, TermKind::Type];
    reasons
        .extend(kinds.into_iter().filter_map(|kind| rarest(weights, a, kind, is_shared)).take(3));
    format!("they share {}", reasons.join("; "))
}

/// Between the first two members. Nothing for copies.
pub(super) fn differences(weights: &Weights, members: &[Member<'_>]) -> Option<String> {
    let &[a, b, ..] = members else { return None };
    if a.print().shape == b.print().shape {
        return None;
    }
    let only = |ours: Member<'_>, theirs: Member<'_>| {
        let is_own = |term: Term| {
            let is_variant =
                term.kind == TermKind::Type && ours.print().has(TermKind::Field, term.name);
            !theirs.print().has(term.kind, term.name) && !is_variant
        };
        let extra = |noun, ours: u16, theirs| {
            (ours > theirs).then(|| count(usize::from(ours - theirs), noun))
        };
        let terms = |kind| rarest(weights, ours, kind, is_own);
        let parts = [
            terms(TermKind::Literal),
            terms(TermKind::Operator),
            extra("extra `if`", ours.print().branches, theirs.print().branches),
            extra("extra match arm", ours.print().arms, theirs.print().arms),
            terms(TermKind::Field),
            terms(TermKind::Callee),
            terms(TermKind::Type),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().take(3).collect();
        (!parts.is_empty())
            .then(|| format!("only {} has {}", label(ours, members), parts.join(", ")))
    };
    let sides: Vec<_> = [only(a, b), only(b, a)].into_iter().flatten().collect();
    (!sides.is_empty()).then(|| format!("they differ: {}", sides.join("; ")))
}

/// The members start with the one that the finding is about.
pub(super) fn advice<'a>(cx: &Context<'_>, members: &[Member<'a>]) -> String {
    let graph = cx.view.tree.graph();
    let package = |member: &Member<'_>| graph.named(&member.package()?.name);
    let mut packages: Vec<_> = members.iter().filter_map(package).collect();
    packages.sort_unstable();
    packages.dedup();
    let reaches: Vec<_> = packages.iter().map(|&it| graph.reach(it)).collect();
    let is_reached = |package: usize| reaches.iter().all(|reach| reach[package]);
    let merit = |member: &&Member<'a>| {
        let is_new = member.is_new(member.view.change(), member.view.fork);
        let age = is_new.then(|| member.seniority(cx.swarm));
        (
            !package(member).is_none_or(is_reached),
            !is_in_library(**member),
            age,
            Reverse(member.item().visibility),
        )
    };
    // Among equals the last wins, so that the subject is the one to go.
    let Some(&keeper) = members.iter().rev().min_by_key(merit) else { return String::new() };
    let name = label(keeper, members);
    if !package(&keeper).is_none_or(is_reached) {
        return shared_home(graph, &packages, is_reached, &name);
    }
    let needed = if packages.len() > 1 { Visibility::Public } else { Visibility::Restricted };
    let is_spread = members.iter().any(|it| it.file.path != keeper.file.path);
    let widen = match needed {
        _ if !is_spread || keeper.item().visibility >= needed => "",
        Visibility::Public => ", make it `pub`",
        _ => ", make it `pub(crate)`",
    };
    match keeper.view.branch.filter(|_| !keeper.is_in(cx.view)) {
        Some(branch) => format!("keep {name}{widen}, and use it once `{branch}` is merged"),
        None => format!("keep {name}{widen}, and use it in place of the rest"),
    }
}

/// For twins none of whose crates is a dependency of all the others.
fn shared_home(
    graph: &CrateGraph,
    packages: &[usize],
    is_reached: impl Fn(usize) -> bool,
    name: &str,
) -> String {
    let is_built_on_by_another =
        |&it: &usize| packages.iter().any(|&other| other != it && graph.reach(other)[it]);
    let crates = list(packages.iter().map(|&it| &graph.packages[it].name));
    let common = (0..graph.packages.len()).filter(|&it| is_reached(it));
    let relation = if packages.iter().any(is_built_on_by_another) {
        "is a dependency of all the others"
    } else {
        "depends on another"
    };
    match common.max_by_key(|&it| graph.height(it)) {
        Some(home) => format!(
            "none of {crates} {relation}: move {name} to `{}`, which all of them reach",
            graph.packages[home].name
        ),
        None => format!(
            "none of {crates} {relation}, and they share no crate: move {name} to a new one"
        ),
    }
}

fn is_in_library(member: Member<'_>) -> bool {
    let krate = member.view.tree.modules().of_file(member.file_id).and_then(|it| it.krate);
    krate
        .zip(member.package())
        .is_none_or(|(krate, package)| package.targets[krate.target].kind == TargetKind::Lib)
}

/// Its name, and its place where the name alone could be another's.
fn label(member: Member<'_>, among: &[Member<'_>]) -> String {
    let mut namesakes =
        among.iter().filter(|it| it.entry != member.entry && it.name() == member.name()).peekable();
    match namesakes.peek().is_some() {
        false => format!("`{}`", member.name()),
        true if namesakes.all(|it| it.file.path != member.file.path) => {
            format!("`{}` in `{}`", member.name(), member.file.path)
        }
        true => format!("the one at `{}:{}`", member.file.path, member.detail().name.line + 1),
    }
}

/// Names the member's rarest terms of one kind, among those that `is_wanted` picks.
fn rarest(
    weights: &Weights,
    member: Member<'_>,
    kind: TermKind,
    is_wanted: impl Fn(Term) -> bool,
) -> Option<String> {
    let wanted = member.print().terms_of(kind).iter().filter(|&&term| is_wanted(term));
    let mut terms: Vec<_> = wanted
        .map(|&term| (weights.of_term(term), member.summary.vocabulary.text(term.name)))
        .collect();
    terms.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    let noun = match kind {
        TermKind::Literal => "constant",
        TermKind::Callee => "call",
        TermKind::Field if member.item().kind == ItemKind::Enum => "variant",
        TermKind::Field => "field",
        TermKind::Operator => "operator",
        _ => "name",
    };
    let plural = if terms.len() > 1 { "s" } else { "" };
    let texts = terms.iter().take(SHOWN).map(|(_, text)| shown(text));
    (!terms.is_empty()).then(|| format!("the {noun}{plural} {}", list(texts)))
}

/// On one line, and closed where the fingerprint kept only the start of a long string.
fn shown(term: &str) -> String {
    let end = if term.starts_with('"') && !term[1..].ends_with('"') { "…\"" } else { "" };
    term.replace(['`', '\n'], " ") + end
}
