//! Reading a change of mind, following it at one's own pace, and waiting for others to.

use keelson_model::Severity;

use super::{PAGE_SIZE, linked_repo, notices};
use crate::support::Checkout;

fn revise(planner: &Checkout, options: &str) {
    planner.replace(PAGE_SIZE, "4 KiB", "8 KiB");
    planner.keelson(&format!("decision revise page-size --why 'Pages grow' {options}")).succeeds();
}

#[test]
fn a_revision_can_be_read_before_the_merge_and_before_the_ack() {
    let repo = linked_repo();
    let [planner, storage] = ["planner", "storage"].map(|name| repo.worktree(name));
    storage.keelson("claim pager").succeeds();
    storage.keelson("decision diff page-size").succeeds().says("Nothing has changed");
    revise(&planner, "");
    let help = || storage.findings("check --changed").single().help.unwrap();
    assert!(help().contains("once `planner` has committed"), "{}", help());
    planner.commit("Grow the pages");
    assert!(help().contains("run `git merge planner` first"), "{}", help());

    let shows_the_change = |command| {
        let run = storage.keelson(command).succeeds().says("rev 2: Pages grow");
        run.says("- Pages are 4 KiB.").says("+ Pages are 8 KiB.")
    };
    shows_the_change("decision diff page-size").says("which `planner` has");
    storage.merge("planner");
    shows_the_change("decision diff page-size").never_says("planner");
    shows_the_change("decision ack page-size --dry-run").says("Would update");
    assert_eq!(storage.git("status --porcelain"), "");
}

#[test]
fn a_supersession_carries_its_reason() {
    let repo = linked_repo();
    repo.write("docs/decisions/extents.md", "# Extents\n\nRuns of any length.\n");
    repo.keelson("decision seal extents").succeeds();
    repo.commit("Decide on extents");
    let [planner, storage] = ["planner", "storage"].map(|name| repo.worktree(name));
    storage.keelson("claim pager").succeeds();
    for _ in 0..2 {
        planner
            .keelson("decision supersede page-size --by extents --why 'Gaps --> waste'")
            .succeeds();
    }
    assert_eq!(planner.read(PAGE_SIZE).matches("Gaps").count(), 1);
    assert!(notices(&storage)[0]["message"].as_str().unwrap().contains("(Gaps --> waste)"));
    let diff = storage.keelson("decision diff page-size").succeeds();
    diff.says("Gaps --> waste").says("+ Runs of any length.");
    planner.cargo("build").fails().says("`extents` replaces it (Gaps --> waste)");
}

#[test]
fn a_renamed_decision_is_followed_before_and_after_the_merge() {
    let repo = linked_repo();
    let [planner, storage] = ["planner", "storage"].map(|name| repo.worktree(name));
    storage.keelson("claim pager").succeeds();
    storage.append("pager/src/lib.rs", "#[decision(\"page-size\")]\npub struct Frame;\n");
    storage.commit("Add frames");
    planner.git(&format!("mv {PAGE_SIZE} docs/decisions/layout.md"));
    planner.keelson("decision ack layout .").succeeds().says("Updated 2 links to `layout`");
    planner.commit("Rename");
    repo.merge("planner");

    let message = || storage.findings("check --changed").single().message;
    assert!(message().contains("has renamed decision `page-size` to `layout`"), "{}", message());
    storage.git("merge --no-edit main");
    assert!(message().contains("`page-size` was renamed to `layout`"), "{}", message());
    storage.keelson("decision ack page-size").succeeds();
    storage.check().assert_none();
}

#[test]
fn a_gradual_revision_lands_and_only_warns_until_it_is_enforced() {
    let repo = linked_repo();
    let [planner, storage] = ["planner", "storage"].map(|name| repo.worktree(name));
    storage.keelson("claim pager wal").succeeds();
    planner.replace(PAGE_SIZE, "## Overflow", "## Long values");
    revise(&planner, "--gradual");
    planner.commit("Grow the pages");
    planner.keelson("land").succeeds();
    repo.cargo("build").succeeds().says("once the revision is enforced");

    storage.merge("main");
    let severities = || Vec::from_iter(storage.check().iter().map(|it| it.severity));
    assert_eq!((severities(), notices(&storage).len()), (vec![Severity::Warning; 2], 1));
    storage.keelson("decision ack page-size").succeeds().says("has no heading `overflow`");
    assert_eq!(severities(), [Severity::Warning]);

    planner
        .keelson("decision enforce page-size")
        .succeeds()
        .says("wal/src/lib.rs:1")
        .says("`storage`");
    planner.cargo("build").fails().says("Pages grow");
    planner.keelson("decision enforce page-size").succeeds().says("enforced already");
    assert!(storage.check().single().message.contains("has made links before revision 2"));
}

#[test]
fn a_worker_whose_build_waits_for_another_hears_for_whom_and_so_does_the_other() {
    let repo = linked_repo();
    repo.apply("//- app/src/lib.rs crate deps:pager\n//- tool/src/lib.rs crate\n");
    repo.commit("Add an app");
    let [lower, upper, apart] = ["lower", "upper", "apart"].map(|name| repo.worktree(name));
    for (worker, claim) in [(&lower, "pager wal"), (&upper, "app"), (&apart, "tool")] {
        worker.keelson(&format!("claim {claim}")).succeeds();
    }
    revise(&repo, "");
    repo.commit("Grow the pages");
    [&lower, &upper, &apart].into_iter().for_each(|it| it.merge("main"));

    apart.findings("check --changed").assert_none();
    let waits = || upper.findings("check --changed").single();
    assert_eq!((waits().severity, waits().owners), (Severity::Warning, vec!["lower".to_owned()]));
    assert!(!waits().help.unwrap().contains("merge `"));
    let is_blocking = || notices(&lower).iter().any(|it| it["from"] == "upper");
    assert!(is_blocking());

    lower.keelson("decision ack page-size").succeeds();
    lower.commit("Follow the decision");
    assert!(waits().help.unwrap().ends_with("so run `git merge lower`"));
    assert!(!is_blocking());
    upper.merge("lower");
    upper.findings("check --changed").assert_none();
}

#[test]
fn an_enforcement_reaches_an_owner_who_has_not_merged_the_gradual_revision() {
    let repo = linked_repo();
    let [planner, storage] = ["planner", "storage"].map(|name| repo.worktree(name));
    storage.keelson("claim pager").succeeds();
    revise(&planner, "--gradual");
    planner.commit("Grow the pages");
    repo.merge("planner");
    repo.keelson("decision list").succeeds().says("2 (2 stale)");
    let message = || storage.findings("check --changed").single().message;
    assert!(message().contains("only warn"));
    planner.keelson("decision enforce page-size").succeeds();
    assert!(message().starts_with("worker `planner`") && !message().contains("only warn"));
}
