//! Turns a group of twins into a finding.

use keelson_model::{Edit, Finding, Fix, Point, Rule, Severity, Span, count, list};
use rayon::prelude::*;

use super::advice::{self, Users};
use super::evidence;
use super::groups::{Certainty, Group};
use super::member::Member;
use super::parallels;
use crate::Context;
use crate::twins::catalog::{BULK, Catalog};

/// Whoever is writing a twin can cheaply stop, so they hear even of a slight one.
pub(super) fn is_shown(cx: &Context<'_>, group: &Group<'_>) -> bool {
    group.certainty != Certainty::Weak
        && (group.usefulness.deserves_a_look()
            || parallels::has_drifted(group)
            || group.members.iter().any(|it| !it.is_in(cx.view) || it.is_being_written_in(cx.view)))
}

pub(super) fn findings(cx: &Context<'_>, catalog: &Catalog, groups: &[&Group<'_>]) -> Vec<Finding> {
    let users = Users::of(cx, groups);
    groups.par_iter().with_min_len(BULK).map(|it| finding(cx, catalog, it, &users)).collect()
}

pub(super) fn weak_findings(
    cx: &Context<'_>,
    catalog: &Catalog,
    groups: &[&Group<'_>],
) -> Vec<Finding> {
    let weaken = |(mut finding, group): (Finding, &&Group<'_>)| {
        finding.notes.push(
            "a weak match: the code may be too small to share, or separate on purpose".to_owned(),
        );
        Finding {
            severity: Severity::Info,
            is_mine: false,
            weight: group.usefulness.rank(),
            ..finding
        }
    };
    findings(cx, catalog, groups).into_iter().zip(groups).map(weaken).collect()
}

fn finding(cx: &Context<'_>, catalog: &Catalog, group: &Group<'_>, users: &Users) -> Finding {
    let is_new = |it: &Member<'_>| it.is_being_written_in(cx.view);
    let is_possible = group.certainty == Certainty::Possible;
    let (subject, counterpart) = match is_possible {
        true => (group.members[0], group.members[1]),
        false => principals(cx, group, is_new),
    };
    let others = group
        .members
        .iter()
        .filter(|it| it.entry != subject.entry && it.entry != counterpart.entry);
    let members: Vec<_> = [subject, counterpart].into_iter().chain(others.copied()).collect();

    let is_across = !counterpart.is_in(cx.view);
    let is_earlier = is_across && subject.seniority(cx.swarm) < counterpart.seniority(cx.swarm);
    let repeats_own_view = members.iter().any(|it| it.is_in(cx.view) && !is_new(it));
    // Work that is still being written is cheap to stop, so it takes less to warn of it.
    let is_mine = is_across || is_new(&subject);
    let has_drifted = parallels::has_drifted(group);
    let is_warning = match is_across {
        _ if is_possible => false,
        false if has_drifted => true,
        true => !is_earlier || repeats_own_view && group.usefulness.is_confident(),
        false => group.usefulness.is_sure() || is_mine && group.usefulness.is_confident(),
    };

    let mut names: Vec<_> = members
        .iter()
        .map(|it| format!("{} {}", it.file.path, it.summary.outline.qualified_name(it.id)))
        .collect();
    names.sort();
    let identity: Vec<_> = names.iter().map(String::as_str).collect();
    let message = message(cx, &members, group.certainty, is_earlier);
    let locations = members.iter().map(|it| it.location(cx.view)).collect();
    let differences = evidence::differences(&catalog.weights, &members);
    let own = members.iter().filter(|it| it.is_in(cx.view));
    let advice = match has_drifted {
        true => {
            "these are versions of one function, but their logic differs: check which is right, \
             and make them agree"
                .to_owned()
        }
        false if is_possible => {
            format!("if they do the same job, {}", advice::of(cx, &members[..2], users))
        }
        false => advice::of(cx, &members, users),
    };
    Finding {
        severity: if is_warning { Severity::Warning } else { Severity::Info },
        is_mine,
        weight: if is_possible { 0 } else { weight(&members, is_across, !differences.is_empty()) },
        notes: [evidence::agreement(&catalog.weights, subject, counterpart)]
            .into_iter()
            .chain(differences)
            .collect(),
        help: Some(format!(
            "{advice}. To keep them separate, put `// keelson: allow(split-brain): REASON` above \
             one"
        )),
        fixes: own
            .take(8)
            .map(|&it| waiver(it, if it.entry == subject.entry { counterpart } else { subject }))
            .collect(),
        ..Finding::new(Rule::SplitBrain, &identity, message, locations)
    }
}

/// Whether this worker wrote its twin after every other worker in the group.
pub(super) fn is_latest(cx: &Context<'_>, group: &Group<'_>) -> bool {
    let written =
        group.members.iter().filter(|it| !it.is_in(cx.view) || it.is_being_written_in(cx.view));
    written.max_by_key(|it| it.seniority(cx.swarm)).is_some_and(|it| it.is_in(cx.view))
}

/// The member that the finding is about, and the one that it is compared with.
fn principals<'a>(
    cx: &Context<'_>,
    group: &Group<'a>,
    is_new: impl Fn(&Member<'a>) -> bool,
) -> (Member<'a>, Member<'a>) {
    let members = || group.members.iter().copied();
    let subject = members().find(&is_new).unwrap_or(group.members[0]);
    let foreign = members()
        .filter(|it| !it.is_in(cx.view))
        .min_by(|a, b| a.seniority(cx.swarm).cmp(&b.seniority(cx.swarm)));
    // A namesake is the plainest twin, and one that differs has more to tell than a copy has.
    let interest = |it: &Member<'a>| {
        (is_new(it), it.name() != subject.name(), it.print().shape == subject.print().shape)
    };
    let own = || members().filter(|it| it.entry != subject.entry).min_by_key(interest);
    (subject, foreign.or_else(own).unwrap_or(subject))
}

fn message(
    cx: &Context<'_>,
    members: &[Member<'_>],
    certainty: Certainty,
    is_earlier: bool,
) -> String {
    let [subject, counterpart, rest @ ..] = members else { return String::new() };
    let (ours, theirs, worker) = (subject.name(), counterpart.name(), counterpart.view.name());
    let landed_on =
        cx.view.base.filter(|base| base.checkout.as_str() == worker).map(|base| base.branch);
    let (repeats, twin) = match certainty {
        Certainty::Twins => ("duplicates", "more duplicate"),
        Certainty::Possible | Certainty::Weak => ("may duplicate", "more possible duplicate"),
    };
    let main = match landed_on {
        _ if counterpart.is_in(cx.view) => {
            format!("`{ours}` {repeats} `{theirs}` in `{}`", counterpart.file.path)
        }
        Some(branch) => format!(
            "`{ours}` {repeats} `{theirs}`, which was merged into `{branch}` after your branch \
             started"
        ),
        None if is_earlier => {
            format!("`{ours}` is duplicated by `{theirs}`, which worker `{worker}` wrote later")
        }
        None => format!("`{ours}` {repeats} `{theirs}`, which worker `{worker}` is writing"),
    };
    let mut more: Vec<_> =
        rest.iter().map(|it| it.name()).filter(|&it| it != ours && it != theirs).collect();
    more.sort_unstable();
    more.dedup();
    match (rest.len(), more.is_empty()) {
        (0, _) => main,
        (len, true) => format!("{main}, and has {}", count(len, twin)),
        (len, false) => format!("{main}, and has {}, including {}", count(len, twin), list(more)),
    }
}

/// Risk first, and then the lines that a merge would save.
fn weight(members: &[Member<'_>], is_across_workers: bool, has_drifted: bool) -> u32 {
    let package = |member: &Member<'_>| member.package().map(|it| it.manifest.clone());
    let is_across_crates = members.iter().any(|it| package(it) != package(&members[0]));
    let lines = members.iter().map(|it| it.lines());
    let saved = lines.clone().sum::<u32>() - lines.max().unwrap_or(0);
    let risk = 1 + u32::from(is_across_crates) + u32::from(has_drifted);
    (u32::from(is_across_workers) << 31) | (saved.min(1 << 20) * risk * risk)
}

fn waiver(member: Member<'_>, twin: Member<'_>) -> Fix {
    let (detail, twin) = (member.detail(), evidence::label(twin, &[member, twin]));
    let indent = " ".repeat(detail.indent as usize);
    let text = format!("{indent}// keelson: allow(split-brain): separate from {twin} on purpose\n");
    let span = Span::empty(Point::line_start(detail.first_line));
    Fix {
        title: format!("Allow: keep `{}` separate from {twin}", member.name()),
        edits: vec![Edit { path: member.file.path.clone(), span, text }],
    }
}
