//! What old versions of files show: when a module last changed, and what was written since.

use keelson_index::{Digest, File, Summary};
use keelson_model::ContentId;
use rustc_hash::FxHashMap;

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

/// Keeps those written in the last `commits` commits. Code that is as old as the module's last
/// change did not avoid that change, and may be the original. A comment speaks for itself.
pub(super) fn retain_recent(
    cx: &Context<'_>,
    history: &History,
    workarounds: &mut Vec<Workaround>,
    commits: usize,
) {
    let mut old_texts = FxHashMap::default();
    workarounds.retain(|it| {
        let name = it.location.symbol.as_deref().filter(|_| it.kind != Kind::Comment);
        let Some(name) = name.and_then(|it| it.rsplit("::").next()) else { return true };
        let file = &cx.view.files()[it.file];
        let then = match history.before(&file.path, commits) {
            Origin::Added(_) => None,
            Origin::Held(id) => Some(id),
            Origin::Unchanged => cx.view.fork.files().get(&file.path).map(|it| it.id),
        };
        then.is_none_or(|id| {
            let read = || (id != file.id).then(|| cx.swarm.objects.text(&file.path, id))?;
            let text = old_texts.entry(it.file).or_insert_with(read);
            text.as_ref().is_some_and(|text| !has_word(text, name))
        })
    });
}

fn has_word(text: &str, word: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    })
}
