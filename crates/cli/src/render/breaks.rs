//! Breaks and their open sites.

use keelson_model::{
    count,
    request::{BreakStatus, Breaks, OpenSites},
};

use super::{lines, place, report::MAX_PLACES};

pub(crate) fn list(Breaks { breaks, .. }: &Breaks) -> String {
    if breaks.is_empty() {
        return "No breaks are declared.".to_owned();
    }
    breaks.iter().map(status).collect::<Vec<_>>().join("\n")
}

fn status(it: &BreakStatus) -> String {
    let branch = it.branch.as_ref().map(|branch| format!(" on branch `{branch}`"));
    let mut text = vec![
        format!("{} ({}), by `{}`{}", it.id, it.status, it.author, branch.unwrap_or_default()),
        format!("  why: {}", it.why),
    ];
    text.extend(it.migrate.iter().map(|how| format!("  migrate: {how}")));
    text.push(format!("  items: {}", keelson_model::list(&it.items)));
    text.extend(it.open.iter().flat_map(open_sites));
    if it.open.is_empty() {
        let next = if it.status == "open" { ": close it with `keelson break close`" } else { "" };
        text.push(format!("  nothing uses the old API{next}"));
    }
    lines(text)
}

fn open_sites(OpenSites { package, owner, due, sites }: &OpenSites) -> Vec<String> {
    let state = if *due { "to update now" } else { "to update after merging" };
    let number = count(sites.len(), "use");
    let mut text = vec![format!("  crate `{package}`, worker `{owner}`: {number} {state}")];
    text.extend(sites.iter().take(MAX_PLACES).map(|site| format!("    {}", place(site))));
    if sites.len() > MAX_PLACES {
        text.push(format!("    and {} more; `--format json` lists them", sites.len() - MAX_PLACES));
    }
    text
}
