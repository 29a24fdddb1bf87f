//! The arguments of the commands that connect agents and keep them informed.

use clap::{Subcommand, ValueEnum};

/// Clients cut a hook's text at 10,000 characters.
pub(crate) const BRIEF_BUDGET: usize = 8_000;

#[derive(Subcommand)]
pub(crate) enum AgentCommand {
    /// Connect a coding agent, or git's pre-commit hook, in this project
    #[command(after_help = "Examples:\n  keelson setup claude-code\n  keelson setup codex --undo")]
    Setup {
        /// What to connect
        client: Client,
        /// Take out what setup added
        #[arg(long)]
        undo: bool,
    },
    /// Check the set-up, and show the command that fixes each problem
    #[command(after_help = "Examples:\n  keelson doctor\n  keelson doctor --strict")]
    Doctor {
        /// Exit 1 if there is a problem
        #[arg(long)]
        strict: bool,
    },
    /// Show what to know before you start: your claims, notices and others' tips
    #[command(after_help = "Examples:\n  keelson brief\n  keelson brief --budget 2000")]
    Brief {
        /// Print at most N characters; JSON leaves nothing out
        #[arg(long, value_name = "N", default_value_t = BRIEF_BUDGET)]
        #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1000..))]
        budget: usize,
    },
    /// Add or list the short tips that every worker reads in its brief
    #[command(subcommand, after_help = "Examples:\n  keelson guide list")]
    Guide(GuideCommand),
    /// Run as an MCP server, on standard input and output
    #[command(after_help = "Examples:\n  keelson mcp")]
    Mcp,
}

#[derive(Subcommand)]
pub(crate) enum GuideCommand {
    /// Add a note; exit 1 if it nearly repeats one, or the guide is full
    #[command(after_help = "Examples:\n  keelson guide add 'The pager tests need --features mmap'")]
    Add {
        /// The note; `-` reads standard input
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// List the notes, with those that other workers have added
    #[command(after_help = "Examples:\n  keelson guide list")]
    List,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Client {
    ClaudeCode,
    Cursor,
    Codex,
    Gemini,
    Opencode,
    Git,
}

impl Client {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Client::ClaudeCode => "claude-code",
            Client::Cursor => "cursor",
            Client::Codex => "codex",
            Client::Gemini => "gemini",
            Client::Opencode => "opencode",
            Client::Git => "git",
        }
    }
}
