//! Git's own merge, of lines.

use std::ops::Range;

use keelson_index::{Source, merge_lines};

use crate::Sides;

/// Lines that both sides changed.
pub struct Hunk<'a> {
    /// In their version, from 1.
    pub line: u32,
    pub lines: Sides<Vec<&'a str>>,
}

pub fn conflicting_hunks(texts: Sides<&str>) -> Vec<Hunk<'_>> {
    let lines = texts.map(|text| Vec::from_iter(text.lines()));
    let regions = merge_lines(texts.base, texts.ours, texts.theirs).into_iter();
    let conflicts = regions.filter(|region| region.source == Source::Conflict);
    conflicts
        .map(|region| {
            let line = region.theirs.start + 1;
            let ranges = Sides { base: region.ancestor, ours: region.ours, theirs: region.theirs };
            let lines = lines.as_ref().zip(ranges).map(|(all, range)| slice(all, range).to_vec());
            Hunk { line, lines }
        })
        .collect()
}

/// Nothing if they conflict.
pub(crate) fn merge(texts: Sides<&str>) -> Option<String> {
    if let Some(text) = texts.resolved() {
        return Some(text.to_owned());
    }
    let [ours, theirs] =
        [texts.ours, texts.theirs].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (mut merged, mut kept_from) = (Vec::new(), 0);
    for region in merge_lines(texts.base, texts.ours, texts.theirs) {
        match region.source {
            Source::Ours | Source::Either => {}
            Source::Theirs => {
                merged.extend_from_slice(slice(&ours, kept_from..region.ours.start));
                merged.extend_from_slice(slice(&theirs, region.theirs));
                kept_from = region.ours.end;
            }
            Source::Union | Source::Conflict => return None,
        }
    }
    merged.extend_from_slice(&ours[kept_from as usize..]);
    Some(merged.concat())
}

/// The same, as if each word and each sign stood on a line of its own.
pub(crate) fn merge_words(texts: Sides<&str>) -> Option<String> {
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let spread = |text: &str| {
        let chars = Vec::from_iter(text.chars().map(|it| if it == '\n' { '\0' } else { it }));
        let words = chars.chunk_by(|&a, &b| is_word(a) && is_word(b) || a == ' ' && b == ' ');
        String::from_iter(words.flat_map(|word| word.iter().chain(&['\n'])))
    };
    let merged =
        merge(texts.map(spread).as_strs()).filter(|_| !texts.iter().any(|it| it.contains('\0')))?;
    Some(merged.replace('\n', "").replace('\0', "\n"))
}

fn slice<'l, 'a>(lines: &'l [&'a str], range: Range<u32>) -> &'l [&'a str] {
    &lines[range.start as usize..range.end as usize]
}
