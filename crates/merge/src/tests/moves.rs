//! An edit follows its item to another file.

use crate::{Destination, Sides, follow_moves};

/// Their file without the edits, and the destination with them.
fn follow(base: &str, ours: &str, theirs: &str, new_file: &str) -> Option<(String, String)> {
    let destination = Destination {
        path: "src/big/part.rs".to_owned(),
        base: String::new(),
        text: new_file.to_owned(),
    };
    let mut destinations = [destination];
    let left = follow_moves("src/big.rs", Sides { base, ours, theirs }, &mut destinations)?;
    Some((left, destinations[0].text.clone()))
}

#[test]
fn an_edit_follows_a_method_whose_visibility_changed() {
    let base = "impl S {\n    fn a(&self) {\n        one();\n    }\n\n    fn b(&self) {}\n}\n";
    let moved =
        "use super::*;\n\nimpl S {\n    pub(super) fn a(&self) {\n        one();\n    }\n}\n";
    let found = follow(
        base,
        "mod part;\nimpl S {\n    fn b(&self) {}\n}\n",
        &base.replace("one", "two"),
        moved,
    );
    assert_eq!(found, Some((base.to_owned(), moved.replace("one", "two"))));
}

#[test]
fn tests_follow_their_module_into_a_file_and_keep_their_literals() {
    let base =
        "mod part {\n    fn a() {\n        check(\"x\n    y\");\n    }\n\n    fn gone() {}\n}\n";
    let theirs = "mod part {\n    fn a() {\n        check(\"x\n    z\");\n    }\n\n    fn b() {\n        a()\n    }\n}\n";
    let (left, text) = follow(
        base,
        "mod part;\n",
        theirs,
        "fn a() {\n    check(\"x\n    y\");\n}\n\nfn gone() {}\n",
    )
    .unwrap();
    assert_eq!(text, "fn a() {\n    check(\"x\n    z\");\n}\n\nfn b() {\n    a()\n}\n");
    assert_eq!(left, base);
}

#[test]
fn an_edit_takes_along_the_imports_that_it_needs() {
    let base = "use std::fs;\n\nfn a(page: u8) {\n    read(page);\n}\n";
    let theirs = "use std::fs;\nuse std::io;\n\nfn a(page: u8) {\n    read(page);\n    help(io::stdin());\n}\n\nfn help() {}\n";
    let (left, text) = follow(
        base,
        "use std::fs;\nmod part;\n",
        theirs,
        "pub fn a(page: u8) {\n    read(page);\n}\n",
    )
    .unwrap();
    assert_eq!(
        text,
        "use std::io;\nuse super::help;\n\npub fn a(page: u8) {\n    read(page);\n    help(io::stdin());\n}\n"
    );
    assert_eq!(left, format!("{base}\nfn help() {{}}\n"));
}

#[test]
fn an_edit_does_not_follow_into_a_rewrite_or_a_mere_namesake() {
    let base = "fn a(page: u8, size: u8) {\n    read(page, size, 1);\n}\n";
    let theirs = base.replace('1', "2");
    assert_eq!(follow(base, "", &theirs, &base.replace('1', "3")), None);
    let namesake = "fn a(page: u8, size: u8) {\n    let other = does(something, quite, different, with, many, more, words, than, that);\n}\n";
    assert_eq!(follow(base, "", &theirs, namesake), None);
}

#[test]
fn an_edit_follows_beside_an_adapted_path_but_a_new_relative_path_does_not() {
    let base = "fn a() {\n    self::read(1);\n}\n";
    let moved = base.replace("self", "super");
    let found = follow(base, "mod part;\n", &base.replace('1', "2"), &moved);
    assert_eq!(found, Some((base.to_owned(), moved.replace('1', "2"))));
    assert_eq!(follow(base, "mod part;\n", &base.replace('1', "super::SIZE"), &moved), None);
}

#[test]
fn an_edit_does_not_follow_to_where_its_names_mean_something_else() {
    let base = "fn a(page: u8) {\n    read(page);\n}\n";
    let edited = base.replace("(page)", "(pick(page))");
    for [theirs, there] in [
        ["fn pick() {}\n", "fn pick() { other() }\n"],
        ["use a::max as pick;\n", "use a::min as pick;\n"],
    ] {
        assert_eq!(
            follow(base, "mod part;\n", &format!("{theirs}{edited}"), &format!("{there}{base}")),
            None
        );
    }
}

#[test]
fn an_edit_does_not_choose_between_two_copies() {
    let base = "fn a(page: u8) {\n    read(page, 1);\n}\n";
    let copies =
        format!("mod unix {{\n{base}}}\nmod windows {{\n{}}}\n", base.replace("read", "load"));
    assert_eq!(follow(base, "", &base.replace('1', "2"), &copies), None);
}
