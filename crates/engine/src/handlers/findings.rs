//! `check` and `megafiles`.

use keelson_analyzers::{Scope, megafiles};
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{
    Error,
    request::{Check, Findings, Megafiles},
};

use crate::{analysis::Text, handler::Query, query::QueryContext};

impl Query for Check {
    fn answer(self, query: &QueryContext) -> Result<Findings, Error> {
        let text = if self.saved { Text::Saved } else { Text::Live };
        let scope = if self.changed { Scope::Working(&[]) } else { Scope::All };
        query.read_within(text, scope, |cx| query.report(cx, cx.check(), &self.filter))
    }
}

impl Query for Megafiles {
    fn answer(self, query: &QueryContext) -> Result<Findings, Error> {
        query.read(Text::Live, |cx| {
            let repository = query.repository();
            let lines_of = |id| {
                let bytes = repository.blob(id, MAX_FILE_BYTES).ok()?;
                Some(bytes.split_inclusive(|&byte| byte == b'\n').count())
            };
            let reply = query.report(cx, megafiles::ranked(cx, lines_of), &self.filter)?;
            Ok(Findings { history: Some(cx.history().depth), ..reply })
        })
    }
}
