//! An API is followed wherever the compiler finds it, and a use wherever one is compiled.

use crate::support::{Checkout, Repo};

const USER: &str =
    "//- app/src/lib.rs crate deps:store\npub fn run() {\n    store::offset(1);\n}\n";
const OFFSET: &str = "pub fn offset(page: u32) {}\n";

/// Each change's message, with the places of its uses.
fn impact(repo: &Checkout) -> Vec<String> {
    let describe = |it: &keelson_model::Finding| {
        let uses = Vec::from_iter(it.locations[1..].iter().map(ToString::to_string));
        format!("{} {}", it.message.trim_start_matches("your branch "), uses.join(" "))
    };
    repo.findings("impact").iter().map(describe).collect()
}

#[test]
fn a_change_is_found_in_an_included_file_a_link_and_a_cfg_alternative() {
    let alternatives = "#[cfg(windows)]\n#[path = \"other.rs\"]\nmod os;\n#[cfg(unix)]\n#[path = \"pages.rs\"]\nmod os;\npub use os::offset;\n";
    for root in ["include!(\"pages.rs\");\n", alternatives, "mod linked;\npub use linked::*;\n"] {
        let repo = Repo::new(&format!(
            "{USER}//- store/src/lib.rs crate\n{root}//- store/src/pages.rs\n{OFFSET}//- store/src/other.rs\n{OFFSET}"
        ));
        std::os::unix::fs::symlink("pages.rs", repo.path("store/src/linked.rs")).unwrap();
        repo.commit("Link");
        repo.replace("store/src/pages.rs", "u32", "u32, size: u64");
        assert_eq!(impact(&repo), ["changes `store::offset`: 1 use app/src/lib.rs:2"], "{root}");
        repo.write("store/src/pages.rs", "");
        assert_eq!(impact(&repo), ["removes `store::offset`: 1 use app/src/lib.rs:2"], "{root}");
    }
}

#[test]
fn moving_code_behind_a_link_or_an_include_changes_nothing() {
    let repo = Repo::new(&format!("{USER}//- store/src/lib.rs crate\n{OFFSET}"));
    repo.write("shared.rs", OFFSET);
    repo.write("store/src/lib.rs", "include!(\"../../shared.rs\");\n");
    repo.findings("impact").assert_none();
    repo.remove("store/src/lib.rs");
    std::os::unix::fs::symlink("../../shared.rs", repo.path("store/src/lib.rs")).unwrap();
    repo.findings("impact").assert_none();
}

#[test]
fn a_reexport_is_followed_when_its_crate_changes_too() {
    let repo = Repo::new(&format!(
        "{USER}//- store/src/lib.rs crate\n{OFFSET}//- facade/src/lib.rs crate deps:store\npub use store::offset;\n\
         //- client/src/lib.rs crate deps:facade\npub fn run() {{ facade::offset(2) }}\n"
    ));
    repo.replace("store/src/lib.rs", "offset", "start");
    repo.append("facade/src/lib.rs", "pub fn version() {}\n");
    let renames = "renames `store::offset` to `store::start`";
    assert_eq!(
        impact(&repo),
        [format!("{renames}: 3 uses app/src/lib.rs:2 client/src/lib.rs:1 facade/src/lib.rs:1")]
    );
    repo.replace("facade/src/lib.rs", "offset", "start as offset");
    assert_eq!(impact(&repo), [format!("{renames}: 1 use app/src/lib.rs:2")]);
}

#[test]
fn a_glob_of_a_crates_root_carries_its_exported_macros() {
    for namesake in ["", "pub fn page() {}"] {
        let repo = Repo::new(&format!(
            "//- store/src/lib.rs crate\n{namesake}\npub mod prelude {{ pub use crate::*; }}\n\
             mod macros {{ #[macro_export] macro_rules! page {{ () => {{}} }} }}\n\
             //- facade/src/lib.rs crate deps:store\npub use store::*;\n\
             //- app/src/lib.rs crate deps:store,facade\n\
             pub fn a() {{ store::prelude::page!(); }}\npub fn b() {{ facade::page!(); }}\n"
        ));
        for (file, site) in [("facade", "app/src/lib.rs:2"), ("store", "app/src/lib.rs:1")] {
            let glob = if file == "store" { "pub use crate::*;" } else { "pub use store::*;" };
            repo.replace(&format!("{file}/src/lib.rs"), glob, "");
            let found = impact(&repo);
            assert!(found.iter().any(|it| it.contains(site)), "{file}, {namesake}: {found:?}");
            repo.git("checkout .");
        }
    }
}

#[test]
fn a_modules_rename_is_one_change() {
    let repo = Repo::new(
        "//- store/src/lib.rs crate\npub mod io { pub fn read() {} pub struct Page; }\n\
         //- app/src/lib.rs crate deps:store\npub fn run(_: store::io::Page) {}\n",
    );
    repo.replace("store/src/lib.rs", "mod io", "mod disk");
    assert_eq!(impact(&repo), ["renames `store::io` to `store::disk`: 1 use app/src/lib.rs:1"]);
}

#[test]
fn a_feature_that_leaves_the_defaults_breaks_those_who_do_not_ask_for_it() {
    let repo =
        Repo::new(&format!("{USER}//- store/src/lib.rs crate\n#[cfg(feature = \"io\")]\n{OFFSET}"));
    repo.append("store/Cargo.toml", "[features]\nio = []\nfull = [\"io\"]\ndefault = [\"full\"]\n");
    repo.commit("Add features");
    repo.replace("store/Cargo.toml", "default = [\"full\"]", "default = []");
    repo.cargo("check").fails();
    assert_eq!(
        impact(&repo)[0],
        "takes `io` out of the default features of `store`: 1 use app/src/lib.rs:2"
    );
    repo.replace("app/Cargo.toml", " }", ", features = [\"full\"] }");
    repo.commit("Ask for them");
    repo.replace("store/Cargo.toml", "default = []", "");
    repo.findings("impact").assert_none();
}

#[test]
fn what_only_the_compiler_can_tell_is_never_an_error() {
    let cases = [
        (
            "pub fn show(_: &str) {}",
            "pub fn show(_: impl AsRef<str>) {}",
            "pub fn f() { store::show(\"\") }",
        ),
        (
            "pub fn show(_: &impl Clone) {}",
            "pub fn show(_: &u8) {}",
            "pub fn f() { store::show(&1) }",
        ),
        (
            "pub fn show(_: old::Id) {}",
            "pub fn show(_: new::Id) {}",
            "pub fn f() { store::show(todo!()) }",
        ),
        (
            "pub use std::collections::HashMap;",
            "pub use std::collections::*;",
            "pub fn f(_: store::HashMap<u8, u8>) {}",
        ),
        ("pub fn read() {}", "generate!(all);", "pub fn f() { store::read() }"),
        (
            "#[derive(Clone)] pub struct Id;",
            "#[salsa::interned] pub struct Id;",
            "pub fn f(it: store::Id) { it.clone(); }",
        ),
    ];
    for (old, new, user) in cases {
        let repo = Repo::new(&format!(
            "//- store/src/lib.rs crate\n{old}\n//- app/src/lib.rs crate deps:store\n{user}\n"
        ));
        let author = repo.worktree("author");
        repo.keelson("claim app").succeeds();
        author.write("store/src/lib.rs", new);
        author.findings("check --changed").assert_none();
        author.keelson("impact").says("only the compiler can").says("possible use");
    }
}

#[test]
fn a_doctest_is_a_use_and_verify_runs_it() {
    let repo = Repo::new(&format!(
        "//- store/src/lib.rs crate\n{OFFSET}//- app/src/lib.rs crate deps:store\n\
         /// ```\n/// # use store::offset;\n/// offset(1);\n/// ```\n///\n/// ```ignore\n/// store::offset(2);\n/// ```\npub fn run() {{}}\n"
    ));
    let author = repo.worktree("author");
    author.replace("store/src/lib.rs", "u32", "bool");
    assert_eq!(
        impact(&author),
        ["changes `store::offset`: 2 uses app/src/lib.rs:2 app/src/lib.rs:3"]
    );
    author.keelson("break declare flags --why 'Pages are flags'").succeeds();
    author.keelson("break verify flags").exits(1).says("app/src/lib.rs:1: this doctest fails");
    author.replace("app/src/lib.rs", "offset(1)", "offset(2)");
    author.keelson("break verify flags").exits(1);
    author.keelson("break close flags").exits(1);
    author.replace("store/src/lib.rs", "bool", "u64");
    author.keelson("break declare flags --why 'Pages are wide'").succeeds();
    author.keelson("break verify flags").succeeds();
    author.keelson("break close flags").succeeds();
}

#[test]
fn verify_clears_only_the_sites_whose_cfg_held() {
    let repo = Repo::new(&format!(
        "//- store/src/lib.rs crate\n{OFFSET}//- app/src/lib.rs crate deps:store\n\
         #[cfg(all(unix, test))]\npub fn here() {{ store::offset(1) }}\n\
         pub fn there() {{\n    #[cfg(windows)]\n    store::offset(2);\n}}\n"
    ));
    let author = repo.worktree("author");
    author.replace("store/src/lib.rs", "u32", "u64");
    author.keelson("break declare wide --why 'Pages are wide'").succeeds();
    author.keelson("break verify wide").exits(1).says("not checked: some uses");
    author.keelson("break close wide").exits(1).says("still has 1 use").says("app/src/lib.rs:5");
}

#[test]
fn changes_that_only_some_uses_trip_over_are_listed() {
    let unnamed = "mod m { pub trait T { fn m(&self) {} } }";
    let cases = [
        ("pub struct C { pub a: u32 }".to_owned(), "#[repr(packed)] pub struct C { pub a: u32 }"),
        ("pub struct C { pub a: u8 }".to_owned(), "pub union C { pub a: u8 }"),
        ("pub fn g() {}".to_owned(), "#[target_feature(enable = \"avx2\")] pub fn g() {}"),
        (format!("{unnamed} pub use m::T as _;"), unnamed),
    ];
    for (old, new) in cases {
        let repo = Repo::new(&format!("//- store/src/lib.rs crate\n{old}\n"));
        repo.write("store/src/lib.rs", new);
        assert_eq!(impact(&repo).len(), 1, "{new}");
    }
}

#[test]
fn an_impl_that_is_left_behind_does_not_keep_its_type_alive() {
    let rest = "impl Page {}\nconvert!(u8 for Page);\nother!(Frame);\n";
    let repo = Repo::new(&format!("//- store/src/lib.rs crate\npub struct Page;\n{rest}"));
    repo.write("store/src/lib.rs", rest);
    assert_eq!(impact(&repo).len(), 1);
}
