//! One place at which two changes collide, and how that is put into words.

use std::ops::Range;

use keelson_index::{FileChange, FileEdit, FileId, Hunk, Merge, Merger, Place, Version};
use keelson_model::{Finding, Location, Rule, describe_worker, describe_workers};
use keelson_records::shell_command;

use crate::View;

pub(super) struct Clash {
    pub(super) kind: Kind,
    /// The innermost item, or the name that it is about. Empty where there is neither.
    pub(super) subject: String,
    pub(super) ours: Location,
    pub(super) theirs: Location,
    /// Nothing where both sides added it.
    pub(super) original: Option<Location>,
    pub(super) outcome: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    BothEdit,
    TheyRemove,
    WeRemove,
    TheyMove,
    WeMove,
    BothMove,
    /// In no one item.
    Lines,
    /// One side's file is in a folder that the other renames, or replaces by a file.
    Folder,
    SameLogic,
    AddedTwice,
    /// We use what they take away.
    WeNeed(Removed),
    TheyNeed(Removed),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Removed {
    Import,
    Dependency,
    Definition,
}

/// What git makes of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Conflict,
    /// Keelson cannot tell, for this reason.
    Unknown(String),
    CannotCompile,
    Merged,
}

impl Clash {
    pub(super) fn identity(&self) -> (&str, &str, Kind, &Outcome) {
        (&self.ours.path, &self.subject, self.kind, &self.outcome)
    }

    /// The same, from the side of whoever removes what the other needs.
    pub(super) fn reversed(self) -> Clash {
        let Kind::WeNeed(removed) = self.kind else { return self };
        Clash { kind: Kind::TheyNeed(removed), ours: self.theirs, theirs: self.ours, ..self }
    }

    /// `ours` is "your change" or a worker, and `theirs` is everyone on the other side.
    fn message(&self, ours: &str, theirs: &str) -> String {
        let path = self.ours.path.as_str();
        let subject = if self.subject.is_empty() { path } else { &self.subject };
        match self.kind {
            Kind::BothEdit | Kind::SameLogic => {
                format!("`{subject}` is edited by {ours} and also by {theirs}")
            }
            Kind::TheyRemove => format!("`{subject}` is edited by {ours}, but deleted by {theirs}"),
            Kind::WeRemove => format!("`{subject}` is deleted by {ours}, but edited by {theirs}"),
            Kind::TheyMove => {
                format!("`{subject}` is edited by {ours}, but moved or renamed by {theirs}")
            }
            Kind::WeMove => {
                format!("`{subject}` is moved or renamed by {ours}, but edited by {theirs}")
            }
            Kind::BothMove => {
                format!("`{subject}` is moved or renamed by {ours}, and differently by {theirs}")
            }
            Kind::Lines => {
                format!("the same lines of `{path}` are edited by {ours} and also by {theirs}")
            }
            Kind::Folder => format!(
                "`{path}` is changed by {ours} and `{}` by {theirs}, and one of these renames or \
                 replaces the folder that holds the other",
                self.theirs.path
            ),
            Kind::AddedTwice => {
                format!("`{subject}` is added by {ours}, and also added by {theirs}")
            }
            Kind::WeNeed(removed) => {
                format!(
                    "`{subject}` is used by {ours}, but {} is removed by {theirs}",
                    removed.noun()
                )
            }
            Kind::TheyNeed(removed) => {
                format!(
                    "`{subject}` is used by {theirs}, but {} is removed by {ours}",
                    removed.noun()
                )
            }
        }
    }
}

impl Removed {
    fn noun(self) -> &'static str {
        match self {
            Removed::Import => "its import",
            Removed::Dependency => "the dependency",
            Removed::Definition => "its definition",
        }
    }
}

/// Some lines of an edit's result, in its worker's own file. That is the old file, if it deletes it.
pub(super) fn locate(merger: Merger<'_>, edit: &FileEdit, lines: Range<u32>) -> Location {
    let written = &edit.written;
    let id = written.after.or(written.before).expect("a change has at least one side").id;
    let location = View::locate_lines(&written.path, id, merger.lines_as_written(edit, lines));
    Location { is_marked: written.after.is_some(), ..location }
}

/// The name at `place` in one of our files rests on something that `theirs` removes.
pub(super) fn needing(
    merge: &Merge<'_>,
    file: FileId,
    place: Place,
    removed: Removed,
    theirs: &FileChange,
) -> Clash {
    let file = &merge.ours.tree.files()[file];
    let subject = merge.merger.spelling(file, place).unwrap_or_default();
    let ours = match file.summary() {
        Some(_) => View::locate(file, place),
        None => View::locate_lines(&file.path, file.id, place.line..place.line + 1),
    };
    let before = theirs.before.map(|id| &merge.theirs.start.files()[id]);
    let text =
        before.and_then(|it| merge.merger.read_text(&Version::of_file(it))).unwrap_or_default();
    let lines: Vec<_> = text.lines().map(|it| it.replace('-', "_")).collect();
    let spells_it = |hunk: &&Hunk| {
        hunk.before.clone().any(|at| lines.get(at as usize).is_some_and(|it| it.contains(&subject)))
    };
    let hunk = theirs
        .hunks
        .iter()
        .find(spells_it)
        .or(theirs.hunks.iter().find(|it| !it.before.is_empty()));
    let (old_lines, new_lines) =
        hunk.map(|it| (it.before.clone(), it.after.clone())).unwrap_or_default();
    let after = theirs.after.map(|id| &merge.theirs.tree.files()[id]);
    Clash {
        kind: Kind::WeNeed(removed),
        ours: Location { symbol: Some(subject.clone()), ..ours.marked() },
        theirs: after
            .map(|it| View::locate_lines(&it.path, it.id, new_lines).marked())
            .unwrap_or_default(),
        original: before.map(|it| View::locate_lines(&it.path, it.id, old_lines)),
        subject,
        outcome: Outcome::CannotCompile,
    }
}

/// One place of ours, and everyone who clashes with it in one way.
pub(super) fn finding(
    view: &View<'_>,
    clashes: &[(Clash, &View<'_>)],
    named: Option<&str>,
) -> Finding {
    let (clash, other) = &clashes[0];
    let workers = describe_workers(clashes.iter().map(|(_, other)| other.name()));
    let ours = named.map_or("your change".to_owned(), describe_worker);
    let note = match &clash.outcome {
        Outcome::Conflict => "git will report a conflict".to_owned(),
        Outcome::Unknown(reason) => format!("git may report a conflict: {reason}"),
        Outcome::CannotCompile => {
            "git will merge the two without a conflict, and the result will not compile".to_owned()
        }
        Outcome::Merged => {
            "git will merge the two without a conflict, but both change the same logic, so the \
             result may be wrong"
                .to_owned()
        }
    };
    let help = match (clash.kind, other.branch.filter(|_| other.is_base())) {
        (_, Some(branch)) => format!(
            "run `{}` now and reconcile the two, while the difference is small",
            shell_command("git merge", &[branch], "")
        ),
        (Kind::AddedTwice, _) => {
            format!(
                "only one can be merged: agree with {workers} on one definition, or rename this \
                 one"
            )
        }
        (Kind::WeNeed(removed) | Kind::TheyNeed(removed), _) => {
            format!(
                "whoever merges second must put {} back, or change the code that needs it",
                removed.noun()
            )
        }
        _ => {
            let brief =
                shell_command("keelson collisions --brief", &[view.name(), other.name()], "");
            format!(
                "run `{brief}` to see both edits, and agree who merges first; the other then \
                 merges that branch and reconciles the two"
            )
        }
    };
    let others = clashes.iter().map(|(clash, other)| other.seen_from_outside(clash.theirs.clone()));
    let locations = std::iter::once(clash.ours.clone()).chain(others).collect();
    let identity = [
        clash.ours.path.as_str(),
        &clash.subject,
        &format!("{:?} {:?}", clash.kind, clash.outcome),
    ];
    Finding {
        notes: vec![note],
        help: Some(help),
        is_mine: true,
        weight: clashes.len() as u32 * if clash.outcome == Outcome::Merged { 1 } else { 2 },
        ..Finding::new(Rule::Collision, &identity, clash.message(&ours, &workers), locations)
    }
}
