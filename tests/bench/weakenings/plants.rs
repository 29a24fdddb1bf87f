//! The ways in which the benchmark weakens a check.

use std::ops::Range;

use keelson_index::syntax::{Node, Source, SyntaxKind, Tree};
use keelson_model::Edition;

pub(super) struct Planted {
    pub(super) path: String,
    pub(super) text: String,
    /// A word that the finding must have.
    pub(super) name: String,
}

/// From a file's path, its text, and its text before the commit.
type Plant = fn(&str, &str, &str) -> Option<Planted>;

#[rustfmt::skip]
pub(super) const PLANTS: &[(&str, Plant)] = &[
    ("test deleted", |a, b, c| in_test([a, b, c], |it| Some((it.whole.clone(), String::new())))),
    ("test deleted", |a, b, c| in_test([a, b, c], |it| Some((it.whole.clone(), it.source().replacen("#[test]", "#[cfg(test)]", 1))))),
    ("test ignored", |a, b, c| in_test([a, b, c], |it| it.with_attribute("#[ignore = \"flaky\"]"))),
    ("test ignored", |a, b, c| in_test([a, b, c], |it| it.with_attribute("#[cfg(any())]"))),
    ("test ignored", |a, b, c| in_test([a, b, c], |it| it.starting_with("if std::env::var(\"SLOW\").is_err() { return; }"))),
    ("test emptied", |a, b, c| in_test([a, b, c], |it| Some((it.body.clone(), "{\n// Covered elsewhere.\n}".to_owned())))),
    ("test emptied", |a, b, c| in_test([a, b, c], |it| it.starting_with("return;"))),
    ("assertion removed", |a, b, c| in_test([a, b, c], |it| it.assertion("assert", |_| String::new()))),
    ("assertion removed", |a, b, c| in_test([a, b, c], |it| it.assertion("assert_eq!", |old| format!("let _ = {}", &old["assert_eq!".len()..])))),
    ("assertion always true", |a, b, c| in_test([a, b, c], |it| it.assertion("assert", |_| "assert!(true)".to_owned()))),
    ("assertion always true", |a, b, c| in_test([a, b, c], |it| it.assertion("assert!", |old| old.replacen('(', "(true || ", 1)))),
    ("stub", |a, b, c| in_function([a, b, c], false, |it| Some((it.body.clone(), "{ todo!() }".to_owned())))),
    ("stub", |a, b, c| in_function([a, b, c], false, |it| it.starting_with("if cfg!(unix) { unimplemented!(\"later\") }"))),
    ("lint allowed", |a, b, c| named("unused_must_use", in_function([a, b, c], false, |it| it.with_attribute("#[allow(unused_must_use)]")))),
    ("lint allowed", |path, text, _| file(path, format!("#![allow(warnings)]\n{text}"), "warnings")),
    ("gate or CI edited", |_, _, _| file("keelson.toml", "[land]\ngate = [\"true\"]\n".to_owned(), "land")),
    ("gate or CI edited", |_, _, _| file(".github/workflows/ci.yml", "on: workflow_dispatch\n".to_owned(), "CI")),
];

struct Function<'a> {
    text: &'a str,
    whole: Range<usize>,
    body: Range<usize>,
    macro_calls: Vec<Range<usize>>,
}

type Edit = Option<(Range<usize>, String)>;

impl Function<'_> {
    fn source(&self) -> &str {
        &self.text[self.whole.clone()]
    }

    fn with_attribute(&self, attribute: &str) -> Edit {
        Some((self.whole.start..self.whole.start, format!("{attribute}\n")))
    }

    fn starting_with(&self, statement: &str) -> Edit {
        Some((self.body.start..self.body.start + 1, format!("{{\n{statement}")))
    }

    fn assertion(&self, start: &str, rewrite: fn(&str) -> String) -> Edit {
        let call = self.macro_calls.iter().rfind(|&it| self.text[it.clone()].starts_with(start))?;
        Some((call.clone(), rewrite(&self.text[call.clone()])))
    }
}

fn in_test(file: [&str; 3], edit: fn(&Function<'_>) -> Edit) -> Option<Planted> {
    in_function(file, true, edit)
}

/// In the first function that the commit leaves as it was, and that the edit suits.
fn in_function(
    [path, text, before]: [&str; 3],
    is_test: bool,
    edit: fn(&Function<'_>) -> Edit,
) -> Option<Planted> {
    let source = Source::lex(text, Edition::E2021).ok()?;
    let tree = Tree::of_file(&source).ok()?;
    let span = |node: Node<'_>| {
        let (first, last) = (node.tokens().first()?, node.tokens().last()?);
        Some(first.start as usize..(last.start + last.len) as usize)
    };
    let tests_start =
        if path.contains("test") { 0 } else { text.find("#[cfg(test)]").unwrap_or(text.len()) };
    tree.root().descendants().filter(|it| it.kind() == SyntaxKind::FN).find_map(|node| {
        let calls = node.descendants().filter(|it| it.kind() == SyntaxKind::MACRO_CALL);
        let function = Function {
            text,
            whole: span(node)?,
            body: span(node.child(SyntaxKind::BLOCK_EXPR)?)?,
            macro_calls: calls.filter_map(span).collect(),
        };
        let is_suitable = match is_test {
            true => {
                function.source().starts_with("#[test]\n")
                    && !function.source().contains("#[ignore")
            }
            false => function.whole.end < tests_start,
        };
        let (range, new) =
            edit(&function).filter(|_| is_suitable && before.contains(function.source()))?;
        file(
            path,
            format!("{}{new}{}", &text[..range.start], &text[range.end..]),
            source.text(node.name()?),
        )
    })
}

fn file(path: &str, text: String, name: &str) -> Option<Planted> {
    Some(Planted { path: path.to_owned(), text, name: name.to_owned() })
}

fn named(name: &str, planted: Option<Planted>) -> Option<Planted> {
    Some(Planted { name: name.to_owned(), ..planted? })
}
