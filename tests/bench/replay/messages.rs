//! What one pull request was told, and whether a label says that it was worth acting on.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use keelson_model::{Finding, Location, one_line};

use super::moments::{Moment, Pull};

pub(super) struct Message {
    base: String,
    tip: String,
    /// As in `pr12@src/lib.rs:3`.
    place: String,
    others: Vec<String>,
    finding: Finding,
}

impl Message {
    pub(super) fn new(moment: &Moment, pull: &Pull, finding: &Finding) -> Message {
        let describe = |it: &Location| format!("{}@{it}", it.worker.as_ref().unwrap_or(&pull.name));
        let mut places = finding.locations.iter().map(describe);
        let (base, tip) = (moment.commit.clone(), pull.tip.clone());
        Message {
            base,
            tip,
            place: places.next().unwrap_or_default(),
            others: places.collect(),
            finding: finding.clone(),
        }
    }

    /// For whoever labels it.
    pub(super) fn row(&self) -> String {
        let Message { base, tip, place, others, finding } = self;
        let (rule, severity, text) = (
            finding.rule,
            finding.severity.as_str(),
            one_line(&finding.full_message().replace('\n', " | ")),
        );
        format!("{tip}\t{rule}\t{place}\t{}\t{severity}\t{base}\t{text}\n", others.join(" "))
    }
}

/// A row of `labels` is a pull request's tip, a rule, a place, a label and a reason. One whose place
/// has no line stands for any message about its file.
pub(super) fn score(messages: &[Message], labels: &str) -> Result<()> {
    let mut tally = BTreeMap::<_, (usize, usize)>::new();
    let mut unlabelled: Vec<_> = messages.iter().collect();
    for row in labels.lines().filter(|it| !it.starts_with('#')) {
        let [tip, rule, place, label, _] = Vec::from_iter(row.split('\t'))[..] else {
            bail!("not a label: {row}")
        };
        let is_it = |it: &Message| {
            let is_there = it.place == place
                || it.place.rsplit_once(':').is_some_and(|(file, _)| file == place);
            it.tip == tip && it.finding.rule.name() == rule && is_there
        };
        if let Some(at) = unlabelled.iter().position(|it| is_it(it)) {
            unlabelled.remove(at);
        }
        let (heard, labelled) = tally.entry((label, rule)).or_default();
        (*heard, *labelled) = (*heard + usize::from(messages.iter().any(is_it)), *labelled + 1);
    }
    for ((label, rule), (heard, labelled)) in tally {
        println!("{label}, {rule}: {heard} of {labelled} are heard");
    }
    println!("{} messages have no label", unlabelled.len());
    Ok(())
}
