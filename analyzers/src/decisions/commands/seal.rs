//! `decision seal`, `revise` and `enforce`.

use keelson_macros::decision;
use keelson_model::{Error, ErrorCode, FileChange, count, list};
use keelson_records::{Document, Link, Seal, SealKind, SealVersion, Stale, shell_command};

use super::{Commands, Plan};
use crate::decisions::{catalogue::Record, rewrite, site::Site};

impl Commands<'_> {
    pub fn seal(&self, name: &str) -> Result<Plan, Error> {
        let (record, document) = self.find(name)?;
        let id = record.id();
        check_seals(record, document)?;
        if document.is_edited() {
            return Err(refusal(record, Stale::Edited));
        }
        if has_old_seal(document) {
            let message = format!(
                "Sealed `{id}` again, in version 2 of the seal format; links stay at revision {}",
                document.rev()
            );
            return self.append(record, &document.next_seal(SealKind::Editorial), message);
        }
        if !document.seals.is_empty() {
            return Ok(Plan::saying(format!(
                "`{id}` is sealed already, at revision {}",
                document.rev()
            )));
        }
        let seal = document.next_seal(SealKind::Revision { why: None });
        self.append(record, &seal, format!("Sealed `{id}` at revision 1"))
    }

    /// With no reason, the edit is editorial.
    pub fn revise(&self, name: &str, why: Option<&str>, is_gradual: bool) -> Result<Plan, Error> {
        let (record, document) = self.find(name)?;
        let Some(why) = why else { return self.mark_editorial(record, document) };
        let (id, why) = (record.id(), why.split_whitespace().collect::<Vec<_>>().join(" "));
        if why.is_empty() {
            return Err(Error::failed(
                "`--why` is empty: give the reason, which is shown at every link to the decision",
            ));
        }
        if let Some(error) = &document.seal_error {
            return Err(refusal(record, Stale::BadSeal(error.clone())));
        }
        let is_repeat = document.last_seal().is_some_and(|seal| seal.why() == Some(&why));
        if is_repeat && is_unchanged(document) && !document.has_rival_seals() {
            return Ok(Plan::saying(format!(
                "`{id}` is at revision {} already, for that reason",
                document.rev()
            )));
        }
        let seal = document.next_seal(match is_gradual {
            true => SealKind::Gradual { why },
            false => SealKind::Revision { why: Some(why) },
        });
        let mut message = format!("Revised `{id}` to revision {}", seal.rev);
        if !document.seals.is_empty() && is_unchanged(document) {
            message += ", with its text unchanged";
        }
        message += &self.links_to_move(record);
        if is_gradual {
            let enforce = shell_command("keelson decision enforce", &[id], "");
            message += &format!(
                "\nLinks to revision {} only warn, until you run `{enforce}`",
                seal.rev - 1
            );
        }
        self.append(record, &seal, message)
    }

    pub fn enforce(&self, name: &str) -> Result<Plan, Error> {
        let (record, document) = self.find(name)?;
        let (id, rev) = (record.id(), document.rev());
        check_seals(record, document)?;
        if document.is_edited() {
            return Err(refusal(record, Stale::Edited));
        }
        let landed = self.cx.view.landed_since();
        let has_moved = |site: &Site<'_>| {
            landed.as_ref().is_some_and(|base| {
                site.stands_in(self.cx.view.fork.files()) && !site.stands_in(base.files())
            })
        };
        let moved: Vec<_> = self
            .catalogue
            .sites_of(record)
            .filter(|it| has_moved(it))
            .map(Site::location)
            .collect();
        let sites = self
            .show(name)?
            .sites
            .into_iter()
            .filter(|it| it.rev < rev && !moved.contains(&it.location));
        let left: Vec<_> = sites
            .map(|it| match &it.owners[..] {
                [] => format!("\n  {}, which nobody owns", it.location),
                owners => format!("\n  {}, owned by {}", it.location, list(owners)),
            })
            .collect();
        let left = match left.len() {
            0 => "Every link is at that revision".to_owned(),
            len => format!(
                "Still at an earlier revision, and now failing the build: {}{}",
                count(len, "link"),
                left.concat()
            ),
        };
        if !document.tolerates(rev - 1) {
            return Ok(Plan::saying(format!(
                "Revision {rev} of `{id}` is enforced already\n{left}"
            )));
        }
        let message = format!("Enforced revision {rev} of `{id}`\n{left}");
        self.append(record, &document.next_seal(SealKind::Enforced), message)
    }

    /// What a change of mind leaves to do.
    pub(super) fn links_to_move(&self, record: Record<'_>) -> String {
        match self.catalogue.sites_of(record).count() {
            0 => String::new(),
            links => format!(
                "\n{} must be updated: check that the code still follows the decision, then run \
                 `{}`",
                count(links, "link"),
                shell_command("keelson decision ack", &[record.id()], "")
            ),
        }
    }

    fn mark_editorial(&self, record: Record<'_>, document: &Document) -> Result<Plan, Error> {
        let (id, rev) = (record.id(), document.rev());
        check_seals(record, document)?;
        if document.seals.is_empty() {
            return self.seal(record.path());
        }
        if is_unchanged(document) {
            return Ok(Plan::saying(format!("`{id}` has not changed since its last seal")));
        }
        let message =
            format!("Marked the edit to `{id}` as editorial; links stay at revision {rev}");
        self.append(record, &document.next_seal(SealKind::Editorial), message)
    }

    fn append(&self, record: Record<'_>, seal: &Seal, message: String) -> Result<Plan, Error> {
        let (path, before) = (record.path().clone(), self.worktree.read(record.path())?);
        let after = with_seal(record, before.clone(), seal)?;
        Ok(Plan { files: vec![FileChange { path, before: Some(before), after }], message })
    }
}

#[decision("seal-format", rev = 2)]
pub(super) fn with_seal(
    record: Record<'_>,
    mut text: String,
    seal: &Seal,
) -> Result<String, Error> {
    text += &rewrite::seal_suffix(&text, seal);
    let sealed = Document::parse(&text);
    if sealed.last_seal() != Some(seal) || sealed.is_edited() {
        let path = record.path();
        return Err(Error::new(
            ErrorCode::CannotSeal,
            format!(
                "cannot add a seal to `{path}`, which ends inside a code block or an HTML \
                 comment: close that, and run the command again"
            ),
        ));
    }
    Ok(text)
}

fn has_old_seal(document: &Document) -> bool {
    document.last_seal().is_some_and(|seal| seal.digest.version == SealVersion::V1)
}

/// A seal of version 1 misses some edits, so it cannot show that there was none.
fn is_unchanged(document: &Document) -> bool {
    !document.is_edited() && !has_old_seal(document)
}

fn check_seals(record: Record<'_>, document: &Document) -> Result<(), Error> {
    match &document.seal_error {
        Some(error) => Err(refusal(record, Stale::BadSeal(error.clone()))),
        None if document.has_rival_seals() => {
            Err(refusal(record, Stale::RivalSeals { rev: document.rev() }))
        }
        None => Ok(()),
    }
}

fn refusal(record: Record<'_>, stale: Stale) -> Error {
    Error::new(
        ErrorCode::CannotSeal,
        stale.message(&Link { id: record.id().to_owned(), heading: None, rev: 1 }),
    )
}
