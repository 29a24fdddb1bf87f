//! What `#[breaking]` makes plain `cargo build` say.

use crate::support::Repo;

const REASON: &str = r#"break `wide` by storage: Pages {outgrew} "u16". To migrate: Pass a PageId"#;

fn workspace(upstream: &str, downstream: &str) -> Repo {
    let repo = Repo::new(
        r#"
        //- up/src/lib.rs crate deps:keelson-macros
        //- down/src/lib.rs crate deps:up
        //- .keelson/breaks/wide.toml
        version = 1
        author = "storage"
        why = 'Pages {outgrew} "u16"'
        migrate = "Pass a PageId"
        "#,
    );
    repo.write("up/src/lib.rs", format!("use keelson_macros::breaking;\n{upstream}"));
    repo.write("down/src/lib.rs", downstream);
    repo
}

#[test]
fn errors_that_point_upstream_quote_the_reason() {
    let repo = workspace(
        r#"
        #[breaking("wide", "for arity")]
        pub fn read(_page: u32, _len: u32) {}
        #[breaking("wide", "for types")]
        pub fn write(_page: u32) {}
        #[breaking("wide", "for variants")]
        #[derive(Clone)]
        pub enum Kind { Leaf, Branch }
        #[breaking("wide", "for bounds")]
        pub trait Store {}
        pub fn open(_: impl Store) {}
        #[breaking("wide", removed, "for structs")]
        pub struct Raw;
        #[breaking("wide", removed, "for iterators")]
        pub fn pages<F: Fn(u8) -> u8>(f: F) -> impl Iterator<Item = u8> where F: Copy {}
        pub struct Page;
        impl Page {
            #[breaking("wide", removed, "for methods")]
            pub fn raw(&self) -> u16 {}
        }
        "#,
        "
        pub fn a() { up::read(1) }
        pub fn b() { up::write(1u16) }
        pub fn c(kind: up::Kind) { match kind { up::Kind::Leaf => {} } }
        pub fn d() { up::open(1u8) }
        pub fn e(_: up::Raw) {}
        pub fn f() { up::pages(|it: u8| it); }
        pub fn g() -> u16 { up::Page.raw() }
        ",
    );
    repo.cargo("build -p up").succeeds().never_says("warning");
    let mut build = repo.cargo("build").fails().says(&format!("= note: {REASON}"));
    for kind in ["arity", "types", "variants", "structs", "iterators", "methods"] {
        build = build.says(&format!("\"for {kind}\""));
    }
}

#[test]
fn without_a_reason_of_its_own_it_gives_the_records_until_the_break_closes() {
    let repo = workspace(
        r#"
        #[breaking("wide")]
        pub fn size() -> u32 { 0 }
        #[breaking("wide")]
        #[deprecated]
        pub fn old() {}
        pub struct Page;
        #[breaking("wide")]
        impl Default for Page { fn default() -> Page { Page } }
        #[breaking("wide", removed)]
        pub const MAX: u16 = 0;
        "#,
        "pub fn a() -> u16 { up::size() }\npub fn b() -> u16 { up::MAX }",
    );
    let build = repo.cargo("build").fails();
    build.says(&format!("`up::size`: {REASON}")).says(&format!("gated behind the `{REASON}`"));

    repo.write("down/src/lib.rs", "pub fn a() -> u32 { up::size() }");
    repo.append(".keelson/breaks/wide.toml", "status = \"closed\"\n");
    repo.cargo("build").succeeds().never_says("warning");
}

#[test]
fn a_second_build_fails_once_the_record_is_gone() {
    let repo = workspace("#[breaking(\"wide\", \"why\")]\npub fn read() {}", "");
    repo.cargo("build").succeeds();
    repo.remove(".keelson/breaks/wide.toml");
    repo.cargo("build").fails().says("no break record").says("keelson break declare wide");
}
