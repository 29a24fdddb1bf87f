//! What Cargo rebuilds, and where the macro looks.

use super::{PAGE_SIZE, TEXT, linked_repo, sealed};
use crate::support::{Checkout, Repo, project_root};

/// Each shape has its own way to make Cargo watch the document.
const SHAPES: &[(&str, &str)] = &[
    ("function", "LINK pub fn read() { #![allow(unused)] }"),
    ("structure", "LINK #[derive(Clone)] pub struct Page;"),
    ("method", "pub struct Page; impl Page { LINK pub const fn new() -> Page { Page } }"),
    ("required", "pub trait Store { LINK fn read(); }"),
    ("associated", "pub trait Store { LINK type Page; }"),
    ("constant", "pub struct Page; impl Page { LINK pub const SIZE: u32 = 4096; }"),
    ("alias", "LINK pub type Page = [u8; 4096];"),
    ("module", "LINK pub mod pages {}"),
    ("file", r#"keelson_macros::decision_link!("page-size");"#),
    (
        "conditional",
        r#"#[cfg_attr(all(), keelson_macros::decision("page-size"))] pub fn read() {}"#,
    ),
    ("renamed", r#"use keelson_macros::decision as why; #[why("page-size")] pub fn read() {}"#),
];

#[test]
fn a_second_build_fails_after_only_the_document_changed() {
    let repo = Repo::new(&format!("//- {PAGE_SIZE}\n{}", sealed(TEXT, None)));
    for (name, code) in SHAPES {
        let code = code.replace("LINK", r#"#[keelson_macros::decision("page-size")]"#);
        let header = format!("//- {name}/src/lib.rs crate:shape_{name} deps:keelson-macros");
        repo.apply(&format!("{header}\n#![no_std]\n#![deny(warnings)]\n{code}"));
    }
    let every_shape_says = |text: &str| {
        let build = repo.cargo("build --keep-going").fails();
        assert_eq!(
            build.stderr.matches(&format!("error: {text}")).count(),
            SHAPES.len(),
            "{build}"
        );
        assert_eq!(repo.check().of("stale-link").len(), SHAPES.len());
    };
    repo.cargo("build").succeeds();
    repo.cargo("build").succeeds().never_says("Compiling");
    repo.replace(PAGE_SIZE, "4 KiB", "8 KiB");
    every_shape_says("decision `page-size` was edited");
    repo.keelson("decision revise page-size --editorial").succeeds();
    repo.cargo("build").succeeds();
    repo.remove(PAGE_SIZE);
    every_shape_says("cannot find decision `page-size`");
}

#[test]
fn an_edit_rebuilds_only_the_linking_crates_and_their_dependents() {
    let repo = linked_repo();
    repo.write("docs/decisions/names.md", sealed("# Names\n", None));
    repo.apply(
        r#"
        //- above/src/lib.rs crate deps:pager
        //- apart/src/lib.rs crate deps:keelson-macros
        keelson_macros::decision_link!("names");
        "#,
    );
    repo.cargo("build").succeeds();
    repo.replace(PAGE_SIZE, "are 4", "are\n4");
    let build = repo.cargo("build").succeeds();
    build.says("Compiling pager").says("Compiling above").never_says("Compiling apart");
}

#[test]
fn a_copied_target_folder_watches_its_own_worktree() {
    let repo = linked_repo();
    repo.keelson("init").succeeds();
    repo.commit("Adopt Keelson");
    repo.write("Cargo.lock", std::fs::read(project_root().join("Cargo.lock")).unwrap());
    let own_build = |checkout: &Checkout| {
        checkout.with_env("CARGO_PROFILE_DEV_DEBUG", "false").run(env!("CARGO"), "build")
    };
    own_build(&repo).succeeds();
    let copy = repo.worktree("copy");
    copy.replace(PAGE_SIZE, "4 KiB", "8 KiB");
    // With every time kept, only the variable tells Cargo that this is another worktree.
    let to = copy.root().display();
    repo.run("cp", &format!("-a target pager wal Cargo.lock '{to}'")).succeeds();
    own_build(&copy).fails().says("the edit is not recorded");
}

#[test]
fn a_packaged_crate_builds_without_its_documents() {
    let repo = linked_repo();
    let macros = project_root().join("macros").display().to_string();
    repo.replace("pager/Cargo.toml", "{ path", "{ version = '0.1', path");
    repo.commit("Give the dependency a version");
    repo.cargo("package -p pager --no-verify --exclude-lockfile --target-dir target").succeeds();
    let user = repo.beside("user");
    user.write("Cargo.toml", format!("[workspace]\nresolver = '3'\nmembers = ['pager-0.1.0']\n[patch.crates-io]\nkeelson-macros = {{ path = '{macros}' }}\n"));
    let archive = repo.path("target/package/pager-0.1.0.crate");
    user.run("tar", &format!("xf '{}'", archive.display())).succeeds();
    user.cargo("build").succeeds().never_says("page-size");
    // Nor does it take its consumer's document of the same name.
    user.write(PAGE_SIZE, "---\nstatus: rejected\n---\n");
    user.append("pager-0.1.0/src/lib.rs", "\n");
    user.cargo("build").succeeds().says("Compiling pager");
}

#[test]
fn links_add_nothing_to_the_program() {
    let code = "LINK\nstruct Page;\nLINK\nconst SIZE: u32 = 4096;\nLINK\nfn main() { let _ = Page; println!(\"{SIZE}\") }\n";
    let repo = Repo::new(&format!(
        "//- {PAGE_SIZE}\n{}//- src/main.rs crate:program deps:keelson-macros\n",
        sealed(TEXT, None)
    ));
    let assembly = |link: &str| {
        repo.write("src/main.rs", code.replace("LINK", link));
        repo.cargo("rustc --bin program -- --emit asm=program.s").succeeds();
        repo.read("program.s")
    };
    assert_eq!(assembly(r#"#[keelson_macros::decision("page-size")]"#), assembly(""));
}

#[test]
fn the_nearest_home_wins_and_text_is_no_link() {
    let repo = linked_repo();
    repo.write("wal/docs/adr/old/page-size.md", "---\nstatus: rejected\n---\n");
    repo.append("pager/src/lib.rs", "// #[decision(\"a\")]\n/// `#[decision(\"b\")]`\npub const C: &str = r#\"#[decision(\"c\")]\"#;\n");
    assert_eq!(repo.check().of("stale-link").paths(), ["wal/src/lib.rs"]);
    repo.cargo("build --keep-going").fails().says("is rejected").never_says("pager/src");
}

#[test]
fn a_copy_without_git_or_documents_builds_with_a_warning() {
    let repo = Repo::without_git(
        "//- src/lib.rs crate deps:keelson-macros\n#[keelson_macros::decision(\"pages\")]\npub struct Page;",
    );
    repo.cargo("check")
        .succeeds()
        .says("no folder of decisions, such as `docs/decisions`")
        .says("not checked");
    repo.git("init --quiet");
    repo.append("src/lib.rs", "\n");
    repo.cargo("check").fails().says("no folder of decisions, such as `docs/decisions`");
}
