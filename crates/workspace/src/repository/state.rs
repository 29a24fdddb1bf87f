//! Where Keelson keeps a repository's state, and who may write it.

use std::{
    env, fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use keelson_model::stable_id;

use super::Repository;

const GROUP_WRITE: u32 = 0o020;

impl Repository {
    /// Without git there is no place of the repository's own, and the folder must stay untouched.
    pub fn default_state_dir(&self) -> PathBuf {
        if self.is_git() {
            return self.identity().join("keelson");
        }
        let home = || env::home_dir().map(|home| home.join(".local/state"));
        let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).or_else(home);
        let name = stable_id([&*self.identity().to_string_lossy()]);
        state.unwrap_or_else(env::temp_dir).join("keelson").join(name)
    }

    /// Makes a folder for Keelson's state, and those above it. It never makes git's own folder again
    /// where the repository has been moved away.
    ///
    /// Each gets the mode of git's folder if the group can write that, as after `git init --shared`.
    pub fn create_state_folder(&self, folder: &Path) -> io::Result<()> {
        let git = self.identity().metadata()?.permissions();
        let missing: Vec<_> = folder.ancestors().take_while(|it| !it.is_dir()).collect();
        for folder in missing.into_iter().rev() {
            if self.identity().starts_with(folder) {
                return Err(io::ErrorKind::NotFound.into());
            }
            match fs::create_dir(folder) {
                Err(_) if folder.is_dir() => {}
                Ok(()) if self.is_git() && git.mode() & GROUP_WRITE != 0 => {
                    fs::set_permissions(folder, git.clone())?;
                }
                made => made?,
            }
        }
        Ok(())
    }
}
