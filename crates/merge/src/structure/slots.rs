//! Lines up three versions of a list, and decides the order of its merge.

use keelson_index::syntax::SyntaxKind;
use rustc_hash::FxHashMap;

use crate::{
    Sides,
    align::align,
    clashes::clash,
    element::{Element, Kind, Order, has_inner_doc},
};

/// The positions of one element in each version that has it.
pub(super) type Slot = Sides<Option<usize>>;

impl Slot {
    pub(super) fn versions<'e, 'a>(
        self,
        lists: Sides<&'e [Element<'a>]>,
    ) -> Sides<Option<&'e Element<'a>>> {
        self.zip(lists).map(|(at, list)| list.get(at?))
    }
}

/// Every element of any version, the deleted ones last. Nothing if only a guess could order them.
pub(super) fn arrange(lists: Sides<&[Element<'_>]>, order: Order) -> Option<Vec<Slot>> {
    let origins = [lists.ours, lists.theirs].map(|side| align(lists.base, side, order));
    let mut of_base =
        Vec::from_iter((0..lists.base.len()).map(|at| Slot { base: Some(at), ..Slot::default() }));
    for (at, origin) in positions(&origins[0]) {
        of_base[origin].ours = Some(at);
    }
    for (at, origin) in positions(&origins[1]) {
        of_base[origin].theirs = Some(at);
    }
    let added_by_both = added_by_both(lists, &origins, order);
    let is_kept = |slot: &Slot| slot.ours.is_some() && slot.theirs.is_some();
    let mut shared = Vec::from_iter(of_base.iter().copied().filter(is_kept).chain(added_by_both));
    let have_we_moved = !of_base.iter().filter(|it| is_kept(it)).is_sorted_by_key(|it| it.ours);
    let have_they_moved = !of_base.iter().filter(|it| is_kept(it)).is_sorted_by_key(|it| it.theirs);
    shared.sort_by_key(
        |slot| if have_they_moved && !have_we_moved { slot.theirs } else { slot.ours },
    );
    let are_arms = lists.ours.iter().any(|it| it.is(SyntaxKind::MATCH_ARM));
    if are_arms && have_we_moved && have_they_moved && !shared.is_sorted_by_key(|it| it.theirs) {
        return None;
    }

    let our_runs = runs(&origins[0], &of_base, &shared, |slot| &mut slot.ours);
    let their_runs = runs(&origins[1], &of_base, &shared, |slot| &mut slot.theirs);
    let replaced = gaps_deleted_by_both(lists, &of_base, &shared);
    let mut slots = Vec::new();
    for (gap, (ours, theirs)) in our_runs.into_iter().zip(their_runs).enumerate() {
        slots.extend(
            Gap {
                lists,
                order,
                deleted: replaced.iter().filter(|it| it.0 == gap).map(|it| it.1).collect(),
            }
            .fill(ours, theirs)?,
        );
        slots.extend(shared.get(gap));
    }
    if order == Order::Free {
        let headers = lists.map(header_length);
        slots.sort_by_key(|slot| {
            !slot.zip(headers).iter().skip(1).any(|(at, end)| at.is_some_and(|at| at < *end))
        });
    }
    slots.extend(of_base.into_iter().filter(|it| it.ours.is_none() && it.theirs.is_none()));
    (!has_clash(lists, &slots)).then_some(slots)
}

fn has_clash(lists: Sides<&[Element<'_>]>, slots: &[Slot]) -> bool {
    let [ours, theirs] = [(lists, false), (lists.swapped(), true)].map(|(lists, is_swapped)| {
        let new_to_ours = |slot: &Slot| {
            let versions = if is_swapped { slot.swapped() } else { *slot }.versions(lists);
            let keys = versions.map(|it| it.map(|element| &element.traits.key));
            versions.ours.filter(|_| keys.ours != keys.base && keys.ours != keys.theirs)
        };
        Vec::from_iter(slots.iter().filter_map(new_to_ours))
    });
    ours.iter().any(|our| theirs.iter().any(|their| clash(our, their)))
}

/// Up to its last inner attribute or `//!` comment, which no item may come before.
fn header_length(list: &[Element<'_>]) -> usize {
    let is_inner = |it: &Element<'_>| {
        it.code.starts_with("#![") || it.traits.kind == Kind::Comment && has_inner_doc(it.code)
    };
    list.iter().rposition(is_inner).map_or(0, |at| at + 1)
}

fn positions(origins: &[Option<usize>]) -> impl Iterator<Item = (usize, usize)> {
    origins.iter().enumerate().filter_map(|(at, origin)| Some((at, (*origin)?)))
}

/// Where the order is free, two additions with one key are one element wherever they stand.
fn added_by_both(
    lists: Sides<&[Element<'_>]>,
    origins: &[Vec<Option<usize>>; 2],
    order: Order,
) -> Vec<Slot> {
    let identity =
        |it: &Element<'_>| (it.traits.key.clone(), it.traits.may_repeat.then(|| it.digest()));
    let added =
        |side: usize| (0..origins[side].len()).filter(move |&at| origins[side][at].is_none());
    let slot = |ours, theirs| Slot { base: None, ours: Some(ours), theirs: Some(theirs) };
    if order == Order::Free {
        let mut ours = FxHashMap::from_iter(added(0).map(|at| (identity(&lists.ours[at]), at)));
        let pair = |at| Some(slot(ours.remove(&identity(&lists.theirs[at]))?, at));
        return added(1).filter_map(pair).collect();
    }
    let keys = |list: &[Element<'_>]| Vec::from_iter(list.iter().map(|it| it.traits.key.clone()));
    let is_new_group = lists.base.is_empty() && keys(lists.ours) == keys(lists.theirs);
    added(0).filter(|_| is_new_group).map(|at| slot(at, at)).collect()
}

/// What only one side has before each shared element, and after the last.
fn runs(
    origins: &[Option<usize>],
    of_base: &[Slot],
    shared: &[Slot],
    side: fn(&mut Slot) -> &mut Option<usize>,
) -> Vec<Vec<Slot>> {
    let gap_after = FxHashMap::from_iter(
        shared.iter().zip(1..).map(|(&(mut slot), gap)| (*side(&mut slot), gap)),
    );
    let (mut runs, mut gap) = (vec![Vec::new(); shared.len() + 1], 0);
    for (at, origin) in origins.iter().enumerate() {
        match gap_after.get(&Some(at)) {
            Some(&next) => gap = next,
            None => {
                let mut slot = origin.map(|origin| of_base[origin]).unwrap_or_default();
                *side(&mut slot) = Some(at);
                runs[gap].push(slot);
            }
        }
    }
    runs
}

/// Imports do not count: they are merged by their names.
fn gaps_deleted_by_both(
    lists: Sides<&[Element<'_>]>,
    of_base: &[Slot],
    shared: &[Slot],
) -> Vec<(usize, Kind)> {
    let gap_after = FxHashMap::from_iter(shared.iter().map(|slot| slot.base).zip(1..));
    let (mut gaps, mut gap) = (Vec::new(), 0);
    for (slot, element) in of_base.iter().zip(lists.base) {
        gap = gap_after.get(&slot.base).copied().unwrap_or(gap);
        let is_deleted = slot.ours.is_none() && slot.theirs.is_none();
        gaps.extend(
            (is_deleted && !element.is(SyntaxKind::USE)).then_some((gap, element.traits.kind)),
        );
    }
    gaps
}

/// The stretch between two elements that both sides have.
struct Gap<'e, 'a> {
    lists: Sides<&'e [Element<'a>]>,
    order: Order,
    /// The kinds of what both sides have deleted from it.
    deleted: Vec<Kind>,
}

impl<'e, 'a> Gap<'e, 'a> {
    fn fill(&self, ours: Vec<Slot>, theirs: Vec<Slot>) -> Option<Vec<Slot>> {
        let added = |run: &[Slot]| {
            Vec::from_iter(run.iter().filter(|it| it.base.is_none()).map(|&it| self.element(it)))
        };
        let (by_us, by_them) = (added(&ours), added(&theirs));
        if by_us.is_empty() && by_them.is_empty() {
            return Some([ours, theirs].concat());
        }
        if by_us.iter().map(|it| it.digest()).eq(by_them.iter().map(|it| it.digest())) {
            let (mut twins, deleted): (Vec<_>, Vec<_>) =
                theirs.into_iter().partition(|it| it.base.is_none());
            twins.reverse();
            let with_twin = |slot: Slot| match slot.base {
                None => Slot { theirs: twins.pop().and_then(|it| it.theirs), ..slot },
                Some(_) => slot,
            };
            return Some(ours.into_iter().map(with_twin).chain(deleted).collect());
        }
        let have_both_added = !by_us.is_empty() && !by_them.is_empty();
        // What one side only deletes, the other may have renamed or replaced.
        let may_be_replacement = |it: &&Element<'_>| self.deleted.contains(&it.traits.kind);
        let is_contested = have_both_added
            || self.order != Order::Free
            || by_us.iter().chain(&by_them).any(may_be_replacement);
        if !self.deleted.is_empty() && is_contested {
            return None;
        }
        let are_attributes = |run: &[&Element<'_>]| run.iter().all(|it| it.is(SyntaxKind::ATTR));
        match self.order {
            _ if !have_both_added => Some([ours, theirs].concat()),
            Order::Free => Some(self.interleave(ours, theirs)),
            Order::Fixed if are_attributes(&by_us) => Some([ours, theirs].concat()),
            Order::Fixed if are_attributes(&by_them) => Some([theirs, ours].concat()),
            Order::Fixed | Order::Logic => None,
        }
    }

    /// Ours first, except that sorted elements stay sorted and come before the rest.
    fn interleave(&self, ours: Vec<Slot>, theirs: Vec<Slot>) -> Vec<Slot> {
        let (mut ours, mut theirs) = (ours.into_iter().peekable(), theirs.into_iter().peekable());
        let mut slots = Vec::new();
        while let Some((&our, &their)) = ours.peek().zip(theirs.peek()) {
            let (our, their) = (self.element(our), self.element(their));
            let is_theirs_next = their.traits.is_sorted
                && our.traits.is_sorted
                && (&their.traits.key, their.code) < (&our.traits.key, our.code);
            let is_import_after_item = their.is(SyntaxKind::USE) && !our.traits.is_sorted;
            slots.extend(if is_theirs_next || is_import_after_item {
                theirs.next()
            } else {
                ours.next()
            });
        }
        slots.extend(ours.chain(theirs));
        slots
    }

    fn element(&self, slot: Slot) -> &'e Element<'a> {
        let versions = slot.versions(self.lists);
        versions.ours.or(versions.theirs).expect("a run holds only what its side has")
    }
}
