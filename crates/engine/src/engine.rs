//! The three sources of every answer: the files, the ledger, and the notices derived from both.

use keelson_ledger::{Ledger, Reading};

use crate::{
    analysis::Analysis,
    host::AnalysisHost,
    ledger_view::LedgerView,
    reconciler::{Inputs, Reconciler},
};

/// Handles only: each of them keeps its own state, behind its own thread or lock.
#[derive(Clone)]
pub(crate) struct Engine {
    pub(crate) host: AnalysisHost,
    pub(crate) ledger: Ledger,
    pub(crate) reconciler: Reconciler,
    pub(crate) is_server: bool,
    /// It outlasts its first request, and follows the disk and the ledger meanwhile.
    pub(crate) is_watching: bool,
}

/// What is known now, without waiting for anything.
pub(crate) struct Latest {
    pub(crate) analysis: Analysis,
    pub(crate) revision: Revision,
}

/// While it stays the same, so does every finding.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Revision {
    snapshot: u64,
    ledger: u64,
    epoch: u64,
}

impl Engine {
    pub(crate) fn latest(&self) -> Latest {
        self.with_ledger(self.ledger.latest())
    }

    pub(crate) fn with_ledger(&self, reading: Reading) -> Latest {
        let (snapshot, unstored) = (self.host.latest().snapshot, self.reconciler.unstored());
        let mut view = LedgerView::new(&self.ledger, reading);
        if let Some(amendment) = unstored.amendment {
            view.assume(&*amendment);
        }
        let revision = Revision {
            snapshot: snapshot.revision,
            ledger: view.stored_revision,
            epoch: unstored.epoch,
        };
        Latest { analysis: Analysis::new(snapshot, view.reading), revision }
    }
}

impl Latest {
    pub(crate) fn notice_inputs(&self) -> Inputs {
        Inputs {
            saved_revision: self.analysis.snapshot.saved.revision,
            ledger_revision: self.revision.ledger,
            now: self.analysis.now(),
        }
    }
}
