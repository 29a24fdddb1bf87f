//! Every rule, declared once. Its comment is what `keelson explain` and the manual say of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Explanation;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
        }
    }
}

macro_rules! rules {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal, $level:ident;)+) => {
        /// In order of importance among findings of one severity.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Rule {
            $($(#[doc = $doc])+ #[serde(rename = $name)] $variant,)+
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Rule::$variant => $name,)+ }
            }

            /// The level of its most severe findings. Its explanation says which get a lower one.
            pub fn level(self) -> Severity {
                match self { $(Rule::$variant => Severity::$level,)+ }
            }

            pub fn explanation(self) -> Explanation {
                match self { $(Rule::$variant => Explanation(&[$($doc),+]),)+ }
            }
        }
    };
}

rules! {
    /// `keelson.toml` or a record in `.keelson/breaks/` cannot be read.
    ///
    /// Keelson cannot apply settings, or pass on the reason for an API change, from a file that
    /// it cannot read. Correct the line that the message names, or restore the file with
    /// `git restore`.
    ///
    /// It is only a warning for an entry under `[owners]` that matches no crate or path, or
    /// that names no worker.
    InvalidFile = "invalid-file", Error;

    /// Code links to a design document with `#[decision("ID")]`, and that document has changed.
    ///
    /// The code may no longer do what the document says, so `cargo build` fails too. What to do
    /// depends on the change:
    ///
    /// - You edited the document. Run `keelson decision revise ID --why TEXT` if its meaning
    ///   changed, or `keelson decision revise ID --editorial` if not.
    /// - It was revised, superseded or renamed. Read `keelson decision diff ID`, make the code
    ///   follow it, and run `keelson decision ack ID` to update the link.
    /// - It was rejected or deprecated, or the id or heading is wrong. Link to another
    ///   decision, from `keelson decision list`.
    ///
    /// It is only a warning in three cases. The change is still on another branch: merge that
    /// first. The revision was made with `--gradual`: update the link when you can. The link is
    /// in another worker's code that yours depends on: that worker has been told, so wait for
    /// its fix.
    StaleLink = "stale-link", Error;

    /// Your change to an API breaks code that another worker owns or is writing, and you have
    /// not told them why.
    ///
    /// Without a reason they learn of it from compiler errors after the merge, and may undo
    /// your change or work around it. `keelson impact` lists the uses. To go ahead, declare the
    /// change and commit the record that this writes:
    ///
    /// ```sh
    /// keelson break declare page-ids --why 'Ids outgrow u32' --migrate 'Wrap the number in PageId'
    /// ```
    ///
    /// Each of those workers then gets your reason and its lines to update. Otherwise keep the
    /// old API beside the new one. Code that no other active worker owns never causes this
    /// error: update it yourself.
    UnlicensedBreak = "unlicensed-break", Error;

    /// Your change edits a file that is frozen while another worker splits it into modules.
    ///
    /// Your edit would conflict with the split. Undo it, and either put the code in another
    /// file or run `keelson inbox --wait`, which returns when the split is merged and says
    /// where each item went.
    ///
    /// If that worker has stopped, `keelson thaw FILE --force` ends the freeze.
    FrozenFile = "frozen-file", Error;

    /// You hold a planner's task, and your change edits code.
    ///
    /// A planner divides a goal into tasks and writes design documents. Code that it writes
    /// would conflict with the work of its own tasks. Undo the edit, and describe it with
    /// `keelson task add TITLE --brief TEXT` instead.
    ///
    /// A planner may edit Markdown and other prose, images in a `docs` folder, and a plan in a
    /// TOML file with `plan` in its name.
    RoleViolation = "role-violation", Error;

    /// The field guide has more lines than `guide.max-lines` allows.
    ///
    /// The field guide is the notes in `.keelson/guide/`. Every agent reads all of them at its
    /// start, so each line costs every agent context. Delete or shorten notes there, or raise
    /// the limit in `keelson.toml`.
    GuideOverBudget = "guide-over-budget", Error;

    /// Two design documents, or two revisions of one, contradict each other.
    ///
    /// Code can follow only one of them. If the other is on another branch, merge that first.
    /// Then:
    ///
    /// - For two documents on one question, write one that replaces both, and run
    ///   `keelson decision supersede A B --by NEW`.
    /// - For two revisions of one document, edit it to say what is decided now, and run
    ///   `keelson decision revise ID --why TEXT`.
    /// - For one id or number used twice, rename the newer file.
    /// - For a question that another worker's task is to decide, remove your document, and
    ///   give your view with `keelson task tell ID TEXT`.
    ///
    /// It is an error where your change introduces the conflict, and info where the base branch
    /// has it already. It is a warning where Keelson infers it from the documents' wording, or
    /// from an edit that is not yet recorded as a revision.
    DecisionConflict = "decision-conflict", Error;

    /// Another worker has changed an API that your code uses.
    ///
    /// Your code will stop compiling once it meets that change. The message says which of these
    /// steps you are at:
    ///
    /// - The change is not declared yet, so the finding is only info. Do nothing: it may still
    ///   change.
    /// - It is declared, with a reason, but you have not merged it. Once its author has
    ///   committed it, merge that branch. Updating your code first would not compile.
    /// - You have merged it. Update the listed lines, then run `keelson break verify ID`, which
    ///   compiles your work together with the author's.
    UpstreamBreak = "upstream-break", Warning;

    /// Your change conflicts with another worker's, or with new commits on the base branch.
    ///
    /// Keelson has merged the two in memory. The note says what git will do: report a conflict,
    /// merge them into code that does not compile, or merge two edits to the same logic that
    /// nobody has read together.
    ///
    /// For the base branch, merge it now, while the difference is small. For another worker,
    /// `keelson collisions --brief A B` shows both edits. Agree who merges first; the other
    /// then reconciles the two.
    Collision = "collision", Warning;

    /// A review of your branch has found a problem.
    ///
    /// `keelson review` and `keelson task done` run the review. Each finding has a priority from
    /// 0, the most urgent, to 3, and names the lenses that reported it. By default 0 and 1 block
    /// the change. Fix those, commit, and run the command again: only your new commits and the
    /// open findings are then reviewed. If you think that a finding is wrong, say why with
    /// `keelson task done --note TEXT`. If you weaken a test or a check on purpose, give the
    /// reason with `--why TEXT`.
    ///
    /// In `keelson review` a finding that blocks is an error. In `keelson check` and in an editor
    /// it is a warning, and the others are info.
    Review = "review", Warning;

    /// Something that your task was planned on has changed.
    ///
    /// Either a design decision that it relies on was revised or retired, or what it is to build
    /// has reached the base branch from someone else. Read the reason, and change course if it
    /// calls for that. If the task is no longer needed, undo your edits and run
    /// `keelson task done --no-change --why TEXT`. Otherwise go on, and dismiss the warning with
    /// `keelson inbox --ack ID`.
    ///
    /// A task that nobody has taken is blocked instead, and its planner is told. The planner
    /// runs `keelson task retry ID` if the task still holds, or `keelson task cancel ID`.
    StalePremise = "stale-premise", Warning;

    /// Your task and another running task seem to build the same thing.
    ///
    /// Their titles say the same, or both workers have written the same function or type. Agree
    /// who builds it, with `keelson tell WORKER TEXT`. The other uses that code once it has
    /// landed, or ends with `keelson task done --no-change --why TEXT`.
    ///
    /// This appears only in `keelson inbox`, and never fails `keelson check`.
    DuplicateTask = "duplicate-task", Warning;

    /// Your change edits a file that another worker has claimed with `keelson claim`.
    ///
    /// That worker may be changing the same code. Undo the edit and leave it to them, or ask
    /// them with `keelson tell WORKER TEXT` to run `keelson claim FILE --for YOU`.
    ///
    /// If you are updating their code for your own API change, run
    /// `keelson break declare ID --why TEXT`. That tells them why, and ends the warning.
    OutOfScope = "out-of-scope", Warning;

    /// One of your claims or freezes has expired.
    ///
    /// Others are no longer warned when they edit those files. If you still work there, run
    /// `keelson claim` or `keelson freeze` again; `--ttl` makes either last longer. Otherwise
    /// dismiss the notice with `keelson inbox --ack ID`.
    ///
    /// This appears only in `keelson inbox`, and never fails `keelson check`.
    LeaseExpired = "lease-expired", Warning;

    /// `keelson land` could not merge your branch: it conflicts, fails a check, or waits for
    /// someone.
    ///
    /// The notice has the conflicting lines, the output of the check, or whom it waits for. Fix
    /// that, commit, and run `keelson land` again.
    ///
    /// This appears only in `keelson inbox`, and never fails `keelson check`.
    NotLanded = "not-landed", Warning;

    /// The same function, type or table is written twice, in one worktree or by two workers.
    ///
    /// A fix to one copy will miss the other. The notes say where the two differ already, and
    /// the help says which to keep. If that one is in another worker's change, merge its branch
    /// and use it.
    ///
    /// To keep both, say why above one of them:
    ///
    /// ```text
    /// // keelson: allow(split-brain): the log's format must not change
    /// ```
    ///
    /// It is only info where Keelson is less sure, or where you wrote yours first.
    /// `keelson compare PATH:LINE` says why two items match. `keelson similar WORDS` finds
    /// existing code before you write it again.
    SplitBrain = "split-brain", Warning;

    /// A file has more lines than `megafiles.max-lines`, not counting tests.
    ///
    /// A long file is edited by many workers at once, and causes most merge conflicts. Put new
    /// code in a module of its own. To divide the file, run `keelson freeze FILE --why TEXT` so
    /// that others leave it alone, then `keelson split FILE`.
    ///
    /// To allow a long file, put `// keelson: allow(megafile): REASON` at its top, with a blank
    /// line after it.
    Megafile = "megafile", Warning;

    /// Your change removes a `#[decision]` attribute, and keeps the code that had it.
    ///
    /// That code will no longer be checked when the design document changes, and the document's
    /// author has been told. Put the attribute back. If it then fails the build, read
    /// `keelson decision diff ID` and run `keelson decision ack ID`.
    ///
    /// If the decision no longer applies to that code, agree that with its author.
    DroppedLink = "dropped-link", Warning;

    /// Code links to a design document that has no seal.
    ///
    /// A seal is a comment at the end of the document with a checksum of its text. Without one,
    /// Keelson cannot tell when the document changes. Run `keelson decision seal ID`, and
    /// commit the document.
    UnsealedDecision = "unsealed-decision", Warning;

    /// A Rust file is too large, too deeply nested or unreadable, so nothing in it is checked.
    ///
    /// Duplicates, API changes and links in that file go unnoticed. Fix the cause that the
    /// message names. If the file should not be checked, list it under `exclude` in
    /// `keelson.toml`.
    SkippedFile = "skipped-file", Warning;

    /// A `// keelson: allow(RULE): REASON` comment has no effect.
    ///
    /// It gives no reason, names a rule that a comment cannot allow, or has no finding left to
    /// allow. Add the reason, correct the name, or remove the comment.
    BadWaiver = "bad-waiver", Warning;

    /// Something has happened to a task that you hold or planned.
    ///
    /// It was sent back, handed to you or cancelled, its lease ran out, its question was
    /// answered, or it needs its planner. The notice says what to do, and
    /// `keelson task show ID` has the details.
    ///
    /// This appears only in `keelson inbox`, and never fails `keelson check`.
    TaskUpdate = "task-update", Info;

    /// Another worker has sent you a message with `keelson tell`.
    ///
    /// Reply with `keelson tell WORKER TEXT`, and dismiss it with `keelson inbox --ack ID`.
    ///
    /// This appears only in `keelson inbox`, and never fails `keelson check`.
    Message = "message", Info;

    /// Your change edits code that links to a design document.
    ///
    /// The note quotes what was decided. If your edit agrees with it, do nothing. Otherwise
    /// undo the edit, or change the document and run `keelson decision revise ID --why TEXT`.
    LinkedEdit = "linked-edit", Info;

    /// Your change removes or alters an item that other code can use.
    ///
    /// Only `keelson impact` lists these, each with its uses in other crates and in other
    /// workers' changes. The compiler finds those in the item's own crate. Update the uses that
    /// are yours. For those of other workers, run `keelson break declare ID --why TEXT`.
    ApiChange = "api-change", Info;

    /// Many modules depend on one that nobody changes, and they work around it instead.
    ///
    /// Each wrapper or copy makes the module harder to change. Fix the module itself, and
    /// remove the workarounds that the finding lists. If that breaks its users, tell them with
    /// `keelson break declare ID --why TEXT`.
    Ossified = "ossified", Info;
}

impl Rule {
    /// Its notices tell of an event. The others tell of a state, and end with it.
    pub fn is_event(self) -> bool {
        matches!(self, Rule::TaskUpdate | Rule::Message)
    }

    pub fn from_name(name: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.name() == name)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
