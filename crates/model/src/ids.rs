//! The names of workers, checkouts and the like, each with a type of its own.

use std::{borrow::Borrow, fmt, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::Error;

const MAX_BYTES: usize = 200;
const BASE_PREFIX: &str = "base:";

macro_rules! ids {
    ($($(#[doc = $doc:literal])+ $name:ident,)+) => {$(
        $(#[doc = $doc])+
        #[derive(
            Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )+};
}

ids! {
    /// A person or an agent: the name that it gives, or else its branch's.
    WorkerId,
    /// Where some work is: a worktree of this clone or another, a branch, or a base.
    CheckoutId,
    /// Another clone that shares the ledger, as `~ID/`.
    CloneId,
    /// It stays the same for as long as its notice is stored.
    NoticeId,
    /// A client's name for one request, so that sending it twice changes the ledger once.
    RequestId,
}

impl WorkerId {
    /// For a name that a user gave.
    pub fn parse(name: &str) -> Result<WorkerId, Error> {
        checked(name, "a worker's name").map(WorkerId)
    }
}

impl From<&str> for WorkerId {
    fn from(name: &str) -> WorkerId {
        WorkerId(name.into())
    }
}

/// Messages and findings show workers as text.
impl Deref for WorkerId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for WorkerId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// Git allows neither `:` nor `~` in a worktree's name, so the kinds cannot be confused.
impl CheckoutId {
    /// `name` is git's, which a worktree keeps when it is moved.
    pub fn worktree(name: &str) -> CheckoutId {
        CheckoutId(name.into())
    }

    pub fn branch(name: &str) -> CheckoutId {
        CheckoutId(format!("branch:{name}").into())
    }

    pub fn base(branch: &str) -> CheckoutId {
        CheckoutId(format!("{BASE_PREFIX}{branch}").into())
    }

    pub fn is_worktree_here(&self) -> bool {
        !self.is_in_another_clone() && !self.0.contains(':')
    }

    pub fn is_in_another_clone(&self) -> bool {
        self.0.starts_with(CloneId::PREFIX)
    }

    pub fn is_in(&self, clone: &CloneId) -> bool {
        self.0.starts_with(clone.as_str())
    }
}

impl CloneId {
    pub const PREFIX: char = '~';

    pub fn new(id: &str) -> CloneId {
        CloneId(format!("{}{id}/", CloneId::PREFIX).into())
    }
}

impl NoticeId {
    pub fn from_hash(hash: u64) -> NoticeId {
        NoticeId(format!("{hash:016x}").into())
    }
}

impl RequestId {
    pub fn parse(id: &str) -> Result<RequestId, Error> {
        checked(id, "a `request_id`").map(RequestId)
    }
}

/// "worker `log`", or "branch `main`" for the name that stands for the base's new commits.
pub fn describe_worker(name: &str) -> String {
    match name.strip_prefix(BASE_PREFIX) {
        Some(branch) => format!("branch `{branch}`"),
        None => format!("worker `{name}`"),
    }
}

/// As [`describe_worker`], for several: "branch `main` and workers `a` and `b`".
pub fn describe_workers<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let (bases, workers): (Vec<_>, Vec<_>) =
        names.into_iter().partition(|name| name.starts_with(BASE_PREFIX));
    let workers = match workers[..] {
        [] => None,
        [only] => Some(describe_worker(only)),
        _ => Some(format!("workers {}", crate::list(workers))),
    };
    Vec::from_iter(bases.into_iter().map(describe_worker).chain(workers)).join(" and ")
}

fn checked(text: &str, noun: &str) -> Result<Arc<str>, Error> {
    if text.len() > MAX_BYTES || text.contains(char::is_control) {
        return Err(Error::failed(format!("{noun} must be one line of at most {MAX_BYTES} bytes")));
    }
    Ok(text.into())
}
