//! Each role's agent and instructions. A mistake in either is found before any agent starts.

use std::{collections::BTreeMap, ffi::OsStr, path::Path};

use anyhow::{Context, Result, bail, ensure};
use keelson_engine::{prices, read_inside};
use keelson_model::{AgentProfile, Budget, ClientKind, Config, Role, list};
use keelson_records::normalize;
use keelson_workspace::CommitId;

use super::prompt;
use crate::{
    agent::programs,
    git::{Git, MAX_FILE_BYTES},
};

/// Names that a client turns into a model's, so that the price is known only once it runs.
const ALIASES: [(ClientKind, &[&str]); 2] = [
    (ClientKind::ClaudeCode, &["best", "default", "fable", "haiku", "opus", "opusplan", "sonnet"]),
    (ClientKind::Gemini, &["auto", "flash", "flash-lite", "pro"]),
];

pub(super) struct Crew {
    members: BTreeMap<Role, Member>,
    /// The configuration names no agent, so it is one that was found.
    is_found: bool,
}

pub(super) struct Member {
    pub(super) name: String,
    pub(super) profile: AgentProfile,
    pub(super) instructions: String,
}

impl Crew {
    pub(super) fn new(
        git: &Git,
        (base, tip): (&str, CommitId),
        config: &Config,
        directory: &Path,
        budget: Budget,
    ) -> Result<Crew> {
        require_committed(git, (base, tip), config, directory)?;
        let found = config.agents.is_empty().then(programs::installed);
        let mut members = BTreeMap::new();
        for &role in Role::ALL {
            let (name, profile) = match (&found, config.agent_for(role)) {
                (_, Some(name)) => (
                    name,
                    config.agents.get(name).with_context(|| {
                        format!(
                            "the {role}'s agent `{name}` is not under `[agents]` in keelson.toml"
                        )
                    })?,
                ),
                (Some(Some((name, profile))), None) => (*name, profile),
                (Some(None), None) => bail!(
                    "no agent's program is installed: install Claude Code, Codex, Gemini CLI or OpenCode, or name another under `[agents]` in keelson.toml"
                ),
                (None, None) => bail!(
                    "keelson.toml has several agents: set `worker` under `[roles]` to one of {}",
                    list(config.agents.keys())
                ),
            };
            check(profile, config, budget).with_context(|| format!("agent `{name}` cannot run"))?;
            let own = config.run.prompts.get(&role).map(|path| {
                git.file(tip.0, path.trim_start_matches("./")).with_context(|| {
                    format!("keelson.toml names `{path}`, which is not committed on `{base}`")
                })
            });
            let instructions =
                own.transpose()?.unwrap_or_else(|| prompt::default_instructions(role).to_owned());
            members.insert(
                role,
                Member { name: name.to_owned(), profile: profile.clone(), instructions },
            );
        }
        for (name, lens) in &config.review.lenses {
            let profile = config.agent_of(lens).with_context(|| {
                format!("lens `{name}` has no agent under `[agents]` in keelson.toml")
            })?;
            check(profile, config, budget)
                .with_context(|| format!("the agent of lens `{name}` cannot run"))?;
        }
        Ok(Crew { members, is_found: found.is_some() })
    }

    pub(super) fn require_reachable(&self, folder: &Path, path: &OsStr) -> Result<()> {
        let by_name = BTreeMap::from_iter(self.members.values().map(|it| (&it.name, &it.profile)));
        // A script of the repository's is looked for in the agent's worktree.
        let is_script = |word: &String| word.contains('/') && !word.starts_with('/');
        for (name, profile) in by_name {
            if !profile.launcher.iter().chain(profile.command.first()).any(is_script) {
                programs::require_reachable(profile, folder, path)
                    .with_context(|| format!("agent `{name}` cannot run"))?;
            }
        }
        Ok(())
    }

    pub(super) fn of(&self, role: Role) -> &Member {
        &self.members[&role]
    }

    pub(super) fn describe(&self) -> String {
        let name = |role| match self.of(role) {
            Member { name, profile: AgentProfile { model: Some(model), .. }, .. } => {
                format!("`{name}` ({model})")
            }
            Member { name, .. } => format!("`{name}`"),
        };
        match self.is_found {
            true => format!(
                "keelson.toml names no agent, so every role gets {}, which is installed",
                name(Role::Worker)
            ),
            false => format!(
                "the planner is {}, and the worker is {}",
                name(Role::Planner),
                name(Role::Worker)
            ),
        }
    }
}

pub(super) fn unpriced(model: &str) -> String {
    format!(
        "the model `{model}` has no known price, so a budget in dollars cannot limit it. Correct its name, give its price \
         under `[prices.\"{model}\"]` in keelson.toml, or use `--budget-tokens N` alone"
    )
}

fn check(profile: &AgentProfile, config: &Config, budget: Budget) -> Result<()> {
    programs::require_installed(profile)?;
    let is_alias = |model: &str| {
        ALIASES.iter().any(|(client, names)| *client == profile.client && names.contains(&model))
    };
    if let Some(model) = profile
        .model
        .as_deref()
        .filter(|_| budget.usd.is_some() && profile.client != ClientKind::Command)
    {
        ensure!(is_alias(model) || prices::has_price(&config.prices, model), unpriced(model));
    }
    Ok(())
}

/// Otherwise another agent than the one that the person has just named would be paid.
fn require_committed(
    git: &Git,
    (base, tip): (&str, CommitId),
    config: &Config,
    directory: &Path,
) -> Result<()> {
    let here = git
        .repository
        .checkouts()?
        .into_iter()
        .filter(|it| directory.starts_with(&it.root))
        .max_by_key(|it| it.root.clone());
    let Some(here) =
        here.filter(|it| it.branch.as_deref() == Some(base) || config.agents.is_empty())
    else {
        return Ok(());
    };
    let Some(text) = read_inside(&here.root, Config::FILE_NAME, MAX_FILE_BYTES as _)? else {
        return Ok(());
    };
    let differing = config
        .changed_checks(&Config::parse(&normalize(&text)).map_err(|it| anyhow::anyhow!("{it}"))?);
    let is_behind = here.head.is_some_and(|it| it != tip && git.repository.is_contained(it, tip));
    ensure!(
        differing.is_empty(),
        "a run takes its settings from the keelson.toml that is committed on `{base}`, and yours differs in {}: {}",
        list(differing),
        if is_behind { "your checkout is behind, so update it" } else { "commit it there" }
    );
    Ok(())
}
