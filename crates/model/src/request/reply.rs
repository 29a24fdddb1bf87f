//! Which replies say what Keelson could not read. Each kind of reply has to choose.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    Done, agents::*, breaks::*, dashboard::*, decisions::*, findings::*, landing::*, merges::*,
    planning::*, review::*, run::*, split::*, swarm::*, tasks::*,
};

pub trait Reply: Serialize + DeserializeOwned + Send + 'static {
    /// The list that the engine fills with all that the reply may have missed.
    fn problems(&mut self) -> Option<&mut Vec<String>> {
        None
    }
}

macro_rules! with_problems {
    ($($reply:ident: $($field:ident).+,)+) => {$(
        impl Reply for $reply {
            fn problems(&mut self) -> Option<&mut Vec<String>> {
                Some(&mut self.$($field).+)
            }
        }
    )+};
}

with_problems! {
    AddedTask: problems,
    Agents: problems,
    Breaks: problems,
    Briefing: open.problems,
    Codebase: problems,
    DecisionDetail: problems,
    Decisions: problems,
    Findings: problems,
    ImportedTasks: problems,
    Matches: problems,
    MergeOutlook: findings.problems,
    NewsReply: problems,
    Notices: problems,
    Pairs: problems,
    ResolverBrief: problems,
    VerifyPlan: problems,
}

// These list them among other problems.
impl Reply for Board {}
impl Reply for Health {}
impl Reply for SwarmStatus {}
impl Reply for Verdict {}

// These tell of the ledger, of a change that was made or of named files, and claim no absence.
impl Reply for Availability {}
impl Reply for Bill {}
impl Reply for Catches {}
impl Reply for ChangedQuestion {}
impl Reply for ChangedTask {}
impl Reply for CheckedTask {}
impl Reply for Claimed {}
impl Reply for DecisionDiff {}
impl Reply for Done {}
impl Reply for Explanations {}
impl Reply for Guide {}
impl Reply for Landings {}
impl Reply for LedgerVersion {}
impl Reply for LogFile {}
impl Reply for Ownership {}
impl Reply for Questions {}
impl Reply for QueueReport {}
impl Reply for Quotes {}
impl Reply for Reviews {}
impl Reply for SplitPlan {}
impl Reply for SwarmSituation {}
impl Reply for TaskChanges {}
impl Reply for TaskDetail {}
impl Reply for TaskOutline {}
impl Reply for Tasks {}
impl Reply for UsageAdded {}
