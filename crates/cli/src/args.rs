//! The command line's grammar and help, from which `docs/commands.md` is generated.

mod agents;
mod breaks;
mod decisions;
mod findings;
mod landing;
mod ledger;
mod merges;
mod split;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{Parser, Subcommand, ValueEnum};

pub(crate) use self::{
    agents::{AgentCommand, BRIEF_BUDGET, Client, GuideCommand},
    breaks::BreakCommand,
    decisions::DecisionCommand,
    findings::{CheckArgs, GroupBy, Selection},
    landing::{LandArgs, MergeFileArgs},
    ledger::LedgerCommand,
    merges::{HookCommand, MergeCommand},
    split::SplitArgs,
};

/// Coordinates many agents and people in one Rust workspace, before the merge
#[derive(Parser)]
#[command(
    name = "keelson",
    version,
    after_help = "\
Examples:
  keelson demo               See what it finds, on a scratch repository
  keelson check              Check this worktree
  keelson check --changed    Only what you introduced or must act on

Exit status: 0 done; 1 `check` found an error, or the request was refused; 2 wrong use, or a failure."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub(crate) directory: Option<PathBuf>,
    /// Act as this worker [default: the worktree's branch]
    #[arg(long = "as", global = true, env = "KEELSON_WORKER", hide_env_values = true)]
    pub(crate) worker: Option<String>,
    /// How to print; sarif and github are for lists of findings
    #[arg(long, global = true, value_enum, default_value = "human")]
    pub(crate) format: Format,
    /// Work in this process, without the shared server
    #[arg(long, global = true)]
    pub(crate) no_server: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Human,
    Json,
    Sarif,
    Github,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Adopt this repository; safe to run twice
    #[command(after_help = "Examples:\n  keelson init")]
    Init,
    #[command(flatten)]
    Agent(AgentCommand),
    /// Show what Keelson finds among three workers, on a scratch repository
    #[command(after_help = "Examples:\n  keelson demo")]
    Demo,
    /// List the findings in this worker's saved files; exit 1 on an error
    #[command(after_help = "Examples:
  keelson check
  keelson check --changed --deny warnings
  keelson check --base origin/main --format sarif > keelson.sarif")]
    Check(CheckArgs),
    /// List ideas that are built twice
    #[command(after_help = "Examples:
  keelson duplicates --crate pager
  keelson duplicates --include-weak --path src/printer
  keelson duplicates --by module")]
    Duplicates {
        /// Give one finding for each set of modules or crates that repeat each other
        #[arg(long, value_enum, value_name = "UNIT")]
        by: Option<GroupBy>,
        /// Include test code
        #[arg(long)]
        tests: bool,
        /// Also list the matches that are too slight or too doubtful to report, likeliest first
        #[arg(long, conflicts_with = "by")]
        include_weak: bool,
        #[command(flatten)]
        selection: Selection,
    },
    /// Ask whether something exists already, in any worker's work
    #[command(after_help = "Examples:
  keelson similar decode a varint
  keelson similar 'fn escape(text: &str) -> String'
  keelson similar - < draft.rs")]
    Similar {
        /// Words, a signature or a snippet; `-` reads standard input
        #[arg(required = true)]
        text: Vec<String>,
        /// List at most N matches
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Say why two items of this worktree are twins, or are not
    #[command(after_help = "Examples:
  keelson compare src/log.rs:40 src/wire.rs:112
  keelson compare src/log.rs:40")]
    Compare {
        /// A line of the first item
        #[arg(value_name = "PATH:LINE")]
        first: String,
        /// A line of the second; without it, the items closest to the first
        #[arg(value_name = "OTHER:LINE")]
        second: Option<String>,
        /// Include test code
        #[arg(long)]
        tests: bool,
        /// List at most N pairs
        #[arg(long, value_name = "N")]
        limit: Option<std::num::NonZeroUsize>,
    },
    /// List the files that have grown too large, the most contended first
    #[command(after_help = "Examples:\n  keelson megafiles --limit 5")]
    Megafiles(Selection),
    /// List the modules that many use, nobody changes, and code works around
    #[command(after_help = "Examples:\n  keelson ossified --crate pager")]
    Ossified(Selection),
    /// Draw the files, crates, breaks, twins and workers on one page
    #[command(after_help = "Examples:\n  keelson report --html keelson.html")]
    Report {
        /// Write the page to FILE
        #[arg(long, value_name = "FILE")]
        html: PathBuf,
    },
    /// Plan how to divide a file into modules, or do it
    #[command(
        after_help = "Examples:\n  keelson split src/parser.rs\n  keelson split src/parser.rs --apply"
    )]
    Split(SplitArgs),
    /// List this worker's API changes, and who uses each item
    #[command(
        after_help = "Examples:\n  keelson impact\n  keelson impact --crate pager --format json"
    )]
    Impact(Selection),
    #[command(flatten)]
    Merge(MergeCommand),
    /// Merge branches into the base once they pass the gate; exit 1 unless all landed
    #[command(after_help = "Examples:
  keelson land
  keelson land parser storage --dry-run
  keelson land --list")]
    Land(LandArgs),
    /// Merge three versions of a file by its structure; exit 1 if conflict markers are left
    #[command(after_help = "Examples:
  keelson merge-file base.rs ours.rs theirs.rs --path src/lib.rs
  keelson merge-file --install")]
    MergeFile(MergeFileArgs),
    /// Write, seal, revise and retire decisions
    #[command(subcommand, after_help = "Examples:\n  keelson decision list")]
    Decision(DecisionCommand),
    /// Break an API on purpose, and follow its users' migration
    #[command(subcommand, after_help = "Examples:\n  keelson break list")]
    Break(BreakCommand),
    /// Run Cargo, with a break's reason beside each error that it caused
    #[command(after_help = "Examples:\n  keelson cargo check --workspace")]
    Cargo {
        /// Cargo's arguments; its exit status is this command's
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Take a lease on crates or paths; all are granted, or none
    #[command(after_help = "Examples:\n  keelson claim pager 'docs/storage/**' --ttl 2h")]
    Claim {
        /// Crate names, paths or globs
        #[arg(required = true, value_name = "PATTERN")]
        patterns: Vec<String>,
        /// How long the lease outlasts this worker's last activity, such as 30m
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        ttl: Option<Duration>,
    },
    /// Give up claims
    #[command(after_help = "Examples:\n  keelson release\n  keelson release pager")]
    Release {
        /// The claims to give up [default: all of this worker's]
        #[arg(value_name = "PATTERN")]
        patterns: Vec<String>,
    },
    /// Say who owns a path or a crate, and why
    #[command(after_help = "Examples:\n  keelson owners pager/src/lib.rs")]
    Owners {
        /// A path, or a crate's name
        path: String,
    },
    /// Join a group of rivals at one task, between whom nothing is reported
    #[command(after_help = "Examples:\n  keelson compete new-parser\n  keelson compete --leave")]
    Compete {
        /// The group's name
        #[arg(required_unless_present = "leave")]
        group: Option<String>,
        /// Leave this worker's group
        #[arg(long, conflicts_with = "group")]
        leave: bool,
    },
    /// List this worker's notices; each stays until acknowledged or resolved
    #[command(after_help = "Examples:\n  keelson inbox --wait\n  keelson inbox --ack 7c1e09ab")]
    Inbox {
        /// Block until there is a notice
        #[arg(long)]
        wait: bool,
        /// Acknowledge these notices first
        #[arg(long, value_name = "ID", num_args = 1..)]
        ack: Vec<String>,
    },
    /// Show the server, the workers and their claims; starts no server
    #[command(after_help = "Examples:\n  keelson status --format json\n  keelson status --watch")]
    Status {
        /// Keep it current, with who waits on whom, open breaks and contested files
        #[arg(long)]
        watch: bool,
    },
    /// Share claims, freezes and notices with other machines
    #[command(subcommand, after_help = "Examples:\n  keelson ledger move")]
    Ledger(LedgerCommand),
    /// Speak LSP on standard input and output, through the shared server
    #[command(after_help = "Examples:\n  keelson lsp --as storage")]
    Lsp {
        /// Some editors always pass it.
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Run this repository's server in the foreground
    #[command(after_help = "Examples:\n  keelson serve --idle-timeout 2h")]
    Serve {
        /// Exit after this long with no client [default: never; 15m if started on demand]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        #[arg(env = "KEELSON_IDLE_TIMEOUT", hide_env_values = true)]
        idle_timeout: Option<Duration>,
        /// How a client starts the server.
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// End this repository's server
    #[command(after_help = "Examples:\n  keelson stop")]
    Stop,
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  keelson completions fish > ~/.config/fish/completions/keelson.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// The agent whose hook this is.
    pub(crate) fn hooked_client(&self) -> Option<Client> {
        match self {
            Command::Merge(MergeCommand::Hook(HookCommand::ClaudeCode)) => Some(Client::ClaudeCode),
            Command::Merge(MergeCommand::Hook(HookCommand::Cursor)) => Some(Client::Cursor),
            Command::Merge(MergeCommand::Hook(HookCommand::Codex)) => Some(Client::Codex),
            Command::Merge(MergeCommand::Hook(HookCommand::Gemini)) => Some(Client::Gemini),
            Command::Merge(MergeCommand::Hook(HookCommand::Opencode)) => Some(Client::Opencode),
            _ => None,
        }
    }
}
