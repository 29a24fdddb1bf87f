//! The arguments of `split`.

use std::time::Duration;

#[derive(clap::Args)]
pub(crate) struct SplitArgs {
    /// The Rust file to divide
    #[arg(required_unless_present = "recover")]
    pub(crate) file: Option<String>,
    /// Carry the plan out, and check it with Cargo; a failure changes nothing
    #[arg(long)]
    pub(crate) apply: bool,
    /// Undo a split that a crash left unfinished
    #[arg(long, conflicts_with_all = ["file", "apply"])]
    pub(crate) recover: bool,
    /// Give up, and change nothing, after this long
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "1h")]
    pub(crate) timeout: Duration,
}
