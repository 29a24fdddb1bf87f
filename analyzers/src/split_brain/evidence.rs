//! Says why twins match, and where they disagree.

use keelson_index::{ItemKind, Term, TermKind};
use keelson_model::{count, list};
use rustc_hash::FxHashSet;

use super::member::Member;
use crate::twins::weights::Weights;

/// Terms of one kind that are named in a note, and versions that get a note.
const SHOWN: usize = 3;

pub(super) fn agreement(weights: &Weights, a: Member<'_>, b: Member<'_>) -> String {
    if a.print().shape == b.print().shape {
        return "they are the same code, apart from names".to_owned();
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

/// A note for each of a few other versions of the first member. Nothing for copies.
pub(super) fn differences(weights: &Weights, members: &[Member<'_>]) -> Vec<String> {
    let mut shapes = FxHashSet::default();
    let mut versions = members.iter().filter(|it| shapes.insert(it.print().shape));
    let Some(&first) = versions.next() else { return Vec::new() };
    let note = |(at, &other): (usize, &Member<'_>)| {
        let is_counterpart = at == 0 && other.entry == members[1].entry;
        let who = if is_counterpart { "they differ" } else { "another copy differs" };
        format!("{who}: {}", difference(weights, first, other, members))
    };
    versions.take(SHOWN).enumerate().map(note).collect()
}

fn difference(weights: &Weights, a: Member<'_>, b: Member<'_>, members: &[Member<'_>]) -> String {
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
            extra("extra `!`", ours.print().negations, theirs.print().negations),
            terms(TermKind::Field),
            terms(TermKind::Callee),
            terms(TermKind::Type),
            terms(TermKind::Input),
            terms(TermKind::Output),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().take(3).collect();
        (!parts.is_empty())
            .then(|| format!("only {} has {}", label(ours, members), parts.join(", ")))
    };
    let sides: Vec<_> = [only(a, b), only(b, a)].into_iter().flatten().collect();
    if sides.is_empty() {
        let other = label(b, members);
        return format!(
            "{other} has the same constants, operators and calls, but in another order or with \
             other variables"
        );
    }
    sides.join("; ")
}

/// Its name, and its place where the name alone could be another's.
pub(super) fn label(member: Member<'_>, among: &[Member<'_>]) -> String {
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
        TermKind::Input => "parameter type",
        TermKind::Output => "result type",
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
