//! The id of a commit.

use std::{fmt, str::FromStr};

use anyhow::Result;
use gix::ObjectId;
use keelson_model::ContentId;

use crate::files::{id_of, oid};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitId(pub ContentId);

impl CommitId {
    pub(crate) fn oid(self) -> ObjectId {
        oid(self.0)
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.oid().fmt(f)
    }
}

impl FromStr for CommitId {
    type Err = anyhow::Error;

    fn from_str(hex: &str) -> Result<CommitId> {
        Ok(CommitId(id_of(&ObjectId::from_hex(hex.as_bytes())?)))
    }
}
