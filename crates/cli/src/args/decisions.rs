//! Arguments of `keelson decision`.

#[derive(clap::Subcommand)]
pub(crate) enum DecisionCommand {
    /// Start a document from the folder's template
    #[command(after_help = "Examples:\n  keelson decision new page-size --title 'Pages are 4 KiB'")]
    New {
        /// The file's stem; a numbered folder adds the next free number
        id: String,
        /// The document's title
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// The question that it settles
        #[arg(long, value_name = "QUESTION")]
        decides: Option<String>,
    },
    /// Seal a document, so that a later edit fails the builds that link to it
    #[command(after_help = "Examples:\n  keelson decision seal page-size")]
    Seal {
        /// The decision's id, or its number
        id: String,
    },
    /// Record an edit to a sealed document
    #[command(after_help = "Examples:
  keelson decision revise page-size --why 'Pages grow to 8 KiB'
  keelson decision revise page-size --editorial")]
    Revise {
        /// The decision's id, or its number
        id: String,
        /// The meaning changed: each link is stale until it is acknowledged
        #[arg(long, value_name = "TEXT", required_unless_present = "editorial")]
        why: Option<String>,
        /// The meaning is the same: links stay as they are
        #[arg(long, conflicts_with = "why")]
        editorial: bool,
        /// Old links only warn, until `decision enforce`
        #[arg(long, conflicts_with = "editorial")]
        gradual: bool,
    },
    /// End a gradual revision, so that its old links fail, and name who has any left
    #[command(after_help = "Examples:\n  keelson decision enforce page-size")]
    Enforce {
        /// The decision's id, or its number
        id: String,
    },
    /// Show what has changed since your links, even before you have merged it
    #[command(after_help = "Examples:\n  keelson decision diff page-size")]
    Diff {
        /// The decision's id, or its number
        id: String,
    },
    /// Retire decisions in favour of another
    #[command(
        after_help = "Examples:\n  keelson decision supersede page-size block-size --by layout"
    )]
    Supersede {
        /// The decisions to retire
        #[arg(required = true)]
        old: Vec<String>,
        /// Their successor
        #[arg(long, value_name = "NEW")]
        by: String,
        /// The reason, which every linked site will show
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Move links to the current revision, the successor or the new name
    #[command(after_help = "Examples:\n  keelson decision ack page-size pager/src")]
    Ack {
        /// The decision's id, or its number
        id: String,
        /// Where to move links [default: every file that no other worker owns]
        #[arg(value_name = "PATH")]
        paths: Vec<String>,
        /// Say what would move, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// List decisions with their links, and the decisions and crates that have none
    #[command(after_help = "Examples:\n  keelson decision list --format json")]
    List,
    /// Show a decision's revisions and the code that links to it
    #[command(after_help = "Examples:\n  keelson decision show ADR-7")]
    Show {
        /// The decision's id, or its number
        id: String,
    },
}
