//! `// keelson: allow(rule): reason` silences a rule on an item or in a file.

use keelson_index::{FileId, ItemId, Summary, Waiver};
use keelson_model::{Finding, Rule, list, lock};

use crate::{Context, View};

/// The other rules fail a build or concern another worker, so a comment cannot settle them.
const WAIVABLE: [Rule; 4] = [Rule::SplitBrain, Rule::Megafile, Rule::Collision, Rule::OutOfScope];

/// The position of the waiver that covers `item`, or the file as a whole.
pub(crate) fn covering(summary: &Summary, item: Option<ItemId>, rule: Rule) -> Option<usize> {
    let covers = |waiver: &Waiver| match (waiver.item, item) {
        (Some(waived), Some(_)) => summary.outline.ancestors(item).any(|it| it == waived),
        _ => true,
    };
    let waivers = summary.waivers.iter();
    waivers.into_iter().position(|it| it.has_reason && *it.rule == *rule.name() && covers(it))
}

impl Context<'_> {
    /// Whether the view waives `rule` there. Ask only where there is something to waive: the
    /// waiver then counts as used.
    pub(crate) fn waives(&self, file: FileId, item: Option<ItemId>, rule: Rule) -> bool {
        let waiver = self.view.files()[file].summary().and_then(|it| covering(it, item, rule));
        waiver.into_iter().for_each(|waiver| _ = lock(&self.used_waivers).insert((file, waiver)));
        waiver.is_some()
    }

    /// A twin leaves its group rather than hiding it, so split-brain applies its own waivers.
    pub(crate) fn waives_finding(&self, finding: &Finding) -> bool {
        let files = self.view.files();
        let mut marked = finding.locations.iter().filter(|it| it.is_marked);
        finding.rule != Rule::SplitBrain
            && WAIVABLE.contains(&finding.rule)
            && marked.any(|location| {
                let Some(file) = files.find(&location.path) else { return false };
                let unit = files[file].summary().and_then(|it| it.unit_at(location.line - 1));
                self.waives(file, unit.filter(|_| location.symbol.is_some()), finding.rule)
            })
    }
}

/// Runs after the analyzers, which have marked the waivers that they used.
pub(crate) fn check(cx: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &id in cx.scoped_files() {
        let file = &cx.view.files()[id];
        let Some(summary) = file.summary() else { continue };
        for (position, waiver) in summary.waivers.iter().enumerate() {
            let is_used = lock(&cx.used_waivers).contains(&(id, position));
            let Some((message, help)) = fault(cx, waiver, is_used) else { continue };
            let item = waiver.item.map(|it| summary.outline.qualified_name(it)).unwrap_or_default();
            let locations = vec![View::locate(file, waiver.place).marked()];
            findings.push(Finding {
                help: Some(help),
                is_mine: cx.has_changed(&file.path),
                ..Finding::new(
                    Rule::BadWaiver,
                    &[&file.path, &item, &waiver.rule],
                    message,
                    locations,
                )
            });
        }
    }
    findings
}

fn fault(cx: &Context<'_>, waiver: &Waiver, is_used: bool) -> Option<(String, String)> {
    let name = &waiver.rule;
    match Rule::from_name(name).filter(|rule| WAIVABLE.contains(rule)) {
        None => Some((
            format!("`{name}` is not a rule that a comment can allow"),
            format!("correct or remove the comment: it can allow {}", list(WAIVABLE)),
        )),
        Some(_) if !waiver.has_reason => Some((
            format!("this `allow({name})` comment gives no reason, so it is ignored"),
            format!("write `// keelson: allow({name}): the reason`"),
        )),
        Some(rule) if !is_used && cx.view.config.is_on(rule) => Some((
            format!("this `allow({name})` comment is unused: there is no such finding here"),
            "remove the comment".to_owned(),
        )),
        Some(_) => None,
    }
}
