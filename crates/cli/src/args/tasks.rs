//! The arguments of the commands for tasks, questions and messages.

use std::{path::PathBuf, time::Duration};

use clap::{
    Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use keelson_model::{Role, TaskId};

#[derive(Subcommand)]
pub(crate) enum TalkCommand {
    /// Send a message to another worker's inbox
    #[command(after_help = "Examples:\n  keelson tell storage 'May I edit pager/src/int.rs?'")]
    Tell {
        /// A worker, as `keelson status` lists them
        #[arg(id = "to", value_name = "WORKER")]
        to: String,
        /// The message; `-` reads standard input
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Ask a person a question, and block your task until it is answered
    #[command(
        after_help = "Examples:\n  keelson ask 'How large is a page?' --option '4 KiB' --option '8 KiB'"
    )]
    Ask {
        /// The question
        #[arg(required = true)]
        text: Vec<String>,
        /// An answer to choose from; repeat it for each
        #[arg(long = "option", value_name = "TEXT")]
        options: Vec<String>,
    },
    /// List the questions that wait for a person
    #[command(after_help = "Examples:\n  keelson questions")]
    Questions,
    /// Answer an agent's question
    #[command(
        after_help = "Examples:\n  keelson answer q1 '8 KiB'\n  keelson answer q1 '8 KiB' --keep page-size"
    )]
    Answer {
        /// The question's id
        id: String,
        /// The answer, or the number of one of the options
        #[arg(required = true)]
        text: Vec<String>,
        /// Also write it as a decision with this id, so that it is not asked again
        #[arg(long, value_name = "DECISION")]
        keep: Option<String>,
    },
}

#[derive(Subcommand)]
pub(crate) enum TaskCommand {
    /// Add a task, and see the code and tasks that look like it
    #[command(after_help = "Examples:
  keelson task add 'Add a varint decoder' --scope pager --accept 'cargo test -p pager'
  keelson task add 'Choose a page size' --role planner --decides 'page size'

Only a person or a planner may. A planner's tasks go below its own.")]
    Add(AddArgs),
    /// Add all the tasks of a plan in Markdown or TOML, or none
    #[command(
        after_help = "Examples:\n  keelson task import plan.md --dry-run\n  keelson task import plan.toml"
    )]
    Import {
        /// The plan; `-` reads standard input
        file: PathBuf,
        /// Put its tasks below this one
        #[arg(long, value_name = "ID")]
        parent: Option<TaskId>,
        /// Show what it would add, and add nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// List the tasks
    #[command(after_help = "Examples:\n  keelson task list --ready")]
    List {
        /// Only those that are ready, in the order in which they are offered
        #[arg(long)]
        ready: bool,
    },
    /// Show the tasks as a tree
    #[command(after_help = "Examples:\n  keelson task tree\n  keelson task tree 3")]
    Tree {
        /// Only this task and those below it
        id: Option<TaskId>,
    },
    /// Show a task with its brief, its place in the tree, its notes and its rivals
    #[command(after_help = "Examples:\n  keelson task show\n  keelson task show 3")]
    Show {
        /// [default: your task]
        id: Option<TaskId>,
    },
    /// Show what has happened to a task
    #[command(after_help = "Examples:\n  keelson task log 3")]
    Log {
        /// [default: your task]
        id: Option<TaskId>,
    },
    /// Take the next task, and claim its scope
    #[command(
        after_help = "Examples:\n  keelson task take\n  keelson task take --role worker --wait

It exits 1 if there is none to take."
    )]
    Take {
        /// [default: the ready task that unblocks most, and overlaps nobody's work]
        id: Option<TaskId>,
        /// Only a task of this role
        #[arg(long, ignore_case = true, value_parser = role())]
        role: Option<Role>,
        /// How long the task stays yours after your last activity [default: 30m]
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        ttl: Option<Duration>,
        /// Wait for a task, for as long as any is ready, under way or blocked
        #[arg(long, conflicts_with = "id")]
        wait: bool,
    },
    /// Check your committed work, run the task's `accept` commands, review it, and land it
    #[command(after_help = "Examples:
  keelson task done --note 'The decoder is in pager::int'
  keelson task done --no-change --why 'decode_varint does this already'

It exits 1 if the work is refused or comes back to you.")]
    Done {
        /// [default: your task]
        id: Option<TaskId>,
        /// Something for its planner to know, or your answer to a review's finding
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// End it as a success that needed no change
        #[arg(long, requires = "why")]
        no_change: bool,
        /// Why it needs no change; or else why it deletes or ignores tests, or changes the checks
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
        /// Your log, for the review lenses that read one
        #[arg(long, value_name = "FILE")]
        transcript: Option<PathBuf>,
        /// Return once it is queued for landing
        #[arg(long)]
        no_wait: bool,
    },
    /// Give up your task, and tell its planner why
    #[command(
        after_help = "Examples:\n  keelson task fail --why 'The format has no room for a checksum'"
    )]
    Fail {
        /// [default: your task]
        id: Option<TaskId>,
        /// Why it cannot be done
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
    /// Suggest a new task to your task's planner
    #[command(after_help = "Examples:\n  keelson task propose 'Fuzz the varint decoder'")]
    Propose {
        /// What is to be done, in one line
        title: String,
        /// Why, and what else the planner should know
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        brief: String,
    },
    /// Pass your task, with its claims, to another worker
    #[command(
        after_help = "Examples:\n  keelson task hand --to storage --note 'Only the tests are left'"
    )]
    Hand {
        /// [default: your task]
        id: Option<TaskId>,
        /// A worker who holds no task
        #[arg(long, value_name = "WORKER")]
        to: String,
        /// What they should know
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Leave a note for whoever works on a task, now or later
    #[command(after_help = "Examples:\n  keelson task tell 3 'Keep the old format readable'")]
    Tell {
        /// The task
        id: TaskId,
        /// The note; `-` reads standard input
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Leave a note, and send the task back to work with it
    #[command(after_help = "Examples:\n  keelson task redirect 3 'Use the CRC of zlib'

Work that was handed in leaves the landing queue, and an agent that `keelson run` started is started again.")]
    Redirect {
        /// The task
        id: TaskId,
        /// What is to be done differently; `-` reads standard input
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Open a task again that has failed, was cancelled or is blocked
    #[command(after_help = "Examples:\n  keelson task retry 3

It then relies on each of its decisions as that is now.")]
    Retry {
        /// The task
        id: TaskId,
    },
    /// Cancel a task and all below it
    #[command(after_help = "Examples:\n  keelson task cancel 3 --why 'The log needs no checksum'")]
    Cancel {
        /// The task
        id: TaskId,
        /// The reason, for its worker and its planner
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Land one rival's work, and cancel the other rivals
    #[command(after_help = "Examples:\n  keelson task pick 5")]
    Pick {
        /// The rival, as `keelson task show` lists them
        id: TaskId,
    },
}

#[derive(clap::Args)]
pub(crate) struct AddArgs {
    /// What is to be done, in one line
    pub(crate) title: String,
    /// All that its worker needs to know; `-` reads standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(crate) brief: Option<String>,
    /// Who is to do it
    #[arg(long, default_value = "worker", ignore_case = true, value_parser = role())]
    pub(crate) role: Role,
    /// The task that it is a part of
    #[arg(long, value_name = "ID")]
    pub(crate) parent: Option<TaskId>,
    /// A task that must succeed first; repeat it for each
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub(crate) after: Vec<TaskId>,
    /// A crate, path or glob that it will edit; repeat it for each
    #[arg(long, value_name = "CRATE|GLOB")]
    pub(crate) scope: Vec<String>,
    /// A shell command that must pass on its commit; repeat it for each
    #[arg(long, value_name = "COMMAND")]
    pub(crate) accept: Vec<String>,
    /// A design decision that it is planned on; repeat it for each
    #[arg(long, value_name = "DECISION")]
    pub(crate) relies_on: Vec<String>,
    /// A question that it alone may decide; repeat it for each
    #[arg(long, value_name = "QUESTION")]
    pub(crate) decides: Vec<String>,
    /// Have N workers try it, each in its own way, and pick one
    #[arg(long, value_name = "N")]
    pub(crate) rivals: Option<u32>,
    /// The dollars that `keelson run` may spend on it and on the tasks below it
    #[arg(long, value_name = "USD")]
    pub(crate) budget: Option<keelson_model::Usd>,
}

fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.iter().map(|role| role.name())).try_map(|name| name.parse())
}
