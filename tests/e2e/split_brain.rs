//! One idea built twice: in one tree, across workers, in an editor, and asked for beforehand.

mod across;
mod advice;
mod compare;
mod editor;
mod one_tree;
mod parallels;
mod rewrites;
mod similar;
mod subsystems;
mod weak;

use keelson_model::Finding;

use crate::support::{Checkout, Findings, Repo, varint_reader};

/// The job of [`varint_reader`], written by someone who never saw it.
const UVARINT: &str = "\
/// Decodes a LEB128 number.
pub fn decode_uvarint(buf: &[u8]) -> Option<(u64, usize)> {
    let mut result: u64 = 0;
    let mut pos = 0;
    loop {
        let b = *buf.get(pos)?;
        result |= ((b & 0x7F) as u64) << (7 * pos);
        pos += 1;
        if b & 0x80 == 0 {
            return Some((result, pos));
        }
        if pos == 10 {
            return None;
        }
    }
}
";

const ESCAPE: &str = "\
pub fn escape_html(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '<' => escaped.push_str(\"&lt;\"),
            '&' => escaped.push_str(\"&amp;\"),
            other => escaped.push(other),
        }
    }
    escaped
}
";

/// `pager` and `wal` are both built on `core`.
fn database() -> Repo {
    Repo::new(
        "
        //- core/src/lib.rs crate:base
        //- pager/src/lib.rs crate deps:base
        //- wal/src/lib.rs crate deps:base
        ",
    )
}

/// [`varint_reader`] with another limit and other locals.
fn drifted_reader(name: &str) -> String {
    varint_reader(name).replace(">= 64", "> 56").replace("value", "total")
}

#[track_caller]
fn twins(checkout: &Checkout) -> Findings {
    checkout.check().of("split-brain")
}

fn symbols(finding: &Finding) -> Vec<&str> {
    finding.locations.iter().filter_map(|it| it.symbol.as_deref()).collect()
}
