//! The `decision` commands. Each works out which files to write, and the engine writes them.

mod ack;
mod create;
mod diff;
mod keep;
mod report;
mod seal;
mod supersede;

use keelson_model::{Error, FileChange, RelPath, list};
use keelson_records::{Document, Link, Stale, nearest};

pub(super) use self::create::check_id;
use super::{
    catalogue::{Catalogue, Record},
    renames,
    site::Site,
};
use crate::Context;

/// What the commands need of the caller's worktree beyond the index.
pub trait Worktree {
    /// A file's text, byte for byte. It fails if the file is not the one that was indexed.
    fn read(&self, path: &RelPath) -> Result<String, Error>;

    /// The Markdown files directly in a folder, decisions or not, each with its name and text.
    fn markdown_in(&self, folder: &str) -> Vec<(String, String)>;

    /// The names of the files that any worktree has in a folder right now, indexed or not.
    fn names_anywhere(&self, folder: &str) -> Vec<String>;

    /// The newest committed text of a document for which `is_wanted` holds.
    fn find_past(&self, path: &RelPath, is_wanted: &dyn Fn(&Document) -> bool) -> Option<String>;
}

/// The files to write, and what to say once they are written.
#[derive(Debug, Default)]
pub struct Plan {
    pub files: Vec<FileChange>,
    pub message: String,
}

pub struct Commands<'a> {
    cx: &'a Context<'a>,
    worktree: &'a dyn Worktree,
    /// The caller's folder, from the worktree's root, with a closing `/` unless it is empty.
    folder: &'a str,
    catalogue: Catalogue<'a>,
}

impl<'a> Commands<'a> {
    pub fn new(cx: &'a Context<'a>, worktree: &'a dyn Worktree, folder: &'a str) -> Commands<'a> {
        Commands { cx, worktree, folder, catalogue: Catalogue::of(cx.view.tree) }
    }

    /// The one decision that the caller means by `name`.
    fn find(&self, name: &str) -> Result<(Record<'a>, &'a Document), Error> {
        let mut records = self.catalogue.named(name);
        if records.is_empty() {
            let path = RelPath::join(self.folder, name);
            records.extend(path.and_then(|path| Record::at(self.cx.view.tree, &path)));
        }
        if records.is_empty() {
            let mut sites = self.catalogue.sites.iter().filter(|it| it.link.id == name);
            records.extend(sites.next().and_then(|it| self.target(it)));
        }
        let link = Link { id: name.to_owned(), heading: None, rev: 1 };
        match records[..] {
            [record] => record.decision.document.as_ref().map(|it| (record, it)).map_err(|cause| {
                Error::failed(Stale::Unreadable { cause: cause.to_string() }.message(&link))
            }),
            [] => Err(Error::failed(self.elsewhere(name).unwrap_or_else(|| {
                let nearest = nearest(name, self.catalogue.records().map(Record::id));
                Stale::NoDocument { nearest }.message(&link)
            }))),
            _ => {
                let paths = list(records.iter().map(|record| record.path()));
                Err(Error::failed(format!(
                    "`{name}` could be any of {paths}: give the full id, or the path"
                )))
            }
        }
    }

    fn target(&self, site: &Site<'a>) -> Option<Record<'a>> {
        renames::target(self.cx, &self.catalogue, site)
    }

    /// The links to a decision, under any of its names, and to those that it has superseded.
    fn sites_leading_to(&self, record: Record<'a>) -> impl Iterator<Item = &Site<'a>> {
        let leads_here = move |linked| self.catalogue.succession(linked).contains(&record);
        self.catalogue.sites.iter().filter(move |site| self.target(site).is_some_and(leads_here))
    }

    /// Says who has a decision that this view lacks.
    fn elsewhere(&self, id: &str) -> Option<String> {
        let (view, path) = self.cx.peers().find_map(|peer| {
            let (file, _) = peer.view.files().decisions().find(|(_, it)| it.id == id)?;
            Some((peer.view, &peer.view.files()[file].path))
        })?;
        let (name, merge) = (view.name(), self.cx.how_to_merge(view, path));
        Some(format!(
            "decision `{id}` is not in this worktree yet, only in the work of `{name}`: {merge} \
             first"
        ))
    }
}

impl Plan {
    fn saying(message: String) -> Plan {
        Plan { files: Vec::new(), message }
    }
}
