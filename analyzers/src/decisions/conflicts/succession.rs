//! Supersessions that only one side records, or that go round in a circle.

use keelson_model::{Severity, list};
use keelson_records::{Status, shell_command, shell_option};
use rustc_hash::FxHashSet;

use super::Conflict;
use crate::decisions::catalogue::{Catalogue, Record};

pub(super) fn conflicts<'a>(catalogue: &Catalogue<'a>) -> Vec<Conflict<'a>> {
    let cycles = cycles(catalogue);
    let in_cycles = FxHashSet::from_iter(cycles.iter().flatten().map(|it| it.path()));
    let acknowledged = catalogue
        .records()
        .flat_map(|new| catalogue.predecessors(new).map(move |old| (old.path(), new.path())));
    let (acknowledged, mut conflicts) = (FxHashSet::from_iter(acknowledged), Vec::new());
    for record in catalogue.records() {
        if is_in_force(record) {
            let unaware = catalogue.predecessors(record).filter(|old| !old.is_retired());
            conflicts.extend(unaware.map(|old| one_sided(old, record, record)));
        }
        let is_unaware = |new: &Record<'_>| {
            !in_cycles.contains(record.path())
                && !acknowledged.contains(&(record.path(), new.path()))
        };
        conflicts.extend(
            catalogue
                .successor(record)
                .filter(is_unaware)
                .map(|new| one_sided(record, new, record)),
        );
    }
    conflicts.extend(cycles.into_iter().map(cycle));
    conflicts
}

/// Each starts with the first of its paths.
fn cycles<'a>(catalogue: &Catalogue<'a>) -> Vec<Vec<Record<'a>>> {
    let (mut cycles, mut seen) = (Vec::new(), FxHashSet::default());
    for record in catalogue.records() {
        let chain = std::iter::successors(Some(record), |&it| catalogue.successor(it));
        let mut chain = Vec::from_iter(chain.take_while(|it| seen.insert(it.path())));
        let next = chain.last().and_then(|&last| catalogue.successor(last));
        if let Some(start) = chain.iter().position(|&it| Some(it) == next) {
            chain.drain(..start);
            let first = (0..chain.len()).min_by_key(|&at| chain[at].path()).unwrap_or_default();
            chain.rotate_left(first);
            cycles.push(chain);
        }
    }
    cycles
}

/// A successor that is only proposed, or was turned down, retires nothing.
fn is_in_force(record: Record<'_>) -> bool {
    let status = record.document().map(|it| it.lifecycle.status);
    matches!(status, Some(Status::None | Status::Accepted | Status::Superseded))
}

fn one_sided<'a>(old: Record<'a>, new: Record<'a>, witness: Record<'a>) -> Conflict<'a> {
    let (old_id, new_id) = (old.id(), new.id());
    // The macro reads only the old document, so that side's silence lets stale links pass.
    let (severity, message) = if witness == new {
        (
            Severity::Error,
            format!(
                "decision `{new_id}` says that it supersedes `{old_id}`, but `{old_id}` is not \
                 marked as superseded, so links to it still build"
            ),
        )
    } else {
        (
            Severity::Warning,
            format!(
                "decision `{old_id}` is marked as superseded by `{new_id}`, but `{new_id}` does \
                 not mention that"
            ),
        )
    };
    let by = shell_option("--by", new_id);
    let help = format!(
        "run `{}` to record it in both documents",
        shell_command("keelson decision supersede", &[old_id], &by)
    );
    Conflict {
        kind: format!("only {}", witness.id()),
        records: vec![old, new],
        severity,
        message,
        help,
    }
}

fn cycle(records: Vec<Record<'_>>) -> Conflict<'_> {
    Conflict {
        kind: "cycle".to_owned(),
        severity: Severity::Error,
        message: format!(
            "decisions {} supersede each other in a cycle",
            list(records.iter().map(|it| it.id()))
        ),
        help: "choose the one that should apply: remove its `superseded` status, and the line in \
             the other that says that it supersedes it"
            .to_owned(),
        records,
    }
}
