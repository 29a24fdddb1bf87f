//! `decision-conflict`: what it takes several documents, or several workers, to see.

mod across;
mod revisions;
mod subjects;
mod succession;
mod unique_keys;

use std::collections::{BTreeMap, BTreeSet};

use keelson_model::{Finding, Rule, Severity};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::across::across_workers;
use self::unique_keys::UniqueKey;
use super::catalogue::{Catalogue, Changed, Record};
use crate::{Context, Scope};

/// A conflict among the documents of one tree.
struct Conflict<'a> {
    /// With the records' paths, this tells it from every other.
    kind: String,
    records: Vec<Record<'a>>,
    /// Its level where a change introduces it.
    severity: Severity,
    message: String,
    help: String,
}

pub(super) fn in_view<'a>(cx: &Context<'a>, catalogue: &Catalogue<'a>) -> Vec<Finding> {
    let view = cx.view;
    let is_changed = !Changed::all(view.change(), view.fork, view.tree).is_empty();
    let is_wanted = match cx.scope {
        Scope::All => true,
        Scope::Working(open) => {
            is_changed || open.iter().any(|path| Record::at(view.tree, path).is_some())
        }
    };
    let mut findings = revisions::dropped(cx, catalogue);
    let conflicts = if is_wanted { among(catalogue) } else { Vec::new() };
    // A conflict is new unless the base has it among the same documents, or more.
    let on_base = (is_changed && !conflicts.is_empty()).then(|| among(&Catalogue::of(view.fork)));
    let mut old_by_id = FxHashMap::<&str, Vec<_>>::default();
    for old in on_base.iter().flatten() {
        old.records.iter().for_each(|it| old_by_id.entry(it.id()).or_default().push(old));
    }
    for conflict in conflicts {
        let old = conflict
            .records
            .iter()
            .filter_map(|it| old_by_id.get(it.id()))
            .min_by_key(|it| it.len());
        let is_new = on_base.is_some() && !old.into_iter().flatten().any(|it| it.covers(&conflict));
        let is_mine = is_new && conflict.records.iter().any(|record| cx.has_changed(record.path()));
        let finding = conflict.finding();
        let severity = if is_new { finding.severity } else { Severity::Info };
        findings.push(Finding { severity, is_mine, ..finding });
    }
    findings
}

/// Each at the level that it has where a change introduces it.
pub(super) fn in_tree(catalogue: &Catalogue<'_>) -> Vec<Finding> {
    among(catalogue).into_iter().map(Conflict::finding).collect()
}

fn among<'a>(catalogue: &Catalogue<'a>) -> Vec<Conflict<'a>> {
    let mut holders = BTreeMap::<UniqueKey<'a>, Vec<Record<'a>>>::new();
    for record in catalogue.records() {
        UniqueKey::of(record)
            .into_iter()
            .for_each(|key| holders.entry(key).or_default().push(record));
    }
    let (mut conflicts, mut reported) = (Vec::new(), FxHashSet::default());
    for (key, all) in holders.iter().filter(|(_, records)| records.len() > 1) {
        let has_rival = |&a: &Record<'a>| all.iter().any(|&b| a != b && key.is_contested(a, b));
        let records: Vec<_> = all.iter().copied().filter(has_rival).collect();
        let is_first = reported.insert(Vec::from_iter(records.iter().map(|it| it.path())));
        if !records.is_empty() && (is_first || !key.is_inferred()) {
            conflicts.push(key.conflict(records));
        }
    }
    conflicts.extend(catalogue.records().filter_map(revisions::rival_seals));
    conflicts.extend(succession::conflicts(catalogue));
    conflicts
}

impl Conflict<'_> {
    fn covers(&self, other: &Conflict<'_>) -> bool {
        // By id, so that moving a folder introduces nothing.
        let ids: BTreeSet<_> = self.records.iter().map(|record| record.id()).collect();
        self.kind == other.kind
            && self.records.len() >= other.records.len()
            && other.records.iter().all(|record| ids.contains(record.id()))
    }

    fn finding(self) -> Finding {
        let paths: BTreeSet<_> = self.records.iter().map(|record| record.path().as_str()).collect();
        let identity: Vec<_> = [self.kind.as_str()].into_iter().chain(paths).collect();
        let locations = self.records.iter().map(|record| record.location().marked()).collect();
        Finding {
            severity: self.severity,
            help: Some(self.help),
            ..Finding::new(Rule::DecisionConflict, &identity, self.message, locations)
        }
    }
}
