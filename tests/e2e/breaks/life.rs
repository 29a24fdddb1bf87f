//! From an undeclared change to a closed record.

use keelson_model::{Rule, Severity};

use super::{CRATES, DECLARE, add_parameter, inbox, open_sites, owner};
use crate::support::Repo;

#[test]
fn three_workers_see_a_break_through() {
    let repo = Repo::new(CRATES);
    let [cora, mia, tom, bea] =
        [("cora", "pager"), ("mia", "middle"), ("tom", "top"), ("bea", "aside")]
            .map(|(name, krate)| owner(&repo, name, krate).served());
    add_parameter(&cora);
    cora.keelson("check").exits(1).says("keelson break declare");
    assert_eq!(cora.check().single().owners, ["mia", "tom"]);
    assert_eq!(mia.check().single().severity, Severity::Info);
    assert!(inbox(&mia).is_empty());

    cora.keelson(DECLARE).succeeds().says("told `mia` and `tom`");
    cora.check().assert_none();
    cora.commit("Let reads skip the cache");
    let notices = mia.json("inbox");
    cora.keelson("stop").succeeds();
    assert_eq!(mia.json("inbox"), notices);
    assert_eq!(
        (inbox(&mia), inbox(&tom)),
        (vec![vec!["middle/src/lib.rs:2".to_owned()]], vec![vec!["top/src/lib.rs:3".to_owned()]])
    );
    assert!(inbox(&bea).is_empty() && inbox(&cora).is_empty());
    bea.check().assert_none();
    let pending = tom.check_both_ways().single();
    assert_eq!(pending.severity, Severity::Warning);
    assert!(pending.message.contains("Reads can skip the cache. To migrate: Pass true"));
    assert!(pending.help.unwrap().contains("git merge cora"));
    assert_eq!(open_sites(&bea), ["middle by mia, pending", "top by tom, pending"]);
    cora.keelson("break close cached-reads").exits(1).says("middle/src/lib.rs:2 (mia)");
    cora.keelson("break verify cached-reads").exits(1).says("blocked");

    mia.merge("cora");
    assert_eq!(open_sites(&mia), ["middle by mia, due", "top by tom, pending"]);
    mia.replace("middle/src/lib.rs", "read(1)", "read(1, true)");
    mia.commit("Migrate");
    assert!(inbox(&mia).is_empty());
    mia.findings("check --changed").assert_none();
    tom.merge("cora");
    tom.replace("top/src/lib.rs", "read(2)", "read(2, true)");
    assert!(open_sites(&tom).is_empty());

    cora.keelson("break verify cached-reads").succeeds();
    cora.keelson("break close cached-reads").succeeds().says("the work of `mia` and `tom`");
    assert!(cora.read(".keelson/breaks/cached-reads.toml").contains("status = \"closed\""));
    cora.keelson("check").succeeds();
    assert_eq!(tom.json("break list")["breaks"][0]["status"], "closed");
}

#[test]
fn a_worker_far_behind_the_base_hears_of_its_break_and_of_its_conflict() {
    let repo = Repo::new(CRATES);
    let modules = Vec::from_iter((0..70).map(|at| format!("part_{at}")));
    for name in &modules {
        repo.append("pager/src/lib.rs", &format!("pub mod {name};\n"));
        repo.write(&format!("pager/src/{name}.rs"), "");
    }
    repo.commit("Add modules");
    let mia = repo.worktree("mia").served();
    mia.replace("middle/src/lib.rs", "read(1)", "read(3)");
    mia.replace("aside/src/lib.rs", "{}", "{ todo!() }");
    add_parameter(&repo);
    repo.replace("aside/src/lib.rs", "{}", "{ panic!() }");
    modules.iter().for_each(|it| repo.write(&format!("pager/src/{it}.rs"), "pub struct New;\n"));
    repo.commit("Change many files");

    let findings = mia.findings("check --changed");
    let rules = Vec::from_iter(findings.iter().map(|it| it.rule));
    assert_eq!(rules, [Rule::Collision, Rule::UpstreamBreak]);
}

#[test]
fn a_break_that_lands_first_reaches_its_owners_and_fresh_clones() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    cora.keelson(DECLARE).succeeds();
    cora.commit("Break");
    repo.squash("cora");
    cora.findings("impact").assert_none();
    repo.remove_worktree(&cora);

    assert!(mia.check().single().help.unwrap().contains("git merge main"));
    assert_eq!(inbox(&mia), [["middle/src/lib.rs:2"]]);
    mia.rebase("main");
    assert_eq!(open_sites(&mia), ["middle by mia, due", "top by cora, due"]);

    repo.git("clone --quiet . ../clone");
    let findings = repo.beside("clone").check();
    assert_eq!(findings.paths(), ["middle/src/lib.rs", "top/src/lib.rs"]);
    assert!(findings.iter().all(|it| it.message.contains("Reads can skip the cache")));
}

#[test]
fn a_rebase_under_way_keeps_the_worker_and_its_notice() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    cora.write("notes.txt", "cora");
    cora.keelson(DECLARE).succeeds();
    cora.commit("Break");
    repo.merge("cora");
    mia.write("notes.txt", "mia");
    mia.commit("Take notes");
    let id = mia.json("inbox")["notices"][0]["id"].take();

    mia.run("git", "rebase main").fails();
    assert_eq!(mia.json("inbox")["notices"][0]["id"], id);
    assert_eq!(open_sites(&mia)[0], "middle by mia, due");
    mia.check().of("unlicensed-break").assert_none();
}

#[test]
fn the_sites_of_a_removed_worktree_go_back_to_the_author() {
    let repo = Repo::new(CRATES);
    let (cora, mia, _tom) =
        (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"), owner(&repo, "tom", "top"));
    add_parameter(&cora);
    cora.keelson(DECLARE).succeeds();
    assert!(inbox(&cora).is_empty());

    repo.remove_worktree(&mia);
    assert_eq!(open_sites(&cora), ["middle by cora, due", "top by tom, pending"]);
    assert_eq!(inbox(&cora), [["middle/src/lib.rs:2"]]);
}

#[test]
fn two_workers_in_one_checkout_are_told_apart_by_their_claims() {
    let repo = Repo::new(CRATES);
    let [cora, mia] = ["cora", "mia"].map(|name| repo.with_env("KEELSON_WORKER", name));
    cora.keelson("claim pager").succeeds();
    mia.keelson("claim middle").succeeds();
    add_parameter(&repo);
    assert_eq!(cora.check().of("unlicensed-break").single().owners, ["mia"]);
    mia.check().of("unlicensed-break").assert_none();

    cora.keelson(DECLARE).succeeds();
    assert_eq!(inbox(&mia), [["middle/src/lib.rs:2"]]);
    assert_eq!(open_sites(&mia), ["middle by mia, due", "top by cora, due"]);
}

#[test]
fn one_person_on_main_needs_no_licence() {
    let repo = Repo::new(CRATES);
    add_parameter(&repo);
    repo.check().assert_none();
    let places: Vec<_> =
        repo.findings("impact").single().locations.iter().map(ToString::to_string).collect();
    assert_eq!(
        places,
        ["pager/src/lib.rs:1", "middle/src/lib.rs:2", "top/src/lib.rs:1", "top/src/lib.rs:3"]
    );
}

#[test]
fn a_later_change_to_the_item_needs_its_own_licence() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    cora.keelson(DECLARE).succeeds();
    cora.keelson("break declare again --why Twice").exits(1).says("no undeclared API change");
    mia.keelson(DECLARE).exits(1).says("`cora` has already declared");
    cora.keelson("break declare ../escape --why No").exits(2);

    cora.replace("pager/src/lib.rs", "-> u32 {\n    page", "-> u64 {\n    page.into()");
    cora.keelson("check").exits(1).says("unlicensed-break");
    cora.keelson(DECLARE).succeeds();
    cora.keelson("check").succeeds();
}

#[test]
fn a_site_that_the_author_migrates_asks_nothing_of_its_owner() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    cora.replace("middle/src/lib.rs", "read(1)", "read(1, true)");
    cora.check().of("unlicensed-break").assert_none();
    mia.check().assert_none();

    mia.append("middle/src/lib.rs", "pub fn more() -> u32 { pager::read(3) }\n");
    assert_eq!(mia.check().places(), ["upstream-break middle/src/lib.rs:4"]);
    assert_eq!(cora.check().of("unlicensed-break").single().locations[1].line, 4);
}

#[test]
fn a_private_item_matters_once_another_change_uses_it() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (repo.worktree("cora"), repo.worktree("mia"));
    cora.replace("pager/src/lib.rs", "checksum()", "checksum(_: u8)");
    cora.findings("impact").assert_none();

    mia.append("pager/src/lib.rs", "fn scrub() { checksum() }\n");
    assert_eq!(cora.findings("impact").single().locations[1].worker.as_deref(), Some("mia"));
    cora.keelson("check").exits(1);
    [&cora, &mia].iter().for_each(|it| _ = it.keelson("compete checksums").succeeds());
    cora.check().assert_none();
}

#[test]
fn only_the_compiler_or_an_edit_clears_a_changed_type() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    cora.replace(
        "pager/src/lib.rs",
        "page: u32) -> u32 {\n    page",
        "page: u16) -> u32 {\n    page.into()",
    );
    cora.keelson("break declare small-ids --why 'Ids fit in 16 bits'").succeeds();
    cora.commit("Shrink ids");
    mia.append("middle/src/lib.rs", "pub fn more() -> u32 { pager::read(3) }\n");
    mia.commit("Read more");
    assert_eq!(inbox(&mia), [["middle/src/lib.rs:2", "middle/src/lib.rs:4"]]);

    mia.merge("cora");
    mia.replace("middle/src/lib.rs", "read(1)", "read(1u16)");
    assert_eq!(inbox(&mia), [["middle/src/lib.rs:4"]]);
    cora.keelson("break close small-ids").exits(1);
    cora.keelson("break verify small-ids").succeeds();
    assert!(inbox(&mia).is_empty());
    cora.keelson("break close small-ids").succeeds();
}

#[test]
fn a_file_that_does_not_parse_removes_nothing() {
    let repo = Repo::new(CRATES);
    repo.write("pager/src/lib.rs", "pub fn (page: u32) -> u32 {\r\n");
    repo.findings("impact").assert_none();
    repo.write("pager/src/lib.rs", b"// Saved as Latin-1: caf\xe9\n");
    repo.findings("impact").assert_none();
}

#[test]
fn the_compiler_reopens_a_site_that_was_migrated_wrongly() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    cora.replace("top/src/lib.rs", "read(2)", "read(2, true)");
    cora.keelson(DECLARE).succeeds();
    cora.commit("Skip the cache");
    mia.merge("cora");
    mia.replace("middle/src/lib.rs", "read(1)", "read(1, 1)");
    assert!(inbox(&mia).is_empty());

    mia.keelson("break verify cached-reads").exits(1);
    assert_eq!(inbox(&mia), [["middle/src/lib.rs:2"]]);
    cora.keelson("break close cached-reads").exits(1);
    mia.replace("middle/src/lib.rs", "read(1, 1)", "read(1, true)");
    mia.append("middle/src/lib.rs", "pub fn own() -> u8 { \"mistake\" }\n");
    mia.keelson("break verify cached-reads").exits(1);
    assert!(inbox(&mia).is_empty());
}

#[test]
fn declaring_points_out_an_ignored_record_and_spares_a_damaged_one() {
    let repo = Repo::new(CRATES);
    add_parameter(&repo);
    repo.write(".gitignore", ".keelson/\n");
    repo.keelson(DECLARE).succeeds().says("told nobody: git ignores");
    repo.remove(".gitignore");
    repo.keelson(DECLARE).succeeds();

    const RECORD: &str = ".keelson/breaks/cached-reads.toml";
    repo.append(RECORD, "oops[\n");
    for command in [DECLARE, "break close cached-reads"] {
        repo.keelson(command).exits(2).says("cannot be read");
    }
    assert!(repo.read(RECORD).ends_with("oops[\n"));
}

#[test]
fn imports_and_types_that_refer_to_each_other_end() {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub mod a { pub use crate::b::*; pub use crate::b::X as Y; pub use crate::a as again; }
        pub mod b { pub use crate::a::*; pub use crate::a::Y as X; pub fn read() {} }
        pub type P = (Q, Q);
        pub type Q = (P, P);
        pub trait T: T {}
        pub struct S;
        impl std::ops::Deref for S { type Target = S; }
        //- user/src/lib.rs crate deps:pager
        use pager::{a::*, *};
        fn f(p: P, s: S, t: impl T, x: X) { p.0.read(); s.read(); t.read(); x.read(); }
        fn g() { again::again::read() }
        ",
    );
    repo.replace("pager/src/lib.rs", "read()", "read(_: u8)");
    let places: Vec<_> =
        repo.findings("impact").single().locations.iter().map(ToString::to_string).collect();
    assert_eq!(places, ["pager/src/lib.rs:2", "user/src/lib.rs:3"]);
}

#[test]
fn cargo_explains_only_the_errors_that_a_break_caused() {
    let repo = Repo::new(CRATES);
    add_parameter(&repo);
    repo.keelson(DECLARE).succeeds();
    repo.replace("middle/src/lib.rs", "pager::read(1)", "let _: u8 = \"\"; pager::read(1)");
    let output = repo.sharing_target().keelson("cargo check -p middle").exits(101).output();
    let explained = |code: &str| {
        output.split("\nerror").find(|it| it.contains(code)).unwrap().contains("skip the cache")
    };
    assert!(explained("E0061") && !explained("E0308"), "{output}");
}
