//! Findings as GitHub Actions' workflow commands, one line each.

use keelson_model::{Finding, Severity};

use super::{anchor, lines, place, printable, report::MAX_PLACES};

pub(crate) fn annotations(findings: &[Finding], problems: &[String]) -> String {
    let problems = problems.iter().map(|it| format!("::warning title=incomplete::{}", data(it)));
    lines(findings.iter().map(annotation).chain(problems))
}

fn annotation(finding: &Finding) -> String {
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let (own, others) = anchor(finding);
    let position = own
        .map(|at| format!("file={},line={},endLine={},", property(&at.path), at.line, at.end_line));
    let others = others.into_iter().take(MAX_PLACES).map(|it| format!("\nsee {}", place(it)));
    let message = finding.full_message() + &others.collect::<String>();
    let position = position.unwrap_or_default();
    format!("::{command} {position}title={}::{}", finding.rule, data(&message))
}

/// A raw line end would let a finding's text issue commands of its own.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
