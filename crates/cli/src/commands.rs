//! What each command sends, and how its reply is printed.

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, ensure};
use clap::CommandFactory;
use keelson_engine::Requester;
use keelson_lsp::{RelayOptions, ServeOptions};
use keelson_model::{Depth, Severity, request::*};
use serde::Serialize;

use crate::{
    args::{
        Args, BreakCommand, Command, DecisionCommand, Format, Global, HookCommand, MergeCommand,
        ReviewArgs, Selection,
    },
    backend::{self, Backend},
    demo, git_hook,
    input::{milliseconds, words_or_input},
    output::{self, Output},
    render::{self, report::Extent},
};

const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(15 * 60);

pub(crate) fn run(command: Command, global: &Global, output: Output) -> Result<ExitCode> {
    use Command as C;

    let lists_findings = matches!(
        command,
        C::Merge(MergeCommand::Collisions { .. })
            | C::Check(_)
            | C::Review(ReviewArgs { command: None, .. })
            | C::Duplicates { .. }
            | C::Megafiles(_)
            | C::Impact(_)
            | C::Ossified(_)
    );
    ensure!(
        lists_findings || matches!(output.format, Format::Human | Format::Json),
        "this command lists no findings, so it takes only `--format human` or `--format json`"
    );
    crate::review::require_allowed(&command)?;
    let global =
        &Global { no_server: global.no_server || crate::review::is_in_lens(), ..global.clone() };
    let backend = || Backend::new(global);
    let list = |selection: &Selection, reply: Findings, noun: &str| {
        print_findings(output, selection, &reply, noun).map(|()| ExitCode::SUCCESS)
    };
    match command {
        C::Check(args) => {
            let filter = filter(&args.selection, output);
            let reply = match &args.base {
                Some(base) => backend()?.check_base(base, &filter)?,
                None => backend()?.query(Check { changed: args.changed, saved: true, filter })?,
            };
            // The most severe come first, so a limit hides no reason to fail.
            let fails = reply.findings.iter().any(|it| args.fails_on(it.severity))
                || !reply.problems.is_empty() && args.fails_on(Severity::Warning);
            list(&args.selection, reply, "finding")?;
            Ok(ExitCode::from(u8::from(fails)))
        }
        C::Duplicates { by, tests, include_weak, selection } => {
            let (by, filter) = (by.map(Into::into), filter(&selection, output));
            let reply = backend()?.query(Duplicates { by, tests, include_weak, filter })?;
            list(&selection, reply, "duplicate")
        }
        C::Megafiles(selection) => {
            let reply = backend()?.query(Megafiles { filter: filter(&selection, output) })?;
            list(&selection, reply, "megafile")
        }
        C::Ossified(selection) => {
            let reply = backend()?.query(Ossified { filter: filter(&selection, output) })?;
            list(&selection, reply, "ossified module")
        }
        C::Report { html } => output.reply(crate::html::write(backend()?, &html)?, render::done),
        C::Impact(selection) => {
            let reply = backend()?.query(Impact { filter: filter(&selection, output) })?;
            list(&selection, reply, "API change")
        }
        C::Similar { text, limit } => {
            let text = words_or_input(&text)?;
            output.answer(backend()?.query(Similar { text, limit })?, render::matches)
        }
        C::Compare { first, second, tests, limit } => {
            let limit = limit.map(Into::into);
            output.answer(
                backend()?.query(Compare { first, second, tests, limit })?,
                render::pairs::all,
            )
        }
        C::Agent(command) => crate::agents::run(command, global, output),
        C::Split(args) => crate::split::run(args, backend()?, output),
        C::Init => output.reply(backend()?.send(Init {})?, render::done),
        C::Status { watch: true } => crate::watch::run(backend()?, output.format),
        C::Status { watch: false } => {
            let mut backend = backend()?;
            backend.start_no_server();
            output.reply(backend.query(Status {})?, render::swarm::status)
        }
        C::Claim { patterns, ttl, borrower } => {
            let request = ClaimPaths { patterns, ttl_ms: ttl.map(milliseconds), borrower };
            output.reply(backend()?.send(request)?, render::swarm::claimed)
        }
        C::Task(command) => crate::tasks::run(command, backend()?, output),
        C::Talk(command) => crate::tasks::talk(command, backend()?, output),
        C::Release { patterns } => {
            output.reply(backend()?.send(Release { patterns })?, render::done)
        }
        C::Owners { path } => {
            output.reply(backend()?.query(Owners { path })?, render::swarm::ownership)
        }
        C::Compete { group, leave: _ } => {
            output.reply(backend()?.send(Compete { group })?, render::done)
        }
        C::Inbox { wait, ack } => output
            .answer(crate::inbox::read(&mut backend()?, wait, None, ack)?, render::swarm::notices),
        C::Ledger(command) => output.reply(crate::ledger::run(command, &backend()?)?, render::done),
        C::Merge(command) => merges(command, backend()?, output),
        C::Review(args) => crate::review::run(args, global, output),
        C::Run(args) => crate::run::run(args, backend()?, output),
        C::Dashboard { port, new_token } => crate::dashboard::serve(backend()?, port, new_token),
        C::Queues => {
            let mut backend = backend()?;
            backend.start_no_server();
            output.reply(backend.query(Queues {})?, render::board::queues)
        }
        C::Cost { by } => crate::spending::cost(by, backend()?, output),
        C::Usage(command) => crate::spending::add_usage(command, global, output),
        C::Land(args) => crate::land::run(args, backend()?, output),
        C::MergeFile(args) => {
            let directory = global.directory.clone().unwrap_or_else(|| ".".into());
            crate::merge_file::run(&args, &directory, output)
        }
        C::Decision(command) => decision(command, backend()?, output),
        C::Break(command) => breakage(command, backend()?, output),
        C::Cargo { args } => {
            let mut backend = backend()?;
            let directory = backend.directory.clone();
            Ok(keelson_engine::cargo(&mut backend, &directory, &args)?.into())
        }
        C::Lsp { stdio: _ } => keelson_lsp::relay(RelayOptions {
            caller: backend::caller(global)?,
            serve: (!global.no_server).then_some(backend::serve_command),
        }),
        C::Serve { idle_timeout, detached } => {
            let options = ServeOptions {
                state_dir: keelson_exec::state_dir()?,
                idle_timeout: idle_timeout.or(detached.then_some(DEFAULT_IDLE_TIMEOUT)),
                is_detached: detached,
                release_memory: crate::allocator::release,
            };
            keelson_lsp::serve(backend()?.repository, options).map(|()| ExitCode::SUCCESS)
        }
        C::Stop => stop(&backend()?, output),
        C::Explain { name } => crate::explain::run(name.as_deref(), output),
        C::Demo => demo::run(output).map(|()| ExitCode::SUCCESS),
        C::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "keelson", &mut script);
            let script = Script { script: String::from_utf8(script)? };
            output.reply(script, |it| it.script.clone())
        }
    }
}

#[derive(Serialize)]
struct Script {
    script: String,
}

fn filter(selection: &Selection, output: Output) -> Filter {
    let is_human = output.format == Format::Human;
    Filter {
        package: selection.package.clone(),
        path: selection.path.clone(),
        owner: selection.owner.clone(),
        // A report's summary counts what it leaves out, so it needs them all.
        limit: selection.limit.filter(|_| !is_human).map(Into::into),
        excerpts: if is_human { Extent::of(selection).excerpts() } else { 0 },
    }
}

fn print_findings(
    output: Output,
    selection: &Selection,
    reply: &Findings,
    noun: &str,
) -> Result<()> {
    reply.history.and_then(Depth::caveat).into_iter().for_each(output::note);
    let Findings { findings, problems, .. } = reply;
    match output.format {
        Format::Human => {
            let report = render::report::report(reply, noun, Extent::of(selection));
            return output::print(&render::with_problems(&report, problems));
        }
        Format::Json => output::print_json(reply)?,
        Format::Sarif => output::print(&format!("{:#}", render::sarif::log(findings, problems)))?,
        Format::Github => output::print(&render::github::annotations(findings, problems))?,
    }
    // A program reads the output, and a person the log.
    problems.iter().for_each(output::note);
    Ok(())
}

fn decision(command: DecisionCommand, mut backend: Backend, output: Output) -> Result<ExitCode> {
    use DecisionCommand as C;

    let done = match command {
        C::New { id, title, decides } => backend.send(NewDecision { id, title, decides }),
        C::Seal { id } => backend.send(SealDecision { id }),
        C::Revise { id, why, gradual, editorial: _ } => {
            backend.send(ReviseDecision { id, why, gradual })
        }
        C::Enforce { id } => backend.send(EnforceDecision { id }),
        C::Supersede { old, by, why } => backend.send(Supersede { old, by, why }),
        C::Ack { id, paths, dry_run } => backend.send(AckDecision { id, paths, dry_run }),
        C::Diff { id } => {
            return output.reply(backend.query(DiffDecision { id })?, render::decisions::diff);
        }
        C::List => return output.answer(backend.query(ListDecisions {})?, render::decisions::list),
        C::Show { id } => {
            return output.answer(backend.query(ShowDecision { id })?, render::decisions::detail);
        }
    };
    output.reply(done?, render::done)
}

fn breakage(command: BreakCommand, mut backend: Backend, output: Output) -> Result<ExitCode> {
    match command {
        BreakCommand::Declare { id, why, migrate, items } => {
            output.reply(backend.send(DeclareBreak { id, why, migrate, items })?, render::done)
        }
        BreakCommand::List => output.answer(backend.query(ListBreaks {})?, render::breaks::list),
        BreakCommand::Verify { id, timeout } => {
            let deadline = keelson_exec::Deadline::after(timeout);
            let verification =
                keelson_engine::verify(&mut backend, &id, &deadline, |wait| output::note(wait))?;
            let status = ExitCode::from(u8::from(!verification.passed));
            output
                .reply(verification, |it| render::with_problems(&it.to_string(), &it.problems))
                .map(|_| status)
        }
        BreakCommand::Close { id, force } => {
            output.reply(backend.send(CloseBreak { id, force })?, render::done)
        }
    }
}

fn merges(command: MergeCommand, mut backend: Backend, output: Output) -> Result<ExitCode> {
    let done = match command {
        MergeCommand::Collisions { brief, selection } => {
            if let [first, second] = &brief[..] {
                let brief =
                    backend.query(BriefResolver { workers: (first.clone(), second.clone()) })?;
                return output.answer(brief, |it| it.markdown.clone());
            }
            let outlook = backend.query(Collisions { filter: filter(&selection, output) })?;
            match output.format {
                Format::Json => output::print_json(&outlook)?,
                _ => print_findings(output, &selection, &outlook.findings, "collision")?,
            }
            if output.format == Format::Human {
                output::print(&render::swarm::merge_order(&outlook.merge_order))?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        MergeCommand::Freeze { file, why, splitter, ttl } => {
            backend.send(FreezeFile { path: file, why, splitter, ttl_ms: ttl.map(milliseconds) })?
        }
        MergeCommand::Thaw { file, force } => backend.send(Thaw { path: file, force })?,
        MergeCommand::Hook(HookCommand::Install { undo }) => git_hook::install(&backend, undo)?,
        MergeCommand::Hook(
            HookCommand::ClaudeCode
            | HookCommand::Cursor
            | HookCommand::Codex
            | HookCommand::Gemini
            | HookCommand::Opencode,
        ) => {
            unreachable!("`main` answers these, before anything can fail")
        }
        MergeCommand::Hook(HookCommand::PreCommit) => {
            // A server started here would inherit the variables that git sets for its hooks.
            backend.start_no_server();
            match git_hook::staged(&backend.directory)? {
                staged if staged.is_empty() => Done::default(),
                staged => backend.query(GuardCommit { staged })?,
            }
        }
    };
    output.reply(done, render::done)
}

fn stop(backend: &Backend, output: Output) -> Result<ExitCode> {
    #[derive(Serialize)]
    struct Stopped {
        /// The server's process, if one was running.
        stopped: Option<u32>,
    }
    let stopped = keelson_lsp::stop(&backend.repository)?;
    output.reply(Stopped { stopped }, |it| match it.stopped {
        Some(pid) => format!("Stopped the server, process {pid}."),
        None => "No server is running.".to_owned(),
    })
}
