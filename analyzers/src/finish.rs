//! The last steps that every list of findings takes.

use keelson_model::{Finding, Location};

use crate::Context;

impl Context<'_> {
    /// Applies waivers, configured levels and the scope, names the owners, and sorts.
    pub fn finish(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain_mut(|finding| {
            let Some(severity) = self.view.config.severity(finding.rule, finding.severity) else {
                return false;
            };
            finding.severity = severity;
            self.scope.shows(finding) && !self.waives_finding(finding)
        });
        for finding in findings.iter_mut().filter(|it| it.owners.is_empty()) {
            let owners_of = |location: &Location| match &location.worker {
                Some(worker) => vec![worker.clone()],
                None => self.swarm.owners_of(self.view, &location.path).owners,
            };
            finding.owners = finding.locations.iter().flat_map(owners_of).collect();
            finding.owners.sort();
            finding.owners.dedup();
        }
        findings.sort_by(Finding::by_importance);
        findings
    }
}
