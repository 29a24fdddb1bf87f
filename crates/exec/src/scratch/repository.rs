//! Makes the scratch tree a small repository of its own, for commands that ask git about it.

use std::fs;

use anyhow::Result;
use keelson_model::ContentId;

use super::{Scratch, remove};

impl Scratch {
    /// Makes the tree hold `commit` and nothing else, with `HEAD` detached there. Its only branch is
    /// `base`, at the commit given. It borrows the real repository's objects, and shares no ref.
    pub fn check_out_as_repository(&mut self, commit: &str, base: (&str, &str)) -> Result<()> {
        let (tree, host) = (self.tree(), self.host.clone());
        let git_dir = tree.join(".git");
        remove(&git_dir)?;
        fs::create_dir(&git_dir)?;
        let clean = ["--work-tree", &tree.to_string_lossy(), "clean", "-ffdxq"];
        self.git(&host, "tree.index").run(&clean)?;
        self.check_out(commit, &[&host], &["Cargo.lock".to_owned()])?;

        let (name, tip) = base;
        let branch = git_dir.join("refs/heads").join(name);
        fs::create_dir_all(branch.parent().unwrap_or(&branch))?;
        fs::write(branch, format!("{tip}\n"))?;
        fs::write(git_dir.join("HEAD"), format!("{commit}\n"))?;
        if matches!(commit.parse(), Ok(ContentId::Sha256(_))) {
            let config =
                "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
            fs::write(git_dir.join("config"), config)?;
        }
        fs::create_dir_all(git_dir.join("objects/info"))?;
        fs::copy(
            self.folder.join("objects/info/alternates"),
            git_dir.join("objects/info/alternates"),
        )?;
        fs::copy(self.folder.join("tree.index"), git_dir.join("index"))?;
        let shallow = self.repository.identity().join("shallow");
        if shallow.exists() {
            fs::copy(shallow, git_dir.join("shallow"))?;
        }
        Ok(())
    }
}
