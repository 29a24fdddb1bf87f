//! One tree's decisions, and the ways to name one: from a link, a document or a command.

use std::cell::OnceCell;

use keelson_index::{Change, Decision, File, FileId, Tree};
use keelson_model::{Location, Point, RelPath, Span};
use keelson_records::{
    Document, Folders, Link, LinkStatus, Reference, Stale, judge, nearest, number_of,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::site::Site;
use crate::View;

pub(super) struct Catalogue<'a> {
    tree: Tree<'a>,
    by_id: FxHashMap<&'a str, Vec<Record<'a>>>,
    by_number: OnceCell<FxHashMap<u32, Vec<FileId>>>,
    /// Every link in the tree, in order of place.
    pub(super) sites: Vec<Site<'a>>,
}

/// A file that is a decision.
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) file: &'a File,
    pub(super) decision: &'a Decision,
}

/// A decision that a change adds, edits or deletes.
#[derive(Clone, Copy)]
pub(super) struct Changed<'a> {
    pub(super) before: Option<Record<'a>>,
    pub(super) after: Option<Record<'a>>,
}

impl<'a> Catalogue<'a> {
    pub(super) fn of(tree: Tree<'a>) -> Catalogue<'a> {
        let (mut by_id, mut sites) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (_, file) in tree.files().notable() {
            sites.extend(Site::all_in(file));
            if let Some(record) = Record::of(file) {
                by_id.entry(record.id()).or_default().push(record);
            }
        }
        Catalogue { tree, by_id, by_number: OnceCell::new(), sites }
    }

    /// In order of path, without the stubs that only say where a record went.
    pub(super) fn records(&self) -> impl Iterator<Item = Record<'a>> + use<'a> {
        let records = self.tree.files().notable().filter_map(|(_, file)| Record::of(file));
        records.filter(|record| !record.is_redirect())
    }

    /// The decisions that code in `path` can link to.
    pub(super) fn visible_from(
        &self,
        path: &'a RelPath,
    ) -> impl Iterator<Item = Record<'a>> + use<'a> {
        let folder = self.crate_folder(path);
        self.records().filter(move |record| folder.starts_with(&record.decision.home))
    }

    /// The document that the macro finds for a link in `path`: that of the nearest home.
    pub(super) fn linked(&self, id: &str, path: &'a RelPath) -> Option<Record<'a>> {
        let folder = self.crate_folder(path);
        let visible = self.by_id.get(id)?.iter().filter(|it| folder.starts_with(&it.decision.home));
        visible.copied().min_by_key(|Record { file, decision }| {
            let is_nested = file.path.folder().len() > decision.folder.len() + 1;
            let rank = Folders::rank(&decision.folder[decision.home.len()..]);
            (folder.len() - decision.home.len(), is_nested, rank)
        })
    }

    pub(super) fn target(&self, site: &Site<'a>) -> Option<Record<'a>> {
        self.linked(&site.link.id, &site.file.path)
    }

    pub(super) fn sites_of(&self, record: Record<'a>) -> impl Iterator<Item = &Site<'a>> {
        let sites = self.sites.iter().filter(move |site| site.link.id == record.id());
        sites.filter(move |site| self.target(site) == Some(record))
    }

    pub(super) fn verdict(&self, site: &Site<'a>) -> LinkStatus {
        self.target(site).map(|record| record.judge(&site.link)).unwrap_or_else(|| {
            let ids = self.visible_from(&site.file.path).map(Record::id);
            LinkStatus::Stale(Stale::NoDocument { nearest: nearest(&site.link.id, ids) })
        })
    }

    /// The decisions that a person may mean by `name`: an id, a path, `7` or `ADR-7`.
    pub(super) fn named(&self, name: &str) -> Vec<Record<'a>> {
        if let Some(records) = self.by_id.get(name) {
            return records.clone();
        }
        let numbered = short_number(name).and_then(|it| self.by_number().get(&it));
        let numbered = numbered.into_iter().flatten().map(|&id| &self.tree.files()[id]);
        let mut records = Vec::from_iter(numbered.filter_map(|file| Record::of(file)));
        records.extend(
            Record::at(self.tree, name).filter(|it| !it.is_redirect() && !records.contains(it)),
        );
        let series = name.trim_end_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let is_in_series = |record: &Record<'_>| record.id().to_lowercase().starts_with(&series);
        if records.iter().any(is_in_series) {
            records.retain(is_in_series);
        }
        records
    }

    /// The decision that one document names. A pull request, say, is none.
    pub(super) fn referenced(&self, from: Record<'a>, reference: &Reference) -> Option<Record<'a>> {
        let target = reference.target.as_deref().unwrap_or(&reference.text);
        let relative = target.split('#').next().unwrap_or(target).replace("%20", " ");
        let path = RelPath::join(from.path().folder(), &relative);
        if let Some(record) = path.and_then(|path| Record::at(self.tree, &path)) {
            return Some(record);
        }
        if target.contains("://") && !relative.ends_with(".md") {
            return None;
        }
        let mut records = self.named(&reference.name().replace("%20", " "));
        records.retain(|&record| record != from);
        if records.len() > 1 {
            records.retain(|record| record.series_folder() == from.series_folder());
        }
        (records.len() == 1).then(|| records[0])
    }

    pub(super) fn successor(&self, record: Record<'a>) -> Option<Record<'a>> {
        record.document()?.lifecycle.successors.iter().find_map(|it| self.referenced(record, it))
    }

    pub(super) fn predecessors(&self, record: Record<'a>) -> impl Iterator<Item = Record<'a>> {
        let named = record.document().into_iter().flat_map(|it| &it.lifecycle.predecessors);
        named.filter_map(move |reference| self.referenced(record, reference))
    }

    /// `record`, then each successor in turn, ending before any comes twice.
    pub(super) fn succession(&self, record: Record<'a>) -> Vec<Record<'a>> {
        let (all, mut seen) =
            (std::iter::successors(Some(record), |&it| self.successor(it)), FxHashSet::default());
        all.take_while(|it| seen.insert(it.path())).collect()
    }

    /// What a link becomes once its author has read the current revision, or the live successor.
    /// Nothing unless that link would pass.
    pub(super) fn acknowledged(&self, site: &Site<'a>, linked: Record<'a>) -> Option<Link> {
        let record = self.succession(linked).pop()?;
        let document = record.document()?;
        if record.id() == site.link.id && document.rev() <= site.link.rev {
            return None;
        }
        let is_kept = |heading: &String| record == linked || document.heading(heading).is_some();
        let heading = site.link.heading.clone().filter(is_kept);
        let link = Link { id: record.id().to_owned(), heading, rev: document.rev() };
        let is_reachable = self.linked(&link.id, &site.file.path) == Some(record);
        (is_reachable && !matches!(judge(&link, document), LinkStatus::Stale(_))).then_some(link)
    }

    fn by_number(&self) -> &FxHashMap<u32, Vec<FileId>> {
        self.by_number.get_or_init(|| {
            let mut by_number = FxHashMap::<_, Vec<_>>::default();
            for (number, record) in self.records().filter_map(|it| Some((number_of(it.id())?, it)))
            {
                by_number.entry(number).or_default().push(record.file.file_id);
            }
            by_number
        })
    }

    /// Where the macro starts its search.
    fn crate_folder(&self, path: &'a RelPath) -> &'a str {
        let graph = self.tree.graph();
        graph.package_of(path).map_or(path, |package| &graph.packages[package].manifest).folder()
    }
}

impl<'a> Record<'a> {
    pub(super) fn of(file: &'a File) -> Option<Record<'a>> {
        Some(Record { file, decision: file.decision()? })
    }

    pub(super) fn at(tree: Tree<'a>, path: &str) -> Option<Record<'a>> {
        Record::of(tree.files().get(path)?)
    }

    pub(super) fn id(self) -> &'a str {
        &self.decision.id
    }

    pub(super) fn path(self) -> &'a RelPath {
        &self.file.path
    }

    pub(super) fn document(self) -> Option<&'a Document> {
        self.decision.document.as_ref().ok()
    }

    fn is_redirect(self) -> bool {
        self.document().is_some_and(|it| it.is_redirect)
    }

    pub(super) fn is_retired(self) -> bool {
        self.document().is_some_and(|it| it.lifecycle.status.is_retired())
    }

    /// The folder that holds it and its siblings, even where each has a folder of its own.
    pub(super) fn series_folder(self) -> &'a str {
        let folder = self.path().folder();
        let parent = folder.trim_end_matches('/').strip_suffix(self.id());
        parent.filter(|parent| parent.ends_with('/')).unwrap_or(folder)
    }

    pub(super) fn judge(self, link: &Link) -> LinkStatus {
        match &self.decision.document {
            Ok(document) => judge(link, document),
            Err(cause) => LinkStatus::Stale(Stale::Unreadable { cause: cause.to_string() }),
        }
    }

    /// Its first heading, or else its first line.
    pub(super) fn location(self) -> Location {
        let heading = self.document().and_then(|it| it.headings.first());
        self.locate_line(heading.map_or(0, |heading| heading.line))
    }

    pub(super) fn locate_line(self, line: u32) -> Location {
        let text = self.decision.text.lines().nth(line as usize).unwrap_or_default();
        let span = Span { start: Point::line_start(line), end: point_after(line, text) };
        Location { symbol: Some(self.id().to_owned()), ..View::locate_span(self.file, span) }
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path() && self.file.id == other.file.id
    }
}

impl<'a> Changed<'a> {
    pub(super) fn all(change: &Change, start: Tree<'a>, tree: Tree<'a>) -> Vec<Changed<'a>> {
        let changed = change.files.iter().map(|file| Changed {
            before: file.before.and_then(|id| Record::of(&start.files()[id])),
            after: file.after.and_then(|id| Record::of(&tree.files()[id])),
        });
        changed.filter(|it| it.before.is_some() || it.after.is_some()).collect()
    }
}

/// The point on `line` that follows the text `before`.
pub(super) fn point_after(line: u32, before: &str) -> Point {
    let (utf16, chars) = (before.encode_utf16().count() as u32, before.chars().count() as u32);
    Point { line, bytes: before.len() as u32, utf16, chars }
}

/// The number in a name that ends with it, such as `ADR-7`. `0007-pgaes` is a mistyped id.
pub(super) fn short_number(name: &str) -> Option<u32> {
    let series = name.trim_end_matches(|c: char| c.is_ascii_digit());
    number_of(name).filter(|_| !series.contains(|c: char| c.is_ascii_digit()))
}

/// Whether the view's own change adds, edits or deletes a decision with this id.
pub(super) fn has_changed_decision(view: &View<'_>, id: &str) -> bool {
    let changed = Changed::all(view.own_change(), view.start(), view.tree);
    changed.iter().any(|it| it.before.or(it.after).is_some_and(|record| record.id() == id))
}
