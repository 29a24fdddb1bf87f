//! Reports the files that Keelson could not read, so that silence never passes for a clean result.

mod owners;

use keelson_index::{Content, Skip};
use keelson_model::{Finding, Location, Point, Rule, Span};

use crate::{Context, View, analyzer::Analyzer};

pub(crate) struct UnreadableFiles;

impl Analyzer for UnreadableFiles {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let line = |line| Span::empty(Point::line_start(line));
        if let Some(error) = cx.view.config_error {
            let locations = vec![Location::new(error.path.clone(), line(error.line)).marked()];
            let finding =
                Finding::new(Rule::InvalidFile, &[&error.path], error.message.clone(), locations);
            findings.push(Finding { is_mine: true, ..finding });
        }
        findings.extend(owners::mistakes(cx));
        for (_, file) in cx.view.files().notable() {
            let path = &file.path;
            let (rule, at, message, help) = match &file.content {
                Content::Skipped(skip) => (
                    Rule::SkippedFile,
                    if let Skip::Limit(limit) = skip { limit.line() } else { 0 },
                    format!("Keelson skipped `{path}`, so nothing in it is checked: {skip}"),
                    "fix the file, or list it under `exclude` in keelson.toml",
                ),
                Content::Break(record) if let Err(cause) = &**record => (
                    Rule::InvalidFile,
                    0,
                    format!("break record `{path}` cannot be read: {cause}"),
                    "correct the file, or restore it with `git restore`",
                ),
                _ => continue,
            };
            findings.push(Finding {
                help: Some(help.to_owned()),
                is_mine: cx.has_changed(path),
                ..Finding::new(
                    rule,
                    &[path],
                    message,
                    vec![View::locate_span(file, line(at)).marked()],
                )
            });
        }
    }
}
