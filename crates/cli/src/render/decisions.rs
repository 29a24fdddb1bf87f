//! Decisions, their revisions and their links.

use keelson_model::{
    count,
    request::{DecisionDetail, DecisionSummary, Decisions, LinkedSite},
};

use super::{lines, place, table_with_heading};

pub(crate) fn list(Decisions { decisions }: &Decisions) -> String {
    if decisions.is_empty() {
        return "No decisions. `keelson decision new ID` starts one.".to_owned();
    }
    let row = |it: &DecisionSummary| {
        let rev = if it.sealed { it.rev.to_string() } else { "unsealed".to_owned() };
        [it.id.clone(), status(it), rev, it.links.to_string(), it.title.clone().unwrap_or_default()]
    };
    table_with_heading(["ID", "STATUS", "REV", "LINKS", "TITLE"], decisions.iter().map(row))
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
    text.extend(
        revisions
            .iter()
            .filter_map(|it| it.why.as_ref().map(|why| format!("  revision {}: {why}", it.rev))),
    );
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
