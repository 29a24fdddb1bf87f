//! What only one decision can hold: an id, a number, a question, a subject.

use std::collections::BTreeSet;

use keelson_model::{Severity, list};
use keelson_records::{number_of, shell_command};

use super::{
    Conflict,
    subjects::{self, Subject},
};
use crate::decisions::catalogue::Record;

/// The surest come first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum UniqueKey<'a> {
    Id(&'a str),
    Question(&'a str),
    /// After a prefix such as `adr-`.
    Number(String, u32),
    Subject(Subject),
}

impl<'a> UniqueKey<'a> {
    /// A retired decision holds only its id, which links can still name.
    pub(super) fn of(record: Record<'a>) -> BTreeSet<UniqueKey<'a>> {
        let id = record.id();
        let mut keys = BTreeSet::from([UniqueKey::Id(id)]);
        let Some(document) = record.document().filter(|_| !record.is_retired()) else {
            return keys;
        };
        let prefix = id.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        keys.extend(number_of(id).map(|it| UniqueKey::Number(prefix.to_lowercase(), it)));
        keys.extend(document.decides.iter().map(|question| UniqueKey::Question(question)));
        keys.extend(
            subjects::of(document, &record.decision.text).into_iter().map(UniqueKey::Subject),
        );
        keys
    }

    pub(super) fn is_inferred(&self) -> bool {
        matches!(self, UniqueKey::Subject(_))
    }

    /// Whether two holders are in each other's way.
    pub(super) fn is_contested(&self, a: Record<'_>, b: Record<'_>) -> bool {
        let (home, other_home) = (&a.decision.home, &b.decision.home);
        let share_code = home.starts_with(other_home) || other_home.starts_with(home);
        let decides =
            |record: Record<'_>| record.document().is_some_and(|it| !it.decides.is_empty());
        let cites =
            |a: Record<'_>, b: Record<'_>| a.decision.text.contains(&format!("{}.md", b.id()));
        match self {
            UniqueKey::Id(_) | UniqueKey::Question(_) => share_code,
            UniqueKey::Number(..) => a.series_folder() == b.series_folder() && a.id() != b.id(),
            // Authors who name their questions, or cite each other, know better than a guess.
            UniqueKey::Subject(_) => {
                a.series_folder() == b.series_folder()
                    && !(decides(a) && decides(b) || cites(a, b) || cites(b, a))
            }
        }
    }

    pub(super) fn conflict(&self, records: Vec<Record<'a>>) -> Conflict<'a> {
        let ids = list(records.iter().map(|record| record.id()));
        let names: Vec<_> = records.iter().map(|record| record.id()).collect();
        let supersede = format!(
            "write one decision that replaces them, and run `{}`",
            shell_command("keelson decision supersede", &names, "--by NEW")
        );
        let (kind, message, help) = match self {
            UniqueKey::Id(id) => {
                let paths: BTreeSet<_> = records.iter().map(|record| record.path()).collect();
                let message =
                    format!("the id `{id}` names different decisions, at {}", list(paths));
                (
                    "id".to_owned(),
                    message,
                    "rename one of the files, since its name is its id".to_owned(),
                )
            }
            UniqueKey::Number(_, number) => (
                "number".to_owned(),
                format!("decisions {ids} share the number {number}"),
                "renumber the newer one; `keelson decision new` picks a free number".to_owned(),
            ),
            UniqueKey::Question(question) => (
                format!("question {question}"),
                format!(
                    "decisions {ids} each decide `{question}`, so they may contradict each other"
                ),
                supersede,
            ),
            UniqueKey::Subject(_) => (
                "subject".to_owned(),
                format!("decisions {ids} seem to settle the same question"),
                format!(
                    "{supersede}; if their questions differ, give each its own `decides:` line \
                     in its front matter"
                ),
            ),
        };
        let severity = if self.is_inferred() { Severity::Warning } else { Severity::Error };
        Conflict { kind, records, severity, message, help }
    }
}
