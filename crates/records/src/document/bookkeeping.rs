//! Finds the words that record a document's status or succession rather than its meaning.
//!
//! The digest leaves them out, so these rules are part of the seal format. They go by words, never
//! by lines, which rewrapping moves, and a run ends at the first word that could carry meaning.

use std::ops::Range;

use super::{
    Status,
    {
        blocks::{Block, Markdown, Word, Zone, starts_with},
        structure::BlockKind,
    },
};

/// Consecutive bookkeeping words in one block.
pub(super) struct Run {
    pub(super) words: Range<usize>,
    pub(super) parts: Vec<Part>,
    /// It follows a `Status:` label, or stands under a "Status" heading.
    pub(super) is_status: bool,
}

pub(super) enum Part {
    Status(Status),
    /// "Partly", "mostly" and the like.
    Partly,
    SupersededBy(Range<usize>),
    Supersedes(Range<usize>),
}

pub(super) fn runs(block: &Block) -> Vec<Run> {
    let mut runs = Vec::new();
    let starts = match block.zone {
        _ if !block.is_text() => 0,
        // Labels mean nothing there, so a run can only open its block.
        Zone::Body => 1,
        Zone::Preamble | Zone::Status => block.words.len(),
    };
    let mut at = 0;
    while at < starts {
        match run_at(block, at) {
            Some(run) => {
                at = run.words.end;
                runs.push(run);
            }
            None => at += 1,
        }
    }
    runs
}

/// The blocks under the "Status" heading that speaks of the document, and not of an option or a field.
/// That is the first one that is in no other section, or else the only sign of a status.
pub(super) fn status_section(markdown: &Markdown) -> Range<usize> {
    let blocks = &markdown.blocks;
    let level = |block: &Block| match block.kind {
        BlockKind::Heading(level) => Some(level),
        _ => None,
    };
    let is_status = |&at: &usize| blocks[at].zone == Zone::Status && level(&blocks[at]).is_some();
    let headings: Vec<_> = (0..blocks.len()).filter(is_status).collect();
    let is_nested = |at: usize| {
        let above =
            blocks[..at].iter().rfind(|it| level(it).is_some() && level(it) < level(&blocks[at]));
        above.is_some_and(|heading| heading.zone == Zone::Body)
    };
    let has_label =
        |block: &Block| block.zone == Zone::Preamble && runs(block).iter().any(|it| it.is_status);
    let is_only = || {
        headings.len() == 1
            && markdown.front_matter.entry("status").is_none()
            && !blocks.iter().any(has_label)
    };
    let Some(&heading) = headings.iter().find(|&&at| !is_nested(at) || is_only()) else {
        return 0..0;
    };
    let len = blocks[heading + 1..].iter().take_while(|it| level(it).is_none()).count();
    heading + 1..heading + 1 + len
}

fn run_at(block: &Block, at: usize) -> Option<Run> {
    let words = &block.words;
    let is_label =
        |word: &Word| word.text.ends_with(':') || at == 0 && block.kind == BlockKind::Row;
    // In "it answers with status: rejected" the word is no field's name.
    let is_field = words[at].text.starts_with(char::is_uppercase) || is_label(&words[0]);
    if block.zone != Zone::Body && words[at].key() == "status" && is_label(&words[at]) && is_field {
        let mut run = Run { words: at..at + 1, parts: Vec::new(), is_status: true };
        run.extend(words);
        if let [_, value] = &words[..]
            && value.key().chars().all(char::is_alphabetic)
        {
            run.words.end = 2;
        }
        return (run.words.len() > 1).then_some(run);
    }
    let is_status = at == 0 && block.zone == Zone::Status;
    let labelled = succession(&words[at..]).is_some_and(|(_, len)| is_label(&words[at + len - 1]));
    // "Replaced by zeroes" is ordinary prose.
    let is_common_verb = words[at].key().starts_with("replace");
    let opens_block = at == 0 && (is_status || !is_common_verb);
    if !(opens_block || labelled && is_field && block.zone != Zone::Body) {
        return None;
    }
    let mut run = Run { words: at..at, parts: Vec::new(), is_status };
    run.extend(words);
    let names_a_document = |part: &Part| match part {
        Part::SupersededBy(names) | Part::Supersedes(names) => labelled || !names.is_empty(),
        Part::Status(_) | Part::Partly => false,
    };
    let counts =
        if is_status { !run.parts.is_empty() } else { run.parts.iter().any(names_a_document) };
    counts.then_some(run)
}

impl Run {
    /// A front-matter value, read as if it followed a `Status:` label.
    pub(super) fn of_value(words: &[Word]) -> Run {
        let mut run = Run { words: 0..0, parts: Vec::new(), is_status: true };
        run.extend(words);
        run
    }

    fn extend(&mut self, words: &[Word]) {
        while let rest @ [word, ..] = &words[self.words.end..] {
            self.words.end += if let Some((part, len)) = succession(rest) {
                let start = self.words.end + len;
                let count = names(&rest[len - 1], &rest[len..]);
                self.parts.push(part(start..start + count));
                len + count
            } else if let Some((status, len)) = Status::leading(rest) {
                self.parts.push(Part::Status(status));
                len
            } else if let Some(len) = in_part(rest) {
                self.parts.push(Part::Partly);
                len
            } else if word.key().is_empty() || is_date(word) {
                1
            } else if word.key() == "on" && rest.get(1).is_some_and(is_date) {
                2
            } else {
                break;
            };
        }
    }
}

type Succession = fn(Range<usize>) -> Part;

fn succession(words: &[Word]) -> Option<(Succession, usize)> {
    let by = words.get(1).is_some_and(|word| word.key() == "by");
    match words.first()?.key() {
        "superseded" | "superceded" | "superseeded" | "replaced" if by => {
            Some((Part::SupersededBy, 2))
        }
        "superseded-by" | "superseded_by" => Some((Part::SupersededBy, 1)),
        "supersedes" | "supercedes" | "superseeds" | "replaces" => Some((Part::Supersedes, 1)),
        _ => None,
    }
}

fn in_part(words: &[Word]) -> Option<usize> {
    let phrases: [&[&str]; 4] = [&["partly"], &["partially"], &["mostly"], &["in", "part"]];
    phrases.into_iter().find(|phrase| starts_with(words, phrase)).map(<[_]>::len)
}

/// How many of `words` name other documents, after a `verb` such as "Supersedes".
pub(super) fn names(verb: &Word, words: &[Word]) -> usize {
    let is_name = |word: &Word| word.target.is_some() || is_identifier(word.key());
    let is_number = |word: &Word| word.key().parse::<u32>().is_ok();
    let mut count = 0;
    loop {
        count += match &words[count..] {
            [word, ..] if is_name(word) && !is_date(word) => 1,
            [kind, number, ..] if matches!(kind.key(), "adr" | "rfc") && is_number(number) => 2,
            [and, next, ..] if count > 0 && and.key() == "and" && is_name(next) => 1,
            [word, rest @ ..] if count == 0 && (rest.is_empty() || verb.text.ends_with(':')) => {
                usize::from(!word.text.ends_with(':'))
            }
            _ => return count,
        };
        if count == 0 {
            return 0;
        }
    }
}

/// Like `adr-7` or `0007`, but not like `4096`, `8-byte` or `page`.
fn is_identifier(key: &str) -> bool {
    let has_digit = key.contains(|c: char| c.is_ascii_digit());
    has_digit && (key.starts_with('0') || key.contains("adr") || key.contains("rfc"))
}

pub(super) fn is_date(word: &Word) -> bool {
    let digit_or_dash = |(at, byte): (usize, u8)| match at {
        4 | 7 => matches!(byte, b'-' | b'/'),
        _ => byte.is_ascii_digit(),
    };
    word.key().len() == 10 && word.key().bytes().enumerate().all(digit_or_dash)
}
