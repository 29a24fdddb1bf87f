//! Arguments of `keelson decision`.

#[derive(clap::Subcommand)]
pub(crate) enum DecisionCommand {
    /// Create a design document, from the folder's template if it has one
    #[command(after_help = "Examples:\n  keelson decision new page-size --title 'Pages are 4 KiB'")]
    New {
        /// The file's name without `.md`; in a numbered folder it gets the next free number
        id: String,
        /// The document's title
        #[arg(long, value_name = "TEXT")]
        title: Option<String>,
        /// The question that it settles
        #[arg(long, value_name = "QUESTION")]
        decides: Option<String>,
    },
    /// Add a checksum (a seal) to a document, so that editing it fails the code that links to it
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
        /// Why the meaning changed; each link then fails the build until `decision ack` updates it
        #[arg(long, value_name = "TEXT", required_unless_present = "editorial")]
        why: Option<String>,
        /// The meaning is the same: links stay as they are
        #[arg(long, conflicts_with = "why")]
        editorial: bool,
        /// Old links only warn, until `decision enforce`
        #[arg(long, conflicts_with = "editorial")]
        gradual: bool,
    },
    /// Make links from before a `--gradual` revision fail, and list who has any left
    #[command(after_help = "Examples:\n  keelson decision enforce page-size")]
    Enforce {
        /// The decision's id, or its number
        id: String,
    },
    /// Show how a document has changed since the revision that your code links to
    #[command(after_help = "Examples:\n  keelson decision diff page-size")]
    Diff {
        /// The decision's id, or its number
        id: String,
    },
    /// Mark decisions as replaced by another
    #[command(
        after_help = "Examples:\n  keelson decision supersede page-size block-size --by layout"
    )]
    Supersede {
        /// The decisions to replace
        #[arg(required = true)]
        old: Vec<String>,
        /// The decision that replaces them
        #[arg(long, value_name = "NEW")]
        by: String,
        /// The reason, which is shown at every link to them
        #[arg(long, value_name = "TEXT")]
        why: Option<String>,
    },
    /// Update your links once the code follows a revised, replaced or renamed decision
    #[command(after_help = "Examples:\n  keelson decision ack page-size pager/src")]
    Ack {
        /// The decision's id, or its number
        id: String,
        /// The files to update [default: every file that no other worker owns]
        #[arg(value_name = "PATH")]
        paths: Vec<String>,
        /// Show what would be updated, and change nothing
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
