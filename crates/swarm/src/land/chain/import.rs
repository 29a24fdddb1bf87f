//! Writes a line of commits with one `git fast-import`, which edits trees in memory.

use std::{io::Write, rc::Rc};

use anyhow::{Context, Result, ensure};
use imbl::Vector;
use keelson_model::ContentId;
use keelson_workspace::{CommitId, TreeEntry};

use crate::git::{self, Git};

/// The format needs a branch. One that ends with no commit is never written.
const BRANCH: &str = "refs/keelson/landing";
/// For a machine on which git knows no user.
const STAND_IN: [&str; 4] = ["-c", "user.name=Keelson", "-c", "user.email=keelson@localhost"];

/// A commit on top of the one before it.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) message: String,
    /// With none, the committer.
    pub(super) author: Option<Vec<u8>>,
    /// Its second parent.
    pub(super) merged: Option<CommitId>,
    /// What `edits` apply to, if not its first parent's tree.
    pub(super) tree: Option<ContentId>,
    pub(super) edits: Vec<(Vec<u8>, Edit)>,
}

#[derive(Clone)]
pub(super) enum Edit {
    Remove,
    Entry(TreeEntry),
    Text { mode: u16, text: Rc<str> },
}

/// Who makes the commits, as git's configuration has it.
pub(in crate::land) struct Committer {
    /// A name, an address and the time.
    line: String,
    signs: bool,
}

impl Committer {
    pub(in crate::land) fn read(git: &Git) -> Result<Committer> {
        let ask = ["var", "GIT_COMMITTER_IDENT"];
        let line = git.text(&ask).or_else(|_| git.text(&[&STAND_IN[..], &ask].concat()))?;
        let signs =
            git.text(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|it| it == "true");
        Ok(Committer { line, signs })
    }

    pub(super) fn write(
        &self,
        git: &Git,
        parent: CommitId,
        drafts: &Vector<Draft>,
    ) -> Result<Vec<CommitId>> {
        let mut stream = Vec::new();
        writeln!(stream, "reset {BRANCH}\nfrom {parent}")?;
        for (draft, mark) in drafts.iter().zip(1..) {
            self.write_commit(&mut stream, draft, mark)?;
        }
        writeln!(stream, "reset {BRANCH}\n\ndone")?;
        let import =
            git.command(&["fast-import", "--quiet", "--done", "--date-format=raw-permissive"]);
        let output = git::stdout(import.input(stream)).context("cannot write the merge")?;
        let commits =
            String::from_utf8_lossy(&output).lines().map(str::parse).collect::<Result<Vec<_>>>()?;
        ensure!(
            commits.len() == drafts.len(),
            "git wrote {} of {} commits",
            commits.len(),
            drafts.len()
        );
        if self.signs { self.sign(git, parent, drafts, &commits) } else { Ok(commits) }
    }

    /// A commit that only gives `git merge-tree` the ancestors to merge from.
    pub(super) fn with_parents(
        git: &Git,
        commit: CommitId,
        parents: &[CommitId],
    ) -> Result<String> {
        let mut command =
            git.command(&STAND_IN).args(["commit-tree", "--no-gpg-sign", "-m", "Scratch"]);
        command =
            command.args(parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        let output = git::stdout(command.args([format!("{commit}^{{tree}}")]))?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    fn write_commit(&self, stream: &mut Vec<u8>, draft: &Draft, mark: usize) -> Result<()> {
        write!(stream, "commit {BRANCH}\nmark :{mark}\nauthor ")?;
        stream.extend(draft.author.as_deref().unwrap_or(self.line.as_bytes()));
        writeln!(
            stream,
            "\ncommitter {}\ndata {}\n{}",
            self.line,
            draft.message.len(),
            draft.message
        )?;
        if let Some(merged) = draft.merged {
            writeln!(stream, "merge {merged}")?;
        }
        if let Some(tree) = draft.tree {
            writeln!(stream, "M 040000 {tree} \"\"")?;
        }
        // Removals come first, since a file can take a folder's place.
        let (removals, others): (Vec<_>, Vec<_>) =
            draft.edits.iter().partition(|(_, it)| matches!(it, Edit::Remove));
        for (path, edit) in removals.into_iter().chain(others) {
            let path = quoted(path);
            match edit {
                Edit::Remove => writeln!(stream, "D {path}")?,
                Edit::Entry(TreeEntry { mode, id }) => writeln!(stream, "M {mode:o} {id} {path}")?,
                Edit::Text { mode, text } => {
                    writeln!(stream, "M {mode:o} inline {path}\ndata {}\n{text}", text.len())?
                }
            }
        }
        Ok(writeln!(stream, "\nget-mark :{mark}")?)
    }

    /// Makes each commit again, since only `git commit-tree` signs.
    fn sign(
        &self,
        git: &Git,
        mut parent: CommitId,
        drafts: &Vector<Draft>,
        unsigned: &[CommitId],
    ) -> Result<Vec<CommitId>> {
        let sign = |(draft, commit): (&Draft, &CommitId)| {
            let author =
                draft.author.as_deref().map_or(self.line.as_str().into(), String::from_utf8_lossy);
            let parts =
                author.split_once('<').and_then(|(name, rest)| Some((name, rest.split_once('>')?)));
            let (name, (address, time)) = parts.context("a commit has no author")?;
            let parents = [parent]
                .into_iter()
                .chain(draft.merged)
                .flat_map(|it| ["-p".to_owned(), it.to_string()]);
            let command = git
                .command(&["commit-tree", "--gpg-sign"])
                .args(parents)
                .args([format!("{commit}^{{tree}}")]);
            let command =
                command.env("GIT_AUTHOR_NAME", name.trim()).env("GIT_AUTHOR_EMAIL", address);
            let command = command
                .env("GIT_AUTHOR_DATE", format!("@{}", time.trim()))
                .input(draft.message.clone().into());
            let output =
                git::stdout(command).context("cannot sign the merge, as `commit.gpgSign` asks")?;
            parent = String::from_utf8_lossy(&output).trim().parse()?;
            Ok(parent)
        };
        drafts.iter().zip(unsigned).map(sign).collect()
    }
}

/// As a string in C, so that no name can end its line.
fn quoted(path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", String::from_iter(path.iter().map(escape)))
}
