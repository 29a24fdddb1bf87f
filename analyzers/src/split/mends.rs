//! What the compiler has said of earlier drafts, and how the next one differs for it.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::Anatomy;
use keelson_model::{Edition, RelPath};

use super::{
    Draft,
    imports::{Fate, Import},
    text,
};

/// The compiler's codes for a name that is not in scope, and for one that is private.
const UNRESOLVED: &[&str] =
    &["E0405", "E0412", "E0422", "E0423", "E0425", "E0432", "E0433", "E0531", "E0532"];
const PRIVATE: &[&str] = &["E0451", "E0603", "E0616", "E0624"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mends {
    fates: BTreeMap<(RelPath, String), Fate>,
    unresolved: BTreeSet<(RelPath, String)>,
    widened: BTreeSet<String>,
}

/// One place that the compiler marks with a warning or an error.
#[derive(Debug, Clone)]
pub struct Complaint {
    /// Of the outermost macro call, if it is in a macro.
    pub path: RelPath,
    /// Lines and columns, from 1.
    pub start: (usize, usize),
    pub end: (usize, usize),
    pub is_error: bool,
    /// Such as `E0425` or `unused_imports`.
    pub code: String,
    pub message: String,
    /// With its notes and suggestions.
    pub rendered: String,
}

impl Mends {
    /// Returns whether the next draft will differ.
    pub fn learn(&mut self, drafts: &[Draft], edition: Edition, complaints: &[Complaint]) -> bool {
        let before = self.clone();
        let (unused, others): (Vec<_>, Vec<_>) =
            complaints.iter().partition(|it| it.code == "unused_imports");
        others.iter().filter(|it| it.is_error).for_each(|error| self.supply(drafts, error));
        // Beside an error, an import may only seem unused.
        if *self == before {
            drafts.iter().for_each(|draft| self.prune(draft, edition, &unused));
        }
        *self != before
    }

    pub(super) fn fate(&self, path: &RelPath, import: &Import) -> Fate {
        self.fates.get(&(path.clone(), import.key())).copied().unwrap_or_default()
    }

    pub(super) fn unresolved(&self, path: &RelPath) -> Vec<&str> {
        self.unresolved.iter().filter(|it| it.0 == *path).map(|it| it.1.as_str()).collect()
    }

    pub(super) fn all_unresolved(&self) -> impl Iterator<Item = &str> {
        self.unresolved.iter().map(|it| it.1.as_str())
    }

    pub(super) fn widened(&self) -> impl Iterator<Item = &str> {
        self.widened.iter().map(String::as_str).chain(self.all_unresolved())
    }

    fn prune(&mut self, draft: &Draft, edition: Edition, unused: &[&Complaint]) {
        let spans = unused.iter().filter(|it| it.path == draft.path);
        let offset = |point| text::offset(&draft.text, point);
        let spans: Vec<_> = spans.map(|it| offset(it.start)..offset(it.end)).collect();
        let Ok(anatomy) = Anatomy::of(&draft.text, edition) else { return };
        for leaf in anatomy.pieces.iter().flat_map(|it| &it.imports) {
            if spans.iter().any(|it| it.start < leaf.range.end && leaf.range.start < it.end) {
                for import in draft.imports.iter().filter(|it| it.is_leaf(leaf)) {
                    self.fates.insert((draft.path.clone(), import.key()), import.when_unused());
                }
            }
        }
    }

    /// Brings back what an error asks for. A glob may have taken it from any file further up.
    fn supply(&mut self, drafts: &[Draft], error: &Complaint) {
        let quoted = error.message.split('`').skip(1).step_by(2);
        let quoted: Vec<_> = quoted.filter_map(|it| it.rsplit("::").next()).collect();
        if PRIVATE.contains(&error.code.as_str()) {
            return self.widened.extend(quoted.into_iter().map(str::to_owned));
        }
        let is_unresolved = UNRESOLVED.contains(&error.code.as_str());
        let find = |path: &RelPath| drafts.iter().find(|it| it.path == *path);
        let first = find(&error.path).or(drafts.first());
        let lineage: Vec<_> =
            std::iter::successors(first, |it| find(it.parent.as_ref()?)).collect();
        let words: BTreeSet<_> = match is_unresolved {
            true => quoted.iter().copied().take(1).collect(),
            false => error.rendered.split(|c: char| !c.is_alphanumeric() && c != '_').collect(),
        };
        let is_named = |it: &Import| it.is_named_in(&words);
        let is_glob = |it: &Import| it.path.last().is_some_and(|it| it == "*");
        if lineage.iter().any(|draft| self.restore(draft, is_named)) {
            return;
        }
        if lineage.iter().any(|draft| self.restore(draft, is_glob)) {
            return;
        }
        let advice =
            error.rendered.split_once("help: trait `").and_then(|it| it.1.split('`').next());
        if let Some(name) = quoted.first().copied().filter(|_| is_unresolved).or(advice) {
            self.unresolved.insert((error.path.clone(), name.to_owned()));
        }
    }

    fn restore(&mut self, draft: &Draft, is_missed: impl Fn(&Import) -> bool) -> bool {
        let missed = draft.imports.iter().filter(|it| is_missed(it));
        let fates =
            missed.filter_map(|it| Some(((draft.path.clone(), it.key()), it.when_missed()?)));
        let fates: Vec<_> = fates.collect();
        let is_any = !fates.is_empty();
        self.fates.extend(fates);
        is_any
    }
}
