//! No client's work holds up another's. These look at the order of answers, never at a clock.

use serde_json::json;

use crate::support::{Client, Diagnostic, Repo, constants};

const FILES: &str = "
    //- pager/src/lib.rs crate
    pub mod table;
    //- pager/src/table.rs
    //- keelson.toml
    megafiles.max-lines = 20
";

#[test]
fn a_request_does_not_wait_behind_anothers_flood() {
    const FLOOD: usize = 200;
    let repo = Repo::new(FILES);
    let (mut flooder, mut asker) = (repo.worktree("flooder").lsp(), repo.worktree("asker").lsp());
    asker.request("keelson/status", json!({}));
    let claim = |n| json!({"patterns": [format!("notes/{n}.md")]});
    let claims: Vec<_> = (0..FLOOD).map(|n| flooder.send("keelson/claim", claim(n))).collect();
    flooder.reply(claims[0]).unwrap();

    let status = asker.request("keelson/status", json!({})).to_string();
    assert!(status.contains("notes/0.md"), "{status}");
    assert!(!status.contains(&format!("notes/{}.md", FLOOD - 1)), "it waited for the whole flood");
}

#[test]
fn a_huge_edit_holds_up_only_its_own_editor() {
    let repo = Repo::new(FILES);
    let (mut slow, mut quick) = (repo.worktree("slow").lsp(), repo.worktree("quick").lsp());
    slow.pull("pager/src/table.rs");
    quick.pull("pager/src/table.rs");
    slow.open_with("pager/src/table.rs", &constants(30_000));
    // The connection answers this itself, so by then it has handed the edit to the engine.
    let handed_over = slow.send("workspace/executeCommand", json!({"command": "none"}));
    slow.reply(handed_over).unwrap_err();

    quick.open_with("pager/src/table.rs", &constants(30));
    let mentions_slow = |it: &Diagnostic| it.message.contains("`slow`");
    assert!(!quick.pull("pager/src/table.rs").iter().any(mentions_slow));
    assert!(slow.pull("pager/src/table.rs").iter().any(|it| it.code == "megafile"));
    quick.wait_for("pager/src/table.rs", |all| all.iter().any(mentions_slow));
}

#[test]
fn an_editor_that_never_pauses_is_still_answered() {
    let repo = Repo::new(&FILES.replace("20", "100000"));
    let (mut typist, mut other) = (repo.worktree("typist").lsp(), repo.worktree("other").lsp());
    typist.open_with("pager/src/table.rs", &constants(20_000));
    let handed_over = typist.send("workspace/executeCommand", json!({"command": "none"}));
    typist.reply(handed_over).unwrap_err();
    // By this answer the loop has begun to parse the first version.
    other.request("keelson/status", json!({}));
    typist.change("pager/src/table.rs", &constants(20_001));

    let versions = |client: &Client| {
        let versions = client.received.iter().filter_map(|it| it["params"]["version"].as_i64());
        Some(versions.collect::<Vec<_>>()).filter(|it| it.contains(&2))
    };
    assert_eq!(typist.wait_until(versions), [1, 2]);
}
