//! Finds whose fault a failed gate is: nobody's, the base's, the unit's, or the unit's with another.

use anyhow::Result;
use keelson_model::{LandingState, list};
use keelson_workspace::CommitId;

use super::{Round, merge_unit};
use crate::{
    history::{History, landed_since},
    land::{
        chain::{Chain, Tools},
        gate::Failure,
        reasons,
        units::Unit,
    },
};

/// The search for the other branch costs a run of the gate for each halving of these.
const MAX_SUSPECTS: usize = 32;

impl Round<'_> {
    /// Returns true if the gate is only flaky, and has now passed.
    pub(super) fn passes_again_or_blame(
        &mut self,
        tools: &Tools<'_>,
        unit: &Unit<'_>,
        merged: CommitId,
        mut failure: Failure,
    ) -> Result<bool> {
        let subject = list(unit.entries.iter().map(|it| &it.branch));
        if !matches!(failure, Failure::Timeout { .. }) {
            match self.run_gate(merged, &format!("{subject} again"))? {
                Some(again) => failure = again,
                None => {
                    (self.announce)("the checks passed on a second run, so one of them is flaky");
                    return Ok(true);
                }
            }
        }
        if let Some(reason) = self.fault_of_base()? {
            self.end(unit, LandingState::Queued, &reason);
            return Ok(false);
        }
        let partner = match failure {
            Failure::Command { .. } => self.partner(tools, unit, &subject)?,
            Failure::Timeout { .. } | Failure::Hidden => None,
        };
        self.end(unit, LandingState::Failed, &reasons::failed_gate(&failure, partner.as_deref()));
        Ok(false)
    }

    fn fault_of_base(&mut self) -> Result<Option<String>> {
        if self.memory.broken_base.as_ref().is_none_or(|(commit, _)| *commit != self.tip) {
            let failure = self.run_gate(self.tip, &format!("`{}` alone", self.base.name))?;
            self.memory.broken_base =
                failure.map(|it| (self.tip, reasons::broken_base(&self.base.name, &it)));
        }
        Ok(self.memory.broken_base.as_ref().map(|(_, reason)| reason.clone()))
    }

    /// The first of the base's commits since the unit forked with which it fails, if it passes before that.
    fn partner(&self, tools: &Tools<'_>, unit: &Unit<'_>, subject: &str) -> Result<Option<String>> {
        let tips = unit.entries.iter().map(|it| it.tip.parse()).collect::<Result<Vec<_>>>()?;
        let Some(&fork) = tools.history.work(tips[0], |_| false).forks.first() else {
            return Ok(None);
        };
        let mut landed = landed_since(self.git, fork, self.tip, &[])?;
        landed.truncate(MAX_SUSPECTS);
        landed.reverse();
        let passes_on = |base: CommitId| -> Result<bool> {
            let history = &History::read(self.git, base, &tips)?;
            let tools = Tools { history, ..*tools };
            let mut chain = Chain::new(&tools, base)?;
            let subject = format!("{subject} with an earlier `{}`", self.base.name);
            Ok(merge_unit(&mut chain, unit)?.is_none()
                && self.run_gate(chain.write()?, &subject)?.is_none())
        };
        let Some(start) = landed.first().and_then(|it| self.git.repository.first_parent(it.commit))
        else {
            return Ok(None);
        };
        if !passes_on(start)? {
            return Ok(None);
        }
        // It fails on the last, which is the base's tip.
        let (mut first, mut last) = (0, landed.len() - 1);
        while first < last {
            let middle = first.midpoint(last);
            if passes_on(landed[middle].commit)? { first = middle + 1 } else { last = middle }
        }
        // A rebase names its branch only in its last commit.
        let is_rebased = self.config.strategy == keelson_model::Strategy::Rebase;
        let named = landed[last..].iter().find(|it| !is_rebased || it.source.is_some());
        Ok(Some(named.unwrap_or(&landed[last]).name()))
    }
}
