//! What seal version 1 hashes: a document's words and lines of code.

use std::ops::Range;

use crate::document::{
    Status, bookkeeping,
    front_matter::Entry,
    structure::STATUS_BADGE,
    {
        blocks::{Block, Markdown, Word, Zone},
        structure::BlockKind,
    },
};

pub(super) fn content(markdown: &Markdown) -> Vec<u8> {
    let mut content = Content::default();
    markdown.front_matter.entries.iter().for_each(|entry| content.push_entry(entry));
    markdown.blocks.iter().for_each(|block| content.push_block(block));
    content.0.into_bytes()
}

/// The words, one to a line.
#[derive(Default)]
struct Content(String);

impl Content {
    fn push_entry(&mut self, entry: &Entry) {
        if matches!(&*entry.key, "status" | "superseded_by" | "supersedes" | "replaces") {
            return;
        }
        let is_status_tag = |value: &str| entry.key == "tags" && Status::of_word(value).is_some();
        let values: Vec<_> = entry.values.iter().filter(|value| !is_status_tag(value)).collect();
        if !values.is_empty() {
            self.push(&entry.key);
            values.iter().flat_map(|value| value.split_whitespace()).for_each(|it| self.push(it));
        }
    }

    fn push_block(&mut self, block: &Block) {
        if block.zone == Zone::Status && matches!(block.kind, BlockKind::Heading(_)) {
            return;
        }
        let mut start = 0;
        for run in bookkeeping::runs(block) {
            self.push_words(&block.words, start..run.words.start);
            start = run.words.end;
        }
        self.push_words(&block.words, start..block.words.len());
    }

    fn push_words(&mut self, words: &[Word], range: Range<usize>) {
        for at in range {
            match &words[at].target {
                None => self.push(&words[at].text),
                Some(target) if target.contains(STATUS_BADGE) => {}
                Some(target) => {
                    self.push(&words[at].text);
                    if words.get(at + 1).is_none_or(|next| next.target != words[at].target) {
                        self.push(target);
                    }
                }
            }
        }
    }

    fn push(&mut self, word: &str) {
        // Chinese and Japanese wrap between any two characters, with no space to mark the place.
        let is_unspaced = |c: char| matches!(c, '\u{2e80}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}');
        let continues = word.starts_with(is_unspaced) && self.0.ends_with(is_unspaced);
        if !self.0.is_empty() && !continues {
            self.0.push('\n');
        }
        self.0.push_str(word);
    }
}
