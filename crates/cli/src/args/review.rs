//! The arguments of `review`, and of the commands through which a lens reports.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct ReviewArgs {
    #[command(subcommand)]
    pub(crate) command: Option<ReviewCommand>,
    /// A branch or a commit [default: HEAD]
    pub(crate) branch: Option<String>,
    /// Review what it has that this branch or commit lacks [default: the base branch]
    #[arg(long, value_name = "REF")]
    pub(crate) base: Option<String>,
    /// The worker's log, for the lenses that read one
    #[arg(long, value_name = "FILE")]
    pub(crate) transcript: Option<PathBuf>,
    /// The reason for weakening a test or a check, which then does not block
    #[arg(long, value_name = "TEXT")]
    pub(crate) why: Option<String>,
    /// Review all of the change, and not only the commits since a review that blocked it
    #[arg(long)]
    pub(crate) all: bool,
}

#[derive(Subcommand)]
pub(crate) enum ReviewCommand {
    /// Report a finding, as the agent of a lens
    #[command(
        after_help = "Examples:\n  keelson review add src/lib.rs:12 --priority 1 'This overflows for a length of 0'"
    )]
    Add {
        /// A line, or lines as in `src/lib.rs:12-20`, after the change
        #[arg(value_name = "PATH:LINE")]
        place: String,
        /// From 0, the most urgent, to 3
        #[arg(long, value_name = "N")]
        priority: u8,
        /// What is wrong, and why it matters; `-` reads standard input
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Say that your review is complete, as the agent of a lens
    #[command(after_help = "Examples:\n  keelson review done")]
    Done,
    /// Show what each lens has caught, what only it has caught, and what it has cost
    #[command(after_help = "Examples:\n  keelson review stats")]
    Stats,
}
