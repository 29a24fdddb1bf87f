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
            let Some(change) = cx.view.own_change().file(&freeze.path) else { continue };
            if forbids(cx, freeze, change, cx.view.start().files(), cx.view.files()) {
                findings.push(finding(cx, freeze, change));
            }
        }
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        swarm.ledger.freezes.values().for_each(|freeze| landing::follow(swarm, freeze, outbox));
    }
}

/// Whether the freeze stops this worker from making `change`, which leads from `before` to `after`.
pub fn forbids(
    cx: &Context<'_>,
    freeze: &Freeze,
    change: &FileChange,
    before: &Files,
    after: &Files,
) -> bool {
    binds(cx, freeze) && !passes::any(cx, freeze, change, before, after)
}

/// Whether the freeze holds for this worker at all.
pub fn binds(cx: &Context<'_>, freeze: &Freeze) -> bool {
    let mut workers = cx.view.workers.iter().chain([&cx.worker]).chain(&cx.view.branch);
    let is_splitter = |it: &str| {
        it == freeze.splitter.as_str() || cx.swarm.ledger.are_rivals(it, &freeze.splitter)
    };
    !workers.any(|it| is_splitter(it)) && !is_exempt(cx.view, freeze)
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
        "undo this edit or put the code in another file; `keelson inbox --wait` says when the \
         freeze ends. If `{splitter}` has stopped, run `{}`",
        shell_command("keelson thaw", &[path], "--force")
    );
    (message, help)
}

fn finding(cx: &Context<'_>, freeze: &Freeze, change: &FileChange) -> Finding {
    let location = match (change.after.map(|id| &cx.view.files()[id]), change.written.first()) {
        (Some(file), Some(written)) => View::locate_item(file, written.after).marked(),
        (Some(file), None) => View::locate_file(file).marked(),
        (None, _) => Location::new(freeze.path.clone(), Default::default()),
    };
    let (message, help) = refusal(freeze);
    Finding {
        owners: vec![freeze.splitter.to_string()],
        help: Some(help),
        is_mine: true,
        ..Finding::new(Rule::FrozenFile, &[&freeze.path], message, vec![location])
    }
}
