//! `decision ack`: shows what changed, and moves the caller's links that are due.

use std::collections::BTreeSet;

use keelson_model::{Error, ErrorCode, FileChange, Point, RelPath, count, list, one_line};
use keelson_records::{Document, Link, LinkStatus, split_byte_order_mark, usual_line_end};

use super::{Commands, Plan};
use crate::decisions::{catalogue::Record, pending, renames, rewrite, site::Site};

/// Past this, rustfmt gives each of an attribute's arguments a line (`attr_fn_like_width`).
const ARGUMENTS_WIDTH: usize = 70;
const DIFF_LINES: usize = 60;

impl<'a> Commands<'a> {
    /// With no paths, it takes every file that no other worker owns.
    pub fn ack(&'a self, name: &str, paths: &[RelPath], is_dry_run: bool) -> Result<Plan, Error> {
        let (record, _) = self.find(name)?;
        let is_below = |file: &str, path: &RelPath| {
            path.is_empty()
                || file
                    .strip_prefix(path.as_str())
                    .is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        if let Some(path) = paths
            .iter()
            .find(|path| !self.cx.view.files().iter().any(|(_, it)| is_below(&it.path, path)))
        {
            return Err(Error::failed(format!("there is no Rust file at or below `{path}`")));
        }
        let (mut moves, mut stuck, mut others) = (Vec::new(), Vec::new(), BTreeSet::new());
        for site in self.sites_leading_to(record) {
            let verdict = renames::verdict(self.cx, &self.catalogue, site);
            let Some((stale, linked)) = verdict.fault().zip(self.target(site)) else { continue };
            let owners = site.owners(self.cx);
            if paths.is_empty() && !owners.is_empty() && !site.is_owned_by_the_worker(self.cx) {
                others.extend(owners);
            } else if paths.is_empty() || paths.iter().any(|path| is_below(&site.file.path, path)) {
                match self.catalogue.acknowledged(site, linked) {
                    Some(link) => moves.push((site, link)),
                    None => stuck.push(format!(
                        "{}: {}",
                        site.location(),
                        self.obstacle(site, stale.message(&site.link))
                    )),
                }
            }
        }
        if moves.is_empty() && !stuck.is_empty() {
            return Err(Error::new(ErrorCode::CannotAck, stuck.join("\n")));
        }
        let mut lines = if moves.is_empty() {
            vec![self.nothing_due(record)]
        } else {
            self.news(&moves, is_dry_run)
        };
        lines.extend(stuck);
        if !others.is_empty() {
            lines.push(format!(
                "Skipped the links in files that belong to {}. To update those too, pass their \
                 paths",
                list(others)
            ));
        }
        let mut plan =
            Plan::saying(lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n"));
        for in_file in
            moves.chunk_by(|(a, _), (b, _)| a.file.path == b.file.path).filter(|_| !is_dry_run)
        {
            let path = &in_file[0].0.file.path;
            let before = self.worktree.read(path)?;
            let mut after = before.clone();
            for (site, link) in in_file.iter().rev() {
                after = relink(&after, site, link);
            }
            plan.files.push(FileChange { path: path.clone(), before: Some(before), after });
        }
        Ok(plan)
    }

    /// Why a link cannot move: the fault of the successor, where there is one.
    fn obstacle(&self, site: &Site<'a>, own: String) -> String {
        let linked = self.target(site);
        let Some(last) = linked.and_then(|it| self.catalogue.succession(it).pop()) else {
            return own;
        };
        let link = Link {
            id: last.id().to_owned(),
            heading: site.link.heading.clone().filter(|_| Some(last) == linked),
            rev: last.document().map_or(1, Document::rev),
        };
        match last.judge(&link) {
            LinkStatus::Stale(_)
                if last.document().is_some_and(|it| !it.lifecycle.successors.is_empty()) =>
            {
                format!(
                    "the decision that supersedes `{}` is missing or no longer applies: link \
                     this code to a current decision",
                    last.id()
                )
            }
            LinkStatus::Stale(stale) => stale.message(&link),
            _ if Some(last) != linked => {
                format!(
                    "its replacement `{}` is in a decision folder that this crate cannot link \
                     to: move it to one at or above the crate",
                    last.id()
                )
            }
            _ => own,
        }
    }

    fn nothing_due(&'a self, record: Record<'a>) -> String {
        let pending = pending::find(self.cx, &self.catalogue);
        let ahead =
            pending.iter().find(|it| it.site.link.id == record.id()).map(|it| it.describe(self.cx));
        let none = format!("None of your links to `{}` needs updating", record.id());
        ahead.map_or(none.clone(), |finding| format!("{none} yet: {}", finding.full_message()))
    }

    fn news(&self, moves: &[(&Site<'a>, Link)], is_dry_run: bool) -> Vec<String> {
        let mut lines = Vec::new();
        let mut by_origin: Vec<_> = moves.iter().collect();
        by_origin.sort_by_key(|(site, _)| (&site.link.id, site.link.rev));
        for group in by_origin.chunk_by(|(a, _), (b, _)| a.link.id == b.link.id) {
            let (site, link) = group[0];
            let Some(linked) = self.target(site) else { continue };
            let change = self.change_since(&site.link, Some(site), linked, None);
            lines.extend(change.reasons);
            let is_changed = |it: &&String| change.is_complete && it.starts_with(['-', '+']);
            let changed: Vec<_> = change.lines.iter().filter(is_changed).collect();
            lines.extend(changed.iter().take(DIFF_LINES).map(|it| format!("  {it}")));
            let hidden = changed.len().saturating_sub(DIFF_LINES);
            lines.extend((hidden > 0).then(|| format!("  and {}", count(hidden, "more line"))));
            let verb = if is_dry_run { "Would update" } else { "Updated" };
            let links = count(group.len(), "link");
            lines.push(format!("{verb} {links} to `{}`, revision {}", link.id, link.rev));
        }
        lines
    }
}

/// Replaces a link's arguments, laid out as rustfmt would by default.
fn relink(text: &str, site: &Site<'_>, link: &Link) -> String {
    let (lines, span) = (rewrite::line_ranges(text), site.arguments_span());
    let offset = |point: Point| lines[point.line as usize].start + point.bytes as usize;
    let [start, id_end, end] = [span.start, site.id_span().end, span.end].map(offset);
    let (before, after, arguments) = (&text[..start], &text[end..], link.to_string());
    // A `/` after the id can only start a comment, and then the layout is its author's.
    if text[id_end..end].contains('/') {
        let mut text = text.to_owned();
        for edit in site.relink(link).iter().rev() {
            text.replace_range(offset(edit.span.start)..offset(edit.span.end), &edit.text);
        }
        return text;
    }
    let opening = before.trim_end().rsplit('\n').next().unwrap_or_default();
    let (_, opening) = split_byte_order_mark(opening);
    let stands_alone = opening.trim_start().starts_with("#[")
        && opening.find('(') == Some(opening.len() - 1)
        && after.trim_start().starts_with(")]");
    if !stands_alone {
        return [before, &arguments, after].concat();
    }
    let (before, after) = (before.trim_end(), after.trim_start());
    match arguments.rsplit_once(", ").filter(|_| link.rev > 1 && arguments.len() > ARGUMENTS_WIDTH)
    {
        Some((id, rev)) => {
            let indent = &opening[..opening.len() - opening.trim_start().len()];
            let line = format!("{}{indent}", usual_line_end(text));
            format!("{before}{line}    {id},{line}    {rev}{line}{after}")
        }
        None => [before, &arguments, after].concat(),
    }
}
