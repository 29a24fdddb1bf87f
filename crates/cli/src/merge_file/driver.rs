//! Makes `merge-file` a clone's default merge driver. A `merge` attribute still has the last word.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use keelson_exec::{Deadline, Process};
use keelson_model::request::Done;

const NAME: &str = "keelson";
/// Git takes a driver that cannot run for a conflict, and would leave our side with no markers.
const COMMAND: &str = "if command -v keelson >/dev/null; \
    then keelson merge-file %O %A %B --path=%P --marker-size=%L; \
    else git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B; fi";

pub(super) fn set(directory: &Path, is_wanted: bool) -> Result<Done> {
    let config = |arguments: &[&str]| {
        let git = Process::new("git", directory).args(["config"]).args(arguments);
        git.run(&Deadline::after(super::TIMEOUT))
    };
    let write = |arguments: &[&str]| {
        let output = config(&[&["--local"], arguments].concat())?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    };
    let current = String::from_utf8_lossy(&config(&["merge.default"])?.stdout).trim().to_owned();
    Ok(Done::saying(match (is_wanted, current.as_str()) {
        (true, "" | "text" | NAME) => {
            write(&["merge.keelson.driver", COMMAND])?;
            write(&["merge.default", NAME])?;
            "Git now merges with `keelson merge-file` in every worktree of this clone."
        }
        (true, other) => bail!("git's `merge.default` is `{other}` already: unset it first"),
        (false, NAME) => {
            write(&["--unset", "merge.default"])?;
            write(&["--remove-section", "merge.keelson"])?;
            "Git merges by itself again."
        }
        (false, _) => "Keelson is not this clone's merge driver.",
    }))
}
