//! What an analyzer can contribute.

use keelson_index::FileId;
use keelson_model::{
    Error, Finding, Location,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
};

use crate::{Context, Outbox, Swarm};

pub(crate) trait Analyzer: Sync {
    /// Adds at least the findings that the context's scope shows, at their default levels.
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>);

    /// Adds everything that the ledger should hold now. The swarm holds saved files only.
    fn tell(&self, _swarm: &Swarm<'_>, _outbox: &mut Outbox) {}

    /// Works out ahead of need what every worker's next check will ask of the others' changes.
    fn prepare(&self, _swarm: &Swarm<'_>) {}

    fn hover(&self, _cx: &Context<'_>, _file: FileId, _cursor: Cursor) -> Option<Hover> {
        None
    }

    fn completions(&self, _cx: &Context<'_>, _file: FileId, _cursor: Cursor) -> Vec<Completion> {
        Vec::new()
    }

    fn definitions(&self, _cx: &Context<'_>, _file: FileId, _cursor: Cursor) -> Vec<Location> {
        Vec::new()
    }

    fn references(&self, _cx: &Context<'_>, _file: FileId, _cursor: Cursor) -> Vec<Location> {
        Vec::new()
    }

    fn renamable(&self, _cx: &Context<'_>, _file: FileId, _cursor: Cursor) -> Option<Renamable> {
        None
    }

    fn rename(
        &self,
        _cx: &Context<'_>,
        _file: FileId,
        _cursor: Cursor,
        _new: &str,
    ) -> Option<Result<Rename, Error>> {
        None
    }

    fn lenses(&self, _cx: &Context<'_>, _file: FileId) -> Vec<CodeLens> {
        Vec::new()
    }
}
