//! What two names say of each other: the same job in other words, or deliberately another job.

use std::sync::LazyLock;

use keelson_index::{Name, Term, TermKind, words};
use rustc_hash::FxHashMap;

use super::weights::Weights;

/// Each line holds words that programmers use for one thing.
pub(crate) const SYNONYMS: &str = "\
    parse read decode deserialize load
    write encode serialize emit save store
    compute calculate calc
    create make build construct
    find search lookup locate
    get fetch
    remove delete strip
    check validate verify
    string str text
    length len
    index idx
    number num
    character char
    attribute attr
    directory dir folder
    rectangle rect
    invert inverse
    percent percentage
    collect gather
    format render
    maximum max
    minimum min
    config configuration settings
    error err
    checksum crc
    hash digest fingerprint
    truncate shorten";

/// Each line holds words that tell siblings apart.
const CONTRASTS: &str = "\
    parse write
    get set
    min max
    left right top bottom
    leftmost rightmost
    horizontal vertical
    width height
    row column col
    x y z
    first last
    start end
    begin end
    next prev previous
    before after
    push pop
    add sub mul div
    add remove
    insert remove update
    open close
    up down
    upper lower
    prefix suffix
    positive negative
    enable disable
    forward backward
    input output
    send receive recv
    request response
    le be
    and or xor
    any all
    asc desc
    floor ceil
    encrypt decrypt
    tcp udp unix
    union intersect intersection
    inner outer";

/// The words of a name, in order.
#[derive(Clone)]
pub(crate) struct Words(Box<[Word]>);

#[derive(Clone)]
struct Word {
    stem: String,
    sense: Name,
    weight: f32,
    /// A bit for each letter that it has, to spare most searches of one stem for another.
    letters: u32,
    /// A bit for each line of [`CONTRASTS`] that has it.
    contrasts: u64,
}

/// One of two names that are compared.
struct Side<'a> {
    words: &'a [Word],
    /// A bit for each word that the other name has too.
    shared: u64,
}

#[derive(Default)]
pub(crate) struct Agreement {
    /// The cosine of their words.
    pub(crate) likeness: f32,
    /// The weight of the words that they share.
    pub(crate) shared: f32,
    /// The lesser mass of the words that each has to itself.
    pub(crate) substituted: f32,
    /// The greater of those masses.
    pub(crate) extra: f32,
}

impl Words {
    pub(crate) fn of(name: &str, weights: &Weights) -> Words {
        let word = |stem: String| {
            let weight = weights.of_term(Term { kind: TermKind::Name, name: Name::of(&stem) });
            let letters = stem.bytes().fold(0, |letters, byte| letters | 1 << (byte % 32));
            let sense = sense(&stem);
            Word { stem, sense, weight, letters, contrasts: contrasts(sense) }
        };
        Words(words::of_identifier(name).take(u64::BITS as usize).map(word).collect())
    }

    pub(crate) fn compare(&self, other: &Words) -> Agreement {
        let (ours, theirs) = (self.beside(other), other.beside(self));
        let (only_ours, only_theirs) = (mass(ours.own()), mass(theirs.own()));
        Agreement {
            likeness: (ours.shared_mass() * theirs.shared_mass()).sqrt(),
            shared: ours.shared_weight().min(theirs.shared_weight()),
            substituted: only_ours.min(only_theirs),
            extra: only_ours.max(only_theirs),
        }
    }

    /// They differ as `min` and `max` do, `u16` and `u32`, `get` and `get_mut`, or `a_to_b` and `b_to_a`.
    pub(crate) fn oppose(&self, other: &Words) -> bool {
        let (ours, theirs) = (self.beside(other), other.beside(self));
        ours.own().any(|a| theirs.own().any(|b| a.opposes(b)))
            || ours.own().chain(theirs.own()).any(|it| it.stem == "mut")
            || self.reverses(other)
            || other.reverses(self)
    }

    fn beside(&self, other: &Words) -> Side<'_> {
        let marks = self.0.iter().rev().map(|word| u64::from(other.has(word)));
        Side { words: &self.0, shared: marks.fold(0, |bits, mark| bits << 1 | mark) }
    }

    fn has(&self, word: &Word) -> bool {
        self.0.iter().any(|it| it.sense == word.sense || it.extends(word) || word.extends(it))
    }

    /// Whether it converts to what `other` converts from.
    fn reverses(&self, other: &Words) -> bool {
        let Some(((_, our_target), (their_source, their_target))) =
            self.conversion().zip(other.conversion())
        else {
            return false;
        };
        let is_among = |words: &[Word], word: &Word| words.iter().any(|it| it.sense == word.sense);
        our_target.iter().any(|word| is_among(their_source, word) && !is_among(their_target, word))
    }

    /// The words for its source and for its target.
    fn conversion(&self) -> Option<(&[Word], &[Word])> {
        let at = self.0.iter().position(|word| matches!(&*word.stem, "to" | "into" | "from"))?;
        let (before, after) = (&self.0[..at], &self.0[at + 1..]);
        Some(if self.0[at].stem == "from" { (after, before) } else { (before, after) })
    }
}

impl Side<'_> {
    fn own(&self) -> impl Iterator<Item = &Word> {
        self.marked(!self.shared)
    }

    /// As a share of the whole name's.
    fn shared_mass(&self) -> f32 {
        mass(self.marked(self.shared)) / mass(self.words.iter()).max(f32::EPSILON)
    }

    fn shared_weight(&self) -> f32 {
        self.marked(self.shared).map(|word| word.weight).sum()
    }

    fn marked(&self, bits: u64) -> impl Iterator<Item = &Word> {
        self.words.iter().enumerate().filter(move |(at, _)| bits >> at & 1 == 1).map(|it| it.1)
    }
}

fn mass<'a>(words: impl Iterator<Item = &'a Word>) -> f32 {
    words.map(|word| word.weight.powi(2)).sum()
}

impl Word {
    /// As `uvarint` does `varint`.
    fn extends(&self, other: &Word) -> bool {
        other.stem.len() >= 5
            && other.letters & !self.letters == 0
            && self.stem.contains(&other.stem)
            && !self.negates(other)
    }

    fn negates(&self, other: &Word) -> bool {
        matches!(self.stem.strip_suffix(&other.stem), Some("un" | "de" | "dis" | "in" | "non"))
    }

    fn opposes(&self, other: &Word) -> bool {
        let is_numbered = |word: &Word| word.stem.ends_with(|c: char| c.is_ascii_digit());
        is_numbered(self) && is_numbered(other)
            || self.negates(other)
            || other.negates(self)
            || self.contrasts & other.contrasts != 0
    }
}

fn contrasts(of: Name) -> u64 {
    static LINES: LazyLock<FxHashMap<Name, u64>> = LazyLock::new(|| {
        let mut lines = FxHashMap::default();
        for (at, line) in CONTRASTS.lines().enumerate() {
            for stem in words::of_identifier(line) {
                *lines.entry(sense(&stem)).or_default() |= 1 << at;
            }
        }
        lines
    });
    LINES.get(&of).copied().unwrap_or(0)
}

/// One name for a stem and all its synonyms.
fn sense(stem: &str) -> Name {
    static SENSES: LazyLock<FxHashMap<Name, Name>> = LazyLock::new(|| {
        let senses = SYNONYMS.lines().flat_map(|line| {
            let stems: Vec<_> = words::of_identifier(line).map(|stem| Name::of(&stem)).collect();
            let first = stems[0];
            stems.into_iter().map(move |stem| (stem, first))
        });
        senses.collect()
    });
    let name = Name::of(stem);
    SENSES.get(&name).copied().unwrap_or(name)
}
