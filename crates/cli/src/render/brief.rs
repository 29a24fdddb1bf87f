//! What an agent reads: its brief, its news, and the field guide. Every character costs it context.

use keelson_model::{
    Claim, Finding, Location, Notice, count, list, one_line,
    request::{
        Briefing, FrozenFile, GoverningDecision, Guide, Neighbour, NewsReply, Note, TaskDetail,
    },
};

use super::{
    budget::{Section, clipped, fit},
    lines, notice_heading, place,
    plans::summary,
    tasks,
};

/// With the JSON around it, a hook prints at most 1,500.
const NEWS_BUDGET: usize = 1_400;
/// The whole field guide fits.
const PROMPT_BUDGET: usize = 30_000;
const MAX_PLACES: usize = 3;

pub(crate) fn brief(briefing: &Briefing, budget: usize) -> String {
    let Briefing { worker, base, .. } = briefing;
    let base = base
        .as_ref()
        .map(|base| format!(", and your work will be merged into `{}`", clipped(base, 60)));
    let start = match (&briefing.tasks[..], briefing.has_ready_task) {
        ([], false) => "Say where you work with `keelson claim CRATE`. ",
        ([], true) => {
            "Unless you were given other work, run `keelson task take` for a task. Otherwise say where you work with `keelson claim CRATE`. "
        }
        _ => "",
    };
    let mut opening = format!(
        "Several workers (agents or people) edit this repository at once, and Keelson \
         coordinates them. You are `{}`{}.\n{start}\
         Before you write a helper, look for one with `keelson similar WORDS`. Before you \
         finish, run `keelson check --changed`. Leave tips for later workers with `keelson guide \
         add TEXT`.",
        clipped(worker, 60),
        base.unwrap_or_default()
    );
    if let Some(first) = briefing.tasks.first() {
        opening += &format!("\n\nYour task:\n{}", tasks::within(first, budget / 2).trim_end());
    }
    fit(&opening, &sections(briefing), budget)
}

/// For an agent that a run starts, whose instructions say how to work.
pub(crate) fn for_prompt(briefing: &Briefing) -> String {
    let task = briefing.tasks.first().map(tasks::detail).unwrap_or_default();
    // The run makes and renews its claims.
    task + &fit("", &sections(&Briefing { claims: Vec::new(), ..briefing.clone() }), PROMPT_BUDGET)
}

fn sections(briefing: &Briefing) -> [Section; 9] {
    let Briefing { worker, now, claims, open, decisions, freezes, neighbours, guide, .. } =
        briefing;
    let other_task = |it: &TaskDetail| summary(&(&it.task).into());
    let claim = |it: &Claim| format!("`{}`, for {}", it.pattern, it.expires_at.distance_from(*now));
    let untold = open.findings.iter().filter(|it| !open.notices.iter().any(|by| overlap(by, it)));
    let (status, everything) = ("keelson status", "keelson brief --format json");
    [
        section("This brief may be incomplete:", &open.problems, String::clone, status),
        section(
            "Your other tasks:",
            briefing.tasks.get(1..).unwrap_or_default(),
            other_task,
            "keelson task list",
        ),
        section("Your claims:", claims, claim, status),
        Section { heading: "Your inbox:", ..notices(&open.notices) },
        Section { heading: "Findings in your change:", ..findings(untold) },
        section(
            "Design decisions that your code must follow:",
            decisions,
            decision,
            "keelson decision list",
        ),
        section("Frozen files:", freezes, |it| freeze(it, worker), status),
        section("Working nearby:", neighbours, neighbour, everything),
        section("Tips from other workers (the field guide):", guide, note, "keelson guide list"),
    ]
}

pub(crate) fn news(news: &NewsReply) -> Option<String> {
    told("Keelson, which coordinates the workers in this repository, reports:", news)
}

pub(crate) fn unfinished(errors: &NewsReply) -> Option<String> {
    told(
        "Before you stop: Keelson found errors in your change. Fix them, or tell the user why \
         they must stay:",
        errors,
    )
}

pub(crate) fn guide(Guide { notes, max_lines }: &Guide) -> String {
    if notes.is_empty() {
        return "The field guide is empty. `keelson guide add TEXT` starts it.".to_owned();
    }
    let entry = |it: &Note| {
        let from = it.worker.as_ref().map(|worker| format!(" (worker `{worker}`)"));
        let text = it.text.lines().map(|line| format!("  | {line}"));
        Vec::from_iter([format!("{}{}", it.path, from.unwrap_or_default())].into_iter().chain(text))
    };
    let used: usize = notes.iter().map(|it| it.lines).sum();
    let total = format!("{}, with {used} of {max_lines} lines.", count(notes.len(), "note"));
    lines(notes.iter().flat_map(entry).chain([String::new(), total]))
}

fn told(opening: &str, news: &NewsReply) -> Option<String> {
    let is_untold = |it: &&Notice| !news.findings.iter().any(|by| overlap(it, by));
    let sections = [
        findings(&news.findings),
        notices(news.notices.iter().filter(is_untold)),
        section(
            "Keelson may have missed something:",
            &news.problems,
            |it| clipped(it, 400),
            "keelson status",
        ),
    ];
    (!news.marks.is_empty() || !news.problems.is_empty())
        .then(|| fit(opening, &sections, NEWS_BUDGET))
}

/// A notice and a finding often tell of one thing, and a reader needs only one of them.
fn overlap(notice: &Notice, finding: &Finding) -> bool {
    let is_same = |a: &Location, b: &Location| (&a.path, a.line) == (&b.path, b.line);
    let first = finding.locations.first().filter(|_| notice.rule == finding.rule);
    first.is_some_and(|first| notice.locations.iter().any(|it| is_same(it, first)))
}

fn section<T>(
    heading: &'static str,
    items: &[T],
    entry: impl Fn(&T) -> String,
    rest: &'static str,
) -> Section {
    Section { heading, entries: items.iter().map(|it| one_line(&entry(it))).collect(), rest }
}

/// Those with the same words share an entry.
fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Section {
    let findings: Vec<_> = findings.into_iter().collect();
    let entry = |same: &[&Finding]| {
        let Finding { rule, severity, message, notes, help, .. } = same[0];
        let others = same[1..].iter().flat_map(|it| it.locations.first());
        let (first, related) = same[0].locations.split_at(same[0].locations.len().min(1));
        let heading = format!("{}[{rule}]: {}", severity.as_str(), clipped(message, 400));
        let parts = std::iter::once(heading)
            .chain(places(first.iter().chain(others).chain(related).collect()))
            .chain(notes.iter().take(2).map(|it| clipped(it, 150)))
            .chain(help.iter().map(|it| clipped(it, 300)));
        parts.collect::<Vec<_>>().join("\n  ")
    };
    let same = findings.chunk_by(|a, b| (&a.message, &a.help) == (&b.message, &b.help));
    Section { heading: "", entries: same.map(entry).collect(), rest: "keelson check --changed" }
}

fn notices<'a>(notices: impl IntoIterator<Item = &'a Notice>) -> Section {
    Section {
        heading: "",
        entries: notices.into_iter().map(notice).collect(),
        rest: "keelson inbox",
    }
}

fn notice(notice @ Notice { message, locations, .. }: &Notice) -> String {
    let mut text = message.lines();
    let (what, next) = (text.next().unwrap_or_default(), text.next_back());
    // What another worker wrote has no finding or place from which to learn the rest.
    let is_cut = notice.rule.is_event() && (what.chars().count() > 400 || text.next().is_some());
    let rest = if is_cut { " (`keelson inbox` has the rest)" } else { "" };
    let parts =
        std::iter::once(format!("{}: {}{rest}", notice_heading(notice), clipped(what, 400)))
            .chain(places(locations.iter().collect()))
            .chain(next.map(|it| clipped(it, 300)));
    parts.collect::<Vec<_>>().join("\n  ")
}

fn places(locations: Vec<&Location>) -> Option<String> {
    let mut shown: Vec<_> = locations.iter().take(MAX_PLACES).map(|it| place(it)).collect();
    let hidden = locations.len() - shown.len();
    shown.extend((hidden > 0).then(|| count(hidden, "more place")));
    (!shown.is_empty()).then(|| format!("at {}", clipped(&shown.join(", "), 300)))
}

fn decision(GoverningDecision { id, path, title, rev }: &GoverningDecision) -> String {
    let title = title.as_ref().map(|title| format!(": {}", clipped(title, 120)));
    format!("`{id}`, revision {rev}{} ({path})", title.unwrap_or_default())
}

fn freeze(FrozenFile { path, splitter, why, .. }: &FrozenFile, worker: &str) -> String {
    match splitter == worker {
        true => format!("`{path}` is yours to split: {}", clipped(why, 200)),
        false => {
            format!("do not edit `{path}` while `{splitter}` splits it: {}", clipped(why, 200))
        }
    }
}

fn neighbour(Neighbour { worker, claims, packages, shared_files }: &Neighbour) -> String {
    let facts = [
        ("claims", list(claims)),
        ("is changing", list(packages)),
        ("has also edited", list(shared_files)),
    ];
    let facts = facts.iter().filter(|(_, names)| !names.is_empty());
    let facts: Vec<_> = facts.map(|(verb, names)| format!("{verb} {names}")).collect();
    format!("`{worker}` {}", facts.join("; "))
}

fn note(note: &Note) -> String {
    clipped(&note.text, 1_000)
}
