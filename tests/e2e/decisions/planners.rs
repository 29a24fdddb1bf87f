//! A change of mind on its way from a planner to the code that relied on it.

use keelson_model::Severity;

use super::{PAGE_SIZE, linked_repo, notices};

#[test]
fn a_revision_reaches_each_owner_before_the_merge() {
    let repo = linked_repo();
    let [planner, storage, idle] = ["planner", "storage", "idle"].map(|name| repo.worktree(name));
    storage.keelson("claim pager").succeeds();
    planner.replace(PAGE_SIZE, "4 KiB", "8 KiB");
    storage.check().assert_none();
    planner.keelson("decision revise page-size --why 'Pages grow'").succeeds();

    let pending = storage.findings("check --changed").single();
    assert_eq!(
        (pending.severity, &*pending.locations[0].path),
        (Severity::Warning, "pager/src/lib.rs")
    );
    assert!(
        pending.full_message().contains("Pages grow")
            && pending.full_message().contains("`git merge planner`")
    );
    idle.findings("check --changed").assert_none();
    let [notice] = &notices(&storage)[..] else { panic!("one notice") };
    assert_eq!((&notice["from"], notices(&idle).len()), (&"planner".into(), 0));
    storage.keelson("decision ack page-size").succeeds().says("`git merge planner` first");
    assert_eq!(storage.git("status --porcelain"), "");

    planner.keelson("decision ack page-size").succeeds();
    planner.commit("Grow the pages");
    storage.merge("planner");
    assert_eq!(storage.findings("check --changed").single().severity, Severity::Error);
    assert_eq!(notices(&storage)[0]["id"], notice["id"]);
    storage.keelson("decision ack page-size").succeeds();
    storage.check().assert_none();
    assert!(notices(&storage).is_empty());
}

#[test]
fn a_link_that_the_planner_has_moved_bothers_nobody() {
    let repo = linked_repo();
    let [planner, storage] = ["planner", "storage"].map(|name| repo.worktree(name));
    storage.keelson("claim pager").succeeds();
    planner.keelson("decision revise page-size --why 'Pages grow'").succeeds();
    planner.keelson("decision ack page-size .").succeeds();
    storage.check().assert_none();
    storage.append("pager/src/lib.rs", "#[decision(\"page-size\")]\npub struct Frame;\n");
    assert_eq!(storage.check().of("stale-link").places(), ["stale-link pager/src/lib.rs:4"]);
}

#[test]
fn two_planners_contradict_each_other_and_one_reconciles() {
    let repo = linked_repo();
    let [ann, bob] = ["ann", "bob"].map(|name| repo.worktree(name));
    for (planner, id, krate) in [(&ann, "crc", "pager"), (&bob, "xxhash", "wal")] {
        planner.keelson(&format!("decision new {id} --decides 'page checksum'")).succeeds();
        planner.keelson(&format!("decision seal {id}")).succeeds();
        planner.append(
            &format!("{krate}/src/lib.rs"),
            &format!("keelson_macros::decision_link!(\"{id}\");\n"),
        );
        planner.commit("Choose a checksum");
    }
    for (planner, other) in [(&ann, "bob"), (&bob, "ann")] {
        let conflict = planner.served().check().of("decision-conflict").single();
        assert_eq!(conflict.locations[1].worker.as_deref(), Some(other));
        assert_eq!(notices(&planner.served())[0]["rule"], "decision-conflict");
    }

    ann.keelson("decision supersede crc xxhash --by page-size")
        .exits(2)
        .says("`git merge bob` first");
    ann.merge("bob");
    ann.keelson("decision new checksums --decides 'page checksum'").succeeds();
    ann.keelson("decision seal checksums").succeeds();
    ann.keelson("decision supersede crc xxhash --by checksums").succeeds();
    ann.commit("Reconcile the checksums");
    for planner in [&ann, &bob] {
        planner.check().of("decision-conflict").assert_none();
    }
    assert!(bob.check().of("stale-link").single().message.contains("by `checksums`"));

    repo.merge("ann");
    [ann, bob].iter().for_each(|planner| repo.remove_worktree(planner));
    let build = repo.cargo("build --keep-going").fails();
    build
        .says("`crc` is superseded, and `checksums` replaces it")
        .says("`xxhash` is superseded, and `checksums` replaces it");
    let owners = ["pager", "wal"].map(|name| (name, repo.worktree(name)));
    for (name, owner) in &owners {
        owner.keelson(&format!("claim {name}")).succeeds();
    }
    for (name, owner) in &owners {
        assert_eq!(notices(owner).len(), 1);
        owner.keelson("decision ack checksums").succeeds();
        assert_eq!(owner.git("diff --name-only"), format!("{name}/src/lib.rs"));
        owner.commit("Follow the checksums");
        repo.merge(name);
    }
    repo.cargo("build").succeeds().never_says("warning");
    repo.check().assert_none();
}
