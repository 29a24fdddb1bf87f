//! The one type for what every rule finds.

use std::{cmp::Ordering, fmt, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{ContentId, RelPath, Rule, Severity, Span};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Made from names, never from lines, so it survives edits elsewhere in the file.
    pub id: String,
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub owners: Vec<String>,
    pub locations: Vec<Location>,
    /// The evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// This worker introduced it or must act on it.
    #[serde(default, rename = "changed")]
    pub is_mine: bool,
    /// From review: 0 is the most urgent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<u8>,
    /// From review: those that reported it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lenses: Vec<String>,
    /// Orders the findings of one rule and severity, greatest first.
    #[serde(skip)]
    pub weight: u32,
    #[serde(skip)]
    pub fixes: Vec<Fix>,
}

/// Lines and columns start at 1, and columns count characters.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub path: RelPath,
    pub line: u32,
    pub end_line: u32,
    /// Where the name stands on `line`.
    pub column: u32,
    pub end_column: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// Set where the place is in another worker's view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certainty: Option<Certainty>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The text of `line`, where the request asked for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    #[serde(skip)]
    pub span: Span,
    /// An editor underlines it. The other locations are only related.
    #[serde(skip)]
    pub is_marked: bool,
    /// The worktree that holds it, if that is another one.
    #[serde(skip)]
    pub root: Option<Arc<Path>>,
    #[serde(skip)]
    pub content: Option<ContentId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// Names resolve to the item.
    Certain,
    /// Only type inference could tell.
    Possible,
}

/// A change to the caller's own files that settles a finding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub path: RelPath,
    pub span: Span,
    pub text: String,
}

/// A file's whole new text, and the text from which that was worked out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: RelPath,
    /// Nothing for a new file.
    pub before: Option<String>,
    pub after: String,
}

impl Finding {
    /// `identity` is whatever tells this finding from the rule's others.
    pub fn new(
        rule: Rule,
        identity: &[&str],
        message: String,
        locations: Vec<Location>,
    ) -> Finding {
        Finding {
            id: stable_id(std::iter::once(rule.name()).chain(identity.iter().copied())),
            rule,
            severity: rule.level(),
            message,
            owners: Vec::new(),
            locations,
            notes: Vec::new(),
            help: None,
            is_mine: false,
            priority: None,
            lenses: Vec::new(),
            weight: 0,
            fixes: Vec::new(),
        }
    }

    /// Most important first, and the same on every run.
    pub fn by_importance(a: &Finding, b: &Finding) -> Ordering {
        let rank = |it: &Finding| (it.severity, !it.is_mine, it.rule, std::cmp::Reverse(it.weight));
        let places = a.locations.first().zip(b.locations.first());
        let by_place = || places.map(|(a, b)| (&a.path, a.line).cmp(&(&b.path, b.line)));
        rank(a)
            .cmp(&rank(b))
            .then_with(|| by_place().unwrap_or(Ordering::Equal))
            .then(a.id.cmp(&b.id))
    }

    /// Everything in one text, for readers that are shown nothing else.
    pub fn full_message(&self) -> String {
        let parts = std::iter::once(&self.message).chain(&self.notes).chain(&self.help);
        parts.map(|part| crate::one_line(part)).collect::<Vec<_>>().join("\n")
    }
}

impl Location {
    pub fn new(path: RelPath, span: Span) -> Location {
        Location {
            path,
            line: span.start.line + 1,
            end_line: span.end.line + 1,
            column: span.start.chars + 1,
            end_column: if span.end.line == span.start.line { span.end } else { span.start }.chars
                + 1,
            span,
            ..Location::default()
        }
    }

    pub fn marked(self) -> Location {
        Location { is_marked: true, ..self }
    }

    pub fn labelled(self, label: impl Into<String>) -> Location {
        Location { label: Some(label.into()), ..self }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// Eight hex digits that are the same in every run and release.
pub fn stable_id<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    format!("{:08x}", stable_hash(parts) >> 32)
}

pub fn stable_hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(parts.into_iter().collect::<Vec<_>>().join("\0").as_bytes())
}
