//! `init`: adopts a repository. It adds only what is missing, so it can be run again.

use keelson_model::{
    Config, Error, FileChange, RelPath, count, list,
    request::{Done, Init},
};
use keelson_records::Folders;
use toml_edit::DocumentMut;

use crate::{analysis::Text, command::CommandContext, handler::Command, query::QueryContext};

const CONFIG: &str = r#"# Keelson's settings. Every key is optional; the examples show the defaults where there are any.

# The base branch, which work is merged into. Unset: the remote's default branch, else main, else master.
# base = "main"

# Decision folders beside the conventional ones, such as docs/decisions and docs/adr.
# decisions = ["design"]

# Files to leave out, as in .gitignore. A `!` takes back a built-in exclusion, such as vendor/.
# exclude = ["src/bindings.rs"]

# Who owns what while nobody claims it: a crate, a glob or a CODEOWNERS handle.
[owners]
# "crates/pager/**" = "storage"

# A rule's level: error, warning, info or off.
[rules]
# megafile = "warning"

# What a merge must pass before `keelson land` accepts it. It takes effect once it is committed on the base branch.
[land]
# gate = ["cargo test --workspace"]

[megafiles]
# max-lines = 1500
"#;

const WORKTREE_VARIABLE: &str = "KEELSON_WORKTREE";
const WORKTREE_COMMENT: &str =
    "# Differs in each worktree, so a copied target folder checks this worktree's decisions.\n";

impl Command for Init {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let writer = command.writer()?;
        let path = RelPath::from(Config::FILE_NAME);
        let mut changes = Vec::new();
        if command.read_file(&path)?.is_none() {
            changes.push(FileChange { path, before: None, after: CONFIG.to_owned() });
        }
        changes.extend(cargo_config(command)?);
        command.write(&writer, &changes)?;
        let files: Vec<_> = changes.into_iter().map(|it| it.path).collect();
        let wrote = if files.is_empty() {
            "Already set up.".to_owned()
        } else {
            format!("Wrote Keelson's settings in {}.", list(&files))
        };
        let found = command.read(Text::Saved, |cx| {
            let mut folders: Vec<_> =
                cx.view.files().decisions().map(|(_, it)| &it.folder).collect();
            let decisions = folders.len();
            folders.dedup();
            match decisions {
                0 => format!(
                    "There are no decisions yet: `keelson decision new ID` starts one in {}.",
                    Folders::DEFAULT
                ),
                _ => format!(
                    "Found {} in {}: `keelson decision list` shows them.",
                    count(decisions, "decision"),
                    list(folders)
                ),
            }
        });
        Ok(Done { message: format!("{wrote}\n{found}\nNext, run `keelson check`."), files })
    }
}

/// Cargo's configuration with the variable that the macro reads, unless it has it.
pub(super) fn cargo_config(query: &QueryContext) -> Result<Option<FileChange>, Error> {
    // Where both exist, Cargo reads only the one with no extension.
    let old_name = RelPath::from(".cargo/config");
    let path =
        if query.read_file(&old_name)?.is_some() { old_name } else { ".cargo/config.toml".into() };
    let before = query.read_file(&path)?;
    let text = before.as_deref().unwrap_or_default();
    let unreadable =
        |cause: &dyn std::fmt::Display| Error::failed(format!("cannot add to `{path}`: {cause}"));
    let mut document: DocumentMut = text.parse().map_err(|error| unreadable(&error))?;
    let env = document.entry("env").or_insert_with(toml_edit::table);
    let is_inline = env.is_inline_table();
    let env = env.as_table_like_mut().ok_or_else(|| unreadable(&"its `env` is not a table"))?;
    if env.contains_key(WORKTREE_VARIABLE) {
        return Ok(None);
    }
    let entry = toml_edit::InlineTable::from_iter([
        ("value", ".".into()),
        ("relative", toml_edit::Value::from(true)),
    ]);
    env.insert(WORKTREE_VARIABLE, toml_edit::value(entry));
    if let Some(mut key) = env.key_mut(WORKTREE_VARIABLE).filter(|_| !is_inline) {
        key.leaf_decor_mut().set_prefix(WORKTREE_COMMENT);
    }
    Ok(Some(FileChange { path, before, after: document.to_string() }))
}
