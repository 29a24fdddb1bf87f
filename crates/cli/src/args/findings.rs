//! Arguments of the commands that list findings.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};
use keelson_model::{Severity, request::Grouping};

#[derive(Args)]
pub(crate) struct CheckArgs {
    /// Only what you introduced or must act on
    #[arg(long)]
    pub(crate) changed: bool,
    /// Only what this branch introduces since REF and breaks in other open branches, with no
    /// server or ledger
    #[arg(long, value_name = "REF")]
    pub(crate) base: Option<String>,
    /// Exit 1 on a warning too
    #[arg(long, value_enum, value_name = "LEVEL")]
    deny: Option<Deny>,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Args)]
pub(crate) struct Selection {
    /// Only findings in this crate
    #[arg(long = "crate", value_name = "NAME")]
    pub(crate) package: Option<String>,
    /// Only findings under this path or glob
    #[arg(long, value_name = "GLOB")]
    pub(crate) path: Option<String>,
    /// Only findings that this worker owns
    #[arg(long, value_name = "WORKER")]
    pub(crate) owner: Option<String>,
    /// Print the N most important findings
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<NonZeroUsize>,
    /// Print every finding and every place, as the other formats always do
    #[arg(long, conflicts_with = "limit")]
    pub(crate) all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Deny {
    Warnings,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum GroupBy {
    Module,
    Crate,
}

impl CheckArgs {
    pub(crate) fn fails_on(&self, severity: Severity) -> bool {
        severity == Severity::Error || severity == Severity::Warning && self.deny.is_some()
    }
}

impl From<GroupBy> for Grouping {
    fn from(by: GroupBy) -> Grouping {
        match by {
            GroupBy::Module => Grouping::Module,
            GroupBy::Crate => Grouping::Crate,
        }
    }
}
