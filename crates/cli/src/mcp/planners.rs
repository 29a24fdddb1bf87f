//! The tools with which a planner sees the whole swarm, and decides what to hand out next.

use anyhow::{Result, bail};
use keelson_engine::Requester;
use keelson_exec::Deadline;
use keelson_model::request::{
    BriefResolver, Collisions, Duplicates, FreezeFile, Megafiles, Ossified, Overview, PlanFile,
    PlanSplit, Proposal, Thaw,
};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    CARGO_TIMEOUT, Tool, needed,
    paging::{Page, whole},
    workers::{Selection, ttl_ms},
};
use crate::backend::Backend;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Status {
    #[serde(flatten)]
    page: Page,
}

impl Tool for Status {
    const NAME: &'static str = "status";
    const DESCRIPTION: &'static str = "Every worker (git worktree) with its claims, the frozen \
        files, the declared API breaks, who waits for whom, and the files that several workers \
        are changing. Call it before you hand out work, and to find who is stuck. Times are \
        milliseconds since 1970.";
    const IS_READ_ONLY: bool = true;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        self.page.of(backend.query(Overview::default())?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Hotspots {
    kind: Kind,
    /// For `collisions`: two workers, to get the brief for whoever resolves their conflict.
    brief: Option<Vec<String>>,
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Kind {
    Collisions,
    Duplicates,
    Megafiles,
    Ossified,
}

impl Tool for Hotspots {
    const NAME: &'static str = "hotspots";
    const DESCRIPTION: &'static str = "Problems across the repository, worst first. `collisions`: \
        workers' changes that conflict, with a suggested merge order. `duplicates`: code that \
        was written twice. `megafiles`: long files that everyone edits. `ossified`: modules that \
        code works around instead of changing.";
    const IS_READ_ONLY: bool = true;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let (filter, page) = (self.selection.filter(), self.selection.page);
        match self.kind {
            Kind::Collisions if let Some(workers) = self.brief => {
                let Ok([first, second]) = <[_; 2]>::try_from(workers) else {
                    bail!("`brief` takes two workers")
                };
                let workers = (first, second);
                let brief = backend.query(BriefResolver { workers })?.markdown;
                page.of_lines(json!({ "lines": Vec::from_iter(brief.lines()) }))
            }
            Kind::Collisions => page.of(backend.query(Collisions { filter })?),
            Kind::Duplicates => {
                page.of(backend.query(Duplicates { filter, ..Duplicates::default() })?)
            }
            Kind::Megafiles => page.of(backend.query(Megafiles { filter })?),
            Kind::Ossified => page.of(backend.query(Ossified { filter })?),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Freeze {
    /// The file.
    path: String,
    /// The reason, which everyone who tries to edit it is shown.
    why: Option<String>,
    /// The one worker who may edit it. The default is you.
    splitter: Option<String>,
    /// When it ends if the split has not landed. The default is `4h`.
    ttl: Option<String>,
    /// Lift your freeze instead.
    #[serde(default)]
    thaw: bool,
}

impl Tool for Freeze {
    const NAME: &'static str = "freeze";
    const DESCRIPTION: &'static str = "Keep everyone but one worker from editing a long file \
        while that worker divides it with `split`. Workers who have already edited it may go on. \
        The freeze ends when the split is merged, and those who waited get a notice in `inbox`.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Freeze { path, why, splitter, ttl, thaw } = self;
        if thaw {
            return whole(backend.send(Thaw { path, force: false })?);
        }
        let why = needed(why, "why")?;
        whole(backend.send(FreezeFile { path, why, splitter, ttl_ms: ttl_ms(ttl)? })?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Split {
    /// The file.
    path: String,
    /// The text of a plan that you have edited. Leave it out to have one made.
    plan: Option<String>,
    /// Carry the plan out.
    #[serde(default)]
    apply: bool,
    #[serde(flatten)]
    page: Page,
}

impl Tool for Split {
    const NAME: &'static str = "split";
    const DESCRIPTION: &'static str = "Divide a long file into modules. It gives the lines of a \
        plan, which you may edit and pass back. `apply` compiles the result, which can take \
        minutes, and changes nothing if that fails.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let plan = self.plan.map(|text| PlanFile { name: "plan".to_owned(), text });
        let request = PlanSplit { file: self.path, plan };
        if self.apply {
            let deadline = Deadline::after(CARGO_TIMEOUT);
            let Proposal { parts, checks, notes, .. } =
                crate::split::apply(backend, request, &deadline, CARGO_TIMEOUT, || Ok(()))?;
            let files = Vec::from_iter(parts.into_iter().map(|it| it.path));
            return self.page.of_lines(json!({ "files": files, "checks": checks, "notes": notes }));
        }
        let Proposal { plan, notes, .. } = backend.query(request)?.proposal;
        self.page.of_lines(json!({ "lines": Vec::from_iter(plan.lines()), "notes": notes }))
    }
}
