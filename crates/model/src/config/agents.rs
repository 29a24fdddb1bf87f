//! The tables that say which programs Keelson starts. They are always read from the base.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

/// How to start one kind of agent.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AgentProfile {
    pub client: ClientKind,
    /// The program and its arguments.
    #[serde(default)]
    pub command: Vec<String>,
    /// Words that go before those, such as a sandbox's.
    #[serde(default)]
    pub launcher: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientKind {
    Command,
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
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// With none, the price of input.
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

pub const MAX_PRIORITY: u8 = 3;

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
