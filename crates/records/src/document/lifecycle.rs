//! A document's status and succession, wherever its author chose to write them.
//!
//! Reading a live document as retired would fail someone's build, so an unclear one is live.

use super::{
    Status,
    bookkeeping::{self, Part, Run},
    front_matter::FrontMatter,
    {
        blocks::{Block, Markdown, Word, Zone, join, words_of},
        structure::BlockKind,
    },
};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lifecycle {
    pub status: Status,
    pub place: Option<StatusPlace>,
    pub successors: Vec<Reference>,
    pub predecessors: Vec<Reference>,
}

/// The line, from 0, that an edit of the status has to touch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StatusPlace {
    /// `status:` in the front matter.
    FrontMatter(u32),
    /// `Status:` in prose or in a list, or a table row.
    Label(u32),
    /// The value under a "Status" heading.
    Section(u32),
}

/// How one document names another: as a link, or by id or number.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    pub text: String,
    pub target: Option<String>,
}

impl Reference {
    /// The id that it spells out, or else its text.
    pub fn name(&self) -> &str {
        let path = self.target.as_deref().unwrap_or(&self.text);
        let Some(path) = path.split('#').next().and_then(|path| path.strip_suffix(".md")) else {
            return &self.text;
        };
        let is_generic = |stem: &&str| crate::document::stands_for_its_folder(stem);
        path.rsplit('/').find(|stem| !is_generic(stem)).unwrap_or(&self.text)
    }
}

impl Lifecycle {
    pub(super) fn read(markdown: &Markdown) -> Lifecycle {
        let mut lifecycle = Lifecycle::default();
        lifecycle.read_front_matter(&markdown.front_matter);
        let section = bookkeeping::status_section(markdown);
        let blocks = markdown.blocks.iter().enumerate();
        for (_, block) in blocks.filter(|(at, it)| it.zone != Zone::Status || section.contains(at))
        {
            for run in bookkeeping::runs(block) {
                lifecycle.read_run(block, &run);
            }
        }
        if lifecycle.status == Status::None {
            lifecycle.status = hinted_status(markdown).unwrap_or_default();
        }
        // Past the first section, "this proposal" is one of the options.
        let sections = if lifecycle.status == Status::None { 1 } else { 0 };
        let mut headings = 0;
        let is_near_top = |block: &&Block| {
            let is_heading = matches!(block.kind, BlockKind::Heading(_));
            headings += usize::from(is_heading && block.zone == Zone::Body);
            headings <= sections
        };
        for block in markdown.blocks.iter().take_while(is_near_top).take(12) {
            lifecycle.read_notice(block);
        }
        if !lifecycle.successors.is_empty() && !lifecycle.status.is_retired() {
            lifecycle.status = Status::Superseded;
        }
        lifecycle
    }

    fn read_front_matter(&mut self, front_matter: &FrontMatter) {
        if let Some(entry) = front_matter.entry("status") {
            let words = words_of(&entry.values.join(" "), entry.line);
            self.place = Some(StatusPlace::FrontMatter(entry.line));
            self.status = self.read_parts(&words, &Run::of_value(&words)).unwrap_or_default();
        }
        let named =
            |key| front_matter.values(key).flat_map(|value| references(&words_of(value, 0)));
        self.successors.extend(named("superseded_by"));
        self.predecessors.extend(named("supersedes").chain(named("replaces")));
        let links: Vec<&str> = front_matter.values("links").collect();
        for link in links.windows(4) {
            if let ["target", target, "kind", kind] | ["kind", kind, "target", target] = link {
                let reference = Reference { text: (*target).to_owned(), target: None };
                match &*kind.to_lowercase().replace(['-', '_', ' '], "") {
                    "supersedes" => self.predecessors.push(reference),
                    "supersededby" => self.successors.push(reference),
                    _ => {}
                }
            }
        }
    }

    fn read_run(&mut self, block: &Block, run: &Run) {
        let first = &block.words[run.words.start];
        let is_section = run.is_status && first.key() != "status";
        // Far down a document, "Superseded by" speaks of a section or of an option.
        if block.zone == Zone::Body {
            let earlier = run.parts.iter().filter_map(|part| match part {
                Part::Supersedes(names) => Some(references(&block.words[names.clone()])),
                _ => None,
            });
            if !run.parts.iter().any(|part| matches!(part, Part::Partly)) {
                self.predecessors.extend(earlier.flatten());
            }
            return;
        }
        let status = self.read_parts(&block.words, run);
        // A section may list its history, where the last entry holds.
        let continues = is_section && matches!(self.place, Some(StatusPlace::Section(_)));
        if let Some(status) = status
            && run.is_status
            && (continues || self.status == Status::None)
        {
            self.status = status;
            let place = if is_section { StatusPlace::Section } else { StatusPlace::Label };
            self.place = Some(place(first.line));
        }
    }

    /// Notes the documents that `run` names, and returns the status that it ends on.
    fn read_parts(&mut self, words: &[Word], run: &Run) -> Option<Status> {
        let (own, after) = (&words[run.words.clone()], &words[run.words.end..]);
        if is_unfilled(own) {
            return None;
        }
        let in_part = run.parts.iter().any(|part| matches!(part, Part::Partly))
            || after.iter().take(4).any(|word| is_partial(word) && word.line == own[0].line);
        let mut status = None;
        for part in &run.parts {
            match part {
                Part::Partly => {}
                Part::Supersedes(_) if in_part => {}
                Part::Supersedes(names) => {
                    self.predecessors.extend(references(&words[names.clone()]))
                }
                Part::SupersededBy(_) if in_part => status = status.or(Some(Status::Accepted)),
                Part::SupersededBy(names) => {
                    let named = references(&words[names.clone()]);
                    // Templates leave "Superseded by: N/A" in live documents.
                    if !named.is_empty() || names.is_empty() && !after.is_empty() && run.is_status {
                        status = Some(Status::Superseded);
                    }
                    self.successors.extend(named);
                }
                Part::Status(word) if word.is_retired() && in_part => {
                    status = status.or(Some(Status::Accepted));
                }
                Part::Status(word) if word.is_retired() && starts_a_sentence(own, after) => {}
                // In "Accepted, pending review" and "Accepted RFC" the first word holds.
                Part::Status(Status::Proposed) if status.is_some() => {}
                Part::Status(word) => status = Some(*word),
            }
        }
        status
    }

    /// "This RFC was superseded by …" or "… was approved, but later withdrawn", near the top.
    fn read_notice(&mut self, block: &Block) {
        const SELF: &[&str] = &["adr", "rfc", "decision", "document", "proposal", "record"];
        const GLUE: &[&str] = &[
            "is",
            "was",
            "has",
            "been",
            "now",
            "later",
            "since",
            "subsequently",
            "previously",
            "originally",
            "approved",
            "accepted",
            "but",
            "and",
            "then",
        ];
        let words = &block.words;
        // Later in a paragraph, "this RFC" may be one that the sentence before has cited.
        let is_lead_in = |word: &&Word| {
            word.text.ends_with(':') || matches!(word.key(), "" | "in" | "short" | "note")
        };
        let subject = words.iter().take_while(is_lead_in).count();
        let [this, noun, ..] = &words[subject..] else { return };
        if block.kind == BlockKind::Code || this.key() != "this" || !SELF.contains(&noun.key()) {
            return;
        }
        let glue = words[subject + 2..]
            .iter()
            .take_while(|it| GLUE.contains(&it.key()))
            .collect::<Vec<_>>();
        let is_passive = glue.iter().any(|word| matches!(word.key(), "is" | "was" | "been"));
        let verdict = &words[subject + 2 + glue.len()..];
        let Some((status, _)) = Status::leading(verdict).filter(|(it, _)| it.is_retired()) else {
            return;
        };
        if !is_passive || verdict.iter().take(8).any(is_partial) {
            return;
        }
        if !self.status.is_retired() {
            self.status = status;
        }
        if let [_, by, rest @ ..] = verdict
            && by.key() == "by"
            && status == Status::Superseded
        {
            self.successors.extend(references(&rest[..bookkeeping::names(by, rest)]));
        }
    }
}

/// Weaker signs, which count only where no status is written out: a tag, the title, a badge.
fn hinted_status(markdown: &Markdown) -> Option<Status> {
    let front_matter = &markdown.front_matter;
    let heading = markdown.blocks.iter().find(|block| block.kind == BlockKind::Heading(1));
    let titles = front_matter.values("title").map(str::to_owned).chain(heading.map(Block::text));
    let in_title = titles.into_iter().find_map(|title| {
        title.split('[').skip(1).find_map(|rest| Status::of_word(rest.split_once(']')?.0))
    });
    let mut urls = markdown.preamble().flat_map(|it| &it.words).filter_map(|it| it.target.as_ref());
    let in_badge = || {
        urls.find_map(|url| Status::of_word(url.split_once("/badge/status-")?.1.split('-').next()?))
    };
    let in_tags = || {
        let statuses = front_matter.values("tags").filter_map(Status::of_word);
        statuses.min_by_key(|status| status.is_retired())
    };
    in_title.or_else(in_tags).or_else(in_badge)
}

/// `{Deprecated|Proposed}` and `Draft / Accepted / Rejected` are a template's choices.
fn is_unfilled(words: &[Word]) -> bool {
    let choices = (0..words.len()).filter(|&at| Status::leading(&words[at..]).is_some()).count();
    let is_separator = |word: &Word| matches!(&*word.text, "|" | "/") || word.text.starts_with('{');
    choices > 1 && words.iter().any(is_separator) || choices > 3
}

/// "Deprecated functions stay until 2.0" is prose, while "Deprecated since 2.0" is a status.
fn starts_a_sentence(own: &[Word], after: &[Word]) -> bool {
    const CONNECTORS: &[&str] =
        &["after", "as", "because", "by", "due", "for", "in", "on", "per", "see", "since", "with"];
    let (Some(last), Some(next)) = (own.last(), after.first()) else { return false };
    own[0].key() != "status"
        && last.line == next.line
        && last.text.ends_with(char::is_alphabetic)
        && next.text.starts_with(char::is_alphabetic)
        && next.target.is_none()
        && !CONNECTORS.contains(&next.key())
}

fn is_partial(word: &Word) -> bool {
    matches!(word.key(), "part" | "parts" | "partly" | "partial" | "partially" | "mostly")
}

fn references(words: &[Word]) -> Vec<Reference> {
    let same_reference = |a: &Word, b: &Word| match (&a.target, &b.target) {
        (None, None) => matches!(a.key(), "adr" | "rfc"),
        (a, b) => a == b,
    };
    let is_placeholder = |word: &Word| {
        matches!(word.key(), "" | "and" | "n/a" | "na" | "none" | "nothing" | "tbd" | "null")
            || word.key().contains("xxx")
            || word.key().contains("nnn")
            || word.text.starts_with(['{', '<'])
    };
    let groups = words.chunk_by(same_reference).filter(|group| !group.iter().all(is_placeholder));
    groups
        .map(|group| Reference {
            text: join(group).trim_matches(|c: char| !c.is_alphanumeric()).to_owned(),
            target: group[0].target.as_deref().map(str::to_owned),
        })
        .collect()
}
