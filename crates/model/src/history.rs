//! What recent commits did to Rust files.

use serde::{Deserialize, Serialize};

use crate::{ContentId, RelPath, count};

/// One commit's difference from its first parent, so a merge stands for all that it brought in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    pub touches: Vec<Touch>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Touch {
    Added { path: RelPath },
    Edited { path: RelPath, before: ContentId },
    Renamed { path: RelPath, from: RelPath, before: ContentId, is_edited: bool },
    Removed { path: RelPath },
}

/// How much history an answer rests on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Depth {
    pub commits: usize,
    /// There are older commits, but this clone cannot read them.
    pub shallow: bool,
}

impl Depth {
    /// What a reader must be told, where there is less history than there should be.
    pub fn caveat(self) -> Option<String> {
        let read = match self.commits {
            0 => "no commit can be read".to_owned(),
            commits => format!("only {} can be read", count(commits, "commit")),
        };
        match self.shallow {
            true => Some(format!("history is shallow: {read}; run `git fetch --unshallow`")),
            false => {
                (self.commits == 0).then(|| "there is no history: nothing is committed".into())
            }
        }
    }
}
