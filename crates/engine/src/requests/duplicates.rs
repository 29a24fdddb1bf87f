//! `duplicates` and `similar`.

use keelson_analyzers::split_brain;
use keelson_model::{
    Error,
    request::{Duplicates, Findings, Matches, Similar},
};

use super::Handler;
use crate::{session::Session, snapshot::Text};

const DEFAULT_MATCHES: usize = 10;

impl Handler for Duplicates {
    fn handle(self, session: &mut Session<'_>) -> Result<Findings, Error> {
        session.read(Text::Live, |cx| {
            let mut findings = split_brain::find(cx, self.by, self.tests);
            if self.by.is_none() {
                findings.extend(split_brain::between_others(cx));
            }
            session.report(cx, cx.finish(findings), &self.filter)
        })
    }
}

impl Handler for Similar {
    fn handle(self, session: &mut Session<'_>) -> Result<Matches, Error> {
        if self.text.trim().is_empty() {
            return Err(Error::failed(
                "say what to look for, in words, as a signature or as a snippet",
            ));
        }
        let limit = self.limit.unwrap_or(DEFAULT_MATCHES);
        Ok(Matches {
            matches: session.read(Text::Live, |cx| split_brain::similar(cx, &self.text, limit)),
        })
    }
}
