//! What a Markdown document says besides its words: nesting, cells, emphasis, targets and code.
//!
//! Seal version 2 hashes the names given here, so they never change.

use std::{collections::BTreeSet, mem, ops::Range};

use pulldown_cmark::{CodeBlockKind, Event, LinkType, RefDefs, Tag, TagEnd};

pub(super) const CELL: &str = "cell";
pub(super) const STATUS_BADGE: &str = "/badge/status-";

#[derive(Default)]
pub(super) struct Structure {
    pub(super) parts: Vec<Part>,
    has_other_bullets: bool,
}

pub(super) enum Part {
    Open(Container),
    Close,
    Leaf(Leaf),
}

pub(super) enum Container {
    Quote,
    Bullet {
        is_plus: bool,
    },
    /// An item of a list that starts at this number.
    Numbered(u64),
    Footnote(String),
}

/// A block that holds no other.
pub(super) struct Leaf {
    pub(super) kind: BlockKind,
    /// Its place among the blocks of words, if it has words.
    pub(super) block: Option<usize>,
    pub(super) marks: Vec<Mark>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockKind {
    Heading(u8),
    /// A paragraph, or the text of a list item.
    Prose,
    Row,
    /// Each line of a code block is one word.
    Code,
    Html,
}

pub(super) struct Mark {
    pub(super) at: Position,
    pub(super) name: String,
}

/// A place among a block's words.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub(super) word: usize,
    pub(super) offset: usize,
}

impl Structure {
    pub(super) fn name_of(&self, container: &Container) -> String {
        match container {
            Container::Quote => "quote".to_owned(),
            // Beside `-`, a `+` tells an advantage from a drawback. Alone, it is a style.
            Container::Bullet { is_plus: true } if self.has_other_bullets => "item +".to_owned(),
            Container::Bullet { .. } => "item".to_owned(),
            Container::Numbered(start) => format!("item {start}"),
            Container::Footnote(label) => format!("footnote {label}"),
        }
    }
}

#[derive(Default)]
pub(super) struct StructureReader {
    structure: Structure,
    marks: Vec<Mark>,
    /// The first number of each open list.
    lists: Vec<Option<u64>>,
    /// The mark that ends each open link or image.
    links: Vec<Option<String>>,
    used_targets: BTreeSet<String>,
    last_cell_end: usize,
}

impl StructureReader {
    /// `words` is where the event's own words start and end, once they have been read.
    pub(super) fn read(
        &mut self,
        event: &Event<'_>,
        source: &str,
        range: Range<usize>,
        words: Range<Position>,
    ) {
        let at = words.end;
        match event {
            Event::Start(tag) => self.start(tag, &source[range], at),
            Event::End(TagEnd::TableCell) => self.last_cell_end = range.end,
            Event::End(tag) => self.end(*tag, at),
            Event::Code(code) => {
                // Spaces in code count, unless a line break has taken their place.
                let is_spaced = *code.as_ref() != collapse(code) && !source[range].contains('\n');
                self.mark(words.start, if is_spaced { format!("` {code}") } else { "`".into() });
                self.mark(at, "/`");
            }
            Event::FootnoteReference(label) => self.mark(at, format!("^{label}")),
            Event::Rule => self.mark(at, "rule"),
            _ => {}
        }
    }

    /// A renderer drops the cells that the header has no column for. A reader of the file does not.
    pub(super) fn read_row_end(&mut self, source: &str, end: usize, at: Position) {
        let excess = source.get(self.last_cell_end..end).unwrap_or_default();
        let excess = excess.trim_matches(|c: char| c == '|' || c.is_whitespace());
        if !excess.is_empty() {
            self.mark(at, format!("excess {}", collapse(excess)));
        }
    }

    /// `raw` is the text of a code or HTML block.
    pub(super) fn end_leaf(&mut self, kind: BlockKind, mut block: Option<usize>, raw: &str) {
        match kind {
            BlockKind::Code => {
                self.mark(Position::default(), exact_lines(raw));
                block = None;
            }
            BlockKind::Html => {
                let pre = raw.find("<pre").zip(raw.rfind("</pre>"));
                if let Some(pre) = pre.and_then(|(start, end)| raw.get(start..end)) {
                    self.mark(Position::default(), exact_lines(pre));
                }
            }
            _ => {}
        }
        if block.is_some() || !self.marks.is_empty() {
            let marks = mem::take(&mut self.marks);
            self.structure.parts.push(Part::Leaf(Leaf { kind, block, marks }));
        }
    }

    /// A line such as `[limit]: 4096` is a link's definition, and gives no event if no link uses it.
    pub(super) fn finish(mut self, definitions: &RefDefs<'_>) -> Structure {
        let unused = definitions.iter().filter(|(_, it)| !self.used_targets.contains(&*it.dest));
        let unused = unused.map(|(label, it)| {
            collapse(&format!("[{label}] {} {}", it.dest, it.title.as_deref().unwrap_or_default()))
        });
        for definition in unused.collect::<BTreeSet<_>>() {
            self.mark(Position::default(), definition);
        }
        self.end_leaf(BlockKind::Prose, None, "");
        self.structure
    }

    fn start(&mut self, tag: &Tag<'_>, source: &str, at: Position) {
        match tag {
            Tag::BlockQuote(_) => self.open(Container::Quote),
            Tag::FootnoteDefinition(label) => self.open(Container::Footnote(label.to_string())),
            Tag::List(start) => self.lists.push(*start),
            Tag::Item => match self.lists.last().copied().flatten() {
                Some(start) => self.open(Container::Numbered(start)),
                None => {
                    let is_plus = source.trim_start().starts_with('+');
                    self.structure.has_other_bullets |= !is_plus;
                    self.open(Container::Bullet { is_plus });
                }
            },
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if !info.is_empty() => {
                self.mark(at, format!("language {}", collapse(info)));
            }
            Tag::TableHead => self.mark(at, "head"),
            Tag::TableCell => self.mark(at, CELL),
            Tag::Emphasis => self.mark(at, "*"),
            Tag::Strong => self.mark(at, "**"),
            Tag::Link { link_type, dest_url, title, .. }
            | Tag::Image { link_type, dest_url, title, .. } => {
                let kind = if matches!(tag, Tag::Link { .. }) { "link" } else { "image" };
                let is_own_text = matches!(link_type, LinkType::Autolink | LinkType::Email);
                let counts = !is_own_text && !dest_url.contains(STATUS_BADGE);
                self.used_targets.insert(dest_url.to_string());
                self.links.push(counts.then(|| collapse(&format!("/{kind} {dest_url} {title}"))));
                if counts {
                    self.mark(at, kind);
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, at: Position) {
        match tag {
            TagEnd::BlockQuote(_) | TagEnd::FootnoteDefinition | TagEnd::Item => {
                self.structure.parts.push(Part::Close);
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Emphasis => self.mark(at, "/*"),
            TagEnd::Strong => self.mark(at, "/**"),
            TagEnd::Link | TagEnd::Image => {
                if let Some(name) = self.links.pop().flatten() {
                    self.mark(at, name);
                }
            }
            _ => {}
        }
    }

    fn open(&mut self, container: Container) {
        self.structure.parts.push(Part::Open(container));
    }

    fn mark(&mut self, at: Position, name: impl Into<String>) {
        self.marks.push(Mark { at, name: name.into() });
    }
}

pub(super) fn exact_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    format!("lines {}", lines.join("\n").trim_matches('\n'))
}

pub(super) fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
