//! Pools what the lenses say by place, counts what each has caught, and keeps a branch's last review.

use std::time::Duration;

use keelson_model::{
    BUILT_IN, Finding, LensRun, LensState, Location, Point, Remark, Review, Rule, Severity, Span,
    Timestamp,
};

use crate::{LedgerState, landings};

/// Two lenses seldom name the very same line for one fault.
const NEARBY_LINES: u32 = 2;
const KEPT: Duration = Duration::from_hours(7 * 24);

/// The remarks about each place. In each the most urgent is first, and so is the most urgent place.
pub fn pool(remarks: &[Remark]) -> Vec<Vec<&Remark>> {
    let mut sorted = Vec::from_iter(remarks);
    sorted.sort_by_key(|&it| (it.priority, &it.path, it.line, it.end_line, &it.lens));
    let mut pools = Vec::<Vec<&Remark>>::new();
    for remark in sorted {
        // Only a pool's first is compared, so that remarks a few lines apart do not form a chain.
        let is_near = |pool: &&mut Vec<&Remark>| {
            let is_new_lens = pool.iter().all(|it| it.lens != remark.lens);
            let is_same_line = (&pool[0].path, pool[0].line) == (&remark.path, remark.line);
            is_same_line || is_new_lens && are_near(pool[0], remark)
        };
        match pools.iter_mut().filter(is_near).min_by_key(|pool| pool[0].line.abs_diff(remark.line))
        {
            Some(pool)
                if pool.iter().any(|it| (&it.lens, &it.text) == (&remark.lens, &remark.text)) => {}
            Some(pool) => pool.push(remark),
            None => pools.push(vec![remark]),
        }
    }
    pools
}

/// One for each pool. One that blocks has `blocking` as its severity, and the others the next lower.
pub fn findings(remarks: &[Remark], block_at: u8, blocking: Severity) -> Vec<Finding> {
    let finding = |pool: Vec<&Remark>| {
        let Remark { lens, path, line, end_line, priority, text, .. } = pool[0];
        let mut lenses = Vec::from_iter(pool.iter().map(|it| it.lens.clone()));
        lenses.sort();
        lenses.dedup();
        let start =
            Location::new(path.clone(), Span::empty(Point::line_start(line.saturating_sub(1))));
        let location = Location { end_line: *end_line, ..start.marked() };
        let (blocks, message) =
            (*priority <= block_at, format!("priority {priority}, from {lens}: {text}"));
        let others = pool[1..].iter().map(|it| {
            format!("priority {}, from {}, at line {}: {}", it.priority, it.lens, it.line, it.text)
        });
        let is_weakening = |it: &&Remark| it.lens == BUILT_IN && it.rule.is_none();
        let help = match (blocks, pool.iter().any(is_weakening)) {
            (false, _) => None,
            (true, false) => Some("this blocks the change: fix it, and commit"),
            (true, true) => Some(
                "this blocks the change: undo it, or if it is on purpose give the reason with `--why TEXT`",
            ),
        };
        Finding {
            severity: match blocking {
                _ if blocks => blocking,
                Severity::Error if *priority < keelson_model::MAX_PRIORITY => Severity::Warning,
                _ => Severity::Info,
            },
            priority: Some(*priority),
            lenses,
            notes: others.collect(),
            help: help.map(str::to_owned),
            is_mine: true,
            weight: u32::from(u8::MAX - priority),
            ..Finding::new(Rule::Review, &[path, lens, text], message, vec![location])
        }
    };
    pool(remarks).into_iter().map(finding).collect()
}

/// Counts a lens's catches. `open` were found in an earlier round, and are not counted again.
pub fn count_catches(run: &mut LensRun, review: &Review, open: &[Remark]) {
    for pool in pool(&review.remarks) {
        let is_new = |it: &&&Remark| {
            it.lens == run.name && !open.iter().any(|old| old.lens == it.lens && are_near(old, it))
        };
        if pool.iter().any(|it| is_new(&it)) {
            let is_unique = pool.iter().all(|it| it.lens == run.name);
            run.tally.findings += 1;
            run.tally.unique += u64::from(is_unique);
            run.tally.unique_blocking +=
                u64::from(is_unique && pool[0].priority <= review.block_at);
        }
    }
}

/// With no review, only the counts are stored.
pub fn record(state: &mut LedgerState, review: Option<Review>, runs: &[LensRun], now: Timestamp) {
    for run in runs.iter().filter(|run| run.state != LensState::Skipped) {
        let mut tally = state.lenses.get(&run.name).cloned().unwrap_or_default();
        tally += &run.tally;
        state.lenses.put(&run.name, tally);
    }
    if let Some(review) = review {
        state.reviews.put(&review.branch.clone(), Review { at: now, ..review });
    }
}

/// It visits every review.
pub(crate) fn prune(state: &mut LedgerState, now: Timestamp) {
    let is_over = |review: &&Review| {
        now.since(review.at) >= KEPT || landings::landed_with(state, &review.commit).is_some()
    };
    for branch in Vec::from_iter(state.reviews.values().filter(is_over).map(|it| it.branch.clone()))
    {
        state.reviews.remove(&branch);
    }
}

fn are_near(a: &Remark, b: &Remark) -> bool {
    a.path == b.path && a.line <= b.end_line + NEARBY_LINES && b.line <= a.end_line + NEARBY_LINES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_of_different_lenses_about_one_place_are_one_finding() {
        let remark = |(lens, path, line, priority): (&str, &str, u32, u8)| Remark {
            lens: lens.to_owned(),
            path: path.into(),
            line,
            end_line: line,
            priority,
            text: format!("{lens}{line}"),
            rule: None,
        };
        let remarks = [
            ("a", "x", 10, 2),
            ("b", "x", 11, 0),
            ("a", "x", 12, 3),
            ("c", "x", 14, 2),
            ("c", "y", 11, 1),
            ("b", "x", 11, 0),
        ]
        .map(remark);
        let texts =
            |pool: &Vec<&Remark>| Vec::from_iter(pool.iter().map(|it| it.text.as_str())).join(" ");
        assert_eq!(Vec::from_iter(pool(&remarks).iter().map(texts)), ["b11 a10", "c11", "c14 a12"]);
        let levels =
            findings(&remarks, 1, Severity::Error).into_iter().map(|it| (it.priority, it.severity));
        assert_eq!(
            Vec::from_iter(levels),
            [(Some(0), Severity::Error), (Some(1), Severity::Error), (Some(2), Severity::Warning)]
        );
    }
}
