//! The landing queue, and what became of each branch.

use keelson_model::{LandingState, QueueEntry, request::Landings};
use keelson_records::shell_command;

pub(crate) fn outcomes(Landings { landings, dry_run }: &Landings) -> String {
    let mut text = String::from_iter(landings.iter().map(|entry| describe(entry, *dry_run)));
    if landings.len() > 1 && !dry_run && landings.iter().all(QueueEntry::is_settled) {
        let landed = landings.iter().filter(|it| it.state == LandingState::Landed).count();
        text += &format!("Landed {landed} of {}.", landings.len());
    }
    text
}

pub(crate) fn queue(Landings { landings, .. }: &Landings) -> String {
    let (queued, ended): (Vec<_>, Vec<_>) =
        landings.iter().partition(|it| it.state == LandingState::Queued);
    let section = |title: String, entries: Vec<&QueueEntry>| {
        // The whole reason is in the worker's inbox, and in JSON.
        let summary = |entry| {
            describe(entry, false)
                .lines()
                .take(2)
                .map(|line| format!("  {line}\n"))
                .collect::<String>()
        };
        title + &String::from_iter(entries.into_iter().map(summary))
    };
    let title = match queued.len() {
        0 => "The queue is empty.\n".to_owned(),
        length => format!("{length} queued, the next first:\n"),
    };
    let recent = if ended.is_empty() {
        String::new()
    } else {
        section("\nThe latest to leave it:\n".to_owned(), ended)
    };
    section(title, queued) + &recent
}

fn describe(
    QueueEntry { branch, base, state, commit, reason, .. }: &QueueEntry,
    is_dry_run: bool,
) -> String {
    let news = match (state, reason) {
        (LandingState::Landed, _) => {
            format!("has landed on `{base}`, at {:.7}", commit.as_deref().unwrap_or_default())
        }
        (LandingState::Queued, None) if is_dry_run => format!("would land on `{base}`"),
        (LandingState::Queued, None) => format!("is queued for `{base}`"),
        (_, _) if is_dry_run => format!("would not land on `{base}`:"),
        (LandingState::Queued, Some(_)) => format!("is queued for `{base}`, and waits:"),
        (LandingState::Conflict | LandingState::Failed | LandingState::PullRequest, _) => {
            format!("did not land on `{base}`:")
        }
    };
    let next = (*state == LandingState::Failed).then(|| {
        format!(
            "Fix that and commit, then run `{}` again. If newer commits on the base branch cause \
             it, run `{}` first",
            shell_command("keelson land", &[branch], ""),
            shell_command("git merge", &[base], "")
        )
    });
    let details = reason.iter().chain(&next).flat_map(|it| it.lines());
    format!("`{branch}` {news}\n{}", String::from_iter(details.map(|line| format!("  {line}\n"))))
}
