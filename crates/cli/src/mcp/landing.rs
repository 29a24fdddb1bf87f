//! The tools that review and land branches. Neither approves one: that is a person's to do.

use anyhow::Result;
use keelson_engine::Requester;
use keelson_model::request::{self, CancelLanding, ListLandings};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Tool,
    paging::{Page, whole},
};
use crate::backend::Backend;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Land {
    #[serde(default)]
    action: Action,
    /// The default is your worktree's branch, and for `list` the whole queue.
    #[serde(default)]
    branches: Vec<String>,
    /// Needed if a branch deletes or ignores tests, or changes the checks that landing runs.
    why: Option<String>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Action {
    #[default]
    Land,
    Queue,
    DryRun,
    List,
    Cancel,
}

impl Tool for Land {
    const NAME: &'static str = "land";
    const DESCRIPTION: &'static str = "Merge your commits into the base branch (usually main), if \
        the merged code passes the tests. Use this instead of merging into that branch yourself. \
        `land` waits for the result, which can take minutes; `queue` returns at once, and `list` \
        then gives it. `dry_run` changes nothing. A branch that has not landed has a `reason`: \
        fix that, commit, and land again.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Land { action, branches, why, page } = self;
        match action {
            Action::List => page.of(backend.query(ListLandings { branches, wait: false })?),
            Action::Cancel => whole(backend.send(CancelLanding { branches })?),
            Action::Land | Action::Queue | Action::DryRun => {
                let request = request::Land {
                    branches,
                    why,
                    approve: false,
                    dry_run: matches!(action, Action::DryRun),
                };
                let announce = |step: &str| tracing::info!(step, "landing");
                page.of(backend
                    .landing(&announce)?
                    .land(&request, !matches!(action, Action::Queue))?)
            }
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Review {
    /// The default is your worktree's.
    branch: Option<String>,
    /// The reason for weakening a test or a check.
    why: Option<String>,
}

impl Tool for Review {
    const NAME: &'static str = "review";
    const DESCRIPTION: &'static str = "Review your commits for weakened tests and checks, and with \
        the reviewing agents that the repository has set up, which can take minutes. If it \
        `blocks`, fix the findings, commit, and call it again. If you hold a task, its `done` \
        does this for you.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let request =
            request::ReviewBranch { branch: self.branch, why: self.why, ..Default::default() };
        let verdict = backend
            .landing(&|step| tracing::info!(step, "reviewing"))?
            .reviewer()
            .review(&request)?;
        let text =
            anstream::adapter::strip_str(&crate::render::review::verdict(&verdict)).to_string();
        let blocks = verdict.blocks || verdict.failures().next().is_some();
        Ok(serde_json::json!({ "blocks": blocks, "text": text }))
    }
}
