//! Files so long that workers cannot stay out of each other's way in them.

use keelson_index::{File, FileId};
use keelson_model::{ContentId, Finding, Location, RelPath, Rule, count, list};

use crate::{
    Context, Scope, View,
    analyzer::Analyzer,
    history::{History, Origin},
};

/// An edit that is under way will meet the next one, so it weighs as much as this many old ones.
const COMMITS_PER_EDITOR: f64 = 5.0;

/// A change that adds this many lines to a megafile could have put them in a module of their own.
const MUCH_GROWTH: u32 = 50;
const MODULE_LINES: u32 = 200;

pub(crate) struct Megafiles;

/// A product file over the limit.
struct Megafile<'a> {
    file: &'a File,
    /// Product lines.
    lines: u32,
    test_lines: u32,
    /// Its name on the base, where this worker has renamed it.
    known_as: &'a str,
    /// How many product lines this worker has added.
    added: u32,
    /// The other workers who are changing it.
    editors: Vec<&'a str>,
}

impl Analyzer for Megafiles {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        if !cx.view.config.is_on(Rule::Megafile) {
            return;
        }
        let megafiles = find(cx);
        // A keystroke never waits for history.
        let needs_history = matches!(cx.scope, Scope::All) && !megafiles.is_empty();
        let history = needs_history.then(|| cx.history());
        findings.extend(megafiles.iter().map(|it| it.finding(cx, history.as_deref())));
    }
}

/// Every megafile, the most contended first, with how it has grown. `lines_of` counts the lines of
/// a file's old version, which is too slow for `check`.
pub fn ranked(cx: &Context<'_>, lines_of: impl Fn(ContentId) -> Option<usize>) -> Vec<Finding> {
    let history = cx.history();
    let finding = |megafile: &Megafile<'_>| {
        let mut finding = megafile.finding(cx, Some(&history));
        finding.notes.extend(megafile.growth(&history, &lines_of));
        finding
    };
    let mut findings = cx.finish(find(cx).iter().map(finding).collect());
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.weight));
    findings
}

/// The base's megafiles that this worker and others are changing, with their lines and all those workers.
pub(crate) fn contested<'a>(cx: &'a Context<'_>) -> Vec<(&'a RelPath, u32, Vec<&'a str>)> {
    let describe = |megafile: Megafile<'a>| {
        let path = &megafile.file.path;
        let lines = product_lines(cx.view.base?.tree.files().get(path)?);
        let is_contested = lines > cx.view.config.megafiles.max_lines
            && cx.has_changed(path)
            && !megafile.editors.is_empty()
            && !cx.finish(vec![Finding { is_mine: true, ..megafile.finding(cx, None) }]).is_empty();
        let mut editors = [&megafile.editors[..], &[cx.view.name()]].concat();
        editors.sort_unstable();
        is_contested.then_some((path, lines, editors))
    };
    find(cx).into_iter().filter_map(describe).collect()
}

/// Whether the change takes a file over the limit, or adds a module's worth to one that was over it.
pub(crate) fn is_news_to_a_reviewer(cx: &Context<'_>, path: &str) -> bool {
    let megafile = cx.view.files().find(path).and_then(|id| Megafile::of(cx, id));
    megafile.is_some_and(|it| {
        it.added >= MODULE_LINES || it.lines - it.added <= cx.view.config.megafiles.max_lines
    })
}

pub(crate) fn product_lines(file: &File) -> u32 {
    file.summary().map_or(0, |summary| summary.lines - summary.test_lines)
}

fn find<'a>(cx: &'a Context<'_>) -> Vec<Megafile<'a>> {
    cx.scoped_files().iter().filter_map(|&file| Megafile::of(cx, file)).collect()
}

impl<'a> Megafile<'a> {
    fn of(cx: &'a Context<'_>, id: FileId) -> Option<Megafile<'a>> {
        let file = &cx.view.files()[id];
        let summary = file.summary().filter(|it| !it.is_generated)?;
        let lines = product_lines(file);
        if lines <= cx.view.config.megafiles.max_lines || cx.view.is_test_file(id) {
            return None;
        }
        let before = before_change(cx.view, file);
        let is_editing = |peer: &crate::Peer<'_>| peer.theirs.file(&file.path).is_some();
        let editing =
            cx.workers_among(cx.swarm.live_views_changing([file.path.as_str()])).filter(is_editing);
        let mut editors: Vec<_> = editing.map(|peer| peer.view.name()).collect();
        editors.dedup();
        Some(Megafile {
            file,
            lines,
            test_lines: summary.test_lines,
            known_as: &before.unwrap_or(file).path,
            added: lines.saturating_sub(before.map_or(0, product_lines)),
            editors,
        })
    }

    fn finding(&self, cx: &Context<'_>, history: Option<&History>) -> Finding {
        let Megafile { file, lines, test_lines, added, editors, .. } = self;
        let (path, limit) = (&file.path, cx.view.config.megafiles.max_lines);
        let notes = [
            (*added > 0).then(|| format!("your change adds {}", count(*added as usize, "line"))),
            (*test_lines > 0)
                .then(|| format!("inline tests take {} more", count(*test_lines as usize, "line"))),
            (!editors.is_empty()).then(|| format!("also being changed by {}", list(editors))),
            history.and_then(|history| self.share_of_commits(history)),
        ];
        let churn = history.map_or(0.0, |history| history.churn(self.known_as));
        let at_work = editors.len() + usize::from(cx.has_changed(path));
        let edits = 1.0 + churn + COMMITS_PER_EDITOR * at_work as f64;
        let message =
            format!("`{path}` has {lines} lines without its tests, over the limit of {limit}");
        let location =
            Location { end_line: lines + test_lines, ..View::locate_file(file).marked() };
        Finding {
            notes: notes.into_iter().flatten().collect(),
            help: Some(format!(
                "long files cause merge conflicts: put new code in a module of its own, or run \
                 `{}` for a plan to split the file",
                keelson_records::shell_command("keelson split", &[path], "")
            )),
            is_mine: *added >= MUCH_GROWTH || lines - added <= limit,
            // The lines that its editors have had to find their way through.
            weight: (edits * f64::from(*lines)) as u32,
            ..Finding::new(Rule::Megafile, &[path], message, vec![location])
        }
    }

    fn share_of_commits(&self, history: &History) -> Option<String> {
        let (edits, commits) = (history.edits(self.known_as).len(), history.depth.commits);
        let percent = (100 * edits + commits / 2).checked_div(commits)?;
        Some(format!("changed in {edits} of the last {} ({percent}%)", count(commits, "commit")))
    }

    fn growth(
        &self,
        history: &History,
        lines_of: impl Fn(ContentId) -> Option<usize>,
    ) -> Option<String> {
        let now = (self.lines + self.test_lines) as usize;
        let then = match history.origin(self.known_as) {
            Origin::Unchanged => return None,
            Origin::Added(age) => return Some(format!("added {} ago", count(age + 1, "commit"))),
            Origin::Held(id) => lines_of(id),
        };
        Some(match then {
            None => "its growth is unknown: this clone lacks its old text".to_owned(),
            Some(then) if then == now => return None,
            Some(then) => {
                let verb = if then < now { "grew" } else { "shrank" };
                format!("{verb} from {then} to {now} lines over those commits, tests included")
            }
        })
    }
}

/// The file before this worker's change, under any name. Nothing if the worker made it.
fn before_change<'a>(view: &View<'a>, file: &'a File) -> Option<&'a File> {
    let Some(change) = view.own_change().file(&file.path) else { return Some(file) };
    let moved_from = change.written.iter().find_map(|it| it.before).map(|(file, _)| file);
    Some(&view.start().files()[change.before.or(moved_from)?])
}
