//! `status --watch` shows each change to the swarm, with a server or without.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::{Value, json};

use crate::support::{Checkout, DEADLINE, Repo};

const FIXTURE: &str = "
    //- pager/src/lib.rs crate
    pub fn read() {}
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() { pager::read() }
";

struct Watch {
    child: Child,
    lines: Receiver<String>,
}

#[test]
fn it_shows_workers_crowding_and_waiting() {
    let repo = Repo::new(FIXTURE);
    let watch = Watch::start(&repo, "status --watch");
    watch.until(|line| line.contains("Watching for changes"));

    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    storage.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    log.append("pager/src/lib.rs", "pub fn sync() {}\n");
    watch
        .until(|line| line.starts_with("pager/src/lib.rs") && line.contains("`log` and `storage`"));

    log.keelson("claim wal").succeeds();
    storage.keelson("break declare page-ids --why 'Pages have ids'").succeeds();
    watch.until(|line| line.starts_with("log") && line.contains("to land `storage`"));

    storage.keelson("freeze wal/src/lib.rs --why 'Too long'").succeeds();
    log.append("wal/src/lib.rs", "pub fn flush() {}\n");
    watch.until(|line| line.starts_with("log") && line.contains("to split `wal/src/lib.rs`"));
}

#[test]
fn it_prints_a_line_of_json_for_each_change_and_outlives_the_server() {
    let repo = Repo::new(FIXTURE).served();
    repo.check();
    let watch = Watch::start(&repo, "status --watch --format json");
    let board_with = |pointer: &str, wanted: Value| {
        watch.until(|line| {
            serde_json::from_str::<Value>(line).unwrap().pointer(pointer) == Some(&wanted)
        });
    };
    board_with("/claims", json!([]));
    repo.keelson("claim wal").succeeds();
    board_with("/claims/0/pattern", json!("wal"));

    repo.keelson("stop").succeeds();
    board_with("/server/pid", Value::Null);
    repo.append("wal/src/lib.rs", "pub fn sync() {}\n");
    board_with("/workers/0/changed_files", json!(1));
}

impl Watch {
    fn start(checkout: &Checkout, arguments: &str) -> Watch {
        let mut command = checkout.keelson_command(arguments);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Watch { child, lines }
    }

    #[track_caller]
    fn until(&self, is_awaited: impl Fn(&str) -> bool) {
        let mut seen = String::new();
        while let Ok(line) = self.lines.recv_timeout(DEADLINE) {
            if is_awaited(&line) {
                return;
            }
            seen.extend([line.as_str(), "\n"]);
        }
        panic!("the awaited line never came, after:\n{seen}");
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
