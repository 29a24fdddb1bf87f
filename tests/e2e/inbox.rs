//! Notices: waiting for them, acknowledging them, and their resolving by themselves.

use serde_json::Value;

use crate::support::{Checkout, Repo};

/// The repository, the worker about to declare a break, and the owner of its one site.
fn swarm() -> (Repo, Checkout, Checkout) {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read() {}
        //- wal/src/lib.rs crate deps:pager
        pub fn replay() { pager::read() }
        ",
    );
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    log.keelson("claim wal").succeeds();
    storage.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    (repo, storage, log)
}

fn declare(author: &Checkout) {
    author.keelson("break declare pages --why 'Reads take a page'").succeeds();
}

fn notices(checkout: &Checkout) -> Vec<Value> {
    checkout.json("inbox")["notices"].as_array().unwrap().clone()
}

#[test]
fn a_wait_ends_with_the_first_notice() {
    let (_repo, storage, log) = swarm();
    let mut waiters = [log.spawn("inbox --wait"), log.served().spawn("inbox --wait")];
    assert_eq!(notices(&log.served()).len(), 0);
    assert!(!waiters.iter_mut().any(|waiter| waiter.has_ended()));
    declare(&storage);
    for waiter in waiters {
        waiter.finish().succeeds().says("Reads take a page");
    }
}

#[test]
fn a_notice_stays_until_its_own_worker_acknowledges_it() {
    let (_repo, storage, log) = swarm();
    declare(&storage);
    let delivered = notices(&log);
    assert_eq!((delivered.len(), &delivered[0]["from"]), (1, &"storage".into()));
    let ack = format!("inbox --ack {}", delivered[0]["id"].as_str().unwrap());
    storage.keelson(&ack).exits(1).says("has no notice");
    assert_eq!(notices(&log), delivered);
    log.keelson(&ack).succeeds();
    log.append("wal/src/lib.rs", "pub fn more() {}\n");
    assert_eq!(notices(&log).len(), 0);
}

#[test]
fn a_notice_resolves_when_its_sites_are_migrated() {
    let (_repo, storage, log) = swarm();
    declare(&storage);
    storage.commit("Take a page");
    log.merge("storage");
    assert_eq!(notices(&log).len(), 1);
    log.replace("wal/src/lib.rs", "read()", "read(0)");
    assert_eq!(notices(&log).len(), 0);
}
