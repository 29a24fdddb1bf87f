//! Workers, claims, owners and notices.

use keelson_model::{
    Claim, Notice, Timestamp, count, describe_workers, list, one_line,
    request::{Claimed, MergePosition, Notices, OwnerSource, Ownership, SwarmStatus, WorkerStatus},
};

use super::{lines, notice_heading, place, report::MAX_PLACES, table_with_heading};

pub(crate) fn status(status: &SwarmStatus) -> String {
    let server = status.server.pid.map_or("not running".to_owned(), |it| format!("process {it}"));
    let base = status.base.as_deref().unwrap_or("none");
    let ledger = status.ledger.as_ref().map(|it| format!("Ledger: {it}\n")).unwrap_or_default();
    let mut parts = vec![format!("Server: {server}\nBase: {base}\n{ledger}")];
    parts.push(table_with_heading(
        ["WORKER", "CHANGED", "NOTICES", "STATE", "WORKTREE"],
        status.workers.iter().map(worker),
    ));
    if !status.claims.is_empty() {
        let row = |it: &Claim| {
            [it.pattern.clone(), it.worker.to_string(), it.expires_at.distance_from(status.now)]
        };
        let heading = ["CLAIM", "WORKER", "EXPIRES IN"];
        parts.push(table_with_heading(heading, status.claims.iter().map(row)));
    }
    if !status.freezes.is_empty() {
        let row = |it: &keelson_model::request::FrozenFile| {
            let left = it.expires_at.distance_from(status.now);
            [it.path.to_string(), it.splitter.clone(), left, it.waiting.join(", ")]
        };
        let heading = ["FROZEN FILE", "BEING SPLIT BY", "EXPIRES IN", "WAITING"];
        parts.push(table_with_heading(heading, status.freezes.iter().map(row)));
    }
    parts.extend(status.problems.iter().map(|problem| lines([format!("problem: {problem}")])));
    parts.join("\n")
}

pub(crate) fn claimed(Claimed { now, claims }: &Claimed) -> String {
    lines(claims.iter().map(|it| claim(it, *now)))
}

pub(crate) fn ownership(Ownership { path, owners, source, labels }: &Ownership) -> String {
    let path = if path.is_empty() { "." } else { path };
    let owners = list(owners);
    let verdict = match source {
        Some(OwnerSource::Claim) => format!("{path} is claimed by {owners}."),
        Some(OwnerSource::Config) => format!("{path} is given to {owners} in keelson.toml."),
        Some(OwnerSource::Change) => format!("{path} is being changed by {owners}."),
        None => format!("{path} has no owner."),
    };
    let labels = (!labels.is_empty()).then(|| format!("CODEOWNERS: {}", labels.join(" ")));
    lines(std::iter::once(verdict).chain(labels))
}

pub(crate) fn notices(Notices { notices, .. }: &Notices) -> String {
    if notices.is_empty() {
        return "No notices.".to_owned();
    }
    let mut parts: Vec<_> = notices.iter().map(notice).collect();
    parts.push(
        "A notice goes away when its cause is fixed. To dismiss one, run `keelson inbox --ack ID`."
            .to_owned(),
    );
    parts.join("\n")
}

fn worker(worker: &WorkerStatus) -> [String; 5] {
    let mut state = if worker.idle { "idle" } else { "active" }.to_owned();
    if let Some(task) = &worker.task {
        state += &format!(", on task {}", task.id);
    }
    if let Some(group) = &worker.group {
        state += &format!(", competing in {group}");
    }
    [
        worker.name.clone(),
        count(worker.changed_files, "file"),
        worker.notices.to_string(),
        state,
        worker.path.as_ref().map_or("none".to_owned(), |path| path.display().to_string()),
    ]
}

fn claim(claim: &Claim, now: Timestamp) -> String {
    let Claim { worker, pattern, expires_at, .. } = claim;
    format!(
        "Worker `{worker}` has claimed `{pattern}`. The claim ends after {} without activity.",
        expires_at.distance_from(now)
    )
}

fn notice(notice @ Notice { message, locations, .. }: &Notice) -> String {
    let heading = notice_heading(notice);
    let text = message.lines().map(|line| format!("  {line}"));
    let places = locations.iter().take(MAX_PLACES).map(|it| format!("  --> {}", place(it)));
    let hidden = locations.len().saturating_sub(MAX_PLACES);
    let hidden = (hidden > 0).then(|| format!("  and {}", count(hidden, "more place")));
    lines(std::iter::once(heading).chain(text).chain(places).chain(hidden))
}

pub(crate) fn merge_order(order: &[MergePosition]) -> String {
    if order.is_empty() {
        return String::new();
    }
    let describe = |(place, position): (usize, &MergePosition)| {
        let MergePosition { worker, behind, collides_with, after, obstacles } = position;
        let mut parts = vec![format!("{} behind", count(*behind, "commit"))];
        parts.extend((!after.is_empty()).then(|| format!("after {}", list(after))));
        if !collides_with.is_empty() {
            parts.push(format!(
                "conflicts with {}",
                describe_workers(collides_with.iter().map(String::as_str))
            ));
        } else if obstacles.is_empty() {
            parts.push("merges cleanly".to_owned());
        } else {
            parts.push("cannot land as it is".to_owned());
        }
        let details = obstacles.iter().map(|it| format!("\n      it {}", one_line(it)));
        format!(
            "\n{place:>4}. `{}`: {}{}",
            one_line(worker),
            one_line(&parts.join(", ")),
            details.collect::<String>()
        )
    };
    format!("\nSuggested merge order:{}", (1..).zip(order).map(describe).collect::<String>())
}
