//! A full disk, and stored state that is damaged or has grown too large.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::PathBuf,
    time::SystemTime,
};

use fastrand::Rng;
use serde_json::json;

use crate::support::{Checkout, Repo, Server, constants, files_below, varint_reader};

const LEDGER: &str = ".git/keelson/ledger/ledger.sqlite";

/// With enough files for their summaries to be cached.
fn repository() -> Repo {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn open() {}
        //- wal/src/lib.rs crate deps:pager
        fn start() { pager::open() }
        //- keelson.toml
        megafiles.max-lines = 15
        ",
    );
    (0..20).for_each(|at| repo.write(&format!("wal/src/m{at}.rs"), constants(at + 1)));
    repo.write("wal/src/varint.rs", varint_reader("read_varint"));
    repo.commit("Grow");
    repo.replace("pager/src/lib.rs", "open()", "open(id: u32)");
    repo
}

/// Between them, they use every part of the cache.
fn answers(checkout: &Checkout) -> [Vec<keelson_model::Finding>; 2] {
    ["megafiles", "impact"].map(|query| checkout.findings(query).0)
}

fn cached(checkout: &Checkout) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = files_below(&checkout.path(".git/keelson/cache")).into_iter();
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_damaged_cache_rebuilds_itself() {
    let repo = repository();
    let (expected, sound) = (answers(&repo), cached(&repo));
    assert!(expected.iter().all(|it| !it.is_empty()) && sound.len() > 20);

    let mut rng = Rng::with_seed(0);
    for damage in ["flip", "cut", "swap", "pipe"] {
        for (at, (path, bytes)) in sound.iter().enumerate() {
            let (mut bytes, place) = (bytes.clone(), rng.usize(..bytes.len()));
            match damage {
                "flip" => bytes[place] ^= 1 << rng.u8(..8),
                "cut" => bytes.truncate(place),
                "swap" => bytes.clone_from(&sound[(at + 1) % sound.len()].1),
                _ => {
                    fs::remove_file(path).unwrap();
                    repo.run("mkfifo", &format!("'{}'", path.display())).succeeds();
                    continue;
                }
            }
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(answers(&repo), expected, "after a {damage}");
        assert!(cached(&repo) == sound, "not repaired after a {damage}");
    }
}

#[test]
fn every_part_of_the_cache_drops_its_oldest_entries() {
    let repo = repository();
    let old = ["summaries", "history", "crates"].map(|part| {
        let path = format!(".git/keelson/cache/{part}/old");
        repo.write(&path, "");
        let file = File::options().write(true).open(repo.path(&path)).unwrap();
        file.set_len(512 << 20).and_then(|()| file.set_modified(SystemTime::UNIX_EPOCH)).unwrap();
        repo.path(&path)
    });
    answers(&repo);
    assert_eq!(Vec::from_iter(old.iter().filter(|it| it.exists())), [] as [&PathBuf; 0]);
}

#[test]
fn a_damaged_ledger_is_reported_and_kept() {
    let repo = repository();
    repo.keelson("claim pager").succeeds();
    repo.git("add --all");
    let sound = fs::read(repo.path(LEDGER)).unwrap();
    let overwritten = |range: std::ops::Range<usize>, byte| {
        let mut bytes = sound.clone();
        bytes[range].fill(byte);
        bytes
    };
    // The file's header, the schema's version, the page of rows, a cut, and all of it.
    let damaged = [
        overwritten(0..16, 7),
        overwritten(60..64, 0),
        overwritten(4096..8192, 7),
        sound[..5000].into(),
        Vec::new(),
    ];
    for bytes in damaged {
        repo.write(LEDGER, &bytes);
        for checkout in [&*repo, &repo.served()] {
            checkout.keelson("claim wal").exits(2).says("is damaged").says("move it away");
            checkout.keelson("inbox").exits(2).says("is damaged");
            checkout.keelson("status").succeeds().says("is damaged");
            checkout.keelson("check").succeeds().says("megafile").says("is damaged");
            checkout.keelson("hook pre-commit").succeeds().says("is damaged");
        }
        repo.served().keelson("stop").succeeds();
        assert!(fs::read(repo.path(LEDGER)).unwrap() == bytes);
    }
    repo.served().check();
    repo.write(LEDGER, sound);
    assert_eq!(repo.served().json("status")["claims"][0]["pattern"], "pager");
}

#[test]
fn a_write_that_the_system_refuses_is_a_clear_error_and_loses_nothing() {
    let repo = repository();
    repo.keelson("claim pager").succeeds();
    let expected = answers(&repo);
    fs::remove_dir_all(repo.path(".git/keelson/cache")).unwrap();
    let before = files_below(repo.root());

    let server = Server::after(&repo, "trap '' XFSZ && ulimit -f 0");
    let served = repo.served();
    served.keelson("claim wal").exits(2).says("cannot write the ledger");
    served.keelson("decision new page-size").exits(2).says("cannot write").says("page-size.md");
    assert_eq!(answers(&served), expected);
    assert_eq!(files_below(repo.root()), before);

    drop(server);
    assert_eq!(claimed(&repo), json!(["pager"]));
    assert_eq!(answers(&repo), expected);
}

#[test]
#[ignore = "needs Linux's user namespaces"]
fn soak_a_full_disk_is_a_clear_error_and_work_goes_on_once_there_is_room() {
    let repo = repository();
    let expected = answers(&repo);
    let server = Server::isolated_after(&repo, "mount -t tmpfs -o size=1m small .git/keelson");
    let served = repo.served();
    served.keelson("claim pager").succeeds();

    let state = format!("/proc/{}/root{}/.git/keelson", server.pid(), repo.root().display());
    fs::remove_dir_all(format!("{state}/cache")).unwrap();
    let ballast = format!("{state}/ballast");
    let full = io::copy(&mut io::repeat(1), &mut File::create(&ballast).unwrap()).unwrap_err();
    assert_eq!(full.kind(), ErrorKind::StorageFull);

    served.keelson("claim wal").exits(2).says("the disk is full").says("free some space");
    served.keelson("release").exits(2).says("the disk is full");
    assert_eq!(answers(&served), expected);
    assert_eq!(claimed(&served), json!(["pager"]));

    fs::remove_file(ballast).unwrap();
    served.keelson("claim wal").succeeds();
    assert_eq!(claimed(&served), json!(["pager", "wal"]));
}

fn claimed(checkout: &Checkout) -> serde_json::Value {
    let status = checkout.json("status");
    status["claims"].as_array().unwrap().iter().map(|it| it["pattern"].clone()).collect()
}
