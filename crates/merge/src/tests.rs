//! Each case in `tests/cases.txt` is merged both ways round, and as other systems save it.

mod lock_file;
mod moves;

use crate::{Language, Outcome, Sides, lines};

struct Case {
    name: &'static str,
    language: Language,
    texts: Sides<String>,
    /// Nothing for a conflict.
    merged: Option<String>,
}

fn cases() -> impl Iterator<Item = Case> {
    include_str!("tests/cases.txt").split("\n== ").skip(1).map(|case| {
        let (header, body) = case.split_once('\n').unwrap();
        let version = |letter: char| {
            let lines = body.lines().map(|line| line.split_once('|').unwrap());
            let wanted =
                lines.filter(|(marks, _)| marks.trim().is_empty() || marks.contains(letter));
            String::from_iter(wanted.flat_map(|(_, line)| [line, "\n"]))
        };
        Case {
            name: header,
            language: if header.starts_with("toml") { Language::Manifest } else { Language::Rust },
            texts: Sides { base: 'b', ours: 'o', theirs: 't' }.map(version),
            merged: (!header.ends_with("conflicts")).then(|| version('m')),
        }
    })
}

fn merged(language: Language, texts: Sides<&str>) -> Option<String> {
    match language.merge(texts) {
        Outcome::Merged(text) => Some(text),
        Outcome::Conflict(narrowed) => {
            assert_eq!(lines::merge(narrowed.as_strs()), None, "it leaves nothing to mark");
            None
        }
    }
}

#[test]
fn each_case_merges_as_written() {
    let mut failures = String::new();
    for Case { name, language, texts, merged: expected } in cases() {
        assert_eq!(lines::merge(texts.as_strs()), None, "git merges `{name}` by itself");
        let [found, reversed] =
            [texts.as_strs(), texts.as_strs().swapped()].map(|it| merged(language, it));
        assert_eq!(reversed.is_some(), found.is_some(), "{name}");
        if found != expected {
            failures += &format!("== {name}\n{}", found.unwrap_or("a conflict\n".to_owned()));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn line_ends_and_a_byte_order_mark_are_kept() {
    let as_saved = |text: &String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for Case { name, language, texts, merged: expected } in cases() {
        let saved = texts.as_ref().map(as_saved);
        assert_eq!(merged(language, saved.as_strs()), expected.as_ref().map(as_saved), "{name}");
    }
}

#[test]
fn a_conflict_is_narrowed_to_what_structure_cannot_merge() {
    let text =
        |import: &str, value: u8| format!("use a::{import};\n\nfn f() -> u8 {{\n    {value}\n}}\n");
    let texts = Sides { base: text("x", 0), ours: text("{x, y}", 1), theirs: text("{x, z}", 2) };
    let narrowed = Sides { base: 0, ours: 1, theirs: 2 }.map(|value| text("{x, y, z}", value));
    assert_eq!(Language::Rust.merge(texts.as_strs()), Outcome::Conflict(narrowed));
}

/// Each side adds, edits and deletes its own members of one list.
#[test]
fn edits_to_different_members_always_merge_and_lose_nothing() {
    let lists = [
        ("", "/// NAME\nfn NAME() -> u8 { VALUE }\n", ""),
        ("struct S {\n", "    NAME: [u8; VALUE], // NAME\n", "}\n"),
        ("fn f() {\n    match x {\n", "        NAME => VALUE,\n", "    }\n}\n"),
        ("impl S {\n", "    #[inline]\n    fn NAME() {\n        g(VALUE);\n    }\n", "}\n"),
    ];
    let mut rng = fastrand::Rng::with_seed(17);
    for (start, member, end) in lists.into_iter().cycle().take(400) {
        // A member's value in the base and after its one edit, and which side makes that.
        let mut plan =
            || (rng.bool().then_some(0), (rng.u8(..4) > 0).then(|| rng.u8(..2)), rng.bool());
        let members = Vec::from_iter((0..8).map(|_| plan()));
        let version = |has_edit: &dyn Fn(bool) -> bool| {
            let write = |(at, &(before, after, side)): (usize, &(Option<u8>, Option<u8>, bool))| {
                let value = if has_edit(side) { after } else { before }?;
                Some(
                    member
                        .replace("NAME", &format!("M{at}"))
                        .replace("VALUE", &format!("{at}{value}")),
                )
            };
            format!(
                "{start}{}{end}",
                String::from_iter(members.iter().enumerate().filter_map(write))
            )
        };
        let texts = Sides {
            base: version(&|_| false),
            ours: version(&|it| it),
            theirs: version(&|it| !it),
        };
        let sorted = |text: &str| {
            let mut lines =
                Vec::from_iter(text.lines().filter(|it| !it.is_empty()).map(str::to_owned));
            lines.sort();
            lines
        };
        let found = merged(Language::Rust, texts.as_strs());
        assert_eq!(found.as_deref().map(sorted), Some(sorted(&version(&|_| true))), "{texts:#?}");
    }
}
