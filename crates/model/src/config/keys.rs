//! Every key of `keelson.toml`. The configuration reference is generated from this table, and a
//! test holds it to the keys and the defaults that [`Config`] has.

use super::Config;

pub struct ConfigKey {
    /// With its table, as in `guide.max-lines`.
    pub name: &'static str,
    /// In TOML. Nothing where no value does what leaving the key out does.
    pub default: Option<&'static str>,
    /// In Markdown, with links to the manual's pages.
    pub meaning: &'static str,
}

macro_rules! keys {
    ($($(#[doc = $doc:literal])+ $name:literal = $default:expr;)+) => {
        impl Config {
            pub const KEYS: &[ConfigKey] = &[$(ConfigKey {
                name: $name,
                default: $default,
                meaning: concat!($($doc),+).trim_ascii_start(),
            }),+];
        }
    };
}

keys! {
    /// The [branch that work is merged into](#the-base-branch)
    "base" = None;
    /// Globs for the [branches that are workers](../guides/machines.md) without a worktree
    "branches" = Some("[]");
    /// How often the server [fetches](../guides/machines.md#fetch-in-the-background), such as `"1min"`. Unset, it never does
    "fetch-every" = None;
    /// Decision folders beside the [conventional ones](documents.md#folders-and-ids)
    "decisions" = Some("[]");
    /// Paths to leave out, in the syntax of `.gitignore`
    "exclude" = Some("[]");
    /// A table from a crate, a glob or a CODEOWNERS handle to [its worker](../guides/workers.md#who-owns-a-path)
    "owners" = Some("{}");
    /// A table from [a rule](rules.md) to `error`, `warning`, `info` or `off`
    "rules" = Some("{}");
    /// A table from a name to [how that agent is started](../guides/run.md#choose-the-agents)
    "agents" = Some("{}");
    /// A table from a role to an agent's name
    "roles" = Some("{}");
    /// A table from a model to [its prices](../guides/run.md#see-what-it-cost)
    "prices" = Some("{}");
    /// The lines that the [field guide](../guides/agents.md#the-field-guide) may have
    "guide.max-lines" = Some("50");
    /// The shell commands that a merge must pass before it [lands](../guides/landing.md#choose-the-checks)
    "land.gate" = Some("[\"cargo test --workspace\"]");
    /// More such commands, of which a worker learns only that one failed
    "land.hidden-gate" = Some("[]");
    /// How long each of those commands may run
    "land.timeout" = Some("\"30min\"");
    /// The [commits that a landing makes](../guides/landing.md#choose-the-commits): `merge`, `squash` or `rebase`
    "land.strategy" = Some("\"merge\"");
    /// Whether each landing is [pushed](../guides/landing.md#push)
    "land.push" = Some("false");
    /// Whether each branch waits for `keelson land --approve`
    "land.approve" = Some("false");
    /// The names of more environment variables for those commands
    "land.env" = Some("[]");
    /// The most lines that a file may have, without its tests
    "megafiles.max-lines" = Some("1500");
    /// The least urgent priority that [blocks a change](../guides/review.md#priorities), from 0 to 3
    "review.block-at" = Some("1");
    /// A table from a name to [a lens](../guides/review.md#add-lenses)
    "review.lenses" = Some("{}");
    /// The size at which a lens's input is divided among several prompts
    "review.max-prompt-bytes" = Some("150000");
    /// A file that says what each priority means, in place of the default
    "review.rubric" = None;
    /// How long a lens may take for each prompt
    "review.timeout" = Some("\"15min\"");
    /// How many attempts at a task may fail before [`keelson run`](../guides/run.md) gives it up
    "run.attempts" = Some("3");
    /// The dollars that a run may spend, unless `--budget` or `--budget-tokens` is given
    "run.budget" = Some("20");
    /// How many agents work at once
    "run.jobs" = Some("4");
    /// How long a [runner](../guides/runners.md) may be silent before others take over its tasks
    "run.lease" = Some("\"2min\"");
    /// A table from a role to a file that [replaces its instructions](../guides/run.md#what-an-agent-is-given)
    "run.prompts" = Some("{}");
    /// How long an agent may print nothing before it is stopped
    "run.stall" = Some("\"15min\"");
    /// How long one attempt may take
    "run.timeout" = Some("\"2h\"");
    /// How often a planner may be started for one task
    "run.wakings" = Some("10");
    /// The folder of the agents' worktrees, in place of `../NAME.keelson`
    "run.worktrees" = None;
    /// Whether duplicates in test code are reported
    "split-brain.tests" = Some("false");
    /// How long after its last edit, commit or request a worktree or branch counts for others
    "workers.idle-after" = Some("\"7days\"");
}
