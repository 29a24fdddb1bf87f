//! Reads prose, or a signature, as the words and types that an answer should have.

use keelson_index::{Name, TermKind, words};

use super::thesaurus;

const MAX_CLUES: usize = 32;
/// Words that shape a question and say nothing of the code that answers it.
const FILLER: &str = "after against all any back does each every function have how inside just \
    like many no not once one ones only out own some such their there through under unless until \
    up using where without";
/// Verbs that a question must start with, and that fit nearly any function.
const VAGUE: &str = "build calculate check compute convert create find get make produce take turn";
const TYPE_NOUNS: &str = "struct enum type table constant";

pub(super) struct Clues {
    pub(super) all: Vec<Clue>,
    pub(super) form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Signature,
    /// It asks whether something holds.
    LinkStatus,
    Job,
}

#[derive(PartialEq)]
pub(super) enum Clue {
    /// A stem, and those that it may stand for.
    Word(String, Vec<String>),
    Type(TermKind, Name),
}

impl Clues {
    pub(super) fn read(text: &str) -> Clues {
        let is_signature = text.contains("->")
            || text.split_whitespace().any(|word| word == "fn" || word.starts_with("fn("));
        let (form, found) =
            if is_signature { (Form::Signature, of_signature(text)) } else { of_prose(text) };
        let mut all = Vec::<Clue>::new();
        for clue in found {
            if all.len() < MAX_CLUES && !all.iter().any(|it| it.repeats(&clue)) {
                all.push(clue);
            }
        }
        Clues { all, form }
    }

    pub(super) fn ask_for_a_type(&self) -> bool {
        self.all.iter().any(|it| it.is_among(TYPE_NOUNS))
    }

    /// The words among them that a text says, by position, each with how closely.
    pub(super) fn echoes(&self, text: &str) -> Vec<(usize, f32)> {
        let mut echoes = Vec::new();
        let stems = words::of_identifier(words::of_sign(text).unwrap_or(text));
        for stem in stems.chain([text.to_owned()]) {
            let echo = |(at, clue): (usize, &Clue)| Some((at, clue.closeness(&stem)?));
            echoes.extend(self.all.iter().enumerate().filter_map(echo));
        }
        echoes
    }
}

impl Clue {
    /// `compounds` are what code may call it together with a neighbour, as `lookup` for "look up".
    fn word(stem: String, compounds: &[String]) -> Clue {
        let related = compounds.iter().chain([&stem]).flat_map(|it| thesaurus::related(it));
        let related = related.map(str::to_owned).chain(compounds.iter().cloned()).collect();
        Clue::Word(stem, related)
    }

    pub(super) fn is_vague(&self) -> bool {
        self.is_among(VAGUE)
    }

    fn is_among(&self, list: &str) -> bool {
        matches!(self, Clue::Word(word, _) if words::of_identifier(list).any(|it| it == *word))
    }

    fn repeats(&self, other: &Clue) -> bool {
        matches!((self, other), (Clue::Word(a, _), Clue::Word(b, _)) if a == b) || self == other
    }

    fn closeness(&self, stem: &str) -> Option<f32> {
        let Clue::Word(word, related) = self else { return None };
        let (short, long) = if word.len() < stem.len() { (&**word, stem) } else { (stem, &**word) };
        Some(match () {
            () if word == stem => 1.0,
            () if related.iter().any(|it| it == stem) => 0.95,
            () if short.len() >= 4 && long.starts_with(short) => 0.55,
            () if short.len() >= 5 && long.contains(short) => 0.3,
            () if short.len() >= 3 && long.get(1..) == Some(short) => 0.3,
            () => return None,
        })
    }
}

fn of_prose(text: &str) -> (Form, Vec<Clue>) {
    let text = text.replace("'s ", " ");
    let pieces = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty());
    let pieces: Vec<_> = pieces.take(4 * MAX_CLUES).collect();
    let lowered: Vec<_> = pieces.iter().map(|it| it.to_lowercase()).collect();
    let opening = |at: usize| lowered.get(at).map_or("", String::as_str);
    let (form, start) = match (opening(0), opening(1)) {
        ("check" | "decide" | "detect" | "determine" | "see" | "tell" | "test", "if")
        | (_, "whether")
            if pieces.len() > 2 =>
        {
            (Form::LinkStatus, 2)
        }
        ("whether" | "is" | "does" | "are" | "has" | "can", _) => (Form::LinkStatus, 0),
        _ => (Form::Job, 0),
    };
    let clues_at = |at: usize| {
        let spans = [at..at + 1, at..at + 2, at.saturating_sub(1)..at + 1];
        let joined = spans.into_iter().filter_map(|span| Some(lowered.get(span)?.concat()));
        let compounds = joined.filter(|it| !it.contains('_'));
        let compounds: Vec<_> =
            compounds.filter_map(|it| words::of_identifier(&it).next()).collect();
        // A fingerprint has each number in decimal.
        let hexadecimal =
            lowered[at].strip_prefix("0x").and_then(|it| u128::from_str_radix(it, 16).ok());
        let word = hexadecimal.map_or(pieces[at].to_owned(), |it| it.to_string());
        let stems: Vec<_> = words::of_prose(&word).collect();
        stems.into_iter().map(move |stem| Clue::word(stem, &compounds))
    };
    let is_telling = |&at: &usize| !FILLER.split(' ').any(|it| it == lowered[at]);
    let clues: Vec<_> = (start..pieces.len()).filter(is_telling).flat_map(clues_at).collect();
    // A function can be called `once` or `any`.
    (
        form,
        if clues.is_empty() { (start..pieces.len()).flat_map(clues_at).collect() } else { clues },
    )
}

fn of_signature(text: &str) -> Vec<Clue> {
    let text = text.split('{').next().unwrap_or(text);
    let (head, output) = text.rsplit_once("->").unwrap_or((text, ""));
    let (name, inputs) = head.split_once('(').unwrap_or(("", head));
    let name = identifiers(name.split('<').next().unwrap_or(name))
        .filter(|it| !matches!(*it, "pub" | "fn" | "async"));
    let mut clues: Vec<_> =
        name.flat_map(words::of_identifier).map(|stem| Clue::word(stem, &[])).collect();
    let inputs = inputs.split(',').map(|parameter| {
        parameter.split_once(':').filter(|it| !it.1.starts_with(':')).map_or(parameter, |it| it.1)
    });
    for (kind, ty) in inputs.map(|it| (TermKind::Input, it)).chain([(TermKind::Output, output)]) {
        let names = identifiers(ty).filter(|it| !matches!(*it, "mut" | "self" | "impl" | "dyn"));
        clues.extend(names.map(|it| Clue::Type(kind, Name::of(it))));
    }
    clues
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && !"_'".contains(c));
    pieces.filter(|it| it.starts_with(char::is_alphabetic))
}
