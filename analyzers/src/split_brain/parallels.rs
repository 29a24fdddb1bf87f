//! Twins that are meant: one async and one blocking, one for each platform, or one for each
//! implementation of a trait. A family of them is one finding, until its members drift apart.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{Fingerprint, Flags, ItemKind, TermKind, words};
use keelson_model::{Finding, Rule, Severity, count, list};
use rustc_hash::FxHashSet;

use super::{
    evidence,
    groups::{Certainty, Group},
    member::Member,
    placement,
};
use crate::{
    Context,
    twins::{catalog::Catalog, weights::LONG_FUNCTION_TOKENS},
};

/// From this share of their code, two members were written to be the same.
const MIRRORED: f32 = 0.7;
const SHOWN_DIFFERENCES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Axis {
    Async,
    Cfg,
    Backend,
}

pub(super) struct Family<'a> {
    axis: Axis,
    /// The trait that its back ends implement, or else the folder that holds all of it.
    home: &'a str,
    groups: Vec<Group<'a>>,
}

/// The families, and the groups that belong to none or have drifted.
pub(super) fn set_apart(groups: Vec<Group<'_>>) -> (Vec<Family<'_>>, Vec<Group<'_>>) {
    let (mut by_home, mut rest) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for group in groups {
        match Axis::of(&group.members).filter(|_| !has_drifted(&group)) {
            Some(axis) => by_home.entry((axis, axis.home(&group.members))).or_default().push(group),
            None => rest.push(group),
        }
    }
    let mut families = Vec::new();
    for ((axis, home), groups) in by_home {
        // Weak pairs join a family, and found none.
        match groups.iter().all(|it| it.certainty == Certainty::Weak) {
            true => rest.extend(groups),
            false => families.push(Family { axis, home, groups }),
        }
    }
    (families, rest)
}

/// Whether they are parallels, of which two are the same but for their logic.
pub(super) fn has_drifted(group: &Group<'_>) -> bool {
    let Some(axis) = Axis::of(&group.members) else { return false };
    let first = group.members[0];
    group.members[1..].iter().any(|&other| {
        let (ours, theirs) = (first.print(), other.print());
        let differ_in = |kind| ours.terms_of(kind) != theirs.terms_of(kind);
        let is_mirror =
            ours.size.min(theirs.size) >= LONG_FUNCTION_TOKENS && ours.overlap(theirs) >= MIRRORED;
        let differ_in_logic = differ_in(TermKind::Operator)
            || (ours.branches, ours.negations) != (theirs.branches, theirs.negations);
        let terms = [
            TermKind::Input,
            TermKind::Output,
            TermKind::Literal,
            TermKind::Callee,
            TermKind::Type,
            TermKind::Field,
        ];
        let is_rearranged = ours.size == theirs.size
            && ours.shape != theirs.shape
            && !terms.into_iter().any(differ_in);
        // A platform or a back end has calls and constants of its own, and logic to suit them.
        let has_own_call = |a: &Fingerprint, b: &Fingerprint| {
            a.terms_of(TermKind::Callee).iter().any(|it| !b.has(it.kind, it.name))
        };
        let has_drifted = match axis {
            Axis::Async => differ_in_logic || !numbers(first).eq(numbers(other)),
            Axis::Cfg | Axis::Backend => {
                differ_in_logic && !(has_own_call(ours, theirs) && has_own_call(theirs, ours))
            }
        };
        is_mirror && (has_drifted || is_rearranged)
    })
}

fn numbers(member: Member<'_>) -> impl Iterator<Item = &str> {
    let literals = member.print().terms_of(TermKind::Literal).iter();
    let texts = literals.map(move |it| member.summary.vocabulary.text(it.name));
    texts.filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
}

impl Axis {
    /// What tells each member from all the others. Two for one platform are ordinary twins.
    fn of(members: &[Member<'_>]) -> Option<Axis> {
        let (&first, rest) = members.split_first()?;
        let are_namesakes = rest.iter().all(|it| it.name() == first.name());
        if let [second] = *rest
            && is_async(first) != is_async(second)
            && job(first).eq(job(second))
        {
            return Some(Axis::Async);
        }
        let is_variant = |it: &Member<'_>| {
            it.package_index() == first.package_index()
                && (it.name() == first.name() || is_for_cpu(first) && is_for_cpu(*it))
        };
        if rest.iter().all(is_variant) && are_exclusive(members) {
            return Some(Axis::Cfg);
        }
        let implemented = |it: &Member<'_>| it.summary.outline.implemented_trait(it.id);
        let shared = implemented(&first)
            .filter(|&name| are_namesakes && rest.iter().all(|it| implemented(it) == Some(name)))?;
        // Two futures or two iterators are no back ends: the trait must be the workspace's own.
        first.view.tree.uses().meaning_in(first.file_id, shared).map(|_| Axis::Backend)
    }

    fn home<'a>(self, members: &[Member<'a>]) -> &'a str {
        let first = members[0];
        if self == Axis::Backend {
            let block = first.item().parent.map(|it| &first.summary.outline[it]);
            let label = block.and_then(|it| it.trait_label(0)).unwrap_or_default();
            let path = label.split('<').next().unwrap_or(label);
            return path.rsplit("::").next().unwrap_or(path);
        }
        let path = first.file.path.as_str();
        let folders = path.rmatch_indices('/').map(|(at, _)| &path[..=at]);
        let mut shared = folders.filter(|it| members.iter().all(|m| m.file.path.starts_with(it)));
        shared.next().unwrap_or("./")
    }
}

fn is_async(member: Member<'_>) -> bool {
    let mut qualifiers = member.item().signature().split_whitespace().take_while(|&it| it != "fn");
    member.item().kind == ItemKind::Function && qualifiers.any(|it| it == "async")
}

/// The words of its name, but for those that say how it waits.
fn job(member: Member<'_>) -> impl Iterator<Item = &str> {
    let words = member.name().split('_').flat_map(words::humps);
    words.filter(|it| !matches!(*it, "async" | "sync" | "blocking"))
}

fn is_for_cpu(member: Member<'_>) -> bool {
    member.item().flags.contains(Flags::TARGET_FEATURE)
}

/// Whether each has a gate that the first lacks. Two helpers below one `cfg` are compiled together,
/// and so may be two in different files that each have a `cfg`.
fn are_exclusive(members: &[Member<'_>]) -> bool {
    let gate = |it: Member<'_>| {
        let outline = &it.summary.outline;
        outline.ancestors(Some(it.id)).find(|&id| outline[id].flags.contains(Flags::OWN_CFG))
    };
    let first = members[0];
    members[1..].iter().all(|&other| {
        let are_gated_apart = gate(first).zip(gate(other)).is_some_and(|(a, b)| a != b);
        is_for_cpu(first) && is_for_cpu(other)
            || first.file.path == other.file.path && are_gated_apart
            || placement::are_alternatives(first, other)
    })
}

impl<'a> Family<'a> {
    /// Whether this worker, or another, is writing one of its members.
    pub(super) fn is_growing(&self, cx: &Context<'_>) -> bool {
        self.members().any(|it| !it.is_in(cx.view) || it.is_being_written_in(cx.view))
    }

    pub(super) fn finding(&self, cx: &Context<'_>, catalog: &Catalog) -> Finding {
        let (home, items) = (self.home, BTreeSet::from_iter(self.groups.iter().map(job_of)));
        let (axis, how) = match self.axis {
            Axis::Async => ("async", format!("`{home}` has an async and a blocking version")),
            Axis::Cfg => ("cfg", format!("`{home}` has one version for each `cfg`")),
            Axis::Backend => {
                ("trait", format!("implementations of `{home}` each have their own version"))
            }
        };
        let mut seen = FxHashSet::default();
        let members: Vec<_> = self.members().filter(|it| seen.insert(it.entry)).collect();
        let message = format!("{how} of {}: {}", count(items.len(), "item"), list(&items));
        let differences = self.groups.iter().filter(|it| it.certainty != Certainty::Weak);
        let differences =
            differences.flat_map(|it| evidence::differences(&catalog.weights, &it.members));
        let differences = differences.take(SHOWN_DIFFERENCES);
        let locations = members.iter().map(|it| it.location(cx.view)).collect();
        Finding {
            severity: Severity::Info,
            is_mine: self.is_growing(cx),
            notes: ["these look like duplicates that are meant to be separate".to_owned()]
                .into_iter()
                .chain(differences)
                .collect(),
            help: Some(
                "nothing to do now; when you change one, check whether the others need the same \
                 change"
                    .into(),
            ),
            weight: members.len() as u32,
            ..Finding::new(Rule::SplitBrain, &["parallel", axis, home], message, locations)
        }
    }

    fn members(&self) -> impl Iterator<Item = Member<'a>> {
        self.groups.iter().flat_map(|it| it.members.iter().copied())
    }
}

fn job_of<'a>(group: &Group<'a>) -> &'a str {
    group.members.iter().map(|it| it.name()).min_by_key(|it| it.len()).unwrap_or_default()
}
