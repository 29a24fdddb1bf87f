//! The `decision` commands, on documents in the styles that teams have.

use expect_test::expect;
use keelson_records::Document;
use serde_json::json;

use super::{PAGE_SIZE, TEXT, linked_repo, sealed};
use crate::support::Repo;

#[test]
fn seals_are_appended_with_the_documents_own_line_ends() {
    let text = "\u{feff}# Pages\r\n\r\nThey are small.  \r\n* no last line end";
    let repo = Repo::new("//- README.md\n");
    repo.write("doc/adr/0007-pages.md", text);
    repo.keelson("decision seal ADR-7").succeeds().says("Sealed `0007-pages`");
    repo.keelson("decision seal 7").succeeds().says("sealed already");
    repo.replace("doc/adr/0007-pages.md", "small", "large");
    repo.keelson("decision seal 0007").exits(1).says("was edited");
    repo.keelson("decision revise 7 --why 'They \"grow\" --> fast'").succeeds();
    repo.keelson("decision revise 7 --why 'They \"grow\" --> fast'").succeeds().says("already");
    let written = repo.read("doc/adr/0007-pages.md");
    let seals = written.strip_prefix(&text.replace("small", "large")).unwrap();
    assert_eq!((seals.matches("\r\n").count(), seals.matches('\n').count()), (4, 4), "{seals}");
    let revisions =
        json!([{ "rev": 1, "why": null }, { "rev": 2, "why": "They \"grow\" --> fast" }]);
    assert_eq!(repo.json("decision show 7")["revisions"], revisions);
}

#[test]
fn a_command_names_what_is_in_its_way() {
    let repo = Repo::new(
        "//- docs/adr/0007-a.md\n# A\n```\n//- docs/adr/0007-b.md\n# B\n//- docs/adr/0008-c.rst\nC\n",
    );
    repo.keelson("decision seal 7").exits(2).says("0007-a.md").says("0007-b.md");
    repo.keelson("decision seal 0007-a").exits(1).says("code block");
    repo.keelson("decision seal 0008-c").exits(2).says("reStructuredText");
    repo.keelson("decision show 0007-bb").exits(2).says("did you mean `0007-b`");
    repo.keelson("decision new ../escape").exits(2).says("cannot be an id");
    repo.keelson("decision new README").exits(2).says("an index or a template");
    repo.keelson("decision new b").exits(1).says("exists already");
    repo.keelson("decision supersede 0007-b --by 0007-b").exits(2).says("itself");
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn supersede_writes_each_documents_own_style() {
    let styles = [
        "---\nstatus: accepted\ndate: 2024-01-02\n---\n# T\n",
        "# 1. T\n\n## Status\n\nAccepted\n\n## Context\n",
        "# T\n\n## Status\n\nAccepted, since nothing else fits.\n",
        "# T\n\n* Status: accepted\n* Date: 2024-01-02\n",
        "# T\n\n|Key|Value|\n|-|-|\n| **Status** | Approved |\n| Supersedes | N/A |\n",
        "T\n=\n\nText.\n",
        "- Feature Name: t\n\n## Summary\n",
    ];
    let (repo, mut shown) = (Repo::new("//- README.md\n"), String::new());
    for (at, style) in styles.iter().enumerate() {
        let [old, new] = ["old", "new"].map(|name| format!("adr/{name}{at}.md"));
        let text = sealed(style, None).replace('\n', "\r\n");
        [&old, &new].into_iter().for_each(|path| repo.write(path, &text));
        for _ in 0..2 {
            repo.keelson(&format!("decision supersede old{at} --by new{at}")).succeeds();
        }
        assert_eq!(
            repo.json(&format!("decision show old{at}"))["superseded_by"],
            format!("new{at}")
        );
        for written in [repo.read(&old), repo.read(&new)] {
            let document = Document::parse(&written);
            assert!(!document.is_edited() && document.seals.len() == 1, "{written}");
            assert_eq!(written.matches('\n').count(), written.matches("\r\n").count());
            let added = written.lines().filter(|line| !text.lines().any(|it| it == *line));
            shown.extend(added.map(|line| format!("{line}\n")));
        }
    }
    expect![[r#"
        status: superseded by new0
        supersedes: [old0]
        Superseded by [1. T](new1.md)
        Supersedes [1. T](old1.md)
        Superseded by [T](new2.md)
        Supersedes [T](old2.md)
        * Status: superseded by [new3](new3.md)
        * Supersedes: [old3](old3.md)
        | **Status** | Superseded by [new4](new4.md) |
        | Supersedes | [old4](old4.md) |
        Status: Superseded by [new5](new5.md)
        Supersedes [old5](old5.md)
        Status: Superseded by [new6](new6.md)
        Supersedes [old6](old6.md)
    "#]]
    .assert_eq(&shown);
    repo.check().assert_none();
}

#[test]
fn new_follows_the_folder_and_takes_a_number_that_nobody_has() {
    let repo = Repo::new("//- doc/adr/0009-logs.md\n# 9. Logs\n\n## Status\n\nAccepted\n");
    let (ann, bob) = (repo.worktree("ann"), repo.worktree("bob"));
    ann.keelson("decision new page-size").succeeds().says("doc/adr/0010-page-size.md");
    let text = ann.read("doc/adr/0010-page-size.md");
    assert!(
        text.starts_with("# 10. Page size\n\nDate: 2") && text.contains("## Status\n\nProposed\n"),
        "{text}"
    );
    bob.write(
        "doc/adr/template.md",
        "---\nstatus: \"{proposed | rejected}\"\n---\n# {title}\n\n## Drivers\n",
    );
    bob.keelson("decision new locks --decides 'who: locks'").succeeds();
    assert_eq!(
        bob.read("doc/adr/0011-locks.md"),
        "---\nstatus: proposed\ndecides: 'who: locks'\n---\n# 11. Locks\n\n## Drivers\n"
    );
    assert_eq!(bob.json("decision list")["decisions"].as_array().unwrap().len(), 2);

    let empty = Repo::new("//- README.md\n");
    empty.keelson("decision new page-size").succeeds().says(PAGE_SIZE);
    let underlined =
        Repo::new("//- adr/template.md\n---\ntitle: Template\n---\nName it\n=======\n");
    underlined.keelson("decision new locks").succeeds();
    assert_eq!(
        underlined.read("adr/locks.md"),
        "---\ntitle: Locks\nstatus: proposed\n---\nLocks\n=======\n"
    );
    let dated = Repo::new("//- docs/adr/20200926-logs.md\n# Logs\n");
    dated.keelson("decision new locks").succeeds().says("docs/adr/20").never_says("20200927");
}

#[test]
fn new_finds_a_template_beside_the_folder() {
    let repo = Repo::new(
        "//- text/0001-logs.md\n- Feature Name: logs\n//- template.md\n# A pull request\n\
         //- 0000-template.md\n- Feature Name: (fill me in)\n\n## Motivation\n",
    );
    repo.keelson("decision new locks").succeeds();
    assert!(repo.read("text/0002-locks.md").ends_with("(fill me in)\n\n## Motivation\n"));
}

#[test]
fn workers_who_start_decisions_at_once_get_different_numbers() {
    let repo = Repo::new("//- doc/adr/0009-logs.md\n# 9. Logs\n");
    let workers: Vec<_> = (0..6).map(|at| repo.worktree(&format!("worker{at}"))).collect();
    let started: Vec<_> = workers.iter().map(|it| it.spawn("decision new locks")).collect();
    let said: String = started.into_iter().map(|it| it.finish().succeeds().stdout).collect();
    assert!((10..16).all(|number| said.contains(&format!("00{number}-locks.md"))), "{said}");
}

#[test]
fn ack_shows_the_change_and_moves_only_the_callers_links() {
    let repo = linked_repo();
    repo.worktree("log").keelson("claim wal").succeeds();
    repo.replace(PAGE_SIZE, "4 KiB", "8 KiB");
    repo.keelson("decision ack page-size").exits(1).says("was edited");
    repo.keelson("decision revise page-size --why 'Pages grow'")
        .succeeds()
        .says("2 links must be updated");
    let ack = repo.keelson("decision ack page-size").succeeds().says("rev 2: Pages grow");
    ack.says("- Pages are 4 KiB.\n  + Pages are 8 KiB.").says("belong to `log`");
    assert_eq!(repo.check().of("stale-link").paths(), ["wal/src/lib.rs"]);
    let sites = &repo.json("decision show page-size")["sites"];
    assert_eq!((&sites[0]["rev"], &sites[1]["owners"]), (&json!(2), &json!(["log"])));
    repo.at("wal").keelson("decision ack page-size src").succeeds();
    assert!(repo.read("wal/src/lib.rs").contains(r#"("page-size#overflow", rev = 2)]"#));
    repo.check().of("stale-link").assert_none();
}

#[test]
fn ack_follows_a_chain_of_successors_and_leaves_the_code_formatted() {
    let repo = linked_repo();
    let long = "pages-are-as-large-as-the-blocks-of-the-device-that-holds-them";
    repo.write("docs/decisions/middle.md", "# Middle\n");
    repo.write(&format!("docs/decisions/{long}.md"), sealed(TEXT, Some("Blocks")));
    repo.keelson("decision supersede page-size --by middle").succeeds();
    repo.keelson(&format!("decision supersede middle --by {long}")).succeeds();
    repo.write(
        "pager/src/lib.rs",
        "\u{feff}#[keelson_macros::decision(\"page-size\")]\r\npub struct Page;\r\n",
    );
    repo.keelson("decision ack page-size").succeeds();
    let expected = format!(
        "\u{feff}#[keelson_macros::decision(\r\n    \"{long}\",\r\n    rev = 2\r\n)]\r\npub struct Page;\r\n"
    );
    assert_eq!(repo.read("pager/src/lib.rs"), expected);
    repo.run("rustfmt", "--check wal/src/lib.rs").succeeds();
    repo.check().assert_none();
}

#[test]
fn ack_keeps_a_comment_among_a_links_arguments() {
    let repo = linked_repo();
    let link =
        |rev| format!("#[decision(\n    \"page-size\", // As agreed\n    rev = {rev},\n)]\n");
    repo.write("pager/src/lib.rs", link(1) + "pub struct Page;\n");
    repo.append("docs/decisions/page-size.md", "\nPages may grow.\n");
    repo.keelson("decision revise page-size --why Growth").succeeds();
    repo.keelson("decision ack page-size pager").succeeds();
    assert_eq!(repo.read("pager/src/lib.rs"), link(2) + "pub struct Page;\n");
}

#[test]
fn supersede_replaces_the_whole_status_and_nothing_beside_it() {
    let repo = Repo::new("//- adr/new.md\n# New\n");
    let cases = [
        ("---\nstatus: accepted # By legal\n---\n# T\n", "status: superseded by new # By legal\n"),
        ("---\nstatus:\n  - accepted\ndate: 2021\n---\n# T\n", "superseded by new\ndate: 2021\n"),
        ("# T\n\n## Status\n\nAccepted 2021-03-04\n", "Accepted 2021-03-04\n"),
    ];
    for (at, (text, expected)) in cases.into_iter().enumerate() {
        repo.write(&format!("adr/old{at}.md"), text);
        repo.keelson(&format!("decision supersede old{at} --by new")).succeeds();
        let written = repo.read(&format!("adr/old{at}.md"));
        assert!(written.contains(expected), "{written}");
    }
}

#[test]
fn superseding_replaces_only_a_status() {
    for text in [
        "# Old\n\n| Status | Owner |\n|---|---|\n| Accepted | Bob |\n",
        "# Old\n\nStatus: Partially superseded by [G](g.md)\n",
        "# Old\n\nStatus: Accepted for small pages\n",
    ] {
        let repo = Repo::new("//- docs/decisions/new.md\n# New\n//- docs/decisions/g.md\n# G\n");
        repo.write("docs/decisions/old.md", text);
        repo.keelson("decision supersede old --by new").succeeds();
        let after = repo.read("docs/decisions/old.md");
        assert!(text.lines().all(|line| after.contains(line)), "{after}");
        repo.keelson("decision show old").says("superseded by new");
    }
}

#[test]
fn digits_that_start_an_id_are_a_number_only_if_they_fit_the_series() {
    let repo = Repo::new("//- doc/adr/0001-pages.md\n# 1. Pages");
    for (id, file) in
        [("64-bit-ids", "0002-64-bit-ids"), ("0005-frames", "0005-frames"), ("logs", "0006-logs")]
    {
        repo.keelson(&format!("decision new {id}")).succeeds().says(&format!("doc/adr/{file}.md"));
    }
}

#[test]
fn a_link_can_name_an_explicit_anchor() {
    let repo = Repo::new(
        "//- src/lib.rs crate\n//- docs/decisions/pages.md\n# Pages\n\n## Page size {#size}\n\n\
         <a id=\"spill\"></a>\n## Overflow\n\n## <a name='free'></a> Free list\n\n<a id=\"text\"></a> Prose.\n\n## Last",
    );
    repo.keelson("decision seal pages").succeeds();
    let anchors = ["size", "page-size", "spill", "overflow", "free", "free-list", "text"];
    repo.write(
        "src/lib.rs",
        anchors.map(|it| format!("#[decision(\"pages#{it}\")] fn f() {{}}\n")).concat(),
    );
    assert_eq!(repo.check().places(), ["stale-link src/lib.rs:7"]);
}
