//! Finds the workers that requests name.

use keelson_coord::{claims::Claimant, tasks::Taker};
use keelson_model::{Error, WorkerId, one_line};
use keelson_records::nearest;

use crate::{analysis::Text, query::QueryContext};

const DEFAULT_TTL_MS: u64 = 30 * 60 * 1000;

/// The length of a claim or of a task's lease.
pub(super) fn ttl_ms(given: Option<u64>) -> Result<u64, Error> {
    match given {
        Some(0) => Err(Error::failed("`--ttl` must be more than zero, as in `--ttl 30m`")),
        given => Ok(given.unwrap_or(DEFAULT_TTL_MS)),
    }
}

pub(super) fn caller(query: &QueryContext, ttl_ms: u64) -> Taker {
    let worktree = query.worktree();
    let claimant = Claimant {
        worker: query.worker.clone(),
        checkout: worktree.checkout.id.clone(),
        follows_branch: query.worker == worktree.entry.default_name,
    };
    let head = worktree.checkout.head.map(|it| it.to_string());
    Taker { claimant, branch: worktree.checkout.branch.clone(), head, ttl_ms }
}

/// A name that nobody has is refused, since what was sent to it would be lost.
pub(super) fn other(query: &QueryContext, name: &str) -> Result<Taker, Error> {
    let worker = WorkerId::parse(name.trim())?;
    if worker == query.worker {
        return Err(Error::failed(format!("you are `{worker}`: name another worker")));
    }
    let presence = query.ledger().presences_of(&worker).max_by_key(|it| it.last_seen);
    query.read(Text::Saved, |cx| {
        let view = cx.swarm.view_of(&worker);
        let here = view.filter(|it| it.root.is_some()).map(|it| it.checkout);
        let Some(checkout) =
            here.or(presence.map(|it| &it.checkout)).or(view.map(|it| it.checkout))
        else {
            let known = cx.swarm.views.iter().flat_map(|view| view.workers.iter().copied());
            let hint = nearest(&worker, known).first().map(|it| format!("did you mean `{it}`? "));
            return Err(Error::failed(format!(
                "there is no worker `{}`: {}`keelson status` lists them",
                one_line(name),
                hint.unwrap_or_default()
            )));
        };
        let branch = view.and_then(|it| it.branch).or(presence.and_then(|it| it.branch.as_deref()));
        let follows_branch = branch == Some(&worker);
        Ok(Taker {
            claimant: Claimant {
                worker: worker.clone(),
                checkout: checkout.clone(),
                follows_branch,
            },
            branch: branch.map(str::to_owned),
            head: view.and_then(|it| it.head_commit).map(str::to_owned),
            ttl_ms: DEFAULT_TTL_MS,
        })
    })
}
