//! The task for a declared break's uses that nobody owns.

use keelson_coord::{Cause, tasks::Problem};
use keelson_model::{Location, Role, count, one_line};
use keelson_records::shell_command;

use super::Break;

const MAX_LISTED: usize = 30;

pub(super) fn problem(declared: &Break<'_>, sites: &[Location]) -> Option<Problem> {
    let Break { id, record, file, .. } = declared;
    let branch = declared.branch().filter(|_| !sites.is_empty())?;
    let mut brief = format!(
        "Worker `{}` changes an API on purpose, in break `{id}`: {}\n\n`{}` has each signature \
         before and after. Nobody owns {} of the old API:\n\n",
        record.author,
        one_line(&record.explanation()),
        file.path,
        count(sites.len(), "use")
    );
    brief.extend(sites.iter().take(MAX_LISTED).map(|site| format!("- {site}\n")));
    if sites.len() > MAX_LISTED {
        brief += "- and more, which `keelson break list` shows\n";
    }
    brief += &format!(
        "\n1. Run `{}`. If that does not bring the break's record, ask its author to commit it, with `{}`.\n\
         2. Update those uses, and nothing else.\n\
         3. Run `{}`, commit, and run `keelson task done`. Your branch lands together with the break.",
        shell_command("git merge", &[branch], ""),
        shell_command("keelson tell", &[&record.author, "TEXT"], ""),
        shell_command("keelson break verify", &[id], ""),
    );
    let mut paths = Vec::from_iter(sites.iter().map(|site| site.path.clone()));
    paths.dedup();
    Some(Problem {
        role: Role::Migrator,
        title: format!("Update the uses that break `{id}` leaves behind"),
        brief,
        cause: Cause {
            key: format!("break {id}"),
            paths,
            branch: Some(branch.to_owned()),
            ..Cause::default()
        },
    })
}
