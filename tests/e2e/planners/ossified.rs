//! A core is ossified only when all three parts hold: each test takes one away, or adds one.

use keelson_model::Severity;

use super::{assert_holds, churn};
use crate::support::{Repo, varint_reader};

const CORE: &str = "base/src/page.rs";
const USERS: [&str; 3] = ["wal/src/lib.rs", "sql/src/lib.rs", "net/src/lib.rs"];

const COMMENT: &str = "// Workaround: `open_page` cannot skip the header.\npub fn skip() {}\n";
const VARIANT: &str = "pub fn open_page_v2(id: u32, _retry: bool) -> Page { open_page(id) }\n";
const WRAPPER: &str = "pub struct Cached(Page);
impl Cached {
    pub fn size(&self) -> u32 { self.0.size() }
    pub fn is_first(&self) -> bool { self.0.is_first() }
}
";
const EXTENSION: &str = "pub trait PageExt { fn half(&self) -> u32; }
impl PageExt for Page { fn half(&self) -> u32 { self.size() / 2 } }
";
const ESCAPE: &str = "pub fn escape(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if c == '%' || c == '$' { out.push('^'); }
        if c.is_control() { out.push_str(\"^?\"); } else { out.push(c); }
    }
    out
}
";

#[test]
fn a_worked_around_core_is_reported_with_each_part_and_its_cost() {
    let repo = repo_with(&[COMMENT, VARIANT, WRAPPER, EXTENSION, &varint_reader("read_length")]);
    churn(&repo, &USERS[..1], 10);
    repo.keelson("--as storage claim wal").succeeds();

    let finding = repo.findings("ossified").single();
    assert_eq!((finding.locations[0].path.as_str(), finding.severity), (CORE, Severity::Info));
    assert_eq!(
        finding.notes[..3],
        [
            "3 modules depend on it",
            "it has not changed in the last 11 commits, and 11 of those changed modules that depend on it",
            "the workarounds are 1 comment, 1 renamed variant, 1 duplicated function, 1 wrapper, \
             1 extension trait",
        ]
    );
    assert_holds(
        &finding.notes[3],
        "16 uses in 3 crates (`net`, `sql` and `wal`), owned by `storage`",
    );
    let labels: Vec<_> = finding.locations.iter().filter_map(|it| it.label.as_deref()).collect();
    assert_eq!(
        labels,
        [
            "says that it works around `open_page`",
            "another version of `open_page`",
            "duplicates `decode_varint`",
            "wraps `Page`",
            "adds methods to `Page`",
        ]
    );

    assert_eq!(repo.check_both_ways().of("ossified").single().id, finding.id);
    repo.findings("check --changed").of("ossified").assert_none();
    repo.findings("ossified --owner nobody").assert_none();
    repo.write("keelson.toml", "[rules]\nossified = \"off\"\n");
    repo.check().of("ossified").assert_none();
}

#[test]
fn a_stable_core_is_not() {
    let repo = repo_with(&[
        "// A hack to keep the clock steady.\npub fn tick() {}\n",
        "// A hack: the last page is short.\npub fn last() {}\n",
        "pub fn size_fixed() -> u32 { open_page(0).size() }\n",
        "pub struct Cursor { page: Page, at: u32 }\n",
        "pub trait Sized2 { fn bytes(&self) -> u32; }
         impl Sized2 for Page { fn bytes(&self) -> u32 { self.size() } }
         impl Sized2 for u32 { fn bytes(&self) -> u32 { 4 } }\n",
        &format!("#[cfg(test)]\nmod tests {{\nuse super::*;\n{VARIANT}{COMMENT}}}\n"),
    ]);
    churn(&repo, &USERS, 10);
    repo.findings("ossified").assert_none();
}

#[test]
fn a_core_that_is_only_built_upon_is_not() {
    let repo = repo_with(&[
        "pub struct Log;
         pub trait Logged { fn log(&self, to: &Log); }
         impl Logged for Page { fn log(&self, _to: &Log) {} }\n",
        &format!("pub struct Plan;\n{}", WRAPPER.replace("size(&self)", "size(&self, _: Plan)")),
    ]);
    let helper = EXTENSION.trim_start_matches("pub ");
    repo.append("base/src/lib.rs", &format!("use page::Page;\n{helper}"));
    churn(&repo, &USERS, 10);
    repo.findings("ossified").assert_none();
}

#[test]
fn no_single_workaround_is_enough() {
    for workaround in [COMMENT, VARIANT, EXTENSION, &varint_reader("read_length")] {
        let repo = repo_with(&[workaround]);
        churn(&repo, &USERS, 10);
        repo.findings("ossified").assert_none();
    }
}

#[test]
fn each_kind_of_workaround_is_enough_once_several_callers_have_it() {
    let retrying = "pub fn open_page_twice(id: u32) -> Page { open_page(id); open_page(id) }\n";
    let retrying_by_path = retrying.replace(" open_page(", " page::open_page(");
    let (copy, second_copy) = (varint_reader("read_length"), varint_reader("read_offset"));
    let histories: [&[&str]; 6] = [
        &[COMMENT, COMMENT],
        &[VARIANT, &VARIANT.replace("v2", "compat")],
        &[&copy, &second_copy],
        &[WRAPPER, &WRAPPER.replace("Cached", "PinnedPage")],
        &[EXTENSION, &EXTENSION.replace("PageExt", "PageSize")],
        &[retrying, retrying, &retrying_by_path],
    ];
    for additions in histories {
        let repo = repo_with(additions);
        churn(&repo, &USERS, 10);
        assert_eq!(repo.findings("ossified").paths(), [CORE], "{additions:?}");
    }
}

#[test]
fn a_module_that_was_forked_twice_is_reported() {
    let repo = repo_with(&["// Nothing yet.\n"]);
    for fork in ["page_v2", "page_fixed"] {
        repo.append("base/src/lib.rs", &format!("pub mod {fork};\n"));
        repo.write(&format!("base/src/{fork}.rs"), "pub fn open() {}\n");
        repo.commit("Fork the core");
    }
    churn(&repo, &USERS, 10);
    assert_eq!(repo.findings("ossified").paths(), [CORE]);
}

#[test]
fn callers_that_only_mention_it_are_no_workarounds() {
    for caller in [
        "// No workaround is needed: `open_page` handles it.\nfn f() {}\n",
        "// Workaround for a console bug: flush before `open_page`.\nfn f() {}\n",
        "pub fn open_page_count() -> u32 { base::page::open_page(1).size() }\n",
    ] {
        let repo = repo_with(&[caller; 3]);
        churn(&repo, &USERS, 10);
        repo.findings("ossified").assert_none();
    }
}

#[test]
fn a_word_in_prose_names_nothing() {
    let comment = "// Workaround: the Page at the end of a short page list is empty.\nfn f() {}\n";
    let repo = repo_with(&[comment, comment, comment]);
    churn(&repo, &USERS, 10);
    repo.findings("ossified").assert_none();
}

#[test]
fn code_that_came_first_is_no_copy_of_the_core() {
    let repo = repo_with(&[&ESCAPE.replace("escape", "quote"), &ESCAPE.replace("escape", "guard")]);
    repo.append(CORE, ESCAPE);
    repo.commit("Share it");
    churn(&repo, &USERS, 10);
    repo.findings("ossified").assert_none();
}

#[test]
fn a_core_whose_dependents_have_stopped_too_is_not() {
    let repo = repo_with(&[COMMENT, VARIANT]);
    churn(&repo, &["base/src/lib.rs"], 10);
    repo.findings("ossified").assert_none();
}

#[test]
fn a_core_that_few_use_is_not() {
    let repo = repo_with(&[COMMENT, VARIANT]);
    // The same names, which are its own.
    repo.write(USERS[2], "pub struct Page;\npub fn open_page() -> Page { Page }\n");
    churn(&repo, &USERS, 10);
    repo.findings("ossified").assert_none();
}

#[test]
fn a_change_thaws_a_core_and_a_sweep_or_a_rename_does_not() {
    let repo = repo_with(&[VARIANT, COMMENT]);
    let others: Vec<_> = (0..20).map(|at| format!("base/src/other{at}.rs")).collect();
    others.iter().for_each(|path| repo.write(path, format!("// {path}\n")));
    repo.commit("Grow");
    churn(&repo, &USERS, 10);
    churn(&repo, &others.iter().map(String::as_str).chain([CORE]).collect::<Vec<_>>(), 1);
    let moved = "base/src/page/mod.rs";
    std::fs::create_dir(repo.path("base/src/page")).unwrap();
    repo.git(&format!("mv {CORE} {moved}"));
    repo.commit("Move");
    assert_eq!(repo.findings("ossified").paths(), [moved]);

    churn(&repo, &[moved], 1);
    repo.findings("ossified").assert_none();
}

#[test]
fn a_wide_commit_that_changes_its_logic_thaws_a_core() {
    let repo = repo_with(&[COMMENT, COMMENT]);
    churn(&repo, &USERS, 10);
    assert_eq!(repo.findings("ossified").paths(), [CORE]);
    (0..40).for_each(|at| repo.write(&format!("base/src/other{at}.rs"), format!("// {at}\n")));
    repo.write(CORE, repo.read(CORE).replace("4096", "8192"));
    repo.commit("A day's work");
    repo.findings("ossified").assert_none();
}

/// A core that three crates use, and then a commit that spreads `additions` over them.
fn repo_with(additions: &[&str]) -> Repo {
    let repo = Repo::without_git(
        "
        //- base/src/lib.rs crate
        pub mod page;
        //- base/src/page.rs
        pub struct Page { id: u32 }
        impl Page {
            pub fn size(&self) -> u32 { 4096 }
            pub fn is_first(&self) -> bool { self.id == 0 }
        }
        pub fn open_page(id: u32) -> Page { Page { id } }
        //- wal/src/lib.rs crate deps:base
        use base::page::{Page, open_page};
        pub fn replay() -> Page { open_page(1) }
        //- sql/src/lib.rs crate deps:base
        use base::page::*;
        pub fn scan() -> u32 { open_page(2).size() }
        //- net/src/lib.rs crate deps:base
        use base::page::{self, Page};
        pub fn serve() -> Page { page::open_page(3) }
        ",
    );
    repo.append(CORE, &varint_reader("decode_varint"));
    repo.git("init --quiet");
    repo.commit("Start");
    USERS.iter().cycle().zip(additions).for_each(|(path, text)| repo.append(path, text));
    repo.commit("Build on the core");
    repo
}
