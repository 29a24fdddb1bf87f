//! A place in code that links to a decision.

use keelson_index::{Digest, File, Files, ItemId, LinkSite, Summary};
use keelson_model::{Edit, Location, Span};
use keelson_records::Link;

use crate::{Context, View};

pub(super) struct Site<'a> {
    pub(super) file: &'a File,
    pub(super) link: Link,
    summary: &'a Summary,
    written: &'a LinkSite,
}

impl<'a> Site<'a> {
    /// The file's links whose arguments can be read.
    pub(super) fn all_in(file: &'a File) -> impl Iterator<Item = Site<'a>> {
        file.summary().into_iter().flat_map(move |summary| {
            summary.links.iter().filter_map(move |written| {
                Some(Site { file, link: Link::parse(&written.arguments).ok()?, summary, written })
            })
        })
    }

    /// The id, with its quotes and any heading.
    pub(super) fn id_span(&self) -> Span {
        self.summary.span(self.written.id)
    }

    pub(super) fn arguments_span(&self) -> Span {
        Span { end: self.summary.span(self.written.last).end, ..self.id_span() }
    }

    pub(super) fn location(&self) -> Location {
        Location { symbol: self.symbol(), ..View::locate_span(self.file, self.id_span()) }
    }

    /// Tells it from every other link, and survives edits elsewhere in the file.
    pub(super) fn identity(&self) -> String {
        let earlier = Site::all_in(self.file).take_while(|it| it.written.id < self.written.id);
        let same =
            earlier.filter(|it| it.link.id == self.link.id && it.unit_key() == self.unit_key());
        format!("{}\0{}\0{:?}\0{}", self.file.path, self.link.id, self.unit_key(), same.count())
    }

    /// Only the id and the number change, so comments among the arguments stay.
    pub(super) fn relink(&self, link: &Link) -> Vec<Edit> {
        let edit = |span, text| Edit { path: self.file.path.clone(), span, text };
        match self.written.rev {
            None => vec![edit(self.id_span(), link.to_string())],
            Some(rev) => vec![
                edit(self.id_span(), Link { rev: 1, ..link.clone() }.to_string()),
                edit(self.summary.span(rev), link.rev.to_string()),
            ],
        }
    }

    /// Whether another tree has the same link on the same item.
    pub(super) fn stands_in(&self, files: &Files) -> bool {
        let mut theirs = files.get(&self.file.path).into_iter().flat_map(|file| Site::all_in(file));
        theirs.any(|other| other.link == self.link && other.unit_key() == self.unit_key())
    }

    /// Those who must act on it. A link is also its writer's, whoever owns the file.
    pub(super) fn owners(&self, cx: &Context<'_>) -> Vec<String> {
        let mut owners = cx.swarm.owners_of(cx.view, &self.file.path).owners;
        let is_owned_here = owners.iter().any(|it| cx.view.workers.contains(&it.as_str()));
        if !is_owned_here && self.is_new(cx) {
            owners.push(cx.view.name().to_owned());
        }
        owners
    }

    pub(super) fn is_new(&self, cx: &Context<'_>) -> bool {
        cx.has_changed(&self.file.path) && !self.stands_in(cx.view.start().files())
    }

    /// The item that it is about. Nothing for a link that stands alone in a file.
    pub(super) fn item(&self) -> Option<ItemId> {
        let outline = &self.summary.outline;
        let mut around = outline.ancestors(self.summary.unit_at(self.written.id.line));
        around.find(|&it| !self.is_all_of(it))
    }

    /// Whether `unit`, of the same file, is or stands in what the link is about.
    pub(super) fn covers(&self, unit: ItemId) -> bool {
        self.item()
            .is_none_or(|item| self.summary.outline.ancestors(Some(unit)).any(|it| it == item))
    }

    /// Whether `unit` is nothing but this link.
    pub(super) fn is_all_of(&self, unit: ItemId) -> bool {
        &*self.summary.outline[unit].text == "decision_link"
            && self.summary.unit_at(self.written.id.line) == Some(unit)
    }

    pub(super) fn is_owned_by_the_worker(&self, cx: &Context<'_>) -> bool {
        self.owners(cx).iter().any(|it| it == cx.worker || cx.view.branch == Some(it))
    }

    fn symbol(&self) -> Option<String> {
        let unit = self.summary.unit_at(self.written.id.line)?;
        Some(self.summary.outline[unit].text.to_string())
    }

    fn unit_key(&self) -> Option<Digest> {
        self.summary.unit_at(self.written.id.line).map(|unit| self.summary.detail(unit).key)
    }
}
