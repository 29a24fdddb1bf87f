//! The tables that say which programs Keelson starts. They are always read from the base.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Role, Usd};

/// How to start one kind of agent.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AgentProfile {
    pub client: ClientKind,
    /// With none, the client's own choice.
    pub model: Option<String>,
    #[serde(default)]
    pub permissions: Permissions,
    /// More commands that it may run, each by its first words.
    #[serde(default)]
    pub allow: Vec<String>,
    /// The program and its arguments. For a vendor's client it replaces only the program's name.
    #[serde(default)]
    pub command: Vec<String>,
    /// Words that go before those, such as a sandbox's.
    #[serde(default)]
    pub launcher: Vec<String>,
    /// Words that go after all others.
    #[serde(default)]
    pub args: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientKind {
    ClaudeCode,
    Codex,
    Gemini,
    Opencode,
    Acp,
    Command,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Permissions {
    /// Edits in its own folder, and the commands that its job needs.
    #[default]
    Edit,
    /// The client's own checks are bypassed.
    All,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RunConfig {
    pub attempts: NonZeroU32,
    pub budget: Usd,
    pub jobs: NonZeroU32,
    /// How long a runner may be silent before others take over its tasks and its landing.
    #[serde(deserialize_with = "super::duration")]
    pub lease: Duration,
    /// From a role to a file in the repository, in place of its default instructions.
    pub prompts: BTreeMap<Role, String>,
    /// How long an agent may print nothing.
    #[serde(deserialize_with = "super::duration")]
    pub stall: Duration,
    /// For each attempt.
    #[serde(deserialize_with = "super::duration")]
    pub timeout: Duration,
    pub wakings: NonZeroU32,
    /// A folder, from the root of the first worktree.
    pub worktrees: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReviewConfig {
    /// The highest number of a priority that blocks.
    #[serde(deserialize_with = "priority")]
    pub block_at: u8,
    pub lenses: BTreeMap<String, LensConfig>,
    pub max_prompt_bytes: usize,
    /// A file in the repository.
    pub rubric: Option<String>,
    /// For each prompt.
    #[serde(deserialize_with = "super::duration")]
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LensConfig {
    pub sees: Sight,
    /// With none, the reviewer's.
    pub agent: Option<String>,
    /// A file in the repository, in place of the default instructions.
    pub prompt: Option<String>,
}

/// The one input that a lens is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sight {
    Transcript,
    Diff,
    Codebase,
}

/// In dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Price {
    pub input: Usd,
    pub output: Usd,
    /// With none, the price of input.
    #[serde(alias = "cache_read")]
    pub cache_read: Option<Usd>,
    #[serde(alias = "cache_write")]
    pub cache_write: Option<Usd>,
}

pub const MAX_PRIORITY: u8 = 3;

impl AgentProfile {
    /// With every default.
    pub fn of(client: ClientKind) -> AgentProfile {
        let (model, permissions, allow, command, launcher, args) = Default::default();
        AgentProfile { client, model, permissions, allow, command, launcher, args }
    }
}

impl Default for RunConfig {
    fn default() -> RunConfig {
        let count = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        RunConfig {
            attempts: count(3),
            budget: Usd::whole(20),
            jobs: count(4),
            lease: Duration::from_mins(2),
            prompts: BTreeMap::new(),
            stall: Duration::from_mins(15),
            timeout: Duration::from_hours(2),
            wakings: count(10),
            worktrees: None,
        }
    }
}

impl Default for ReviewConfig {
    fn default() -> ReviewConfig {
        ReviewConfig {
            block_at: 1,
            lenses: BTreeMap::new(),
            max_prompt_bytes: 150_000,
            rubric: None,
            timeout: Duration::from_mins(15),
        }
    }
}

fn priority<'de, D: serde::Deserializer<'de>>(input: D) -> Result<u8, D::Error> {
    match u8::deserialize(input)? {
        priority @ ..=MAX_PRIORITY => Ok(priority),
        _ => Err(serde::de::Error::custom(format!("a priority is from 0 to {MAX_PRIORITY}"))),
    }
}
