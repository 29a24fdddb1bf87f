//! What other files have to do with a split: the macros that they lend, and their claims on it.

use std::collections::BTreeSet;

use keelson_index::{Anatomy, FileId, Flags, ItemId, ItemKind, Mount, Name, Role};
use keelson_model::{RelPath, request::SplitSubject};
use rustc_hash::FxHashMap;

use crate::Context;

/// How far before a path its `include!` can stand, as in `include!(concat!(env!("…"), "/a.rs"))`.
const INCLUDE_REACH: usize = 120;
const PRELUDE_FUNCTIONS: [&str; 5] = ["align_of", "align_of_val", "drop", "size_of", "size_of_val"];

/// The text of each `macro_rules!` in another file that the subject may call, directly or not.
pub(super) fn macros(
    cx: &Context<'_>,
    subject: &SplitSubject,
    mount: &Mount,
    text_of: impl Fn(FileId) -> String,
) -> Vec<String> {
    let calls = |text: &str| {
        let pieces = Anatomy::of(text, subject.edition).into_iter().flat_map(|it| it.pieces);
        let calls = pieces.flat_map(|it| it.mentions).filter(|it| it.role == Role::Macro);
        calls.map(|it| Name::of(&it.name)).collect::<Vec<_>>()
    };
    let mut defined = Vec::new();
    for (file, content) in cx.view.files().iter().filter(|(file, _)| *file != mount.file) {
        let Some(summary) = content.summary() else { continue };
        for item in summary.outline.ids().filter(|&it| summary.outline[it].kind == ItemKind::Macro)
        {
            defined.push((summary.outline[item].name, file, summary.detail(item)));
        }
    }
    let (mut macros, mut seen) = (Vec::new(), BTreeSet::new());
    let mut wanted = calls(&keelson_records::normalize(&subject.text));
    while let Some(name) = wanted.pop() {
        if !seen.insert(name) {
            continue;
        }
        for (_, file, detail) in defined.iter().filter(|it| it.0 == name) {
            let text = keelson_records::normalize(&text_of(*file)).into_owned();
            let lines = text.split_inclusive('\n').take(detail.last_line as usize + 1);
            let text: String = lines.skip(detail.first_line as usize).collect();
            let is_in_crate =
                cx.view.tree.modules().of_file(*file).is_some_and(|it| it.krate == mount.krate);
            if is_in_crate || text.contains("macro_export") {
                wanted.extend(calls(&text));
                macros.push(text);
            }
        }
    }
    macros
}

/// Fills in what the workspace declares under the names that the subject mentions.
pub(super) fn add_declarations(cx: &Context<'_>, subject: &mut SplitSubject) {
    let text = keelson_records::normalize(&subject.text).into_owned();
    let pieces = Anatomy::of(&text, subject.edition).into_iter().flat_map(|it| it.pieces);
    let mentioned: FxHashMap<_, _> =
        pieces.flat_map(|it| it.mentions).map(|it| (Name::of(&it.name), it.name)).collect();
    for (file, summary) in cx.view.files().summaries() {
        let (outline, mount) = (&summary.outline, cx.view.tree.modules().of_file(file));
        let is_in_scope = |&id: &ItemId| {
            let parent = outline[id].parent.map(|it| outline[it].kind);
            outline[id].kind != ItemKind::Impl
                && matches!(parent, None | Some(ItemKind::Module | ItemKind::Trait))
        };
        let items = outline.ids().map(|id| (id, outline[id].name));
        for (id, name) in items.chain(outline.imported_names()).filter(|(id, _)| is_in_scope(id)) {
            let Some(name) = mentioned.get(&name) else { continue };
            let flags = outline[id].flags | mount.map(|it| it.flags).unwrap_or_default();
            // Any other name that resolves without a glob is a variable, which no glob hides.
            let is_hideable = name.starts_with(char::is_uppercase)
                || PRELUDE_FUNCTIONS.contains(&name.as_str())
                || outline[id].parent.is_some_and(|it| outline[it].kind == ItemKind::Trait);
            let is_optional = flags.intersects(Flags::OPTIONAL | Flags::OWN_CFG);
            if is_hideable && is_optional && !flags.contains(Flags::TEST) {
                subject.optional.insert(name.clone());
            }
            if outline[id].kind != ItemKind::Use {
                *subject.traits.entry(name.clone()).or_default() |=
                    outline[id].kind == ItemKind::Trait;
            }
        }
    }
}

/// Why the file must stay whole, if code elsewhere takes it in a way that a split would break.
pub(super) fn claim_on(
    cx: &Context<'_>,
    path: &RelPath,
    mount: &Mount,
    text_of: impl Fn(FileId) -> String,
) -> Option<String> {
    let (files, modules, graph) = (cx.view.files(), cx.view.tree.modules(), cx.view.tree.graph());
    let package = |mount: &Mount| mount.krate.map(|it| &graph.packages[it.package]);
    for (_, other) in modules.mounts().filter(|(_, it)| it.file == mount.file && !it.is_included) {
        let is_alike = other.owns_folder == mount.owns_folder && other.path == mount.path;
        if let Some(user) = package(other)
            && (!is_alike || package(mount).is_none_or(|own| own.manifest != user.manifest))
        {
            return Some(format!("`{}` also compiles it as another module", user.name));
        }
    }
    let rust = files.iter().filter(|(_, file)| file.summary().is_some());
    let mut includers = rust.filter(|(id, file)| {
        let root = modules.of_file(*id).and_then(package).map(|it| it.manifest.folder());
        includes(&text_of(*id), [file.path.folder(), root.unwrap_or_default()], path)
    });
    includers.next().map(|(_, file)| format!("`{}` includes its text", file.path))
}

/// Whether an `include!`, `include_str!` or `include_bytes!` names `path` from one of `folders`.
fn includes(text: &str, folders: [&str; 2], path: &RelPath) -> bool {
    let ending = format!("{}\"", path.file_name());
    text.match_indices(&ending).any(|(at, _)| {
        let (code, start) = text[..at].rsplit_once('"').unwrap_or_default();
        let literal = format!("{}{}", start.trim_start_matches('/'), path.file_name());
        let call = &code[code.floor_char_boundary(code.len().saturating_sub(INCLUDE_REACH))..];
        ["include!", "include_str!", "include_bytes!"].iter().any(|name| call.contains(name))
            && folders.iter().any(|it| RelPath::join(it, &literal).as_ref() == Some(path))
    })
}
