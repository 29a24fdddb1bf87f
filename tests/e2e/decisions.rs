//! Decisions, from the macro's verdicts to two planners' reconciliation.

mod builds;
mod commands;
mod conflicts;
mod editor;
mod following;
mod governed;
mod planners;
mod transparency;
mod verdicts;

use keelson_records::{Document, SealKind};

use crate::support::{Checkout, Repo};

const PAGE_SIZE: &str = "docs/decisions/page-size.md";
const TEXT: &str = "# Page size\n\nPages are 4 KiB.\n\n## Overflow\n\nLong values spill.\n";

/// `text` with one more seal: its first with no reason, or the next revision's with one.
fn sealed(text: &str, why: Option<&str>) -> String {
    let kind = SealKind::Revision { why: why.map(str::to_owned) };
    format!("{text}\n{}\n", Document::parse(text).next_seal(kind))
}

/// Two crates, each with one link to a sealed decision.
fn linked_repo() -> Repo {
    Repo::new(&format!(
        "//- {PAGE_SIZE}\n{}\
         //- pager/src/lib.rs crate deps:keelson-macros\n\
         use keelson_macros::decision;\n#[decision(\"page-size\")]\npub struct Page;\n\
         //- wal/src/lib.rs crate deps:keelson-macros\n\
         #[keelson_macros::decision(\"page-size#overflow\")]\npub fn spill() {{}}\n",
        sealed(TEXT, None)
    ))
}

fn notices(worker: &Checkout) -> Vec<serde_json::Value> {
    worker.json("inbox")["notices"].as_array().unwrap().clone()
}
