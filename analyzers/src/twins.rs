//! Finds the items that are alike, among every version that any view holds.

pub(crate) mod catalog;
pub(crate) mod comparison;
pub(crate) mod entry;
pub(crate) mod fitted;
mod holdings;
pub(crate) mod index;
pub(crate) mod measures;
pub(crate) mod names;
mod persistent;
pub(crate) mod score;
pub(crate) mod source;
mod tally;
pub(crate) mod weights;
