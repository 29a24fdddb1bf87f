//! Git's own merge, and then the structural merge of each file that it leaves in conflict.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use keelson_merge::{Destination, Language, Outcome, Sides, follow_moves};
use keelson_model::ContentId;
use keelson_workspace::{CommitId, TreeEntry};

use super::{Committer, Edit, Tools};
use crate::{git, history::read_entry};

const MAX_FILE_BYTES: u64 = 8 << 20;
/// Git's names for the conflicts that are about a file's text.
const OF_TEXT: [&str; 2] = ["CONFLICT (contents)", "CONFLICT (modify/delete)"];

/// Of `tip` into `head`. Ours is the base's side, and theirs the branch's.
pub(super) struct Merge<'a> {
    pub(super) tools: &'a Tools<'a>,
    pub(super) head: CommitId,
    pub(super) forks: &'a [CommitId],
    pub(super) tip: CommitId,
}

pub(in crate::land) struct Conflict {
    pub(in crate::land) head: CommitId,
    pub(in crate::land) fork: CommitId,
    /// Each with its three texts, where it has them.
    pub(in crate::land) files: BTreeMap<String, Option<Sides<String>>>,
    /// What git says of the conflicts that are not about lines, such as a rename.
    pub(in crate::land) messages: Vec<String>,
}

type Stages = Sides<Option<TreeEntry>>;
type Edits = Vec<(Vec<u8>, Edit)>;

/// What `git merge-tree` printed.
struct Report {
    tree: ContentId,
    conflicts: BTreeMap<String, Stages>,
    /// The kind and the text of each.
    messages: Vec<(String, String)>,
}

impl Merge<'_> {
    /// The merged tree, and the edits that resolve its conflicts.
    pub(super) fn run(&self) -> Result<Result<(ContentId, Edits), Conflict>> {
        let Report { tree, conflicts, messages } = self.ask_git()?;
        let is_of_text = messages.iter().all(|(kind, _)| OF_TEXT.contains(&kind.as_str()));
        let mut edits = self.merged_lock_files(tree)?;
        let mut files = BTreeMap::new();
        for (path, stages) in &conflicts {
            let texts = stages.map(|entry| self.text(entry?)).transpose();
            let language = Language::of(path).filter(|_| is_of_text && is_exact(path));
            let narrowed =
                match language.zip(texts.as_ref()).map(|(it, texts)| it.merge(texts.as_strs())) {
                    Some(Outcome::Merged(text)) => {
                        edits.insert(
                            path.clone(),
                            Edit::Text { mode: mode_of(stages), text: text.into() },
                        );
                        continue;
                    }
                    Some(Outcome::Conflict(narrowed)) => Some(narrowed),
                    None => texts,
                };
            files.insert(path.clone(), narrowed);
        }
        for (path, stages) in conflicts
            .iter()
            .filter(|(path, _)| is_of_text && is_exact(path) && path.ends_with(".rs"))
        {
            if files.contains_key(path) && self.follow_moves(path, stages, tree, &mut edits)? {
                files.remove(path);
            }
        }
        if files.is_empty() && is_of_text {
            return Ok(Ok((
                tree,
                edits.into_iter().map(|(path, edit)| (path.into(), edit)).collect(),
            )));
        }
        let others =
            messages.into_iter().filter(|(kind, _)| kind != OF_TEXT[0]).map(|(_, text)| text);
        Ok(Err(Conflict {
            head: self.head,
            fork: self.forks[0],
            files,
            messages: others.collect(),
        }))
    }

    fn ask_git(&self) -> Result<Report> {
        let git = self.tools.git;
        let (ours, theirs) =
            (Committer::with_parents(git, self.head, self.forks)?, self.tip.to_string());
        // A branch's own `.gitattributes` must not say how it is merged.
        let attributes = format!("attr.tree={}", self.head);
        let output = git::output(git.command(&[
            "-c",
            &attributes,
            "merge-tree",
            "--write-tree",
            "-z",
            &ours,
            &theirs,
        ]))?;
        match (output.status.code(), Report::parse(&String::from_utf8_lossy(&output.stdout))) {
            (Some(0 | 1), Some(mut report)) => {
                for (_, message) in &mut report.messages {
                    *message = message.replace(&ours, "the base").replace(&theirs, "the branch");
                }
                Ok(report)
            }
            _ => bail!("`git merge-tree`, of git 2.38 or later, failed: {}", git::stderr(&output)),
        }
    }

    /// Lines of a lock file can merge cleanly into one that Cargo rejects.
    fn merged_lock_files(&self, merged: ContentId) -> Result<BTreeMap<String, Edit>> {
        let (Tools { history, objects, .. }, mut edits) = (self.tools, BTreeMap::new());
        for change in history.diff(self.forks[0], self.tip)?.iter() {
            let path = String::from_utf8_lossy(&change.path);
            if Language::of(&path) != Some(Language::LockFile) || !is_exact(&path) {
                continue;
            }
            let ours = objects.entry(objects.tree_of(self.head)?, &change.path)?;
            let stages = Sides { base: change.before, ours, theirs: change.after };
            let result = objects.entry(merged, &change.path)?;
            let texts = stages
                .map(|entry| self.text(entry?))
                .transpose()
                .filter(|_| result != stages.ours && result != stages.theirs);
            if let Some(Outcome::Merged(text)) =
                texts.map(|it| Language::LockFile.merge(it.as_strs()))
            {
                edits.insert(
                    path.into_owned(),
                    Edit::Text { mode: mode_of(&stages), text: text.into() },
                );
            }
        }
        Ok(edits)
    }

    /// Resolves a file from which one side has moved what the other has edited.
    fn follow_moves(
        &self,
        path: &str,
        stages: &Stages,
        merged: ContentId,
        edits: &mut BTreeMap<String, Edit>,
    ) -> Result<bool> {
        for (mover, stages) in [(self.head, *stages), (self.tip, stages.swapped())] {
            // A file that gains children may become `mod.rs` among them.
            let folder_form = format!("{}/mod.rs", path.trim_end_matches(".rs"));
            let renamed = self
                .tools
                .objects
                .entry(merged, folder_form.as_bytes())?
                .filter(|_| stages.ours.is_none());
            let (home, kept) =
                renamed.map_or((path, stages.ours), |entry| (&folder_form, Some(entry)));
            let texts =
                Sides { ours: kept, ..stages }.map(|entry| entry.and_then(|it| self.text(it)));
            let Some(texts) =
                Sides { ours: texts.ours.or(Some(String::new())), ..texts }.transpose()
            else {
                continue;
            };

            let before = self.destinations(mover, home, merged, edits)?;
            let mut after = before.clone();
            let Some(theirs) = follow_moves(path, texts.as_strs(), &mut after) else { continue };
            let Outcome::Merged(text) =
                Language::Rust.merge(Sides { theirs: &theirs, ..texts.as_strs() })
            else {
                continue;
            };
            if kept.is_none() && !text.trim().is_empty() {
                continue;
            }
            let write = |text: String| Edit::Text { mode: mode_of(&stages), text: text.into() };
            edits.insert(path.to_owned(), Edit::Remove);
            edits.extend(kept.map(|_| (home.to_owned(), write(text))));
            let changed =
                after.into_iter().zip(&before).filter(|(after, before)| after.text != before.text);
            edits.extend(changed.map(|(it, _)| (it.path, write(it.text))));
            return Ok(true);
        }
        Ok(false)
    }

    /// The other Rust files that `mover` has changed.
    fn destinations(
        &self,
        mover: CommitId,
        except: &str,
        merged: ContentId,
        edits: &BTreeMap<String, Edit>,
    ) -> Result<Vec<Destination>> {
        let mut destinations = Vec::new();
        for change in
            self.tools.history.diff(self.forks[0], mover)?.iter().filter(|it| it.after.is_some())
        {
            let Some(path) =
                str::from_utf8(&change.path).ok().filter(|&it| it.ends_with(".rs") && it != except)
            else {
                continue;
            };
            let text = match edits.get(path) {
                Some(Edit::Text { text, .. }) => Some(text.to_string()),
                _ => self
                    .tools
                    .objects
                    .entry(merged, &change.path)
                    .context("cannot read the merge")?
                    .and_then(|it| self.text(it)),
            };
            let base = change.before.and_then(|it| self.text(it)).unwrap_or_default();
            destinations.extend(text.map(|text| Destination { path: path.to_owned(), base, text }));
        }
        Ok(destinations)
    }

    fn text(&self, entry: TreeEntry) -> Option<String> {
        let bytes = self.tools.git.repository.blob(entry.id, MAX_FILE_BYTES).ok();
        String::from_utf8(bytes.filter(|it| entry.is_file() && !it.contains(&0))?).ok()
    }
}

impl Report {
    fn parse(text: &str) -> Option<Report> {
        let mut fields = text.split('\0');
        let tree = fields.next()?.parse().ok()?;
        let mut conflicts = BTreeMap::<_, Stages>::new();
        for field in fields.by_ref().take_while(|it| !it.is_empty()) {
            let (stage, path) = field.split_once('\t')?;
            let [mode, id, number] = Vec::from_iter(stage.split(' '))[..] else { return None };
            let Sides { base, ours, theirs } = conflicts.entry(path.to_owned()).or_default();
            *[base, ours, theirs]
                .into_iter()
                .nth(number.parse::<usize>().ok()?.checked_sub(1)?)? = read_entry(mode, id);
        }
        let mut messages = Vec::new();
        while let Some(paths) = fields.next().and_then(|count| count.parse().ok()) {
            let (kind, message) = (fields.nth(paths)?, fields.next()?);
            if kind.starts_with("CONFLICT") {
                messages.push((kind.to_owned(), message.trim().to_owned()));
            }
        }
        Some(Report { tree, conflicts, messages })
    }
}

/// That of the side which changed it.
fn mode_of(stages: &Stages) -> u16 {
    let Sides { base, ours, theirs } = stages.map(|entry| entry.map(|it| it.mode));
    theirs.filter(|_| ours == base).or(ours).or(theirs).unwrap_or(0o100644)
}

/// Its name is UTF-8, and so is the same here as in git.
fn is_exact(path: &str) -> bool {
    !path.contains(char::REPLACEMENT_CHARACTER)
}
