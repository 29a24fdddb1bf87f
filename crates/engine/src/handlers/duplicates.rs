//! `duplicates` and `similar`.

use keelson_analyzers::split_brain::{self, Listing};
use keelson_model::{
    Error,
    request::{Duplicates, Findings, Matches, Similar},
};

use crate::{analysis::Text, handler::Query, query::QueryContext};

const DEFAULT_MATCHES: usize = 10;

impl Query for Duplicates {
    fn answer(self, query: &QueryContext) -> Result<Findings, Error> {
        query.read(Text::Live, |cx| {
            if let Some(by) = self.by {
                let mut findings = split_brain::by_container(cx, by, self.tests);
                findings.extend(cx.finish(split_brain::between_others(cx)));
                return query.report(cx, findings, &self.filter);
            }
            let Listing { mut reported, weak } = split_brain::list(cx, self.tests);
            reported.extend(split_brain::between_others(cx));
            let (mut reported, mut weak) = (cx.finish(reported), cx.finish(weak));
            if self.include_weak {
                reported.append(&mut weak);
            }
            query.narrow(cx, &mut weak, &self.filter)?;
            let reply = query.report(cx, reported, &self.filter)?;
            Ok(Findings { weak_left_out: Some(weak.len()), ..reply })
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
