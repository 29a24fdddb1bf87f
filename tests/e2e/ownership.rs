//! Claims, owners, rivals and `out-of-scope`, and the ledger behind them.

use std::{fs, time::Instant};

use serde_json::json;

use crate::support::{Checkout, DEADLINE, Repo};

const CRATES: &str = "
    //- pager/src/lib.rs crate
    pub fn read() {}
    //- pager/macros/src/lib.rs crate:pager-macros
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() { pager::read() }
    //- tool/src/lib.rs crate
    pub fn run() {}
";

fn claims(checkout: &Checkout) -> Vec<String> {
    let status = checkout.json("status");
    let claims = status["claims"].as_array().unwrap().iter();
    claims.map(|it| format!("{} {}", it["worker"], it["pattern"]).replace('"', "")).collect()
}

fn owners(checkout: &Checkout, path: &str) -> String {
    let ownership = checkout.json(&format!("owners {path}"));
    format!("{} by {}", ownership["owners"], ownership["source"]).replace('"', "")
}

fn expiry(checkout: &Checkout) -> u64 {
    checkout.json("status")["claims"][0]["expires_at"].as_u64().unwrap()
}

#[test]
fn overlapping_claims_are_refused_with_the_holder_and_the_expiry() {
    let repo = Repo::new(CRATES);
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    storage.keelson("claim pager --ttl 2h").succeeds();
    for pattern in ["pager", "pager/src/lib.rs", "pager/src/unwritten/**", "**/*.rs", ".", "*/src"]
    {
        let refusal = log.keelson(&format!("claim wal {pattern}")).exits(1);
        refusal.says("`storage` has claimed `pager`").says("for another ");
    }
    log.at("wal").keelson("claim ../pager/src").exits(1);
    assert_eq!(claims(&repo), ["storage pager"], "all are granted, or none");

    log.keelson("claim wal pager_macros").succeeds();
    log.keelson("release pager").exits(1).says("`storage` has claimed");
    storage.keelson("release").succeeds();
    log.at("pager").keelson("claim src/*.rs").succeeds();
    storage.keelson("claim pager/src/*.md").succeeds();
    log.keelson("release wal pager/src/*.rs").succeeds();
    assert_eq!(claims(&repo), ["log pager-macros", "storage pager/src/*.md"]);
}

#[test]
fn a_mistaken_claim_says_what_is_wrong() {
    let repo = Repo::new(CRATES);
    repo.keelson("claim pagr").exits(2).says("did you mean `pager`?");
    repo.keelson("claim ../elsewhere").exits(2).says("outside the repository");
    repo.keelson("claim src/[a").exits(2).says("src/[a");
    repo.keelson("claim pager --ttl 0s").exits(2);
    assert_eq!(claims(&repo), [""; 0]);
}

#[test]
fn one_of_ten_racing_claims_wins() {
    let repo = Repo::new(CRATES);
    let race = |at: usize| {
        let checkout = if at.is_multiple_of(2) { repo.served() } else { repo.clone() };
        let pattern = ["pager", "pager/src/**", "**/lib.rs"][at % 3];
        checkout.spawn(&format!("--as w{at} claim ./own{at}.md {pattern}"))
    };
    let racers: Vec<_> = (0..10).map(race).collect();
    let mut codes: Vec<_> = racers.into_iter().map(|racer| racer.finish().code.unwrap()).collect();
    let winner = codes.iter().position(|&code| code == 0).unwrap();
    codes.sort();
    assert_eq!(codes, [0, 1, 1, 1, 1, 1, 1, 1, 1, 1]);
    let held = claims(&repo);
    assert!(held.len() == 2 && held.iter().all(|it| it.starts_with(&format!("w{winner} "))));
}

#[test]
fn what_was_acknowledged_survives_kill_9() {
    let repo = Repo::new(CRATES);
    let served = repo.served();
    let mut acknowledged = Vec::new();
    for round in 0..3 {
        served.keelson("claim pager").succeeds();
        let server = served.json("status")["server"]["pid"].as_u64().unwrap();
        let patterns = Vec::from_iter((0..6).map(|at| format!("notes/{round}-{at}.md")));
        let mut writers: Vec<_> =
            patterns.iter().map(|it| (it, served.spawn(&format!("claim {it}")))).collect();
        let (first, writer) = writers.remove(0);
        writer.finish().succeeds();
        repo.run("sh", &format!("-c 'kill -9 {server}'")).succeeds();
        let others = writers.into_iter().map(|(pattern, writer)| (pattern, writer.finish()));
        let granted = others.filter(|(_, run)| run.code == Some(0)).map(|(pattern, _)| pattern);
        acknowledged.extend(granted.chain([first]).map(|pattern| format!("main {pattern}")));
    }
    let held = claims(&served);
    assert!(acknowledged.iter().all(|it| held.contains(it)), "{acknowledged:?} in {held:?}");
}

#[test]
fn work_renews_a_lease_and_an_idle_one_expires() {
    let repo = Repo::new(CRATES);
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    storage.keelson("claim pager --ttl 10s").succeeds();
    let (granted, started) = (expiry(&repo), Instant::now());
    while expiry(&repo) == granted {
        assert!(started.elapsed() < DEADLINE);
        storage.check();
    }
    assert!(expiry(&repo) > granted);

    storage.keelson("claim pager --ttl 1ms").succeeds();
    log.keelson("claim pager").succeeds();
    assert_eq!(claims(&repo), ["log pager"]);
}

#[test]
fn removing_a_worktree_releases_its_claims() {
    let repo = Repo::new(CRATES);
    let storage = repo.worktree("storage");
    storage.keelson("claim pager").succeeds();
    repo.remove_worktree(&storage);
    repo.keelson("claim pager").succeeds();
}

#[test]
fn a_claim_outranks_the_configuration_which_outranks_a_change() {
    let repo = Repo::new(CRATES);
    repo.write("CODEOWNERS", "* @unused\n");
    repo.write(".github/CODEOWNERS", "/wal/ @Org/Logs @ann\r\n/tool/ @bob\r\n");
    let config = "[owners]\npager = 'storage'\n'pager/src/io/**' = 'io'\n'@org/logs' = 'log'\n";
    repo.write("keelson.toml", config);
    repo.commit("Name owners");
    let editor = repo.worktree("editor");
    assert_eq!(owners(&repo, "tool"), "[] by null");
    for file in ["pager/src/lib.rs", "tool/src/lib.rs"] {
        editor.append(file, "pub fn more() {}\n");
    }
    assert_eq!(owners(&repo, "tool"), "[editor] by change");
    assert_eq!(owners(&repo.at("tool"), "src/lib.rs"), "[editor] by change");
    assert_eq!(owners(&repo, "pager/src/lib.rs"), "[storage] by config");
    assert_eq!(owners(&repo, "pager/src/io/new.rs"), "[io] by config");
    assert_eq!(owners(&repo, "pager-macros"), "[] by null");
    assert_eq!(owners(&repo, "wal"), "[log] by config");
    assert_eq!(repo.json("owners wal/src/lib.rs")["labels"], json!(["@Org/Logs", "@ann"]));
    editor.keelson("claim pager").succeeds();
    assert_eq!(owners(&repo, "pager/src/lib.rs"), "[editor] by claim");
}

#[test]
fn an_edit_in_anothers_claim_is_out_of_scope_unless_a_break_reaches_it() {
    let repo = Repo::new(CRATES);
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    log.keelson("claim wal tool").succeeds();
    log.append("wal/src/lib.rs", "pub fn own() {}\n");
    storage.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    storage.replace("wal/src/lib.rs", "read()", "read(0)");
    storage.append("tool/src/lib.rs", "pub fn stray() {}\n");
    log.check().of("out-of-scope").assert_none();
    let found = storage.check().of("out-of-scope");
    assert_eq!(found.places(), ["out-of-scope tool/src/lib.rs:2", "out-of-scope wal/src/lib.rs:1"]);
    assert_eq!(found[0].owners, ["log"]);

    storage.keelson("break declare pages --why 'Reads take a page'").succeeds();
    assert_eq!(storage.check().of("out-of-scope").paths(), ["tool/src/lib.rs"]);
    log.keelson("release tool").succeeds();
    storage.check().of("out-of-scope").assert_none();
}

#[test]
fn rivals_share_paths_until_one_leaves_the_group() {
    let repo = Repo::new(CRATES);
    let (left, right) = (repo.worktree("left"), repo.worktree("right"));
    left.keelson("claim pager").succeeds();
    right.append("pager/src/lib.rs", "pub fn more() {}\n");
    right.check().of("out-of-scope").single();
    left.keelson("compete paging").succeeds();
    right.keelson("compete paging").succeeds().says("with `left`");
    right.check().of("out-of-scope").assert_none();
    right.keelson("claim pager").succeeds();
    repo.keelson("claim pager").exits(1);
    assert_eq!(owners(&repo, "pager"), "[left,right] by claim");
    right.keelson("compete other").succeeds().says("leaves `pager`");
    assert_eq!(claims(&repo), ["left pager"]);
}

#[test]
fn a_client_set_to_another_ledger_is_refused() {
    let repo = Repo::new(CRATES);
    let state = |name| repo.with_env("KEELSON_STATE_DIR", repo.beside(name).root());
    state("first").keelson("claim pager").succeeds();
    state("second").keelson("--as other claim wal").exits(1).says("this repository's ledger is in");
    assert_eq!(claims(&repo), ["main pager"]);
}

#[test]
fn a_damaged_ledger_stops_claims_but_not_checks() {
    let repo = Repo::new(CRATES);
    repo.keelson("claim pager").succeeds();
    let (ledger, rubbish) = (repo.path(".git/keelson/ledger/ledger.sqlite"), "rubbish ".repeat(99));
    fs::write(&ledger, &rubbish).unwrap();
    for command in ["claim wal", "inbox", "owners pager"] {
        repo.keelson(command).exits(2).says("is damaged");
    }
    repo.keelson("check").succeeds();
    assert_eq!(fs::read_to_string(ledger).unwrap(), rubbish);
}

#[test]
fn a_claim_and_a_freeze_follow_their_worktree_to_another_branch() {
    let repo = Repo::new(CRATES);
    let log = repo.worktree("log");
    log.keelson("claim wal").succeeds();
    log.keelson("--as helper claim tool").succeeds();
    repo.keelson("freeze wal/src/lib.rs --why Splitting --for log").succeeds();
    log.git("switch --quiet --create log-2");
    log.append("wal/src/lib.rs", "pub fn more() {}\n");
    log.findings("check --changed").assert_none();
    assert_eq!(claims(&repo), ["helper tool", "log-2 wal"]);
    log.git("switch --quiet --create log-3");
    log.keelson("thaw wal/src/lib.rs").succeeds();
}

#[test]
fn a_branch_that_moves_to_its_own_worktree_keeps_its_claim() {
    let repo = Repo::new(CRATES);
    repo.git("switch --quiet --create log");
    repo.keelson("claim wal").succeeds();
    repo.git("switch --quiet main");
    repo.check();
    assert_eq!(claims(&repo), ["log wal"]);
}
