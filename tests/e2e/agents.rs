//! How coding agents are connected and kept informed. `tests/mcp` has the MCP client's tests.

mod brief;
mod doctor;
mod guide;
mod hooks;
mod news;
mod real;
mod sandbox;
mod setup;

use serde_json::{Value, json};

use crate::support::{Checkout, Repo, Running};

const PAGER: &str = "pager/src/lib.rs";
const WAL: &str = "wal/src/lib.rs";

/// `wal` uses `pager`, and nothing uses `shell`. The workers are `storage` and `log`.
fn swarm() -> (Repo, Checkout, Checkout) {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read() {}
        //- wal/src/lib.rs crate deps:pager
        #[decision(\"frames\")]
        pub fn replay() { pager::read() }
        //- shell/src/lib.rs crate
        //- docs/decisions/frames.md
        # Frames carry a checksum
        ",
    );
    repo.keelson("decision seal frames").succeeds();
    repo.commit("Seal");
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    (repo, storage, log)
}

fn declare_break(author: &Checkout) {
    author.replace(PAGER, "read()", "read(_page: u32)");
    author.keelson("break declare pages --why 'Reads take a page'").succeeds();
}

/// One session of a client, which sends its hooks the input that the client documents.
#[derive(Clone)]
struct Agent {
    checkout: Checkout,
    client: &'static str,
    /// The fields that every event has.
    common: Value,
}

impl Agent {
    fn claude(checkout: &Checkout, session: &str) -> Agent {
        let common = json!({
            "session_id": session,
            "transcript_path": "/transcripts/one.jsonl",
            "cwd": checkout.root(),
            "permission_mode": "default",
        });
        Agent { checkout: checkout.clone(), client: "claude-code", common }
    }

    fn codex(checkout: &Checkout) -> Agent {
        let fields = json!({ "transcript_path": null, "model": "gpt-5", "turn_id": "turn" });
        Agent { client: "codex", ..Agent::claude(checkout, "codex").with(fields) }
    }

    fn cursor(checkout: &Checkout) -> Agent {
        let common = json!({
            "conversation_id": "conversation",
            "generation_id": "generation",
            "model": "default",
            "cursor_version": "3.7.21",
            "workspace_roots": [checkout.root()],
            "user_email": null,
            "transcript_path": null,
        });
        Agent { checkout: checkout.clone(), client: "cursor", common }
    }

    fn with(&self, fields: Value) -> Agent {
        let mut agent = self.clone();
        agent.common.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        agent
    }

    fn input(&self, event: &str, fields: Value) -> String {
        self.with(json!({ "hook_event_name": event })).with(fields).common.to_string()
    }

    /// The hook's process stands outside the repository, since only the input is to be trusted.
    fn begin(&self, event: &str, fields: Value) -> Running {
        let mut command = self.checkout.keelson_command(&format!("hook {}", self.client));
        Running::fed(command.current_dir("/"), &self.input(event, fields))
    }

    /// Null where the hook prints nothing.
    #[track_caller]
    fn send(&self, event: &str, fields: Value) -> Value {
        let run = self.begin(event, fields).finish().succeeds();
        assert_eq!(run.stderr, "");
        if run.stdout.is_empty() { Value::Null } else { run.json() }
    }

    fn edit(&self, path: &str) -> Value {
        let path = self.checkout.path(path);
        let input = json!({ "file_path": path, "old_string": "a", "new_string": "b" });
        json!({ "tool_name": "Edit", "tool_input": input, "tool_use_id": "use" })
    }

    /// What Claude Code or Codex is told after a shell command.
    #[track_caller]
    fn news(&self) -> String {
        context(&self.send("PostToolUse", shell()))
    }
}

fn shell() -> Value {
    json!({
        "tool_name": "Bash",
        "tool_input": { "command": "cargo fmt" },
        "tool_response": "",
        "tool_use_id": "use",
    })
}

fn context(reply: &Value) -> String {
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str]) {
    for part in wanted {
        assert!(text.contains(part), "expected `{part}` in:\n{text}");
    }
}
