//! What seal version 2 hashes: a document's words, with marks for the structure around them.

use std::ops::Range;

use crate::document::{
    Status,
    bookkeeping::{self, Run, is_date},
    front_matter::{Entry, Node},
    structure::{CELL, Leaf, Mark, Part, STATUS_BADGE},
    {
        blocks::{Markdown, Word, Zone, words_of},
        structure::BlockKind,
    },
};

pub(super) fn content(markdown: &Markdown) -> Vec<u8> {
    let mut content = Content::default();
    for entry in &markdown.front_matter.entries {
        content.push_entry(entry);
    }
    // A container counts only once something in it does.
    let mut unopened = Vec::new();
    let section = bookkeeping::status_section(markdown);
    for part in &markdown.structure.parts {
        match part {
            Part::Open(container) => unopened.push(markdown.structure.name_of(container)),
            Part::Close if unopened.pop().is_some() => {}
            Part::Close => content.mark("end"),
            Part::Leaf(leaf) => {
                let block = leaf.block.map(|at| &markdown.blocks[at]);
                let is_kept =
                    leaf.block.map(|at| kept_words(markdown, at, &section)).unwrap_or_default();
                if block.is_some() && !is_kept.contains(&true) {
                    continue;
                }
                for container in unopened.drain(..) {
                    content.mark(&container);
                }
                content.push_leaf(leaf, block.map_or(&[], |it| &it.words), &is_kept);
            }
        }
    }
    content.bytes
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    /// The last character of the last word, in this block or value.
    last: Option<char>,
}

impl Content {
    fn push_entry(&mut self, entry: &Entry) {
        let mut nodes: Vec<&Node> = entry.nodes.iter().collect();
        match entry.key.as_str() {
            "superseded_by" | "supersedes" | "replaces" => return,
            "status" => return self.push_status(entry),
            "tags" => {
                nodes.retain(|it| matches!(it, Node::Text(tag) if Status::of_word(tag).is_none()));
            }
            _ => {}
        }
        if nodes.is_empty() {
            return;
        }
        self.mark(&format!("key {}", entry.key));
        for node in nodes {
            match node {
                Node::Text(text) => self.push_value(text.split_whitespace()),
                Node::Mark(mark) => self.mark(mark),
            }
        }
    }

    /// What follows the status itself, as in `accepted for pages of 4 KiB`.
    fn push_status(&mut self, entry: &Entry) {
        let words = words_of(&entry.values.join(" "), entry.line);
        let rest = &words[Run::of_value(&words).words.end..];
        if words.len() > 1 && !rest.is_empty() {
            self.mark("key status");
            self.push_value(rest.iter().map(|word| word.text.as_str()));
        }
    }

    fn push_value<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        self.begin("value");
        for word in words {
            self.push_word(word, &[]);
        }
    }

    fn push_leaf(&mut self, leaf: &Leaf, words: &[Word], is_kept: &[bool]) {
        self.begin(&match leaf.kind {
            BlockKind::Heading(level) => format!("heading {level}"),
            BlockKind::Prose => "text".to_owned(),
            BlockKind::Row => "row".to_owned(),
            BlockKind::Code => "code".to_owned(),
            BlockKind::Html => "html".to_owned(),
        });
        let mut marks = &leaf.marks[..];
        for (at, word) in words.iter().enumerate() {
            let own;
            (own, marks) = marks.split_at(marks.partition_point(|mark| mark.at.word <= at));
            if is_kept[at] {
                self.push_word(&word.text, own);
            } else {
                for cell in own.iter().filter(|mark| mark.name == CELL) {
                    self.mark(&cell.name);
                }
            }
        }
        for mark in marks {
            self.mark(&mark.name);
        }
    }

    fn push_word(&mut self, word: &str, marks: &[Mark]) {
        if self.last.is_some_and(|last| !is_unspaced(last)) && !word.starts_with(is_unspaced) {
            self.bytes.push(b' ');
        }
        self.last = word.chars().next_back();
        let mut start = 0;
        for mark in marks {
            self.bytes.extend(&word.as_bytes()[start..mark.at.offset]);
            self.mark(&mark.name);
            start = mark.at.offset;
        }
        self.bytes.extend(&word.as_bytes()[start..]);
    }

    fn begin(&mut self, name: &str) {
        self.mark(name);
        self.last = None;
    }

    /// Neither byte occurs in UTF-8, so no text can pass for a mark.
    fn mark(&mut self, name: &str) {
        self.bytes.push(0xFF);
        self.bytes.extend(name.as_bytes());
        self.bytes.push(0xFE);
    }
}

/// For each word, whether it says more than the document's status or succession.
fn kept_words(markdown: &Markdown, at: usize, status_section: &Range<usize>) -> Vec<bool> {
    let block = &markdown.blocks[at];
    let is_status_heading =
        block.zone == Zone::Status && matches!(block.kind, BlockKind::Heading(_));
    let is_badge = |word: &Word| word.target.as_ref().is_some_and(|it| it.contains(STATUS_BADGE));
    let mut is_kept: Vec<_> =
        block.words.iter().map(|word| !is_status_heading && !is_badge(word)).collect();
    for run in bookkeeping::runs(block) {
        let value = &block.words[run.words.start + 1..run.words.end];
        let is_empty =
            block.kind == BlockKind::Row || value.iter().all(|it| is_symbol(it) || is_date(it));
        let names_a_document = run.parts.iter().any(|part| {
            matches!(part, bookkeeping::Part::Supersedes(_) | bookkeeping::Part::SupersededBy(_))
        });
        // Later in its section, "Rejected" may start a sentence. In another section it is data.
        let is_own_status = status_section.contains(&at)
            && (at == status_section.start || run.words.len() == block.words.len());
        if run.parts.is_empty() && is_empty
            || block.zone == Zone::Status && !is_own_status && !names_a_document
        {
            continue;
        }
        for at in run.words.clone() {
            let word = &block.words[at];
            let leads_on = at + 1 == run.words.end && at + 1 < block.words.len();
            let compares = leads_on && word.text.contains(['<', '>', '=', '≠', '≤', '≥']);
            // In a table, a tick beside the label's cell and the value's cell is data.
            is_kept[at] = is_symbol(word) && (compares || word.cell > 2);
        }
    }
    is_kept
}

fn is_symbol(word: &Word) -> bool {
    word.key().is_empty()
}

/// Thai, Lao, Khmer, Chinese and Japanese wrap with no space to mark the place.
fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{e00}'..='\u{eff}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{2e80}'..='\u{9fff}'
            | '\u{ff00}'..='\u{ffef}'
            | '\u{20000}'..='\u{3ffff}'
    )
}
