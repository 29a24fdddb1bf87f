//! Prices what an agent uses, and stores that as it is reported.

use std::collections::BTreeMap;

use keelson_coord::spending;
use keelson_engine::prices::{self, Spend};
use keelson_ledger::{Ledger, Origin};
use keelson_model::{Charge, Error, Expense, Price, Role, TaskId, one_line};

pub(crate) struct Meter<'a> {
    /// With none, nothing is stored.
    pub(crate) ledger: Option<&'a Ledger>,
    pub(crate) prices: &'a BTreeMap<String, Price>,
    pub(crate) task: Option<TaskId>,
    pub(crate) role: Role,
}

impl Meter<'_> {
    pub(crate) fn record(&self, spend: &Spend) -> Result<Charge, Error> {
        let (charge, price_from) = prices::charge(self.prices, spend);
        let model = format!("{:.200}", one_line(&spend.model));
        let expense = Expense { task: self.task, role: self.role, model, charge, price_from };
        self.store(|state| spending::record(state, expense)).map(|()| charge)
    }

    pub(crate) fn note_incomplete(&self) -> Result<(), Error> {
        let task = self.task;
        self.store(move |state| spending::note_incomplete(state, task))
    }

    /// Only a run has budgets.
    pub(crate) fn is_over_budget(&self) -> bool {
        self.ledger
            .zip(self.task)
            .is_some_and(|(ledger, id)| spending::is_over_budget(&ledger.latest().state, id))
    }

    fn store(
        &self,
        change: impl FnOnce(&mut keelson_coord::LedgerState) + Clone + Send + 'static,
    ) -> Result<(), Error> {
        let Some(ledger) = self.ledger else { return Ok(()) };
        ledger.insist(Origin::housekeeping("usage"), |state, _| {
            change(state);
            Ok(())
        })
    }
}
