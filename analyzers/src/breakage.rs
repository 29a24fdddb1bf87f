//! Intentional breakage: who is broken by an API change, and whether its author has said why.

mod author;
mod compiler;
pub(crate) mod landing;
mod migrator;
mod obstacles;
mod places;
mod records;
mod site_survey;
mod upstream;
mod uses;
mod wording;

use keelson_index::FileId;
use keelson_model::{Finding, editor::CodeLens};

pub use self::{
    author::{idle_users, impact, new_record},
    compiler::{CompileError, explain},
    records::{Break, breaks},
    site_survey::{SiteSurvey, survey_sites},
};
use crate::{Context, Outbox, Swarm, analyzer::Analyzer};

pub(crate) use self::{
    obstacles::obstacles,
    upstream::{declared, due},
};

pub(crate) struct Breakage;

impl Analyzer for Breakage {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let breaks = breaks(cx.swarm, Some(cx.view));
        findings.extend(author::unlicensed(cx, &breaks));
        findings.extend(upstream::undeclared(cx, &breaks));
        findings.extend(breaks.iter().flat_map(|it| upstream::declared(cx, it)));
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        for declared in &breaks(swarm, None) {
            survey_sites(swarm, declared).tell(outbox);
        }
    }

    fn prepare(&self, swarm: &Swarm<'_>) {
        for view in swarm.live_views().filter(|it| !it.own_change().files.is_empty()) {
            view.tree.breaks_since(view.start());
        }
    }

    fn lenses(&self, cx: &Context<'_>, file: FileId) -> Vec<CodeLens> {
        author::lenses(cx, file)
    }
}
