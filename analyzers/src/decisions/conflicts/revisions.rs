//! Rival revisions of one document after a merge or a rebase: both kept, or one dropped.

use keelson_macros::decision;
use keelson_model::{Finding, Severity};
use keelson_records::shell_command;

use super::Conflict;
use crate::{
    Context,
    decisions::{
        catalogue::{Catalogue, Changed, Record},
        site::Site,
    },
};

#[decision("seal-format#consequences", rev = 2)]
pub(super) fn rival_seals(record: Record<'_>) -> Option<Conflict<'_>> {
    let rev = record.document().filter(|it| it.has_rival_seals() && !record.is_retired())?.rev();
    let message = format!(
        "decision `{}` has two different seals for revision {rev}, because two branches revised it",
        record.id()
    );
    Some(conflict(record, message))
}

/// Links that took a revision's number from one text, and now pass against another.
pub(super) fn dropped<'a>(cx: &Context<'a>, catalogue: &Catalogue<'a>) -> Vec<Finding> {
    let view = cx.view;
    let at_fork =
        Changed::all(view.change(), view.fork, view.tree).into_iter().filter_map(|it| it.before);
    // A worker may give up its own revision, so long as no link had moved to it.
    let was_taken = |earlier: &Record<'_>| {
        let rev = Record::at(view.tree, earlier.path()).and_then(|it| Some(it.document()?.rev()));
        let mut sites = view.past_decisions.iter().flat_map(|it| Site::all_in(it));
        sites.any(|site| site.link.id == earlier.id() && Some(site.link.rev) == rev)
    };
    let own = view.past_decisions.iter().filter_map(|file| Record::of(file)).filter(was_taken);
    let mut findings: Vec<Finding> = Vec::new();
    for earlier in at_fork.chain(own) {
        if let Some(finding) = dropped_since(cx, catalogue, earlier)
            && !findings.iter().any(|known| known.id == finding.id)
        {
            findings.push(finding);
        }
    }
    findings
}

fn dropped_since<'a>(
    cx: &Context<'a>,
    catalogue: &Catalogue<'a>,
    earlier: Record<'a>,
) -> Option<Finding> {
    let record = Record::at(cx.view.tree, earlier.path()).filter(|it| !it.is_retired())?;
    let lost = record.document()?.dropped_rival(earlier.document()?)?;
    let rev = lost.rev;
    let sites: Vec<_> = catalogue.sites_of(record).filter(|site| site.link.rev == rev).collect();
    let why = lost.why().map(|why| format!(" ({why})")).unwrap_or_default();
    let message = format!(
        "a merge or rebase replaced revision {rev}{why} of decision `{}` with a different \
         revision {rev}, so code that links to it was checked against other text",
        record.id()
    );
    let mut finding = Finding { is_mine: true, ..conflict(record, message).finding() };
    finding.locations.extend(sites.iter().map(|site| site.location()));
    (!sites.is_empty()).then_some(finding)
}

pub(super) fn conflict(record: Record<'_>, message: String) -> Conflict<'_> {
    let revise = shell_command("keelson decision revise", &[record.id()], "--why TEXT");
    let help = format!("edit the document to say what is decided now, and run `{revise}`");
    Conflict {
        kind: "revision".to_owned(),
        records: vec![record],
        severity: Severity::Error,
        message,
        help,
    }
}
