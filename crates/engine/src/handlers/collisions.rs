//! `collisions`, and the brief for whoever settles them.

use keelson_analyzers::{Context, Scope, View, collisions};
use keelson_model::{
    Error, Location,
    request::{BriefResolver, Collisions, MergeOutlook, ResolverBrief},
};

use crate::{
    analysis::Text,
    handler::{Policy, Query},
    query::QueryContext,
};

const MAX_COMMITS: usize = 20;

impl Query for Collisions {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<MergeOutlook, Error> {
        query.read(Text::Live, |cx| {
            let (findings, merge_order) = collisions::among_all(cx);
            Ok(MergeOutlook { findings: query.report(cx, findings, &self.filter)?, merge_order })
        })
    }
}

impl Query for BriefResolver {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<ResolverBrief, Error> {
        let (first, second) = &self.workers;
        let swarm = query.analysis.swarm(Text::Saved);
        let view = swarm.view_of(first);
        let view = view.ok_or_else(|| {
            Error::failed(format!("there is no worker `{first}`: see `keelson status`"))
        })?;
        let commits = |view: &View<'_>| {
            let repository = query.repository();
            let range = view.fork_commit.zip(view.head_commit);
            let range = range.and_then(|(fork, head)| fork.parse().ok().zip(head.parse().ok()));
            let commits = range
                .into_iter()
                .flat_map(|(fork, head)| repository.commits(fork, head, MAX_COMMITS));
            commits.filter_map(|commit| repository.commit_message(commit)).collect()
        };
        let text = |at: &Location| swarm.objects.text(&at.path, at.content?);
        let markdown = collisions::brief::write(
            &Context::of(&swarm, view, Scope::All),
            second,
            commits,
            text,
        )?;
        Ok(ResolverBrief { markdown, problems: Vec::new() })
    }
}
