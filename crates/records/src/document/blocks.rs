//! Markdown as a flat list of blocks of words, free of wrapping, markers and emphasis.

use std::{cell::OnceCell, rc::Rc};

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{
    SealVersion,
    front_matter::FrontMatter,
    structure::{BlockKind, Position, Structure, StructureReader},
};

#[derive(Default)]
pub(super) struct Markdown {
    pub(super) front_matter: FrontMatter,
    pub(super) blocks: Vec<Block>,
    pub(super) structure: Structure,
    /// The comments that claim to be seals, in order.
    pub(super) seals: Vec<String>,
}

pub(super) struct Block {
    pub(super) kind: BlockKind,
    pub(super) zone: Zone,
    pub(super) words: Vec<Word>,
    pub(super) line: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    /// Up to the first heading after the title, and under a heading called "Metadata".
    Preamble,
    /// A heading called "Status", and what stands under it.
    Status,
    Body,
}

pub(super) struct Word {
    pub(super) text: String,
    /// Few words are ever asked for theirs, and the macro runs this code unoptimised.
    key: OnceCell<String>,
    /// Where it leads, if it is part of a link.
    pub(super) target: Option<Rc<str>>,
    /// In a table's row, its cell's number from 1.
    pub(super) cell: u32,
    pub(super) line: u32,
}

impl Markdown {
    pub(super) fn parse(text: &str, version: SealVersion) -> Markdown {
        let (front_matter, body_start) = FrontMatter::split(text);
        let mut reader = Reader {
            markdown: Markdown { front_matter, ..Markdown::default() },
            block: Block { kind: BlockKind::Prose, zone: Zone::Preamble, words: vec![], line: 0 },
            structure: StructureReader::default(),
            target: None,
            cell: 0,
            raw: String::new(),
            word_is_open: false,
            has_title: false,
            line: 0,
        };
        let mut lines = Lines::of(text);
        let options = match version {
            SealVersion::V1 => Options::ENABLE_TABLES,
            SealVersion::V2 => Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES,
        };
        let body = &text[body_start..];
        let mut events = Parser::new_ext(body, options).into_offset_iter();
        for (event, range) in &mut events {
            reader.line = lines.at(body_start + range.start);
            let start = reader.position();
            if event == Event::End(TagEnd::TableRow) {
                reader.structure.read_row_end(body, range.end, start);
            }
            reader.read(&event);
            reader.structure.read(&event, body, range, start..reader.position());
        }
        let structure = reader.structure.finish(events.reference_definitions());
        Markdown { structure, ..reader.markdown }
    }

    pub(super) fn preamble(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| block.zone != Zone::Body && block.is_text())
    }
}

impl Block {
    pub(super) fn is_text(&self) -> bool {
        matches!(self.kind, BlockKind::Prose | BlockKind::Row)
    }

    pub(super) fn text(&self) -> String {
        join(&self.words)
    }

    /// The rest of the line that starts with `Label:`.
    pub(super) fn value_of(&self, label: &[&str]) -> Option<String> {
        self.words.chunk_by(|a, b| a.line == b.line).find_map(|line| {
            let (head, value) = line.split_at_checked(label.len())?;
            let labelled = self.kind == BlockKind::Row || head.last()?.text.ends_with(':');
            (labelled && starts_with(head, label)).then(|| join(value))
        })
    }
}

impl Word {
    /// In lower case, without the punctuation around it.
    pub(super) fn key(&self) -> &str {
        let bare = || self.text.trim_matches(|c: char| !c.is_alphanumeric());
        self.key.get_or_init(|| bare().to_lowercase())
    }
}

pub(super) fn starts_with(words: &[Word], phrase: &[&str]) -> bool {
    words.len() >= phrase.len() && words.iter().zip(phrase).all(|(word, key)| word.key() == *key)
}

pub(super) fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// A front-matter value, in the form that the readers of prose take.
pub(super) fn words_of(text: &str, line: u32) -> Vec<Word> {
    let blocks = Markdown::parse(text, SealVersion::V2).blocks.into_iter();
    blocks.flat_map(|block| block.words).map(|word| Word { line, ..word }).collect()
}

/// Finds the line of an offset. Most are on the same line as the one before.
struct Lines {
    ends: Vec<usize>,
    current: usize,
}

impl Lines {
    fn of(text: &str) -> Lines {
        Lines { ends: text.match_indices('\n').map(|(at, _)| at).collect(), current: 0 }
    }

    fn at(&mut self, offset: usize) -> u32 {
        let ends = &self.ends[..];
        let is_past_start = self.current == 0 || ends[self.current - 1] < offset;
        if !is_past_start || self.current < ends.len() && ends[self.current] < offset {
            self.current = ends.partition_point(|&end| end < offset);
        }
        self.current as u32
    }
}

struct Reader {
    markdown: Markdown,
    block: Block,
    structure: StructureReader,
    target: Option<Rc<str>>,
    cell: u32,
    /// The text of the code or HTML block being read.
    raw: String,
    /// The next text continues the last word, as in `**Status**:`.
    word_is_open: bool,
    has_title: bool,
    line: u32,
}

impl Reader {
    fn read(&mut self, event: &Event<'_>) {
        match event {
            Event::Start(Tag::Emphasis | Tag::Strong)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong) => {}
            Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. }) => {}
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                self.target = Some(dest_url.as_ref().into());
            }
            Event::End(TagEnd::Link | TagEnd::Image) => self.target = None,
            Event::Start(Tag::TableCell) => self.cell += 1,
            Event::End(TagEnd::TableCell) | Event::SoftBreak | Event::HardBreak => {
                self.word_is_open = false;
            }
            Event::Start(Tag::Heading { level, .. }) => {
                self.begin(BlockKind::Heading(*level as u8))
            }
            Event::Start(Tag::TableHead | Tag::TableRow) => self.begin(BlockKind::Row),
            Event::Start(Tag::CodeBlock(_)) => self.begin(BlockKind::Code),
            Event::Start(Tag::HtmlBlock) => self.begin(BlockKind::Html),
            Event::Start(_) | Event::End(_) => self.begin(BlockKind::Prose),
            Event::Text(text) | Event::Html(text)
                if matches!(self.block.kind, BlockKind::Code | BlockKind::Html) =>
            {
                self.raw.push_str(text);
            }
            Event::Text(text) | Event::Code(text) => self.push_words(text),
            Event::InlineHtml(html) => self.push_html(html),
            _ => {}
        }
    }

    fn position(&self) -> Position {
        let words = &self.block.words;
        match words.last() {
            Some(last) if self.word_is_open => {
                Position { word: words.len() - 1, offset: last.text.len() }
            }
            _ => Position { word: words.len(), offset: 0 },
        }
    }

    fn begin(&mut self, kind: BlockKind) {
        let raw = std::mem::take(&mut self.raw);
        match self.block.kind {
            BlockKind::Code => {
                let lines = raw.lines().map(str::trim_end).filter(|line| !line.is_empty());
                lines.for_each(|line| self.push_word(line));
            }
            BlockKind::Html => self.push_html(&raw),
            _ => {}
        }
        if let BlockKind::Heading(level) = self.block.kind {
            self.block.zone = self.zone_under_heading(level);
        }
        let next = Block { kind, zone: self.block.zone, words: Vec::new(), line: self.line };
        let block = std::mem::replace(&mut self.block, next);
        let place = (!block.words.is_empty()).then_some(self.markdown.blocks.len());
        self.structure.end_leaf(block.kind, place, &raw);
        if place.is_some() {
            self.markdown.blocks.push(block);
        }
        (self.word_is_open, self.cell) = (false, 0);
    }

    fn zone_under_heading(&mut self, level: u8) -> Zone {
        let may_be_title = level == 1 || self.markdown.blocks.is_empty();
        let is_title = may_be_title && !self.has_title && self.block.zone == Zone::Preamble;
        let has_letters = |word: &&Word| word.key().contains(char::is_alphabetic);
        let name: Vec<_> = self.block.words.iter().filter(has_letters).map(|it| it.key()).collect();
        match name[..] {
            ["status"] | ["decision", "status"] => Zone::Status,
            ["metadata"] => Zone::Preamble,
            _ if is_title => {
                self.has_title = true;
                Zone::Preamble
            }
            _ => Zone::Body,
        }
    }

    fn push_html(&mut self, mut html: &str) {
        while let Some((before, comment, after)) = split_comment(html) {
            self.push_words(before);
            self.markdown.seals.push(comment.to_owned());
            html = after;
        }
        self.push_words(html);
    }

    fn push_words(&mut self, text: &str) {
        for (nth, piece) in text.split(char::is_whitespace).enumerate() {
            self.word_is_open &= nth == 0;
            match self.block.words.last_mut() {
                _ if piece.is_empty() => continue,
                Some(word) if self.word_is_open => {
                    word.text.push_str(piece);
                    word.target = word.target.take().or_else(|| self.target.clone());
                }
                _ => self.push_word(piece),
            }
            self.word_is_open = true;
        }
    }

    fn push_word(&mut self, text: &str) {
        let (text, target) = (text.to_owned(), self.target.clone());
        let (cell, line) = (self.cell, self.line);
        self.block.words.push(Word { text, key: OnceCell::new(), target, cell, line });
    }
}

/// Splits `html` around its first comment that claims to be a seal.
fn split_comment(html: &str) -> Option<(&str, &str, &str)> {
    html.match_indices("<!--").find_map(|(start, opening)| {
        let rest = &html[start + opening.len()..];
        let version = rest.trim_start().strip_prefix("keelson")?.trim_start().strip_prefix('v')?;
        version.chars().next().filter(char::is_ascii_digit)?;
        let (comment, after) = rest.split_once("-->").unwrap_or((rest, ""));
        Some((&html[..start], comment, after))
    })
}
