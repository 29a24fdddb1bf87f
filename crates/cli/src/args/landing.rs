//! The arguments of the commands that merge branches and files.

use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct LandArgs {
    /// Local or pushed branches [default: this worktree's]
    #[arg(value_name = "BRANCH")]
    pub(crate) branches: Vec<String>,
    /// Merge in a scratch folder and run the checks, but change no branch
    #[arg(long, conflicts_with_all = ["no_wait", "list", "cancel"])]
    pub(crate) dry_run: bool,
    /// Return once they are queued; a process in the background lands them
    #[arg(long)]
    pub(crate) no_wait: bool,
    /// The reason for deleting or ignoring tests, or for changing the checks
    #[arg(long, value_name = "TEXT")]
    pub(crate) why: Option<String>,
    /// Approve the branches as they are now, where `land.approve` asks for that
    #[arg(long, requires = "branches")]
    pub(crate) approve: bool,
    /// Show the queue, and the branches that have lately left it
    #[arg(long, conflicts_with_all = ["no_wait", "why", "approve", "cancel"])]
    pub(crate) list: bool,
    /// Take the branches out of the queue
    #[arg(long, requires = "branches", conflicts_with_all = ["no_wait", "why", "approve"])]
    pub(crate) cancel: bool,
    /// How the process in the background is started.
    #[arg(long, hide = true, value_name = "BASE")]
    pub(crate) work_queue: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct MergeFileArgs {
    /// The version that both sides started from
    #[arg(required_unless_present_any = ["install", "uninstall"])]
    pub(crate) base: Option<PathBuf>,
    /// One side's version, which is replaced by the result
    #[arg(required_unless_present_any = ["install", "uninstall"])]
    pub(crate) ours: Option<PathBuf>,
    /// The other side's version
    #[arg(required_unless_present_any = ["install", "uninstall"])]
    pub(crate) theirs: Option<PathBuf>,
    /// The file's path in the repository, which says what kind of file it is [default: OURS]
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    pub(crate) path: Option<String>,
    /// The length of a conflict marker
    #[arg(long, value_name = "N", default_value_t = 7)]
    pub(crate) marker_size: u16,
    /// Make it the merge driver of this clone
    #[arg(long, conflicts_with_all = ["base", "uninstall"])]
    pub(crate) install: bool,
    /// Go back to git's own merge
    #[arg(long, conflicts_with = "base")]
    pub(crate) uninstall: bool,
}
