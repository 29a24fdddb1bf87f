//! `check --base`, on checkouts like those that CI makes.

use super::{PAGER, WAL, add_parameter, call_read, clone, grow_pages, push, two_clones};
use crate::support::{Checkout, Repo, varint_reader};

/// All history, a detached head, and no local branch.
fn runner(repo: &Repo, revision: &str) -> Checkout {
    let runner = clone(repo, "runner", "");
    runner.git(&format!("checkout --quiet --detach {revision}"));
    runner.git("branch --quiet -D main");
    runner
}

#[test]
fn it_fails_on_what_the_branch_breaks_in_another_and_leaves_old_findings_out() {
    let (repo, cloud) = two_clones("");
    repo.append(PAGER, &(varint_reader("read_varint") + &varint_reader("decode_uvarint")));
    repo.commit("Have twins already");
    repo.git("push --quiet");
    cloud.git("fetch --quiet");
    push(&cloud, "wal", call_read);
    push(&cloud, "cache", add_parameter);
    let runner = runner(&repo, "origin/cache").served();

    let sha = repo.git("rev-parse main");
    for base in ["origin/main", "main", &sha, "HEAD~1"] {
        let run = runner.keelson(&format!("check --base {base} --format json")).exits(1);
        assert_eq!(run.json()["worker"], "cache");
        let finding = run.says("1 other open branch").findings().single();
        assert_eq!((finding.rule.name(), &*finding.owners[0]), ("unlicensed-break", "wal"));
    }
    let sarif = runner.keelson("check --base main --format sarif").exits(1).json();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "unlicensed-break");
    assert!(runner.json("status")["server"]["pid"].is_null());
}

#[test]
fn it_neither_reads_nor_writes_a_ledger() {
    let (repo, _cloud) = two_clones("");
    let work = repo.worktree("work");
    repo.keelson("freeze pager/src/lib.rs --why split").succeeds();
    grow_pages(&work);
    work.keelson("check --base main --as visitor").succeeds();
    repo.keelson("status").never_says("visitor");
    work.keelson("check").exits(1).says("frozen");
}

#[test]
fn a_declared_break_passes_and_names_who_must_migrate() {
    let (repo, cloud) = two_clones("");
    push(&cloud, "wal", call_read);
    push(&cloud, "cache", |it| {
        add_parameter(it);
        it.keelson("break declare cached --why 'Reads may skip the cache'").succeeds();
    });
    // A pull request is checked out as its merge with the base.
    let runner = runner(&repo, "origin/main");
    runner.git("merge --quiet --no-ff --no-edit origin/cache");
    let run = runner.keelson("check --base origin/main --deny warnings --format json").succeeds();
    let finding = run.says("1 other open branch").findings().single();
    assert!(
        finding.message.starts_with("worker `wal` will have to update its code"),
        "{finding:?}"
    );
    let places = finding.locations.iter().map(|it| (it.path.as_str(), it.worker.as_deref()));
    assert_eq!(Vec::from_iter(places), [(".keelson/breaks/cached.toml", None), (WAL, Some("wal"))]);
}

#[test]
fn a_revised_decision_shows_in_untouched_files_and_in_other_branches() {
    let (repo, cloud) = two_clones("");
    repo.write("docs/decisions/page-size.md", "# Pages are small\n");
    repo.keelson("decision seal page-size").succeeds();
    repo.replace(PAGER, "pub fn read", "#[decision(\"page-size\")]\npub fn read");
    repo.commit("Decide");
    repo.git("push --quiet");
    cloud.git("fetch --quiet");
    push(&cloud, "wal", |it| it.append(WAL, "#[decision(\"page-size\")]\npub fn size() {}\n"));
    push(&cloud, "large", |it| {
        it.replace("docs/decisions/page-size.md", "small", "large");
        it.keelson("decision revise page-size --why 'Disks grew'").succeeds();
    });
    let findings = runner(&repo, "origin/large").findings("check --base main");
    assert_eq!(findings.paths(), ["docs/decisions/page-size.md", PAGER]);
    assert_eq!(findings[1].owners, ["wal"]);
}

#[test]
fn a_branch_that_was_pushed_again_is_not_its_own_rival_once_it_is_named() {
    let (repo, cloud) = two_clones("");
    push(&cloud, "pages", grow_pages);
    let runner = runner(&repo, "origin/pages");
    cloud.replace(PAGER, "8192", "16384");
    cloud.git("commit --quiet --all --amend --no-edit");
    cloud.git("push --quiet --force origin pages");
    runner.git("fetch --quiet");
    runner.findings("check --base main").of("collision").single();
    runner.with_env("KEELSON_WORKER", "pages").findings("check --base main").assert_none();
}

#[test]
fn it_says_when_history_is_too_shallow_or_the_base_is_missing() {
    let (repo, cloud) = two_clones("");
    push(&cloud, "pages", |it| {
        it.commit("Start far from the tip");
        grow_pages(it);
    });
    let single = clone(&repo, "single", "--depth 1 --branch pages");
    single.keelson("check --base origin/main").exits(2).says("shallow clone has no commit");
    let all = clone(&repo, "all", "--depth 1 --no-single-branch --branch pages");
    all.keelson("check --base origin/main").exits(2).says("git fetch --unshallow");
    all.git("fetch --quiet --unshallow");
    all.keelson("check --base origin/main").succeeds().says("0 other open branches");
    Repo::without_git("").keelson("check --base main").exits(2).says("run it in a git checkout");
}
