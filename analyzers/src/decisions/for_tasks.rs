//! What tasks need to know of decisions.

use keelson_index::Tree;
use keelson_model::{
    Error, ErrorCode, Finding, Premise, Rule, Severity, describe_worker, list, one_line,
};
use keelson_records::{nearest, question_key, shell_command};

use super::{
    catalogue::{Catalogue, Changed, Record},
    conflicts,
};
use crate::Context;

/// Every decision that a planner can see: in its own worktree, on the base, and in others' changes.
pub struct KnownDecisions<'a> {
    own: Catalogue<'a>,
    /// Each with whose it is.
    others: Vec<(Record<'a>, &'a str)>,
}

impl<'a> KnownDecisions<'a> {
    pub fn of(cx: &'a Context<'a>) -> KnownDecisions<'a> {
        let others = cx.peers().flat_map(|peer| {
            let changed = Changed::all(peer.theirs, peer.their_start, peer.view.tree);
            changed.into_iter().filter_map(move |it| Some((it.after?, peer.view.name())))
        });
        KnownDecisions { own: Catalogue::of(cx.view.tree), others: others.collect() }
    }

    /// The decision that `name` means, at the revision that the caller sees.
    pub fn premise(&self, name: &str) -> Result<Premise, Error> {
        let mut records = self.own.named(name);
        if records.is_empty() {
            records.extend(self.others.iter().map(|it| it.0).find(|it| it.id() == name));
        }
        match records[..] {
            [record] if record.is_retired() => Err(Error::new(
                ErrorCode::DecisionRetired,
                format!(
                    "decision `{}` no longer applies: `keelson decision list` shows those that do",
                    record.id()
                ),
            )),
            [record] => Ok(Premise {
                decision: record.id().to_owned(),
                path: record.path().clone(),
                rev: record.document().map_or(1, |it| it.rev()),
            }),
            [] => {
                let near = nearest(name, self.own.records().map(Record::id));
                let hint =
                    near.first().map(|id| format!("did you mean `{id}`? ")).unwrap_or_default();
                Err(Error::failed(format!(
                    "there is no decision `{}`: {hint}`keelson decision list` shows them",
                    one_line(name)
                )))
            }
            _ => Err(Error::failed(format!(
                "`{name}` could be any of {}: give the full id, or the path",
                list(records.iter().map(|it| it.path()))
            ))),
        }
    }

    /// Refuses a question that a live decision has settled.
    pub fn require_undecided(&self, question: &str) -> Result<(), Error> {
        let key = question_key(question);
        let all = || {
            self.own
                .records()
                .map(|it| (it, None))
                .chain(self.others.iter().map(|it| (it.0, Some(it.1))))
        };
        let is_retired =
            |record: Record<'_>| all().any(|(it, _)| it.path() == record.path() && it.is_retired());
        let decides =
            |record: Record<'_>| record.document().is_some_and(|it| it.decides.contains(&key));
        let Some((record, whose)) = all().find(|&(it, _)| decides(it) && !is_retired(it)) else {
            return Ok(());
        };
        let whose =
            whose.map(|it| format!(" in the work of {}", describe_worker(it))).unwrap_or_default();
        let message = format!(
            "decision `{}` decides \"{}\" already. Read `{}`{whose}, and follow it; to change it, edit it and run `{}`",
            record.id(),
            one_line(question.trim()),
            record.path(),
            shell_command("keelson decision revise", &[record.id()], "--why TEXT")
        );
        Err(Error::new(ErrorCode::AlreadyDecided, message))
    }
}

/// Between this worker's change and another's, or the base's new commits.
pub(crate) fn conflicts_with_others(cx: &Context<'_>) -> Vec<Finding> {
    let is_on = cx.view.config.is_on(Rule::DecisionConflict);
    let mut found = if is_on { conflicts::across_workers(cx) } else { Vec::new() };
    found.retain(|it| it.severity != Severity::Info);
    found
}

/// Within one tree, without those that are inferred from wording.
pub(crate) fn certain_conflicts(tree: Tree<'_>) -> Vec<Finding> {
    let mut found = conflicts::in_tree(&Catalogue::of(tree));
    found.retain(|it| it.severity == Severity::Error);
    found
}
