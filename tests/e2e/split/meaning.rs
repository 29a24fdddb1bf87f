//! A split program prints what it printed, though its names hide others.

use fastrand::Rng;

use super::chains;
use crate::support::Repo;

/// Each has something that gives a name its meaning, and an expression that would still compile
/// without it, with another value.
#[rustfmt::skip]
const SHADOWS: &[(&str, &str)] = &[
    // Traits that win over a slice's own methods, however they are named or imported.
    ("use crate::lent::IO;", "*vec![1, 9].first().unwrap()"),
    ("use crate::lent::reversed;", "*vec![1, 9].last().unwrap()"),
    ("use crate::lent::Counted as _;", "vec![1u32, 9].concat_len()"),
    // Functions that hide the prelude's, from a macro, a glob and the file itself.
    ("macro_rules! define { ($name:ident) => { fn $name<T>() -> usize { 100 } } }\ndefine!(size_of);", "size_of::<u8>() as u32"),
    ("use crate::lent::globbed::*;", "align_of::<u8>() as u32"),
    ("fn size_of_val<T>(_: &T) -> usize { 300 }", "size_through_macro!()"),
    // Constants in patterns, which would become bindings.
    ("include!(\"codes.in\");", "match 5 { INCLUDED => 0, _ => 7 }"),
    ("const OWN: u32 = 0;", "match_own!(5)"),
    // A path that starts where the macro is called.
    ("fn depth() -> u32 { 2 }", "depth_above!()"),
    // A private method that hides a trait's, called only by another file's macro.
    ("use crate::lent::Weighed;\nstruct Load;\nimpl Load { fn weight(&self) -> u32 { 11 } }", "weight_of!(Load)"),
    // Names that only a release build has, which the split never compiles.
    ("#[cfg(debug_assertions)]\nuse std::cmp::min as pick;\n#[cfg(not(debug_assertions))]\nuse std::cmp::max as pick;", "pick(1, 2)"),
    ("#[cfg(not(debug_assertions))]\ntrait Long { fn capacity(self) -> usize where Self: Sized { 77 } }\n#[cfg(not(debug_assertions))]\nimpl Long for String {}", "String::new().capacity() as u32"),
    ("use crate::lent::released::*;", "align_of_val(&0u8) as u32"),
    // A trait that only one set of features uses.
    ("use crate::lent::Sorted;", "{ let mut sum = 1; #[cfg(feature = \"sorted\")] { sum += vec![1u32].get(0).unwrap() } sum }"),
];

const PROGRAM: &str = r#"
//- Cargo.toml
[package]
name = "shadows"
edition = "2024"
[features]
sorted = []
//- src/codes.in
const INCLUDED: u32 = 0;
//- src/main.rs
#![allow(warnings)]
#[macro_use]
mod lent;
mod big;
fn depth() -> u32 { 1 }
fn main() { println!("{:?}", big::ALL.map(|function| function())); }
//- src/lent.rs
macro_rules! size_through_macro { () => { size_of_val(&0u8) as u32 } }
macro_rules! match_own { ($value:expr) => { match $value { OWN => 0, _ => 8 } } }
macro_rules! depth_above { () => { super::depth() } }
macro_rules! weight_of { ($value:expr) => { $value.weight() } }
pub trait IO { fn first(&self) -> Option<&u32>; }
impl IO for Vec<u32> { fn first(&self) -> Option<&u32> { self.get(1) } }
pub trait reversed { fn last(&self) -> Option<&u32>; }
impl reversed for Vec<u32> { fn last(&self) -> Option<&u32> { self.get(0) } }
pub trait Counted { fn concat_len(&self) -> u32 { 40 } }
impl Counted for Vec<u32> {}
pub trait Sorted { fn get(&self, _: usize) -> Option<&u32> { Some(&50) } }
impl Sorted for Vec<u32> {}
pub trait Weighed { fn weight(&self) -> u32 { 12 } }
impl<T> Weighed for T {}
pub mod released { #[cfg(not(debug_assertions))] pub fn align_of_val<T>(_: &T) -> usize { 400 } }
pub mod globbed { pub fn align_of<T>() -> usize { 200 } }
"#;

#[test]
fn every_name_keeps_its_meaning() {
    let repo = Repo::new(PROGRAM);
    let output = || {
        ["run", "run --all-features", "run --release"]
            .map(|it| repo.run(env!("CARGO"), it).succeeds().stdout)
    };
    for seed in 0..4 {
        let text = file_of_shadows(&mut Rng::with_seed(seed));
        repo.run("rm", "-rf src/big").succeeds();
        repo.write("src/big.rs", &text);
        let before = output();
        assert_ne!(before[0], before[1]);
        repo.keelson("split src/big.rs --apply").succeeds();
        assert_eq!(output(), before, "seed {seed}:\n{text}");
    }
}

/// Every shadow is used by two functions, in random groups of related functions.
fn file_of_shadows(rng: &mut Rng) -> String {
    let mut shadows: Vec<_> = SHADOWS.iter().collect();
    rng.shuffle(&mut shadows);
    let mut text: String = shadows.iter().map(|(item, _)| format!("{item}\n")).collect();
    shadows.extend(SHADOWS);
    let mut names = Vec::new();
    for (at, (_, expression)) in shadows.iter().enumerate() {
        names.push(format!("{}_{at}", rng.choice(["lex", "parse", "emit", "link"]).unwrap()));
        text += &format!(
            "\nfn {}() -> u32 {{\n    let value = {expression};\n    value\n}}\n",
            names[at]
        );
    }
    text + &format!("pub const ALL: [fn() -> u32; {}] = [{}];\n", names.len(), names.join(", "))
}

#[test]
fn a_file_that_is_needed_whole_elsewhere_is_refused() {
    let repo = Repo::new("//- store/src/lib.rs crate\npub mod big;\n//- app/src/lib.rs crate\n");
    repo.write("store/src/big.rs", chains());
    for (user, reason) in [
        ("pub mod big { include!(\"../../store/src/big.rs\"); }", "includes its text"),
        ("#[path = \"../../store/src/big.rs\"]\npub mod big;", "also compiles it"),
    ] {
        repo.write("app/src/lib.rs", user);
        repo.keelson("split store/src/big.rs --apply").exits(1).says(reason);
    }
    repo.write("app/src/lib.rs", "");
    repo.replace(
        "store/Cargo.toml",
        "[package]",
        "[package]\ninclude = ['src/lib.rs', 'src/big.rs']",
    );
    repo.keelson("split store/src/big.rs --apply").exits(1).says("`cargo package` would leave out");
    assert_eq!(repo.read("store/src/big.rs"), chains());
}
