//! Splits the long files of published crates, and checks each result without Keelson's help.
//!
//! It takes the crates in the order given, and of each its two longest files below `src` that have
//! 1,500 lines and do not say that they are generated. A crate whose tests do not build is skipped.
//! With `keep=FOLDER`, each split's files are left there for a reader.

mod api;
pub(crate) mod history;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use serde_json::Value;
use syn::{spanned::Spanned, visit::Visit};

use crate::support::{Checkout, Repo, Run, files_below};

const MIN_LINES: usize = 1_500;
const FILES_OF_A_CRATE: usize = 2;
const FILES: usize = 20;

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// What a split must not change.
struct Behaviour {
    warnings: BTreeSet<String>,
    /// Each test's own name and outcome, sorted.
    tests: Vec<String>,
    api: BTreeSet<String>,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let with_docs = arguments.iter().any(|it| it == "doctests");
    let (mut tried, mut split, mut wrong) = (0, 0, 0);
    let kept = arguments.iter().find_map(|it| it.strip_prefix("keep="));
    let is_crate = |it: &&String| *it != "doctests" && !it.starts_with("keep=");
    for folder in arguments.iter().filter(is_crate).map(Path::new) {
        let (original, name) =
            (snapshot(folder)?, folder.file_name().unwrap_or_default().display());
        let mut files = long_files(&original);
        files.truncate(FILES_OF_A_CRATE.min(FILES - tried));
        if files.is_empty() {
            continue;
        }
        let repo = Repo::without_git("");
        let copy = repo
            .with_env("CARGO_PROFILE_DEV_DEBUG", "false")
            .with_env("CARGO_NET_OFFLINE", "false");
        restore(&copy, &original)?;
        let Ok(before) = Behaviour::of(&copy, with_docs) else {
            println!("{name}: skipped, since its tests do not build");
            continue;
        };
        let original = snapshot(copy.root())?;
        for file in files {
            let run = copy.keelson(&format!("--format json split --apply '{}'", file.display()));
            let verdict = match run.code {
                Some(0) => judge_split(&copy, &original, &file, &before, with_docs),
                _ => judge_refusal(&copy, &original, &run),
            };
            tried += 1;
            if let Some(kept) = kept.filter(|_| run.code == Some(0)) {
                keep(&copy, &original, &Path::new(kept).join(format!("{tried:02}-{name}")))?;
            }
            split += usize::from(run.code == Some(0) && verdict.is_ok());
            wrong += usize::from(verdict.is_err());
            let verdict = verdict.unwrap_or_else(|fault| format!("WRONG: {fault}"));
            println!("{name} {}: {verdict}", file.display());
            restore(&copy, &original)?;
        }
    }
    println!("{split} of {tried} split, {} refused, {wrong} wrong", tried - split - wrong);
    Ok(())
}

/// Copies the files that differ from `original`.
fn keep(copy: &Checkout, original: &Files, folder: &Path) -> Result<()> {
    for (path, bytes) in snapshot(copy.root())? {
        if original.get(&path) != Some(&bytes) {
            fs::create_dir_all(folder.join(&path).parent().unwrap_or(folder))?;
            fs::write(folder.join(path), bytes)?;
        }
    }
    Ok(())
}

fn judge_refusal(copy: &Checkout, original: &Files, run: &Run) -> Result<String> {
    ensure!(run.code == Some(1), "{run}");
    ensure!(snapshot(copy.root())? == *original, "it was refused, but files changed");
    Ok(format!("refused: {}", run.stderr.trim()))
}

fn judge_split(
    copy: &Checkout,
    original: &Files,
    file: &Path,
    before: &Behaviour,
    with_docs: bool,
) -> Result<String> {
    let mut written = snapshot(copy.root())?;
    written.retain(|path, bytes| original.get(path) != Some(bytes));
    ensure!(
        written.keys().all(|it| it == file || !original.contains_key(it)),
        "other files changed"
    );
    let parts: Vec<_> = written.values().map(|it| String::from_utf8_lossy(it)).collect();
    let text = String::from_utf8_lossy(&original[file]);
    let (lines, longest) = (text.lines().count(), parts.iter().map(|it| it.lines().count()).max());
    let longest = longest.unwrap_or(lines);
    ensure!(longest * 10 <= lines * 9, "a part has {longest} of {lines} lines");

    let mut kept: Vec<_> = parts.iter().flat_map(|it| substance(it)).collect();
    for line in substance(&text) {
        let at = kept.iter().position(|it| *it == line);
        kept.swap_remove(at.ok_or_else(|| anyhow::anyhow!("this line is lost: {line}"))?);
    }

    let after = Behaviour::of(copy, with_docs)?;
    let new: Vec<_> = after.warnings.difference(&before.warnings).collect();
    ensure!(new.is_empty(), "new warnings: {new:?}");
    ensure!(after.tests == before.tests, "its tests differ");
    let changed: Vec<_> = after.api.symmetric_difference(&before.api).take(4).collect();
    ensure!(changed.is_empty(), "its API differs: {changed:?}");
    let (parts, tests, api) = (parts.len(), after.tests.len(), after.api.len());
    Ok(format!(
        "{lines} lines to {parts} files of up to {longest}; {tests} tests, {api} API entries"
    ))
}

impl Behaviour {
    fn of(copy: &Checkout, with_docs: bool) -> Result<Behaviour> {
        let mut warnings = BTreeSet::new();
        for command in ["check", "test --lib --tests --no-run"] {
            let run = copy.run(env!("CARGO"), &format!("{command} --message-format=json"));
            ensure!(run.code == Some(0), "`cargo {command}` fails: {}", run.stderr);
            let messages =
                run.stdout.lines().filter_map(|it| serde_json::from_str::<Value>(it).ok());
            for message in messages.map(|mut it| it["message"].take()) {
                let marked = message["spans"].as_array().into_iter().flatten();
                for span in marked.filter(|it| it["is_primary"] == true) {
                    let line = words(span["text"][0]["text"].as_str().unwrap_or_default());
                    warnings.insert(format!("{} {line}", message["code"]["code"]));
                }
            }
        }
        let targets = if with_docs { "" } else { "--lib --tests" };
        let run = copy.run(env!("CARGO"), &format!("test --no-fail-fast {targets}"));
        let results =
            run.stdout.lines().filter_map(|it| it.strip_prefix("test ")?.split_once(" ... "));
        // A documentation test goes by its file and line, so only its outcome is compared.
        let name = |name: &str| {
            name.rsplit("::").next().filter(|_| !name.contains("(line ")).map(str::to_owned)
        };
        let mut tests: Vec<_> = results.map(|it| format!("{:?} {}", name(it.0), it.1)).collect();
        tests.sort();
        Ok(Behaviour { warnings, tests, api: api::of(copy)? })
    }
}

/// Every line of code or comment, apart from imports and their attributes.
fn substance(text: &str) -> Vec<String> {
    let mut imports = ImportLines::default();
    syn::parse_file(text).iter().for_each(|file| imports.visit_file(file));
    let lines = (1..).zip(text.lines()).filter_map(|(number, line)| {
        if imports.0.contains(&number) { line.find("//").map(|at| &line[at..]) } else { Some(line) }
    });
    lines.map(words).filter(|it| !it.is_empty()).collect()
}

#[derive(Default)]
struct ImportLines(BTreeSet<usize>);

impl Visit<'_> for ImportLines {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.0.extend(item.span().start().line..=item.span().end().line);
    }
}

/// Without punctuation, visibility and the starts of relative paths.
fn words(line: &str) -> String {
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = words.filter(|it| !matches!(*it, "" | "pub" | "in" | "self" | "super" | "crate"));
    words.collect::<Vec<_>>().join(" ")
}

fn long_files(files: &Files) -> Vec<PathBuf> {
    let mut long = Vec::new();
    for (path, bytes) in files.iter().filter(|(path, _)| path.starts_with("src")) {
        let text = String::from_utf8_lossy(bytes);
        let is_generated = text.lines().take(5).any(|it| it.to_lowercase().contains("generated"));
        if path.extension().is_some_and(|it| it == "rs") && !is_generated {
            long.push((text.lines().count(), path.clone()));
        }
    }
    long.sort();
    long.into_iter().rev().filter(|it| it.0 >= MIN_LINES).map(|it| it.1).collect()
}

fn snapshot(root: &Path) -> Result<Files> {
    let read = |path: PathBuf| Ok((path.strip_prefix(root)?.to_owned(), fs::read(&path)?));
    files_below(root).into_iter().map(read).collect()
}

fn restore(copy: &Checkout, original: &Files) -> Result<()> {
    let current = snapshot(copy.root())?;
    for path in current.keys().filter(|it| !original.contains_key(*it)) {
        fs::remove_file(copy.root().join(path))?;
    }
    let changed = original.iter().filter(|&(path, bytes)| current.get(path) != Some(bytes));
    changed.for_each(|(path, bytes)| copy.write(&path.to_string_lossy(), bytes));
    Ok(())
}
