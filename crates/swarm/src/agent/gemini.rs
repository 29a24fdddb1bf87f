//! Gemini CLI, through its stream of JSON. It reports its tokens only at its end.

use std::io::Write;

use anyhow::Result;
use keelson_engine::prices::Spend;
use keelson_model::{AgentProfile, Permissions, Usage};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{
    client::{Client, Event, Events, Job, Start, text, usage, without_cache},
    fault::{Fault, FaultKind},
    permissions,
};

const NOT_LOGGED_IN: i32 = 41;

#[derive(Default)]
pub(super) struct Gemini {
    /// A reply comes in pieces.
    words: String,
    error: Option<String>,
    /// The error's status is on the standard error, which may be read before it or after.
    last_complaint: String,
    has_result: bool,
    policy: Option<NamedTempFile>,
}

impl Client for Gemini {
    fn start(&mut self, profile: &AgentProfile, job: &Job<'_>) -> Result<Start> {
        let mut start = Start::reading(job.prompt);
        start.add(["--output-format=stream-json", "--skip-trust"]);
        start.repeat("--model", &profile.model);
        start.repeat("--include-directories", job.readable.iter().map(|it| it.display()));
        if profile.permissions == Permissions::All {
            start.add(["--approval-mode=yolo"]);
        } else {
            start.add(["--approval-mode=auto_edit"]);
            // This JSON is also TOML. Its `--allowed-tools` would refuse every redirection.
            let prefixes = json!(permissions::commands(profile, job));
            let rule = format!(
                "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = {prefixes}\ndecision = 'allow'\npriority = 100\nallowRedirection = true\n"
            );
            let policy = self.policy.insert(NamedTempFile::with_suffix(".toml")?);
            policy.write_all(rule.as_bytes())?;
            start.repeat("--policy", [policy.path().display()]);
        }
        Ok(start)
    }

    fn read_event(&mut self, event: &Value, events: &mut Events) {
        if event["type"] == "message" {
            self.words.extend((event["role"] == "assistant").then(|| text(event)));
            return;
        }
        self.flush(events);
        match event["type"].as_str().unwrap_or_default() {
            "tool_use" => events.push(Event::call(&event["tool_name"], &event["parameters"])),
            "tool_result" => {
                events.push(Event::Saw(text(&event["output"]) + &text(&event["error"])))
            }
            "error" => events.push(Event::Saw(text(event))),
            "result" => {
                self.has_result = true;
                for (model, stats) in event["stats"]["models"].as_object().into_iter().flatten() {
                    let counts =
                        usage(["input_tokens", "output_tokens", "cached", ""].map(|it| &stats[it]));
                    // Thinking is only in the total.
                    let output = stats["total_tokens"]
                        .as_u64()
                        .unwrap_or(0)
                        .saturating_sub(counts.input)
                        .max(counts.output);
                    let usage = without_cache(Usage { output, ..counts });
                    events.raise_usage(Spend {
                        model: model.clone(),
                        usage,
                        is_sum: true,
                        client_usd: None,
                    });
                }
                self.error = (event["status"] == "error").then(|| text(&event["error"]));
            }
            _ => {}
        }
    }

    /// While it retries, it says so only on its standard error.
    fn read_text(&mut self, text: &str, events: &mut Events) {
        if text.starts_with("Attempt ") && text.contains("failed") {
            events.push(Event::Fault(Fault::new(FaultKind::RateLimit { until: None }, text)));
        } else if text.trim_start().starts_with("status: ")
            || text.trim_start().starts_with("code: ")
        {
            text.trim().clone_into(&mut self.last_complaint);
        } else if !text.trim_start().starts_with("at ") {
            events.push(Event::Said(text.to_owned()));
        }
    }

    fn finish(&mut self, status: Option<i32>, events: &mut Events) {
        self.flush(events);
        if let Some(error) = &self.error {
            events.push(Event::Fault(Fault::of(None, &format!("{error} {}", self.last_complaint))));
        }
        if status == Some(NOT_LOGGED_IN) {
            events
                .push(Event::Fault(Fault::new(FaultKind::Login, "it has no way to authenticate")));
        }
    }

    fn has_reported_all(&self) -> bool {
        self.has_result
    }
}

impl Gemini {
    fn flush(&mut self, events: &mut Events) {
        if !self.words.is_empty() {
            events.push(Event::Said(std::mem::take(&mut self.words)));
        }
    }
}

#[cfg(test)]
mod tests {
    use keelson_exec::Line;

    use super::*;

    #[test]
    fn an_error_gets_its_status_whichever_is_read_first() {
        let result = json!({ "type": "result", "status": "error", "error": { "message": "No" } });
        let lines = [Line::Stdout(result.to_string()), Line::Stderr("  status: 401".to_owned())];
        for order in [[0, 1], [1, 0]] {
            let (mut gemini, mut events) = (Gemini::default(), Events::default());
            order.iter().for_each(|&at| gemini.read(&lines[at], &mut events));
            gemini.finish(Some(1), &mut events);
            let is_login = |it| matches!(it, Event::Fault(Fault { kind: FaultKind::Login, .. }));
            assert!(events.take().into_iter().any(is_login), "{order:?}");
        }
    }
}
