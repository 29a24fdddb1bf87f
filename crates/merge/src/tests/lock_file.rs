//! `Cargo.lock` is merged as a graph.

use super::merged;
use crate::{Language, Sides};

/// From packages such as `app 0.1.0: log, rand 0.8.0`. Only `app` is in a folder.
fn lock(packages: &str) -> String {
    let entry = |package: &str| {
        let (head, dependencies) = package.split_once(": ").unwrap_or((package, ""));
        let (name, version) = head.split_once(' ').unwrap();
        let mut text = format!("\n[[package]]\nname = \"{name}\"\nversion = \"{version}\"\n");
        if name != "app" {
            text +=
                &format!("source = \"registry+https://example.com\"\nchecksum = \"{version}\"\n");
        }
        if !dependencies.is_empty() {
            let lines =
                String::from_iter(dependencies.split(", ").map(|it| format!(" \"{it}\",\n")));
            text += &format!("dependencies = [\n{lines}]\n");
        }
        text
    };
    format!("# Generated.\nversion = 4\n{}", String::from_iter(packages.split("; ").map(entry)))
}

#[track_caller]
fn check(base: &str, ours: &str, theirs: &str, expected: &str) {
    let texts = Sides { base, ours, theirs }.map(lock);
    assert_eq!(merged(Language::LockFile, texts.as_strs()), Some(lock(expected)));
    assert_eq!(merged(Language::LockFile, texts.as_strs().swapped()), Some(lock(expected)));
}

#[test]
fn both_add_a_dependency() {
    check(
        "app 0.1.0",
        "a 1.0.0; app 0.1.0: a",
        "app 0.1.0: b; b 1.0.0",
        "a 1.0.0; app 0.1.0: a, b; b 1.0.0",
    );
}

#[test]
fn the_newer_of_two_compatible_updates_is_taken() {
    check(
        "app 0.1.0: b; b 1.0.0",
        "app 0.1.0: b; b 1.2.0",
        "app 0.2.0: b; b 1.1.0: c; c 1.0.0",
        "app 0.2.0: b; b 1.2.0",
    );
}

#[test]
fn a_name_gains_its_version_once_there_are_two() {
    check(
        "app 0.1.0",
        "app 0.1.0: b; b 1.0.0: r; r 0.8.0",
        "app 0.1.0: c; c 1.0.0: r; r 0.9.0",
        "app 0.1.0: b, c; b 1.0.0: r 0.8.0; c 1.0.0: r 0.9.0; r 0.8.0; r 0.9.0",
    );
}

#[test]
fn a_removed_package_stays_only_if_the_other_side_needs_it() {
    check(
        "app 0.1.0: b, c; b 1.0.0; c 1.0.0",
        "app 0.1.0",
        "app 0.1.0: b, c, d; b 1.0.0; c 1.0.0; d 1.0.0: c",
        "app 0.1.0: d; c 1.0.0; d 1.0.0: c",
    );
}
