//! The page's templates, and the filters that they use.

use anyhow::Result;
use keelson_model::{Charge, Timestamp, Usd};
use minijinja::{
    Environment, Value,
    value::{Kwargs, ViaDeserialize},
};

use crate::{html, render};

macro_rules! files {
    ($($name:literal,)+) => {
        [$(($name, include_str!(concat!("templates/", $name)))),+]
    };
}

const FILES: [(&str, &str); 17] = files![
    "agent.html",
    "agents.html",
    "code.html",
    "cost.html",
    "diff.html",
    "error.html",
    "frame.html",
    "landing-diff.html",
    "landing.html",
    "needs.html",
    "new-task.html",
    "overview.html",
    "page.css",
    "parts.html",
    "review.html",
    "task.html",
    "tasks.html",
];

pub(super) fn all(repository: &str, token: &str) -> Result<Environment<'static>> {
    let mut templates = html::templates()?;
    FILES.into_iter().try_for_each(|(name, text)| templates.add_template(name, text))?;
    templates.add_global("repository", repository);
    templates.add_global("token", token);
    let token = token.to_owned();
    templates.add_function("link", move |path: &str, fields: Kwargs| link(path, &token, &fields));
    templates.add_filter("ago", |at: u64, now: u64| {
        Timestamp(now).distance_from(Timestamp(at.min(now)))
    });
    templates.add_filter("dollars", |usd: Option<f64>| {
        usd.and_then(|it| Usd::try_from(it).ok()).map_or("unknown".to_owned(), |it| it.to_string())
    });
    templates.add_filter("tokens", |charge: ViaDeserialize<Charge>| charge.usage.total());
    templates.add_filter("cost", |charge: ViaDeserialize<Option<Charge>>| {
        charge.0.map(render::spending::charge).unwrap_or_default()
    });
    templates.add_filter("grouped", grouped);
    templates.add_filter("clipped", |text: &str, length: usize| {
        format!("{text:.length$}{}", if text.chars().nth(length).is_some() { "…" } else { "" })
    });
    // Characters that reorder or hide text would let a diff show other code than it has.
    templates.add_filter("printable", |text: &str| render::printable(text));
    Ok(templates)
}

/// An address of the dashboard's. A field with no value is left out.
fn link(path: &str, token: &str, fields: &Kwargs) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for name in fields.args() {
        if let Some(value) = fields.get::<Value>(name).ok().filter(Value::is_true) {
            query.append_pair(name, &value.to_string());
        }
    }
    format!("{path}?{}", query.append_pair("token", token).finish())
}

/// As in 1,234,567.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
