//! Whether a link still holds, judged from the linked document alone.

use crate::{Document, Link, Seal, SealError, SealKind, Status, nearest, shell_command};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkStatus {
    Holds,
    /// The link passes, but nothing would notice an edit until this seal is appended.
    Unsealed(Seal),
    Stale(Stale),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stale {
    NoDocument { nearest: Vec<String> },
    Unreadable { cause: String },
    NoHeading { nearest: Vec<String> },
    Retired { status: Status, successor: Option<String> },
    BadSeal(SealError),
    RivalSeals { rev: u32 },
    Edited,
    OtherRevision { current: u32, since: Vec<(u32, String)> },
}

pub fn judge(link: &Link, document: &Document) -> LinkStatus {
    match staleness(link, document) {
        Some(stale) => LinkStatus::Stale(stale),
        None if document.last_seal().is_none() => {
            LinkStatus::Unsealed(document.next_seal(SealKind::Revision { why: None }))
        }
        None => LinkStatus::Holds,
    }
}

impl LinkStatus {
    /// What to tell the link's author, or nothing when all is well.
    pub fn message(&self, link: &Link) -> Option<String> {
        match self {
            LinkStatus::Holds => None,
            LinkStatus::Unsealed(seal) => Some(format!(
                "decision `{id}` has no seal, so an edit to it would go unnoticed: run `{}`, or \
                 append this line to it: {seal}",
                shell_command("keelson decision seal", &[&link.id], ""),
                id = link.id,
            )),
            LinkStatus::Stale(stale) => Some(stale.message(link)),
        }
    }
}

impl Stale {
    /// What has become of `document` since revision `rev`.
    pub fn revised(document: &Document, rev: u32) -> Stale {
        let since = document.reasons_since(rev).map(|(rev, why)| (rev, why.to_owned()));
        Stale::OtherRevision { current: document.rev(), since: since.collect() }
    }

    pub fn message(&self, link: &Link) -> String {
        let id = &link.id;
        let ack = shell_command("keelson decision ack", &[id], "");
        let revise = |options| shell_command("keelson decision revise", &[id], options);
        match self {
            Stale::NoDocument { nearest } => format!("no decision `{id}`{}", suggest(nearest)),
            Stale::Unreadable { cause } => format!("decision `{id}` cannot be read: {cause}"),
            Stale::NoHeading { nearest } => {
                let heading = link.heading.as_deref().unwrap_or_default();
                format!("decision `{id}` has no heading `{heading}`{}", suggest(nearest))
            }
            Stale::Retired { status, successor: Some(successor) } => format!(
                "decision `{id}` is {status}, and its successor is `{successor}`: check this code \
                 against it, then run `{ack}`"
            ),
            Stale::Retired { status, successor: None } => format!(
                "decision `{id}` is {status}, with no successor: link this code to a live \
                 decision, or remove the link"
            ),
            Stale::BadSeal(error) => format!("decision `{id}` {error}"),
            Stale::RivalSeals { rev } => format!(
                "decision `{id}` has rival seals for revision {rev}: reconcile its text, then run \
                 `{}`",
                revise("--why TEXT")
            ),
            Stale::Edited => format!(
                "decision `{id}` was edited since its last seal: run `{}` if its meaning \
                 changed, or `{}` if not",
                revise("--why TEXT"),
                revise("--editorial")
            ),
            Stale::OtherRevision { current, .. } if *current < link.rev => format!(
                "decision `{id}` is at revision {current}, but this links revision {}: merge the \
                 branch that revised it, or correct the link",
                link.rev
            ),
            Stale::OtherRevision { current, since } => {
                let reasons: Vec<_> =
                    since.iter().map(|(rev, why)| format!("rev {rev}: {why}")).collect();
                format!(
                    "decision `{id}` is at revision {current}, but this links revision {} ({}): \
                     check this code against it, then run `{ack}`",
                    link.rev,
                    reasons.join("; ")
                )
            }
        }
    }
}

fn staleness(link: &Link, document: &Document) -> Option<Stale> {
    let lifecycle = &document.lifecycle;
    if lifecycle.status.is_retired() {
        let successor = lifecycle.successors.first().map(|it| it.name().to_owned());
        return Some(Stale::Retired { status: lifecycle.status, successor });
    }
    if let Some(error) = &document.seal_error {
        return Some(Stale::BadSeal(error.clone()));
    }
    if let Some(heading) = link.heading.as_deref().filter(|it| document.heading(it).is_none()) {
        let anchors = document.headings.iter().map(|it| it.anchor.as_str());
        return Some(Stale::NoHeading { nearest: nearest(heading, anchors) });
    }
    let current = document.rev();
    if document.has_rival_seals() {
        return Some(Stale::RivalSeals { rev: current });
    }
    if document.is_edited() {
        return Some(Stale::Edited);
    }
    (link.rev != current).then(|| Stale::revised(document, link.rev))
}

fn suggest(nearest: &[String]) -> String {
    if nearest.is_empty() {
        return String::new();
    }
    format!("; did you mean `{}`?", nearest.join("`, `"))
}
