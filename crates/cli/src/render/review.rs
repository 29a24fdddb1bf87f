//! A review's findings, and what its lenses have caught and cost.

use keelson_model::{
    LensRun, LensState, LensTally, Severity, count,
    request::{Catches, Verdict},
};

use super::{finding::annotated, printable, table_with_heading, with_problems};

pub(crate) fn verdict(verdict: &Verdict) -> String {
    let Verdict { branch, base, commit, findings, lenses, .. } = verdict;
    let blocking = findings.iter().filter(|it| it.severity == Severity::Error).count();
    let found = match (findings.len(), blocking) {
        (0, _) => "no findings".to_owned(),
        (all, 0) => format!("{}, and none blocks it", count(all, "finding")),
        (all, _) => format!("{}, and is blocked by {blocking}", count(all, "finding")),
    };
    let failed = if verdict.failures().next().is_some() {
        " A lens failed, so this is no approval."
    } else {
        ""
    };
    let summary = format!("`{branch}` at {commit:.7}, against `{base}`, has {found}.{failed}");
    let row = |LensRun { name, state, is_rework, prompts, tally, .. }: &LensRun| {
        let state = match state {
            LensState::Done if *is_rework => "saw the rework".to_owned(),
            LensState::Done if *prompts > 1 => format!("done, in {prompts} parts"),
            LensState::Done => "done".to_owned(),
            LensState::Failed => "failed".to_owned(),
            LensState::Skipped => return [name, "skipped", "", "", ""].map(str::to_owned),
        };
        [name.clone(), state, tally.findings.to_string(), tally.unique.to_string(), cost(tally)]
    };
    let table = table_with_heading(
        ["LENS", "STATE", "NEW FINDINGS", "UNIQUE", "COST"],
        lenses.iter().map(row),
    );
    let mut parts = Vec::from_iter(findings.iter().map(|it| annotated(it, 1)));
    parts.extend((lenses.len() > 1).then(|| printable(&table)));
    parts.push(printable(&summary));
    with_problems(&parts.join("\n"), &gaps(verdict))
}

/// What the review did not look at.
pub(crate) fn gaps(Verdict { lenses, problems, .. }: &Verdict) -> Vec<String> {
    let describe = |LensRun { name, state, reason, .. }: &LensRun| {
        let verb = if *state == LensState::Failed { "failed" } else { "was skipped" };
        Some(format!("lens `{name}` {verb}: {}", reason.as_ref()?))
    };
    lenses.iter().filter_map(describe).chain(problems.iter().cloned()).collect()
}

pub(crate) fn catches(Catches { lenses }: &Catches) -> String {
    if lenses.is_empty() {
        return "Nothing has been reviewed yet.".to_owned();
    }
    let row = |(name, tally): (&String, &LensTally)| {
        let LensTally { reviews, failures, findings, unique, unique_blocking, usage, .. } = *tally;
        let [reviews, failures, findings, unique, blocking, tokens] =
            [reviews, failures, findings, unique, unique_blocking, usage.total()]
                .map(|it| it.to_string());
        [name.clone(), reviews, failures, findings, unique, blocking, tokens, cost(tally)]
    };
    let heading = [
        "LENS",
        "REVIEWS",
        "FAILED",
        "FINDINGS",
        "UNIQUE",
        "UNIQUE AND BLOCKING",
        "TOKENS",
        "COST",
    ];
    table_with_heading(heading, lenses.iter().map(row))
}

fn cost(tally: &LensTally) -> String {
    tally.usd.map_or("unknown".to_owned(), |usd| format!("${usd:.2}"))
}
