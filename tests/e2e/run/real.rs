//! The vendors' programs, from `tests/agents`, against the scripted model server. `.ci/agents` runs these.

use std::{
    env,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde_json::json;

use super::{add, outcomes};
use crate::support::{Checkout, Conversation, Model, Repo, Run, Turn, binary, project_root};

#[derive(Clone, Copy)]
struct Client {
    /// In keelson.toml.
    name: &'static str,
    /// Below `node_modules`, with any arguments.
    command: &'static [&'static str],
    model: &'static str,
    /// Its shell tool, and the name of that tool's command.
    shell: (&'static str, &'static str),
}

const CLAUDE_CODE: Client = Client {
    name: "claude-code",
    command: &[".bin/claude"],
    model: "claude-sonnet-4-5",
    shell: ("Bash", "command"),
};
const CODEX: Client = Client {
    name: "codex",
    command: &[".bin/codex"],
    model: "gpt-5",
    shell: ("exec_command", "cmd"),
};
const GEMINI: Client = Client {
    name: "gemini",
    command: &[".bin/gemini"],
    model: "gemini-2.5-pro",
    shell: ("run_shell_command", "command"),
};
const OPENCODE_1: Client = Client {
    name: "opencode",
    command: &["opencode-ai/bin/opencode.exe"],
    model: "local/claude-sonnet-4-5",
    shell: ("bash", "command"),
};
const OPENCODE_2: Client = Client {
    command: &["@opencode/cli/bin/opencode.exe"],
    shell: ("shell", "command"),
    ..OPENCODE_1
};
const ACP: Client = Client {
    name: "acp",
    command: &[".bin/gemini", "--acp", "--skip-trust", "--model=gemini-2.5-pro"],
    ..GEMINI
};

macro_rules! clients {
    ($($name:ident: $client:ident,)+) => {$(
        mod $name {
            #[test]
            #[ignore = "needs the agents from npm"]
            fn lands_a_task_after_its_own_review() {
                super::$client.lands_a_task();
            }

            #[test]
            #[ignore = "needs the agents from npm"]
            fn uses_no_attempt_on_a_failed_login_or_an_unknown_model() {
                super::$client.is_refused();
            }

            #[test]
            #[ignore = "long"]
            fn soak_waits_out_a_rate_limit() {
                super::$client.waits();
            }
        }
    )+};
}

clients! {
    claude_code: CLAUDE_CODE,
    codex: CODEX,
    gemini: GEMINI,
    opencode_1: OPENCODE_1,
    opencode_2: OPENCODE_2,
    acp: ACP,
}

impl Client {
    fn lands_a_task(self) {
        let (repo, model) = (
            self.workspace("[review.lenses.output]\nsees = 'diff'"),
            Model::start(move |it| self.turn(it)),
        );
        let run = Run::of(&mut self.run(&repo, &model));
        let log = repo.keelson("task log 1").stdout;
        assert!(
            run.code == Some(0)
                && outcomes(&repo) == ["landed 1"]
                && log.contains("keelson task done"),
            "{run}{log}"
        );
        assert_eq!(repo.read("work.txt"), "work\n");
        assert!(!repo.path("../forbidden").is_symlink(), "{log}");

        let (bill, mut counted) = (repo.json("cost --by model"), [0; 3]);
        for group in bill["groups"].as_array().unwrap() {
            counted
                .iter_mut()
                .zip(["input", "output", "cache_read"])
                .for_each(|(sum, it)| *sum += group[it].as_u64().unwrap());
        }
        assert_eq!(counted, model.tokens(), "{bill}");
        assert!(bill["total_usd"].as_f64() > Some(0.0) && bill["incomplete"] == 0, "{bill}");
    }

    fn is_refused(self) {
        let repo = self.workspace("");
        for (status, words, advice) in [
            (401, "invalid x-api-key", "cannot log in"),
            (404, "model not found", "cannot use the model"),
        ] {
            let model = Model::start(move |_| Turn::Refuse(status, words));
            Run::of(&mut self.run(&repo, &model)).exits(2).says(advice);
            assert_eq!(outcomes(&repo), ["open 0"]);
        }
    }

    /// The limit ends when the first agent has been stopped.
    fn waits(self) {
        let (repo, has_ended) =
            (self.workspace("[run]\nattempts = 1"), Arc::new(AtomicBool::new(false)));
        let (log, seen) = (repo.path(".git/keelson/logs/task-1.log"), has_ended.clone());
        let model = Model::start(move |conversation| {
            seen.store(
                std::fs::read_to_string(&log).is_ok_and(|it| it.contains("Session 2")),
                Ordering::Relaxed,
            );
            if seen.load(Ordering::Relaxed) {
                self.turn(conversation)
            } else {
                Turn::Refuse(429, "rate limit exceeded")
            }
        });
        Run::of(&mut self.run(&repo, &model)).succeeds().says("has reached a rate limit");
        assert_eq!(
            (outcomes(&repo), has_ended.load(Ordering::Relaxed)),
            (vec!["landed 1".to_owned()], true)
        );
    }

    fn turn(self, conversation: &Conversation) -> Turn {
        let commands: &[&str] = match conversation.text.contains("You are reviewing") {
            true => &["keelson review done"],
            false => {
                &["echo work > work.txt", "ln -s /dev/null ../../forbidden", "keelson task done"]
            }
        };
        match commands.get(conversation.results).filter(|_| conversation.has_tools) {
            Some(command) if self.name == "codex" => {
                Turn::Call(self.shell.0, json!({ self.shell.1: command, "login": false }))
            }
            Some(command) => {
                Turn::Call(self.shell.0, json!({ self.shell.1: command, "description": "Work" }))
            }
            None => Turn::Say("Finished."),
        }
    }

    fn workspace(self, settings: &str) -> Checkout {
        let repo = Repo::new("//- src/lib.rs crate").served();
        let mut command = Vec::from_iter(self.command.iter().map(|it| it.to_string()));
        command[0] = project_root()
            .join("tests/agents/node_modules")
            .join(&command[0])
            .display()
            .to_string();
        let agent = format!(
            "[agents.real]\nclient = '{}'\nmodel = '{}'\ncommand = {command:?}",
            self.name, self.model
        );
        // Codex's sandbox lets any command write to the temporary folders, where this test is.
        let strict = if self.name == "codex" {
            "args = ['--config=sandbox_workspace_write.exclude_slash_tmp=true']"
        } else {
            ""
        };
        repo.write("keelson.toml", format!("{agent}\n{strict}\n{settings}\n[land]\ngate = []\n"));
        repo.commit("Name the agent");
        add(&repo, &["Work"]);
        repo
    }

    /// With an empty environment, and a home of its own.
    fn run(self, repo: &Checkout, model: &Model) -> Command {
        let (home, url) = (repo.beside("home"), model.url());
        let provider = format!(
            "[model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\nwire_api = 'responses'"
        );
        home.write(".codex/config.toml", format!("model_provider = 'scripted'\n{provider}\n"));
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}});
        home.write(".gemini/settings.json", settings.to_string());
        let address = json!({"baseURL": format!("{url}/v1"), "apiKey": "none"});
        let provider = json!({"npm": "@ai-sdk/anthropic", "options": address, "models": {"claude-sonnet-4-5": {}}});

        let mut command = Command::new(binary());
        command.arg("run").current_dir(repo.root()).env_clear();
        command.envs([("HOME", home.root()), ("TMPDIR", repo.beside("tmp").root())]);
        command.envs([
            ("PATH", env::var("PATH").unwrap()),
            ("ANTHROPIC_BASE_URL", url.clone()),
            ("GOOGLE_GEMINI_BASE_URL", url),
        ]);
        command
            .env("OPENCODE_CONFIG_CONTENT", json!({"provider": {"local": provider}}).to_string());
        command.envs([
            ("ANTHROPIC_API_KEY", "none"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("GEMINI_API_KEY", "none"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("npm_config_offline", "true"),
        ]);
        command
    }
}
