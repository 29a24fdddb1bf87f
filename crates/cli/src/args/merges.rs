//! The arguments of the commands that keep workers out of each other's way.

use std::time::Duration;

use clap::Subcommand;

use super::Selection;

#[derive(Subcommand)]
pub(crate) enum MergeCommand {
    /// List the changes that cannot both land, among all workers, and suggest a merge order
    #[command(after_help = "Examples:
  keelson collisions --owner storage
  keelson collisions --brief storage wal > brief.md")]
    Collisions {
        /// Write a brief for a neutral resolver of two workers' collisions
        #[arg(long, num_args = 2, value_name = "WORKER")]
        brief: Vec<String>,
        #[command(flatten)]
        selection: Selection,
    },
    /// Keep everyone but its splitter from changing a file, until the split has landed
    #[command(
        after_help = "Examples:\n  keelson freeze src/parser.rs --why 'splitting by grammar rule' --for syntax"
    )]
    Freeze {
        /// The file
        file: String,
        /// The reason, which everyone who changes the file is shown
        #[arg(long, value_name = "TEXT")]
        why: String,
        /// The splitter [default: this worker]
        #[arg(long = "for", value_name = "WORKER")]
        splitter: Option<String>,
        /// When it ends if the split has not landed [default: 4h]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        ttl: Option<Duration>,
    },
    /// Lift a freeze
    #[command(after_help = "Examples:\n  keelson thaw src/parser.rs")]
    Thaw {
        /// The file
        file: String,
        /// Lift it although it is another worker's
        #[arg(long)]
        force: bool,
    },
    /// Run as a hook of git or of an agent
    #[command(subcommand, after_help = "Examples:\n  keelson hook install")]
    Hook(HookCommand),
}

#[derive(Subcommand)]
pub(crate) enum HookCommand {
    /// Refuse a staged change to a frozen file; exit 1 if there is one
    #[command(after_help = "Examples:\n  keelson hook pre-commit")]
    PreCommit,
    /// Add `hook pre-commit` to git's hooks, keeping what is there
    #[command(after_help = "Examples:\n  keelson hook install\n  keelson hook install --undo")]
    Install {
        /// Take it out again
        #[arg(long)]
        undo: bool,
    },
    /// Answer the Claude Code event on standard input
    #[command(after_help = "Examples:\n  keelson hook claude-code < event.json")]
    ClaudeCode,
    /// Answer the Cursor event on standard input
    #[command(after_help = "Examples:\n  keelson hook cursor < event.json")]
    Cursor,
    /// Answer the Codex event on standard input
    #[command(after_help = "Examples:\n  keelson hook codex < event.json")]
    Codex,
    /// Answer the Gemini CLI event on standard input
    #[command(after_help = "Examples:\n  keelson hook gemini < event.json")]
    Gemini,
    /// Answer the event that OpenCode's plugin puts on standard input
    #[command(after_help = "Examples:\n  keelson hook opencode < event.json")]
    Opencode,
}
