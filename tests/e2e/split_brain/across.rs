//! Twins and collisions between workers.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use keelson_model::Severity;

use super::{ESCAPE, UVARINT, database, drifted_reader, symbols, twins};
use crate::support::{Checkout, Repo, varint_reader};

fn write_a_minute_ago(checkout: &Checkout, path: &str, text: &str) {
    checkout.write(path, text);
    let file = File::options().write(true).open(checkout.path(path)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

#[test]
fn the_later_writer_is_warned_and_the_earlier_informed() {
    let repo = database();
    let [storage, log, idle] = ["storage", "log", "idle"].map(|name| repo.worktree(name));
    write_a_minute_ago(&storage, "pager/src/lib.rs", UVARINT);
    log.write("wal/src/lib.rs", varint_reader("read_varint"));

    let later = twins(&log).single();
    assert_eq!(
        later.message,
        "`read_varint` duplicates `decode_uvarint`, which worker `storage` is writing"
    );
    assert_eq!(
        (later.severity, later.locations[1].worker.as_deref()),
        (Severity::Warning, Some("storage"))
    );
    assert_eq!(twins(&storage).single().severity, Severity::Info);
    idle.check().assert_none();
    repo.check().assert_none();

    storage.append("pager/src/lib.rs", "pub fn unrelated() {}\n");
    assert_eq!(twins(&storage).single().severity, Severity::Info);
    assert_eq!(twins(&log).single().severity, Severity::Warning);

    storage.write("pager/src/lib.rs", "");
    storage.write("core/src/lib.rs", UVARINT.replace("decode_uvarint", "read_uvarint"));
    assert_eq!(twins(&storage).single().severity, Severity::Info);
}

#[test]
fn among_many_worktrees_the_earlier_writer_stays_the_earlier() {
    let repo = database().served();
    let workers = Vec::from_iter((0..33).map(|at| repo.worktree(&format!("worker-{at}"))));
    let (later, earlier) = (&workers[0], &workers[1]);
    write_a_minute_ago(earlier, "pager/src/lib.rs", UVARINT);
    // It waits until the ledger has followed the files.
    earlier.keelson("inbox").succeeds();
    later.write("wal/src/lib.rs", varint_reader("read_varint"));
    later.keelson("inbox").succeeds();

    earlier.append("pager/src/lib.rs", "pub fn unrelated() {}\n");
    assert_eq!(twins(earlier).single().severity, Severity::Info);
    assert_eq!(twins(later).single().severity, Severity::Warning);
}

#[test]
fn a_copy_is_found_however_many_the_other_worker_has_written() {
    let repo = database();
    let [many, one] = ["many", "one"].map(|name| repo.worktree(name));
    one.write("wal/src/lib.rs", varint_reader("read_varint"));
    for count in [99, 100, 300] {
        let copies = String::from_iter((0..count).map(|at| varint_reader(&format!("read_{at}"))));
        many.write("pager/src/lib.rs", copies);
        for (worker, other) in [(&one, "many"), (&many, "one")] {
            let finding = worker.check_both_ways().of("split-brain").single();
            assert_eq!(finding.locations.len(), count + 1);
            assert_eq!(finding.locations[1].worker.as_deref(), Some(other));
        }
    }
    many.commit("Read");
    repo.git("merge many");
    let message = twins(&one).single().message;
    assert!(message.contains("which was merged into `main` after your branch"), "{message}");
}

#[test]
fn a_planner_sees_each_twin_between_workers_once() {
    let repo = database();
    for (name, folder) in [("a", "core"), ("b", "pager"), ("c", "wal")] {
        repo.worktree(name).write(&format!("{folder}/src/lib.rs"), varint_reader("read_varint"));
    }
    let mut finding = repo.findings("duplicates").single();
    finding.owners.sort();
    assert_eq!(finding.owners, ["a", "b", "c"]);
    assert!(finding.locations.iter().all(|it| it.worker.is_some()));
    repo.beside("a").findings("duplicates").single();
}

#[test]
fn twins_in_two_new_crates_are_sent_to_a_crate_that_both_have() {
    let repo = Repo::new("//- core/src/lib.rs crate:base");
    let workers = ["left", "right"].map(|name| {
        let worker = repo.worktree(name);
        let dependency = "[dependencies]\nbase = { path = '../core' }";
        let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{dependency}\n");
        worker.write(&format!("{name}/Cargo.toml"), manifest);
        worker.replace("Cargo.toml", "members = [", &format!("members = ['{name}', "));
        worker.write(&format!("{name}/src/lib.rs"), varint_reader("read_varint"));
        worker
    });
    for worker in workers {
        let help = twins(&worker).single().help.unwrap();
        assert!(help.contains("to `base`, which all of them depend on"), "{help}");
    }
}

#[test]
fn what_has_landed_is_reported_once() {
    let repo = database();
    let [storage, log] = ["storage", "log"].map(|name| repo.worktree(name));
    write_a_minute_ago(&log, "wal/src/lib.rs", &drifted_reader("frame_length"));
    storage.write("pager/src/lib.rs", varint_reader("read_varint"));
    storage.commit("Read varints");
    repo.squash("storage");
    let finding = twins(&log).single();
    assert_eq!(symbols(&finding), ["frame_length", "read_varint"]);
    assert_eq!(
        (finding.severity, finding.locations[1].worker.as_deref()),
        (Severity::Warning, Some("base:main"))
    );
    twins(&storage).assert_none();
}

#[test]
fn an_item_is_not_its_own_twin() {
    let repo = database();
    repo.write("pager/src/lib.rs", varint_reader("read_varint"));
    repo.commit("Read varints");
    let [mover, renamer, editor] = ["mover", "renamer", "editor"].map(|name| repo.worktree(name));
    mover.write("pager/src/lib.rs", "");
    mover.write("core/src/lib.rs", varint_reader("read_varint"));
    renamer.write("pager/src/lib.rs", varint_reader("take_number"));
    editor.write("pager/src/lib.rs", drifted_reader("read_varint"));
    for worker in [&mover, &renamer, &editor] {
        worker.write("wal/src/lib.rs", ESCAPE);
    }
    for worker in [&mover, &renamer, &editor] {
        worker.check().of("split-brain").assert_none();
    }
}

#[test]
fn rivals_and_waivers_silence_both_sides() {
    let repo = database();
    let [a, b] = ["a", "b"].map(|name| repo.worktree(name));
    a.write("pager/src/lib.rs", varint_reader("read_varint"));
    b.write(
        "wal/src/lib.rs",
        format!("// keelson: allow(split-brain): frozen\n{}", varint_reader("take")),
    );
    a.check().assert_none();
    b.check().assert_none();
    b.write("wal/src/lib.rs", varint_reader("take"));
    twins(&a).single();
    a.keelson("compete codec").succeeds();
    b.keelson("compete codec").succeeds();
    a.check().assert_none();
}

#[test]
fn one_path_added_twice_collides_whatever_the_bodies() {
    let repo = database();
    repo.write("core/src/lib.rs", "pub mod util;\npub fn old() {}\n");
    repo.write("core/src/util.rs", "pub fn kept() {}\n");
    repo.commit("Add util");
    let [a, b] = ["a", "b"].map(|name| repo.worktree(name));
    a.write("core/src/util.rs", "pub fn escape() {}\npub fn kept() {}\n");
    b.append("core/src/util.rs", "pub fn escape(c: char) {}\n");
    b.append("core/src/lib.rs", "pub fn escape() {}\n");
    let collision = b.check().single();
    assert_eq!(
        collision.message,
        "`base::util::escape` is added by your change, and also added by worker `a`"
    );
    assert_eq!(a.check().places(), ["collision core/src/util.rs:1"]);
}

#[test]
fn the_server_equals_a_fresh_run_after_any_edits() {
    let repo = database();
    let worker = repo.worktree("worker");
    let crowd: String = (0..99).map(|at| varint_reader(&format!("read_{at}"))).collect();
    let texts = [
        &varint_reader("read_varint"),
        &drifted_reader("frame_length"),
        UVARINT,
        ESCAPE,
        &crowd,
        "",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    let mut reported = 0;
    for _ in 0..16 {
        let path = format!("{}/src/lib.rs", random.choice(["core", "pager", "wal"]).unwrap());
        let text = [(); 2].map(|()| random.choice(texts).unwrap()).concat();
        let checkout = if random.u8(..4) == 0 { &*repo } else { &worker };
        checkout.write(&path, text);
        if random.bool() {
            checkout.commit("Edit");
        }
        // A query sees every edit in its own worktree, and so brings the server up to date.
        checkout.served().check();
        reported += worker.check_both_ways().of("split-brain").len();
    }
    assert!(reported > 5, "only {reported} findings were compared");
}

#[test]
fn a_test_module_that_a_worker_makes_product_code_is_compared() {
    let repo = database();
    repo.write("pager/src/lib.rs", UVARINT);
    repo.write("wal/src/lib.rs", "#[cfg(test)]\nmod reader;\n");
    repo.write("wal/src/reader.rs", varint_reader("read_varint"));
    repo.commit("Read numbers");
    let worker = repo.worktree("log");
    let is_listed = || worker.keelson("duplicates --include-weak").stdout.contains("read_varint");
    assert!(!is_listed());

    worker.write("wal/src/lib.rs", "pub mod reader;\n");
    assert!(is_listed());
}
