//! Arguments of `keelson break`.

#[derive(clap::Subcommand)]
pub(crate) enum BreakCommand {
    /// Record why you changed an API, and tell each worker whose code it breaks
    #[command(after_help = "Examples:
  keelson break declare page-ids --why 'Ids outgrow u32' --migrate 'Wrap the number in PageId'")]
    Declare {
        /// A name for the break, and for its record in .keelson/breaks/
        id: String,
        /// The reason, which the workers whose code breaks will read
        #[arg(long, value_name = "TEXT")]
        why: String,
        /// How to update code that uses the old API
        #[arg(long, value_name = "TEXT")]
        migrate: Option<String>,
        /// Include only this item; repeatable [default: every API change not yet declared]
        #[arg(long = "item", value_name = "NAME")]
        items: Vec<String>,
    },
    /// List the declared breaks, and the code that still uses each old API
    #[command(after_help = "Examples:\n  keelson break list")]
    List,
    /// Compile the change together with the work of everyone it affects; exit 1 if that fails
    #[command(after_help = "Examples:\n  keelson break verify page-ids")]
    Verify {
        /// The break
        id: String,
        /// Give up after this long, counting any wait for another verify
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, default_value = "1h")]
        timeout: std::time::Duration,
    },
    /// Close a break once no code uses the old API; its record stays
    #[command(after_help = "Examples:\n  keelson break close page-ids")]
    Close {
        /// The break
        id: String,
        /// Close it though Keelson could not read some code
        #[arg(long)]
        force: bool,
    },
}
