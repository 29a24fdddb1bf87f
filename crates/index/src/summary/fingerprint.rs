//! The evidence by which two items are judged to do one job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Digest, Name};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Equal for two items with the same tokens, whatever they and their locals are called.
    pub shape: Digest,
    /// Equal also where only their signatures differ.
    pub body: Digest,
    /// Equal also where only their literals differ.
    pub skeleton: Digest,
    /// The number of tokens in its body.
    pub size: u32,
    /// The smallest hashes of its runs of four tokens, with locals blanked: a sample that two
    /// similar bodies draw alike.
    pub grams: Box<[u32]>,
    /// Sorted, and each only once.
    pub terms: Box<[Term]>,
    /// The names that it calls only on a value or a type, and so as no free function. Sorted.
    pub methods: Box<[Name]>,
    /// How many `if`s, match arms and `!`s before a value it has.
    pub branches: u16,
    pub arms: u16,
    pub negations: u16,
    pub statements: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Term {
    pub kind: TermKind,
    pub name: Name,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TermKind {
    /// A word of its own name.
    Name,
    /// A word of the first sentence of its documentation.
    Doc,
    /// A word of the name of the type that it is a method of.
    Owner,
    Input,
    Output,
    Literal,
    Callee,
    /// A type, variant or constant that it names.
    Type,
    /// A field that it uses, or a field or variant that it declares.
    Field,
    /// A word of the name of a local, or of a field or variant that it declares.
    Local,
    Operator,
}

/// The text of a file's terms, for showing evidence.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// Sorted by name, each with the end of its text.
    entries: Box<[(Name, u32)]>,
    text: Box<str>,
    /// Another version's, which has the words that are not here, and may have more.
    rest: Option<Arc<Vocabulary>>,
}

impl Term {
    /// Its place in the order of terms, as one number.
    #[inline]
    pub(crate) fn rank(&self) -> u64 {
        (self.kind as u64) << 32 | u64::from(self.name)
    }
}

impl TermKind {
    pub const COUNT: usize = TermKind::Operator as usize + 1;
}

impl Fingerprint {
    pub const SAMPLE: usize = 48;

    pub fn terms_of(&self, kind: TermKind) -> &[Term] {
        let from = self.terms.partition_point(|term| term.kind < kind);
        &self.terms[from..self.terms.partition_point(|term| term.kind <= kind)]
    }

    /// The share of their runs of tokens that both have, estimated from the samples.
    pub fn overlap(&self, other: &Fingerprint) -> f32 {
        let (mut ours, mut theirs, mut seen) = (0, 0, 0);
        while seen < Self::SAMPLE
            && let (Some(a), Some(b)) = (self.grams.get(ours), other.grams.get(theirs))
        {
            (ours, theirs) = (ours + usize::from(a <= b), theirs + usize::from(b <= a));
            seen += 1;
        }
        let shared = ours + theirs - seen;
        let all = self.grams.len() + other.grams.len() - shared;
        shared as f32 / all.clamp(1, Self::SAMPLE) as f32
    }

    /// Their positions in its own terms.
    pub fn terms_shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> + 'a {
        common_positions(&self.terms, &other.terms, Term::rank)
    }

    pub fn grams_shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> + 'a {
        common_positions(&self.grams, &other.grams, |&it| it.into()).map(|at| self.grams[at])
    }

    pub fn has(&self, kind: TermKind, name: Name) -> bool {
        self.terms.binary_search(&Term { kind, name }).is_ok()
    }
}

/// Where `ours` has what `theirs` has. Both are sorted by hashes, whose order no processor can
/// predict, so it steps by arithmetic and does not branch on that.
fn common_positions<'a, T>(
    ours: &'a [T],
    theirs: &'a [T],
    key: impl Fn(&T) -> u64 + 'a,
) -> impl Iterator<Item = usize> + 'a {
    let (mut at, mut their_at) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let (a, b) = (key(ours.get(at)?), key(theirs.get(their_at)?));
            (at, their_at) = (at + usize::from(a <= b), their_at + usize::from(b <= a));
            if a == b {
                return Some(at - 1);
            }
        }
    })
}

impl Vocabulary {
    pub(crate) fn new<'a>(words: impl Iterator<Item = (Name, &'a str)>) -> Vocabulary {
        let mut words: Vec<_> = words.collect();
        words.sort_unstable_by_key(|&(name, _)| name);
        let mut text = String::new();
        let entry = |(name, word)| {
            text.push_str(word);
            (name, text.len() as u32)
        };
        Vocabulary {
            entries: words.into_iter().map(entry).collect(),
            text: text.into(),
            rest: None,
        }
    }

    /// The same words, of which it keeps only those that `original` lacks.
    pub(super) fn beyond(&self, original: &Arc<Vocabulary>) -> Vocabulary {
        let rest = original.rest.as_ref().unwrap_or(original);
        let own = self.entries().filter(|&(name, text)| rest.text(name) != text);
        Vocabulary { rest: Some(rest.clone()), ..Vocabulary::new(own) }
    }

    pub fn text(&self, name: Name) -> &str {
        let Ok(at) = self.entries.binary_search_by_key(&name, |&(name, _)| name) else {
            return self.rest.as_ref().map_or("", |rest| rest.text(name));
        };
        let start = at.checked_sub(1).map_or(0, |previous| self.entries[previous].1);
        &self.text[start as usize..self.entries[at].1 as usize]
    }

    pub fn entries(&self) -> impl Iterator<Item = (Name, &str)> {
        let rest = self.rest.iter().flat_map(|rest| &rest.entries);
        self.entries.iter().chain(rest).map(|&(name, _)| (name, self.text(name)))
    }
}
