//! Finds the examples in `///` and `//!` comments that rustdoc compiles.

use std::collections::BTreeMap;

use memchr::memmem::Finder;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::syntax::{Comment, Source};

/// A file of nothing but the examples, each as a `const _`, with every token where `source` has it.
pub(crate) fn extract(source: &Source<'_>) -> Option<String> {
    let docs: Vec<_> = source.comments.iter().filter(|it| content(it).is_some()).collect();
    let marks = ["```", "~~~", "     "].map(Finder::new);
    let mut lines = BTreeMap::<u32, String>::new();
    for comment in docs.chunk_by(|a, b| a.line + 1 == b.line && a.text[..3] == b.text[..3]) {
        if comment.iter().any(|it| marks.iter().any(|mark| mark.find(it.text.as_bytes()).is_some()))
        {
            add_examples(comment, &mut lines);
        }
    }
    let (&last, _) = lines.last_key_value()?;
    Some((0..=last).flat_map(|at| [lines.get(&at).map_or("", String::as_str), "\n"]).collect())
}

fn add_examples(comment: &[&Comment<'_>], lines: &mut BTreeMap<u32, String>) {
    let texts = || comment.iter().filter_map(|it| content(it));
    let indents = texts()
        .filter(|it| !it.trim().is_empty())
        .map(|it| it.len() - it.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or_default();
    let (mut markdown, mut starts) = (String::new(), Vec::new());
    for text in texts() {
        starts.push(markdown.len());
        markdown.extend([text.get(indent..).unwrap_or_default(), "\n"]);
    }

    let mut code = None;
    for (event, range) in Parser::new(&markdown).into_offset_iter() {
        match (event, &mut code) {
            (Event::Start(Tag::CodeBlock(kind)), _) => code = is_compiled(&kind).then(Vec::new),
            (Event::Text(_), Some(code)) => {
                let mut offset = range.start;
                for piece in markdown[range].split_inclusive('\n') {
                    let at = starts.partition_point(|&start| start <= offset) - 1;
                    let column =
                        comment[at].column as usize + "///".len() + indent + offset - starts[at];
                    code.push((comment[at].line, " ".repeat(column) + &unhidden(piece.trim_end())));
                    offset += piece.len();
                }
            }
            (Event::End(TagEnd::CodeBlock), Some(found)) => {
                if let Some(((first @ 1.., _), (last, _))) = found.first().zip(found.last()) {
                    lines.entry(first - 1).or_default().push_str("const _: () = {");
                    lines.entry(last + 1).or_default().push_str("};");
                    lines.extend(found.drain(..));
                }
                code = None;
            }
            _ => {}
        }
    }
}

fn content<'a>(comment: &Comment<'a>) -> Option<&'a str> {
    comment
        .text
        .strip_prefix("//!")
        .or(comment.text.strip_prefix("///").filter(|it| !it.starts_with('/')))
}

/// Rustdoc takes a block with any word that it does not know for another language.
fn is_compiled(kind: &CodeBlockKind<'_>) -> bool {
    let CodeBlockKind::Fenced(info) = kind else { return true };
    let words = || info.split([',', ' ', '\t']).filter(|it| !it.is_empty());
    let is_known = |word: &str| {
        matches!(word, "no_run" | "should_panic" | "test_harness" | "standalone_crate")
            || word.starts_with("edition")
            || word.starts_with("ignore-")
    };
    !words().any(|it| matches!(it, "ignore" | "compile_fail"))
        && (words().any(|it| it == "rust") || words().all(is_known))
}

/// A line that starts with `# ` is compiled, though not shown.
fn unhidden(line: &str) -> String {
    let text = line.trim_start();
    if text == "#" || text.starts_with("# ") || text.starts_with("##") {
        line.replacen('#', " ", 1)
    } else {
        line.to_owned()
    }
}
