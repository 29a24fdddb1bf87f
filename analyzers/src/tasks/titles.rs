//! What a task's title says that it will build, in words that can be compared with items' names.

use std::collections::BTreeSet;

use keelson_index::words;

const BUILDING_VERBS: [&str; 9] =
    ["add", "build", "create", "define", "implement", "introduce", "make", "provide", "write"];
/// They say what kind of item it is, which its name does not.
const KINDS: [&str; 12] = [
    "const", "constant", "enum", "fn", "function", "helper", "macro", "method", "module", "new",
    "struct", "type",
];
/// After one of these comes where the item goes.
const PLACES: [&str; 7] = ["in", "inside", "into", "on", "that", "to", "which"];

pub(super) type Words = BTreeSet<String>;

/// Its telling words.
pub(super) fn words_of(title: &str) -> Words {
    stems(&Vec::from_iter(without_verb(title).split_whitespace()))
}

/// Without a first word that only says to build something.
pub(super) fn without_verb(title: &str) -> &str {
    title.trim().split_once(' ').filter(|_| is_building(title)).map_or(title, |it| it.1)
}

pub(super) fn is_building(title: &str) -> bool {
    title.split_whitespace().next().is_some_and(|verb| is_among(verb, &BUILDING_VERBS))
}

/// The share of their words that two titles have in common. One word is too little to go on.
pub(super) fn likeness(a: &Words, b: &Words) -> f32 {
    match a.intersection(b).count() {
        0 | 1 => 0.0,
        shared => shared as f32 / (a.len() + b.len() - shared) as f32,
    }
}

/// The name that the item would have, as [`key_of_name`] gives it: "Add a varint decoder to the
/// pager" is `decode_varint`. A single word counts only if it is written as code.
pub(super) fn subject_of(title: &str) -> Option<String> {
    let tokens = Vec::from_iter(title.split_whitespace().skip(1));
    let end = tokens.iter().position(|it| is_among(it, &PLACES)).unwrap_or(tokens.len());
    let stems = stems(&tokens[..end]);
    let is_code = tokens[..end].iter().any(|it| it.contains(['`', '(']));
    (is_building(title) && stems.len() > usize::from(!is_code)).then(|| join(stems))
}

pub(super) fn key_of_name(name: &str) -> String {
    join(stems(&[name]))
}

fn stems(tokens: &[&str]) -> Words {
    let telling = tokens.iter().filter(|it| !is_among(it, &KINDS));
    telling.flat_map(|it| words::of_prose(it)).map(without_agent_suffix).collect()
}

/// So that "decoder" meets `decode`.
fn without_agent_suffix(mut stem: String) -> String {
    if stem.len() > 5 && (stem.ends_with("er") || stem.ends_with("or")) {
        stem.truncate(stem.len() - 2);
    }
    stem
}

fn is_among(token: &str, list: &[&str]) -> bool {
    list.iter().any(|it| it.eq_ignore_ascii_case(token.trim_matches([',', '.', ':'])))
}

fn join(stems: Words) -> String {
    Vec::from_iter(stems).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_names_the_item_that_it_builds() {
        for (title, name) in [
            ("Add a varint decoder", "decode_varint"),
            ("Implement `decode_varint` in the pager", "decode_varint"),
            ("write a helper `crc32`", "crc32"),
            ("Create the PageCache struct", "PageCache"),
            ("Add `Pager::flush`", "Pager::flush"),
            ("Add a parser for durations", "parse_duration"),
        ] {
            assert_eq!(subject_of(title), Some(key_of_name(name)), "{title}");
        }
    }

    #[test]
    fn a_title_that_only_mentions_an_item_does_not_build_it() {
        for title in [
            "Use `decode_varint` in the log",
            "Add tests for `decode_varint`",
            "Add error handling to `decode_varint`",
            "Implement `Display` for `decode_varint`",
            "Speed up decode_varint",
        ] {
            assert_ne!(subject_of(title), Some(key_of_name("decode_varint")), "{title}");
        }
        assert_eq!(subject_of("Add logging"), None);
    }

    #[test]
    fn titles_are_alike_by_their_telling_words() {
        let likeness = |a, b| likeness(&words_of(a), &words_of(b));
        assert_eq!(likeness("Add a varint decoder", "Write a function to decode varints"), 1.0);
        assert_eq!(likeness("Add a JSON parser", "Add a TOML parser"), 0.0);
        assert_eq!(likeness("Task 1", "Task 2"), 0.0);
    }
}
