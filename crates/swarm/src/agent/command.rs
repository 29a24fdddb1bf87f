//! The `command` client: any program, with the prompt on its standard input.

use anyhow::Result;
use keelson_exec::Line;
use keelson_model::AgentProfile;
use serde_json::Value;

use super::{
    client::{Client, Event, Events, Job, Start},
    fault::{Fault, FaultKind},
};

/// `EX_TEMPFAIL` and `EX_NOPERM` of `sysexits.h`.
const RATE_LIMITED: i32 = 75;
const NOT_LOGGED_IN: i32 = 77;

#[derive(Default)]
pub(super) struct Command {
    last_line: String,
}

impl Client for Command {
    fn start(&mut self, profile: &AgentProfile, job: &Job<'_>) -> Result<Start> {
        let model = profile.model.iter().map(|it| ("KEELSON_MODEL", it.into()));
        Ok(Start { variables: model.collect(), ..Start::reading(job.prompt) })
    }

    fn read_event(&mut self, event: &Value, events: &mut Events) {
        self.read_text(&event.to_string(), events);
    }

    fn read(&mut self, (Line::Stdout(text) | Line::Stderr(text)): &Line, events: &mut Events) {
        text.clone_into(&mut self.last_line);
        self.read_text(text, events);
    }

    fn finish(&mut self, status: Option<i32>, events: &mut Events) {
        let kind = match status {
            Some(RATE_LIMITED) => FaultKind::RateLimit { until: None },
            Some(NOT_LOGGED_IN) => FaultKind::Login,
            _ => return,
        };
        events.push(Event::Fault(Fault::new(kind, &self.last_line)));
    }

    /// It reports with `keelson usage add`, so its caller knows better.
    fn has_reported_all(&self) -> bool {
        true
    }
}
