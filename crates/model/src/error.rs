//! Why a request was not carried out. The reference of codes is generated from this table.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorKind {
    /// The request made sense, and the answer is no. Commands exit 1.
    Refused,
    /// Wrong use, or Keelson could not do its job. Commands exit 2.
    Failed,
}

macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal, $kind:ident;)+) => {
        /// Programs branch on these names, so none is ever renamed or given another meaning.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub enum ErrorCode {
            $($(#[doc = $doc])+ #[serde(rename = $name)] $variant,)+
        }

        impl ErrorCode {
            pub const ALL: &[ErrorCode] = &[$(ErrorCode::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(ErrorCode::$variant => $name,)+
                }
            }

            pub fn kind(self) -> ErrorKind {
                match self {
                    $(ErrorCode::$variant => ErrorKind::$kind,)+
                }
            }

            pub fn explanation(self) -> &'static str {
                match self {
                    $(ErrorCode::$variant => concat!($($doc),+).trim_start(),)+
                }
            }
        }
    };
}

codes! {
    /// Another worker's claim overlaps the paths. Work elsewhere, or ask them to release it.
    ClaimHeld = "claim-held", Refused;
    /// The claim or freeze is another worker's, so only they can end it.
    NotHolder = "not-holder", Refused;
    /// The file is frozen while another worker splits it. Wait with `keelson inbox --wait`.
    FileFrozen = "file-frozen", Refused;
    /// The caller has no notice with that id. Its cause may be gone: run `keelson inbox`.
    NoSuchNotice = "no-such-notice", Refused;
    /// A decision, break or file has that name or number already. Choose another.
    AlreadyExists = "already-exists", Refused;
    /// There is no API change to declare. Make the change and save it first.
    NothingToDeclare = "nothing-to-declare", Refused;
    /// The break still has uses that are not migrated. Migrate them, or run `keelson break verify`.
    OpenSites = "open-sites", Refused;
    /// Keelson could not read some code that the command depends on. Fix the cause that the message
    /// names, or add `--force`.
    Incomplete = "incomplete", Refused;
    /// This worktree lacks the break's record. Merge the author's branch first.
    BreakNotMerged = "break-not-merged", Refused;
    /// The decision is rejected, deprecated or superseded. Name one that is in force.
    DecisionRetired = "decision-retired", Refused;
    /// The decision cannot be sealed as it is written. Fix the document as the message says.
    CannotSeal = "cannot-seal", Refused;
    /// Some links cannot be moved to the decision's current revision. The message names each.
    CannotAck = "cannot-ack", Refused;
    /// The rename needs a file or folder to be moved. Move it yourself, then update the links.
    MoveByHand = "move-by-hand", Refused;
    /// The guide note has too many lines. Shorten it.
    NoteTooLong = "note-too-long", Refused;
    /// The guide has a note that says nearly the same. Edit that one.
    DuplicateNote = "duplicate-note", Refused;
    /// The guide is at its line limit. Shorten or delete a note first.
    GuideFull = "guide-full", Refused;
    /// The file cannot be split safely, for the reason in the message. Nothing was changed.
    CannotSplit = "cannot-split", Refused;
    /// Cargo rejected the split, or could not check it. Nothing was changed.
    SplitNotVerified = "split-not-verified", Refused;
    /// The branch is not in the landing queue. `keelson land --list` shows which are.
    NotQueued = "not-queued", Refused;
    /// The caller's environment names another ledger than the repository uses. Correct the variable.
    WrongLedger = "wrong-ledger", Refused;
    /// The two ledgers of `keelson ledger move` hold claims or freezes that conflict. End one of each.
    LedgersConflict = "ledgers-conflict", Refused;
    /// A server is running for this repository already. `keelson stop` ends it.
    ServerRunning = "server-running", Refused;
    /// The ledger cannot be reached or written, and nothing was stored. Try again once it can.
    LedgerUnavailable = "ledger-unavailable", Failed;
    /// Another process held the ledger until the deadline, and nothing was stored. Try again.
    LedgerLocked = "ledger-locked", Failed;
    /// The database was lost during a commit. Send the request again with the same `request_id`.
    WriteUnconfirmed = "write-unconfirmed", Failed;
    /// The ledger's contents cannot be read. It was left as it is.
    LedgerDamaged = "ledger-damaged", Failed;
    /// The ledger has another release's schema. Upgrade Keelson, or run `keelson ledger migrate`.
    LedgerSchema = "ledger-schema", Failed;
    /// No local or pushed branch has that name, or it is the base itself. Nothing was queued.
    NoSuchBranch = "no-such-branch", Failed;
    /// Any other failure, such as a wrong argument or a file that cannot be read.
    Failed = "failed", Failed;
}

impl Error {
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Error {
        Error { code, message: message.to_string() }
    }

    /// Formats with `{:#}`, which gives the whole chain of causes where there is one.
    pub fn failed(cause: impl fmt::Display) -> Error {
        Error::new(ErrorCode::Failed, format_args!("{cause:#}"))
    }

    pub fn is_refusal(&self) -> bool {
        self.code.kind() == ErrorKind::Refused
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// It keeps the code of an `Error` among the causes.
impl From<anyhow::Error> for Error {
    fn from(cause: anyhow::Error) -> Error {
        let code = cause.downcast_ref().map_or(ErrorCode::Failed, |it: &Error| it.code);
        Error::new(code, format_args!("{cause:#}"))
    }
}
