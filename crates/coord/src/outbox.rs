//! What the analyzers want the ledger to hold.

use keelson_model::{Finding, Freeze, Location, Rule, SiteMark, Timestamp, WorkerId};

use crate::tasks::Observations;

#[derive(Default)]
pub struct Outbox {
    /// Every notice that holds now. One that the ledger has and that is missing here is resolved.
    pub notices: Vec<NoticeDraft>,
    /// The topics whose causes are in sight, so that `notices` is the whole truth about them.
    pub judged: Vec<(Rule, String)>,
    /// Stored where the ledger has nothing under the key yet, as `first_seen` is.
    pub sites: Vec<(String, SiteMark)>,
    pub first_seen: Vec<(String, Timestamp)>,
    /// The breaks whose sites still matter: they are open, or someone's change uses their items.
    pub breaks_in_use: Vec<String>,
    /// The freezes that have progressed.
    pub freezes: Vec<Freeze>,
    pub tasks: Observations,
}

/// A notice that has no id yet.
pub struct NoticeDraft {
    pub(crate) worker: WorkerId,
    pub(crate) rule: Rule,
    pub(crate) topic: String,
    pub(crate) from: String,
    pub(crate) message: String,
    pub(crate) locations: Vec<Location>,
    pub(crate) is_waiting: bool,
}

impl NoticeDraft {
    /// Tells `worker` of `finding`. With the rule, `topic` decides when two of its notices are one.
    pub fn new(finding: Finding, topic: &str, from: &str, worker: &str) -> NoticeDraft {
        let stored = |location: Location| Location {
            span: Default::default(),
            is_marked: false,
            root: None,
            content: None,
            ..location
        };
        NoticeDraft {
            worker: worker.into(),
            rule: finding.rule,
            topic: topic.to_owned(),
            from: from.to_owned(),
            message: finding.full_message(),
            locations: finding.locations.into_iter().map(stored).collect(),
            is_waiting: false,
        }
    }

    /// Its worker can do nothing about it yet. Once it can, the notice returns even if it was dismissed.
    #[must_use]
    pub fn waiting(self, is_waiting: bool) -> NoticeDraft {
        NoticeDraft { is_waiting, ..self }
    }

    pub fn is_same_notice(&self, other: &NoticeDraft) -> bool {
        (&self.worker, self.rule, &self.topic) == (&other.worker, other.rule, &other.topic)
    }
}
