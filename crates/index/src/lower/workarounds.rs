//! Finds the comments in which code says that it works around other code.

use std::ops::Range;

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
    "can't modify",
    "cannot modify",
    "dare not",
    "afraid to",
    "compensate for",
    "compensates for",
    "hack",
];

pub(super) fn find(comments: &[Comment<'_>]) -> Box<[WorkaroundComment]> {
    let mut lowered = String::new();
    let mut workarounds = Vec::new();
    for (at, comment) in comments.iter().enumerate() {
        lowered.clear();
        lowered.push_str(comment.text);
        lowered.make_ascii_lowercase();
        let is_affirmed =
            |phrase| lowered.match_indices(phrase).any(|(at, _)| !lowered[..at].ends_with(" no "));
        if !PHRASES.iter().any(|&phrase| lowered.contains(phrase) && is_affirmed(phrase)) {
            continue;
        }
        // A sentence runs on into the next line.
        let next = comments.get(at + 1).filter(|next| next.line == comment.line + 1);
        let texts = match stated_cause(&lowered) {
            Some(cause) => vec![&comment.text[cause]],
            None => std::iter::once(comment).chain(next).map(|it| it.text).collect(),
        };
        let len = comment.text.lines().next().unwrap_or_default().len() as u32;
        workarounds.push(WorkaroundComment {
            place: Place { line: comment.line, column: comment.column, len },
            names: texts.into_iter().flat_map(names).map(Name::of).collect(),
        });
    }
    workarounds.into()
}

/// In "workaround for X: Y", only X is worked around.
fn stated_cause(lowered: &str) -> Option<Range<usize>> {
    let start = lowered.find("workaround for ")?;
    Some(start..start + lowered[start..].find(": ")?)
}

/// The words that are written as code: quoted, in a path, or with `_` or a hump in them.
fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').enumerate().flat_map(|(at, stretch)| {
        stretch.split_whitespace().flat_map(move |phrase| {
            let is_quoted = at % 2 == 1 || ["::", "()", ".rs"].iter().any(|it| phrase.contains(it));
            let words = phrase.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.filter(move |word| {
                let has_hump = word.chars().skip(1).any(char::is_uppercase)
                    && word.chars().any(char::is_lowercase);
                word.len() > 1 && (is_quoted || has_hump || word.contains('_'))
            })
        })
    })
}
