//! Where a repository's ledger is, and the two commands that change it as a whole.

use keelson_ledger::{Location, Moved, Sharing};
use keelson_model::{Error, count, request::Done};
use keelson_workspace::Repository;

use crate::options::Options;

pub(crate) fn location(repository: &Repository, options: &Options) -> Location {
    let (owner, namesake) = (repository.clone(), repository.clone());
    let location = Location::new(&repository.default_state_dir(), options.state_dir.as_deref())
        .creating_folders_with(move |folder| owner.create_state_folder(folder));
    let Some(url) = options.ledger.clone() else { return location };
    location.shared(Sharing { url, default_name: Box::new(move || default_name(&namesake)) })
}

/// Moves the repository's ledger from its file to the database that `options` names.
pub fn move_ledger(repository: &Repository, options: &Options) -> Result<Done, Error> {
    let Moved { address, file } = keelson_ledger::move_to_database(location(repository, options))?;
    let Some((state, kept)) = file else {
        return Ok(Done::saying(format!("There is no file to move. The ledger is {address}.")));
    };
    Ok(Done::saying(format!(
        "Moved the ledger to {address}, with {}, {} and {}.\nThe old file is kept as {}.",
        count(state.claims.len(), "claim"),
        count(state.freezes.len(), "freeze"),
        count(state.notices.len(), "notice"),
        kept.display()
    )))
}

/// Brings the repository's ledger to this release's schema.
pub fn migrate_ledger(repository: &Repository, options: &Options) -> Result<Done, Error> {
    let (name, was_older) = keelson_ledger::migrate(location(repository, options))?;
    Ok(Done::saying(match was_older {
        true => format!("Migrated the ledger {name}. Earlier releases can no longer use it."),
        false => format!("The ledger {name} needs no migration."),
    }))
}

/// A remote's URL would not do: clones spell it in many ways, and some reach it through a proxy.
fn default_name(repository: &Repository) -> Result<String, Error> {
    let commit = repository.first_commit().ok_or_else(|| {
        Error::failed(
            "a shared ledger is named after the repository's first commit, which this clone lacks; \
             add `repository=NAME` to KEELSON_LEDGER_URL, as `keelson status` shows it in a full \
             clone",
        )
    })?;
    Ok(format!("{commit:.16}", commit = commit.to_string()))
}
