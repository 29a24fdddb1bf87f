//! Findings as a SARIF 2.1.0 log.

use keelson_model::{Finding, Location, Rule, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{anchor, place};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn log(findings: &[Finding]) -> Value {
    let rules = Rule::ALL.iter().map(|rule| {
        json!({
            "id": rule.name(),
            "fullDescription": message(rule.explanation()),
            "defaultConfiguration": { "level": level(rule.level()) },
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "keelson",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(rules),
            } },
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.iter().map(result)),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let (own, others) = anchor(finding);
    let related = others.into_iter().enumerate().map(|(id, location)| {
        let mut related = json!({ "id": id, "message": message(&place(location)) });
        // A viewer would look for another worker's lines in this checkout.
        if location.worker.is_none() {
            related["physicalLocation"] = physical(location);
        }
        related
    });
    json!({
        "ruleId": finding.rule.name(),
        "level": level(finding.severity),
        "message": message(&finding.full_message()),
        "locations": Value::from_iter(own.map(|it| json!({ "physicalLocation": physical(it) }))),
        "relatedLocations": Value::from_iter(related),
        "partialFingerprints": { "keelson/v1": finding.id },
    })
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn message(text: &str) -> Value {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\\' | '[' | ']' => escaped.push('\\'),
            '{' | '}' => escaped.push(c),
            _ => {}
        }
        escaped.push(c);
    }
    json!({ "text": escaped })
}

fn physical(location: &Location) -> Value {
    let uri = utf8_percent_encode(&location.path, ESCAPED).to_string();
    let mut region = json!({
        "startLine": location.line,
        "endLine": location.end_line,
        "startColumn": location.column,
    });
    if location.end_line == location.line && location.end_column > location.column {
        region["endColumn"] = location.end_column.into();
    }
    json!({ "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" }, "region": region })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}
