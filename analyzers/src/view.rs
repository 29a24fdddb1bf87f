//! What one worker sees, and the points in history that its work is measured from.

use std::{ops::Range, path::Path, sync::Arc};

use keelson_index::{Change, File, FileId, Files, Flags, ItemId, Place, Tree, Work};
use keelson_model::{
    CheckoutId, Config, ConfigError, ContentId, Finding, Location, Point, RelPath, Span, Timestamp,
};

/// A worktree's files, with one editor's unsaved text on top or with none, or else a branch's.
#[derive(Clone)]
pub struct View<'a> {
    /// Views that share one are never compared.
    pub checkout: &'a CheckoutId,
    /// Everyone who works in it, never none. The first gives it its name.
    pub workers: Vec<&'a str>,
    pub branch: Option<&'a str>,
    /// Nothing for a branch that has no worktree here.
    pub root: Option<&'a Arc<Path>>,
    pub tree: Tree<'a>,
    /// Its merge base with the base. With no git it is the saved files, and with no commit, empty.
    pub fork: Tree<'a>,
    pub fork_commit: Option<&'a str>,
    pub head_commit: Option<&'a str>,
    pub base: Option<Base<'a>>,
    /// The commits since the fork at which its history meets another view's, newest first.
    pub shared_commits: Vec<SharedCommit<'a>>,
    /// The head commits of the workers whose unmerged commits it holds.
    pub stacked_on: &'a [String],
    pub config: &'a Config,
    pub config_error: Option<&'a ConfigError>,
    /// Nobody has worked in it for so long that it no longer counts for others.
    pub is_idle: bool,
    /// When each file that differs from the fork was last written.
    pub written: &'a [(RelPath, Timestamp)],
    /// The rival revisions that its own commits once had, and the files with links as they were then.
    pub past_decisions: &'a [Arc<File>],
}

/// The tip of the branch that a view's work will land on.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub branch: &'a str,
    /// As in `base:main`, which is also its name as a worker.
    pub checkout: &'a CheckoutId,
    pub commit: &'a str,
    /// How many commits it has gained since the view forked.
    pub commits_ahead: usize,
    pub tree: Tree<'a>,
}

#[derive(Clone, Copy)]
pub struct SharedCommit<'a> {
    pub tree: Tree<'a>,
    /// The work up to here is another worker's, on whose branch this one is stacked.
    pub is_inherited: bool,
    /// The base was merged in after it, so it lacks some of the fork.
    pub is_behind_fork: bool,
}

impl<'a> View<'a> {
    pub fn name(&self) -> &'a str {
        self.workers[0]
    }

    /// What another worker would give to `git merge`.
    pub(crate) fn branch_or_name(&self) -> &'a str {
        self.branch.unwrap_or(self.name())
    }

    pub fn files(&self) -> &'a Files {
        self.tree.files()
    }

    /// All that it would bring to the base.
    pub fn change(&self) -> &'a Change {
        self.tree.change_since(self.fork)
    }

    /// Where its own work starts: the fork, unless it is stacked on another worker's branch.
    pub fn start(&self) -> Tree<'a> {
        self.shared_since_fork().find(|it| it.is_inherited).map_or(self.fork, |it| it.tree)
    }

    /// Every tree that a comparison with another view can start from.
    pub(crate) fn starts(&self) -> impl Iterator<Item = Tree<'a>> {
        self.shared_commits.iter().map(|it| it.tree).chain([self.fork])
    }

    pub fn own_change(&self) -> &'a Change {
        self.tree.change_since(self.start())
    }

    pub(crate) fn work(&self) -> Work<'a> {
        Work { start: self.fork, tree: self.tree }
    }

    pub(crate) fn own_work(&self) -> Work<'a> {
        Work { start: self.start(), tree: self.tree }
    }

    pub fn written_at(&self, path: &str) -> Timestamp {
        self.written
            .iter()
            .find(|(it, _)| it.as_str() == path)
            .map(|&(_, at)| at)
            .unwrap_or_default()
    }

    /// Where its work starts once all that it has in common with `other` is left out too.
    pub(crate) fn start_apart_from(&self, other: &View<'_>) -> Tree<'a> {
        let is_shared = |it: &SharedCommit<'_>| {
            other.shared_commits.iter().any(|theirs| theirs.tree == it.tree)
                || other.base.is_some_and(|base| base.tree == it.tree)
        };
        let start = self.shared_since_fork().find(|it| it.is_inherited || is_shared(it));
        start.map_or(self.fork, |it| it.tree)
    }

    /// The newest unmerged commit that both hold, from which git would merge them.
    pub(crate) fn commit_shared_with(&self, other: &View<'_>) -> Option<Tree<'a>> {
        let is_shared =
            |&tree: &Tree<'a>| other.shared_commits.iter().any(|it| it.tree.id() == tree.id());
        self.shared_commits.iter().map(|it| it.tree).find(is_shared)
    }

    fn shared_since_fork(&self) -> impl Iterator<Item = &SharedCommit<'a>> {
        self.shared_commits.iter().filter(|it| !it.is_behind_fork)
    }

    /// It has the base's own branch checked out.
    pub fn is_on_base(&self) -> bool {
        self.base.is_some_and(|base| self.branch == Some(base.branch))
    }

    /// It comes from [`View::landed_since`].
    pub(crate) fn is_base(&self) -> bool {
        self.base.is_some_and(|base| self.checkout == base.checkout)
    }

    /// The base's tip as a worker, whose change is what has landed since this view forked.
    pub(crate) fn landed_since(&self) -> Option<View<'a>> {
        let base = self.base.filter(|base| base.tree != self.fork)?;
        Some(View {
            checkout: base.checkout,
            workers: vec![base.checkout.as_str()],
            branch: Some(base.branch),
            root: None,
            tree: base.tree,
            head_commit: Some(base.commit),
            shared_commits: Vec::new(),
            stacked_on: &[],
            is_idle: false,
            written: &[],
            past_decisions: &[],
            ..self.clone()
        })
    }

    /// Whether the file is test code as a whole.
    pub fn is_test_file(&self, file: FileId) -> bool {
        self.tree.modules().of_file(file).is_some_and(|it| it.flags.contains(Flags::TEST))
            || self.files()[file].summary().is_some_and(|it| it.outline.is_test())
    }

    /// The Rust files that are neither tests nor generated.
    pub fn product_files(&self) -> impl Iterator<Item = FileId> {
        let written = self.files().summaries().filter(|(_, summary)| !summary.is_generated);
        written.map(|(file, _)| file).filter(|&file| !self.is_test_file(file))
    }

    /// An item's name, down to its last line.
    pub fn locate_item(file: &File, item: ItemId) -> Location {
        let Some(summary) = file.summary() else { return View::locate_file(file) };
        let detail = summary.detail(item);
        Location {
            end_line: detail.last_line + 1,
            symbol: Some(summary.outline[item].text.to_string()),
            ..View::locate(file, detail.name)
        }
    }

    pub fn locate(file: &File, place: Place) -> Location {
        let span = file.summary().map(|summary| summary.span(place)).unwrap_or_default();
        View::locate_span(file, span)
    }

    pub fn locate_span(file: &File, span: Span) -> Location {
        Location { content: Some(file.id), ..Location::new(file.path.clone(), span) }
    }

    /// Whole lines, from 0, of any file that git has.
    pub(crate) fn locate_lines(path: &RelPath, id: ContentId, lines: Range<u32>) -> Location {
        let start = Location::new(path.clone(), Span::empty(Point::line_start(lines.start)));
        Location { end_line: lines.end.max(start.line), content: Some(id), ..start }
    }

    /// The start of a file.
    pub fn locate_file(file: &File) -> Location {
        View::locate_span(file, Span::default())
    }

    /// One of its worker's findings, for someone whom it does not concern.
    pub(crate) fn told_to_a_third(&self, finding: Finding) -> Finding {
        let placed =
            |it: Location| if it.worker.is_some() { it } else { self.seen_from_outside(it) };
        Finding {
            id: keelson_model::stable_id([&finding.id, self.name()]),
            locations: finding.locations.into_iter().map(placed).collect(),
            is_mine: false,
            fixes: Vec::new(),
            ..finding
        }
    }

    /// One of its places, as another worker is shown it.
    pub fn seen_from_outside(&self, location: Location) -> Location {
        let (worker, root) = (Some(self.name().to_owned()), self.root.cloned());
        Location { worker, root, is_marked: false, ..location }
    }
}
