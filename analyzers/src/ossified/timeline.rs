//! What old versions of files show: when a module last changed, and what was written since.

use keelson_index::{Digest, File, Summary};
use keelson_model::ContentId;

use super::workarounds::{Kind, Workaround};
use crate::{
    Context,
    history::{History, Origin},
};

/// For how many commits a module has not changed. A wide commit counts only if it changed the
/// module's logic, and not just its layout, comments, imports or the names of its locals.
pub(super) fn stillness(cx: &Context<'_>, history: &History, file: &File) -> usize {
    let at_most = history.stillness(&file.path);
    let graph = cx.view.tree.graph();
    let edition = graph.package_of(&file.path).map(|it| graph.packages[it].edition);
    let today = file.summary().map(|it| shapes(it));
    let differs = |id: ContentId| {
        let text = cx.swarm.objects.text(&file.path, id);
        let then = text.and_then(|it| Summary::of(&it, edition.unwrap_or_default()).ok());
        then.as_ref().map(shapes) != today
    };
    let edits = history.edits(&file.path).iter().zip(history.versions(&file.path));
    let mut sweeps = edits.take_while(|&(&age, _)| age < at_most);
    sweeps.find(|&(_, &before)| differs(before)).map_or(at_most, |(&age, _)| age)
}

fn shapes(summary: &Summary) -> Vec<Digest> {
    let prints = summary.units().filter_map(|it| summary.detail(it).fingerprint.as_ref());
    let mut shapes: Vec<_> = prints.map(|it| it.shape).collect();
    shapes.sort_unstable();
    shapes
}

/// Whether it was written in the last `commits` commits. Code that is as old as the module's last
/// change did not avoid that change, and may be the original. A comment speaks for itself.
pub(super) fn is_within(
    cx: &Context<'_>,
    history: &History,
    workaround: &Workaround,
    commits: usize,
) -> bool {
    let file = &cx.view.files()[workaround.file];
    let name = workaround.location.symbol.as_deref().filter(|_| workaround.kind != Kind::Comment);
    let Some(name) = name else { return true };
    let then = match history.before(&file.path, commits) {
        Origin::Added(_) => None,
        Origin::Held(id) => Some(id),
        Origin::Unchanged => cx.view.fork.files().get(&file.path).map(|it| it.id),
    };
    let lacks_it = |text: String| {
        let name = name.rsplit("::").next().unwrap_or(name);
        !text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
    };
    then.is_none_or(|id| {
        id != file.id && cx.swarm.objects.text(&file.path, id).is_some_and(lacks_it)
    })
}
