//! A refusal has the same code in every interface, and the log says what a request came to.

use serde_json::json;

use crate::support::Repo;

#[test]
fn a_refusal_has_its_code_in_json_and_over_lsp() {
    let repo = Repo::new("//- pager/src/lib.rs crate\npub fn read() {}\n");
    let (holder, other) = (repo.worktree("holder"), repo.worktree("other"));
    holder.keelson("claim pager").succeeds();
    holder.keelson("freeze pager/src/lib.rs --why split").succeeds();
    let mut client = other.lsp();
    for (command, method, parameters, code) in [
        ("claim pager", "claim", json!({"patterns": ["pager"]}), "claim-held"),
        ("release pager", "release", json!({"patterns": ["pager"]}), "not-holder"),
        (
            "freeze pager/src/lib.rs --why x",
            "freeze",
            json!({"path": "pager/src/lib.rs", "why": "x"}),
            "file-frozen",
        ),
        ("inbox --ack x", "inbox", json!({"ack": ["x"]}), "no-such-notice"),
        (
            "break declare x --why x",
            "break/declare",
            json!({"id": "x", "why": "x"}),
            "nothing-to-declare",
        ),
    ] {
        for checkout in [other.clone(), other.served()] {
            let refusal = checkout.keelson(&format!("--format json {command}")).exits(1).json();
            assert_eq!(refusal["error"]["code"], code);
        }
        let id = client.send(&format!("keelson/{method}"), parameters);
        assert_eq!(client.reply(id).unwrap_err()["data"]["code"], code);
    }
}

#[test]
fn the_log_has_each_request_only_when_asked() {
    let repo = Repo::new("//- pager/src/lib.rs crate\n");
    assert_eq!(repo.keelson("claim pager").succeeds().stderr, "");
    let logged = repo.with_env("KEELSON_LOG", "debug").keelson("--as other claim pager");
    logged.exits(1).says("keelson/claim").says("outcome=\"claim-held\"");
    repo.with_env("KEELSON_LOG", "loud").keelson("status").exits(2).says("KEELSON_LOG is `loud`");
}
