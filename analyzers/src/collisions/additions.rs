//! Two workers add an item at one path. Git may merge them cleanly, and the result cannot compile.

use keelson_index::{Change, Digest, File, FileId, Flags, ItemId, ItemKind, Name, Summary, Tree};
use keelson_model::{Finding, Rule, list};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Context, Peer, View};

/// An item that a change adds to its file.
#[derive(Clone, Copy)]
struct Addition<'a> {
    tree: Tree<'a>,
    file_id: FileId,
    file: &'a File,
    summary: &'a Summary,
    id: ItemId,
}

pub(super) fn find(cx: &Context<'_>, peers: &[Peer<'_>], named: Option<&str>) -> Vec<Finding> {
    let mut ours = FxHashMap::<Name, Vec<Addition<'_>>>::default();
    for addition in written(cx.view.tree, cx.view.change()) {
        ours.entry(addition.name()).or_default().push(addition);
    }
    if ours.is_empty() {
        return Vec::new();
    }
    let mut clashes = Vec::new();
    for &peer in peers {
        for theirs in written(peer.view.tree, peer.theirs) {
            let namesakes = ours.get(&theirs.name()).into_iter().flatten();
            clashes.extend(
                namesakes.filter(|&&it| clash(it, theirs, peer)).map(|&it| (it, theirs, peer.view)),
            );
        }
    }
    // Where a type collides, its methods do as a matter of course.
    let types = clashes.iter().filter(|it| it.0.owner().is_none());
    let types: FxHashSet<_> = types.map(|it| (it.0.file_id, it.0.name())).collect();
    clashes.retain(|it| it.0.owner().is_none_or(|owner| !types.contains(&(it.0.file_id, owner))));
    clashes.sort_by_key(|it| (it.0.file_id, it.0.id));
    clashes.dedup_by_key(|it| (it.0.file_id, it.0.id, it.2.checkout));
    let by_item = clashes.chunk_by(|a, b| (a.0.file_id, a.0.id) == (b.0.file_id, b.0.id));
    by_item.map(|it| finding(it, named)).collect()
}

fn written<'a>(tree: Tree<'a>, change: &'a Change) -> impl Iterator<Item = Addition<'a>> {
    change.files.iter().flat_map(move |change| {
        change.written.iter().filter_map(move |written| {
            let file_id = change.after?;
            let is_edit = written.before.is_some_and(|(file, _)| Some(file) == change.before)
                && !written.is_moved;
            let file = &*tree.files()[file_id];
            (!is_edit).then_some(Addition {
                tree,
                file_id,
                file,
                summary: file.summary()?,
                id: written.after,
            })
        })
    })
}

fn clash(ours: Addition<'_>, theirs: Addition<'_>, peer: Peer<'_>) -> bool {
    let is_one_item = ours.file.path == theirs.file.path
        && ours.digest() == theirs.digest()
        && !are_apart(ours, theirs, peer);
    let may_be_alternatives = ours.is_conditional() && theirs.is_conditional();
    !is_one_item
        && !may_be_alternatives
        && ours.address().is_some_and(|it| Some(it) == theirs.address())
        && ours.module() == theirs.module()
        && peer.ours.written(&ours.file.path, ours.id).is_some()
        && !ours.was_in(peer.our_start)
        && !theirs.was_in(peer.their_start)
}

/// Git makes one of two equal additions only where both stand between the same lines.
fn are_apart(ours: Addition<'_>, theirs: Addition<'_>, peer: Peer<'_>) -> bool {
    let place = |it: Addition<'_>, start: Tree<'_>, change: &Change| {
        let (file, line) = (change.file(&it.file.path)?, it.summary.detail(it.id).name.line);
        let hunk = file.hunks.iter().find(|hunk| hunk.after.contains(&line))?;
        Some((start.files()[file.before?].id, hunk.before.clone()))
    };
    let places =
        place(ours, peer.our_start, peer.ours).zip(place(theirs, peer.their_start, peer.theirs));
    places.is_some_and(|((our_text, a), (their_text, b))| {
        our_text == their_text && (a.end < b.start || b.end < a.start)
    })
}

fn finding(clashes: &[(Addition<'_>, Addition<'_>, &View<'_>)], named: Option<&str>) -> Finding {
    let (ours, theirs, view) = clashes[0];
    let (krate, module) = ours.module().map_or(("crate", ""), |(_, krate, module)| (krate, module));
    let name = ours.summary.outline.qualified_name(ours.id);
    let parts: Vec<_> = [krate, module, &name].into_iter().filter(|it| !it.is_empty()).collect();
    let (path, workers) = (parts.join("::"), list(clashes.iter().map(|it| it.2.name())));
    let added = named.map_or("also added".to_owned(), |name| format!("added by `{name}` and"));
    let message = format!("`{path}` is {added} by {workers}, and the two cannot both land");
    let others = clashes
        .iter()
        .map(|(_, it, view)| view.seen_from_outside(View::locate_item(it.file, it.id)));
    let locations = [View::locate_item(ours.file, ours.id).marked()].into_iter().chain(others);
    let signature = theirs.summary.outline[theirs.id].signature();
    Finding {
        notes: (!signature.is_empty())
            .then(|| format!("`{}` has `{signature}`", view.name()))
            .into_iter()
            .collect(),
        help: Some(format!("agree with {workers} on one definition, or rename this one")),
        is_mine: true,
        ..Finding::new(Rule::Collision, &[&ours.file.path, &path], message, locations.collect())
    }
}

impl<'a> Addition<'a> {
    fn name(self) -> Name {
        self.summary.outline[self.id].name
    }

    fn digest(self) -> Digest {
        self.summary.detail(self.id).digest
    }

    fn owner(self) -> Option<Name> {
        let parent = &self.summary.outline[self.summary.outline[self.id].parent?];
        (parent.kind != ItemKind::Module).then_some(parent.name)
    }

    fn is_conditional(self) -> bool {
        let flags = self.summary.outline[self.id].flags;
        flags.contains(Flags::CONDITIONAL) && !flags.contains(Flags::TEST)
    }

    /// Its crate's root, the crate's name, and its file's path in the crate.
    fn module(self) -> Option<(&'a str, &'a str, &'a str)> {
        let mount = self.tree.modules().of_file(self.file_id)?;
        let Some(krate) = mount.krate else { return Some((&self.file.path, "crate", &mount.path)) };
        let target = &self.tree.graph().packages[krate.package].targets[krate.target];
        Some((&target.root, &target.name, &mount.path))
    }

    fn address(self) -> Option<Digest> {
        address(self.summary, self.id)
    }

    fn was_in(self, start: Tree<'_>) -> bool {
        let Some(before) = start.files().get(&self.file.path).and_then(|it| it.summary()) else {
            return false;
        };
        let mut namesakes = before.units().filter(|&id| before.outline[id].name == self.name());
        namesakes.any(|id| address(before, id) == self.address())
    }
}

/// Equal for two items that one file cannot both hold. Nothing for one that no path names.
fn address(summary: &Summary, id: ItemId) -> Option<Digest> {
    let outline = &summary.outline;
    let namespace = match outline[id].kind {
        _ if &*outline[id].text == "_" => return None,
        ItemKind::Function | ItemKind::Const | ItemKind::Static => 0u8,
        ItemKind::Struct | ItemKind::Enum | ItemKind::Trait | ItemKind::Alias => 1,
        ItemKind::Module => 1,
        _ => return None,
    };
    let mut address = Digest::default().with(namespace).with(outline[id].name);
    for parent in outline.ancestors(outline[id].parent) {
        address = match outline[parent].kind {
            // Its key tells `From<A>` from `From<B>`.
            ItemKind::Impl if outline.implemented_trait(id).is_some() => {
                address.with(summary.detail(parent).key)
            }
            ItemKind::Impl | ItemKind::Trait | ItemKind::Module => {
                address.with(outline[parent].name)
            }
            _ => return None,
        };
    }
    Some(address)
}
