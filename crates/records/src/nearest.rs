//! "Did you mean": the names that are closest to a mistyped one.

use crate::number_of;

const MAX_SUGGESTIONS: usize = 3;
const MIN_LIKENESS: f64 = 0.3;
/// No file has a longer name, and the distance costs the product of two lengths.
const MAX_CHARS: usize = 255;

/// The few candidates that someone who typed `wanted` may have meant, best first.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let wanted = wanted.to_lowercase();
    let mut best: Vec<(f64, &str)> = Vec::new();
    for candidate in candidates {
        let likeness = likeness(&wanted, &candidate.to_lowercase());
        let at = best.partition_point(|&(other, name)| (-other, name) < (-likeness, candidate));
        if likeness > MIN_LIKENESS && !best.contains(&(likeness, candidate)) {
            best.insert(at, (likeness, candidate));
            best.truncate(MAX_SUGGESTIONS);
        }
    }
    best.iter().map(|&(_, candidate)| candidate.to_owned()).collect()
}

/// From 0 to 1 by spelling, and 1 more where `wanted` is short for the candidate.
fn likeness(wanted: &str, candidate: &str) -> f64 {
    let number = number_of(wanted);
    let is_short = candidate.contains(wanted) || number.is_some() && number_of(candidate) == number;
    let [a, b] = [wanted, candidate].map(|it| it.chars().take(MAX_CHARS).collect::<String>());
    let length = a.chars().count().max(b.chars().count()).max(1);
    let wrong = strsim::osa_distance(&a, &b) as f64 / length as f64;
    1.0 - wrong + f64::from(u8::from(is_short))
}
