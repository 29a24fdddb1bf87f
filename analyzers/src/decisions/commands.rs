//! The `decision` commands. Each works out which files to write, and the engine writes them.

mod ack;
mod create;
mod report;
mod seal;
mod supersede;

use keelson_model::{Error, FileChange, RelPath, list};
use keelson_records::{Document, Link, Stale, nearest};

pub(super) use self::create::check_id;
use super::catalogue::{Catalogue, Record};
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

    /// Says who has a decision that this view lacks.
    fn elsewhere(&self, id: &str) -> Option<String> {
        let has_it =
            |peer: &crate::Peer<'_>| peer.view.files().decisions().any(|(_, it)| it.id == id);
        let view = self.cx.peers().find(has_it)?.view;
        let (name, branch) = (view.name(), view.branch.unwrap_or(view.name()));
        Some(format!(
            "decision `{id}` is in `{name}`'s change, not in this one: merge `{branch}` first"
        ))
    }
}

impl Plan {
    fn saying(message: String) -> Plan {
        Plan { files: Vec::new(), message }
    }
}
