//! Files so long that workers cannot stay out of each other's way in them.

use keelson_index::{File, FileId};
use keelson_model::{Finding, Location, Rule, count, list};

use crate::{Context, View, analyzer::Analyzer};

pub(crate) struct Megafiles;

impl Analyzer for Megafiles {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        findings.extend(find(cx));
    }
}

pub fn find(cx: &Context<'_>) -> Vec<Finding> {
    cx.scoped_files().iter().filter_map(|&file| judge(cx, file)).collect()
}

fn judge(cx: &Context<'_>, id: FileId) -> Option<Finding> {
    let file = &cx.view.files()[id];
    let summary = file.summary().filter(|it| !it.is_generated)?;
    let (lines, limit) = (product_lines(file), cx.view.config.megafiles.max_lines);
    if lines <= limit || cx.view.is_test_file(id) {
        return None;
    }
    let path = &file.path;
    let growth = lines.saturating_sub(lines_before(cx.view, path).unwrap_or(lines));
    let mut notes = Vec::new();
    if growth > 0 {
        notes.push(format!("this change adds {}", count(growth as usize, "line")));
    }
    if summary.test_lines > 0 {
        notes
            .push(format!("inline tests take {} more", count(summary.test_lines as usize, "line")));
    }
    let editing = cx.peers().filter(|peer| !peer.is_base && peer.theirs.file(path).is_some());
    let mut editors: Vec<_> = editing.map(|peer| peer.view.name()).collect();
    editors.dedup();
    if !editors.is_empty() {
        notes.push(format!("also being changed by {}", list(editors)));
    }
    let message = format!("`{path}` has {lines} lines of product code, over the limit of {limit}");
    let location = Location { end_line: summary.lines, ..View::locate_file(file).marked() };
    Some(Finding {
        notes,
        help: Some(
            "put new code in a module of its own, and move related items out with it".to_owned(),
        ),
        is_mine: growth > 0,
        weight: lines,
        ..Finding::new(Rule::Megafile, &[path], message, vec![location])
    })
}

/// How long the file was before this worker's change, under any name. Nothing if it is untouched.
fn lines_before(view: &View<'_>, path: &str) -> Option<u32> {
    let change = view.own_change().file(path)?;
    let moved_from = change.written.iter().find_map(|it| it.before).map(|(file, _)| file);
    Some(change.before.or(moved_from).map_or(0, |file| product_lines(&view.start().files()[file])))
}

fn product_lines(file: &File) -> u32 {
    file.summary().map_or(0, |summary| summary.lines - summary.test_lines)
}
