//! Finds the comments in which code says that it works around other code.

use crate::{Name, Place, WorkaroundComment, syntax::Comment};

/// In lower case.
const PHRASES: &[&str] = &[
    "workaround",
    "work around",
    "work-around",
    "works around",
    "working around",
    "can't change",
    "cannot change",
    "can't touch",
    "cannot touch",
    "don't touch",
    "do not touch",
    "avoid changing",
    "avoid touching",
    "too risky",
    "copied from",
    "doesn't expose",
    "does not expose",
];
/// These are as often said of the code at hand, so no word in lower case is taken for a name.
const WEAK_PHRASES: &[&str] = &["hack", "can't modify", "cannot modify"];

pub(super) fn find(comments: &[Comment<'_>]) -> Box<[WorkaroundComment]> {
    let mut lowered = String::new();
    let mut workarounds = Vec::new();
    for (at, comment) in comments.iter().enumerate() {
        lowered.clear();
        lowered.push_str(comment.text);
        lowered.make_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|&phrase| lowered.contains(phrase));
        let is_plain = says(PHRASES);
        if !is_plain && !says(WEAK_PHRASES) {
            continue;
        }
        // A sentence runs on into the next line.
        let next = comments.get(at + 1).filter(|next| next.line == comment.line + 1);
        let texts = std::iter::once(comment).chain(next).map(|it| it.text);
        let (code, mut prose): (Vec<_>, Vec<(&str, bool)>) =
            texts.flat_map(words).partition(|it| it.1);
        prose.retain(|it| is_plain || it.0.starts_with(char::is_uppercase));
        let names = |words: Vec<(&str, bool)>| words.iter().map(|it| Name::of(it.0)).collect();
        let len = comment.text.lines().next().unwrap_or_default().len() as u32;
        workarounds.push(WorkaroundComment {
            place: Place { line: comment.line, column: comment.column, len },
            code: names(code),
            prose: names(prose),
        });
    }
    workarounds.into()
}

/// Each word, and whether it is written as code: quoted, in a path, or with `_` or a hump in it.
fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split('`').enumerate().flat_map(|(at, stretch)| {
        stretch.split_whitespace().flat_map(move |phrase| {
            let is_quoted = at % 2 == 1 || phrase.contains("::") || phrase.contains("()");
            let words = phrase.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.filter(|word| word.len() > 1).map(move |word| {
                let has_hump = word.chars().skip(1).any(char::is_uppercase)
                    && word.chars().any(char::is_lowercase);
                (word, is_quoted || has_hump || word.contains('_'))
            })
        })
    })
}
