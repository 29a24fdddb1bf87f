//! Findings as a SARIF 2.1.0 log, within what GitHub's code scanning accepts.

use keelson_model::{Config, Finding, Location, Rule, Severity, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{anchor, place};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// GitHub rejects a whole log that has more in one run, or in one result.
const MAX_RESULTS: usize = 25_000;
const MAX_RELATED: usize = 100;
const MAX_NAMED: usize = 20;

pub(crate) fn log(findings: &[Finding], problems: &[String]) -> Value {
    let rules = Rule::ALL.iter().map(|rule| {
        json!({
            "id": rule.name(),
            "shortDescription": message(&rule.explanation().summary()),
            "fullDescription": message(&rule.explanation().summary()),
            "help": message(&rule.explanation().to_string()),
            "defaultConfiguration": { "level": level(rule.level()) },
        })
    });
    let notifications =
        problems.iter().map(|it| json!({ "level": "warning", "message": message(it) }));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "keelson",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(rules),
            } },
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": Value::from_iter(notifications),
            }],
            "columnKind": "unicodeCodePoints",
            "results": Value::from_iter(findings.iter().take(MAX_RESULTS).map(result)),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let (own, others) = anchor(finding);
    // A viewer would look for another worker's lines in this checkout, so those are only named.
    let (here, elsewhere): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|it| it.worker.is_none());
    let related = here.into_iter().take(MAX_RELATED).enumerate().map(|(id, location)| {
        json!({ "id": id, "message": message(&place(location)), "physicalLocation": physical(location) })
    });
    let named = elsewhere.iter().take(MAX_NAMED).map(|it| format!("\nsee {}", place(it)));
    // GitHub wants a place for every result.
    let path = elsewhere.first().map_or(Config::FILE_NAME.into(), |it| it.path.clone());
    let own = own.cloned().unwrap_or_else(|| Location::new(path, Span::default()));
    json!({
        "ruleId": finding.rule.name(),
        "level": level(finding.severity),
        "message": message(&(finding.full_message() + &named.collect::<String>())),
        "locations": [{ "physicalLocation": physical(&own) }],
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
    // An `endColumn` of 1 on the line after takes in the whole of the last line.
    let (end_line, end_column) =
        match location.end_line == location.line && location.end_column > location.column {
            true => (location.line, location.end_column),
            false => (location.end_line + 1, 1),
        };
    let region = json!({
        "startLine": location.line,
        "startColumn": location.column,
        "endLine": end_line,
        "endColumn": end_column,
    });
    json!({ "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" }, "region": region })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

#[cfg(test)]
mod tests {
    use std::{path::Path, time::Duration};

    use keelson_exec::{Deadline, Process};

    use super::*;

    /// Each rule with no place, with places here and elsewhere, and with only another worker's.
    fn every_rule() -> Value {
        let here = Location::new("src/a b.rs".into(), Span::default());
        let elsewhere = Location { worker: Some("log".to_owned()), ..here.clone() };
        let places = [vec![], vec![elsewhere.clone(), here.clone(), here], vec![elsewhere]];
        let of =
            |&rule| places.clone().map(|it| Finding::new(rule, &[], "A [b] {c}".to_owned(), it));
        log(&Vec::from_iter(Rule::ALL.iter().flat_map(of)), &["cannot read `a.rs`".to_owned()])
    }

    #[test]
    fn every_rule_has_what_github_requires() {
        let run = &every_rule()["runs"][0];
        let all = |list: &Value| list.as_array().unwrap().clone();
        for rule in all(&run["tool"]["driver"]["rules"]) {
            for field in ["shortDescription", "fullDescription", "help"] {
                assert!(
                    (1..=1024).contains(&rule[field]["text"].as_str().unwrap().len()),
                    "{rule}"
                );
            }
        }
        for result in all(&run["results"]) {
            assert_eq!(all(&result["locations"]).len(), 1, "{result}");
            for place in [all(&result["locations"]), all(&result["relatedLocations"])].concat() {
                let physical = &place["physicalLocation"];
                assert!(
                    physical["artifactLocation"]["uri"].as_str().is_some_and(|it| !it.is_empty())
                );
                for field in ["startLine", "startColumn", "endLine", "endColumn"] {
                    assert!(physical["region"][field].as_u64() >= Some(1), "{result}");
                }
            }
        }
    }

    #[test]
    #[ignore = "needs the schema from npm"]
    fn every_rule_passes_the_schema() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/mcp");
        let validate = |log: &Value| {
            let node = Process::new("node", &folder)
                .args(["validate-sarif.js"])
                .input(log.to_string().into());
            node.run(&Deadline::after(Duration::from_secs(90))).unwrap()
        };
        let mut log = every_rule();
        let output = validate(&log);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        log["runs"][0]["results"][0]["level"] = "grave".into();
        assert!(!validate(&log).status.success());
    }
}
