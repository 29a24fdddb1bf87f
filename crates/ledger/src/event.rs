//! The log's record of one transaction.

use keelson_model::{RequestId, Timestamp, WorkerId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// For how many commits an event is kept, at least. A request is sent again long before that.
pub(crate) const EVENTS_KEPT: i64 = 10_000;

/// What a transaction is for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// A request's method, or the name of some housekeeping.
    pub action: String,
    pub worker: Option<WorkerId>,
    pub request: Option<RequestId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(flatten)]
    pub origin: Origin,
    pub at: Timestamp,
    /// Its place among the events that were committed together.
    pub(crate) sequence: usize,
    /// The kind and key of each row that it wrote or removed.
    pub rows: Vec<(String, String)>,
    /// What to answer if its request is sent again.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(crate) reply: Value,
}

impl Origin {
    pub fn housekeeping(action: &str) -> Origin {
        Origin { action: action.to_owned(), ..Origin::default() }
    }

    /// Equal only for one worker's same request, so that a client's ids need not be unique beyond it.
    pub(crate) fn retry_key(&self) -> Option<String> {
        let worker = self.worker.as_deref().unwrap_or_default();
        self.request.as_ref().map(|id| format!("{worker}\t{}\t{id}", self.action))
    }
}
