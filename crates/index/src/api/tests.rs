//! A baseline only saves time: a diff finds the same with it and without.

use fastrand::Rng;

use super::compare;
use crate::{Contents, Index, SharedTree, tree::tests::package};

/// Each file with the lines that it may hold.
#[rustfmt::skip]
const FILES: &[(&str, &[&str])] = &[
    ("src/lib.rs", &["pub mod a;", "pub mod b;", "mod c;", "pub mod d;", "pub use a::deep::Page;", "pub use c::*;"]),
    ("src/a.rs", &["pub mod deep;", "pub use crate::c::Id as Key;", "pub fn open() {}", "pub use deep::*;"]),
    ("src/a/deep.rs", &["pub struct Page;", "pub enum Kind { A }", "pub use super::open;", "pub fn read(it: Page) {}"]),
    ("src/b.rs", &["pub use crate::a::deep as pages;", "pub use crate::a::deep::Kind::*;", "pub use crate::d::*;", "pub use std::fmt;"]),
    ("src/c.rs", &["pub struct Id;", "#[macro_export] macro_rules! log { () => {} }", "impl crate::a::deep::Page { pub fn len(&self) {} }"]),
    ("src/d.rs", &["pub mod inner { pub use crate::c::Id; }", "pub struct Page;", "pub const MAX: u8 = 1;", "pub use crate::log;", "pub use crate::*;"]),
];

#[test]
fn a_baseline_changes_no_difference() {
    let (mut rng, mut found) = (Rng::with_seed(8), 0);
    let choices = FILES.iter().map(|(_, lines)| 1 + lines.len()).sum();
    for _ in 0..400 {
        let before: Vec<bool> = (0..choices).map(|_| rng.u8(..10) > 0).collect();
        let mut after = before.clone();
        (0..rng.u8(1..4)).for_each(|_| after[rng.usize(..choices)] ^= true);
        let mut index = Index::default();
        let trees = [&before, &after].map(|it| index.tree(library(it)));
        let [old, new] = trees.each_ref().map(SharedTree::get);
        let [earlier, later] = [old, new].map(|it| it.resolver());
        let expected = compare(earlier, later, None);
        assert_eq!(new.breaks_since(old), expected, "from {before:?} to {after:?}");
        found += expected.len();
    }
    assert!(found > 400, "only {found} differences were compared");
}

/// `choices` say, for each file, whether it exists and then whether each of its lines does.
fn library(choices: &[bool]) -> Contents {
    let mut choices = choices.iter();
    let mut is_chosen = || choices.next() == Some(&true);
    let mut texts = Vec::new();
    for &(path, lines) in FILES {
        let exists = is_chosen();
        let lines: Vec<_> = lines.iter().copied().filter(|_| is_chosen()).collect();
        texts.extend(exists.then(|| (path, lines.join("\n"))));
    }
    package(texts.iter().map(|(path, text)| (*path, &**text)))
}
