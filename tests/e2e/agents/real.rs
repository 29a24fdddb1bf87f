//! The real agents, from `tests/agents`, against the scripted model server. `.ci/agents` runs these.

use std::{env, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{Checkout, Model, Repo, Run, Turn, binary, project_root};

const PROMPT: &str = "Go on with your work.";
const REASON: &str = "Pages have ids now";
const FREEZE: &str = "It is being divided";

/// One agent's run in a linked worktree. While it thinks, another worker breaks its code.
struct Trial {
    agent: Checkout,
    model: Model,
    calls: usize,
}

impl Trial {
    /// The model makes `calls`, which are given the frozen file's path.
    fn new(client: &str, calls: impl Fn(&Path) -> Vec<(&'static str, Value)>) -> Trial {
        let repo = Repo::new(
            "//- pager/src/lib.rs crate\npub fn open() {}\n//- pager/src/frozen.rs\npub struct Page;\n\
             //- wal/src/lib.rs crate deps:pager\npub fn replay() { pager::open() }",
        );
        repo.keelson(&format!("setup {client}")).succeeds();
        repo.commit("Connect");
        let (agent, storage) = (repo.worktree("agent").served(), repo.worktree("storage").served());
        agent.keelson("claim wal").succeeds();
        storage.keelson(&format!("freeze pager/src/frozen.rs --why '{FREEZE}'")).succeeds();
        let (calls, mut storage) = (calls(&agent.path("pager/src/frozen.rs")), Some(storage));
        let count = calls.len();
        let model = Model::start(move |conversation| {
            let call = calls.get(conversation.results).filter(|_| conversation.has_tools);
            let Some((name, input)) = call else { return Turn::Say("Done.") };
            if let Some(storage) = storage.take() {
                storage.replace("pager/src/lib.rs", "open()", "open(id: u32)");
                storage.keelson(&format!("break declare by-id --why '{REASON}'")).succeeds();
            }
            Turn::Call(name, input.clone())
        });
        Trial { agent, model, calls: count }
    }

    /// With an empty environment, and a home of its own.
    fn command(&self, program: &str) -> Command {
        let program = project_root().join("tests/agents/node_modules").join(program);
        let folder = Path::new(binary()).parent().unwrap().display();
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.agent.root());
        command.env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()));
        command.envs(
            [("HOME", "home"), ("TMPDIR", "tmp")]
                .map(|(name, it)| (name, self.agent.beside(it).root().to_owned())),
        );
        command
    }

    /// `tool` is how the client names one of Keelson's MCP tools to the model.
    #[track_caller]
    fn run(&self, command: &mut Command, tool: &str) {
        let run = Run::of(command).succeeds();
        let mut all = self.model.conversations();
        all.retain(|it| it.has_tools);
        let (first, last) =
            all.first().zip(all.last()).unwrap_or_else(|| panic!("no request: {run}"));
        assert!(
            first.text.contains("You are `agent`") && !first.text.contains(REASON),
            "no brief: {run}"
        );
        assert!(last.results == self.calls && last.text.contains(REASON), "no notice: {run}");
        assert!(last.text.contains(tool), "no MCP tool: {run}");
        assert_eq!(self.agent.read("pager/src/frozen.rs"), "pub struct Page;\n");
        assert_eq!(last.text.contains("Put the code in another file"), self.calls > 1, "{run}");
    }
}

#[test]
#[ignore = "needs the agents from npm"]
fn claude_code() {
    let trial = Trial::new("claude-code", |_| vec![("Bash", json!({"command": "echo working"}))]);
    let mut claude = trial.command(".bin/claude");
    claude
        .args(["-p", PROMPT, "--allowedTools", "Bash"])
        .env("ANTHROPIC_BASE_URL", trial.model.url());
    claude.envs([("ANTHROPIC_API_KEY", "none"), ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")]);
    trial.run(&mut claude, "mcp__keelson__");
}

#[test]
#[ignore = "needs the agents from npm"]
fn codex() {
    let trial = Trial::new("codex", |_| vec![("exec_command", json!({"cmd": "echo working"}))]);
    let settings = format!(
        "model_provider = 'scripted'\n[model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\n\
         wire_api = 'responses'\n[projects.'{}']\ntrust_level = 'trusted'\n",
        trial.model.url(),
        trial.agent.beside("repo").root().display()
    );
    trial.agent.beside("home").write(".codex/config.toml", settings);
    let mut codex = trial.command(".bin/codex");
    codex.args([
        "exec",
        "-m",
        "scripted",
        "-s",
        "workspace-write",
        "--dangerously-bypass-hook-trust",
        PROMPT,
    ]);
    trial.run(&mut codex, "mcp__keelson");
}

#[test]
#[ignore = "needs the agents from npm"]
fn gemini_cli() {
    let trial = Trial::new("gemini", |frozen| {
        vec![
            ("run_shell_command", json!({"command": "echo working"})),
            ("write_file", json!({"file_path": frozen, "content": "pub struct Frame;\n"})),
        ]
    });
    let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}});
    trial.agent.beside("home").write(".gemini/settings.json", settings.to_string());
    let mut gemini = trial.command(".bin/gemini");
    gemini.args(["-p", PROMPT, "-m", "scripted", "--approval-mode", "yolo"]);
    gemini.env("GOOGLE_GEMINI_BASE_URL", trial.model.url());
    gemini.envs([("GEMINI_API_KEY", "none"), ("GEMINI_CLI_TRUST_WORKSPACE", "true")]);
    trial.run(&mut gemini, "mcp_keelson_");
}

#[test]
#[ignore = "needs the agents from npm"]
fn opencode_1() {
    opencode("opencode-ai/bin/opencode.exe", ["bash", "filePath"], &[]);
}

#[test]
#[ignore = "needs the agents from npm"]
fn opencode_2() {
    opencode("@opencode/cli/bin/opencode.exe", ["shell", "path"], &["--standalone"]);
}

/// The versions differ in the names of the shell tool, and of a file's path.
fn opencode(program: &str, [shell, path]: [&'static str; 2], options: &[&str]) {
    let trial = Trial::new("opencode", |frozen| {
        vec![
            (shell, json!({"command": "echo working", "description": "Work"})),
            ("write", json!({path: frozen, "content": "pub struct Frame;\n"})),
        ]
    });
    let address = json!({"baseURL": format!("{}/v1", trial.model.url()), "apiKey": "none"});
    let provider =
        json!({"npm": "@ai-sdk/anthropic", "options": address, "models": {"scripted": {}}});
    let settings = json!({"model": "local/scripted", "provider": {"local": provider}});
    let mut opencode = trial.command(program);
    opencode.arg("run").args(options).args(["--auto", "--title", "Work", PROMPT]);
    opencode.env("OPENCODE_CONFIG_CONTENT", settings.to_string()).env("PWD", trial.agent.root());
    opencode.envs([
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("npm_config_offline", "true"),
    ]);
    trial.run(&mut opencode, "similar");
}
