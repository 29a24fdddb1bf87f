//! OpenCode, through `run --format json`.

use std::time::Duration;

use anyhow::{Context, Result};
use keelson_engine::prices::Spend;
use keelson_exec::{Deadline, Process};
use keelson_model::{AgentProfile, Permissions, Usage};
use serde_json::{Map, Value, json};

use super::{
    client::{Client, Event, Events, Job, Start, text, usage},
    fault::{Fault, FaultKind},
    permissions, programs,
};

const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

#[derive(Default)]
pub(super) struct OpenCode {
    model: String,
    is_in_step: bool,
}

impl Client for OpenCode {
    fn start(&mut self, profile: &AgentProfile, job: &Job<'_>) -> Result<Start> {
        self.model = profile.model.clone().unwrap_or_else(|| "opencode".to_owned());
        let mut start = Start::reading(job.prompt);
        // With no title it asks a model for one, and does not count that.
        start.add(["run", "--format=json", "--title=Keelson", "--print-logs"]);
        // Version 2 would otherwise leave the work to a service that outlives it.
        start.add(if is_version_1(profile, job)? {
            &["--log-level=ERROR"][..]
        } else {
            &["--log-level=error", "--standalone"]
        });
        start.repeat("--model", &profile.model);
        if profile.permissions == Permissions::All {
            start.add(["--auto"]);
            return Ok(start);
        }
        let only = |patterns: Vec<String>| {
            let allowed = patterns.into_iter().map(|it| (it, json!("allow")));
            Value::Object([("*".to_owned(), json!("deny"))].into_iter().chain(allowed).collect())
        };
        let commands =
            permissions::commands(profile, job).into_iter().flat_map(|it| [format!("{it} *"), it]);
        let folders = job.readable.iter().map(|it| format!("{}/*", it.display()));
        let given = job
            .variables
            .iter()
            .find(|it| it.0 == SETTINGS)
            .map(|it| serde_json::from_str::<Map<_, _>>(&it.1.to_string_lossy()));
        let mut settings = given
            .transpose()
            .with_context(|| format!("{SETTINGS} is not a JSON object"))?
            .unwrap_or_default();
        let permission = json!({ "edit": "allow", "bash": only(commands.collect()), "external_directory": only(folders.collect()) });
        settings.insert("permission".to_owned(), permission);
        start.variables.push((SETTINGS, Value::Object(settings).to_string().into()));
        Ok(start)
    }

    fn read_event(&mut self, event: &Value, events: &mut Events) {
        let part = &event["part"];
        match event["type"].as_str().unwrap_or_default() {
            "step_start" => self.is_in_step = true,
            "text" => events.push(Event::Said(text(part))),
            "tool_use" => {
                events.push(Event::call(&part["tool"], &part["state"]["input"]));
                events.push(Event::Saw(
                    text(&part["state"]["output"]) + &text(&part["state"]["error"]),
                ));
            }
            "step_finish" => {
                let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
                let mut usage =
                    usage([&tokens["input"], &tokens["output"], &cache["read"], &cache["write"]]);
                usage +=
                    Usage { output: tokens["reasoning"].as_u64().unwrap_or(0), ..Usage::default() };
                // It gives no cost as zero.
                let client_usd =
                    part["cost"].as_f64().filter(|&it| it > 0.0).and_then(|it| it.try_into().ok());
                events.add_usage(Spend {
                    model: self.model.clone(),
                    usage,
                    is_sum: false,
                    client_usd,
                });
                self.is_in_step = false;
            }
            "error" => {
                let error = event["error"].get("data").unwrap_or(&event["error"]);
                let status = error["statusCode"].as_u64().or(error["status"].as_u64());
                events.push(Event::Fault(Fault::of(status, &text(error))));
            }
            _ => {}
        }
    }

    /// While it retries, only its log says so.
    fn read_text(&mut self, text: &str, events: &mut Events) {
        let fault = Fault::of(None, text);
        let is_retry =
            text.contains("stream error") && matches!(fault.kind, FaultKind::RateLimit { .. });
        events.push(if is_retry { Event::Fault(fault) } else { Event::Said(text.to_owned()) });
    }

    fn has_reported_all(&self) -> bool {
        !self.is_in_step
    }
}

fn is_version_1(profile: &AgentProfile, job: &Job<'_>) -> Result<bool> {
    let words = [profile.launcher.clone(), programs::command_of(profile)].concat();
    let process = Process::new(&words[0], job.folder).args(&words[1..]).args(["--version"]);
    let printed = process
        .only_env(job.variables.iter().cloned())
        .run(&Deadline::after(Duration::from_mins(2)))?
        .stdout;
    Ok(String::from_utf8_lossy(&printed)
        .trim_start_matches(|c: char| !c.is_ascii_digit())
        .starts_with("1."))
}
