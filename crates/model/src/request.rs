//! The `keelson/*` requests: the whole API behind commands, editors and agents.
//!
//! Scripts depend on these names and fields, so they only grow.

mod agents;
mod breaks;
mod dashboard;
mod decisions;
mod findings;
mod landing;
mod merges;
mod planning;
mod reply;
mod review;
mod run;
mod split;
mod swarm;
mod tasks;

use std::path::PathBuf;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use self::{
    agents::*, breaks::*, dashboard::*, decisions::*, findings::*, landing::*, merges::*,
    planning::*, reply::Reply, review::*, run::*, split::*, swarm::*, tasks::*,
};

pub trait Request: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {
    const METHOD: &'static str;
    type Reply: Reply;
}

/// Who asks, and from where. A connection supplies what its requests leave out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Caller {
    /// An absolute path inside the caller's worktree. Paths in the request start from it.
    pub directory: Option<PathBuf>,
    pub worker: Option<String>,
    /// The caller's `KEELSON_STATE_DIR`.
    pub state_dir: Option<PathBuf>,
    /// The ledger that its `KEELSON_LEDGER_URL` names, with no user or password.
    pub ledger: Option<String>,
    /// The caller's umask, which the files that it has the server create obey.
    pub umask: Option<u32>,
    /// A request that is sent again with the same id changes the ledger only once.
    pub request_id: Option<String>,
    /// The caller's `KEELSON_TASK`, which makes it an agent.
    pub task: Option<crate::TaskId>,
}

/// A request's parameters on the wire.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call<R> {
    #[serde(flatten)]
    pub caller: Caller,
    #[serde(flatten)]
    pub request: R,
}

/// The reply of a request that changes something.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Done {
    pub message: String,
    /// The files that it wrote.
    pub files: Vec<crate::RelPath>,
}

/// Calls `$callback!` with every request, so that no front end keeps a list of its own.
#[macro_export]
macro_rules! with_requests {
    ($callback:ident) => {
        $callback! {
            Check = "keelson/check" -> Findings,
            Duplicates = "keelson/duplicates" -> Findings,
            Similar = "keelson/similar" -> Matches,
            Compare = "keelson/compare" -> Pairs,
            Megafiles = "keelson/megafiles" -> Findings,
            Ossified = "keelson/ossified" -> Findings,
            Survey = "keelson/survey" -> Codebase,
            Overview = "keelson/overview" -> Board,
            Quote = "keelson/quote" -> Quotes,
            PlanSplit = "keelson/planSplit" -> SplitPlan,
            Impact = "keelson/impact" -> Findings,
            Collisions = "keelson/collisions" -> MergeOutlook,
            BriefResolver = "keelson/collisions/brief" -> ResolverBrief,
            FreezeFile = "keelson/freeze" -> Done,
            Thaw = "keelson/thaw" -> Done,
            GuardCommit = "keelson/guardCommit" -> Done,
            Land = "keelson/land" -> Landings,
            ListLandings = "keelson/land/list" -> Landings,
            CancelLanding = "keelson/land/cancel" -> Done,
            ReviewBranch = "keelson/review" -> Verdict,
            CountCatches = "keelson/review/stats" -> Catches,
            Init = "keelson/init" -> Done,
            Examine = "keelson/doctor" -> Health,
            Brief = "keelson/brief" -> Briefing,
            News = "keelson/news" -> NewsReply,
            GuardEdit = "keelson/guardEdit" -> Done,
            AddNote = "keelson/guide/add" -> Done,
            ListNotes = "keelson/guide/list" -> Guide,
            Status = "keelson/status" -> SwarmStatus,
            ClaimPaths = "keelson/claim" -> Claimed,
            Release = "keelson/release" -> Done,
            Owners = "keelson/owners" -> Ownership,
            Compete = "keelson/compete" -> Done,
            Inbox = "keelson/inbox" -> Notices,
            Tell = "keelson/tell" -> Done,
            AddTask = "keelson/task/add" -> AddedTask,
            ImportTasks = "keelson/task/import" -> ImportedTasks,
            ListTasks = "keelson/task/list" -> Tasks,
            ShowTask = "keelson/task/show" -> TaskDetail,
            TakeTask = "keelson/task/take" -> TaskDetail,
            AwaitTask = "keelson/task/await" -> Availability,
            CheckTask = "keelson/task/check" -> CheckedTask,
            FinishTask = "keelson/task/done" -> ChangedTask,
            DeclareDone = "keelson/task/declareDone" -> ChangedTask,
            ListChanges = "keelson/task/changes" -> TaskChanges,
            AddUsage = "keelson/usage/add" -> UsageAdded,
            Cost = "keelson/cost" -> Bill,
            Queues = "keelson/queues" -> QueueReport,
            Situation = "keelson/situation" -> SwarmSituation,
            AwaitChange = "keelson/awaitChange" -> LedgerVersion,
            ListAgents = "keelson/agents" -> Agents,
            FindLog = "keelson/task/log" -> LogFile,
            ListReviews = "keelson/review/list" -> Reviews,
            ApproveLanding = "keelson/land/approve" -> Done,
            OutlineTasks = "keelson/task/outline" -> TaskOutline,
            RedirectTask = "keelson/task/redirect" -> ChangedTask,
            FailTask = "keelson/task/fail" -> ChangedTask,
            ProposeTask = "keelson/task/propose" -> ChangedTask,
            TellTask = "keelson/task/tell" -> ChangedTask,
            RetryTask = "keelson/task/retry" -> ChangedTask,
            CancelTask = "keelson/task/cancel" -> ChangedTask,
            PickRival = "keelson/task/pick" -> ChangedTask,
            HandTask = "keelson/task/hand" -> ChangedTask,
            Ask = "keelson/ask" -> ChangedQuestion,
            ListQuestions = "keelson/questions" -> Questions,
            Answer = "keelson/answer" -> ChangedQuestion,
            DeclareBreak = "keelson/break/declare" -> Done,
            ListBreaks = "keelson/break/list" -> Breaks,
            PlanVerify = "keelson/break/planVerify" -> VerifyPlan,
            CloseBreak = "keelson/break/close" -> Done,
            ExplainErrors = "keelson/break/explain" -> Explanations,
            NewDecision = "keelson/decision/new" -> Done,
            SealDecision = "keelson/decision/seal" -> Done,
            ReviseDecision = "keelson/decision/revise" -> Done,
            EnforceDecision = "keelson/decision/enforce" -> Done,
            DiffDecision = "keelson/decision/diff" -> DecisionDiff,
            Supersede = "keelson/decision/supersede" -> Done,
            AckDecision = "keelson/decision/ack" -> Done,
            ListDecisions = "keelson/decision/list" -> Decisions,
            ShowDecision = "keelson/decision/show" -> DecisionDetail,
        }
    };
}

macro_rules! declare {
    ($($request:ident = $method:literal -> $reply:ident,)+) => {$(
        impl Request for $request {
            const METHOD: &'static str = $method;
            type Reply = $reply;
        }
    )+};
}

with_requests!(declare);
// No connection offers it, so only a process that has run the compiler itself can send it.
declare!(RecordVerify = "keelson/break/recordVerify" -> Done,);

/// Whether a request changes nothing but the ledger, and so may be sent again with its `request_id`.
pub fn changes_only_ledger<R: Request>() -> bool {
    let methods = [
        AddTask::METHOD,
        AddUsage::METHOD,
        Ask::METHOD,
        CancelLanding::METHOD,
        CancelTask::METHOD,
        ClaimPaths::METHOD,
        Compete::METHOD,
        DeclareDone::METHOD,
        FailTask::METHOD,
        FreezeFile::METHOD,
        HandTask::METHOD,
        ImportTasks::METHOD,
        Inbox::METHOD,
        PickRival::METHOD,
        ProposeTask::METHOD,
        RecordVerify::METHOD,
        RedirectTask::METHOD,
        Release::METHOD,
        RetryTask::METHOD,
        TakeTask::METHOD,
        Tell::METHOD,
        TellTask::METHOD,
        Thaw::METHOD,
    ];
    methods.contains(&R::METHOD)
}

impl Done {
    pub fn saying(message: impl Into<String>) -> Done {
        Done { message: message.into(), files: Vec::new() }
    }
}
