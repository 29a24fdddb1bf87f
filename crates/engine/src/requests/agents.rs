//! `brief`, `guide`, and what agents' hooks ask before and after an edit.

use keelson_analyzers::{Scope, briefing, freezes, guide};
use keelson_model::{
    Error, ErrorCode, FileChange, Freeze,
    request::{AddNote, Brief, Briefing, Done, GuardEdit, Guide, ListNotes, News, Tidings},
};
use keelson_records::shell_command;

use super::Handler;
use crate::{session::Session, snapshot::Text};

impl Handler for Brief {
    // The mistake is one of the findings, so an agent that makes it hears of it.
    const TOLERATES_BAD_CONFIG: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Briefing, Error> {
        session.require_ledger()?;
        Ok(session.read_within(Text::Saved, Scope::Working(&[]), briefing::brief))
    }
}

impl Handler for News {
    const TOLERATES_BAD_CONFIG: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Tidings, Error> {
        Ok(session.read_within(Text::Saved, Scope::Working(&[]), |cx| briefing::news(cx, &self)))
    }
}

impl Handler for GuardEdit {
    const TOLERATES_BAD_CONFIG: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        let paths: Vec<_> = self.paths.iter().filter_map(|it| session.path(it).ok()).collect();
        let (state, now) = (session.engine.state.clone(), session.engine.now);
        let bars = |freeze: &&Freeze| {
            paths.contains(&freeze.path)
                && session.read_within(Text::Saved, Scope::Working(&paths), |cx| {
                    freezes::bars_edit(cx, freeze)
                })
        };
        let Some(freeze) = state.live_freezes(now).find(bars) else { return Ok(Done::default()) };
        let worker = session.read(Text::Saved, |cx| cx.view.name().to_owned());
        session.engine.amend_ledger(|state, _, _| {
            if let Some(stored) = state.freezes.get_mut(freeze.path.as_str()) {
                stored.waiting.insert(worker.clone());
            }
        });
        Err(Error::new(
            ErrorCode::FileFrozen,
            format!(
                "{}\nPut the code in another file, or do other work until a notice says that the freeze \
             has ended. If `{}` has stopped, run `{}`.",
                freezes::refusal(freeze).0,
                freeze.splitter,
                shell_command("keelson thaw", &[&freeze.path], "--force")
            ),
        ))
    }
}

impl Handler for AddNote {
    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        let writer = session.writer()?;
        let note = session.read(Text::Saved, |cx| guide::draft(cx, &self.text))?;
        let (path, after) = (note.path.clone(), format!("{}\n", note.text));
        session.write(&writer, &[FileChange { path, before: None, after }])?;
        let message = format!("Wrote {}. Commit it with your change.", note.path);
        Ok(Done { message, files: vec![note.path] })
    }
}

impl Handler for ListNotes {
    fn handle(self, session: &mut Session<'_>) -> Result<Guide, Error> {
        Ok(session.read(Text::Saved, |cx| Guide {
            notes: guide::notes(cx),
            max_lines: cx.view.config.guide.max_lines,
        }))
    }
}
