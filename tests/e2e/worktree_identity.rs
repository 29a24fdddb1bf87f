//! What a worker holds belongs to its worktree as git knows it, and not to a folder or a name.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::{
    ledger::{in_file, read, write},
    support::{Checkout, Repo, Server},
};

const FILES: &str = "
    //- pager/src/lib.rs crate
    pub fn read() {}
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() { pager::read() }
";

fn hold(worker: &Checkout) {
    worker.keelson("claim pager").succeeds();
    worker.keelson("freeze wal/src/lib.rs --why split").succeeds();
}

/// How many claims and freezes there are.
fn held(checkout: &Checkout) -> [usize; 2] {
    let status = checkout.json("status");
    ["claims", "freezes"].map(|it| status[it].as_array().unwrap().len())
}

#[test]
fn a_new_worktree_in_an_old_folder_inherits_nothing() {
    let repo = Repo::new(FILES);
    let slot = repo.worktree("slot");
    hold(&slot);
    repo.remove_worktree(&slot);
    repo.git("worktree add --quiet -b next ../slot");
    slot.check();
    assert_eq!(held(&repo), [0, 0]);
    repo.keelson("claim pager").succeeds();
}

#[test]
fn a_worktree_that_is_moved_or_out_of_sight_keeps_what_it_holds() {
    let repo = Repo::new(FILES);
    hold(&repo.worktree("worker"));
    repo.git("worktree move ../worker ../moved");
    repo.check();
    assert_eq!(held(&repo), [1, 1]);

    fs::rename(repo.beside("moved").root(), repo.beside("unseen").root()).unwrap();
    repo.keelson("claim pager").exits(1).says("`worker` has claimed");
    assert_eq!(held(&repo), [1, 1]);
    repo.git("worktree prune");
    assert_eq!(held(&repo), [0, 0]);
}

#[test]
fn an_acknowledgement_survives_renaming_the_branch() {
    let repo = Repo::new(FILES);
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    log.keelson("claim wal").succeeds();
    storage.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    storage.keelson("break declare pages --why 'Reads take a page'").succeeds();
    let id = log.json("inbox")["notices"][0]["id"].take();
    log.keelson(&format!("inbox --ack {id}")).succeeds();
    log.git("branch --move journal");
    log.check();
    assert_eq!(log.json("inbox")["notices"], json!([]));
}

#[test]
fn notices_of_leases_follow_a_renamed_branch() {
    let repo = Repo::new(FILES);
    let (splitter, worker) = (repo.worktree("splitter"), repo.worktree("worker"));
    splitter.keelson("freeze pager/src/lib.rs --why split").succeeds();
    worker.keelson("claim wal --ttl 1ms").succeeds();
    let mut client = worker.lsp();
    let edit = client.send("keelson/guardEdit", json!({"paths": ["pager/src/lib.rs"]}));
    client.reply(edit).unwrap_err();

    worker.git("switch --quiet --create second");
    splitter.keelson("thaw pager/src/lib.rs").succeeds();
    let rules = || {
        let notices = worker.json("inbox")["notices"].take();
        let mut rules: Vec<_> =
            notices.as_array().unwrap().iter().map(|it| it["rule"].to_string()).collect();
        rules.sort();
        rules.join(" ")
    };
    assert_eq!(rules(), r#""frozen-file" "lease-expired""#);
    worker.git("branch --move third");
    assert_eq!(rules(), r#""frozen-file" "lease-expired""#);
}

#[test]
fn a_detached_worktree_does_not_take_the_name_of_anothers_branch() {
    let repo = Repo::new(FILES);
    let (detached, holder) = (repo.worktree("task"), repo.worktree("other"));
    detached.git("switch --quiet --detach");
    holder.git("switch --quiet task");
    hold(&holder);
    detached.keelson("claim pager").exits(1).says("`task` has claimed");
    detached.keelson("release").succeeds().says("`detached:task` holds no claim");
    assert_eq!(held(&repo), [1, 1]);
}

#[test]
fn waiting_renews_a_claim_and_its_expiry_is_a_notice() {
    let repo = Repo::new(FILES);
    let (worker, ledger) = (repo.worktree("worker"), in_file(&repo.path(".git/keelson")));
    worker.keelson("claim wal --ttl 1h").succeeds();
    let expiry = || read(&ledger).claims.values().next().unwrap().expires_at.0;
    let age_by = |minutes: u64| {
        write(&ledger, move |state| {
            state.claims.update("worker\twal", |it| it.expires_at.0 -= minutes * 60_000)
        });
    };

    age_by(50);
    let (aged, mut waiter) = (expiry(), worker.spawn("inbox --wait"));
    while expiry() == aged {
        assert!(!waiter.has_ended());
    }
    age_by(70);
    waiter.finish().succeeds().says("your claim on `wal` expired");
}

#[test]
fn a_wait_renews_a_claim_again_and_again() {
    let repo = Repo::new(FILES);
    let (mut client, ledger) = (repo.worktree("worker").lsp(), in_file(&repo.path(".git/keelson")));
    client.request("keelson/claim", json!({"patterns": ["wal"], "ttl_ms": 4_000}));
    let waiting = client.send("keelson/inbox", json!({"wait": true}));
    let expiry = || read(&ledger).claims.values().next().unwrap().expires_at.0;
    let first = expiry();
    while expiry() < first + 1_900 {
        assert!(!client.has_reply(waiting), "the claim expired");
    }
}

#[test]
fn a_clock_that_was_ahead_does_not_lengthen_a_lease() {
    let repo = Repo::new(FILES);
    repo.worktree("worker").keelson("claim wal --ttl 1h").succeeds();
    let ledger = in_file(&repo.path(".git/keelson"));
    write(&ledger, |state| state.claims.update("worker\twal", |it| it.expires_at.0 += 1 << 35));
    let status = repo.json("status");
    let left =
        status["claims"][0]["expires_at"].as_u64().unwrap() - status["now"].as_u64().unwrap();
    assert!(left <= 3_601_000, "{status}");
}

#[test]
fn a_repository_that_is_moved_is_not_made_again() {
    let repo = Repo::new(FILES);
    let server = Server::start(&repo, "");
    repo.worktree("worker").served().keelson("claim wal").succeeds();
    fs::rename(repo.root(), repo.beside("elsewhere").root()).unwrap();
    server.ends_because("the repository was deleted");
    assert!(!repo.root().exists());
}

#[test]
fn a_repository_that_a_group_shares_has_a_ledger_that_the_group_can_write() {
    let repo = Repo::without_git(FILES);
    repo.git("init --quiet --shared=group");
    repo.commit("Start");
    let script =
        format!("-c 'umask 022; \"$0\" --no-server claim wal' {}", crate::support::binary());
    repo.run("sh", &script).succeeds();
    for path in ["", "ledger", "ledger/ledger.sqlite"] {
        let mode = repo.path(".git/keelson").join(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o060, 0o060, "{path}");
    }
}
