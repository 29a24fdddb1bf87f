//! Claude Code, through `--print` and its stream of JSON.

use anyhow::Result;
use keelson_engine::prices::Spend;
use keelson_model::{AgentProfile, Permissions, Timestamp, Usage};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{
    client::{Client, Event, Events, Job, Start, text, usage},
    fault::{Fault, FaultKind},
    permissions,
};

/// They would start work, or keep tasks, where Keelson cannot see it.
const RIVAL_TOOLS: &str = "CronCreate,EnterWorktree,ScheduleWakeup,TaskCreate";

#[derive(Default)]
pub(super) struct ClaudeCode {
    /// The model and the tokens so far of each reply that is being streamed, by its subagent.
    replies: FxHashMap<String, (String, Usage)>,
    /// When the plan's limit ends, once that has been reached.
    resets_at: Option<Timestamp>,
    has_result: bool,
}

impl Client for ClaudeCode {
    fn start(&mut self, profile: &AgentProfile, job: &Job<'_>) -> Result<Start> {
        let mut start = Start::reading(job.prompt);
        start.add([
            "--print",
            "--output-format=stream-json",
            "--verbose",
            "--include-partial-messages",
        ]);
        start.add([
            "--permission-prompts=none".to_owned(),
            format!("--disallowedTools={RIVAL_TOOLS}"),
        ]);
        start.repeat("--model", &profile.model);
        start.repeat("--add-dir", job.readable.iter().map(|it| it.display()));
        if profile.permissions == Permissions::All {
            start.add(["--permission-mode=bypassPermissions"]);
        } else {
            start.add(["--permission-mode=acceptEdits", "--strict-mcp-config"]);
            start.repeat(
                "--allowedTools",
                permissions::commands(profile, job).iter().map(|it| format!("Bash({it}:*)")),
            );
        }
        if job.is_in_worktree {
            let hook = |tools| json!([{ "matcher": tools, "hooks": [{ "type": "command", "command": "keelson hook claude-code || true" }] }]);
            let hooks = json!({ "PreToolUse": hook("Edit|Write"), "PostToolUse": hook("Edit|Write|Bash"), "SessionStart": hook("compact") });
            start.repeat("--settings", [json!({ "hooks": hooks })]);
        }
        Ok(start)
    }

    fn read_event(&mut self, event: &Value, events: &mut Events) {
        let blocks = event["message"]["content"].as_array().into_iter().flatten();
        match event["type"].as_str().unwrap_or_default() {
            "assistant" | "user" => blocks.filter_map(block).for_each(|it| events.push(it)),
            "stream_event" => self.count(event, events),
            "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
                self.resets_at = event["rate_limit_info"]["resetsAt"]
                    .as_u64()
                    .map(|it| Timestamp(it.saturating_mul(1000)));
            }
            "system" if event["subtype"] == "api_retry" => {
                events.push(self.fault(&event["error_status"], &text(&event["error"])));
            }
            "result" => {
                self.has_result = true;
                for (model, total) in event["modelUsage"].as_object().into_iter().flatten() {
                    let names = [
                        "inputTokens",
                        "outputTokens",
                        "cacheReadInputTokens",
                        "cacheCreationInputTokens",
                    ];
                    events.raise_usage(Spend {
                        model: plain(model),
                        usage: usage(names.map(|it| &total[it])),
                        is_sum: true,
                        client_usd: None,
                    });
                }
                if event["is_error"] == true {
                    events.push(self.fault(&event["api_error_status"], &text(&event["result"])));
                }
            }
            _ => {}
        }
    }

    fn has_reported_all(&self) -> bool {
        self.has_result
    }
}

impl ClaudeCode {
    /// A reply's opening has its input, and its end the true output. It is priced as one request.
    fn count(&mut self, event: &Value, events: &mut Events) {
        let (speaker, event) = (event["parent_tool_use_id"].to_string(), &event["event"]);
        let names = [
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
        ];
        if event["type"] == "message_start" {
            let message = &event["message"];
            self.replies.insert(
                speaker,
                (plain(&text(&message["model"])), usage(names.map(|it| &message["usage"][it]))),
            );
        } else if event["type"] == "message_delta"
            && let Some((model, mut total)) = self.replies.remove(&speaker)
        {
            total += usage(names.map(|it| &event["usage"][it])).since(total);
            events.add_usage(Spend { model, usage: total, ..Spend::default() });
        }
    }

    fn fault(&self, status: &Value, message: &str) -> Event {
        let fault = Fault::of(status.as_u64(), message);
        Event::Fault(match self.resets_at {
            until @ Some(_) if !fault.is_fatal() => {
                Fault { kind: FaultKind::RateLimit { until }, ..fault }
            }
            _ => fault,
        })
    }
}

fn block(block: &Value) -> Option<Event> {
    match block["type"].as_str()? {
        "text" => Some(Event::Said(text(block))),
        "tool_use" => Some(Event::call(&block["name"], &block["input"])),
        "tool_result" => Some(Event::Saw(text(block))),
        _ => None,
    }
}

/// Without a suffix such as `[1m]`, which only the totals have.
fn plain(model: &str) -> String {
    model.split('[').next().unwrap_or(model).to_owned()
}
