//! `split`: the plan. It is carried out in the command's own process.

use keelson_analyzers::split::{self, Evidence};
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{
    Error, RelPath,
    request::{PlanSplit, SplitPlan},
};

use super::Handler;
use crate::{session::Session, snapshot::Text};

impl Handler for PlanSplit {
    fn handle(self, session: &mut Session<'_>) -> Result<SplitPlan, Error> {
        let path = session.path(&self.file)?;
        let text = session.read_file(&path)?;
        let text = text.ok_or_else(|| Error::failed(format!("there is no file `{path}`")))?;
        let read = |path: &RelPath, id| {
            let stored = || session.engine.world.repository().blob(id, MAX_FILE_BYTES).ok();
            session.engine.text_by_id(path, id).or_else(|| String::from_utf8(stored()?).ok())
        };
        let (subject, package) =
            session.read(Text::Saved, |cx| split::subject(cx, &path, text, read))?;
        let proposal = split::propose(&subject, &split::draft(&subject, &Evidence::default())?);
        Ok(SplitPlan { proposal, package, subject })
    }
}
