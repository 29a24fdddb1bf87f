//! `keelson land`, which merges and gates in this process.

use std::process::ExitCode;

use anyhow::Result;
use keelson_engine::Requester;
use keelson_model::{
    LandingState, QueueEntry,
    request::{CancelLanding, Land, ListLandings},
};

use crate::{
    args::LandArgs,
    backend::Backend,
    output::{self, Output},
    render,
};

pub(crate) fn run(args: LandArgs, mut backend: Backend, output: Output) -> Result<ExitCode> {
    let LandArgs { branches, dry_run, no_wait, why, approve, list, cancel, work_queue } = args;
    if list || cancel {
        backend.start_no_server();
    }
    if list {
        return output.reply(
            backend.query(ListLandings { branches, wait: false })?,
            render::landings::queue,
        );
    }
    if cancel {
        return output.reply(backend.send(CancelLanding { branches })?, render::done);
    }
    let session = backend.landing(&|step| output::note(step))?;
    if let Some(base) = work_queue {
        return session.work_through_queue(&base).map(|()| ExitCode::SUCCESS);
    }
    let reply = session.land(&Land { branches, why, approve, dry_run }, !no_wait)?;
    let is_good = |entry: &QueueEntry| entry.state == LandingState::Landed || !entry.is_settled();
    let status = ExitCode::from(u8::from(!reply.landings.iter().all(is_good)));
    output.reply(reply, render::landings::outcomes).map(|_| status)
}
