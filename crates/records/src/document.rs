//! A decision document, reduced to what links and planners depend on.

mod blocks;
mod bookkeeping;
mod digest;
pub(crate) mod front_matter;
mod lifecycle;
mod seal;
mod status;
mod structure;
mod version;

use std::{borrow::Cow, fmt};

use unicode_normalization::UnicodeNormalization;

use self::{blocks::Markdown, structure::BlockKind};
pub use self::{
    digest::Digest,
    lifecycle::{Lifecycle, Reference, StatusPlace},
    seal::{Seal, SealError, SealKind},
    status::Status,
    version::SealVersion,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Document {
    pub title: Option<String>,
    pub lifecycle: Lifecycle,
    /// The questions that it settles, from `decides:`, in lower case.
    pub decides: Vec<String>,
    pub headings: Vec<Heading>,
    pub seals: Vec<Seal>,
    /// The first seal that could not be read.
    pub seal_error: Option<SealError>,
    /// The digest of the text as it stands now, in the version of the next seal.
    pub digest: Digest,
    /// The same in version 1, if a seal has that version.
    digest_v1: Option<Digest>,
    /// It only says where the record went, so it is no decision itself.
    pub is_redirect: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heading {
    /// As GitHub would make it: `Page overflow` becomes `page-overflow`.
    pub anchor: String,
    /// What the document itself calls it, with `{#id}` or `<a id="id">`.
    pub explicit: Vec<String>,
    /// From 0.
    pub line: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    NotUtf8,
    TooLarge,
    OtherMarkup(&'static str),
}

impl Document {
    pub const MAX_BYTES: usize = 2 << 20;

    pub fn from_bytes(bytes: &[u8]) -> Result<Document, Unreadable> {
        if bytes.len() > Document::MAX_BYTES {
            return Err(Unreadable::TooLarge);
        }
        str::from_utf8(bytes).map(Document::parse).map_err(|_| Unreadable::NotUtf8)
    }

    pub fn parse(saved: &str) -> Document {
        let text = crate::normalize(saved);
        let composed = composed(&text);
        let markdown = Markdown::parse(&composed, SealVersion::V2);
        let (mut seals, mut seal_error) = (Vec::new(), None);
        for comment in &markdown.seals {
            match Seal::parse(comment) {
                Ok(seal) => seals.push(seal),
                Err(error) => seal_error = seal_error.or(Some(error)),
            }
        }
        let digest_v1 =
            seals.iter().any(|seal| seal.digest.version == SealVersion::V1).then(|| {
                // Footnotes and composition are all that the two versions parse differently.
                if composed == text && !text.contains("[^") {
                    return Digest::of(&markdown, SealVersion::V1);
                }
                Digest::of_text(saved, SealVersion::V1)
            });
        Document {
            title: title(&markdown),
            lifecycle: Lifecycle::read(&markdown),
            decides: decides(&markdown),
            headings: headings(&markdown),
            seals,
            seal_error,
            digest: Digest::of(&markdown, SealVersion::V2),
            digest_v1,
            is_redirect: is_redirect(&markdown),
        }
    }

    /// The current revision. A document with no seal is at its first.
    pub fn rev(&self) -> u32 {
        self.last_seal().map_or(1, |seal| seal.rev)
    }

    /// The newest seal of the highest revision, wherever a merge has left it.
    pub fn last_seal(&self) -> Option<&Seal> {
        self.seals.iter().max_by_key(|seal| seal.rev)
    }

    /// The seal that would make the text as it stands the next revision, or the first.
    pub fn next_seal(&self, kind: SealKind) -> Seal {
        let advances = match &kind {
            SealKind::Revision { why } => why.is_some() || !self.seals.is_empty(),
            SealKind::Gradual { .. } => true,
            SealKind::Editorial | SealKind::Enforced | SealKind::Superseded { .. } => false,
        };
        Seal { rev: self.rev() + u32::from(advances), digest: self.digest, kind }
    }

    pub fn is_edited(&self) -> bool {
        self.last_seal().is_some_and(|seal| !self.has_digest(seal.digest))
    }

    fn has_digest(&self, digest: Digest) -> bool {
        digest == self.digest || Some(digest) == self.digest_v1
    }

    /// Seals of different versions are of one text if both fit the text as it stands.
    fn is_one_text(&self, a: &Seal, b: &Seal) -> bool {
        a.digest == b.digest || self.has_digest(a.digest) && self.has_digest(b.digest)
    }

    /// Two branches each made the current revision, from different texts.
    pub fn has_rival_seals(&self) -> bool {
        let current = self.rev();
        let mut rivals = self.revisions().filter(|seal| seal.rev == current);
        rivals.next().is_some_and(|first| rivals.any(|other| !self.is_one_text(first, other)))
    }

    /// The seal with which an `earlier` text took this one's revision, if this one has lost it.
    pub fn dropped_rival<'a>(&self, earlier: &'a Document) -> Option<&'a Seal> {
        let rev = self.last_seal()?.rev;
        let is_kept = |seal: &Seal| {
            let is_same_text = earlier.digest == self.digest && earlier.has_digest(seal.digest);
            is_same_text || self.seals.iter().any(|it| it.digest == seal.digest)
        };
        earlier.revisions().find(|seal| seal.rev == rev && !is_kept(seal))
    }

    /// The seals that each began a revision.
    pub fn revisions(&self) -> impl Iterator<Item = &Seal> {
        let seals = self.seals.iter();
        seals.filter(|it| matches!(it.kind, SealKind::Revision { .. } | SealKind::Gradual { .. }))
    }

    /// Whether every revision after `rev` is gradual, and not enforced yet.
    pub fn tolerates(&self, rev: u32) -> bool {
        let mut later = self.seals.iter().filter(|seal| seal.rev > rev);
        rev < self.rev()
            && !later.any(|it| matches!(it.kind, SealKind::Revision { .. } | SealKind::Enforced))
    }

    pub fn why_superseded(&self) -> Option<&str> {
        self.seals.iter().rfind(|it| matches!(it.kind, SealKind::Superseded { .. }))?.why()
    }

    /// Whether it is `earlier` under another name: it has its text, or began with its first seal.
    pub fn continues(&self, earlier: &Document) -> bool {
        self.digest == earlier.digest
            || self.seals.first().is_some_and(|first| earlier.seals.first() == Some(first))
    }

    pub fn reasons_since(&self, rev: u32) -> impl Iterator<Item = (u32, &str)> {
        let later = self.revisions().filter(move |seal| seal.rev > rev);
        later.map(|seal| {
            (seal.rev, seal.why().filter(|it| !it.is_empty()).unwrap_or("no reason given"))
        })
    }

    /// Finds a heading by its anchor or by its text.
    pub fn heading(&self, name: &str) -> Option<&Heading> {
        let wanted = anchor(&composed(name));
        let has = |heading: &&Heading| heading.explicit.iter().any(|it| anchor(it) == wanted);
        let named = self.headings.iter().find(|heading| heading.anchor == wanted);
        named.or_else(|| self.headings.iter().find(has))
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unreadable::NotUtf8 => f.write_str("it is not UTF-8; save it as UTF-8"),
            Unreadable::TooLarge => write!(f, "it is over {} MiB", Document::MAX_BYTES >> 20),
            Unreadable::OtherMarkup(markup) => write!(f, "it is {markup}; convert it to Markdown"),
        }
    }
}

/// In Unicode's normalisation form C.
fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

fn title(markdown: &Markdown) -> Option<String> {
    if let Some(title) = markdown.front_matter.values("title").next() {
        return Some(title.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    // The Rust RFCs have no title: their first heading is "Summary".
    let feature = markdown.preamble().find_map(|block| block.value_of(&["feature", "name"]));
    let is_named = |name: &String| {
        let name = name.to_lowercase();
        let name = name.trim_matches(|c: char| !c.is_alphanumeric());
        !matches!(name, "n/a" | "na" | "none" | "not applicable") && !name.starts_with("fill me in")
    };
    let feature = feature.filter(is_named);
    let heading = || markdown.blocks.iter().find(|it| it.kind == BlockKind::Heading(1));
    feature.or_else(|| heading().map(|block| block.text())).filter(|title| !title.is_empty())
}

fn decides(markdown: &Markdown) -> Vec<String> {
    let in_front = markdown.front_matter.values("decides").map(str::to_owned);
    let in_text = markdown.preamble().filter_map(|block| block.value_of(&["decides"]));
    let questions = in_front.chain(in_text).map(|question| question_key(&question));
    questions.filter(|question| !question.is_empty()).collect()
}

/// Two questions are one if they differ only in case, spacing or punctuation.
pub fn question_key(question: &str) -> String {
    let words = question.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

fn headings(markdown: &Markdown) -> Vec<Heading> {
    let mut seen = std::collections::HashMap::<String, u32>::new();
    let (mut headings, mut above) = (Vec::new(), Vec::new());
    for block in &markdown.blocks {
        let is_heading = matches!(block.kind, BlockKind::Heading(_));
        if !is_heading && block.words.first().is_none_or(|it| it.text != "<a") {
            above.clear();
            continue;
        }
        let text = block.text();
        let (shown, mut explicit) = explicit_anchors(&text);
        if !is_heading {
            above = if shown.trim().is_empty() { explicit } else { Vec::new() };
            continue;
        }
        let plain = anchor(&text);
        explicit.append(&mut above);
        explicit.extend((shown != text).then(|| anchor(&shown)));
        let earlier = seen.entry(plain.clone()).and_modify(|count| *count += 1).or_default();
        let anchor = if *earlier == 0 { plain } else { format!("{plain}-{earlier}") };
        headings.push(Heading { anchor, explicit, line: block.line });
    }
    headings
}

/// A block's text without its `{#id}` and its `<a>` tags, and the ids that those give.
fn explicit_anchors(text: &str) -> (String, Vec<String>) {
    const MAX_ANCHORS: usize = 16;
    let (mut shown, mut ids) = (text.replace("</a>", ""), Vec::new());
    for (opening, closing) in [("{#", '}'), ("{ #", '}'), ("<a ", '>')] {
        while ids.len() < MAX_ANCHORS
            && let Some((before, rest)) = shown.split_once(opening)
            && let Some((inside, after)) = rest.split_once(closing)
        {
            let mut words = inside.split([' ', '/']).filter_map(|word| match closing {
                '}' => Some(word),
                _ => word.strip_prefix("id=").or(word.strip_prefix("name=")),
            });
            ids.push(words.next().unwrap_or_default().trim_matches(['"', '\'']).to_owned());
            shown = format!("{before}{after}");
        }
    }
    ids.retain(|it| !it.is_empty());
    (shown, ids)
}

fn anchor(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.map(|c| if c == ' ' { '-' } else { c }).collect::<String>().to_lowercase()
}

fn is_redirect(markdown: &Markdown) -> bool {
    let words = || markdown.blocks.iter().flat_map(|block| &block.words);
    markdown.seals.is_empty()
        && words().count() < 40
        && !words().any(|word| word.key() == "status")
        && words().any(|word| word.target.is_some() || word.text.contains("://"))
        && words().any(|word| matches!(word.key(), "moved" | "redirect" | "relocated"))
}

/// `003-release/index.md` is the decision `003-release`.
pub(crate) fn stands_for_its_folder(stem: &str) -> bool {
    ["index", "readme", "rfc", "adr"].iter().any(|it| stem.eq_ignore_ascii_case(it))
}
