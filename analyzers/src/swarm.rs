//! Everything that the analyzers know, at one moment.

use std::sync::Arc;

use keelson_index::{File, Tree};
use keelson_model::{Freeze, LedgerState, Timestamp};

use crate::{Context, Scope, View, history::History, ownership::Owners, split_brain::TwinIndex};

pub struct Swarm<'a> {
    /// At least one for each worktree, the main one first. A worktree has several where several
    /// editors hold unsaved text in it.
    pub views: Vec<View<'a>>,
    /// The commits that open break records were measured from, where git still has them.
    pub record_bases: Vec<(&'a str, Tree<'a>)>,
    pub ledger: &'a LedgerState,
    pub now: Timestamp,
    pub owners: Owners,
    pub twins: &'a TwinIndex,
    /// A file's normalised text. It may be slow: it serves questions and edits, never checks.
    pub text_of: TextOf<'a>,
    /// It is slow the first time, so nothing in a narrow scope may ask for it.
    pub history_of: HistoryOf<'a>,
    /// Whether a commit of the base may be older than a freeze, which another clone then made.
    pub predates: Predates<'a>,
}

type Predates<'a> = Box<dyn Fn(&str, &Freeze) -> bool + 'a>;

type HistoryOf<'a> = Box<dyn Fn(&View<'_>) -> Arc<History> + 'a>;

type TextOf<'a> = Box<dyn Fn(&File) -> Option<String> + 'a>;

impl<'a> Swarm<'a> {
    /// The views that count for other workers.
    pub fn live_views(&self) -> impl Iterator<Item = &View<'a>> {
        self.views.iter().filter(|view| !view.is_idle)
    }

    pub fn view_of(&self, worker: &str) -> Option<&View<'a>> {
        self.views.iter().find(|view| view.workers.contains(&worker) || view.branch == Some(worker))
    }

    pub fn tree_of(&self, commit: &str) -> Option<Tree<'a>> {
        self.record_bases.iter().find(|&&(it, _)| it == commit).map(|&(_, tree)| tree)
    }

    /// Whether they try one task in rival ways, so that nothing is reported between them.
    pub fn are_rivals(&self, a: &View<'_>, b: &View<'_>) -> bool {
        a.workers.iter().any(|a| b.workers.iter().any(|b| self.ledger.are_rivals(a, b)))
    }

    /// The swarm as the worker who names `view` sees it.
    pub fn context(&'a self, view: &'a View<'a>, scope: Scope<'a>) -> Context<'a> {
        Context::new(self, view, view.name(), scope)
    }
}
