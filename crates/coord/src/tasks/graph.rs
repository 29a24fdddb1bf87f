//! What a task needs before it can end: those that it waits for, and its unfinished children.

use std::collections::VecDeque;

use keelson_model::TaskId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lookup::{get, unfinished_children, update};
use crate::LedgerState;

/// A new task raises the rank of this many of the nearest that it needs, so a long chain is cheap.
const MAX_RANKED: usize = 100;

/// A cycle that can be reached from one of `starts`, in which each task needs the next.
pub(super) fn find_cycle(
    state: &LedgerState,
    starts: impl IntoIterator<Item = TaskId>,
) -> Option<Vec<TaskId>> {
    let mut is_on_path = FxHashMap::default();
    let mut path = vec![(None, Vec::from_iter(starts))];
    while let Some((current, unvisited)) = path.last_mut() {
        let Some(next) = unvisited.pop() else {
            is_on_path.extend(current.map(|id| (id, false)));
            path.pop();
            continue;
        };
        match is_on_path.get(&next) {
            None => {
                is_on_path.insert(next, true);
                path.push((Some(next), needs(state, next)));
            }
            Some(true) => {
                let ids = path.iter().filter_map(|&(id, _)| id);
                return Some(ids.skip_while(|&id| id != next).collect());
            }
            Some(false) => {}
        }
    }
    None
}

/// Adds `step` to the `unblocks` of the tasks that each of `waiting` waits for.
pub(super) fn adjust_ranks(state: &mut LedgerState, waiting: &[TaskId], step: i32) {
    let (mut known_needs, mut totals) = (FxHashMap::default(), FxHashMap::<_, i32>::default());
    for row in waiting.iter().filter_map(|&id| get(state, id)) {
        let (mut queue, mut seen) =
            (VecDeque::from(row.task.waits_for.clone()), FxHashSet::default());
        while let Some(id) = queue.pop_front().filter(|_| seen.len() < MAX_RANKED) {
            if seen.insert(id) {
                *totals.entry(id).or_default() += step;
                let needs = known_needs.entry(id).or_insert_with(|| needs(state, id));
                queue.extend(needs.iter().take(MAX_RANKED));
            }
        }
    }
    for (id, total) in totals {
        update(state, id, |row| row.unblocks = row.unblocks.saturating_add_signed(total));
    }
}

fn needs(state: &LedgerState, id: TaskId) -> Vec<TaskId> {
    let Some(row) = get(state, id).filter(|row| !row.task.state.has_ended()) else {
        return Vec::new();
    };
    let children = unfinished_children(state, id).map(|child| child.task.id);
    row.task.waits_for.iter().copied().chain(children).collect()
}
