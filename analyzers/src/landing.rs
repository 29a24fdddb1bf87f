//! Keelson's own part of the gate. The view is a merge that is about to land, and its fork the base.

use keelson_model::{Finding, Rule, Severity};
use rustc_hash::FxHashSet;

pub use crate::obstacle::Unmigrated;
use crate::{Context, Scope, View, breakage, decisions};

/// The errors of `keelson check` that the base lacks. How the merge meets work that has not landed
/// is left for that work's landing, except where it breaks another's code and gives no reason.
pub fn new_errors(cx: &Context<'_>) -> Vec<Finding> {
    let is_of_merge = |finding: &Finding| {
        finding.rule == Rule::UnlicensedBreak
            || finding.rule != Rule::Review
                && finding.locations.iter().all(|location| location.worker.is_none())
    };
    let mut errors = cx.check_for(Severity::Error);
    errors.retain(is_of_merge);
    if !errors.is_empty() {
        let base = View { tree: cx.view.fork, written: &[], config_error: None, ..cx.view.clone() };
        let known = Context::of(cx.swarm, &base, Scope::All).check_for(Severity::Error);
        let known = FxHashSet::from_iter(known.into_iter().map(|finding| finding.id));
        errors.retain(|finding| !known.contains(&finding.id));
    }
    errors
}

/// The new errors, and the warnings that the change causes by itself and not by meeting other work.
pub fn new_findings(cx: &Context<'_>) -> Vec<Finding> {
    let own = Context::of(cx.swarm, cx.view, Scope::Working(&[]));
    let is_of_change = |finding: &Finding| {
        finding.severity == Severity::Warning
            && !matches!(finding.rule, Rule::Review | Rule::StalePremise)
            && (finding.rule != Rule::Megafile
                || crate::megafiles::is_news_to_a_reviewer(cx, &finding.locations[0].path))
            && finding.locations.iter().all(|location| location.worker.is_none())
    };
    let found = own.check_for(Severity::Warning);
    // An error can lie in a file that the change leaves alone, as a stale link does.
    new_errors(cx).into_iter().chain(found.into_iter().filter(is_of_change)).collect()
}

/// What the breaks that the merge declares, and the decisions that it revises, leave behind.
pub fn awaited_migrations<'a>(cx: &'a Context<'a>) -> Vec<Unmigrated> {
    let mut awaited = breakage::landing::left_by_declared(cx);
    awaited.extend(decisions::outdated_links(cx));
    awaited
}

/// The uses that the merge writes for the old form of a break that has landed. With no compiler to
/// ask, also those that its own API changes certainly break.
pub fn broken_uses<'a>(cx: &'a Context<'a>, is_compiled: bool) -> Vec<Unmigrated> {
    let mut broken = breakage::landing::written_for_landed(cx);
    if !is_compiled {
        broken.extend(breakage::landing::left_by_undeclared(cx));
    }
    broken
}
