//! `status`: who is at work, and what is not working.

use keelson_analyzers::View;
use keelson_coord::tasks;
use keelson_model::{
    Error,
    request::{ServerStatus, Status, SwarmStatus, WorkerStatus},
};

use crate::{
    analysis::Text,
    handler::{Policy, Query},
    query::QueryContext,
};

const NOTICES_BEHIND: &str =
    "the latest changes are still being analysed, so some notices may be missing";

impl Query for Status {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<SwarmStatus, Error> {
        let (state, now) = (query.ledger(), query.now());
        let describe = |view: &View<'_>, worker: &str| WorkerStatus {
            name: worker.to_owned(),
            path: view.root.map(|root| root.to_path_buf()),
            branch: view.branch.map(str::to_owned),
            changed_files: view.change().files.len(),
            notices: state.open_notices(worker).count(),
            group: state.rivals.get(worker).map(|group| group.0.to_string()),
            idle: view.is_idle,
            task: tasks::held_by(state, worker).next().map(|row| (&row.task).into()),
        };
        Ok(query.read(Text::Saved, |cx| SwarmStatus {
            server: ServerStatus { pid: query.setup.is_server.then(std::process::id) },
            now,
            base: cx.view.base.map(|base| base.branch.to_owned()),
            ledger: query.analysis.ledger.address.clone(),
            workers: (cx.swarm.views.iter())
                .flat_map(|view| view.workers.iter().map(|worker| describe(view, worker)))
                .collect(),
            claims: state.live_claims(now).cloned().collect(),
            freezes: state.live_freezes(now).map(Into::into).collect(),
            problems: problems(query),
        }))
    }
}

fn problems(query: &QueryContext) -> Vec<String> {
    let (ledger, saved) = (&query.analysis.ledger, query.saved());
    let error = ledger.error.clone().or(query.setup.write_error.clone());
    let error = error.or(query.may_write_ledger().err()).map(|it| it.message);
    let behind = query.setup.are_notices_behind.then(|| NOTICES_BEHIND.to_owned());
    let of_files = query.unread().into_iter().chain(saved.troubles.unwatched.clone());
    error.or(ledger.warning.clone()).into_iter().chain(behind).chain(of_files).collect()
}
