//! `decision-conflict`, in one view and across workers.

use keelson_model::Severity::{self, Error, Info, Warning};

use super::{PAGE_SIZE, linked_repo};
use crate::support::{Checkout, Repo};

/// Two documents, each as its path below `docs/adr` and its text, with what they give together.
#[rustfmt::skip]
const CLASHES: &[(&str, &str, Severity, &str)] = &[
    ("a/x.md\n# A", "b/x.md\n# B", Error, "the id `x` names different decisions"),
    ("0012-a.md\n# A", "0012-b.md\n# B", Error, "share the number 12"),
    ("a.md\n---\ndecides: Page size\n---", "b.md\n# B\n\nDecides: page-size", Error, "each decide `page size`"),
    ("a.md\n# Use 4 KiB page size", "b.md\n# 2. The page size is 8 KiB", Warning, "the same question"),
    ("a.md\n# Use Redis for the job queue", "b.md\n# Adopt Kafka as job queue", Warning, "the same question"),
    ("a.md\n# Redis\n\n## Decision\n\nWe will use Redis for\nthe job queue. It is fast.", "b.md\n# Durable jobs\n\nWe choose Kafka as our job queue, since it replays.", Warning, "the same question"),
    ("a.md\n---\ndecides: page size\n---", "b.md\n# Bigger pages\n\n## Context\n\nWhat should the page size be?", Warning, "the same question"),
];

#[rustfmt::skip]
const SUCCESSIONS: &[(&str, &str, Severity, &str)] = &[
    ("a.md\n# A", "b.md\n# B\n\nSupersedes [a](a.md)", Error, "links to it still build"),
    ("a.md\n---\nsuperseded_by: b\n---", "b.md\n# B", Warning, "does not mention that"),
    ("a.md\n---\nsuperseded_by: b\nsupersedes: b\n---", "b.md\n---\nsuperseded_by: a\nsupersedes: a\n---", Error, "in a cycle"),
];

#[track_caller]
fn expect_conflict(checkout: &Checkout, severity: Severity, text: &str) {
    let finding = checkout.check().of("decision-conflict").single();
    assert!(finding.severity == severity && finding.message.contains(text), "{finding:?}");
}

fn add(checkout: &Checkout, document: &str) {
    checkout.apply(&format!("//- docs/adr/{document}"));
}

#[test]
fn a_change_introduces_one_and_the_base_only_has_it() {
    for &(a, b, severity, text) in CLASHES.iter().chain(SUCCESSIONS) {
        let repo = Repo::new(&format!("//- docs/adr/{a}"));
        add(&repo, b);
        expect_conflict(&repo, severity, text);
        repo.commit("Add the other");
        add(&repo, "unrelated.md\n# Something else entirely");
        expect_conflict(&repo, Info, text);
        repo.findings("check --changed").assert_none();
    }
}

#[test]
fn both_workers_hear_before_the_merge_and_rivals_do_not() {
    for &(a, b, severity, text) in CLASHES {
        let repo = Repo::new("//- README.md\n");
        let (ann, bob) = (repo.worktree("ann"), repo.worktree("bob"));
        add(&ann, a);
        add(&bob, b);
        for (worker, other) in [(&ann, "bob"), (&bob, "ann")] {
            expect_conflict(worker, severity, text);
            assert_eq!(worker.json("inbox")["notices"][0]["from"], other);
        }
        repo.check().assert_none();
        for worker in [&ann, &bob] {
            worker.keelson("compete pages").succeeds();
        }
        ann.check().assert_none();
    }
}

#[test]
fn documents_that_only_look_alike_are_at_peace() {
    let repo = Repo::new("//- README.md\n");
    for document in [
        "one/0001-a.md\n# Use Redis for the cache",
        "two/0001-b.md\n# Use Redis for the job queue",
        "20200926-c.md\n# Page size",
        "20200926-d.md\n# Page checksums",
        "e.md\n---\nstatus: proposed\nsupersedes: 20200926-c\n---",
        "f.md\n---\nstatus: rejected\n---\n# Page size",
        "g.md\n# Locks\n\n## Decision\n\nWhat is the change that we propose?",
        "h.md\n# Logs\n\n## Decision\n\nWhat is the change that we propose?",
        "i.md\n# Stream names\n\n|Tags|stream|\n|-|-|",
        "j.md\n# Stream limits\n\n|Tags|stream|\n|-|-|",
    ] {
        add(&repo, document);
    }
    repo.check().assert_none();
}

fn revise(worker: &Checkout, size: &str) {
    worker.replace(PAGE_SIZE, "4 KiB", size);
    worker.keelson(&format!("decision revise page-size --why '{size} is best'")).succeeds();
    worker.keelson("decision ack page-size pager").succeeds();
    worker.commit("Revise the page size");
}

#[test]
fn a_rival_revision_cannot_be_dropped_in_silence() {
    for meeting in ["merge -X ours", "merge -X theirs", "rebase -X ours", "rebase -X theirs"] {
        let repo = linked_repo();
        let (ann, bob) = (repo.worktree("ann"), repo.worktree("bob"));
        revise(&ann, "8 KiB");
        bob.write("pager/src/more.rs", "");
        revise(&bob, "2 KiB");
        expect_conflict(&ann, Error, "is revised in two different ways");
        repo.merge("ann");
        repo.remove_worktree(&ann);
        expect_conflict(&bob, Error, "in your change and on `main`");
        bob.git(&format!("{meeting} main"));
        expect_conflict(&bob, Error, "with a different revision 2");
        repo.commit("Move on");
        bob.git(&format!("{meeting} main"));
        expect_conflict(&bob, Error, "with a different revision 2");
        bob.keelson("decision revise page-size --why 'Both were weighed'").succeeds();
        bob.check().of("decision-conflict").assert_none();
    }
}

#[test]
fn a_revision_that_no_link_took_can_be_given_up() {
    let repo = linked_repo();
    let bob = repo.worktree("bob");
    revise(&repo, "8 KiB");
    bob.replace(PAGE_SIZE, "4 KiB", "2 KiB");
    bob.keelson("decision revise page-size --why smaller").succeeds();
    bob.write("pager/src/more.rs", "");
    bob.commit("Revise the page size");
    bob.git("rebase -X ours main");
    bob.keelson("decision ack page-size").succeeds();
    bob.check().assert_none();
}
