//! `linked-edit`: shows a worker what was decided about the code that it is changing.

use std::collections::BTreeMap;

use keelson_index::{ItemId, ItemKind, Written};
use keelson_model::{Finding, Location, Rule, list};
use keelson_records::shell_command;

use super::{
    catalogue::{Catalogue, Record, has_changed_decision},
    site::Site,
};
use crate::{Context, View};

const MAX_EXCERPT_CHARS: usize = 400;
/// Where the usual templates state the outcome.
const OUTCOME_HEADINGS: [&str; 3] = ["decision", "decision-outcome", "summary"];

/// One for each decision, with the same id and advice however many of its items are edited.
pub(super) fn findings<'a>(cx: &Context<'_>, catalogue: &Catalogue<'a>) -> Vec<Finding> {
    let mut edited = BTreeMap::<_, (_, _, Vec<Location>)>::new();
    for site in catalogue.sites.iter().filter(|it| cx.has_changed(&it.file.path)) {
        // Whoever wrote or moved the link, or the decision, has just read it. A stale link speaks for itself.
        let is_known = site.is_new(cx) && !has_only_moved(cx, site)
            || has_changed_decision(cx.view, &site.link.id)
            || catalogue.verdict(site).fault().is_some();
        let Some(record) = catalogue.target(site).filter(|_| !is_known) else { continue };
        if let Some(unit) = edited_unit(cx, site) {
            let (.., locations) = edited.entry(record.path()).or_insert((record, site, Vec::new()));
            locations.push(View::locate_item(site.file, unit).marked());
        }
    }
    edited.into_values().map(|(record, site, locations)| finding(record, site, locations)).collect()
}

/// Whether the link has come, as it was, with its item from another place.
fn has_only_moved(cx: &Context<'_>, site: &Site<'_>) -> bool {
    let written = site.item().and_then(|it| cx.view.own_change().written(&site.file.path, it));
    written.and_then(|it| it.before).is_some_and(|(file, unit)| {
        Site::all_in(&cx.view.start().files()[file])
            .any(|it| it.link == site.link && it.covers(unit))
    })
}

/// The innermost, since an edit to a method also changes its `impl`.
fn edited_unit(cx: &Context<'_>, site: &Site<'_>) -> Option<ItemId> {
    let (change, summary) = (cx.view.own_change().file(&site.file.path)?, site.file.summary()?);
    let is_edit = |it: &&Written| {
        !it.is_moved && site.covers(it.after) && summary.outline[it.after].kind != ItemKind::Use
    };
    let edits = change.written.iter().filter(is_edit).map(|it| it.after);
    edits.min_by_key(|&it| matches!(summary.outline[it].kind, ItemKind::Impl | ItemKind::Module))
}

fn finding(record: Record<'_>, site: &Site<'_>, mut locations: Vec<Location>) -> Finding {
    let (id, document) = (record.id(), record.document());
    let title = document.and_then(|it| it.title.as_ref()).map(|it| format!(": {it}"));
    let items = list(locations.iter().filter_map(|it| it.symbol.as_ref()));
    let message = format!(
        "your change edits {items}, which must follow decision `{id}`{}",
        title.unwrap_or_default()
    );
    locations.push(record.location().labelled("the decision"));
    let help = format!(
        "nothing to do if your edit agrees with `{}`; otherwise undo it, or update that document \
         and run `{}`",
        record.path(),
        shell_command("keelson decision revise", &[id], "--why TEXT")
    );
    let identity = [record.path().as_str(), &site.link.rev.to_string()];
    Finding {
        notes: Vec::from_iter(excerpt(record, site.link.heading.as_deref())),
        help: Some(help),
        is_mine: true,
        ..Finding::new(Rule::LinkedEdit, &identity, message, locations)
    }
}

/// The first paragraph below the linked heading, the heading of the outcome, or the title.
fn excerpt(record: Record<'_>, linked: Option<&str>) -> Option<String> {
    let document = record.document()?;
    let mut wanted = linked.into_iter().chain(OUTCOME_HEADINGS);
    let heading = wanted.find_map(|it| document.heading(it)).or(document.headings.first());
    let lines: Vec<_> = record.decision.text.lines().map(str::trim).collect();
    let below = lines.get(heading.map_or(0, |it| it.line as usize + 1)..)?;
    let is_prose = |text: &String| {
        let opening = text.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        !text.starts_with(['#', '<', '=', '|'])
            && text.contains(' ')
            && !opening.starts_with("status")
            && !opening.starts_with("date")
    };
    let text = below.split(|it| it.is_empty()).map(|it| it.join(" ")).find(is_prose)?;
    Some(match text.char_indices().nth(MAX_EXCERPT_CHARS) {
        Some((end, _)) => format!("the decision says: {}…", &text[..end]),
        None => format!("the decision says: {text}"),
    })
}
