//! The `[land]` table, which is always read from the base.

use std::time::Duration;

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LandConfig {
    /// Shell commands.
    pub gate: Vec<String>,
    pub hidden_gate: Vec<String>,
    /// For each command.
    #[serde(deserialize_with = "super::duration")]
    pub timeout: Duration,
    pub strategy: Strategy,
    pub push: bool,
    pub approve: bool,
    /// The names of more variables that the commands get.
    pub env: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    Merge,
    Squash,
    Rebase,
}

impl LandConfig {
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.gate.iter().chain(&self.hidden_gate).map(String::as_str)
    }
}

impl Default for LandConfig {
    fn default() -> LandConfig {
        LandConfig {
            gate: vec!["cargo test --workspace".to_owned()],
            hidden_gate: Vec::new(),
            timeout: Duration::from_mins(30),
            strategy: Strategy::Merge,
            push: false,
            approve: false,
            env: Vec::new(),
        }
    }
}
