//! A `use` as the set of names that it imports, however they are grouped.

use std::collections::BTreeSet;

use keelson_index::syntax::SyntaxKind;

use crate::element::Element;

/// As rustfmt's default.
const MAX_WIDTH: usize = 100;
const INDENT: &str = "    ";

/// One imported name or glob.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Import {
    /// The attributes and visibility of its `use`, without white space.
    pub(crate) conditions: String,
    /// The last segment has any `as`. `a::{self}` is `a`, and `::a` starts with an empty segment.
    pub(crate) path: Vec<String>,
}

impl Import {
    /// None for an element that is no `use`.
    pub(crate) fn all_in(element: &Element<'_>) -> Vec<Import> {
        let mut paths = Vec::new();
        if element.is(SyntaxKind::USE) {
            for tree in element.children.iter().filter(|it| it.is(SyntaxKind::USE_TREE)) {
                collect(tree, Vec::new(), &mut paths);
            }
        }
        let conditions = || head(element).split_whitespace().collect();
        paths.into_iter().map(|path| Import { conditions: conditions(), path }).collect()
    }

    pub(crate) fn all_among(elements: &[Element<'_>]) -> BTreeSet<Import> {
        elements.iter().flat_map(Import::all_in).collect()
    }

    /// `*` for a glob, and `_` for an unnamed trait.
    pub(crate) fn name(&self) -> &str {
        self.path.last().and_then(|last| last.rsplit(' ').next()).unwrap_or_default()
    }
}

/// The code of `model` with other imports, which have their first segment in common.
pub(crate) fn rewrite(model: &Element<'_>, imports: &[Import], indent: &str) -> String {
    let paths = Vec::from_iter(imports.iter().map(|it| &it.path[..]));
    let head = head(model);
    let column = indent.len() + head.rsplit('\n').next().unwrap_or_default().trim_start().len();
    let writer = Writer { has_capitals_first: has_capitals_first(model) };
    format!("{head}{};", writer.tree(&paths, indent, column + 1))
}

/// Up to its path.
fn head<'a>(element: &Element<'a>) -> &'a str {
    let code_start = element.children.first().map_or(0, |it| it.bytes.start);
    let tree = element.children.iter().find(|it| it.is(SyntaxKind::USE_TREE));
    &element.code[..tree.map_or(0, |it| it.bytes.start - code_start)]
}

fn collect(tree: &Element<'_>, mut path: Vec<String>, paths: &mut Vec<Vec<String>>) {
    if path.is_empty() && tree.code.starts_with("::") {
        path.push(String::new());
    }
    for part in &tree.children {
        if part.is(SyntaxKind::USE_TREE_LIST) {
            let trees = part.children.iter().filter(|it| it.is(SyntaxKind::USE_TREE));
            return trees.for_each(|tree| collect(tree, path.clone(), paths));
        }
        let mut words = part.tokens().filter(|&token| token != ":");
        match path.last_mut() {
            Some(last) if part.is(SyntaxKind::RENAME) => {
                last.extend(words.flat_map(|it| [" ", it]))
            }
            Some(_) if part.code == "self" && tree.children.len() == 1 => {}
            _ => path.extend(words.by_ref().map(str::to_owned)),
        }
    }
    paths.push(path);
}

/// Rustfmt sorts `Page` before `read` from the 2024 style on, and after it before that.
fn has_capitals_first(model: &Element<'_>) -> bool {
    let lists = model.descendants().filter(|it| it.is(SyntaxKind::USE_TREE_LIST));
    let mut neighbours = lists.flat_map(|list| list.children.windows(2));
    let is_reversed = |pair: &[Element<'_>]| {
        pair[0].code.starts_with(char::is_lowercase)
            && pair[0].code != "self"
            && pair[1].code.starts_with(char::is_uppercase)
    };
    !neighbours.any(is_reversed)
}

struct Writer {
    has_capitals_first: bool,
}

impl Writer {
    /// `taken` counts the other characters on its line.
    fn tree(&self, paths: &[&[String]], indent: &str, taken: usize) -> String {
        match paths {
            [[]] => return "self".to_owned(),
            [[path @ .., last]] if last.starts_with("self ") && !path.is_empty() => {
                return format!("{}::{{{last}}}", path.join("::"));
            }
            [only] => return only.join("::"),
            _ => {}
        }
        let is_shared = |&at: &usize| paths.iter().all(|it| it.get(at) == paths[0].get(at));
        let shared = (0..paths[0].len()).take_while(is_shared).count();
        let prefix: String = paths[0][..shared].iter().flat_map(|it| [it, "::"]).collect();
        let mut rests = Vec::from_iter(paths.iter().map(|path| &path[shared..]));
        rests.sort_by_key(|rest| (self.rank(rest.first().map_or("self", |it| it)), *rest));

        let inner = format!("{indent}{INDENT}");
        let groups = rests.chunk_by(|a, b| a.first() == b.first());
        let members = Vec::from_iter(groups.map(|group| self.tree(group, &inner, inner.len() + 1)));
        let line = format!("{prefix}{{{}}}", members.join(", "));
        let is_nested = members.iter().any(|member| member.contains('{'));
        if !is_nested && taken + line.len() < MAX_WIDTH {
            return line;
        }
        let lines = fill(&members, MAX_WIDTH.saturating_sub(inner.len() + 1), is_nested);
        let body: String = lines.iter().map(|line| format!("{inner}{line}\n")).collect();
        format!("{prefix}{{\n{body}{indent}}}")
    }

    fn rank(&self, segment: &str) -> u8 {
        match segment {
            _ if segment == "self" || segment.starts_with("self ") => 0,
            "*" => 5,
            _ if self.has_capitals_first || !segment.starts_with(char::is_uppercase) => 1,
            _ if segment.contains(char::is_lowercase) => 2,
            _ => 3,
        }
    }
}

/// In a nested list, each path has a line of its own.
fn fill(members: &[String], width: usize, is_nested: bool) -> Vec<String> {
    let stands_alone = |text: &str| is_nested && text.contains("::");
    let mut lines = Vec::<String>::new();
    for member in members {
        let has_room = |line: &&mut String| {
            line.len() + member.len() + 2 <= width && !stands_alone(line) && !stands_alone(member)
        };
        match lines.last_mut().filter(has_room) {
            Some(line) => line.extend([" ", member, ","]),
            None => lines.push(format!("{member},")),
        }
    }
    lines
}
