//! Fits lists into a number of characters, and says where the rest can be read.

use super::printable;

pub(super) struct Section {
    pub(super) heading: &'static str,
    /// Most important first.
    pub(super) entries: Vec<String>,
    /// The command that lists them all.
    pub(super) rest: &'static str,
}

/// The sections take turns, so that a long one crowds out no other. Characters are counted as they
/// stand in a JSON string, which is how a hook prints them.
pub(super) fn fit(opening: &str, sections: &[Section], budget: usize) -> String {
    let mut shown = vec![0; sections.len()];
    loop {
        let before = shown.clone();
        for (at, section) in sections.iter().enumerate() {
            if shown[at] < section.entries.len() {
                shown[at] += 1;
                shown[at] -= usize::from(size(&join(opening, sections, &shown)) > budget);
            }
        }
        if shown == before {
            return join(opening, sections, &shown);
        }
    }
}

/// On one line, and cut short after at most `max` characters.
pub(super) fn clipped(text: &str, max: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(max) {
        Some((end, _)) => {
            let between_words = line[..line.ceil_char_boundary(end + 1)]
                .rfind(' ')
                .filter(|&space| space > end / 2);
            format!("{}…", &line[..between_words.unwrap_or(end)])
        }
        None => line,
    }
}

fn join(opening: &str, sections: &[Section], shown: &[usize]) -> String {
    let mut text = opening.to_owned();
    for (Section { heading, entries, rest }, &shown) in sections.iter().zip(shown) {
        if !heading.is_empty() && !entries.is_empty() {
            text += &format!("\n\n{heading}");
        }
        text.extend(entries[..shown].iter().map(|entry| format!("\n- {entry}")));
        if shown < entries.len() {
            text += &format!("\n- {} more: run `{rest}`", entries.len() - shown);
        }
    }
    printable(&text)
}

/// With a closing line end.
fn size(text: &str) -> usize {
    text.chars().count() + text.matches(['\n', '\t', '"', '\\']).count() + 1
}
