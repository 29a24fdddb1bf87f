//! The arguments of `split`.

use std::{path::PathBuf, time::Duration};

#[derive(clap::Args)]
pub(crate) struct SplitArgs {
    /// The Rust file to divide
    #[arg(required_unless_present = "recover")]
    pub(crate) file: Option<String>,
    /// Follow this plan file; if there is none, write one to edit
    #[arg(long, value_name = "FILE")]
    pub(crate) plan: Option<PathBuf>,
    /// Carry the plan out, and check it with Cargo; a failure changes nothing
    #[arg(long)]
    pub(crate) apply: bool,
    /// Undo a split that a crash left unfinished
    #[arg(long, conflicts_with_all = ["file", "apply", "plan"])]
    pub(crate) recover: bool,
    /// Give up, and change nothing, after this long
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "1h")]
    pub(crate) timeout: Duration,
}
