//! Any agent that speaks version 1 of the Agent Client Protocol. One prompt takes four calls.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use keelson_engine::prices::Spend;
use keelson_model::{AgentProfile, Permissions, Usage, Usd};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{
    client::{Client, Event, Events, Job, Start, text, usage, without_cache},
    fault::{Fault, FaultKind},
    permissions,
};

const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

pub(super) struct Acp {
    prompt: String,
    /// Its own first.
    folders: Vec<PathBuf>,
    model: Option<String>,
    /// Nothing if it may do anything.
    allowed: Option<Vec<String>>,
    mcp_servers: Vec<Value>,
    has_begun: bool,
    session: Value,
    /// Each tool call as it is known so far, since an update has only what changed.
    calls: FxHashMap<String, Value>,
    words: String,
    cost: Option<Usd>,
    has_usage: bool,
}

impl Acp {
    pub(super) fn new(profile: &AgentProfile, job: &Job<'_>) -> Acp {
        let own =
            job.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let variables = own
            .filter(|it| it.0.starts_with("KEELSON_"))
            .map(|(name, value)| json!({ "name": name, "value": value }));
        let server = json!({ "name": "keelson", "command": keelson_exec::own_binary().ok(), "args": ["mcp"], "env": Vec::from_iter(variables) });
        Acp {
            prompt: job.prompt.to_owned(),
            folders: [&[job.folder.to_owned()], job.readable].concat(),
            model: profile.model.clone(),
            allowed: (profile.permissions == Permissions::Edit)
                .then(|| permissions::commands(profile, job)),
            mcp_servers: Vec::from_iter(job.is_in_worktree.then_some(server)),
            has_begun: false,
            session: Value::Null,
            calls: FxHashMap::default(),
            words: String::new(),
            cost: None,
            has_usage: false,
        }
    }

    /// Each request's id is its method.
    fn follow(&mut self, method: &str, result: &Value, events: &mut Events) {
        match method {
            "initialize" => request(
                "session/new",
                json!({ "cwd": self.folders[0], "mcpServers": self.mcp_servers }),
                events,
            ),
            "session/new" => {
                self.session = result["sessionId"].clone();
                let option = result["configOptions"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .find(|it| it["category"] == "model");
                if let Some((option, model)) = option.zip(self.model.as_ref()) {
                    let choice = json!({ "sessionId": self.session, "configId": option["id"], "value": model });
                    return request("session/set_config_option", choice, events);
                }
                let current =
                    option.map_or(&result["models"]["currentModelId"], |it| &it["currentValue"]);
                self.model = self.model.take().or(current.as_str().map(str::to_owned));
                self.follow("session/set_config_option", result, events);
            }
            "session/set_config_option" => {
                let prompt = json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": self.prompt }] });
                request("session/prompt", prompt, events);
            }
            _ => {
                self.count(&result["usage"], events);
                events.is_finished = true;
            }
        }
    }

    /// Agents disagree on whether input includes the cache, and output the thinking. The total shows what
    /// this one means, and where it does not, the higher count is taken.
    fn count(&mut self, counts: &Value, events: &mut Events) {
        let names = ["inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens"];
        let (given, total) = (usage(names.map(|it| &counts[it])), counts["totalTokens"].as_u64());
        let thinking =
            Usage { output: counts["thoughtTokens"].as_u64().unwrap_or(0), ..Usage::default() };
        let (has_cache, beyond) = (
            without_cache(given) != given,
            total.map(|it| it.saturating_sub(given.input).saturating_sub(given.output)),
        );
        let mut usage = if beyond == Some(0) || beyond == Some(thinking.output) {
            without_cache(given)
        } else {
            given
        };
        if !has_cache || total != Some(given.total()) {
            usage += thinking;
        }
        self.has_usage = usage.total() > 0;
        let model = self.model.clone().unwrap_or_else(|| "acp".to_owned());
        events.add_usage(Spend { model, usage, is_sum: true, client_usd: self.cost });
    }

    fn update(&mut self, update: &Value, events: &mut Events) {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => self.words += &text(&update["content"]),
            "usage_update" if update["cost"]["currency"] == "USD" => {
                self.cost = update["cost"]["amount"]
                    .as_f64()
                    .filter(|&it| it > 0.0)
                    .and_then(|it| it.try_into().ok());
            }
            "tool_call" | "tool_call_update" => {
                let call = self.merge(update);
                if matches!(update["status"].as_str(), Some("completed" | "failed")) {
                    self.flush(events);
                    events.push(Event::call(&call["title"], &call["rawInput"]));
                    events.push(Event::Saw(text(&call["content"])));
                    self.calls.remove(&text(&update["toolCallId"]));
                }
            }
            _ => {}
        }
    }

    fn merge(&mut self, update: &Value) -> Value {
        let call = self.calls.entry(text(&update["toolCallId"])).or_default();
        for (key, value) in update.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
            call[key] = value.clone();
        }
        call.clone()
    }

    fn decide(&mut self, request: &Value, events: &mut Events) -> Value {
        let call = self.merge(&request["toolCall"]);
        let is_allowed = self.allowed.as_ref().is_none_or(|commands| self.permits(commands, &call));
        if !is_allowed {
            events.push(Event::Saw(format!("Keelson did not permit: {}", text(&call["title"]))));
        }
        let wanted = if is_allowed { "allow_once" } else { "reject_once" };
        match request["options"].as_array().into_iter().flatten().find(|it| it["kind"] == wanted) {
            Some(option) => {
                json!({ "outcome": { "outcome": "selected", "optionId": option["optionId"] } })
            }
            None => json!({ "outcome": { "outcome": "cancelled" } }),
        }
    }

    fn permits(&self, commands: &[String], call: &Value) -> bool {
        let paths = Vec::from_iter(
            call["locations"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|it| self.folders[0].join(text(&it["path"]))),
        );
        let are_inside = |folders: &[PathBuf]| {
            let is_plain = |path: &Path| path.components().all(|it| it != Component::ParentDir);
            paths.iter().all(|path| is_plain(path) && folders.iter().any(|it| path.starts_with(it)))
        };
        let title = text(&call["title"]);
        match call["kind"].as_str().unwrap_or_default() {
            "read" | "search" | "think" => are_inside(&self.folders),
            "edit" | "move" | "delete" => !paths.is_empty() && are_inside(&self.folders[..1]),
            "execute" => match &call["rawInput"]["command"] {
                // As in `["bash", "-lc", LINE]`.
                Value::Array(words) if words.len() == 3 && text(&words[1]).ends_with('c') => {
                    permissions::allows(commands, &text(&words[2]))
                }
                Value::Null => permissions::allows(commands, &title),
                command => permissions::allows(commands, &text(command)),
            },
            _ => title.contains("keelson") && call["kind"] != "fetch",
        }
    }

    fn flush(&mut self, events: &mut Events) {
        if !self.words.is_empty() {
            events.push(Event::Said(std::mem::take(&mut self.words)));
        }
    }
}

impl Client for Acp {
    fn start(&mut self, _: &AgentProfile, _: &Job<'_>) -> Result<Start> {
        Ok(Start::default())
    }

    fn poll(&mut self, events: &mut Events) {
        if !std::mem::replace(&mut self.has_begun, true) {
            request(
                "initialize",
                json!({ "protocolVersion": 1, "clientCapabilities": {} }),
                events,
            );
        }
    }

    fn read_event(&mut self, message: &Value, events: &mut Events) {
        let (id, parameters, error) = (&message["id"], &message["params"], &message["error"]);
        let reply = |key: &str, value: Value, events: &mut Events| {
            events.replies.push(json!({ "jsonrpc": "2.0", "id": id, key: value }).to_string());
        };
        match message["method"].as_str() {
            Some("session/update") => self.update(&parameters["update"], events),
            Some("session/request_permission") => {
                reply("result", self.decide(parameters, events), events)
            }
            Some(_) if id.is_null() => {}
            Some(_) => reply(
                "error",
                json!({ "code": METHOD_NOT_FOUND, "message": "not offered" }),
                events,
            ),
            None if error.is_null() => self.follow(&text(id), &message["result"], events),
            None => {
                let words = format!(
                    "{} {}",
                    text(error),
                    error.get("data").map(Value::to_string).unwrap_or_default()
                );
                events.push(Event::Fault(match error["code"].as_i64() {
                    Some(AUTH_REQUIRED) => Fault::new(FaultKind::Login, &words),
                    _ if id == "session/set_config_option" => {
                        Fault::new(FaultKind::UnknownModel, &words)
                    }
                    _ => Fault::of(error["code"].as_u64(), &words),
                }));
                events.is_finished = true;
            }
        }
    }

    fn finish(&mut self, _: Option<i32>, events: &mut Events) {
        self.flush(events);
    }

    fn has_reported_all(&self) -> bool {
        self.has_usage
    }
}

fn request(method: &str, parameters: Value, events: &mut Events) {
    events.replies.push(
        json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": parameters })
            .to_string(),
    );
}
