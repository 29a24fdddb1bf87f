//! Codex, through `exec --json`. Its model and its running totals are only in its session's file.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_engine::prices::Spend;
use keelson_model::{AgentProfile, Permissions};
use serde_json::{Value, json};

use super::{
    client::{Client, Event, Events, Job, Start, text, usage, without_cache},
    fault::Fault,
};

#[derive(Default)]
pub(super) struct Codex {
    model: String,
    sessions: PathBuf,
    thread: Option<String>,
    /// With the start of a line that is still being written.
    session: Option<(BufReader<File>, Vec<u8>)>,
    has_completed: bool,
}

impl Client for Codex {
    fn start(&mut self, profile: &AgentProfile, job: &Job<'_>) -> Result<Start> {
        let variable = |name: &str| {
            job.variables.iter().find(|it| it.0 == name).map(|it| PathBuf::from(&it.1))
        };
        let home = variable("CODEX_HOME").or_else(|| Some(variable("HOME")?.join(".codex")));
        self.sessions = home.unwrap_or_default().join("sessions");
        self.model = profile.model.clone().unwrap_or_else(|| "codex".to_owned());

        let mut start = Start::reading(job.prompt);
        start.add(["exec", "--json", "--skip-git-repo-check"]);
        start.repeat("--model", &profile.model);
        if profile.permissions == Permissions::All {
            start.add(["--dangerously-bypass-approvals-and-sandbox"]);
        } else {
            start.add(["--sandbox=workspace-write"]);
            start.repeat("--add-dir", job.writable.iter().map(|it| it.display()));
        }
        if job.is_in_worktree {
            // The server gets only the variables that are named. This JSON is also TOML.
            let names = job.variables.iter().filter_map(|it| it.0.to_str());
            let is_needed = |name: &&str| {
                ["CARGO_", "KEELSON_", "PG", "RUSTUP_", "SSL_"]
                    .iter()
                    .any(|it| name.starts_with(it))
            };
            let settings = [
                ("command", json!("keelson")),
                ("args", json!(["mcp"])),
                ("env_vars", json!(Vec::from_iter(names.filter(is_needed)))),
                ("default_tools_approval_mode", json!("approve")),
            ];
            start.repeat(
                "--config",
                settings.map(|(key, value)| format!("mcp_servers.keelson.{key}={value}")),
            );
        }
        Ok(start)
    }

    fn read_event(&mut self, event: &Value, events: &mut Events) {
        let item = &event["item"];
        match (
            event["type"].as_str().unwrap_or_default(),
            item["type"].as_str().unwrap_or_default(),
        ) {
            ("thread.started", _) => self.thread = event["thread_id"].as_str().map(str::to_owned),
            ("item.started", "command_execution") => events.push(Event::call(&Value::Null, item)),
            ("item.started", "mcp_tool_call") => {
                events.push(Event::call(&item["tool"], &item["arguments"]))
            }
            ("item.completed", "command_execution") => {
                events.push(Event::Saw(text(&item["aggregated_output"])))
            }
            ("item.completed", "mcp_tool_call") => {
                events.push(Event::Saw(text(&item["result"]) + &text(&item["error"])))
            }
            ("item.completed", "file_change") => {
                events.push(Event::call(&item["type"], &item["changes"]))
            }
            ("item.completed", "agent_message") => events.push(Event::Said(text(item))),
            ("item.completed", "error") => events.push(Event::Saw(text(item))),
            ("error", _) => events.push(Event::Fault(Fault::of(None, &text(event)))),
            ("turn.failed", _) => {
                events.push(Event::Fault(Fault::of(None, &text(&event["error"]))))
            }
            ("turn.completed", _) => {
                self.poll(events);
                self.raise(&event["usage"], true, events);
                self.has_completed = true;
            }
            _ => {}
        }
    }

    fn poll(&mut self, events: &mut Events) {
        if self.session.is_none() {
            let path = self.thread.as_ref().and_then(|thread| session_file(&self.sessions, thread));
            self.session =
                path.and_then(|it| File::open(it).ok()).map(|it| (BufReader::new(it), Vec::new()));
        }
        while let Some((file, line)) = &mut self.session
            && file.read_until(b'\n', line).is_ok()
            && line.ends_with(b"\n")
        {
            let entry = serde_json::from_slice::<Value>(&std::mem::take(line)).unwrap_or_default();
            let payload = &entry["payload"];
            match payload["model"].as_str().filter(|_| entry["type"] == "turn_context") {
                Some(model) => model.clone_into(&mut self.model),
                None => self.raise(&payload["info"]["total_token_usage"], false, events),
            }
        }
    }

    fn finish(&mut self, _: Option<i32>, events: &mut Events) {
        self.poll(events);
    }

    fn has_reported_all(&self) -> bool {
        self.has_completed
    }
}

impl Codex {
    fn raise(&self, total: &Value, is_sum: bool, events: &mut Events) {
        let names =
            ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
        let usage = without_cache(usage(names.map(|it| &total[it])));
        events.raise_usage(Spend { model: self.model.clone(), usage, is_sum, client_usd: None });
    }
}

/// It is in the folder of the latest year, month and day.
fn session_file(sessions: &Path, thread: &str) -> Option<PathBuf> {
    let entries = |folder: &Path| Some(fs::read_dir(folder).ok()?.flatten().map(|it| it.path()));
    let day = (0..3).try_fold(sessions.to_owned(), |folder, _| {
        entries(&folder)?.filter(|it| it.is_dir()).max()
    })?;
    entries(&day)?.find(|path| path.to_string_lossy().ends_with(&format!("{thread}.jsonl")))
}
