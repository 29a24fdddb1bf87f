//! `decision list` and `decision show`.

use std::collections::BTreeSet;

use keelson_model::{
    Error,
    request::{DecisionDetail, DecisionSummary, Decisions, LinkedSite, Revision},
};
use keelson_records::Document;

use super::Commands;
use crate::{
    View,
    decisions::{catalogue::Record, site::Site},
};

impl<'a> Commands<'a> {
    pub fn list(&self) -> Decisions {
        let (elsewhere, graph) = (self.links_elsewhere(), self.cx.view.tree.graph());
        let summary = |record: Record<'a>| (record.is_retired(), self.summary(record, &elsewhere));
        let summaries: Vec<_> = self.catalogue.records().map(summary).collect();
        let unlinked = summaries.iter().filter(|(is_retired, it)| !is_retired && it.links == 0);
        let sites = self.catalogue.sites.iter().chain(elsewhere.iter().map(|(_, site)| site));
        let linking: BTreeSet<_> = sites.filter_map(|it| graph.package_of(&it.file.path)).collect();
        let silent = graph.packages.iter().enumerate().filter(|(at, _)| !linking.contains(at));
        Decisions {
            problems: Vec::new(),
            unlinked: unlinked.map(|(_, it)| it.id.clone()).collect(),
            crates_without_links: BTreeSet::from_iter(silent.map(|(_, it)| it.name.clone()))
                .into_iter()
                .collect(),
            decisions: summaries.into_iter().map(|(_, it)| it).collect(),
        }
    }

    pub fn show(&self, name: &str) -> Result<DecisionDetail, Error> {
        let (record, document) = self.find(name)?;
        let revisions = document.revisions().map(|seal| Revision {
            rev: seal.rev,
            why: seal.why().map(str::to_owned),
            gradual: document.tolerates(seal.rev - 1),
        });
        let sites = self.catalogue.sites_of(record).map(|site| LinkedSite {
            location: site.location(),
            rev: site.link.rev,
            owners: site.owners(self.cx),
        });
        let elsewhere = self.links_elsewhere();
        let unmerged =
            elsewhere.iter().filter(|(_, site)| site.link.id == record.id()).map(|(view, site)| {
                LinkedSite {
                    location: view.seen_from_outside(site.location()),
                    rev: site.link.rev,
                    owners: vec![view.name().to_owned()],
                }
            });
        Ok(DecisionDetail {
            problems: Vec::new(),
            summary: self.summary(record, &elsewhere),
            edited: document.is_edited(),
            why_superseded: document.why_superseded().map(str::to_owned),
            revisions: revisions.collect(),
            sites: sites.chain(unmerged).collect(),
        })
    }

    /// The links that other workers' changes add, and that this view lacks.
    fn links_elsewhere(&self) -> Vec<(&View<'_>, Site<'_>)> {
        let mut links = Vec::new();
        for peer in self.cx.peers() {
            let changed = peer.theirs.files.iter().filter_map(|it| it.after);
            let sites = changed.flat_map(|file| Site::all_in(&peer.view.files()[file]));
            let is_new = |site: &Site<'_>| {
                !site.stands_in(peer.their_start.files()) && !site.stands_in(self.cx.view.files())
            };
            links.extend(sites.filter(is_new).map(|site| (peer.view, site)));
        }
        links
    }

    fn summary(&self, record: Record<'a>, elsewhere: &[(&View<'_>, Site<'_>)]) -> DecisionSummary {
        let document = record.document();
        DecisionSummary {
            id: record.id().to_owned(),
            path: record.path().clone(),
            title: document.and_then(|it| it.title.clone()),
            status: document.map(|it| it.lifecycle.status).unwrap_or_default().to_string(),
            superseded_by: self.catalogue.successor(record).map(|it| it.id().to_owned()),
            rev: document.map_or(1, Document::rev),
            sealed: document.is_some_and(|it| !it.seals.is_empty()),
            links: self.catalogue.sites_of(record).count()
                + elsewhere.iter().filter(|(_, site)| site.link.id == record.id()).count(),
            links_behind: self
                .catalogue
                .sites_of(record)
                .filter(|it| self.catalogue.verdict(it).fault().is_some())
                .count(),
            unreadable: record.decision.document.as_ref().err().map(ToString::to_string),
        }
    }
}
