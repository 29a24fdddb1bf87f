//! Code cannot leave its decision unnoticed: by an edit, by losing its link, or by never having one.

use serde_json::json;

use super::{PAGE_SIZE, TEXT, linked_repo, notices, sealed};
use crate::support::{Checkout, Repo};

const PAGER: &str = "pager/src/lib.rs";
const LINK: &str = "#[decision(\"page-size\")]\n";

fn with_code(code: &str) -> (Repo, Checkout) {
    let code = code.replace("LINK ", LINK);
    let repo =
        Repo::new(&format!("//- {PAGE_SIZE}\n{}//- {PAGER} crate\n{code}", sealed(TEXT, None)));
    let worker = repo.worktree("worker");
    (repo, worker)
}

#[test]
fn an_edit_to_linked_code_shows_the_decision_and_other_edits_do_not() {
    let (_repo, worker) =
        with_code("LINK pub const SIZE: u32 = 4096;\npub const DEPTH: u32 = 4;\n");
    worker.replace(PAGER, "= 4;", "= 5;");
    worker.check().assert_none();
    worker.replace(PAGER, "4096", "512");
    let finding = worker.findings("check --changed").single();
    assert_eq!(
        finding.message,
        "your change edits `SIZE`, which must follow decision `page-size`: Page size"
    );
    assert_eq!(finding.notes, ["the decision says: Pages are 4 KiB."]);
    let mut editor = worker.lsp();
    editor.open(PAGER);
    editor.wait_for_rule(PAGER, "linked-edit");
}

#[test]
fn a_link_that_stands_alone_is_about_its_whole_file() {
    let (_repo, worker) = with_code("decision_link!(\"page-size#overflow\");\npub fn spill() {}\n");
    worker.replace(PAGER, "{}", "{ todo!() }");
    assert_eq!(worker.check().single().notes, ["the decision says: Long values spill."]);
    worker.write(PAGER, "pub fn spill() {}\n");
    assert_eq!(worker.check().places(), ["dropped-link pager/src/lib.rs:1"]);
}

#[test]
fn a_dropped_link_reaches_whoever_decided_and_outlasts_its_landing() {
    let repo = linked_repo();
    let [planner, worker] = ["planner", "worker"].map(|name| repo.worktree(name));
    planner.keelson("claim docs").succeeds();
    worker.replace(PAGER, LINK, "");
    assert_eq!(worker.findings("check --changed").places(), ["dropped-link pager/src/lib.rs:2"]);
    assert_eq!(notices(&planner)[0]["from"], "worker");
    worker.git("checkout .");
    assert!(notices(&planner).is_empty());

    worker.replace(PAGER, LINK, "");
    worker.commit("Drop the link");
    let [notice] = &notices(&planner)[..] else { panic!("one notice") };
    repo.merge("worker");
    assert_eq!(notices(&planner), std::slice::from_ref(notice));
    planner.keelson(&format!("inbox --ack {}", notice["id"].as_str().unwrap())).succeeds();
    assert!(notices(&planner).is_empty());
}

#[test]
fn a_link_is_dropped_only_where_its_code_stays_without_it() {
    let method = "pub fn size(&self) -> u32 { 4096 }";
    let (_repo, worker) =
        with_code(&format!("pub struct Page;\nimpl Page {{\nLINK {method}\n}}\n"));
    for (code, moved, dropped) in [
        (String::new(), String::new(), 0),
        (String::new(), format!("impl Page {{\nLINK {method}\n}}"), 0),
        (format!("LINK impl Page {{\n{method}\n}}"), String::new(), 0),
        (
            format!("impl Page {{\n{}\n}}", method.replace("4096", "bytes()")),
            "LINK fn bytes() -> u32 { 4096 }".into(),
            0,
        ),
        (String::new(), format!("impl Page {{\n{method}\n}}"), 1),
        (format!("impl Page {{\n{}\n}}", method.replace("size", "len")), String::new(), 1),
        (format!("impl Page {{\n{method}\n}}"), "LINK fn decoy() {}".into(), 1),
    ] {
        worker
            .write(PAGER, format!("mod moved;\npub struct Page;\n{code}\n").replace("LINK ", LINK));
        worker.write("pager/src/moved.rs", moved.replace("LINK ", LINK));
        assert_eq!(worker.check().of("dropped-link").len(), dropped, "{code}\n{moved}");
    }
}

#[test]
fn a_link_to_a_decision_that_was_retired_for_good_may_go() {
    let (_repo, worker) = with_code("LINK pub struct Page;\n");
    worker.replace(PAGE_SIZE, "# Page size\n", "# Page size\n\nStatus: deprecated\n");
    worker.replace(PAGER, LINK, "");
    worker.check().assert_none();
}

#[test]
fn the_list_names_the_decisions_and_crates_with_no_link() {
    let repo = linked_repo();
    repo.apply("//- docs/decisions/locks.md\n# Locks\n//- app/src/lib.rs crate\n");
    repo.write("docs/decisions/old.md", "# Old\n\nStatus: rejected\n");
    let list = repo.json("decision list");
    assert_eq!(
        (&list["unlinked"], &list["crates_without_links"]),
        (&json!(["locks"]), &json!(["app"]))
    );
    repo.keelson("decision list").succeeds().says("No code links to: locks");
}

#[test]
fn a_dropped_link_reaches_the_author_of_a_landed_revision_or_else_the_base() {
    let (repo, worker) = with_code("LINK pub struct Page;\n");
    worker.replace(PAGER, LINK, "");
    assert_eq!(notices(&repo).len(), 1);
    worker.git("checkout .");

    let [planner, bystander] = ["planner", "bystander"].map(|name| repo.worktree(name));
    planner.keelson("decision revise page-size --why Grow --gradual").succeeds();
    planner.commit("Revise");
    bystander.merge("planner");
    repo.merge("planner");
    worker.merge("main");
    worker.replace(PAGER, LINK, "");
    let count =
        |it: &Checkout| notices(it).iter().filter(|it| it["rule"] == "dropped-link").count();
    assert_eq!([&planner, &bystander, &repo].map(count), [1, 0, 0]);
}

#[test]
fn linked_code_that_moves_shows_its_decision_only_if_it_is_edited_too() {
    let (_repo, worker) = with_code("LINK pub const SIZE: u32 = 4096;\n");
    worker.write("pager/src/size.rs", worker.read(PAGER));
    worker.write(PAGER, "mod size;\n");
    worker.check().of("linked-edit").assert_none();
    worker.replace("pager/src/size.rs", "4096", "512");
    assert_eq!(worker.check().of("linked-edit").paths(), ["pager/src/size.rs"]);
}
