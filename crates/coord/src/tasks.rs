//! The task tree.
//!
//! A task has at most one holder, and a question at most one decider. A task is ready only once all
//! that it comes after has succeeded. One that can never go on by itself is put before its planner.

mod actor;
mod add;
mod causes;
mod graph;
mod hand_in;
mod lease;
mod lookup;
mod observations;
pub mod questions;
mod queue;
mod redirect;
pub mod runs;
pub mod specs;
mod steering;
mod take;
#[cfg(test)]
mod tests;
mod transitions;

pub(crate) use self::lease::{next_expiry, rename_worker};
pub use self::{
    actor::Actor,
    add::{Draft, Link, MAX_BRIEF_BYTES, MAX_DEPTH, Refusal, add},
    causes::Problem,
    hand_in::{HandIn, check_hand_in, hand_in, pick},
    lease::{Taker, expire, hand, renew_for_worker, renew_in_checkout},
    lookup::{
        ancestors, building, built_by_others, children, decider, find, get, held_by, in_state,
        on_branch, premises, ready, relying_on, subjects, subtree, taken_by, under_way,
        with_causes, worked_on_before,
    },
    observations::{Observations, Staleness},
    queue::follow_queue,
    redirect::{redirect, require_unchanged},
    steering::{cancel, fail, propose, retry, tell},
    take::{Changes, best_for, is_worth_waiting, take},
};
