//! Every rule, declared once. The rule reference is generated from this table.

use std::fmt;

use serde::{Deserialize, Serialize};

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

            /// The level of its gravest findings. Its explanation says which get a lower one.
            pub fn level(self) -> Severity {
                match self { $(Rule::$variant => Severity::$level,)+ }
            }

            pub fn explanation(self) -> &'static str {
                match self { $(Rule::$variant => concat!($($doc),+).trim_start(),)+ }
            }
        }
    };
}

rules! {
    /// `keelson.toml` or a break record cannot be read. It is a warning for an entry of `[owners]`
    /// that names nothing or nobody.
    InvalidFile = "invalid-file", Error;
    /// A `#[decision]` link names a document that is missing, retired, edited since its seal or at
    /// another revision. It is a warning while the cause is still in another worker's change, while a
    /// gradual revision is not enforced, and for a worker whose build waits for its owner.
    StaleLink = "stale-link", Error;
    /// This change breaks code that another worker owns, and no break record gives the reason.
    UnlicensedBreak = "unlicensed-break", Error;
    /// This change edits a file that is frozen while another worker splits it.
    FrozenFile = "frozen-file", Error;
    /// The field guide's notes have more lines than `guide.max-lines`.
    GuideOverBudget = "guide-over-budget", Error;
    /// Decisions contradict each other. It is an error where this change introduces the conflict, a
    /// warning where it is inferred from prose or from an edit that has no seal yet, and info
    /// where the base already has it.
    DecisionConflict = "decision-conflict", Error;
    /// Another worker changed an item that this code uses. It is a warning, with the reason, once
    /// the break is declared, and info before.
    UpstreamBreak = "upstream-break", Warning;
    /// This change and another worker's, or the base's, cannot both land as they are: git will
    /// conflict, their merge will not compile, or both rewrite the same logic.
    Collision = "collision", Warning;
    /// This change edits a file that another worker has claimed, and is no migration of a break.
    OutOfScope = "out-of-scope", Warning;
    /// A claim or freeze of this worker has expired. It is a notice in the inbox, and never a finding.
    LeaseExpired = "lease-expired", Warning;
    /// A queued branch has a conflict, fails the gate, or waits for someone. It is a notice in the
    /// inbox, and never a finding.
    NotLanded = "not-landed", Warning;
    /// One idea is built twice. It is a warning where Keelson is confident, and info where it is
    /// likely or this worker wrote it first.
    SplitBrain = "split-brain", Warning;
    /// A file has more product lines than `megafiles.max-lines`.
    Megafile = "megafile", Warning;
    /// This change removes a link to a live decision, and keeps the code that had it.
    DroppedLink = "dropped-link", Warning;
    /// A linked decision has no seal, so an edit to it would go unnoticed.
    UnsealedDecision = "unsealed-decision", Warning;
    /// A file is past a limit or cannot be read, so nothing in it is checked.
    SkippedFile = "skipped-file", Warning;
    /// A waiver has no reason, names no rule that can be waived, or no longer waives anything.
    BadWaiver = "bad-waiver", Warning;
    /// This change edits code that links to a decision. It says what was decided.
    LinkedEdit = "linked-edit", Info;
    /// This change removes or alters an item that others can use. Only `impact` lists these.
    ApiChange = "api-change", Info;
    /// Many modules depend on one that has stopped changing, and work around it.
    Ossified = "ossified", Info;
}

impl Rule {
    pub fn from_name(name: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.name() == name)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
