//! What an editor shows and does at a link, or in a decision.

use keelson_index::{File, FileId};
use keelson_model::{
    Edit, Error, ErrorCode, Location, RelPath, Span, count,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
};
use keelson_records::{Document, Link, number_of};

use super::{
    catalogue::{Catalogue, Record, point_after, short_number},
    commands::check_id,
    site::Site,
};
use crate::Context;

/// A hover shows this many lines of a decision.
const HOVER_LINES: usize = 60;

/// A file that is open in the asking worker's view.
pub(super) struct Open<'a> {
    cx: &'a Context<'a>,
    file: &'a File,
    catalogue: Catalogue<'a>,
}

impl<'a> Open<'a> {
    pub(super) fn new(cx: &'a Context<'a>, file: FileId) -> Open<'a> {
        Open { cx, file: &cx.view.files()[file], catalogue: Catalogue::of(cx.view.tree) }
    }

    pub(super) fn hover(&self, cursor: Cursor) -> Option<Hover> {
        let site = self.site_at(cursor)?;
        let record = self.catalogue.target(site)?;
        let document = record.document()?;
        let mut markdown =
            format!("`{}`: {}\n\n", record.id().replace('`', "'"), status_line(document));
        for (rev, why) in document.reasons_since(site.link.rev) {
            markdown += &format!("- Revision {rev}: {}\n\n", as_text(why));
        }
        let lines = record.decision.text.lines().skip(linked_line(record, &site.link) as usize);
        let mut lines = lines.filter(|line| !line.starts_with("<!-- keelson "));
        markdown +=
            &format!("---\n\n{}", lines.by_ref().take(HOVER_LINES).collect::<Vec<_>>().join("\n"));
        markdown += if lines.next().is_some() { "\n\n…" } else { "" };
        Some(Hover { span: site.id_span(), markdown })
    }

    /// Goes by the line's text, since a link that is being typed does not parse yet.
    pub(super) fn completions(&self, cursor: Cursor) -> Option<Vec<Completion>> {
        self.file.summary()?;
        let text = self.cx.text_of(self.file)?;
        let line = text.lines().nth(cursor.line as usize)?;
        let (before, after) = line.split_at_checked(cursor.column as usize)?;
        let (call, typed) = before.rsplit_once('"')?;
        let name = call.trim_end().strip_suffix('(').unwrap_or_default().trim_end_matches('!');
        let is_link =
            name.ends_with("decision_link") || name.ends_with("decision") && name.contains("#[");
        if !is_link && self.site_at(cursor).is_none()
            || call.contains("//")
            || call.matches('"').count() % 2 == 1
        {
            return None;
        }
        // The revision is replaced too.
        let rest = after.find(')').or(after.find('"').map(|at| at + 1)).unwrap_or(0);
        let point = |at: usize| point_after(cursor.line, &line[..at]);
        let span = Span { start: point(call.len() + 1), end: point(before.len() + rest) };
        let complete = |record: Record<'_>, heading: Option<&String>| {
            let document = record.document()?;
            let link =
                Link { id: record.id().to_owned(), heading: heading.cloned(), rev: document.rev() };
            let text = link.to_string().split_off(1);
            let title = document.title.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
            let label = text.split('"').next()?.to_owned();
            Some(Completion { label, detail: Some(title + &status_line(document)), span, text })
        };
        if let Some((id, _)) = typed.split_once('#') {
            let record = self.catalogue.linked(id, &self.file.path)?;
            let headings = record.document()?.headings.iter();
            return headings
                .map(|heading| {
                    complete(record, Some(heading.explicit.first().unwrap_or(&heading.anchor)))
                })
                .collect();
        }
        let mut records: Vec<_> =
            self.catalogue.visible_from(&self.file.path).filter(|it| !it.is_retired()).collect();
        let has_number = |record: &Record<'_>| number_of(record.id()) == short_number(typed);
        // `00` is the start of many ids, not the number of one.
        if short_number(typed).is_some() && !records.iter().any(|it| it.id().starts_with(typed)) {
            records.retain(has_number);
        }
        Some(records.into_iter().filter_map(|record| complete(record, None)).collect())
    }

    pub(super) fn definition(&self, cursor: Cursor) -> Option<Location> {
        let site = self.site_at(cursor)?;
        let record = self.catalogue.target(site)?;
        Some(record.locate_line(linked_line(record, &site.link)))
    }

    pub(super) fn references(&self, cursor: Cursor) -> Option<Vec<Location>> {
        let record =
            Record::of(self.file).or_else(|| self.catalogue.target(self.site_at(cursor)?))?;
        Some(self.catalogue.sites_of(record).map(Site::location).collect())
    }

    pub(super) fn lens(&self) -> Option<CodeLens> {
        let record = Record::of(self.file)?;
        let locations: Vec<_> = self.catalogue.sites_of(record).map(Site::location).collect();
        Some(CodeLens {
            span: record.location().span,
            title: count(locations.len(), "link"),
            locations,
        })
    }

    pub(super) fn renamable(&self, cursor: Cursor) -> Option<Renamable> {
        let (span, record) = self.named_at(cursor)?;
        Some(Renamable { span, name: record.id().to_owned() })
    }

    pub(super) fn rename(&self, cursor: Cursor, new: &str) -> Option<Result<Rename, Error>> {
        let (_, record) = self.named_at(cursor)?;
        Some(self.renamed(record, new.trim_matches('"')))
    }

    /// The decision of the title or the link at the cursor.
    fn named_at(&self, cursor: Cursor) -> Option<(Span, Record<'a>)> {
        let title = Record::of(self.file).map(|record| (record.location().span, record));
        title.filter(|(span, _)| span.start.line == cursor.line).or_else(|| {
            let site = self.site_at(cursor)?;
            Some((site.arguments_span(), self.catalogue.target(site)?))
        })
    }

    fn renamed(&self, record: Record<'a>, new: &str) -> Result<Rename, Error> {
        let folder = record.series_folder();
        let path = RelPath::from(format!("{folder}{new}.md"));
        check_id(new)?;
        if self.catalogue.records().any(|other| other.id() == new) {
            return Err(Error::new(
                ErrorCode::AlreadyExists,
                format!("decision `{new}` exists already"),
            ));
        }
        if folder != record.path().folder() {
            return Err(Error::new(
                ErrorCode::MoveByHand,
                format!("`{}` is a folder: move it, then fix the links", record.id()),
            ));
        }
        let relink =
            |site: &Site<'_>| site.relink(&Link { id: new.to_owned(), ..site.link.clone() });
        let mut edits: Vec<_> = self.catalogue.sites_of(record).flat_map(relink).collect();
        let cites = |&other: &Record<'a>| {
            self.catalogue.successor(other) == Some(record)
                || self.catalogue.predecessors(other).any(|it| it == record)
        };
        edits.extend(
            self.catalogue.records().filter(cites).flat_map(|it| recite(it, record.id(), new)),
        );
        Ok(Rename { edits, moved: Some((record.path().clone(), path)) })
    }

    fn site_at(&self, cursor: Cursor) -> Option<&Site<'a>> {
        let mut here = self.catalogue.sites.iter().filter(|site| site.file.path == self.file.path);
        here.find(|site| site.arguments_span().touches(cursor))
    }
}

/// Renames a decision in another's lines of succession, which no seal covers.
fn recite(record: Record<'_>, old: &str, new: &str) -> Vec<Edit> {
    let text = &record.decision.text;
    let is_in_id = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let edits = text.match_indices(old).filter_map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + old.len()..]);
        let is_whole = !before.ends_with(is_in_id) && !after.starts_with(is_in_id);
        let digest = is_whole.then(|| Document::parse(&[before, new, after].concat()).digest)?;
        let (line, lead) = (before.matches('\n').count() as u32, before.rsplit('\n').next()?);
        let span =
            Span { start: point_after(line, lead), end: point_after(line, &[lead, old].concat()) };
        (digest == record.document()?.digest).then(|| Edit {
            path: record.path().clone(),
            span,
            text: new.to_owned(),
        })
    });
    edits.collect()
}

fn linked_line(record: Record<'_>, link: &Link) -> u32 {
    let heading = link.heading.as_ref().and_then(|name| record.document()?.heading(name));
    heading.map_or_else(|| record.location().span.start.line, |heading| heading.line)
}

fn status_line(document: &Document) -> String {
    match document.lifecycle.status {
        keelson_records::Status::None => format!("revision {}", document.rev()),
        status => format!("{status}, revision {}", document.rev()),
    }
}

fn as_text(text: &str) -> String {
    text.chars()
        .flat_map(|c| "\\`*_[]<>!&".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}
