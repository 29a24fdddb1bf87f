//! What each client's configuration needs.

use std::{fmt, path::Path};

use serde_json::{Value, json};

use crate::{agent_hook::CURSOR_PASSES, args::Client};

const BLANK_JSON: &str = "{}\n";
/// A symbolic link, since a packaged crate has only what is in its own folder.
const OPENCODE_PLUGIN: &str = include_str!("opencode.ts");
/// In seconds. The first hook in a large repository waits for its index.
const TIMEOUT: u32 = 30;

pub(super) struct ConfigFile {
    pub(super) path: &'static str,
    /// What a new file starts as.
    pub(super) blank: &'static str,
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) table: &'static str,
    pub(super) key: &'static str,
    pub(super) value: Value,
    /// What it runs.
    pub(super) command: String,
    /// The key holds a list, of which `value` is one element.
    pub(super) is_element: bool,
}

pub(super) fn files(client: Client, root: &Path) -> Vec<ConfigFile> {
    let file = |path, blank, entries| ConfigFile { path, blank, entries };
    let hooks = |events: &[(&'static str, Option<&str>)]| -> Vec<Entry> {
        events.iter().map(|&(event, tools)| hook(client, event, tools)).collect()
    };
    let mcp = || server("mcpServers", "mcp", json!({ "command": "keelson", "args": ["mcp"] }));
    match client {
        Client::ClaudeCode => {
            let hooks = hooks(&[
                ("SessionStart", None),
                ("SubagentStart", None),
                ("PreToolUse", Some("Edit|Write")),
                ("PostToolUse", Some("Edit|Write|Bash")),
                // A merge that conflicts, or a formatter that then fails, has edited files too.
                ("PostToolUseFailure", Some("Bash")),
                ("Stop", None),
                ("SubagentStop", None),
            ]);
            vec![
                file(".claude/settings.json", BLANK_JSON, hooks),
                file(".mcp.json", BLANK_JSON, vec![mcp()]),
            ]
        }
        Client::Cursor => {
            let hooks = hooks(&[
                ("sessionStart", None),
                ("preToolUse", Some("Write|Delete")),
                ("postToolUse", Some("Write|Delete|Shell")),
                ("postToolUseFailure", Some("Shell")),
                ("stop", None),
            ]);
            vec![
                file(".cursor/hooks.json", "{\n  \"version\": 1\n}\n", hooks),
                file(".cursor/mcp.json", BLANK_JSON, vec![mcp()]),
            ]
        }
        Client::Codex => {
            let hooks = hooks(&[
                ("SessionStart", None),
                ("SubagentStart", None),
                ("PreToolUse", Some("apply_patch")),
                ("PostToolUse", Some("apply_patch|Bash")),
                ("Stop", None),
                ("SubagentStop", None),
            ]);
            // Codex gives a server only the variables that are named.
            let variables = [
                "KEELSON_WORKER",
                "KEELSON_STATE_DIR",
                "KEELSON_LEDGER_URL",
                "PGPASSWORD",
                "PGSSLCERT",
                "PGSSLKEY",
                "PGSSLMODE",
                "PGSSLROOTCERT",
                "SSH_AUTH_SOCK",
                "SSL_CERT_DIR",
                "SSL_CERT_FILE",
                "CARGO_HOME",
                "RUSTUP_HOME",
            ];
            let mcp = json!({ "command": "keelson", "args": ["mcp"], "env_vars": variables });
            vec![
                file(".codex/hooks.json", BLANK_JSON, hooks),
                file(".codex/config.toml", "", vec![server("mcp_servers", "mcp", mcp)]),
            ]
        }
        Client::Gemini => {
            let mut entries = hooks(&[
                ("SessionStart", None),
                ("BeforeTool", Some("write_file|replace")),
                ("AfterTool", Some("write_file|replace|run_shell_command")),
                ("AfterAgent", None),
            ]);
            entries.push(mcp());
            vec![file(".gemini/settings.json", BLANK_JSON, entries)]
        }
        Client::Opencode => {
            let lsp = json!({
                "command": ["keelson", "lsp"],
                "extensions": [".rs", ".md"],
                "initialization": { "errors_only": true },
            });
            let mcp = json!({ "type": "local", "command": ["keelson", "mcp"] });
            let has_comments = root.join("opencode.jsonc").exists();
            let path = if has_comments { "opencode.jsonc" } else { "opencode.json" };
            let plugin = server("plugins", "hook opencode", OPENCODE_PLUGIN.into());
            vec![
                file(path, BLANK_JSON, vec![server("lsp", "lsp", lsp), server("mcp", "mcp", mcp)]),
                file(".opencode/plugins/keelson.ts", "", vec![plugin]),
            ]
        }
        Client::Git => Vec::new(),
    }
}

pub(super) fn next_step(client: Client) -> &'static str {
    match client {
        Client::ClaudeCode => "Claude Code asks once before it uses the MCP server.",
        Client::Cursor => "Cursor runs the hooks in a trusted workspace.",
        Client::Codex => {
            "Codex reads hooks from the main checkout, and skips them until you trust them \
             with /hooks."
        }
        Client::Gemini => "Gemini CLI reads it in a trusted folder.",
        Client::Opencode | Client::Git => "It takes effect at the next start.",
    }
}

/// Where `keelson` is missing, or too old to know the command, its status must not block an edit.
fn hook(client: Client, event: &'static str, tools: Option<&str>) -> Entry {
    let command = format!("keelson hook {}", client.name());
    let line = format!("{command} || true");
    let nested =
        |timeout| json!({ "hooks": [{ "type": "command", "command": line, "timeout": timeout }] });
    let mut value = match client {
        Client::Cursor => {
            let verdict = if event == "preToolUse" { CURSOR_PASSES } else { "{}" };
            json!({ "command": format!("{command} || echo '{verdict}'"), "timeout": TIMEOUT })
        }
        Client::Gemini => nested(TIMEOUT * 1000),
        _ => nested(TIMEOUT),
    };
    if let Some((object, tools)) = value.as_object_mut().zip(tools) {
        object.shift_insert(0, "matcher".to_owned(), tools.into());
    }
    Entry { table: "hooks", key: event, value, command, is_element: true }
}

fn server(table: &'static str, protocol: &str, value: Value) -> Entry {
    let command = format!("keelson {protocol}");
    Entry { table, key: "keelson", value, command, is_element: false }
}

impl Entry {
    pub(super) fn place(&self) -> String {
        format!("{}.{}", self.table, self.key)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = self.value["matcher"].as_str().map(|tools| format!(" ({tools})"));
        write!(f, "{}{}: {}", self.place(), tools.unwrap_or_default(), self.command)
    }
}
