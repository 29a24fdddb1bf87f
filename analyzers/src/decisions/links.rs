//! `stale-link` and `unsealed-decision` in one view, with the macro's verdicts and wording.

use std::collections::{BTreeMap, BTreeSet};

use keelson_model::{Edit, Finding, Fix, Location, Rule, Severity, Span, count};
use keelson_records::{Link, LinkStatus, SealKind, Stale};

use super::{
    blocked,
    catalogue::{Catalogue, Record, has_changed_decision, point_after},
    renames, rewrite,
    site::Site,
};
use crate::{Context, View};

/// `pending` are the findings of links that another worker's change will make stale.
pub(super) fn check<'a>(
    cx: &Context<'a>,
    catalogue: &Catalogue<'a>,
    pending: &[Finding],
    findings: &mut Vec<Finding>,
) {
    let mut unsealed = BTreeMap::<_, Vec<_>>::new();
    let mut edited = BTreeSet::new();
    for site in &catalogue.sites {
        match (renames::verdict(cx, catalogue, site), catalogue.target(site)) {
            (LinkStatus::Lagging(ref stale), _) => {
                let finding = stale_link(cx, catalogue, site, stale);
                let is_news = pending.iter().all(|it| it.id != finding.id);
                findings.extend(is_news.then(|| Finding {
                    severity: Severity::Warning,
                    notes: vec!["this becomes an error once the revision is enforced".to_owned()],
                    is_mine: site.is_owned_by_the_worker(cx),
                    ..finding
                }));
            }
            (LinkStatus::Stale(stale), record) => {
                // Its author is shown an edit once, however many links it fails.
                let marks_document =
                    stale == Stale::Edited && edited.insert(record.map(Record::path));
                let mut finding = stale_link(cx, catalogue, site, &stale);
                finding.locations.extend(record.map(|record| Location {
                    is_marked: marks_document,
                    ..record.location().labelled("the decision")
                }));
                findings.push(finding);
            }
            (LinkStatus::Unsealed(_), Some(record)) => {
                unsealed.entry(record.path()).or_default().push(site)
            }
            _ => {}
        }
    }
    findings.extend(unsealed.values().filter_map(|sites| unsealed_decision(cx, catalogue, sites)));
    findings.extend(malformed_links(cx));
    findings.extend(unreadable_records(cx, catalogue));
}

fn stale_link<'a>(
    cx: &Context<'a>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
    stale: &Stale,
) -> Finding {
    let (owners, locations) = (site.owners(cx), vec![site.location().marked()]);
    Finding {
        is_mine: owners.iter().any(|it| it == cx.worker)
            || has_changed_decision(cx.view, &site.link.id),
        owners,
        help: blocked::help(cx, catalogue, site).or_else(|| stale.advice(&site.link)),
        fixes: fixes(cx, catalogue, site, stale),
        ..Finding::new(Rule::StaleLink, &[&site.identity()], stale.problem(&site.link), locations)
    }
}

fn fixes<'a>(
    cx: &Context<'_>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
    stale: &Stale,
) -> Vec<Fix> {
    let relink = |link: Link| Fix { title: format!("Link to {link}"), edits: site.relink(&link) };
    match stale {
        Stale::NoDocument { nearest } => {
            let records = nearest.iter().filter_map(|id| catalogue.linked(id, &site.file.path));
            let to = |record: Record<'_>| {
                let rev = record.document()?.rev();
                Some(Link { id: record.id().to_owned(), rev, ..site.link.clone() })
            };
            records.filter_map(to).map(relink).collect()
        }
        Stale::NoHeading { nearest } => {
            let to =
                |heading: &String| Link { heading: Some(heading.clone()), ..site.link.clone() };
            nearest.iter().map(to).map(relink).collect()
        }
        Stale::Edited => {
            let seals = [
                ("Record the edit as editorial: the meaning is the same", SealKind::Editorial),
                (
                    "Seal a new revision, then fill in its `why`",
                    SealKind::Revision { why: Some(String::new()) },
                ),
            ];
            let record = catalogue.target(site);
            seals.into_iter().filter_map(|(title, kind)| seal_fix(record?, title, kind)).collect()
        }
        Stale::Retired { .. } | Stale::OtherRevision { .. } | Stale::Renamed { .. } => {
            let ack = |link| Fix {
                title: format!("This code still follows the decision: link to {link}"),
                ..relink(link)
            };
            let linked = renames::target(cx, catalogue, site);
            linked.and_then(|it| catalogue.acknowledged(site, it)).map(ack).into_iter().collect()
        }
        Stale::Unreadable { .. } | Stale::BadSeal(_) | Stale::RivalSeals { .. } => Vec::new(),
    }
}

fn seal_fix(record: Record<'_>, title: &str, kind: SealKind) -> Option<Fix> {
    let text = &record.decision.text;
    let end = point_after(text.matches('\n').count() as u32, text.rsplit('\n').next()?);
    let text = rewrite::seal_suffix(text, &record.document()?.next_seal(kind));
    let edit = Edit { path: record.path().clone(), span: Span::empty(end), text };
    Some(Fix { title: title.to_owned(), edits: vec![edit] })
}

fn unsealed_decision<'a>(
    cx: &Context<'a>,
    catalogue: &Catalogue<'a>,
    sites: &[&Site<'a>],
) -> Option<Finding> {
    let first = sites.first()?;
    let record = catalogue.target(first)?;
    let message = record.judge(&first.link).message(&first.link)?;
    let links = sites.iter().map(|site| site.location());
    let locations = links.chain([record.location().labelled("the decision")]).map(Location::marked);
    Some(Finding {
        is_mine: cx.has_changed(record.path()) || sites.iter().any(|site| site.is_new(cx)),
        fixes: Vec::from_iter(seal_fix(
            record,
            "Seal the decision",
            SealKind::Revision { why: None },
        )),
        ..Finding::new(Rule::UnsealedDecision, &[record.path()], message, locations.collect())
    })
}

fn malformed_links<'a>(cx: &'a Context<'a>) -> impl Iterator<Item = Finding> {
    cx.view.files().notable().flat_map(move |(_, file)| {
        file.summary().into_iter().flat_map(|summary| &summary.links).filter_map(move |site| {
            let message = Link::parse(&site.arguments).err()?.to_string();
            let locations = vec![View::locate(file, site.id).marked()];
            let finding =
                Finding::new(Rule::StaleLink, &[&file.path, &site.arguments], message, locations);
            Some(Finding { is_mine: cx.has_changed(&file.path), ..finding })
        })
    })
}

/// One finding for each folder and cause: a whole collection may be in another markup.
fn unreadable_records(cx: &Context<'_>, catalogue: &Catalogue<'_>) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for record in catalogue.records() {
        if let Err(cause) = &record.decision.document {
            groups.entry((&record.decision.folder, cause.to_string())).or_default().push(record);
        }
    }
    let findings = groups.into_iter().map(|((folder, cause), records)| {
        let message = format!("decision `{}` cannot be read: {cause}", records[0].id());
        let more = count(records.len() - 1, "more record");
        let locations = records.iter().map(|record| record.location().marked()).collect();
        Finding {
            notes: Vec::from_iter(
                (records.len() > 1).then(|| format!("as with {more} in `{folder}`")),
            ),
            is_mine: records.iter().any(|record| cx.has_changed(record.path())),
            ..Finding::new(Rule::SkippedFile, &[folder, &cause], message, locations)
        }
    });
    findings.collect()
}
