//! The tools of a worker's day.

use anyhow::{Result, ensure};
use keelson_engine::Requester;
use keelson_model::{
    Timestamp,
    request::{self, Filter},
};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool,
    paging::{Page, whole},
};
use crate::{args::BRIEF_BUDGET, backend::Backend, input::milliseconds, render::brief::brief};

const MAX_MATCHES: usize = 50;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Selection {
    /// Only findings in this crate.
    #[serde(rename = "crate")]
    package: Option<String>,
    /// Only findings under this path or glob.
    path: Option<String>,
    #[serde(flatten)]
    pub(super) page: Page,
}

impl Selection {
    pub(super) fn filter(&self) -> Filter {
        Filter { package: self.package.clone(), path: self.path.clone(), ..Filter::default() }
    }
}

/// As in `30m`.
pub(super) fn ttl_ms(ttl: Option<String>) -> Result<Option<u64>> {
    Ok(ttl.as_deref().map(humantime::parse_duration).transpose()?.map(milliseconds))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Brief {}

impl Tool for Brief {
    const NAME: &'static str = "brief";
    const DESCRIPTION: &'static str = "What you should know before you start: your task, your claims, your \
        inbox, the design decisions that your code must follow, files that you must not edit, \
        who works nearby, and other agents' notes. Call it at the start, and after you enter \
        another worktree.";
    const IS_READ_ONLY: bool = true;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let briefing = backend.query(request::Brief {})?;
        Ok(json!({ "worker": briefing.worker, "brief": brief(&briefing, BRIEF_BUDGET) }))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Check {
    /// Also list what your change did not cause.
    #[serde(default)]
    all: bool,
    #[serde(flatten)]
    selection: Selection,
}

impl Tool for Check {
    const NAME: &'static str = "check";
    const DESCRIPTION: &'static str = "Problems that your change introduced or that you must act \
        on, most important first: duplicated code, outdated links to design decisions, other \
        workers' API changes that break your code, merge conflicts to come, and edits to frozen \
        or claimed files. It sees every worktree's uncommitted work, and compiles nothing. Call \
        it before you commit or finish, and fix each error.";
    const IS_READ_ONLY: bool = true;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let filter = self.selection.filter();
        let check = request::Check { changed: !self.all, saved: true, filter };
        self.selection.page.of(backend.query(check)?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Similar {
    /// What you need, in a few words, or as a Rust signature or snippet.
    text: String,
    #[serde(flatten)]
    page: Page,
}

impl Tool for Similar {
    const NAME: &'static str = "similar";
    const DESCRIPTION: &'static str = "Does this exist already? Searches the repository and other \
        workers' uncommitted work for code that does what you describe, under any name. Call it \
        before you write a helper or a type. A match with a `worker` is in that worker's worktree.";
    const IS_READ_ONLY: bool = true;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        self.page.of(backend.query(request::Similar { text: self.text, limit: Some(MAX_MATCHES) })?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Impact {
    #[serde(flatten)]
    selection: Selection,
}

impl Tool for Impact {
    const NAME: &'static str = "impact";
    const DESCRIPTION: &'static str = "The API changes that you have made, each with the item as \
        it was and then its uses in other crates and in other workers' changes. Call it after \
        you change a public item. If it breaks another worker's code, declare the change with \
        `break`.";
    const IS_READ_ONLY: bool = true;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        self.selection.page.of(backend.query(request::Impact { filter: self.selection.filter() })?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Inbox {
    /// The ids of notices to dismiss first.
    #[serde(default)]
    ack: Vec<String>,
    /// If there is no notice, wait this long for one, such as `45s`.
    wait: Option<String>,
    #[serde(flatten)]
    page: Page,
}

impl Tool for Inbox {
    const NAME: &'static str = "inbox";
    const DESCRIPTION: &'static str = "Your notices from other workers: an API change that your \
        code must follow, a revised design decision, or a file that was split. Each has the \
        reason and the places, and stays until you fix its cause or dismiss it.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let wait = self.wait.as_deref().map(humantime::parse_duration).transpose()?;
        let until = wait.map(|it| Timestamp::from(std::time::SystemTime::now()).after(it));
        self.page.of(crate::inbox::read(backend, until.is_some(), until, self.ack)?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Claim {
    #[serde(default)]
    action: ClaimAction,
    /// Crate names, paths or globs. For `release`, none means all of yours.
    #[serde(default)]
    patterns: Vec<String>,
    /// How long the claim outlasts your last activity, such as `2h`. The default is `30m`.
    ttl: Option<String>,
    /// Claim them for this worker instead, inside a claim of yours.
    #[serde(rename = "for")]
    borrower: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum ClaimAction {
    #[default]
    Claim,
    Release,
    Owners,
}

impl Tool for Claim {
    const NAME: &'static str = "claim";
    const DESCRIPTION: &'static str = "Say where you work. `claim`, the default, marks crates or \
        paths as yours, so that notices about them reach you and others get a warning if they \
        edit them; it is refused if another worker has claimed them. `release` gives claims up. \
        `owners` says who owns one path or crate.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Claim { action, mut patterns, ttl, borrower } = self;
        match action {
            ClaimAction::Claim => {
                ensure!(!patterns.is_empty(), "say what to claim in `patterns`");
                whole(backend.send(request::ClaimPaths {
                    patterns,
                    ttl_ms: ttl_ms(ttl)?,
                    borrower,
                })?)
            }
            ClaimAction::Release => whole(backend.send(request::Release { patterns })?),
            ClaimAction::Owners => {
                ensure!(patterns.len() == 1, "`owners` takes one path or crate in `patterns`");
                whole(backend.query(request::Owners { path: patterns.remove(0) })?)
            }
        }
    }
}
