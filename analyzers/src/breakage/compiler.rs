//! Which breaks caused a compiler error. The error must stand at a site, and be of a kind that the
//! change can cause there.

use keelson_index::Fit;
use keelson_model::{RelPath, request::Reason};
use keelson_records::{ApiChange, ChangeKind};

use super::{
    Break, breaks,
    uses::{self, Use},
};
use crate::Context;

/// An error, with its spans in the asker's view.
pub struct CompileError<'a> {
    pub code: Option<&'a str>,
    pub message: &'a str,
    /// The primary one first. Lines and columns start at 1.
    pub spans: Vec<(RelPath, std::ops::RangeInclusive<(u32, u32)>)>,
}

const UNRESOLVED: &str = "E0023 E0026 E0061 E0220 E0405 E0407 E0412 E0422 E0423 E0425 E0432 E0433 E0437 E0438 E0451 E0531 E0532 E0559 E0560 E0573 E0574 E0576 E0599 E0603 E0609 E0615 E0616 E0624 E0769 E0782";
const NOT_BUILDABLE: &str =
    "E0023 E0027 E0061 E0063 E0308 E0423 E0451 E0532 E0533 E0603 E0638 E0639 E0769";
const NOT_COVERED: &str = "E0004 E0005";
const NOT_IMPLEMENTED: &str = "E0204 E0271 E0277 E0369 E0382 E0507 E0599 E0600 E0608 E0614";
const UNLIKE_ITS_TRAIT: &str = "E0049 E0050 E0053 E0185 E0186 E0195 E0276 E0326";
/// What a value of an unexpected type leads to, where it is used.
const MISUSED: &str = "E0277 E0308 E0369 E0599 E0600 E0604 E0605 E0606 E0608 E0609 E0610 E0614";

/// For each error in turn.
pub fn explain<'a>(cx: &'a Context<'a>, errors: &[CompileError<'_>]) -> Vec<Vec<Reason>> {
    let tree = cx.view.tree;
    let mut files: Vec<_> = errors
        .iter()
        .flat_map(|it| &it.spans)
        .filter_map(|(path, _)| tree.files().find(path))
        .collect();
    files.sort_unstable();
    files.dedup();
    let mut reasons = vec![Vec::new(); errors.len()];
    for declared in breaks(cx.swarm, Some(cx.view)) {
        let has_record = tree.files().get(&declared.file.path).is_some() && !declared.record.closed;
        let mut changes = declared.changes();
        changes.retain(|it| tree.has(it).unwrap_or(has_record));
        let sites = uses::find(tree, &changes, &files);
        for (error, reasons) in errors.iter().zip(&mut reasons) {
            if sites.iter().any(|it| error.is_at(it))
                || changes.iter().any(|it| error.names_lost_impl(it))
            {
                reasons.push(reason(&declared));
            }
        }
    }
    reasons
}

impl CompileError<'_> {
    fn is_at(&self, it: &Use<'_>) -> bool {
        let site = it.location();
        let start = (site.line, site.column);
        let mut spans =
            self.spans.iter().filter(|(path, _)| *path == site.path).map(|(_, span)| span);
        let primary =
            self.spans.first().filter(|(path, _)| *path == site.path).map(|(_, span)| span);
        let is_inside = primary.is_some_and(|span| span.contains(&start));
        let is_just_after =
            primary.is_some_and(|span| span.start().0 == site.line && span.start().1 > site.column);
        let is_old = it.site.fit == Fit::Old;
        match &it.change.kind {
            ChangeKind::Removed { .. } => is_inside && (self.code.is_none() || self.is(UNRESOLVED)),
            ChangeKind::Signature { .. }
                if it.site.fit == Fit::Both || self.is("E0412 E0425 E0432 E0433") =>
            {
                false
            }
            // An `impl` that no longer matches its trait is faulted where the two differ.
            ChangeKind::Signature { .. } if self.is(UNLIKE_ITS_TRAIT) => {
                it.is_declaration() && primary.is_some_and(|span| it.unit_spans(span.start().0))
            }
            ChangeKind::Signature { .. } => {
                let (takes, gives) = differences(it.change);
                // An error about an argument points at the callee too.
                let is_callee = !is_inside
                    && spans.any(|span| {
                        span.contains(&start) && span.end() <= &(site.line, site.end_column)
                    });
                match self.is(MISUSED) {
                    true if is_inside
                        && primary
                            .is_some_and(|span| span.end() <= &(site.line, site.end_column)) =>
                    {
                        true
                    }
                    true => {
                        gives && (is_inside || is_just_after && !is_callee) || takes && is_callee
                    }
                    false => is_inside && (is_old || !self.is("E0061")) || takes && is_callee,
                }
            }
            ChangeKind::NewVariant { .. } => {
                is_old && self.is(NOT_COVERED) && (is_inside || is_just_after)
            }
            ChangeKind::NonExhaustive if self.is(NOT_COVERED) => is_inside || is_just_after,
            ChangeKind::NewField { .. } | ChangeKind::NonExhaustive => {
                is_old
                    && (self.code.is_none() || self.is(NOT_BUILDABLE))
                    && (is_inside || is_just_after && self.is("E0023"))
            }
            ChangeKind::NewRequiredItem { .. } => is_old && is_inside && self.is("E0046"),
            ChangeKind::ImplRemoved { .. } => {
                it.is_certain() && is_inside && self.is(NOT_IMPLEMENTED)
            }
            ChangeKind::FeatureRemoved { .. } => false,
        }
    }

    /// A missing implementation shows far from any mention of the type, but the error names both.
    fn names_lost_impl(&self, change: &ApiChange) -> bool {
        let ChangeKind::ImplRemoved { name } = &change.kind else { return false };
        let lost =
            name.split(['<', ' ']).next().and_then(|it| it.rsplit("::").next()).unwrap_or_default();
        let says = |word: &str| {
            self.message.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
        };
        let is_operator = self.is("E0369") && matches!(lost, "PartialEq" | "PartialOrd");
        self.is(NOT_IMPLEMENTED) && says(change.name()) && (says(lost) || is_operator)
    }

    fn is(&self, codes: &str) -> bool {
        self.code.is_some_and(|code| codes.split(' ').any(|it| it == code))
    }
}

/// Whether what a function takes, and what it gives, are written differently now.
fn differences(change: &ApiChange) -> (bool, bool) {
    let after = change.after.as_deref().unwrap_or_default();
    if !matches!(&*change.item, "function" | "method") || after == change.before {
        return (true, true);
    }
    let parts = |text: &str| {
        let (head, bounds) = text.split_once(" where ").unwrap_or((text, ""));
        let (takes, gives) = head.rsplit_once("->").unwrap_or((head, ""));
        (format!("{}{bounds}", takes.trim()), (gives.trim().to_owned(), head.contains("async ")))
    };
    let (old, new) = (parts(&change.before), parts(after));
    (old.0 != new.0, old.1 != new.1)
}

fn reason(declared: &Break<'_>) -> Reason {
    let record = declared.record;
    Reason {
        id: declared.id.to_owned(),
        author: record.author.clone(),
        why: record.why.clone(),
        migrate: record.migrate.clone(),
        record: declared.file.path.clone(),
    }
}
