//! `brief`: what concerns this worker, and only that, within a budget.

use serde_json::json;

use super::{WAL, declare_break, swarm};

#[test]
fn the_brief_has_what_concerns_this_worker() {
    let (repo, storage, log) = swarm();
    let far = repo.worktree("far");
    far.keelson("claim shell").succeeds();
    far.keelson("freeze shell/src/lib.rs --why 'too long'").succeeds();
    far.keelson("guide add 'Tests need the mmap feature'").succeeds();
    log.keelson("claim wal").succeeds();
    declare_break(&storage);

    let brief = log.keelson("brief").succeeds();
    assert_eq!(brief.stdout.matches("Reads take a page").count(), 1, "{brief}");
    brief
        .says("You are `log`, and your work will be merged into `main`")
        .says("Your claims:\n- `wal`, for ")
        .says("`frames`, revision 1: Frames carry a checksum (docs/decisions/frames.md)")
        .says("do not edit `shell/src/lib.rs` while `far` splits it: too long")
        .says("`storage` is changing `pager`")
        .never_says("`far` claims")
        .says("Tests need the mmap feature");
    far.keelson("brief").says("is yours to split").never_says("frames").never_says("inbox");
    repo.keelson("brief").says("`far` claims `shell`").says("`log` claims `wal`");
}

#[test]
fn those_who_edit_the_same_files_come_first() {
    let (repo, storage, log) = swarm();
    let writer = repo.worktree("writer");
    storage.keelson("claim pager").succeeds();
    log.append(WAL, "pub fn ours() {}\n");
    writer.append(WAL, "pub fn theirs() {}\n");
    let neighbours = &log.json("brief")["neighbours"];
    assert_eq!([&neighbours[0]["worker"], &neighbours[1]["worker"]], ["writer", "storage"]);
    assert_eq!(neighbours[0]["shared_files"], json!([WAL]));
}

#[test]
fn a_long_section_crowds_out_no_other() {
    let (_repo, _storage, log) = swarm();
    for number in 0..200 {
        log.append(WAL, &format!("#[decision(\"gone-{number}\")]\npub fn f{number}() {{}}\n"));
    }
    log.keelson("guide add 'Tests need the mmap feature'").succeeds();
    for (arguments, budget) in [("brief", 8000), ("brief --budget 1000", 1000)] {
        let brief = log.keelson(arguments).succeeds();
        assert!((budget / 2..=budget).contains(&brief.stdout.chars().count()), "{brief}");
        brief.says("gone-0").says("more: run `keelson check --changed`").says("mmap");
    }
    assert_eq!(log.json("brief")["findings"].as_array().unwrap().len(), 200);
}
