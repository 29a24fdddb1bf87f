//! Whether a link still holds, judged from the linked document alone.

use crate::{Document, Link, Seal, SealError, SealKind, Status, nearest, shell_command};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkStatus {
    Holds,
    /// The link passes, but nothing would notice an edit until this seal is appended.
    Unsealed(Seal),
    /// The link passes with a warning, until a gradual revision is enforced.
    Lagging(Stale),
    Stale(Stale),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stale {
    NoDocument {
        nearest: Vec<String>,
    },
    /// The macro has no history, so it says [`Stale::NoDocument`] instead.
    Renamed {
        to: String,
    },
    Unreadable {
        cause: String,
    },
    NoHeading {
        nearest: Vec<String>,
    },
    Retired {
        status: Status,
        successor: Option<String>,
        why: Option<String>,
    },
    BadSeal(SealError),
    RivalSeals {
        rev: u32,
    },
    Edited,
    OtherRevision {
        current: u32,
        since: Vec<(u32, String)>,
    },
}

pub fn judge(link: &Link, document: &Document) -> LinkStatus {
    match staleness(link, document) {
        Some(stale @ Stale::OtherRevision { .. }) if document.tolerates(link.rev) => {
            LinkStatus::Lagging(stale)
        }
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
                "decision `{id}` has no seal (a checksum of its text), so an edit to it would go \
                 unnoticed: run `{}`, or append this line to it: {seal}",
                shell_command("keelson decision seal", &[&link.id], ""),
                id = link.id,
            )),
            LinkStatus::Lagging(stale) => Some(format!(
                "{}; this becomes an error once the revision is enforced",
                stale.message(link)
            )),
            LinkStatus::Stale(stale) => Some(stale.message(link)),
        }
    }

    /// Why the link has to move or be fixed, now or later.
    pub fn fault(&self) -> Option<&Stale> {
        match self {
            LinkStatus::Holds | LinkStatus::Unsealed(_) => None,
            LinkStatus::Lagging(stale) | LinkStatus::Stale(stale) => Some(stale),
        }
    }
}

impl Stale {
    /// What has become of `document` since revision `rev`.
    pub fn revised(document: &Document, rev: u32) -> Stale {
        let since = document.reasons_since(rev).map(|(rev, why)| (rev, why.to_owned()));
        Stale::OtherRevision { current: document.rev(), since: since.collect() }
    }

    /// Whether the decision has moved on, so that it is for the link's owner to follow.
    pub fn needs_ack(&self) -> bool {
        matches!(self, Stale::OtherRevision { .. } | Stale::Retired { .. } | Stale::Renamed { .. })
    }

    /// The problem and the advice, for where there is room for only one text.
    pub fn message(&self, link: &Link) -> String {
        match self.advice(link) {
            Some(advice) => format!("{}: {advice}", self.problem(link)),
            None => self.problem(link),
        }
    }

    pub fn problem(&self, link: &Link) -> String {
        let Link { id, rev, .. } = link;
        match self {
            Stale::NoDocument { nearest } => {
                format!("cannot find decision `{id}`{}", suggest(nearest))
            }
            Stale::Renamed { to } => format!("decision `{id}` was renamed to `{to}`"),
            Stale::Unreadable { cause } => format!("decision `{id}` cannot be read: {cause}"),
            Stale::NoHeading { nearest } => {
                let heading = link.heading.as_deref().unwrap_or_default();
                format!("decision `{id}` has no heading `{heading}`{}", suggest(nearest))
            }
            Stale::Retired { status, successor: Some(successor), why } => format!(
                "decision `{id}` is {status}, and `{successor}` replaces it{}",
                why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default()
            ),
            Stale::Retired { status, successor: None, .. } => {
                format!("decision `{id}` is {status}, and nothing replaces it")
            }
            Stale::BadSeal(error) => format!("decision `{id}` {error}"),
            Stale::RivalSeals { rev } => format!(
                "decision `{id}` has two different seals for revision {rev}, because two branches \
                 revised it"
            ),
            Stale::Edited => format!("decision `{id}` was edited, and the edit is not recorded"),
            Stale::OtherRevision { current, .. } if current < rev => format!(
                "this code links to revision {rev} of decision `{id}`, which is only at revision \
                 {current}"
            ),
            Stale::OtherRevision { current, since } => {
                let reasons = since.iter().map(|(rev, why)| format!("rev {rev}: {why}"));
                format!(
                    "decision `{id}` is at revision {current}, but this code was written for \
                     revision {rev} ({})",
                    Vec::from_iter(reasons).join("; ")
                )
            }
        }
    }

    /// What the link's owner should do, unless the problem says so already.
    pub fn advice(&self, link: &Link) -> Option<String> {
        let command = |name, options| shell_command(name, &[&link.id], options);
        let (ack, diff) =
            (command("keelson decision ack", ""), command("keelson decision diff", ""));
        let revise = |options| command("keelson decision revise", options);
        Some(match self {
            Stale::NoDocument { nearest } if nearest.is_empty() => {
                "link to one from `keelson decision list`, or remove the link".to_owned()
            }
            Stale::NoHeading { nearest } if nearest.is_empty() => {
                "link to a heading that the document has, or leave out the `#` part".to_owned()
            }
            Stale::NoDocument { .. }
            | Stale::NoHeading { .. }
            | Stale::Unreadable { .. }
            | Stale::BadSeal(_) => return None,
            Stale::Renamed { .. } => format!("run `{ack}` to update this link"),
            Stale::Retired { successor: None, .. } => {
                "link this code to a current decision, or remove the link".to_owned()
            }
            Stale::RivalSeals { .. } => {
                format!("edit it to say what is decided now, then run `{}`", revise("--why TEXT"))
            }
            Stale::Edited => format!(
                "run `{}` if its meaning changed, or `{}` if not",
                revise("--why TEXT"),
                revise("--editorial")
            ),
            Stale::OtherRevision { current, .. } if *current < link.rev => {
                "merge the branch that revised it, or correct the link".to_owned()
            }
            Stale::Retired { .. } | Stale::OtherRevision { .. } => {
                format!("check this code against `{diff}`, then run `{ack}`")
            }
        })
    }
}

fn staleness(link: &Link, document: &Document) -> Option<Stale> {
    let lifecycle = &document.lifecycle;
    if lifecycle.status.is_retired() {
        let successor = lifecycle.successors.first().map(|it| it.name().to_owned());
        let why = document.why_superseded().map(str::to_owned);
        return Some(Stale::Retired { status: lifecycle.status, successor, why });
    }
    if let Some(error) = &document.seal_error {
        return Some(Stale::BadSeal(error.clone()));
    }
    // A gradual revision may have removed the heading, and must fail no build for that.
    let is_missing = |it: &&str| document.heading(it).is_none() && !document.tolerates(link.rev);
    if let Some(heading) = link.heading.as_deref().filter(is_missing) {
        let anchors =
            document.headings.iter().map(|it| it.explicit.first().unwrap_or(&it.anchor).as_str());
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
