//! Lifts a freeze once its split is on the base, and tells those who waited where their items went.

use std::collections::BTreeMap;

use keelson_coord::NoticeDraft;
use keelson_index::{File, Files, ItemKind};
use keelson_model::{Finding, Freeze, Location, RelPath, Rule, list};

use crate::{Context, Outbox, Scope, Swarm, View};

/// Less than this share of its items leaving a file is ordinary work, not its split.
const SPLIT_SHARE: usize = 10;

/// The names by which a file's items are followed into other files.
pub fn item_names(file: &File) -> Vec<String> {
    let Some(summary) = file.summary() else { return Vec::new() };
    let outline = &summary.outline;
    let is_followed = |&id: &_| {
        let item: &keelson_index::Item = &outline[id];
        let is_local = item
            .parent
            .is_some_and(|it| matches!(outline[it].kind, ItemKind::Function | ItemKind::Module));
        item.kind.is_named()
            && item.kind != ItemKind::Module
            && !is_local
            && !item.flags.contains(keelson_index::Flags::DOCTEST)
    };
    summary.units().filter(is_followed).map(|id| outline.qualified_name(id)).collect()
}

pub(super) fn follow(swarm: &Swarm<'_>, freeze: &Freeze, outbox: &mut Outbox) {
    let splitter = swarm.view_of(&freeze.splitter);
    let Some(base) = splitter.or(swarm.views.first()).and_then(|view| view.base) else { return };
    let on_base = base.tree.files().get(&freeze.path).map(|file| file.id.to_string());
    let is_draft = on_base.as_ref().is_some_and(|id| freeze.drafts.contains(id));
    let is_unsplit =
        !is_draft && on_base.as_ref().is_some_and(|id| freeze.earlier_versions.contains(id));
    // A base that has not been fetched lacks items too, and must not pass for the split.
    let is_behind = || !is_draft && predates(swarm, base.commit, freeze);
    let mut updated = freeze.clone();
    if freeze.is_live(swarm.now) {
        let draft = splitter
            .and_then(|view| Some(&view.files()[view.own_change().file(&freeze.path)?.after?]));
        updated.note_draft(draft.map(|file| file.id.to_string()));
        let is_stopped = |view: &&View<'_>| {
            view.own_change().file(&freeze.path).is_some()
                && super::binds(&Context::of(swarm, view, Scope::All), freeze)
        };
        updated
            .waiting
            .extend(swarm.live_views().filter(is_stopped).map(|view| view.name().into()));
        let is_split = has_landed(&updated, base.tree.files());
        updated.is_lifted = is_split && !is_behind();
        // An exempt edit has landed. Whoever merges it still waits for the freeze to end.
        let has_moved_on = !is_split && !is_unsplit && !freeze.earlier_versions.is_empty();
        updated.earlier_versions.extend(on_base.filter(|_| has_moved_on));
    }
    if updated.is_lifted {
        let concerned = |view: &&View<'_>| {
            view.workers.iter().any(|&it| updated.waiting.contains(it))
                || super::is_exempt(view, &updated)
        };
        let is_unfetched = swarm.ledger.is_shared && is_unsplit || is_behind();
        let tell = if is_unfetched { unfetched } else { notice };
        let views = swarm.views.iter().filter(concerned);
        outbox.notices.extend(views.filter_map(|view| tell(view, &updated)));
    } else if !updated.is_live(swarm.now) {
        let waiting = swarm.views.iter().filter(|view| updated.waiting.contains(view.name()));
        outbox.notices.extend(waiting.filter_map(|view| all_clear(view, &updated)));
    }
    if updated != *freeze {
        outbox.freezes.push(updated);
    }
}

/// Whether `commit` may lack some of what the base held when another clone froze the file.
fn predates(swarm: &Swarm<'_>, commit: &str, freeze: &Freeze) -> bool {
    swarm.ledger.is_shared
        && match &freeze.base_commit {
            Some(then) => !swarm.objects.contains(commit, then),
            None => !freeze.checkout.is_worktree_here(),
        }
}

fn has_landed(freeze: &Freeze, base: &Files) -> bool {
    let Some(file) = base.get(&freeze.path) else { return !freeze.earlier_versions.is_empty() };
    let id = file.id.to_string();
    if freeze.earlier_versions.first() == Some(&id) {
        return false;
    }
    let moved =
        || destinations(&freeze.path, &freeze.items, base).values().map(Vec::len).sum::<usize>();
    freeze.drafts.contains(&id) || moved() * SPLIT_SHARE >= freeze.items.len().max(1)
}

/// For each file near `from`, those of `items` that are there now and no longer in `from`.
fn destinations<'a>(
    from: &RelPath,
    items: &'a [String],
    files: &Files,
) -> BTreeMap<RelPath, Vec<&'a str>> {
    let staying = files.get(from).map(|file| item_names(file)).unwrap_or_default();
    let mut gone: Vec<&str> =
        items.iter().filter(|it| !staying.contains(it)).map(String::as_str).collect();
    let shared = |path: &str| path.bytes().zip(from.bytes()).take_while(|(a, b)| a == b).count();
    let mut nearest: Vec<_> =
        files.iter().map(|(_, file)| file).filter(|_| !gone.is_empty()).collect();
    nearest.sort_by_key(|file| std::cmp::Reverse(shared(&file.path)));
    let mut found = BTreeMap::new();
    for file in nearest {
        if gone.is_empty() {
            break;
        }
        let names = item_names(file);
        let here: Vec<_> = gone.extract_if(.., |name| names.iter().any(|it| it == name)).collect();
        found.extend((!here.is_empty()).then(|| (file.path.clone(), here)));
    }
    found
}

/// Whoever waits for a split that will not come must hear that too. It holds until the worker's
/// fork has another version of the file.
fn all_clear(view: &View<'_>, freeze: &Freeze) -> Option<NoticeDraft> {
    let Freeze { path, splitter, .. } = freeze;
    let forked_from = view.fork.files().get(path)?.id.to_string();
    let message = format!("`{path}` is no longer frozen, and `{splitter}` has not split it");
    let finding = Finding {
        help: Some("you can edit the file now".to_owned()),
        ..Finding::new(Rule::FrozenFile, &[path], message, Vec::new())
    };
    let topic = format!("{path} {} ended", freeze.frozen_at.0);
    (freeze.earlier_versions.contains(&forked_from))
        .then(|| NoticeDraft::new(finding, &topic, splitter, view.name()))
}

/// Another clone has seen the split land. This becomes the full notice once it is fetched.
fn unfetched(view: &View<'_>, freeze: &Freeze) -> Option<NoticeDraft> {
    let base = view.base.filter(|_| view.root.is_some())?;
    let finding = Finding {
        help: Some("run `git fetch`, then `keelson inbox` to see where its items went".to_owned()),
        ..landed(freeze, base.branch, Vec::new())
    };
    Some(addressed(view, freeze, finding))
}

/// It holds until the worker has merged the split.
fn notice(view: &View<'_>, freeze: &Freeze) -> Option<NoticeDraft> {
    let (base, path) = (view.base?, &freeze.path);
    let version = |files: &Files| files.get(path).map(|file| file.id);
    if version(view.fork.files()) == version(base.tree.files()) {
        return None;
    }
    let edited = view.change().file(path).and_then(|change| {
        let outline = &view.files()[change.after?].summary()?.outline;
        let names = change.written.iter().map(|it| outline.qualified_name(it.after));
        Some(names.filter(|name| freeze.items.contains(name)).collect::<Vec<_>>())
    });
    let items = edited.filter(|names| !names.is_empty()).unwrap_or_else(|| freeze.items.clone());
    let moves = destinations(path, &items, base.tree.files());
    let locate = |(to, names): (&RelPath, &Vec<&str>)| -> Option<Location> {
        let file = base.tree.files().get(to)?;
        let summary = file.summary()?;
        let item = summary.units().find(|&id| summary.outline.qualified_name(id) == names[0])?;
        Some(Location {
            worker: Some(base.checkout.as_str().to_owned()),
            ..View::locate_item(file, item)
        })
    };
    let finding = Finding {
        notes: moves.iter().map(|(to, names)| format!("{} went to `{to}`", list(names))).collect(),
        help: Some(format!(
            "run `{}`, and make your edits where the items are now",
            keelson_records::shell_command("git merge", &[base.branch], "")
        )),
        ..landed(freeze, base.branch, moves.iter().filter_map(locate).collect())
    };
    Some(addressed(view, freeze, finding))
}

fn landed(Freeze { path, splitter, .. }: &Freeze, base: &str, moves: Vec<Location>) -> Finding {
    let message =
        format!("`{path}` is no longer frozen: the change by `{splitter}` has reached `{base}`");
    Finding::new(Rule::FrozenFile, &[path], message, moves)
}

fn addressed(view: &View<'_>, freeze: &Freeze, finding: Finding) -> NoticeDraft {
    let topic = format!("{} {}", freeze.path, freeze.frozen_at.0);
    NoticeDraft::new(finding, &topic, &freeze.splitter, view.name())
}
