//! Why a request was not carried out. A code's comment is what `keelson explain` and the manual say.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Explanation;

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

            pub fn explanation(self) -> Explanation {
                match self {
                    $(ErrorCode::$variant => Explanation(&[$($doc),+]),)+
                }
            }
        }
    };
}

codes! {
    /// Another worker has claimed some of these paths, so none of yours were claimed.
    ///
    /// `keelson status` lists the claims. Work on something else, or ask that worker to run
    /// `keelson release`. A claim also ends once its worker has been inactive for 30 minutes,
    /// or for its `--ttl`.
    ClaimHeld = "claim-held", Refused;

    /// The claim, freeze or task is not yours.
    ///
    /// Ask its worker to end it, or let it expire. If that worker has stopped,
    /// `keelson thaw FILE --force` ends its freeze.
    ///
    /// A task stops being yours when you are inactive for longer than its lease. If it is still
    /// open, `keelson task take ID` takes it again.
    NotHolder = "not-holder", Refused;

    /// The file is frozen while another worker splits it into modules.
    ///
    /// Put your code in another file, or run `keelson inbox --wait`, which returns when the
    /// freeze ends.
    FileFrozen = "file-frozen", Refused;

    /// You have no notice with that id.
    ///
    /// A notice goes away by itself when its cause is fixed. `keelson inbox` lists those that
    /// are left.
    NoSuchNotice = "no-such-notice", Refused;

    /// A decision, break or file already has that name or number.
    ///
    /// Choose another. `keelson decision list` and `keelson break list` show the names in use.
    AlreadyExists = "already-exists", Refused;

    /// You have no API change that is not declared already.
    ///
    /// `keelson break declare` records a change that you have made. Edit the code and save it
    /// first; `keelson impact` lists the changes that Keelson sees.
    NothingToDeclare = "nothing-to-declare", Refused;

    /// The break cannot be closed, because some code still uses the old API.
    ///
    /// `keelson break list` shows each use and who must update it. If they compile as they are,
    /// `keelson break verify ID` marks them as done.
    OpenSites = "open-sites", Refused;

    /// Keelson could not read some code that the command depends on.
    ///
    /// That code might still use the old API. Fix the cause that the message names, or add
    /// `--force` to go ahead anyway.
    Incomplete = "incomplete", Refused;

    /// This worktree does not have the break's record.
    ///
    /// Merge the branch that declared the break, or run the command in that branch's worktree.
    BreakNotMerged = "break-not-merged", Refused;

    /// The decision is rejected, deprecated or superseded.
    ///
    /// Name one that still applies. `keelson decision list` shows each one's status and
    /// replacement.
    DecisionRetired = "decision-retired", Refused;

    /// Keelson cannot add a seal, the checksum at the end of a decision, to this document.
    ///
    /// Edit the document as the message says, and run the command again.
    CannotSeal = "cannot-seal", Refused;

    /// Some links cannot be updated to the decision's current revision.
    ///
    /// The message gives the cause for each. Fix that, or edit the `#[decision]` attribute
    /// yourself.
    CannotAck = "cannot-ack", Refused;

    /// The rename needs a file or folder to be moved, which your editor cannot do.
    ///
    /// Move it with `git mv`, then run `keelson decision ack OLD-ID` to update the links.
    MoveByHand = "move-by-hand", Refused;

    /// The note for the field guide has too many lines.
    ///
    /// Every agent reads every note. Shorten it, or write a design document with
    /// `keelson decision new ID`.
    NoteTooLong = "note-too-long", Refused;

    /// The field guide has a note that says nearly the same.
    ///
    /// To add to that note, edit the file that the message names.
    DuplicateNote = "duplicate-note", Refused;

    /// The field guide has no room for the note.
    ///
    /// Delete or shorten a note in `.keelson/guide/`, or raise `guide.max-lines` in
    /// `keelson.toml`. The message suggests notes that could go.
    GuideFull = "guide-full", Refused;

    /// The file cannot be split safely. Nothing was changed.
    ///
    /// Fix the cause that the message names, and run `keelson split` again.
    CannotSplit = "cannot-split", Refused;

    /// The split did not compile, or Cargo could not check it. Nothing was changed.
    ///
    /// The message has the compiler's error. `keelson split FILE --plan plan.toml` writes a
    /// plan in which you can keep those items together.
    SplitNotVerified = "split-not-verified", Refused;

    /// The branch is not in the landing queue.
    ///
    /// `keelson land --list` shows the queue, and `keelson land BRANCH` adds to it.
    NotQueued = "not-queued", Refused;

    /// No task can be taken now.
    ///
    /// A task is ready once those that it comes after have succeeded. A ready task is still
    /// passed over while another worker has claimed or is changing files in its scope.
    /// `keelson task take --wait` waits for one, and `keelson task tree` shows them all.
    NoTask = "no-task", Refused;

    /// The task's state does not allow that, or you already hold a task.
    ///
    /// The message says what does. `keelson task show ID` shows the task's state.
    TaskState = "task-state", Refused;

    /// Your role does not allow that.
    ///
    /// Only a planner adds tasks, and only below its own; others suggest one with
    /// `keelson task propose TITLE`. Only a person answers questions and approves landings. A
    /// planner may retry, cancel and pick among the tasks below its own. A worker counts as an
    /// agent, and not as a person, from when it takes a task until that task ends.
    NotAllowed = "not-allowed", Refused;

    /// A task or a design decision already decides that question.
    ///
    /// Two deciders would contradict each other. Follow the decision, or let your task come
    /// after the one that decides. To change a decision, revise it with
    /// `keelson decision revise ID --why TEXT`.
    AlreadyDecided = "already-decided", Refused;

    /// The work is not ready to be handed in. You still hold the task.
    ///
    /// It has uncommitted edits, `keelson check --changed` has an error, or one of the task's
    /// `accept` commands failed. Or you ran `keelson land`, which would skip those checks. Fix what the message names, commit, and run
    /// `keelson task done` again. If you cannot, run `keelson task fail --why TEXT`.
    NotAccepted = "not-accepted", Refused;

    /// A review lens reported a finding at a file or line that does not exist. It was not recorded.
    ///
    /// Run `keelson review add` again, with a path from the repository's root and a line that
    /// the file has after the change.
    NoSuchLine = "no-such-line", Refused;

    /// The worker has too many messages that it has not dismissed.
    ///
    /// It has probably stopped. `keelson status` shows who is at work.
    InboxFull = "inbox-full", Refused;

    /// Your environment names another ledger than this repository uses.
    ///
    /// The ledger is the database of claims, freezes and notices, and a repository has only
    /// one. Correct or unset `KEELSON_STATE_DIR` or `KEELSON_LEDGER_URL`, as the message says.
    WrongLedger = "wrong-ledger", Refused;

    /// `keelson ledger move` found claims or freezes that conflict with those in the shared
    /// database. Nothing was moved.
    ///
    /// End one of each pair with `keelson release` or `keelson thaw`, and run it again.
    LedgersConflict = "ledgers-conflict", Refused;

    /// A server is already running for this repository.
    ///
    /// Commands use it by themselves. To run your own in the foreground, run `keelson stop`
    /// first.
    ServerRunning = "server-running", Refused;

    /// The ledger, the database of claims, freezes and notices, cannot be reached or written.
    /// Nothing was stored.
    ///
    /// Fix the cause that the message names, and run the command again. `keelson check` works
    /// meanwhile.
    LedgerUnavailable = "ledger-unavailable", Failed;

    /// Another process kept the ledger locked for too long. Nothing was stored.
    ///
    /// Run the command again. If it fails again, look at the process that the message names.
    LedgerLocked = "ledger-locked", Failed;

    /// The connection to the database was lost during a write, which may or may not have been
    /// stored.
    ///
    /// Once the database is back, check with `keelson status`. A program can send the request
    /// again with the same `request_id`, and it takes effect only once.
    WriteUnconfirmed = "write-unconfirmed", Failed;

    /// The ledger, the database of claims, freezes and notices, cannot be read. It was left as
    /// it is.
    ///
    /// Restore the file that the message names, or move it away to start with no claims or
    /// notices. Your code, decisions and break records are not in it.
    LedgerDamaged = "ledger-damaged", Failed;

    /// The ledger was written by another release of Keelson.
    ///
    /// If that release is newer, upgrade Keelson. If it is older, upgrade every machine that
    /// shares the ledger, then run `keelson ledger migrate`.
    LedgerSchema = "ledger-schema", Failed;

    /// No local or remote branch has that name, or it is the base branch itself. Nothing was
    /// queued.
    ///
    /// `git branch --all` lists the branches.
    NoSuchBranch = "no-such-branch", Failed;

    /// A review lens crashed, ran out of time, printed too much or did not say that it was done.
    ///
    /// That is no approval, and is no fault of the change. The message names the lens and the
    /// cause. Run the command again; if it fails again, the lens's agent in the base branch's
    /// `keelson.toml` needs fixing.
    LensFailed = "lens-failed", Failed;

    /// No task or open question has that id. Nothing was changed.
    ///
    /// `keelson task list` and `keelson questions` show the ids.
    NoSuchTask = "no-such-task", Failed;

    /// Any other failure, such as a wrong argument or a file that cannot be read.
    ///
    /// The message names the cause. `keelson doctor` checks the set-up.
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
