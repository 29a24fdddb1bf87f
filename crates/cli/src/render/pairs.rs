//! What `compare` prints.

use keelson_model::request::{Likeness, Measure, Pair, Pairs};

use super::{lines, place};

/// A measure that moves the score less is not worth a line.
const NOTABLE: f32 = 0.15;

pub(crate) fn all(Pairs { pairs, .. }: &Pairs) -> String {
    if pairs.is_empty() {
        return "No other item of this worktree has enough in common with it to be compared."
            .to_owned();
    }
    pairs.iter().map(one).collect::<Vec<_>>().join("\n")
}

fn one(pair: &Pair) -> String {
    let score = pair.score;
    let verdict = match (&pair.objection, pair.verdict) {
        (Some(objection), _) => format!("not duplicates: {objection}"),
        (None, Likeness::Twins | Likeness::Possible) if pair.is_waived => {
            format!("duplicates that a comment allows: score {score:.1}")
        }
        (None, Likeness::Twins) if pair.is_worth_a_look => format!("duplicates: score {score:.1}"),
        (None, Likeness::Twins) => {
            format!("duplicates, but too small to report once both are merged: score {score:.1}")
        }
        (None, Likeness::Possible) => {
            format!(
                "possible duplicates, reported only while one is being written: score {score:.1}"
            )
        }
        (None, Likeness::Overlooked) => {
            format!(
                "a match that `keelson duplicates` misses, since they share few unusual names: \
                 score {score:.1}"
            )
        }
        (None, Likeness::Unlike) => format!("no match: score {score:.1}"),
    };
    let points = |it: &Measure| it.value * it.score_weight;
    let is_notable = |it: &&Measure| pair.objection.is_none() && points(it).abs() >= NOTABLE;
    let mut measures: Vec<_> = pair.measures.iter().filter(is_notable).collect();
    measures.sort_by(|a, b| points(b).total_cmp(&points(a)));
    let reasons = measures.into_iter().map(|it| format!("  {:+.1}  {}", points(it), it.meaning));
    lines(pair.locations.iter().map(place).chain([verdict]).chain(reasons))
}
