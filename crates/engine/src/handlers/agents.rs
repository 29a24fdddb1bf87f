//! `brief`, `guide`, and what agents' hooks ask before and after an edit.

use keelson_analyzers::{Scope, briefing, edit_guard, guide, tasks};
use keelson_coord::freezes;
use keelson_model::{
    Error, ErrorCode, FileChange, Freeze, WorkerId,
    request::{AddNote, Brief, Briefing, Done, GuardEdit, Guide, ListNotes, News, NewsReply},
};
use keelson_records::shell_command;

use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
    query::QueryContext,
};

impl Query for Brief {
    const POLICY: Policy = Policy::WORK.tolerating_bad_config();

    fn answer(self, query: &QueryContext) -> Result<Briefing, Error> {
        query.require_ledger()?;
        Ok(query.read_within(Text::Saved, Scope::Working(&[]), briefing::brief))
    }
}

impl Query for News {
    const POLICY: Policy = Policy::HOOK;

    /// An agent that is about to stop has no next hook.
    fn policy(&self) -> Policy {
        Policy { is_prompt: !self.errors, ..Self::POLICY }
    }

    fn answer(self, query: &QueryContext) -> Result<NewsReply, Error> {
        Ok(query.read_within(Text::Saved, Scope::Working(&[]), |cx| briefing::news(cx, &self)))
    }
}

impl Command for GuardEdit {
    const POLICY: Policy = Policy::HOOK;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let paths: Vec<_> = self.paths.iter().filter_map(|it| command.path(it).ok()).collect();
        command.read_within(Text::Saved, Scope::Working(&paths), |cx| {
            tasks::refuse_edit(cx, &paths)
        })?;
        let (state, now) = (command.analysis.ledger.state.clone(), command.now());
        let bars = |freeze: &&Freeze| {
            paths.contains(&freeze.path)
                && command.read_within(Text::Saved, Scope::Working(&paths), |cx| {
                    edit_guard::bars_edit(cx, freeze)
                })
        };
        let Some(freeze) = state.live_freezes(now).find(bars) else {
            return Ok(command.ledger_problem().map(Done::saying).unwrap_or_default());
        };
        let worker = command.read(Text::Saved, |cx| WorkerId::from(cx.view.name()));
        let path = freeze.path.clone();
        let until = if command.amend(move |state, _| freezes::note_waiting(state, &path, &worker)) {
            "until `keelson inbox` says that the freeze has ended"
        } else {
            "and try again later: the ledger cannot be written now, so no notice may come"
        };
        Err(Error::new(
            ErrorCode::FileFrozen,
            format!(
                "{}\nPut the code in another file, or do other work {until}. Only if `{}` has \
                 stopped work, run `{}`.",
                freezes::describe(freeze),
                freeze.splitter,
                shell_command("keelson thaw", &[&freeze.path], "--force")
            ),
        ))
    }
}

impl Command for AddNote {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let writer = command.writer()?;
        let note = command.read(Text::Saved, |cx| guide::draft(cx, &self.text))?;
        let (path, after) = (note.path.clone(), format!("{}\n", note.text));
        command.write(&writer, &[FileChange { path, before: None, after }])?;
        let message = format!("Wrote {}. Commit it with your change.", note.path);
        Ok(Done { message, files: vec![note.path] })
    }
}

impl Query for ListNotes {
    fn answer(self, query: &QueryContext) -> Result<Guide, Error> {
        Ok(query.read(Text::Saved, |cx| Guide {
            notes: guide::notes(cx),
            max_lines: cx.view.config.guide.max_lines,
        }))
    }
}
