//! Asks every analyzer, and puts their answers together.

use keelson_coord::Outbox;
use keelson_index::FileId;
use keelson_model::{
    Error, Finding, Location,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
};

use crate::{
    Context, Swarm, analyzer::Analyzer, breakage, collisions, decisions, files, freezes, guide,
    megafiles, ossified, out_of_scope, split_brain, waivers,
};

const ANALYZERS: &[&dyn Analyzer] = &[
    &decisions::Decisions,
    &breakage::Breakage,
    &collisions::Collisions,
    &files::UnreadableFiles,
    &freezes::Freezes,
    &guide::GuideBudget,
    &megafiles::Megafiles,
    &ossified::Ossified,
    &out_of_scope::OutOfScope,
    &split_brain::SplitBrain,
];

pub fn tell(swarm: &Swarm<'_>) -> Outbox {
    let mut outbox = Outbox::default();
    for analyzer in ANALYZERS {
        analyzer.tell(swarm, &mut outbox);
    }
    outbox
}

impl Context<'_> {
    /// The findings of every rule.
    pub fn check(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for analyzer in ANALYZERS {
            self.swarm.cancellation.unwind_if_cancelled();
            analyzer.check(self, &mut findings);
        }
        findings.retain(|finding| !self.waives_finding(finding));
        findings.extend(waivers::check(self));
        self.finish(findings)
    }

    pub fn hover(&self, file: FileId, cursor: Cursor) -> Option<Hover> {
        let hovers = ANALYZERS.iter().filter_map(|it| it.hover(self, file, cursor));
        hovers.reduce(|all, next| Hover {
            markdown: format!("{}\n\n---\n\n{}", all.markdown, next.markdown),
            ..all
        })
    }

    pub fn completions(&self, file: FileId, cursor: Cursor) -> Vec<Completion> {
        ANALYZERS.iter().flat_map(|it| it.completions(self, file, cursor)).collect()
    }

    pub fn definitions(&self, file: FileId, cursor: Cursor) -> Vec<Location> {
        ANALYZERS.iter().flat_map(|it| it.definitions(self, file, cursor)).collect()
    }

    pub fn references(&self, file: FileId, cursor: Cursor) -> Vec<Location> {
        ANALYZERS.iter().flat_map(|it| it.references(self, file, cursor)).collect()
    }

    pub fn renamable(&self, file: FileId, cursor: Cursor) -> Option<Renamable> {
        ANALYZERS.iter().find_map(|it| it.renamable(self, file, cursor))
    }

    pub fn rename(&self, file: FileId, cursor: Cursor, new: &str) -> Result<Option<Rename>, Error> {
        ANALYZERS.iter().find_map(|it| it.rename(self, file, cursor, new)).transpose()
    }

    pub fn lenses(&self, file: FileId) -> Vec<CodeLens> {
        ANALYZERS.iter().flat_map(|it| it.lenses(self, file)).collect()
    }
}
