//! `duplicates` and `similar`.

use keelson_analyzers::split_brain;
use keelson_model::{
    Error,
    request::{Duplicates, Findings, Matches, Similar},
};

use crate::{analysis::Text, handler::Query, query::QueryContext};

const DEFAULT_MATCHES: usize = 10;

impl Query for Duplicates {
    fn answer(self, query: &QueryContext) -> Result<Findings, Error> {
        query.read(Text::Live, |cx| {
            let mut findings = split_brain::find(cx, self.by, self.tests);
            if self.by.is_none() {
                findings.extend(split_brain::between_others(cx));
            }
            query.report(cx, cx.finish(findings), &self.filter)
        })
    }
}

impl Query for Similar {
    fn answer(self, query: &QueryContext) -> Result<Matches, Error> {
        if self.text.trim().is_empty() {
            return Err(Error::failed(
                "say what to look for, in words, as a signature or as a snippet",
            ));
        }
        let limit = self.limit.unwrap_or(DEFAULT_MATCHES);
        Ok(Matches {
            matches: query.read(Text::Live, |cx| split_brain::similar(cx, &self.text, limit)),
            problems: query.problems(),
        })
    }
}
