//! Tests of the real binary, with real git, Cargo and LSP. They share one executable, which links
//! once. `support` has the harness.

mod breaks;
mod collisions;
mod configuration;
mod editing;
mod freezes;
mod harness;
mod incremental;
mod indexing;
mod layouts;
mod limits;
mod megafiles;
mod odd_source;
mod planners;
mod split;
mod split_brain;
mod support;
mod swarm;
mod tidy;
