//! Globs that can be compared with each other, as well as with paths.
//!
//! Two claims conflict over files that nobody has written yet, so matching is not enough. A path
//! is a glob with no wildcards, which makes matching a case of overlapping.

use std::str::Chars;

/// How many globs one pattern's braces may stand for.
const MAX_ALTERNATIVES: usize = 256;

/// A sequence of names, each a sequence of characters.
#[derive(Debug, Clone)]
pub struct Glob(Vec<Step<Name>>);

type Name = Vec<Step<Letter>>;

#[derive(Debug, Clone, PartialEq)]
enum Step<T> {
    One(T),
    /// Any number of anything: `*` among characters, and `**` among names.
    Many,
}

#[derive(Debug, Clone, PartialEq)]
enum Letter {
    Exactly(char),
    Class { is_negated: bool, ranges: Vec<(char, char)> },
}

impl Glob {
    /// One glob for each choice among braces. Nothing comes back for a malformed pattern.
    pub fn parse(pattern: &str) -> Option<Vec<Glob>> {
        let (alternatives, None) = sequence(&mut pattern.chars(), 0)? else { return None };
        let glob = |steps: Name| {
            let names = steps.split(|step| *step == Step::One(Letter::Exactly('/')));
            let name = |name: &[_]| match name {
                [Step::Many, Step::Many] => Step::Many,
                _ => Step::One(name.to_vec()),
            };
            Glob(names.filter(|name| !name.is_empty()).map(name).collect())
        };
        Some(alternatives.into_iter().map(glob).collect())
    }

    pub fn path(path: &str) -> Glob {
        let name = |name: &str| name.chars().map(|c| Step::One(Letter::Exactly(c))).collect();
        Glob(path.split_terminator('/').map(name).map(Step::One).collect())
    }

    /// Also takes everything below what it matches.
    pub(crate) fn and_below(mut self) -> Glob {
        self.0.push(Step::Many);
        self
    }

    /// Whether its last name has an extension, as in `*.rs`.
    pub(crate) fn names_files(&self) -> bool {
        let is_dot = |step: &Step<Letter>| *step == Step::One(Letter::Exactly('.'));
        matches!(self.0.last(), Some(Step::One(name)) if name.iter().skip(1).any(is_dot))
    }

    /// How many names it starts with that have no wildcard.
    pub(crate) fn fixed_depth(&self) -> usize {
        let is_exact = |step: &Step<Letter>| matches!(step, Step::One(Letter::Exactly(_)));
        self.0
            .iter()
            .take_while(|it| matches!(it, Step::One(it) if it.iter().all(is_exact)))
            .count()
    }

    /// Those names, each with a closing `/`. Globs overlap only if one's prefix starts the other's.
    pub(crate) fn fixed_prefix(&self) -> String {
        let mut prefix = String::new();
        for name in &self.0[..self.fixed_depth()] {
            let Step::One(letters) = name else { continue };
            for letter in letters {
                if let Step::One(Letter::Exactly(letter)) = letter {
                    prefix.push(*letter);
                }
            }
            prefix.push('/');
        }
        prefix
    }

    /// Whether all that it matches is below the fixed names that `folder` starts with.
    pub(crate) fn is_within(&self, folder: &Glob) -> bool {
        self.0.starts_with(&folder.0[..folder.fixed_depth()])
    }

    /// Whether some path matches both.
    pub fn overlaps(&self, other: &Glob) -> bool {
        meet(&self.0, &other.0, |a, b| meet(a, b, Letter::overlaps))
    }
}

impl Letter {
    fn overlaps(&self, other: &Letter) -> bool {
        match (self, other) {
            (Letter::Exactly(c), other) | (other, Letter::Exactly(c)) => other.contains(*c),
            (Letter::Class { ranges: a, .. }, Letter::Class { ranges: b, .. }) => {
                // If they share anything, the first of it starts a range or follows one.
                let edges =
                    a.iter().chain(b).flat_map(|&(low, high)| [low as u32, high as u32 + 1]);
                let mut candidates = edges.chain([1]).filter_map(char::from_u32);
                candidates.any(|c| self.contains(c) && other.contains(c))
            }
        }
    }

    fn contains(&self, c: char) -> bool {
        match self {
            Letter::Exactly(own) => *own == c,
            Letter::Class { is_negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *is_negated
            }
        }
    }
}

/// Whether one sequence satisfies both patterns, in time proportional to their lengths' product.
fn meet<T>(mut a: &[Step<T>], mut b: &[Step<T>], fits: impl Fn(&T, &T) -> bool) -> bool {
    while let ([Step::One(x), rest_a @ ..], [Step::One(y), rest_b @ ..]) = (a, b) {
        if !fits(x, y) {
            return false;
        }
        (a, b) = (rest_a, rest_b);
    }
    let width = b.len() + 2;
    let mut reached = vec![false; (a.len() + 2) * width];
    reached[0] = true;
    for (i, j) in (0..=a.len()).flat_map(|i| (0..=b.len()).map(move |j| (i, j))) {
        let at = i * width + j;
        match (a.get(i), b.get(j)) {
            _ if !reached[at] => {}
            (Some(Step::Many), _) | (_, Some(Step::Many)) => {
                (reached[at + 1], reached[at + width]) = (true, true);
            }
            (Some(Step::One(x)), Some(Step::One(y))) => reached[at + width + 1] |= fits(x, y),
            _ => {}
        }
    }
    reached[a.len() * width + b.len()]
}

/// Reads up to the end, or inside braces to the `,` or `}` that it also gives back.
fn sequence(chars: &mut Chars<'_>, depth: usize) -> Option<(Vec<Name>, Option<char>)> {
    let mut alternatives = vec![Name::new()];
    while let Some(c) = chars.next() {
        let step = match c {
            ',' | '}' if depth > 0 => return Some((alternatives, Some(c))),
            '{' => {
                let choices = braces(chars, depth + 1)?;
                (alternatives.len() * choices.len() <= MAX_ALTERNATIVES).then_some(())?;
                let extend =
                    |head: &Name| Vec::from_iter(choices.iter().map(|it| [&head[..], it].concat()));
                alternatives = alternatives.iter().flat_map(extend).collect();
                continue;
            }
            '*' => Step::Many,
            '?' => Step::One(Letter::Class { is_negated: true, ranges: Vec::new() }),
            '[' => Step::One(class(chars)?),
            '\\' => Step::One(Letter::Exactly(chars.next()?)),
            _ => Step::One(Letter::Exactly(c)),
        };
        alternatives.iter_mut().for_each(|steps| steps.push(step.clone()));
    }
    Some((alternatives, None))
}

fn braces(chars: &mut Chars<'_>, depth: usize) -> Option<Vec<Name>> {
    let mut choices = Vec::new();
    while depth.max(choices.len()) <= MAX_ALTERNATIVES {
        let (alternatives, end) = sequence(chars, depth)?;
        choices.extend(alternatives);
        if end? == '}' {
            return Some(choices);
        }
    }
    None
}

fn class(chars: &mut Chars<'_>) -> Option<Letter> {
    let is_negated = chars.as_str().starts_with(['!', '^']);
    let mut low = chars.nth(is_negated.into())?;
    let mut ranges = Vec::new();
    while ranges.is_empty() || low != ']' {
        let is_range = chars.as_str().starts_with('-') && !chars.as_str().starts_with("-]");
        ranges.push((low, if is_range { chars.nth(1)? } else { low }));
        low = chars.next()?;
    }
    Some(match ranges[..] {
        [(low, high)] if low == high && !is_negated => Letter::Exactly(low),
        _ => Letter::Class { is_negated, ranges },
    })
}

#[cfg(test)]
mod tests {
    use keelson_model::PathSet;

    use super::*;

    /// The globs are short enough that any two which overlap do so on one of the paths tried.
    #[test]
    fn agrees_with_globset_on_every_short_path() {
        const NAMES: [&str; 9] = ["a", "b", "*", "**", "a*", "*b", "?", "[!a]", "{a,bb}"];
        let mut paths = vec![String::new()];
        for at in 0..1 + 4 + 16 {
            let parent = paths[at].clone();
            paths.extend(["a", "b", "ab", "bb"].map(|name| format!("{parent}{name}/")));
        }
        let paths: Vec<_> = paths.iter().map(|folder| format!("{folder}x")).collect();
        let patterns = NAMES.iter().flat_map(|a| NAMES.map(|b| format!("{a}/{b}/x")));
        let judged = patterns.filter(|it| it.matches("**").count() < 2).map(|pattern| {
            let set = PathSet::new(std::slice::from_ref(&pattern), &[]).unwrap();
            let matches: Vec<_> = paths.iter().map(|path| set.contains(path)).collect();
            (Glob::parse(&pattern).unwrap(), matches, pattern)
        });
        let judged: Vec<_> = judged.collect();
        for (globs, matches, pattern) in &judged {
            for (path, &expected) in paths.iter().zip(matches) {
                let found = globs.iter().any(|glob| glob.overlaps(&Glob::path(path)));
                assert_eq!(found, expected, "{pattern} on {path}");
            }
            for (others, theirs, other) in &judged {
                let expected = matches.iter().zip(theirs).any(|(&a, &b)| a && b);
                let found = globs.iter().any(|a| others.iter().any(|b| a.overlaps(b)));
                assert_eq!(found, expected, "{pattern} with {other}");
            }
        }
    }

    #[test]
    fn rejects_malformed_and_explosive_patterns() {
        for pattern in ["[a", "{a,b", "a\\", &"{a,b}".repeat(20), &"{".repeat(100_000)] {
            assert!(Glob::parse(pattern).is_none(), "{pattern}");
        }
    }
}
