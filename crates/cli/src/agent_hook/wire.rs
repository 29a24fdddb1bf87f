//! The JSON that clients send their hooks, and expect back.
//!
//! Codex speaks as Claude Code does, and rejects any field that it does not know. Cursor has its
//! own names, and also runs Claude Code's hooks. Gemini CLI has its own names for events and tools.
//! OpenCode's plugin speaks as Claude Code does.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_records::split_byte_order_mark;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::Client;

const EDITING_TOOLS: [&str; 7] =
    ["Edit", "MultiEdit", "Write", "StrReplace", "Delete", "write_file", "replace"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
pub(crate) const CURSOR_PASSES: &str = r#"{"permission":"allow"}"#;

pub(super) struct Event {
    /// Nothing for one that needs no answer.
    pub(super) kind: Option<EventKind>,
    /// A subagent has a context of its own, and so is a session of its own.
    pub(super) session: String,
    pub(super) directory: Option<PathBuf>,
    /// Those that the tool writes, as absolute paths.
    pub(super) files: Vec<PathBuf>,
    pub(super) name: String,
    pub(super) transcript: Option<PathBuf>,
    /// The one whose replies it takes.
    client: Client,
}

pub(super) enum EventKind {
    Start { source: String },
    BeforeEdit,
    AfterTool,
    Stop { is_subagent: bool },
}

#[derive(Deserialize)]
struct Input {
    hook_event_name: String,
    session_id: Option<String>,
    agent_id: Option<String>,
    cwd: Option<PathBuf>,
    source: Option<String>,
    transcript_path: Option<PathBuf>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    stop_hook_active: Option<bool>,
    // The rest are Cursor's.
    cursor_version: Option<String>,
    conversation_id: Option<String>,
    workspace_roots: Option<Vec<PathBuf>>,
    status: Option<String>,
}

impl Event {
    pub(super) fn parse(client: Client, json: &str) -> Result<Event> {
        let input: Input = serde_json::from_str(split_byte_order_mark(json).1)?;
        let roots = input.workspace_roots.iter().flatten();
        let named = input.cwd.iter().chain(roots).find(|it| it.is_absolute()).cloned();
        let directory = named.or_else(|| env::current_dir().ok());
        let from = directory.as_deref().unwrap_or(Path::new("/"));
        let files: Vec<_> = input.files().into_iter().map(|it| from.join(it)).collect();
        let may_go_on = input.stop_hook_active != Some(true)
            && input.status.as_deref().is_none_or(|it| it == "completed");
        let kind = match &*input.hook_event_name.to_ascii_lowercase() {
            "sessionstart" | "subagentstart" => {
                Some(EventKind::Start { source: input.source.unwrap_or_default() })
            }
            "pretooluse" | "beforetool" if !files.is_empty() => Some(EventKind::BeforeEdit),
            "posttooluse" | "posttoolusefailure" | "aftertool" => Some(EventKind::AfterTool),
            "stop" | "afteragent" if may_go_on => Some(EventKind::Stop { is_subagent: false }),
            "subagentstop" if may_go_on && input.agent_id.is_some() => {
                Some(EventKind::Stop { is_subagent: true })
            }
            _ => None,
        };
        let session = input.conversation_id.or(input.session_id).unwrap_or_default();
        Ok(Event {
            kind,
            session: format!("{session}/{}", input.agent_id.unwrap_or_default()),
            directory,
            files,
            name: input.hook_event_name,
            transcript: input.transcript_path,
            client: if input.cursor_version.is_some() { Client::Cursor } else { client },
        })
    }

    pub(super) fn reply(&self, kind: &EventKind, text: &str) -> Value {
        match (kind, self.client == Client::Cursor) {
            (EventKind::BeforeEdit, _) if self.client == Client::Gemini => {
                json!({ "decision": "deny", "reason": text })
            }
            (EventKind::Start { .. } | EventKind::AfterTool, false) => json!({
                "hookSpecificOutput": { "hookEventName": self.name, "additionalContext": text },
            }),
            (EventKind::BeforeEdit, false) => json!({
                "hookSpecificOutput": {
                    "hookEventName": self.name,
                    "permissionDecision": "deny",
                    "permissionDecisionReason": text,
                },
            }),
            (EventKind::Stop { .. }, false) => json!({ "decision": "block", "reason": text }),
            (EventKind::Start { .. } | EventKind::AfterTool, true) => {
                json!({ "additional_context": text })
            }
            (EventKind::BeforeEdit, true) => {
                json!({ "permission": "deny", "user_message": text, "agent_message": text })
            }
            (EventKind::Stop { .. }, true) => json!({ "followup_message": text }),
        }
    }
}

/// What to print with nothing to say. Cursor may block a tool whose hook gives no verdict, and then
/// applies its own rules. To the others, "allow" would skip the question to their user.
pub(super) fn silence(client: Client, json: &str) -> &'static str {
    match Event::parse(client, json)
        .map(|it| (it.client, it.name))
        .unwrap_or((client, "preToolUse".to_owned()))
    {
        (Client::Cursor, name) if name.eq_ignore_ascii_case("preToolUse") => CURSOR_PASSES,
        (Client::Cursor, _) => "{}",
        _ => "",
    }
}

impl Input {
    fn files(&self) -> Vec<&str> {
        let field = |name: &str| self.tool_input[name].as_str();
        match self.tool_name.as_deref() {
            Some("apply_patch") => {
                let lines = field("command").unwrap_or_default().lines();
                let named = lines.filter_map(|line| {
                    PATCH_HEADERS.iter().find_map(|header| line.trim_start().strip_prefix(header))
                });
                named.map(str::trim).collect()
            }
            Some(tool) if EDITING_TOOLS.contains(&tool) => {
                field("file_path").or(field("path")).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}
