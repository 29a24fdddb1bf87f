//! A link changes nothing that the compiler, Clippy or rustdoc say of its item.

use super::{PAGE_SIZE, TEXT, sealed};
use crate::support::{
    Repo,
    linking::{DOCUMENT, Observed, link_every_item},
};

const SHAPES: &str = include_str!("../../fixtures/links/shapes.rs");

#[test]
fn a_link_on_every_item_changes_no_test_lint_or_page() {
    for (edition, block) in [("2015", "extern \"C\""), ("2024", "unsafe extern \"C\"")] {
        let repo = Repo::new(&format!(
            "//- src/lib.rs crate:shapes_{edition} deps:keelson-macros edition:{edition}\n"
        ));
        repo.write("src/lib.rs", SHAPES.replace("extern \"C\"", block));
        let package = repo.sharing_target();
        let before = Observed::of(&package, "");
        assert!(
            before.tests.len() == 2 && before.tests.iter().all(|it| it.ends_with("ok")),
            "{before:?}"
        );
        assert!(before.lints.len() > 10 && before.pages.values().any(|it| it.contains("= 4096")));

        assert!(link_every_item(&package) > 20);
        assert_eq!(Observed::of(&package, ""), before, "edition {edition}");
        repo.replace(DOCUMENT, "As it is", "Otherwise");
        let stale = repo.cargo("build").fails();
        let first = stale.stderr.lines().find(|line| line.starts_with("error"));
        assert!(first.is_some_and(|it| it.contains("decision `design` was edited")), "{stale}");
    }
}

#[test]
fn a_break_mark_keeps_a_fragments_grouping() {
    let repo = Repo::new(&format!(
        r#"//- {PAGE_SIZE}
{}//- .keelson/breaks/wide.toml
version = 1
author = "storage"
why = "Wider"
//- src/main.rs crate:marked deps:keelson-macros
macro_rules! sized {{
    ($slots:expr) => {{
        #[keelson_macros::breaking("wide", "Wider")]
        fn bytes() -> u32 {{ $slots * 8 }}
        #[keelson_macros::breaking("wide", "Wider")]
        #[keelson_macros::decision("page-size")]
        const BYTES: u32 = $slots * 8;
    }};
}}
sized!(3 + 1);
fn main() {{ print!("{{}} {{BYTES}}", bytes()) }}
"#,
        sealed(TEXT, None)
    ));
    assert_eq!(repo.cargo("run").succeeds().stdout, "32 32");
}

#[test]
#[ignore = "needs the toolchain's rust-analyzer and rust-src"]
fn rust_analyzer_reports_only_a_stale_link() {
    let repo = Repo::new(
        "
        //- src/lib.rs crate:analyzed deps:keelson-macros
        pub struct Page(u32);
        pub const SIZE: u32 = 4096;
        impl Page {
            pub fn free(&self) -> u32 { SIZE - self.0 }
        }
        pub mod io;
        //- src/io.rs
        pub fn read(page: &crate::Page) -> u32 { page.free() }
        ",
    );
    let package = repo.sharing_target();
    assert_eq!(link_every_item(&package), 6);
    package.run("rust-analyzer", "diagnostics .").succeeds();
    repo.replace(DOCUMENT, "As it is", "Otherwise");
    package.run("rust-analyzer", "diagnostics .").fails().says("was edited");
}
