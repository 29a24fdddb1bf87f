//! `split`: the plan. It is carried out in the command's own process.

use keelson_analyzers::{
    Objects,
    split::{self, Evidence},
};
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{
    Error, RelPath,
    request::{PlanSplit, SplitPlan, SplitSubject},
};

use crate::{analysis::Text, handler::Query, query::QueryContext};

impl Query for PlanSplit {
    fn answer(self, query: &QueryContext) -> Result<SplitPlan, Error> {
        let path = query.path(&self.file)?;
        let text = query.read_file(&path)?;
        let text = text.ok_or_else(|| Error::failed(format!("there is no file `{path}`")))?;
        let read = |path: &RelPath, id| {
            let stored = || query.repository().blob(id, MAX_FILE_BYTES).ok();
            query.analysis.snapshot.text(path, id).or_else(|| String::from_utf8(stored()?).ok())
        };
        let (subject, package) =
            query.read(Text::Saved, |cx| split::subject(cx, &path, text, read))?;
        let subject = SplitSubject { plan: self.plan, ..subject };
        let proposal = split::propose(&subject, &split::draft(&subject, &Evidence::default())?);
        Ok(SplitPlan { proposal, package, subject })
    }
}
