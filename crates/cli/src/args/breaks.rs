//! Arguments of `keelson break`.

#[derive(clap::Subcommand)]
pub(crate) enum BreakCommand {
    /// License this worker's API changes, and send the reason to each owner
    #[command(after_help = "Examples:
  keelson break declare page-ids --why 'Ids outgrow u32' --migrate 'Wrap the number in PageId'")]
    Declare {
        /// A name for the break, and for its record in .keelson/breaks/
        id: String,
        /// The reason, which the owners of broken code will read
        #[arg(long, value_name = "TEXT")]
        why: String,
        /// How to migrate
        #[arg(long, value_name = "TEXT")]
        migrate: Option<String>,
        /// License only this item; repeatable [default: every unlicensed change]
        #[arg(long = "item", value_name = "NAME")]
        items: Vec<String>,
    },
    /// List breaks and their open sites, in the order in which to fix them
    #[command(after_help = "Examples:\n  keelson break list")]
    List,
    /// Compile the author's and the owners' work together; exit 1 if that fails
    #[command(after_help = "Examples:\n  keelson break verify page-ids")]
    Verify {
        /// The break
        id: String,
        /// Give up after this long, counting any wait for another verify
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "1h")]
        timeout: std::time::Duration,
    },
    /// Close a break once every certain site is migrated; its record stays
    #[command(after_help = "Examples:\n  keelson break close page-ids")]
    Close {
        /// The break
        id: String,
        /// Close it though Keelson could not read some code
        #[arg(long)]
        force: bool,
    },
}
