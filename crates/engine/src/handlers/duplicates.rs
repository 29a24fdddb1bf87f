//! `duplicates`, `similar` and `compare`.

use keelson_analyzers::split_brain::{self, Listing};
use keelson_model::{
    Error,
    request::{Compare, Duplicates, Findings, Matches, Pairs, Similar},
};

use crate::{analysis::Text, handler::Query, query::QueryContext};

const DEFAULT_MATCHES: usize = 10;
const DEFAULT_PAIRS: usize = 3;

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
            problems: Vec::new(),
        })
    }
}

impl Query for Compare {
    fn answer(self, query: &QueryContext) -> Result<Pairs, Error> {
        let line = |place: &str| {
            // Findings print a column too.
            let parts = without_number(place).map(|it| without_number(it.0).unwrap_or(it));
            let (path, line) = parts.ok_or_else(|| {
                Error::failed(format!("`{place}` names no line: write it as `src/lib.rs:12`"))
            })?;
            Ok::<_, Error>((query.path(path)?, line))
        };
        let (first, second) = (line(&self.first)?, self.second.as_deref().map(line).transpose()?);
        let mut pairs = query
            .read(Text::Live, |cx| split_brain::compare(cx, &first, second.as_ref(), self.tests))?;
        pairs.truncate(self.limit.unwrap_or(DEFAULT_PAIRS));
        Ok(Pairs { pairs, problems: Vec::new() })
    }
}

fn without_number(place: &str) -> Option<(&str, u32)> {
    let (rest, number) = place.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}
