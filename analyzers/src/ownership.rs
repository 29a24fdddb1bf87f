//! Who owns a path.

use keelson_model::{
    Finding, LedgerState, RelPath, Timestamp,
    request::{OwnerSource, Ownership},
};

use crate::{Context, Swarm, View, analyzer::Analyzer};

/// What is worked out once for a swarm, to answer for many paths.
#[derive(Default)]
pub struct Owners {}

impl Owners {
    pub fn new(_ledger: &LedgerState, _now: Timestamp) -> Owners {
        Owners {}
    }

    pub fn of(&self, swarm: &Swarm<'_>, _view: &View<'_>, path: &RelPath) -> Ownership {
        let changing = swarm.live_views().filter(|view| view.own_change().file(path).is_some());
        let mut owners: Vec<_> = changing.map(|view| view.name().to_owned()).collect();
        owners.dedup();
        let source = (!owners.is_empty()).then_some(OwnerSource::Change);
        Ownership { path: path.clone(), owners, source, labels: Vec::new() }
    }
}

pub(crate) struct OutOfScope;

impl Analyzer for OutOfScope {
    fn check(&self, _cx: &Context<'_>, _findings: &mut Vec<Finding>) {}
}
