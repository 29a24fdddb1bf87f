//! What the commands for tasks, questions and messages send, and how their replies are printed.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result};
use keelson_engine::Requester;
use keelson_model::{ErrorCode, TaskId, TaskState, request::*};

use crate::{
    args::{AddArgs, TalkCommand, TaskCommand},
    backend::Backend,
    input::{milliseconds, words_or_input},
    output::{self, Output},
    render::{
        self,
        tasks::{TaskLog, changed},
    },
};

const SHOWN_LOG_BYTES: u64 = 8 << 10;

pub(crate) fn run(command: TaskCommand, mut backend: Backend, output: Output) -> Result<ExitCode> {
    use TaskCommand as C;

    let reply = match command {
        C::Add(args) => {
            return output.answer(backend.send(add_request(args)?)?, render::plans::added);
        }
        C::Import { file, parent, dry_run } => {
            let request = import_request(&backend.directory, &file)?;
            return output.answer(
                backend.send(ImportTasks { parent, dry_run, ..request })?,
                render::plans::imported,
            );
        }
        C::List { ready } => {
            let reply = backend.query(ListTasks { ready, under: None })?;
            return output.reply(reply, |it| render::plans::list(&it.tasks, ready));
        }
        C::Tree { id } => {
            let reply = backend.query(ListTasks { ready: false, under: id })?;
            return output.reply(reply, |it| render::plans::tree(&it.tasks));
        }
        C::Show { id } => {
            return output.reply(backend.query(ShowTask { id })?, render::tasks::detail);
        }
        C::Log { id } => return output.reply(log(&mut backend, id)?, render::tasks::log),
        C::Take { id, role, ttl, wait } => {
            let request = TakeTask { id, role, ttl_ms: ttl.map(milliseconds) };
            return output.reply(take(&mut backend, request, wait)?, render::tasks::detail);
        }
        C::Done { id, note, no_change, why, transcript, no_wait } => {
            let (no_change, why) = if no_change { (why, None) } else { (None, why) };
            let request = FinishTask { id, note, no_change, why, transcript };
            let (reply, is_left_to_run) =
                finish(&mut backend, &request, !no_wait, &|step| output::note(step))?;
            let is_back = matches!(reply.task.state, TaskState::Running | TaskState::Blocked);
            let status = ExitCode::from(u8::from(is_back && !is_left_to_run));
            return output.reply(reply, changed).map(|_| status);
        }
        C::Fail { id, why } => backend.send(FailTask { id, why }),
        C::Propose { title, brief } => backend.send(ProposeTask { title, brief }),
        C::Hand { id, to, note } => backend.send(HandTask { id, to, note }),
        C::Tell { id, text } => backend.send(TellTask { id, text: words_or_input(&text)? }),
        C::Redirect { id, text } => {
            backend.send(RedirectTask { id, text: words_or_input(&text)?, seen: None })
        }
        C::Retry { id } => backend.send(RetryTask { id, seen: None }),
        C::Cancel { id, why } => backend.send(CancelTask { id, why, seen: None }),
        C::Pick { id } => backend.send(PickRival { id, seen: None }),
    };
    output.reply(reply?, changed)
}

pub(crate) fn talk(command: TalkCommand, mut backend: Backend, output: Output) -> Result<ExitCode> {
    let reply = match command {
        TalkCommand::Tell { to, text } => {
            return output
                .reply(backend.send(Tell { to, text: words_or_input(&text)? })?, render::done);
        }
        TalkCommand::Questions => {
            return output.reply(backend.query(ListQuestions {})?, render::tasks::questions);
        }
        TalkCommand::Ask { text, options } => {
            backend.send(Ask { text: words_or_input(&text)?, options })
        }
        TalkCommand::Answer { id, text, keep } => {
            backend.send(Answer { id, text: words_or_input(&text)?, keep })
        }
    };
    output.reply(reply?, |it| it.message.clone())
}

pub(crate) fn log(backend: &mut Backend, id: Option<TaskId>) -> Result<TaskLog> {
    let mut detail = backend.query(ShowTask { id })?;
    detail.agent_log = backend.query(FindLog { id: detail.task.id })?.path;
    let end = |path| {
        let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(SHOWN_LOG_BYTES)))
            .ok()?;
        file.read_to_end(&mut bytes).ok().map(|_| String::from_utf8_lossy(&bytes).into_owned())
    };
    Ok(TaskLog { agent_output: detail.agent_log.as_ref().and_then(end), detail })
}

/// Waiting and taking go apart, so that no task is taken for a caller who has gone.
pub(crate) fn take(backend: &mut Backend, request: TakeTask, waits: bool) -> Result<TaskDetail> {
    backend.watch = waits;
    let mut is_last_try = !waits;
    loop {
        match backend.send(request.clone()) {
            Err(error) if error.code == ErrorCode::NoTask && !is_last_try => {
                is_last_try = !backend.query(AwaitTask { role: request.role })?.is_worth_waiting;
            }
            outcome => return Ok(outcome?),
        }
    }
}

/// The task's own commands run in this process, as the landing queue's do. Also returns whether
/// they are left to the run that started the caller.
pub(crate) fn finish(
    backend: &mut Backend,
    request: &FinishTask,
    waits: bool,
    announce: &(dyn Fn(&str) + Sync),
) -> Result<(ChangedTask, bool)> {
    let checked = backend.query(CheckTask { id: request.id })?;
    if checked.is_supervised {
        let FinishTask { id, note, no_change, why, .. } = request.clone();
        return Ok((backend.send(DeclareDone { id, note, no_change, why })?, true));
    }
    Ok((backend.landing(announce)?.hand_in(&checked, request, waits)?, false))
}

/// It reads no more than enough for a plan that is too large to be refused.
pub(crate) fn import_request(directory: &Path, file: &Path) -> Result<ImportTasks> {
    let read = || {
        let input: Box<dyn Read> = match file == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(directory.join(file))?),
        };
        io::read_to_string(input.take(MAX_PLAN_BYTES as u64 + 1))
    };
    let name = if file == Path::new("-") { "plan".to_owned() } else { file.display().to_string() };
    let text = read().with_context(|| format!("cannot read {name}"))?;
    Ok(ImportTasks { text, name, ..ImportTasks::default() })
}

fn add_request(args: AddArgs) -> Result<AddTask> {
    let AddArgs {
        title,
        brief,
        role,
        parent,
        after,
        scope,
        accept,
        relies_on,
        decides,
        rivals,
        budget,
    } = args;
    let brief = words_or_input(brief.as_slice())?;
    Ok(AddTask {
        title,
        brief,
        role,
        parent,
        after,
        scope,
        accept,
        relies_on,
        decides,
        rivals,
        budget_usd: budget,
    })
}
