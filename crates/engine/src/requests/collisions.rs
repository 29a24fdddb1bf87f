//! `collisions`, and the brief for whoever settles them.

use keelson_analyzers::{Scope, View, collisions};
use keelson_model::{
    Error, Location,
    request::{BriefResolver, Collisions, MergeOutlook, ResolverBrief},
};

use super::Handler;
use crate::{session::Session, snapshot::Text};

const MAX_COMMITS: usize = 20;

impl Handler for Collisions {
    const IS_ACTIVITY: bool = false;

    fn handle(self, session: &mut Session<'_>) -> Result<MergeOutlook, Error> {
        session.read(Text::Live, |cx| {
            let (findings, merge_order) = collisions::among_all(cx);
            Ok(MergeOutlook { findings: session.report(cx, findings, &self.filter)?, merge_order })
        })
    }
}

impl Handler for BriefResolver {
    const IS_ACTIVITY: bool = false;

    fn handle(self, session: &mut Session<'_>) -> Result<ResolverBrief, Error> {
        let (engine, (first, second)) = (&*session.engine, &self.workers);
        let swarm = engine.swarm(Text::Saved);
        let view = swarm.view_of(first);
        let view = view.ok_or_else(|| {
            Error::failed(format!("there is no worker `{first}`: see `keelson status`"))
        })?;
        let commits = |view: &View<'_>| {
            let repository = engine.world.repository();
            let range = view.fork_commit.zip(view.head_commit);
            let range = range.and_then(|(fork, head)| fork.parse().ok().zip(head.parse().ok()));
            let commits = range
                .into_iter()
                .flat_map(|(fork, head)| repository.commits(fork, head, MAX_COMMITS));
            commits.filter_map(|commit| repository.commit_message(commit)).collect()
        };
        let text = |at: &Location| engine.text_by_id(&at.path, at.content?);
        let markdown =
            collisions::brief::write(&swarm.context(view, Scope::All), second, commits, text)?;
        Ok(ResolverBrief { markdown })
    }
}
