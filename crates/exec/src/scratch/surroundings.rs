//! Gives the scratch tree what a worktree uses from outside the repository, and nothing else.
//!
//! That is the target of a dependency's `path = "../x"`, and any Cargo configuration in a folder
//! above. Each is a symbolic link at the same place above the tree. Nothing comes from a checkout
//! that the worktree happens to lie in.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Component, Path},
};

use anyhow::Result;
use keelson_workspace::Repository;

use super::{DEPTH, remove};

/// Cargo would take the tree for part of the workspace that these belong to.
const NEVER_LINKED: [&str; 4] = [".git", "Cargo.toml", "rust-toolchain", "rust-toolchain.toml"];

/// `files` are those of the tree.
pub(super) fn mirror<'a>(
    tree: &Path,
    files: impl Iterator<Item = &'a str>,
    worktree: &Path,
    repository: &Repository,
) -> Result<()> {
    let settings = files.filter(|it| it.ends_with("Cargo.toml") || it.contains(".cargo/config"));
    let reach = settings
        .map(|file| reach_of(file, &fs::read_to_string(tree.join(file)).unwrap_or_default()));
    let reach = reach.max().unwrap_or(0);
    let checkouts = repository.checkouts()?;
    let cargo_home = std::env::var_os("CARGO_HOME").map(Into::into);
    let cargo_home = cargo_home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));

    for level in 1..=DEPTH {
        let [Some(inner), Some(folder)] = [level - 1, level].map(|it| tree.ancestors().nth(it))
        else {
            break;
        };
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path != inner {
                remove(&path)?;
            }
        }
        let Some(real) = worktree.ancestors().nth(level) else { continue };
        let config = real.join(".cargo");
        let is_foreign = checkouts.iter().any(|it| real.starts_with(&it.root))
            || Some(&config) == cargo_home.as_ref();
        let has_config =
            !is_foreign && ["config", "config.toml"].iter().any(|it| config.join(it).exists());
        if level > reach && !has_config {
            continue;
        }
        for name in fs::read_dir(real).into_iter().flatten().flatten().map(|it| it.file_name()) {
            let is_wanted =
                NEVER_LINKED.iter().all(|it| name != *it) && (name != ".cargo" || has_config);
            if is_wanted && Some(&*name) != inner.file_name() {
                symlink(real.join(&name), folder.join(&name))?;
            }
        }
    }
    Ok(())
}

/// How many folders above the repository's root the quoted paths in a file lead.
fn reach_of(file: &str, text: &str) -> usize {
    // A path in `.cargo/config.toml` starts beside that folder.
    let depth = file.matches('/').count() - usize::from(file.contains(".cargo/config"));
    let climb = |quoted: &str| {
        let steps = Path::new(quoted).components().filter(|it| *it != Component::CurDir);
        steps.take_while(|it| *it == Component::ParentDir).count()
    };
    text.split(['"', '\'']).map(climb).max().unwrap_or(0).saturating_sub(depth)
}

#[cfg(test)]
mod tests {
    use super::reach_of;

    #[test]
    fn only_a_path_that_leaves_the_repository_counts() {
        assert_eq!(reach_of("app/Cargo.toml", "low = { path = \"../low\" }"), 0);
        assert_eq!(reach_of("app/Cargo.toml", "x = { path = './../../../tools/x' }"), 2);
        assert_eq!(reach_of(".cargo/config.toml", "paths = [\"../x\"]"), 1);
    }
}
