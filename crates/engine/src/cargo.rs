//! Runs Cargo, and puts a break's reason under each error that the break caused.

mod arguments;
pub(crate) mod messages;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Command, ExitStatus, Stdio},
    sync::mpsc::{self, Sender},
    thread,
};

use keelson_model::{
    Error,
    request::{CompilerError, ExplainErrors, Reason},
};
use keelson_workspace::ledger_credentials;
use rustc_hash::FxHashSet;

use self::messages::Message;
use crate::Requester;

enum Output {
    Message(Message),
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

/// Prints what Cargo prints, with reasons added, and gives Cargo's exit status.
pub fn cargo(
    requester: &mut impl Requester,
    directory: &Path,
    arguments: &[OsString],
) -> Result<u8, Error> {
    // It is the user's own command, so it keeps the user's terminal and other variables.
    let mut command = Command::new(keelson_exec::cargo_program());
    ledger_credentials().iter().fold(command.current_dir(directory), Command::env_remove);
    let Some(rewritten) = arguments::for_messages(arguments, io::stderr().is_terminal()) else {
        return command.args(arguments).status().map(exit_code).map_err(cannot_run);
    };
    command.args(rewritten).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(cannot_run)?;

    // Both streams pass through one queue, so that Cargo's summary waits for the reasons.
    let (sender, outputs) = mpsc::channel();
    if let (Some(stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) {
        let other = sender.clone();
        thread::spawn(move || read_stdout(stdout, &sender));
        thread::spawn(move || read_stderr(stderr, &other));
    }
    let mut explainer = Explainer { requester: Some(requester) };
    let (mut shown, mut executables) = (FxHashSet::default(), BTreeMap::new());
    for output in outputs {
        // A closed pipe must not hide Cargo's status.
        _ = match output {
            Output::Stdout(bytes) => io::stdout().write_all(&bytes).and(io::stdout().flush()),
            Output::Stderr(bytes) => io::stderr().write_all(&bytes),
            Output::Message(Message::Diagnostic { manifest_path, message }) => {
                // A library and its tests report the same things.
                let Some(text) = message.rendered.clone().filter(|it| shown.insert(it.clone()))
                else {
                    continue;
                };
                let text = explainer.annotate(text, message.as_error(&manifest_path));
                io::stderr().write_all(text.as_bytes())
            }
            Output::Message(message) => {
                executables.extend(executable_line(message, directory));
                continue;
            }
        };
    }
    let status = child.wait().map_err(cannot_run)?;
    if status.success() && arguments::lists_executables(arguments) {
        executables.values().for_each(|line| _ = writeln!(io::stderr(), "{line}"));
    }
    Ok(exit_code(status))
}

/// What Cargo prints for a test that it only builds, and leaves out beside JSON. It comes with its
/// place in Cargo's order.
fn executable_line(message: Message, directory: &Path) -> Option<(impl Ord + use<>, String)> {
    let Message::Artifact { package_id, manifest_path, target, profile, executable, .. } = message
    else {
        return None;
    };
    let (executable, source) =
        (executable.filter(|_| profile.test)?, target.src_path.as_std_path());
    let source = source.strip_prefix(manifest_path.parent()?).unwrap_or(source).display();
    let file = executable.strip_prefix(directory).unwrap_or(&executable).display();
    let kind = if target.is_test() || target.is_bench() { "" } else { "unittests " };
    let rank = [target.is_bin(), target.is_test(), target.is_bench(), target.is_example()]
        .iter()
        .position(|&it| it);
    Some(((package_id, rank, target.name.clone()), format!("  Executable {kind}{source} ({file})")))
}

fn cannot_run(error: io::Error) -> Error {
    Error::failed(format!("cannot run `cargo`: {error}"))
}

struct Explainer<'a, R> {
    /// Dropped after a failure, so that it is reported once and the build goes on.
    requester: Option<&'a mut R>,
}

impl<R: Requester> Explainer<'_, R> {
    fn annotate(&mut self, rendered: String, error: Option<CompilerError>) -> String {
        let (Some(requester), Some(error)) = (&mut self.requester, error) else { return rendered };
        match requester.send(ExplainErrors { errors: vec![error] }) {
            Ok(reply) => {
                let notes: String = reply.reasons.iter().flatten().map(describe).collect();
                let body = rendered.trim_end_matches('\n');
                let gap = rendered.get(body.len() + 1..).unwrap_or_default();
                format!("{body}\n{notes}{gap}")
            }
            Err(cause) => {
                self.requester = None;
                format!("{rendered}warning: keelson cannot explain these errors: {cause}\n")
            }
        }
    }
}

fn describe(Reason { id, author, why, migrate, record }: &Reason) -> String {
    let mut lines = vec![(
        "keelson",
        format!("worker `{author}` made this breaking change on purpose: break `{id}` ({record})"),
    )];
    lines.push(("why", why.clone()));
    lines.extend(migrate.clone().map(|migrate| ("migrate", migrate)));
    let line = |(label, text): (&str, String)| {
        // A record is someone else's text, and must neither steer the terminal nor start a line.
        format!(
            "  = {label}: {}\n",
            keelson_model::one_line(text.trim()).replace(char::is_control, " ")
        )
    };
    lines.into_iter().map(line).collect()
}

/// Cargo's messages come first. What follows them is the tests' own, whatever it looks like.
fn read_stdout(stdout: impl Read, sender: &Sender<Output>) {
    let mut stdout = BufReader::new(stdout);
    while let Some(line) = next_line(&mut stdout) {
        _ = match Message::parse(&line) {
            Some(Message::BuildFinished) => break,
            Some(message) => sender.send(Output::Message(message)),
            None => sender.send(Output::Stdout(line)),
        };
    }
    while let Ok(chunk @ [_, ..]) = stdout.fill_buf() {
        let chunk = chunk.to_vec();
        stdout.consume(chunk.len());
        _ = sender.send(Output::Stdout(chunk));
    }
}

fn read_stderr(stderr: impl Read, sender: &Sender<Output>) {
    let mut stderr = BufReader::new(stderr);
    while let Some(line) = next_line(&mut stderr) {
        _ = sender.send(Output::Stderr(line));
    }
}

fn next_line(stream: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    (stream.read_until(b'\n', &mut line).ok()? > 0).then_some(line)
}

/// As a shell gives it.
fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(u8::MAX, |code| code as u8)
}
