//! Tests of the real binary, with real git, Cargo and LSP. They share one executable, which links
//! once. `support` has the harness.

mod breaks;
mod harness;
mod odd_source;
mod support;
mod tidy;
