//! Judges a merged file, with none of the code that merged it.

use std::collections::{BTreeMap, BTreeSet};

use syn::{UseTree, spanned::Spanned, visit::Visit};
use toml::de::DeTable;

use super::cases::Case;

/// Order and layout aside: it has the same words and signs as often, and imports the same names.
pub(super) fn is_same(case: &Case, result: &str) -> bool {
    contents(case, result) == contents(case, &case.committed)
}

/// Though both sides' versions parse.
pub(super) fn is_unparsable(case: &Case, result: &str) -> bool {
    let parses = |text: &str| match case.kind() {
        ".rs" => syn::parse_file(text).is_ok(),
        _ => DeTable::parse(text).is_ok(),
    };
    parses(&case.ours) && parses(&case.theirs) && !parses(result)
}

/// A line that one side added is gone, and so is some word of it that the side brought in. So a line
/// that was merged with the other side's edit, or laid out anew, is not lost. Cargo writes a lock
/// file's lines, so they are nobody's own.
pub(super) fn has_lost_line(case: &Case, result: &str) -> bool {
    let lines = |text: &'_ str| BTreeSet::from_iter(text.lines().map(|it| it.trim().to_owned()));
    let (base_lines, result_lines) = (lines(&case.base), lines(result));
    let [base, ours, theirs, merged] =
        [&*case.base, &case.ours, &case.theirs, result].map(|it| contents(case, it));
    let count = |words: &Contents, word: &str| words.get(word).copied().unwrap_or(0);
    let has_lost = |text: &str, own: &Contents, other: &Contents| {
        let is_lost = |word: &str| {
            let removed_by_other = count(&base, word).saturating_sub(count(other, word));
            count(own, word) > count(&base, word)
                && count(&merged, word) + removed_by_other < count(own, word)
        };
        let missing = lines(text)
            .into_iter()
            .filter(|it| !base_lines.contains(it) && !result_lines.contains(it));
        missing.into_iter().any(|line| words(&line).filter(|it| it.len() > 1).any(is_lost))
            || own.keys().any(|it| {
                it.starts_with("use ") && !base.contains_key(it) && !merged.contains_key(it)
            })
    };
    case.kind() != "Cargo.lock"
        && (has_lost(&case.ours, &ours, &theirs) || has_lost(&case.theirs, &theirs, &ours))
}

/// How often it has each word, sign and import.
type Contents = BTreeMap<String, usize>;

fn contents(case: &Case, text: &str) -> Contents {
    let mut imports = Imports::default();
    if let Some(file) = (case.kind() == ".rs").then(|| syn::parse_file(text).ok()).flatten() {
        imports.visit_file(&file);
    }
    let lines = text.lines().zip(1..).filter(|(_, number)| !imports.lines.contains(number));
    let mut contents = Contents::new();
    for word in lines.flat_map(|(line, _)| words(line)).map(str::to_owned).chain(imports.paths) {
        *contents.entry(word).or_default() += 1;
    }
    proc_macro2::extra::invalidate_current_thread_spans();
    contents
}

/// Commas are layout.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let signs = line.matches(move |it: char| !is_word(it) && !it.is_whitespace() && it != ',');
    line.split(move |it| !is_word(it)).filter(|it| !it.is_empty()).chain(signs)
}

#[derive(Default)]
struct Imports {
    lines: BTreeSet<usize>,
    paths: Vec<String>,
}

impl Imports {
    fn add(&mut self, prefix: &str, tree: &UseTree) {
        match tree {
            UseTree::Path(it) => self.add(&format!("{prefix}::{}", it.ident), &it.tree),
            UseTree::Group(it) => it.items.iter().for_each(|tree| self.add(prefix, tree)),
            UseTree::Name(it) if it.ident == "self" => self.paths.push(prefix.to_owned()),
            UseTree::Name(it) => self.paths.push(format!("{prefix}::{}", it.ident)),
            UseTree::Rename(it) => {
                self.paths.push(format!("{prefix}::{} as {}", it.ident, it.rename))
            }
            UseTree::Glob(_) => self.paths.push(format!("{prefix}::*")),
        }
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.lines.extend(item.use_token.span().start().line..=item.semi_token.span().end().line);
        let is_private = matches!(item.vis, syn::Visibility::Inherited);
        self.add(if is_private { "use " } else { "use pub " }, &item.tree);
    }
}
