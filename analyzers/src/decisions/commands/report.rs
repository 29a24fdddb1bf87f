//! `decision list` and `decision show`.

use keelson_model::{
    Error,
    request::{DecisionDetail, DecisionSummary, LinkedSite, Revision},
};
use keelson_records::Document;

use super::Commands;
use crate::decisions::catalogue::Record;

impl<'a> Commands<'a> {
    pub fn list(&self) -> Vec<DecisionSummary> {
        self.catalogue.records().map(|record| self.summary(record)).collect()
    }

    pub fn show(&self, name: &str) -> Result<DecisionDetail, Error> {
        let (record, document) = self.find(name)?;
        let revisions = document
            .revisions()
            .map(|seal| Revision { rev: seal.rev, why: seal.why().map(str::to_owned) });
        let sites = self.catalogue.sites_of(record).map(|site| LinkedSite {
            location: site.location(),
            rev: site.link.rev,
            owners: site.owners(self.cx),
        });
        Ok(DecisionDetail {
            summary: self.summary(record),
            edited: document.is_edited(),
            revisions: revisions.collect(),
            sites: sites.collect(),
        })
    }

    fn summary(&self, record: Record<'a>) -> DecisionSummary {
        let document = record.document();
        DecisionSummary {
            id: record.id().to_owned(),
            path: record.path().clone(),
            title: document.and_then(|it| it.title.clone()),
            status: document.map(|it| it.lifecycle.status).unwrap_or_default().to_string(),
            superseded_by: self.catalogue.successor(record).map(|it| it.id().to_owned()),
            rev: document.map_or(1, Document::rev),
            sealed: document.is_some_and(|it| !it.seals.is_empty()),
            links: self.catalogue.sites_of(record).count(),
            unreadable: record.decision.document.as_ref().err().map(ToString::to_string),
        }
    }
}
