//! `keelson explain`: the long form of a finding's rule or an error's code.

use std::process::ExitCode;

use anyhow::{Result, bail};
use keelson_model::{ErrorCode, ErrorKind, Explanation, Rule};
use serde::Serialize;

use crate::{output::Output, render};

#[derive(Serialize)]
struct Topic {
    name: &'static str,
    kind: Kind,
    /// A rule's default level, or what an error does to the command.
    level: &'static str,
    summary: String,
    text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Rule,
    Error,
}

#[derive(Serialize)]
struct Topics {
    topics: Vec<Topic>,
}

pub(crate) fn run(name: Option<&str>, output: Output) -> Result<ExitCode> {
    let mut topics = all();
    let Some(name) = name else { return output.reply(Topics { topics }, index) };
    let wanted = normalized(name);
    match topics.iter().position(|topic| topic.name == wanted) {
        Some(at) => output.reply(topics.swap_remove(at), page),
        None => {
            let nearest = keelson_records::nearest(&wanted, topics.iter().map(|topic| topic.name));
            let hint = nearest.first().map(|name| format!(" did you mean `{name}`?"));
            bail!(
                "there is no rule or error code `{name}`;{} `keelson explain` lists them all",
                hint.unwrap_or_default()
            )
        }
    }
}

fn all() -> Vec<Topic> {
    let topic = |name, kind, level, explanation: Explanation| Topic {
        name,
        kind,
        level,
        summary: explanation.summary(),
        text: explanation.to_string(),
    };
    let rules = Rule::ALL
        .iter()
        .map(|rule| topic(rule.name(), Kind::Rule, rule.level().as_str(), rule.explanation()));
    let errors = ErrorCode::ALL.iter().map(|code| {
        let level = if code.kind() == ErrorKind::Refused { "refused" } else { "failed" };
        topic(code.name(), Kind::Error, level, code.explanation())
    });
    rules.chain(errors).collect()
}

/// People paste `error[stale-link]:`, and spell names as lints are spelt.
fn normalized(name: &str) -> String {
    let inside = name.split(['[', ']']).nth(1).unwrap_or(name);
    inside.trim().to_lowercase().replace('_', "-")
}

fn page(topic: &Topic) -> String {
    let Topic { name, level, text, .. } = topic;
    match topic.kind {
        Kind::Rule => format!("{name}: a rule, at the level `{level}` by default\n\n{text}"),
        Kind::Error => format!("{name}: an error code\n\n{text}"),
    }
}

fn index(Topics { topics }: &Topics) -> String {
    let table = |kind| {
        let topics = topics.iter().filter(|topic| topic.kind == kind);
        render::table(topics.map(|topic| [format!("  {}", topic.name), topic.summary.clone()]))
    };
    format!(
        "Rules:\n{}\nError codes:\n{}\n{}",
        table(Kind::Rule),
        table(Kind::Error),
        render::explain_hint("NAME")
    )
}
