//! Whether an agent's hook stops an edit before it is made.

use keelson_model::{Finding, Freeze, Rule, Severity};

use crate::{Context, freezes::binds};

/// Whether to stop an edit whose text is not known. One that may be allowed goes ahead, and is
/// judged once it is made: an edit to a file that is changed already may undo that change, and one
/// to a file with a due site may migrate it. The file must be in the context's scope.
pub fn bars_edit(cx: &Context<'_>, freeze: &Freeze) -> bool {
    let is_due_here = |finding: &Finding| {
        let is_due = match finding.rule {
            Rule::StaleLink => finding.severity == Severity::Error,
            Rule::UpstreamBreak => cx.view.files().breaks().any(|(_, _, it)| !it.closed),
            _ => false,
        };
        is_due && finding.locations.iter().any(|it| it.is_marked && it.path == freeze.path)
    };
    cx.view.config.is_on(Rule::FrozenFile)
        && binds(cx, freeze)
        && !cx.has_changed(&freeze.path)
        && !cx.check().iter().any(is_due_here)
}
