//! `setup`: adds Keelson to a client's configuration in this project, and takes it out again.

mod clients;
mod json;
mod script;
mod toml;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use keelson_engine::read_inside;
use keelson_exec::{Change, Writer};
use keelson_model::{RelPath, request::Done};

use self::clients::{ConfigFile, Entry};
use crate::{
    args::Client,
    backend::Backend,
    git_hook,
    receipt::{Receipt, ReceiptFile},
};

const MAX_BYTES: u64 = 1 << 20;

/// A configuration file, which keeps its comments and layout through each change.
trait Document: ToString {
    fn find(&self, entry: &Entry) -> Found;

    fn add(&mut self, entry: &Entry) -> Result<()>;

    /// Also removes the tables and lists that this leaves empty.
    fn remove(&mut self, entry: &Entry);
}

#[derive(Clone, Copy, PartialEq)]
enum Found {
    Nothing,
    /// As `setup` writes it.
    Ours,
    /// Its user has written or changed it, so it is neither replaced nor removed.
    Theirs,
}

/// One file's change, before it is written.
struct Draft {
    path: RelPath,
    /// To the file and to its receipt. None if the file stays as it is.
    changes: Vec<Change>,
    /// A folder that `setup` made for a file that now goes.
    spare_folder: Option<PathBuf>,
    report: Vec<String>,
}

/// How much of a client's configuration is in place.
pub(crate) struct Connection {
    pub(crate) present: usize,
    pub(crate) wanted: usize,
    pub(crate) files: Vec<&'static str>,
}

/// Every file changes, or none does.
pub(crate) fn run(backend: &Backend, client: Client, undo: bool) -> Result<Done> {
    if client == Client::Git {
        return git_hook::install(backend, undo);
    }
    let (root, writer) = (backend.root()?, backend.writer()?);
    let drafts = clients::files(client, &root).into_iter().map(|file| {
        draft(&writer, &root, &file, undo).with_context(|| {
            format!("cannot change {}, so correct it and run this again", file.path)
        })
    });
    let drafts = drafts.collect::<Result<Vec<_>>>()?;
    let changes: Vec<_> = drafts.iter().flat_map(|draft| draft.changes.clone()).collect();
    writer.apply(&root, &changes)?;
    let (mut lines, mut files) = (Vec::new(), Vec::new());
    for Draft { path, changes, spare_folder, report } in drafts {
        for folder in
            spare_folder.iter().flat_map(|it| it.ancestors()).take_while(|it| is_empty_folder(it))
        {
            fs::remove_dir(folder)?;
        }
        lines.extend((!report.is_empty()).then(|| format!("{path}\n{}", report.join("\n"))));
        files.extend((!changes.is_empty()).then_some(path));
    }
    let name = client.name();
    lines.push(match (undo, files.is_empty()) {
        (false, false) => format!(
            "Connected {name}. Commit this, so that every new worktree has it. {}",
            clients::next_step(client)
        ),
        (false, true) => format!("{name} is connected already."),
        (true, false) => format!("Took out what `keelson setup {name}` added."),
        (true, true) => format!("There is nothing from `keelson setup {name}` to take out."),
    });
    Ok(Done { message: lines.join("\n"), files })
}

pub(crate) fn connection(root: &Path, client: Client) -> Result<Connection> {
    let mut connection = Connection { present: 0, wanted: 0, files: Vec::new() };
    for file in clients::files(client, root) {
        let document = parse(&file, read_inside(root, file.path, MAX_BYTES)?.as_deref());
        let document = document.with_context(|| format!("cannot read {}", file.path))?;
        let found = file.entries.iter().map(|entry| document.find(entry));
        connection.present += found.filter(|&it| it != Found::Nothing).count();
        connection.wanted += file.entries.len();
        connection.files.push(file.path);
    }
    Ok(connection)
}

fn draft(writer: &Writer, root: &Path, file: &ConfigFile, undo: bool) -> Result<Draft> {
    let before = read_inside(root, file.path, MAX_BYTES)?;
    let mut document = parse(file, before.as_deref())?;
    let is_first = file.entries.iter().all(|entry| document.find(entry) != Found::Ours);
    let (mut report, mut has_changed) = (Vec::new(), false);
    for entry in &file.entries {
        match (document.find(entry), undo) {
            (Found::Nothing, false) => {
                document.add(entry)?;
                report.push(format!("  + {entry}"));
                has_changed = true;
            }
            (Found::Ours, true) => {
                document.remove(entry);
                report.push(format!("  - {entry}"));
                has_changed = true;
            }
            (Found::Theirs, _) => report.push(format!("  kept your own {}", entry.place())),
            (Found::Ours, false) | (Found::Nothing, true) => {}
        }
    }
    let mut draft =
        Draft { path: file.path.into(), changes: Vec::new(), spare_folder: None, report };
    if !has_changed {
        return Ok(draft);
    }
    let (text, folder) = (document.to_string(), root.join(draft.path.folder()));
    let receipts = ReceiptFile::of(writer, &root.join(file.path))?;
    let mut after = Some(text.clone());
    if undo {
        if let Some(Receipt { original, made_folder, .. }) = receipts.for_remainder(&text) {
            (after, draft.spare_folder) = (original, made_folder.then_some(folder));
        }
        draft.changes.push(receipts.replace(None)?);
    } else if is_first {
        let remainder = without_entries(file, &text)?;
        let receipt =
            Receipt { original: before.clone(), remainder, made_folder: !folder.exists() };
        draft.changes.push(receipts.replace(Some(receipt))?);
    }
    draft.changes.push(Change::inside(root, file.path, before.as_deref(), after.as_deref())?);
    Ok(draft)
}

/// What `--undo` would leave of `text`.
fn without_entries(file: &ConfigFile, text: &str) -> Result<String> {
    let mut document = parse(file, Some(text))?;
    for entry in &file.entries {
        if document.find(entry) == Found::Ours {
            document.remove(entry);
        }
    }
    Ok(document.to_string())
}

fn parse(file: &ConfigFile, text: Option<&str>) -> Result<Box<dyn Document>> {
    let text = keelson_records::normalize(text.unwrap_or_default());
    let text = if text.trim().is_empty() { file.blank } else { &text };
    if file.path.ends_with(".toml") {
        return Ok(Box::new(toml::Toml::parse(text)?));
    }
    if file.path.ends_with(".ts") {
        return Ok(Box::new(script::Script(text.to_owned())));
    }
    Ok(Box::new(json::Json::parse(text)?))
}

fn is_empty_folder(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}
