//! Runs a page's examples in one shell, and compares what they print with what the page shows.
//!
//! In a `console` block, a line after `$ ` is a command and the lines below it are its output. A
//! walkthrough also has its `sh` blocks run, and adds a `rust` block that starts with `// In PATH` to
//! that file.

use std::{fs, ops::Range};

use expect_test::expect_file;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::{Checkout, Run, binary, project_root};

/// Ends each command's output.
const SEPARATOR: char = '\u{1e}';

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Every command works in its own process, and so sees other worktrees with no delay.
    Examples,
    Walkthrough,
    ExamplesWithServer,
}

struct Block<'a> {
    language: String,
    text: &'a str,
    place: Range<usize>,
}

pub(super) fn check(page: &str, start: &Checkout, mode: Mode) {
    let path = project_root().join(page);
    let text = fs::read_to_string(&path).unwrap();
    let blocks = blocks(&text);
    if mode == Mode::ExamplesWithServer {
        start.stop_server_at_end();
    }
    let printed = run(&script(&blocks, mode), start);
    let mut outputs = printed.split(SEPARATOR);

    let (mut updated, mut copied) = (String::new(), 0);
    for block in blocks.iter().filter(|block| block.language == "console") {
        let transcript =
            commands(block.text).map(|it| format!("$ {it}\n{}", outputs.next().unwrap()));
        let transcript = String::from_iter(transcript);
        let is_current = steady_words(&transcript) == steady_words(block.text);
        updated += &text[copied..block.place.start];
        updated += if is_current { block.text } else { &transcript };
        copied = block.place.end;
    }
    assert!(copied > 0, "{page} has no example");
    expect_file![path].assert_eq(&(updated + &text[copied..]));
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let mut events = Parser::new(page).into_offset_iter();
    let mut blocks = Vec::new();
    while let Some((event, _)) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
            && let Some((Event::Text(_), place)) = events.next()
        {
            blocks.push(Block {
                language: language.to_string(),
                text: &page[place.clone()],
                place,
            });
        }
    }
    blocks
}

fn commands(transcript: &str) -> impl Iterator<Item = &str> {
    transcript.lines().filter_map(|line| line.strip_prefix("$ "))
}

fn script(blocks: &[Block<'_>], mode: Mode) -> String {
    let option = if mode == Mode::ExamplesWithServer { "" } else { "--no-server" };
    let mut script = format!("keelson() {{ '{}' {option} \"$@\"; }}\n", binary());
    for Block { language, text, .. } in blocks {
        match (language.as_str(), text.strip_prefix("// In ").and_then(|it| it.split_once('\n'))) {
            ("console", _) => {
                for command in commands(text) {
                    script += &format!("{{ {command}\n}} 2>&1; printf '{SEPARATOR}'\n");
                }
            }
            _ if mode != Mode::Walkthrough => {}
            ("sh", _) => script += &format!("set -e; {{\n{}}} >&2; set +e\n", installed(text)),
            ("rust", Some((file, code))) => {
                script += &format!("cat >> {file} <<'END'\n{code}END\n")
            }
            _ => {}
        }
    }
    script
}

/// Puts the build under test in place of the steps that would build, test or fetch Keelson again.
fn installed(commands: &str) -> String {
    let macros = format!("--path '{}'", project_root().join("macros").display());
    commands
        .replace("cargo run --release --", "keelson")
        .replace("cargo test --workspace", "true")
        .replace("cargo install --locked --path crates/cli", "true")
        .replace("--git file:///path/to/keelson", &macros)
        .replace("cd your-repository", "cd ../repo")
}

fn run(script: &str, start: &Checkout) -> String {
    let printed = Run::of(start.command("sh").args(["-c", script])).succeeds().stdout;
    let sandbox = start.beside("repo");
    let home = sandbox.root().parent().unwrap().to_str().unwrap();
    printed.replace(home, "/home/you")
}

/// Without what differs in each run: ids of commits and processes, and the time that is left.
fn steady_words(transcript: &str) -> Vec<&str> {
    let words = Vec::from_iter(transcript.split_whitespace());
    let varies = |at: usize| {
        let word = words[at].trim_end_matches(['.', ',']);
        let is_id = word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit());
        let is_duration =
            word.strip_suffix(['h', 'm', 's']).is_some_and(|it| it.parse::<u8>().is_ok());
        is_id || is_duration || at > 0 && words[at - 1] == "process"
    };
    (0..words.len()).filter(|&at| !varies(at)).map(|at| words[at]).collect()
}
