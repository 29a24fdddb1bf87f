//! Prints the measures as Markdown.

use std::time::Duration;

const MIB: f64 = 1024.0 * 1024.0;

pub(super) fn header() {
    println!("| Measure | Keelson | Against | Ratio | Target |\n|---|---|---|---|---|");
}

pub(crate) fn time_row(measure: &str, ours: Duration, theirs: Duration, target: &str) {
    row(measure, ours.as_secs_f64() * 1000.0, theirs.as_secs_f64() * 1000.0, "ms", target);
}

pub(crate) fn memory_row(measure: &str, ours: u64, theirs: u64, target: &str) {
    row(measure, ours as f64 / MIB, theirs as f64 / MIB, "MiB", target);
}

pub(super) fn median(times: &[Duration]) -> Duration {
    crate::cpu::median(times.to_vec())
}

pub(super) fn p95(mut latencies: Vec<Duration>) -> Duration {
    latencies.sort();
    latencies[(latencies.len() * 95).div_ceil(100) - 1]
}

fn row(measure: &str, ours: f64, theirs: f64, unit: &str, target: &str) {
    let ratio = match ours < theirs * 0.6 {
        true => format!("1/{:.1}", theirs / ours),
        false => format!("{:.2}", ours / theirs),
    };
    println!("| {measure} | {ours:.0} {unit} | {theirs:.0} {unit} | {ratio} | {target} |");
}
