//! `keelson.toml`. Every key is optional.

mod agents;
mod keys;
mod land;

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::{Deserialize, Deserializer, de};

pub use self::{
    agents::{
        AgentProfile, ClientKind, LensConfig, MAX_PRIORITY, Permissions, Price, ReviewConfig,
        RunConfig, Sight,
    },
    keys::ConfigKey,
    land::{LandConfig, Strategy},
};
use crate::{PathSet, RelPath, Role, Rule, Severity};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub base: Option<String>,
    /// Globs for the branches that count as workers without a worktree. `!` excepts.
    #[serde(deserialize_with = "globs")]
    pub branches: Vec<String>,
    /// How often the server fetches.
    #[serde(deserialize_with = "interval")]
    pub fetch_every: Option<Duration>,
    /// Read by the records crate, which the macro shares. Here it is only checked.
    #[serde(deserialize_with = "folders")]
    decisions: Vec<String>,
    /// In the syntax of `.gitignore`, where `!` takes back a built-in exclusion.
    #[serde(deserialize_with = "globs")]
    pub exclude: Vec<String>,
    /// From a crate, a glob or a CODEOWNERS handle to a worker.
    #[serde(deserialize_with = "owners")]
    pub owners: BTreeMap<String, String>,
    rules: BTreeMap<Rule, Level>,
    pub agents: BTreeMap<String, AgentProfile>,
    /// From a role to its agent's name.
    pub roles: BTreeMap<Role, String>,
    /// By model.
    pub prices: BTreeMap<String, Price>,
    pub guide: Guide,
    pub land: LandConfig,
    pub megafiles: Megafiles,
    pub review: ReviewConfig,
    pub run: RunConfig,
    pub split_brain: SplitBrain,
    pub workers: Workers,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Guide {
    pub max_lines: u32,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Megafiles {
    pub max_lines: u32,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SplitBrain {
    pub tests: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Workers {
    /// How long after its last edit, commit or request a worktree still counts.
    #[serde(deserialize_with = "duration")]
    pub idle_after: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    #[serde(alias = "deny")]
    Error,
    #[serde(alias = "warn")]
    Warning,
    Info,
    #[serde(alias = "allow")]
    Off,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigError {
    pub path: RelPath,
    /// From 0.
    pub line: u32,
    pub message: String,
}

impl Config {
    pub const FILE_NAME: &str = "keelson.toml";

    pub fn parse(text: &str) -> Result<Config, ConfigError> {
        toml::from_str(text).map_err(|error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() as u32;
            ConfigError {
                path: Config::FILE_NAME.into(),
                line,
                message: with_nearest_key(error.message()),
            }
        })
    }

    /// The severity of a finding that its analyzer gave `found`, or nothing if its rule is off. A
    /// configured level replaces the rule's own, and caps its lesser findings without raising them.
    pub fn severity(&self, rule: Rule, found: Severity) -> Option<Severity> {
        let configured = match self.rules.get(&rule) {
            None => return Some(found),
            Some(Level::Off) => return None,
            Some(Level::Error) => Severity::Error,
            Some(Level::Warning) => Severity::Warning,
            Some(Level::Info) => Severity::Info,
        };
        Some(if found == rule.level() { configured } else { found.max(configured) })
    }

    pub fn is_on(&self, rule: Rule) -> bool {
        self.severity(rule, rule.level()).is_some()
    }

    /// The settings that judge a branch and differ in `other`.
    pub fn changed_checks(&self, other: &Config) -> Vec<&'static str> {
        let settings = [
            ("[land]", self.land != other.land),
            ("[rules]", self.rules != other.rules),
            ("[review]", self.review != other.review),
            ("[agents]", self.agents != other.agents),
            ("[roles]", self.roles != other.roles),
            ("[prices]", self.prices != other.prices),
            ("[run]", self.run != other.run),
            ("exclude", self.exclude != other.exclude),
        ];
        settings.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
    }

    /// The name of a role's agent. A role that has none takes the worker's, and that the only one.
    pub fn agent_for(&self, role: Role) -> Option<&str> {
        let only = || self.agents.keys().next().filter(|_| self.agents.len() == 1);
        self.roles.get(&role).or(self.roles.get(&Role::Worker)).or_else(only).map(String::as_str)
    }

    /// A lens that names no agent has the reviewer's.
    pub fn agent_of(&self, lens: &LensConfig) -> Option<&AgentProfile> {
        self.agents.get(lens.agent.as_deref().or_else(|| self.agent_for(Role::Reviewer))?)
    }

    /// The prompts, and each word of a lens's command, which may name a script.
    pub fn files_of_review(&self) -> impl Iterator<Item = &str> {
        let prompts = self.review.lenses.values().flat_map(|lens| &lens.prompt);
        let words = self
            .reviewers()
            .into_iter()
            .flatten()
            .flat_map(|it| it.launcher.iter().chain(&it.command));
        prompts.chain(&self.review.rubric).chain(words).map(String::as_str)
    }

    fn reviewers(&self) -> Vec<Option<&AgentProfile>> {
        self.review.lenses.values().map(|lens| self.agent_of(lens)).collect()
    }

    pub fn decision_folders(&self) -> &[String] {
        &self.decisions
    }
}

impl Guide {
    pub const FOLDER: &str = ".keelson/guide/";
}

impl Default for Guide {
    fn default() -> Guide {
        Guide { max_lines: 50 }
    }
}

impl Default for Megafiles {
    fn default() -> Megafiles {
        Megafiles { max_lines: 1500 }
    }
}

impl Default for Workers {
    fn default() -> Workers {
        Workers { idle_after: Duration::from_secs(7 * 24 * 60 * 60) }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line + 1, self.message)
    }
}

/// Serde quotes the unknown name and then each valid one. Only the nearest is worth reading.
fn with_nearest_key(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(unknown) = quoted.next().filter(|_| message.starts_with("unknown ")) else {
        return message.to_owned();
    };
    let likeness = |name: &&str| strsim::jaro_winkler(&unknown.to_lowercase(), name);
    let noun = if message.starts_with("unknown field") { "key" } else { "name" };
    match quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("unknown {noun} `{unknown}`; did you mean `{nearest}`?"),
        None => message.to_owned(),
    }
}

fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    humantime::parse_duration(&String::deserialize(input)?).map_err(de::Error::custom)
}

fn interval<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    match duration(input)? {
        it if it < Duration::from_secs(1) => {
            Err(de::Error::custom("the interval must be at least `1s`"))
        }
        it => Ok(Some(it)),
    }
}

fn folders<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let folders = Vec::<String>::deserialize(input)?;
    let leaves = |it: &&String| it.starts_with('/') || it.split('/').any(|part| part == "..");
    match folders.iter().find(leaves) {
        Some(folder) => Err(de::Error::custom(format!("`{folder}` is not inside the repository"))),
        None => Ok(folders),
    }
}

fn globs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let globs = Vec::<String>::deserialize(input)?;
    PathSet::new(&globs, &[]).map_err(de::Error::custom)?;
    Ok(globs)
}

fn owners<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let owners = BTreeMap::<String, String>::deserialize(input)?;
    PathSet::new(&owners.keys().cloned().collect::<Vec<_>>(), &[]).map_err(de::Error::custom)?;
    Ok(owners)
}
