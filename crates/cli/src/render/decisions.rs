//! Decisions, their revisions and their links.

use keelson_model::{
    count,
    request::{DecisionDetail, DecisionDiff, DecisionSummary, Decisions, LinkedSite, Revision},
};

use super::{lines, place, table_with_heading};

pub(crate) fn list(
    Decisions { decisions, unlinked, crates_without_links, .. }: &Decisions,
) -> String {
    if decisions.is_empty() {
        return "No decisions. `keelson decision new ID` starts one.".to_owned();
    }
    let row = |it: &DecisionSummary| {
        let rev = if it.sealed { it.rev.to_string() } else { "unsealed".to_owned() };
        let links = match it.links_behind {
            0 => it.links.to_string(),
            behind => format!("{} ({behind} stale)", it.links),
        };
        [it.id.clone(), status(it), rev, links, it.title.clone().unwrap_or_default()]
    };
    let gaps = [("No code links to", unlinked), ("Crates with no link", crates_without_links)];
    let gaps = gaps.into_iter().filter(|(_, names)| !names.is_empty());
    let gaps =
        gaps.flat_map(|(label, names)| [String::new(), format!("{label}: {}", names.join(", "))]);
    table_with_heading(["ID", "STATUS", "REV", "LINKS", "TITLE"], decisions.iter().map(row))
        + &lines(gaps)
}

pub(crate) fn diff(diff: &DecisionDiff) -> String {
    let DecisionDiff { from, to, reasons, is_complete, .. } = diff;
    let start = format!("`{}` revision {}", from.id, from.rev);
    if from == to && diff.lines.is_empty() {
        return format!("Nothing has changed since {start}.");
    }
    let holder = to.worker.as_ref().map(|it| format!(", which `{it}` has and you have not merged"));
    let heading =
        format!("From {start} to `{}` revision {}{}", to.id, to.rev, holder.unwrap_or_default());
    let remark = match (is_complete, diff.lines.is_empty()) {
        (false, _) => {
            Some("No commit has the earlier text, so this is all of the later:".to_owned())
        }
        (true, true) => Some("The text is the same.".to_owned()),
        (true, false) => None,
    };
    let above = [heading].into_iter().chain(reasons.iter().cloned()).chain([String::new()]);
    lines(above.chain(remark).chain(diff.lines.iter().cloned()))
}

pub(crate) fn detail(detail: &DecisionDetail) -> String {
    let DecisionDetail { summary, edited, revisions, sites, .. } = detail;
    let title = summary.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
    let seal = match (summary.sealed, edited) {
        (false, _) => "not sealed".to_owned(),
        (true, false) => format!("sealed at revision {}", summary.rev),
        (true, true) => format!("edited since revision {} was sealed", summary.rev),
    };
    let mut text = vec![
        format!("{}{title}", summary.id),
        format!("  {}, {seal}", summary.path),
        format!("  status: {}", status(summary)),
    ];
    let revision = |Revision { rev, why, gradual }: &Revision| {
        let manner = if *gradual { " (gradual, not enforced)" } else { "" };
        Some(format!("  revision {rev}{manner}: {}", why.as_ref()?))
    };
    text.extend(revisions.iter().filter_map(revision));
    text.extend(detail.why_superseded.iter().map(|why| format!("  superseded: {why}")));
    text.extend([String::new(), count(sites.len(), "link")]);
    text.extend(sites.iter().map(site));
    lines(text)
}

fn status(decision: &DecisionSummary) -> String {
    match &decision.superseded_by {
        Some(successor) => format!("superseded by {successor}"),
        None => decision.status.clone(),
    }
}

fn site(LinkedSite { location, rev, owners, .. }: &LinkedSite) -> String {
    let mut text = format!("  {}, revision {rev}", place(location));
    if !owners.is_empty() {
        text += &format!(", owned by {}", keelson_model::list(owners));
    }
    text
}
