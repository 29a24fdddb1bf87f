//! A list of findings for people: a summary, the most important few, and how to see the rest.

use std::collections::BTreeMap;

use keelson_model::{Finding, Rule, Severity, count, request::Findings};

use super::{explain_hint, finding::annotated, printable, table};
use crate::args::Selection;

/// A list of up to this many findings is printed whole. So are this many errors of a rule.
const SHORT: usize = 10;
/// Of a longer list with several rules, how many lesser findings each rule gets.
const SAMPLE: usize = 3;
pub(crate) const MAX_PLACES: usize = 5;

/// How much of a list to print.
#[derive(Clone, Copy)]
pub(crate) enum Extent {
    Digest,
    First(usize),
    All,
}

impl Extent {
    pub(crate) fn of(selection: &Selection) -> Extent {
        match selection.limit {
            Some(limit) => Extent::First(limit.get()),
            None if selection.all => Extent::All,
            None => Extent::Digest,
        }
    }

    /// The most that it prints of one rule and severity.
    pub(crate) fn excerpts(self) -> usize {
        match self {
            Extent::Digest => SHORT,
            Extent::First(limit) => limit,
            Extent::All => u32::MAX as usize,
        }
    }
}

/// `noun` is what the command calls a finding.
pub(crate) fn report(reply: &Findings, noun: &str, extent: Extent) -> String {
    let Findings { findings, worker, files, .. } = reply;
    let scope = format!("in {}, for worker `{}`", count(*files, "Rust file"), printable(worker));
    let left_out = reply.weak_left_out.filter(|&it| it > 0).map(|it| {
        format!("Left out: {}. Add `--include-weak` to list them.", count(it, "weak finding"))
    });
    if findings.is_empty() {
        return Vec::from_iter([format!("No {noun}s {scope}.")].into_iter().chain(left_out))
            .join("\n");
    }
    let mut counts = BTreeMap::<(Severity, Rule), usize>::new();
    for finding in findings {
        *counts.entry((finding.severity, finding.rule)).or_default() += 1;
    }
    let rows = counts.iter().map(|((severity, rule), number)| {
        [format!("{number:>7}"), severity.as_str().to_owned(), rule.to_string()]
    });
    let mut parts = vec![format!("{} {scope}:\n{}", count(findings.len(), noun), table(rows))];

    let (shown, max_places) = match extent {
        Extent::Digest => (digest(findings), MAX_PLACES),
        Extent::First(limit) => (findings.iter().take(limit).collect(), MAX_PLACES),
        Extent::All => (findings.iter().collect(), usize::MAX),
    };
    parts.extend(shown.iter().map(|finding| annotated(finding, max_places)));
    if shown.len() < findings.len() {
        parts.push(format!(
            "Showing {} of {}. Add `--all` or `--limit N` for more, or narrow the list with \
             `--crate NAME` or `--path GLOB`.",
            shown.len(),
            findings.len()
        ));
    }
    parts.extend(left_out);
    let is_one_rule = shown.iter().all(|it| it.rule == findings[0].rule);
    parts.push(explain_hint(if is_one_rule { findings[0].rule.name() } else { "RULE" }));
    parts.join("\n")
}

/// The first few of each rule, so that a noisy rule cannot hide the others.
fn digest(findings: &[Finding]) -> Vec<&Finding> {
    let is_one_rule = findings.iter().all(|it| it.rule == findings[0].rule);
    if findings.len() <= SHORT || is_one_rule {
        return findings.iter().take(SHORT).collect();
    }
    let mut seen = BTreeMap::<Rule, usize>::new();
    let is_within_quota = |finding: &&Finding| {
        let is_pressing = finding.severity == Severity::Error || finding.is_mine;
        let seen = seen.entry(finding.rule).or_default();
        let is_shown = *seen < if is_pressing { SHORT } else { SAMPLE };
        *seen += usize::from(is_shown);
        is_shown
    };
    findings.iter().filter(is_within_quota).collect()
}
