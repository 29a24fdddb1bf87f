//! The JSON that clients send their hooks, and expect back.
//!
//! Codex speaks as Claude Code does, and rejects any field that it does not know. Cursor has its
//! own names, and also runs Claude Code's hooks.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_records::split_byte_order_mark;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::Client;

const EDITING_TOOLS: [&str; 5] = ["Edit", "MultiEdit", "Write", "StrReplace", "Delete"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

pub(super) struct Event {
    /// Nothing for one that needs no answer.
    pub(super) kind: Option<EventKind>,
    /// A subagent has a context of its own, and so is a session of its own.
    pub(super) session: String,
    pub(super) directory: Option<PathBuf>,
    /// Those that the tool writes, as absolute paths.
    pub(super) files: Vec<PathBuf>,
    pub(super) name: String,
    is_cursor: bool,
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
            "pretooluse" if !files.is_empty() => Some(EventKind::BeforeEdit),
            "posttooluse" | "posttoolusefailure" => Some(EventKind::AfterTool),
            "stop" if may_go_on => Some(EventKind::Stop { is_subagent: false }),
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
            is_cursor: client == Client::Cursor || input.cursor_version.is_some(),
        })
    }

    /// Never "allow", which would skip the client's own question to its user.
    pub(super) fn reply(&self, kind: &EventKind, text: &str) -> Value {
        match (kind, self.is_cursor) {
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

impl Input {
    fn files(&self) -> Vec<&str> {
        let field = |name: &str| self.tool_input[name].as_str();
        match self.tool_name.as_deref() {
            Some("apply_patch") => {
                let lines = field("command").unwrap_or_default().lines();
                let named = lines.filter_map(|line| {
                    PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))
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
