//! The command line's grammar and help, from which `docs/reference/commands.md` is generated.

mod agents;
mod breaks;
mod decisions;
mod findings;
mod landing;
mod ledger;
mod merges;
mod overview;
mod review;
mod run;
mod split;
mod tasks;

use std::{ffi::OsString, path::PathBuf, time::Duration};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

pub(crate) use self::{
    agents::{AgentCommand, BRIEF_BUDGET, Client, GuideCommand},
    breaks::BreakCommand,
    decisions::DecisionCommand,
    findings::{CheckArgs, GroupBy, Selection},
    landing::{LandArgs, MergeFileArgs},
    ledger::LedgerCommand,
    merges::{HookCommand, MergeCommand},
    review::{ReviewArgs, ReviewCommand},
    run::{CostBy, RunArgs, UsageCommand},
    split::SplitArgs,
    tasks::{AddArgs, TalkCommand, TaskCommand},
};

/// Coordinates many coding agents and people who work in one Rust workspace at once
#[derive(Parser)]
#[command(
    name = "keelson",
    version,
    after_help = "\
A worker is an agent or a person with a git worktree, and is named after its branch. The base branch
is the one that work is merged into, usually main.

Examples:
  keelson demo               See what it finds, on a scratch repository
  keelson check --changed    List the problems that you introduced or must act on
  keelson help land          Show a command's options and examples

Exit status: 0 done; 1 `check` found an error, or the request was refused; 2 wrong use, or a failure."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

impl Args {
    pub(crate) fn from_command_line() -> Result<Args, clap::Error> {
        Args::from_arg_matches(&overview::with_groups(Args::command()).try_get_matches()?)
    }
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
    /// Output format; sarif and github are for commands that list findings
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
    /// Write keelson.toml, and the Cargo setting that #[decision] needs in worktrees
    #[command(after_help = "Examples:\n  keelson init")]
    Init,
    #[command(flatten)]
    Agent(AgentCommand),
    /// See what Keelson finds among three workers, and a run of scripted agents
    #[command(after_help = "Examples:\n  keelson demo")]
    Demo,
    /// List the problems in this worktree, including conflicts with other workers
    #[command(after_help = "Examples:
  keelson check
  keelson check --changed --deny warnings
  keelson check --base origin/main --format sarif > keelson.sarif

It reads saved files, compiles nothing, and exits 1 if it finds an error.")]
    Check(CheckArgs),
    /// Start agents to plan a specification and do its tasks, and land their work
    #[command(after_help = "Examples:
  keelson run SPEC.md
  keelson run SPEC.md --jobs 8 --budget 50
  keelson run --budget-tokens 2000000

It works until nothing can go on, and exits 0 if every task has succeeded. Ctrl-C stops it with all work
saved, and the next run carries on.")]
    Run(RunArgs),
    /// Watch and steer every agent, on a live page in your browser
    #[command(after_help = "Examples:\n  keelson dashboard\n  keelson dashboard --port 7411

It prints the page's address, and serves it on this machine only, until you press Ctrl-C.")]
    Dashboard {
        /// [default: the one that it used last, or any that is free]
        #[arg(long)]
        port: Option<u16>,
        /// Make a new token, so that the last address stops working
        #[arg(long)]
        new_token: bool,
    },
    /// Show how much work waits for an agent, for its checks, and for a person
    #[command(after_help = "Examples:\n  keelson queues")]
    Queues,
    /// Show the tokens and dollars that agents have spent
    #[command(after_help = "Examples:\n  keelson cost\n  keelson cost --by task")]
    Cost {
        /// What each row stands for
        #[arg(long, value_enum, default_value = "role")]
        by: CostBy,
    },
    /// Explain a finding's rule or an error's code, and what to do about it
    #[command(after_help = "Examples:\n  keelson explain stale-link\n  keelson explain")]
    Explain {
        /// The name in brackets, as in `error[stale-link]` [default: list them all]
        #[arg(value_name = "RULE|CODE")]
        name: Option<String>,
    },
    /// List code that was written twice
    #[command(after_help = "Examples:
  keelson duplicates --crate pager
  keelson duplicates --include-weak --path src/printer
  keelson duplicates --by module")]
    Duplicates {
        /// List whole modules or crates that do the same job
        #[arg(long, value_enum, value_name = "UNIT")]
        by: Option<GroupBy>,
        /// Include test code
        #[arg(long)]
        tests: bool,
        /// Also list the matches that are too small or too uncertain to report, likeliest first
        #[arg(long, conflicts_with = "by")]
        include_weak: bool,
        #[command(flatten)]
        selection: Selection,
    },
    /// Search every worktree for code that already does something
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
    /// Show why two items count as duplicates, or do not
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
    /// List the files that are too long, the most edited first
    #[command(after_help = "Examples:\n  keelson megafiles --limit 5")]
    Megafiles(Selection),
    /// List the modules that other code works around instead of changing
    #[command(after_help = "Examples:\n  keelson ossified --crate pager")]
    Ossified(Selection),
    /// Write an HTML overview of the files, crates, duplicates and workers
    #[command(after_help = "Examples:\n  keelson report --html keelson.html")]
    Report {
        /// Write the page to FILE
        #[arg(long, value_name = "FILE")]
        html: PathBuf,
    },
    /// Divide a long file into modules
    #[command(
        after_help = "Examples:\n  keelson split src/parser.rs\n  keelson split src/parser.rs --apply"
    )]
    Split(SplitArgs),
    /// List your API changes, and their uses in other crates and other workers' changes
    #[command(
        after_help = "Examples:\n  keelson impact\n  keelson impact --crate pager --format json"
    )]
    Impact(Selection),
    #[command(flatten)]
    Merge(MergeCommand),
    /// Plan tasks, take one, and hand it in
    #[command(
        subcommand,
        after_help = "Examples:\n  keelson task import plan.md\n  keelson task take\n  keelson task done"
    )]
    Task(TaskCommand),
    #[command(flatten)]
    Talk(TalkCommand),
    /// Review a branch's commits for weakened checks, and with the lenses in keelson.toml
    #[command(after_help = "Examples:
  keelson review
  keelson review parser --transcript parser.log
  keelson review --base origin/main --format github

It exits 2 if a lens failed, and otherwise 1 if a finding blocks the change.")]
    Review(ReviewArgs),
    /// Report tokens, as an agent that Keelson started
    #[command(
        subcommand,
        after_help = "Examples:\n  keelson usage add --model my-model --input 12000 --output 800"
    )]
    Usage(UsageCommand),
    /// Merge branches into the base branch, if the merged code passes the tests
    #[command(after_help = "Examples:
  keelson land
  keelson land parser storage --dry-run
  keelson land --list

It exits 1 unless every branch was merged, or with `--no-wait` queued.
`land.gate` in keelson.toml sets the checks.")]
    Land(LandArgs),
    /// Merge a Rust or Cargo file item by item, as git's merge driver
    #[command(after_help = "Examples:
  keelson merge-file base.rs ours.rs theirs.rs --path src/lib.rs
  keelson merge-file --install

It exits 1 if conflict markers are left.")]
    MergeFile(MergeFileArgs),
    /// Manage the design documents that code links to with #[decision]
    #[command(subcommand, after_help = "Examples:\n  keelson decision list")]
    Decision(DecisionCommand),
    /// Tell other workers of a breaking API change, and track their updates
    #[command(subcommand, after_help = "Examples:\n  keelson break list")]
    Break(BreakCommand),
    /// Run Cargo, and add the author's reason to errors from a declared API change
    #[command(after_help = "Examples:\n  keelson cargo check --workspace")]
    Cargo {
        /// Cargo's arguments; its exit status is this command's
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Mark crates or paths as yours, so that others are warned if they edit them
    #[command(
        after_help = "Examples:\n  keelson claim pager 'docs/storage/**' --ttl 2h\n  keelson claim pager/src/int.rs --for log"
    )]
    Claim {
        /// Crate names, paths or globs
        #[arg(required = true, value_name = "PATTERN")]
        patterns: Vec<String>,
        /// How long the claim lasts after your last activity [default: 30m]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        ttl: Option<Duration>,
        /// Claim them for another worker, inside a claim of your own
        #[arg(long = "for", value_name = "WORKER")]
        borrower: Option<String>,
    },
    /// Give up your claims
    #[command(after_help = "Examples:\n  keelson release\n  keelson release pager")]
    Release {
        /// The claims to give up [default: all of yours]
        #[arg(value_name = "PATTERN")]
        patterns: Vec<String>,
    },
    /// Show which worker owns a path or a crate, and why
    #[command(after_help = "Examples:\n  keelson owners pager/src/lib.rs")]
    Owners {
        /// A path, or a crate's name
        path: String,
    },
    /// Join workers who try the same task, so that you get no warnings about each other
    #[command(after_help = "Examples:\n  keelson compete new-parser\n  keelson compete --leave")]
    Compete {
        /// The group's name
        #[arg(required_unless_present = "leave")]
        group: Option<String>,
        /// Leave this worker's group
        #[arg(long, conflicts_with = "group")]
        leave: bool,
    },
    /// List your notices: what other workers have done that you must act on
    #[command(
        after_help = "Examples:\n  keelson inbox --wait\n  keelson inbox --ack db79bac3ac628c73"
    )]
    Inbox {
        /// Block until there is a notice
        #[arg(long)]
        wait: bool,
        /// Dismiss these notices first
        #[arg(long, value_name = "ID", num_args = 1..)]
        ack: Vec<String>,
    },
    /// Show the workers, their claims and the server
    #[command(after_help = "Examples:\n  keelson status --format json\n  keelson status --watch")]
    Status {
        /// Keep it current, and add who waits for whom, open breaks, and files that several are changing
        #[arg(long)]
        watch: bool,
    },
    /// Move or upgrade the database of claims and notices
    #[command(subcommand, after_help = "Examples:\n  keelson ledger move")]
    Ledger(LedgerCommand),
    /// Run as a language server, on standard input and output
    #[command(after_help = "Examples:\n  keelson lsp --as storage")]
    Lsp {
        /// Some editors always pass it.
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Run the server in the foreground; commands otherwise start it by themselves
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
    /// Stop this repository's server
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
