//! `decision diff`: what has changed in a decision since a link to it was written.

use imara_diff::{Algorithm, Diff, InternedInput};
use keelson_model::{
    Error,
    request::{DecisionDiff, DecisionVersion},
};
use keelson_records::{Document, Link, normalize};

use super::Commands;
use crate::{
    View,
    decisions::{
        catalogue::{Catalogue, Record},
        pending, renames,
        site::Site,
    },
};

const CONTEXT_LINES: usize = 2;

/// Another worker's version, which the caller has not merged.
type Unmerged<'a> = (&'a View<'a>, Record<'a>);

impl<'a> Commands<'a> {
    pub fn diff(&'a self, name: &str) -> Result<DecisionDiff, Error> {
        let (record, document) = self.find(name)?;
        let pending = pending::find(self.cx, &self.catalogue);
        let unmerged = |site: &Site<'_>| {
            let pending = pending.iter().find(|it| std::ptr::eq(it.site, site))?;
            Some((pending.peer.view, pending.record?))
        };
        let is_behind = |site: &&Site<'a>| {
            unmerged(site).is_some() || self.catalogue.verdict(site).fault().is_some()
        };
        let oldest = self.sites_leading_to(record).filter(is_behind).min_by_key(|site| {
            (!site.is_owned_by_the_worker(self.cx), site.link.id == record.id(), site.link.rev)
        });
        if let Some((site, linked)) = oldest.and_then(|it| Some((it, self.target(it)?))) {
            return Ok(self.change_since(&site.link, Some(site), linked, unmerged(site)));
        }
        let unmerged = self.cx.peers().find_map(|peer| {
            let theirs = Record::at(peer.view.tree, record.path())?;
            let is_later = theirs.document()?.rev() > document.rev()
                || theirs.is_retired() && !record.is_retired();
            is_later.then_some((peer.view, theirs))
        });
        let has_moved_on = unmerged.is_some() || document.is_edited() || record.is_retired();
        let rev = if has_moved_on { document.rev() } else { (document.rev() - 1).max(1) };
        let link = Link { id: record.id().to_owned(), heading: None, rev };
        Ok(self.change_since(&link, None, record, unmerged))
    }

    /// `linked` is what `link` means in this view.
    pub(super) fn change_since(
        &self,
        link: &Link,
        site: Option<&Site<'a>>,
        linked: Record<'a>,
        unmerged: Option<Unmerged<'_>>,
    ) -> DecisionDiff {
        let (tree, newer) =
            unmerged.map_or((self.cx.view.tree, linked), |(view, it)| (view.tree, it));
        let chain = Catalogue::of(tree).succession(newer);
        let (id, last) = (&link.id, chain[chain.len() - 1]);

        let mut reasons = Vec::new();
        reasons
            .extend((newer.id() != id).then(|| format!("`{id}` is renamed to `{}`", newer.id())));
        let revisions = newer.document().into_iter().flat_map(|it| it.reasons_since(link.rev));
        reasons.extend(revisions.map(|(rev, why)| format!("`{id}` rev {rev}: {why}")));
        for pair in chain.windows(2) {
            let why = pair[0].document().and_then(Document::why_superseded);
            let why = why.map(|why| format!(": {why}")).unwrap_or_default();
            let (old, new, path) = (pair[0].id(), pair[1].id(), pair[1].path());
            reasons.push(format!("`{old}` is superseded by `{new}`, at {path}{why}"));
        }
        let seen = self.text_at(link, site, linked);
        DecisionDiff {
            from: DecisionVersion { id: id.clone(), rev: link.rev, worker: None },
            to: DecisionVersion {
                id: last.id().to_owned(),
                rev: last.document().map_or(1, Document::rev),
                worker: unmerged.map(|(view, _)| view.name().to_owned()),
            },
            reasons,
            lines: changed_lines(
                &normalize(seen.as_deref().unwrap_or_default()),
                &last.decision.text,
            ),
            is_complete: seen.is_some(),
        }
    }

    /// The text that `link` was written against.
    fn text_at(&self, link: &Link, site: Option<&Site<'a>>, linked: Record<'a>) -> Option<String> {
        let is_wanted = |it: &Document| it.rev() == link.rev && !it.is_edited();
        if linked.document().is_some_and(is_wanted) {
            return Some(linked.decision.text.to_string());
        }
        let before_a_rename = || {
            let site = site.filter(|_| linked.id() != link.id)?;
            Some(renames::find(self.cx, &self.catalogue, site)?.0)
        };
        self.worktree.find_past(linked.path(), &is_wanted).or_else(before_a_rename)
    }
}

/// Without blank lines and seals.
fn changed_lines(old: &str, new: &str) -> Vec<String> {
    let lines = |text| {
        let lines = str::lines(text).map(str::trim_end);
        lines.filter(|it| !it.is_empty() && !it.starts_with("<!-- keelson "))
    };
    let mut input = InternedInput::default();
    input.update_before(lines(old));
    input.update_after(lines(new));
    let marked = |sign: char, tokens: &[_]| -> Vec<_> {
        tokens.iter().map(|&it| format!("{sign} {}", input.interner[it])).collect()
    };
    let (mut shown, mut end) = (Vec::new(), None);
    let diff = Diff::compute(Algorithm::Histogram, &input);
    for hunk in diff.hunks() {
        let (start, before) = (hunk.before.start as usize, hunk.before.end as usize);
        let mut between =
            marked(' ', &input.before[end.unwrap_or(start.saturating_sub(CONTEXT_LINES))..start]);
        if between.len() > 2 * CONTEXT_LINES + 1 {
            between.splice(CONTEXT_LINES..between.len() - CONTEXT_LINES, ["…".to_owned()]);
        }
        shown.extend(between);
        shown.extend(marked('-', &input.before[start..before]));
        shown.extend(marked('+', &input.after[hunk.after.start as usize..hunk.after.end as usize]));
        end = Some(before);
    }
    let after = end.map(|end| &input.before[end..input.before.len().min(end + CONTEXT_LINES)]);
    shown.extend(marked(' ', after.unwrap_or_default()));
    shown
}
