//! Gives an edit that has followed its item the imports that it needs in its new file.

use std::collections::BTreeSet;

use keelson_index::syntax::SyntaxKind;

use crate::{
    Sides,
    element::Element,
    imports::{self, Import},
    rust,
};

/// The file that the items have left.
pub(super) struct Source<'e, 'a> {
    pub(super) path: &'e str,
    pub(super) files: Sides<&'e Element<'a>>,
}

/// A file that they have moved to.
pub(super) struct Target<'e, 'a> {
    pub(super) path: &'e str,
    pub(super) base: &'e Element<'a>,
    /// Before the edits.
    pub(super) merged: &'e Element<'a>,
    /// Those that the edits use.
    pub(super) names: &'e BTreeSet<&'a str>,
}

impl Source<'_, '_> {
    /// `after` is the target with the edits. It gains a `use` for each of their names that the source
    /// provided, and `carried` gets the imports that were copied. Nothing if a name means something else there.
    pub(super) fn supply(
        &self,
        target: &Target<'_, '_>,
        after: String,
        carried: &mut Vec<Import>,
    ) -> Option<String> {
        let (Sides { base, ours, theirs }, new) = (self.files, rust::parse(&after)?);
        let (known, is_child) =
            (Import::all_among(&new.children), is_child_module(target.path, self.path));
        let (old_imports, imports) =
            (Import::all_among(&base.children), Import::all_among(&theirs.children));
        let their_names = names_in(theirs);
        // A trait is imported for its methods, and its name need not appear.
        let is_new_trait = |it: &&Import| {
            !old_imports.contains(it) && it.conditions == "use" && !their_names.contains(it.name())
        };
        let traits = imports.iter().filter(is_new_trait).map(Import::name);

        let mut paths = BTreeSet::new();
        let has_glob = is_child && known.iter().any(|it| it.path == ["super", "*"]);
        for name in target.names.iter().copied().chain(traits) {
            let import = imports.iter().find(|it| it.name() == name);
            let (path, is_old) = match import {
                Some(import) => (self.as_seen_from(import, is_child), old_imports.contains(import)),
                None if declares(theirs, name) => {
                    (is_child.then(|| format!("super::{name}")), declares(base, name))
                }
                None => continue,
            };
            if binds(target.merged, name) && !matches!(name, "_" | "*") {
                // The move brought it along, or else both import the same.
                let is_same = is_old && !binds(target.base, name)
                    || known.iter().any(|it| Some(it.path.join("::")) == path);
                is_same.then_some(())?;
                continue;
            }
            let is_in_source = !is_old || binds(ours, name);
            let is_visible = declares(&new, name) || has_glob && is_in_source;
            if !is_visible && (is_in_source || import.is_some()) {
                paths.extend(path);
                carried.extend(import.cloned());
            }
        }

        let lines = Vec::from_iter(paths.iter().map(|path| format!("use {path};"))).join("\n");
        let last_import = new.children.iter().rfind(|it| it.is(SyntaxKind::USE));
        let first_item = new.children.iter().find(|it| super::is_item(it));
        let (at, text) = match last_import {
            _ if paths.is_empty() => return Some(after),
            Some(last) => (last.bytes.end, format!("\n{lines}")),
            None => (first_item?.bytes.start, format!("{lines}\n\n")),
        };
        Some([&after[..at], &text, &after[at..]].concat())
    }

    /// A path that starts at the source's own module can be kept only in a child of it.
    fn as_seen_from(&self, import: &Import, is_child: bool) -> Option<String> {
        let (path, first) = (import.path.join("::"), import.path.first()?.as_str());
        if !matches!(first, "self" | "super") && !declares(self.files.theirs, first) {
            return Some(path);
        }
        is_child.then(|| format!("super::{}", path.trim_start_matches("self::")))
    }
}

/// `text` without those of `carried` that `base` lacked and that nothing in it needs any longer.
pub(super) fn without_unused(text: &str, base: &Element<'_>, carried: &[Import]) -> Option<String> {
    let file = rust::parse(text)?;
    let (used, old) = (names_in(&file), Import::all_among(&base.children));
    let is_needed = |it: &Import| {
        !carried.contains(it)
            || old.contains(it)
            || used.contains(it.name())
            || it.conditions != "use"
    };
    let mut splices = Vec::new();
    for element in file.children.iter().filter(|it| it.comments.is_empty() && it.remark.is_empty())
    {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            Import::all_in(element).into_iter().partition(is_needed);
        if dropped.is_empty() || element.has_inner_comments() {
            continue;
        }
        splices.push(match kept.is_empty() {
            true => (element.bytes.start..(element.bytes.end + 1).min(text.len()), String::new()),
            false => (element.bytes.clone(), imports::rewrite(element, &kept, "")),
        });
    }
    Some(super::text::apply(text, splices))
}

/// The words outside its imports that could name something in scope: no field, method or later segment.
pub(super) fn names_in<'a>(file: &Element<'a>) -> BTreeSet<&'a str> {
    let code = file.children.iter().filter(|it| !it.is(SyntaxKind::USE));
    let tokens = Vec::from_iter(code.flat_map(Element::tokens));
    let is_first = |&at: &usize| {
        !matches!(tokens[..at], [.., ":", ":"])
            && (!matches!(tokens[..at], [.., "."]) || matches!(tokens[..at], [.., ".", "."]))
    };
    (0..tokens.len()).filter(is_first).map(|at| tokens[at]).collect()
}

fn binds(file: &Element<'_>, name: &str) -> bool {
    declares(file, name) || Import::all_among(&file.children).iter().any(|it| it.name() == name)
}

fn declares(file: &Element<'_>, name: &str) -> bool {
    let parts = file.children.iter().flat_map(|item| &item.children);
    parts.into_iter().any(|part| part.is(SyntaxKind::NAME) && part.code == name)
}

/// By Rust's rules for the files of modules.
fn is_child_module(child: &str, parent: &str) -> bool {
    let stem = parent.trim_end_matches(".rs");
    let (folder, name) = stem.rsplit_once('/').unwrap_or(("", stem));
    let home = if matches!(name, "lib" | "main" | "mod") { folder } else { stem };
    let module = child.trim_end_matches(".rs").trim_end_matches("/mod");
    module.rsplit_once('/').map_or("", |(folder, _)| folder) == home
}
