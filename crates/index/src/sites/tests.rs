//! Clues and earlier searches only save time: the sites are the same with them and without.

use fastrand::Rng;

use crate::{Clues, Contents, Index, tree::tests::package};

/// Each as it is at first, and as a change leaves it.
const DECLARATIONS: &[[&str; 2]] = &[
    ["pub enum Kind { Leaf, Root }", "pub enum Kind { Leaf, Root, Free }"],
    ["pub enum Mode { Read }", "#[non_exhaustive] pub enum Mode { Read }"],
    [
        "#[derive(Clone)] pub struct Page { pub size: u8 }",
        "pub struct Page { pub size: u8, pub id: u8 }",
    ],
    ["pub struct Pair(pub u8, pub u8);", "pub struct Pair(pub u8);"],
    ["impl Page { pub fn read(&self) {} }", "impl Page { pub fn read(&self, at: u8) {} }"],
    ["pub fn open() -> Page { todo!() }", ""],
    ["pub trait Store { fn get(&self); }", "pub trait Store { fn put(&self); }"],
    [
        "pub use self::Kind::{Leaf as Tip, Root as Top};",
        "pub use self::Kind::{Leaf as Tip, Root as Top};",
    ],
];

/// Most name neither the item that changes nor its type.
const USES: &[&str] = &[
    "fn a() { match todo!() { Tip => {} Top => {} } }",
    "fn b() { match todo!() { Mode::Read => {} } }",
    "fn c() { open().clone(); }",
    "fn d() { open().read(); }",
    "fn e() { Pair(1, 2); }",
    "struct Disk; impl Store for Disk { fn get(&self) {} }",
    "trait New { fn new(); } impl New for Page { fn new() { Self { size: 1 }; } }",
    "fn f() { let open = || (); open(); }",
];

fn contents(declarations: impl Iterator<Item = &'static str>, uses: &[&str]) -> Contents {
    let (library, user) = (String::from_iter(declarations), uses.join("\n"));
    package([("src/lib.rs", &*library), ("tests/use.rs", &format!("use pager::*;\n{user}"))])
}

#[test]
fn neither_clues_nor_earlier_searches_change_the_sites() {
    let (mut rng, mut index, mut kept) = (Rng::with_seed(3), Index::default(), Vec::new());
    let original = || DECLARATIONS.iter().map(|it| it[0]);
    let (mut found, mut ruled_out) = (0, 0);
    for _ in 0..300 {
        let mut uses = Vec::from_iter(USES.iter().copied().filter(|_| rng.u8(..4) == 0));
        rng.shuffle(&mut uses);
        let changed = DECLARATIONS.iter().map(|it| it[usize::from(rng.bool())]);
        let (author, user) =
            (index.tree(contents(changed, &[])), index.tree(contents(original(), &uses)));
        let fresh = Index::default().tree(contents(original(), &uses));

        let (differences, file) = (
            author.get().breaks_since(user.get()),
            user.get().files().find("tests/use.rs").unwrap(),
        );
        let [sites, expected] = [&user, &fresh].map(|tree| {
            tree.get().search_for(differences.iter().map(|it| &it.change)).in_file(file)
        });
        assert_eq!(sites, expected, "in {uses:?}");
        let suspects = user.get().suspects(&[file]);
        for it in sites.iter().map(|site| &differences[site.change]) {
            let is_kept = suspects.may_hold(&it.clues) && suspects.may_hold(&Clues::of(&it.change));
            assert!(is_kept, "{it:?} in {uses:?}");
        }
        found += sites.len();
        ruled_out += differences.iter().filter(|it| !suspects.may_hold(&it.clues)).count();
        kept.push(user);
    }
    assert!(found > 200 && ruled_out > 200, "{found} sites, and {ruled_out} changes ruled out");
}
