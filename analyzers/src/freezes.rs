//! A frozen file is left to one worker, its splitter, until the split has landed.

mod landing;
mod passes;

use keelson_index::{FileChange, Files};
use keelson_model::{CheckoutId, Finding, Freeze, Location, Rule};
use keelson_records::shell_command;

pub use self::landing::item_names;
use crate::{Context, Outbox, Swarm, View, analyzer::Analyzer};

pub(crate) struct Freezes;

impl Analyzer for Freezes {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        for freeze in cx.swarm.ledger.live_freezes(cx.swarm.now) {
            let change = cx.view.own_change().file(&freeze.path);
            let (before, after) = (cx.view.start().files(), cx.view.files());
            if (change.is_some() || has_other_line_ends(cx, freeze))
                && forbids(cx, freeze, change, before, after)
            {
                findings.push(finding(cx, freeze, change));
            }
        }
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        swarm.ledger.freezes.values().for_each(|freeze| landing::follow(swarm, freeze, outbox));
    }
}

/// Whether the freeze stops this worker from making `change`, which leads from `before` to `after`.
/// With none, the two differ only in line ends or a byte-order mark.
pub fn forbids(
    cx: &Context<'_>,
    freeze: &Freeze,
    change: Option<&FileChange>,
    before: &Files,
    after: &Files,
) -> bool {
    let passes = || match change {
        Some(change) => passes::any(cx, freeze, change, before, after),
        None => after.get(&freeze.path).is_none_or(|file| passes::is_revert(cx, freeze, file)),
    };
    binds(cx, freeze) && !passes()
}

/// No analyzer sees a difference, but git would commit one, and conflict on every line.
fn has_other_line_ends(cx: &Context<'_>, freeze: &Freeze) -> bool {
    let (merger, work) = (cx.swarm.merger(), cx.view.own_work());
    let edit = merger.edits(work).iter().find(|it| it.path == freeze.path).map(|it| &it.written);
    edit.is_some_and(|it| {
        it.before.map(|blob| blob.mode) == it.after.map(|blob| blob.mode)
            && !work.change().has_landed(&it.path)
            && merger.changes_content(it)
    })
}

/// Whether the freeze holds for this worker at all.
pub fn binds(cx: &Context<'_>, freeze: &Freeze) -> bool {
    !is_splitter(cx, freeze) && !is_exempt(cx.view, freeze)
}

pub(crate) fn is_splitter(cx: &Context<'_>, freeze: &Freeze) -> bool {
    let mut workers = cx.view.workers.iter().chain([&cx.worker]).chain(&cx.view.branch);
    workers.any(|&it| {
        it == freeze.splitter.as_str() || cx.swarm.ledger.are_rivals(it, &freeze.splitter)
    })
}

/// Its edit was under way when the file was frozen, whether that was seen in a worktree or a branch.
fn is_exempt(view: &View<'_>, freeze: &Freeze) -> bool {
    let as_branch = |branch| freeze.exempt.contains_key(&CheckoutId::branch(branch));
    freeze.exempt.contains_key(view.checkout)
        || view.branch.is_some_and(as_branch)
        || view.root.is_none() && freeze.exempt.values().any(|it| it.as_str() == view.name())
}

/// Who froze the file, why, and what to do about it.
pub fn refusal(freeze: &Freeze) -> (String, String) {
    let Freeze { path, splitter, .. } = freeze;
    let message = keelson_coord::freezes::describe(freeze);
    let help = format!(
        "undo this edit, which would conflict with the split. Put the code in another file, or \
         wait for the split with `keelson inbox --wait`. Only if `{splitter}` has stopped work, \
         run `{}`",
        shell_command("keelson thaw", &[path], "--force")
    );
    (message, help)
}

fn finding(cx: &Context<'_>, freeze: &Freeze, change: Option<&FileChange>) -> Finding {
    let location =
        match (cx.view.files().get(&freeze.path), change.and_then(|it| it.written.first())) {
            (Some(file), Some(written)) => View::locate_item(file, written.after).marked(),
            (Some(file), None) => View::locate_file(file).marked(),
            (None, _) => Location::new(freeze.path.clone(), Default::default()),
        };
    let (message, help) = refusal(freeze);
    Finding {
        owners: vec![freeze.splitter.to_string()],
        notes: Vec::from_iter(
            change
                .is_none()
                .then(|| "its line ends or its byte-order mark have changed".to_owned()),
        ),
        help: Some(help),
        is_mine: true,
        ..Finding::new(Rule::FrozenFile, &[&freeze.path], message, vec![location])
    }
}
