//! Asks every analyzer, and puts their answers together.

use keelson_coord::Outbox;
use keelson_index::{FileId, Summary};
use keelson_model::{
    Error, Finding, Location, Rule, Severity,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
    side_by_side,
};

use crate::{
    Context, Scope, Swarm, analyzer::Analyzer, breakage, collisions, decisions, files, freezes,
    guide, megafiles, ossified, out_of_scope, review, split_brain, tasks, waivers,
};

/// Each with the rules that it checks.
const ANALYZERS: &[(&dyn Analyzer, &[Rule])] = &[
    (
        &decisions::Decisions,
        &[
            Rule::StaleLink,
            Rule::DecisionConflict,
            Rule::UnsealedDecision,
            Rule::DroppedLink,
            Rule::LinkedEdit,
        ],
    ),
    (&breakage::Breakage, &[Rule::UnlicensedBreak, Rule::UpstreamBreak]),
    (&collisions::Collisions, &[Rule::Collision]),
    (&files::UnreadableFiles, &[Rule::InvalidFile, Rule::SkippedFile]),
    (&freezes::Freezes, &[Rule::FrozenFile]),
    (&guide::GuideBudget, &[Rule::GuideOverBudget]),
    (&out_of_scope::OutOfScope, &[Rule::OutOfScope]),
    (&review::Reviews, &[Rule::Review]),
    (&split_brain::SplitBrain, &[Rule::SplitBrain]),
    (&tasks::Tasks, &[Rule::RoleViolation, Rule::StalePremise, Rule::DecisionConflict]),
    (&megafiles::Megafiles, &[Rule::Megafile]),
    (&ossified::Ossified, &[Rule::Ossified]),
];

/// Comparing the API of so many takes far longer than starting a thread.
const MANY_LANDED_FILES: usize = 32;

fn analyzers() -> impl Iterator<Item = &'static dyn Analyzer> {
    ANALYZERS.iter().map(|&(analyzer, _)| analyzer)
}

pub fn tell(swarm: &Swarm<'_>) -> Outbox {
    let mut outbox = Outbox::default();
    for analyzer in analyzers() {
        analyzer.tell(swarm, &mut outbox);
    }
    outbox
}

/// It changes no answer. A check that follows it does not pay for what other workers have saved.
pub fn prepare(swarm: &Swarm<'_>) {
    analyzers().for_each(|it| it.prepare(swarm));
}

impl Context<'_> {
    /// The findings of every rule.
    pub fn check(&self) -> Vec<Finding> {
        self.check_for(Severity::Info)
    }

    /// Those of this severity or a higher one. It runs only the analyzers that can have any.
    pub(crate) fn check_for(&self, least: Severity) -> Vec<Finding> {
        let is_wanted = |&rule: &Rule| {
            self.view.config.severity(rule, rule.level()).is_some_and(|level| level <= least)
        };
        // A waiver can be called unused only once every analyzer has run.
        let needs_all = is_wanted(&Rule::BadWaiver) || least == Severity::Info;
        let wanted = ANALYZERS.iter().filter(|(_, rules)| needs_all || rules.iter().any(is_wanted));
        let slow = self.slow_rules();
        let (slow, rest): (Vec<_>, Vec<_>) =
            wanted.partition(|(_, rules)| rules.iter().any(|it| slow.contains(it)));
        let run = |analyzers: &[&(&dyn Analyzer, _)]| {
            let mut findings = Vec::new();
            for (analyzer, _) in analyzers {
                self.swarm.cancellation.unwind_if_cancelled();
                analyzer.check(self, &mut findings);
            }
            findings
        };
        let (mut findings, more) = match slow.is_empty() {
            true => (run(&rest), Vec::new()),
            false => side_by_side(|| run(&rest), Summary::STACK_BYTES, || run(&slow)),
        };
        findings.extend(more);
        findings.retain(|finding| !self.waives_finding(finding));
        if needs_all {
            findings.extend(waivers::check(self));
        }
        let mut findings = self.finish(findings);
        findings.retain(|finding| finding.severity <= least);
        findings
    }

    /// Their analyzers run beside the others.
    fn slow_rules(&self) -> &'static [Rule] {
        let is_far_behind = || {
            let base = self.base_if(|_| !self.view.change().files.is_empty());
            base.is_some_and(|it| it.theirs.files.len() >= MANY_LANDED_FILES)
        };
        match self.scope {
            // These wait for git.
            Scope::All => &[Rule::Megafile, Rule::Ossified],
            Scope::Working(_) if is_far_behind() => &[Rule::UpstreamBreak],
            Scope::Working(_) => &[],
        }
    }

    pub fn hover(&self, file: FileId, cursor: Cursor) -> Option<Hover> {
        let hovers = analyzers().filter_map(|it| it.hover(self, file, cursor));
        hovers.reduce(|all, next| Hover {
            markdown: format!("{}\n\n---\n\n{}", all.markdown, next.markdown),
            ..all
        })
    }

    pub fn completions(&self, file: FileId, cursor: Cursor) -> Vec<Completion> {
        analyzers().flat_map(|it| it.completions(self, file, cursor)).collect()
    }

    pub fn definitions(&self, file: FileId, cursor: Cursor) -> Vec<Location> {
        analyzers().flat_map(|it| it.definitions(self, file, cursor)).collect()
    }

    pub fn references(&self, file: FileId, cursor: Cursor) -> Vec<Location> {
        analyzers().flat_map(|it| it.references(self, file, cursor)).collect()
    }

    pub fn renamable(&self, file: FileId, cursor: Cursor) -> Option<Renamable> {
        analyzers().find_map(|it| it.renamable(self, file, cursor))
    }

    pub fn rename(&self, file: FileId, cursor: Cursor, new: &str) -> Result<Option<Rename>, Error> {
        analyzers().find_map(|it| it.rename(self, file, cursor, new)).transpose()
    }

    pub fn lenses(&self, file: FileId) -> Vec<CodeLens> {
        analyzers().flat_map(|it| it.lenses(self, file)).collect()
    }
}
