//! The arguments of the commands that keep workers out of each other's way.

use std::time::Duration;

use clap::Subcommand;

use super::Selection;

#[derive(Subcommand)]
pub(crate) enum MergeCommand {
    /// List the conflicts among all workers, and suggest a merge order
    #[command(after_help = "Examples:
  keelson collisions --owner storage
  keelson collisions --brief storage wal > brief.md")]
    Collisions {
        /// Print both sides of two workers' conflicts as Markdown, for whoever resolves them
        #[arg(long, num_args = 2, value_name = "WORKER")]
        brief: Vec<String>,
        #[command(flatten)]
        selection: Selection,
    },
    /// Let only one worker edit a file, while that worker splits it
    #[command(
        after_help = "Examples:\n  keelson freeze src/parser.rs --why 'splitting by grammar rule' --for syntax"
    )]
    Freeze {
        /// The file
        file: String,
        /// The reason, which everyone who changes the file is shown
        #[arg(long, value_name = "TEXT")]
        why: String,
        /// The worker who will split it [default: you]
        #[arg(long = "for", value_name = "WORKER")]
        splitter: Option<String>,
        /// When the freeze ends if the split is not merged by then [default: 4h]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        ttl: Option<Duration>,
    },
    /// End a freeze, so that anyone may edit the file
    #[command(after_help = "Examples:\n  keelson thaw src/parser.rs")]
    Thaw {
        /// The file
        file: String,
        /// End it although it is another worker's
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
