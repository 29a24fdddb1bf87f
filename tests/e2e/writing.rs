//! Every command that writes, under each hazard to a user's files.

mod commands;

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    sync::mpsc,
    thread,
};

use notify::{EventKind, RecursiveMode, Watcher};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use self::commands::{COMMANDS, HOOK, Writing};
use crate::support::{Checkout, DEADLINE, Repo, Run, Running, binary, files_below};

const MARK: &str = "The user wrote this";

/// The text of each of the user's files.
type Files = BTreeMap<String, String>;

/// One command's repository, which each hazard starts from afresh.
struct Trial<'a> {
    command: &'a Writing,
    repo: Repo,
    before: Files,
    /// What the command leaves when nothing disturbs it.
    after: Files,
}

#[test]
fn no_hazard_makes_a_command_lose_anything() {
    let hazards: [fn(&Trial<'_>); 7] = [
        twice_at_once,
        an_edit_in_the_middle,
        a_kill,
        a_full_disk,
        a_symbolic_link,
        a_read_only_file,
        crlf_and_a_byte_order_mark,
    ];
    for command in COMMANDS {
        let trial = Trial::new(command);
        for hazard in hazards {
            trial.reset();
            hazard(&trial);
        }
    }
}

fn twice_at_once(trial: &Trial<'_>) {
    trial.run().succeeds();
    trial.run();
    let in_turn = trial.files();
    trial.reset();
    let runs = [(); 2].map(|()| trial.repo.spawn(trial.command.arguments)).map(Running::finish);
    assert!(runs.iter().any(|run| run.code == Some(0)), "{}", runs[0]);
    assert_eq!(trial.files(), in_turn, "{}\n{}", runs[0], runs[1]);
}

fn an_edit_in_the_middle(trial: &Trial<'_>) {
    let Writing { file, arguments, .. } = trial.command;
    let (running, pid) = trial.stopped_at_draft(1);
    let text = fs::read_to_string(trial.repo.path(file)).unwrap_or_default();
    trial.repo.write(file, format!("{text}// {MARK}\n"));
    kill_process(pid, Signal::CONT).unwrap();
    let run = running.finish();
    let mut files = trial.files();
    assert!(trial.repo.read(file).contains(MARK), "{run}");
    files.remove(*file);
    let is = |whole: &Files| whole.iter().filter(|it| it.0 != file).eq(&files);
    // An edit to a split's draft may rest on the other drafts, so they stay.
    let is_draft = arguments.starts_with("split") && run.stderr.contains("later edits");
    assert!(
        is_draft || is(if run.code == Some(0) { &trial.after } else { &trial.before }),
        "{run}"
    );
}

fn a_kill(trial: &Trial<'_>) {
    // The first draft is made before any file changes, and the later events are among the swaps.
    for events in [1, trial.changed_files() + 1] {
        trial.reset();
        let (running, pid) = trial.stopped_at_draft(events);
        kill_process(pid, Signal::KILL).unwrap();
        let run = running.finish();
        trial.repo.keelson("status").succeeds();
        let files = trial.files();
        assert!(files == trial.before || files == trial.after, "{run}\n{files:#?}");
    }
}

fn a_full_disk(trial: &Trial<'_>) {
    for blocks in [0, 1] {
        trial.reset();
        let limited = format!(
            "trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" --no-server {}",
            trial.command.arguments
        );
        let run = Run::of(trial.repo.command("sh").args(["-c", &limited, binary()]));
        assert!(blocks > 0 || run.code != Some(0), "{run}");
        assert_eq!(
            &trial.files(),
            if run.code == Some(0) { &trial.after } else { &trial.before },
            "{run}"
        );
    }
}

fn a_symbolic_link(trial: &Trial<'_>) {
    let Some(text) = trial.before.get(trial.command.file) else { return };
    let (link, target) = (trial.repo.path(trial.command.file), trial.repo.path("linked"));
    fs::rename(&link, &target).unwrap();
    symlink(&target, &link).unwrap();
    let run = trial.run();
    assert!(link.is_symlink(), "{run}");
    let expected = if run.code == Some(0) { &trial.after[trial.command.file] } else { text };
    let written = &trial.files()["linked"];
    // Keelson does not read Rust or Markdown through a link, so it may find nothing to do.
    assert!(written == expected || written == text, "{run}\n{written}");
}

fn a_read_only_file(trial: &Trial<'_>) {
    if trial.before.contains_key(trial.command.file) {
        let path = trial.repo.path(trial.command.file);
        fs::set_permissions(path, Permissions::from_mode(0o555)).unwrap();
        let run = trial.run().fails().says("read-only");
        assert_eq!(trial.files(), trial.before, "{run}");
    }
}

fn crlf_and_a_byte_order_mark(trial: &Trial<'_>) {
    let file = trial.command.file;
    if !trial.before.contains_key(file) {
        return;
    }
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let saved = as_on_windows(&trial.repo.read(file));
    trial.repo.write(file, &saved);
    let run = trial.run();
    if file == HOOK {
        run.exits(2).says("CRLF");
        return assert_eq!(trial.repo.read(file), saved);
    }
    let (run, text) = (run.succeeds(), trial.repo.read(file));
    let plain = keelson_records::normalize(&text);
    assert_eq!((&text, &comparable(&plain)), (&as_on_windows(&plain), &trial.after[file]), "{run}");
}

impl<'a> Trial<'a> {
    fn new(command: &'a Writing) -> Trial<'a> {
        let repo = Repo::new(commands::WORKSPACE);
        (command.prepare)(&repo);
        repo.run("cp", "-a . ../saved").succeeds();
        let before = files(&repo);
        repo.keelson(command.arguments).succeeds();
        let after = files(&repo);
        assert_ne!(before.get(command.file), after.get(command.file), "{}", command.arguments);
        Trial { command, repo, before, after }
    }

    fn reset(&self) {
        fs::remove_dir_all(self.repo.root()).unwrap();
        self.repo.beside("saved").run("cp", "-a . ../repo").succeeds();
    }

    fn run(&self) -> Run {
        self.repo.keelson(self.command.arguments)
    }

    fn files(&self) -> Files {
        files(&self.repo)
    }

    fn changed_files(&self) -> usize {
        self.after.iter().filter(|(path, text)| self.before.get(*path) != Some(text)).count()
    }

    /// Starts the command, and stops it once drafts have been created or renamed `events` times.
    fn stopped_at_draft(&self, events: usize) -> (Running, Pid) {
        let (sender, received) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender.clone()).unwrap();
        watcher.watch(self.repo.root(), RecursiveMode::Recursive).unwrap();
        let running = self.repo.spawn(self.command.arguments);
        let pid = Pid::from_raw(running.pid() as i32).unwrap();
        // Whatever is in a folder that has just been made can go unseen, but the command's end cannot.
        thread::spawn(move || {
            _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            _ = sender.send(Ok(notify::Event::new(EventKind::Other)));
        });
        let mut seen = 0;
        while seen < events {
            let event: notify::Event = received.recv_timeout(DEADLINE).unwrap().unwrap();
            let name =
                |it: &std::path::PathBuf| it.file_name().unwrap().to_string_lossy().into_owned();
            let names: Vec<_> = event.paths.iter().map(name).collect();
            if event.kind == EventKind::Other {
                break;
            }
            let is_step = matches!(
                event.kind,
                EventKind::Create(_) | EventKind::Modify(notify::event::ModifyKind::Name(_))
            );
            seen += usize::from(is_step && names.iter().any(|it| it.starts_with(".keelson-")));
        }
        kill_process(pid, Signal::STOP).unwrap();
        (running, pid)
    }
}

fn files(checkout: &Checkout) -> Files {
    let paths = files_below(checkout.root()).into_iter().chain([checkout.path(HOOK)]);
    let file = |path: std::path::PathBuf| {
        let text = comparable(&fs::read_to_string(&path).ok()?);
        Some((path.strip_prefix(checkout.root()).ok()?.to_str()?.to_owned(), text))
    };
    paths.filter_map(file).filter(|(path, _)| path != "Cargo.lock").collect()
}

/// A report holds the time at which it was made.
fn comparable(text: &str) -> String {
    if text.trim_end().ends_with("</html>") { "A whole report".to_owned() } else { text.to_owned() }
}

#[test]
fn a_new_file_obeys_the_callers_umask_and_not_the_servers() {
    let repo = Repo::new(commands::WORKSPACE);
    let served = repo.served();
    served.keelson("status").succeeds();
    for (umask, id, mode) in [("077", "private", 0o600), ("002", "shared", 0o664)] {
        let script = format!("umask {umask}; exec \"$0\" decision new {id}");
        Run::of(served.command("sh").args(["-c", &script, binary()])).succeeds();
        let metadata = repo.path(&format!("docs/decisions/{id}.md")).metadata().unwrap();
        assert_eq!(metadata.permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_report_replaces_only_an_earlier_report() {
    let repo = Repo::new("//- index.html\n<!doctype html>\n<p>Mine</p>\n//- notes.txt\nMine\n");
    symlink("notes.txt", repo.path("link.html")).unwrap();
    let before = files(&repo);
    for page in ["index.html", "link.html"] {
        repo.keelson(&format!("report --html {page}")).exits(2).says("is not a Keelson report");
    }
    assert_eq!(files(&repo), before);
}

#[test]
fn undoing_a_setup_removes_only_what_it_made() {
    let repo = Repo::new(
        "//- config/mcp.json\n{}\n//- .cursor/hooks.json\n{ \"version\": 1, \"hooks\": {} }\n",
    );
    symlink("config/mcp.json", repo.path(".mcp.json")).unwrap();
    repo.write(HOOK, "#!/bin/sh\n");
    fs::create_dir(repo.path(".codex")).unwrap();
    let before = files(&repo);
    for client in ["claude-code", "cursor", "codex", "git"] {
        repo.keelson(&format!("setup {client}")).succeeds();
        repo.keelson(&format!("setup {client} --undo")).succeeds();
    }
    assert_eq!(files(&repo), before);
    assert!(repo.path(".mcp.json").is_symlink() && repo.path(".codex").exists());
    assert!(!repo.path(".claude").exists());
}

#[test]
fn a_break_record_keeps_what_people_added_to_it() {
    let repo = Repo::new(commands::WORKSPACE);
    commands::declare(&repo);
    let path = ".keelson/breaks/wide.toml";
    repo.replace(path, "[[change]]", "ticket = 7 # Ours.\n\n# Agreed with log.\n[[change]]");
    repo.replace(path, "\"open\"", "\"open\" # Until Friday.");
    let expected =
        repo.read(path).replace("Wider", "Wider still").replace("\"open\"", "\"closed\"");
    repo.keelson("break declare wide --why 'Wider still'").succeeds();
    repo.keelson("break close wide").succeeds();
    assert_eq!(repo.read(path), expected);
}
