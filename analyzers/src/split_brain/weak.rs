//! The pairs that match and are in no group together: those that clustering cut, and those that
//! score too little to found one.

use rustc_hash::FxHashMap;

use super::{
    groups::{Certainty, Group, is_waived},
    member::Member,
    placement,
    usefulness::Usefulness,
};
use crate::{
    Context,
    twins::{catalog::Catalog, score::MATCH},
};

pub(super) fn pairs<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    groups: &[Group<'a>],
) -> Vec<Group<'a>> {
    let mut homes = FxHashMap::<_, Vec<usize>>::default();
    for (at, group) in groups.iter().enumerate() {
        group.members.iter().for_each(|it| homes.entry(it.entry).or_default().push(at));
    }
    let share_a_group = |a: Member<'_>, b: Member<'_>| {
        let both = homes.get(&a.entry).zip(homes.get(&b.entry));
        both.is_some_and(|(ours, theirs)| ours.iter().any(|it| theirs.contains(it)))
    };
    let files = cx.scoped_files().iter();
    let members = files.flat_map(|&file| Member::all_in(catalog, cx.view, file));
    let members: Vec<_> = members.filter(|it| catalog.crowd(it.entry).is_none()).collect();
    let by_entry: FxHashMap<_, _> = members.iter().map(|&it| (it.entry, it)).collect();

    let mut pairs = Vec::new();
    for &a in &members {
        cx.swarm.cancellation.unwind_if_cancelled();
        for &(entry, most) in catalog.twins(a.entry) {
            let later = by_entry.get(&entry).filter(|b| a.place() < b.place());
            let Some(&b) = later.filter(|&&b| !share_a_group(a, b)) else { continue };
            let is_match = placement::score(a, b, most, catalog) >= Some(MATCH);
            if is_match && !is_waived(cx, a) && !is_waived(cx, b) {
                let usefulness = Usefulness::of(a, b, catalog);
                pairs.push(Group { members: vec![a, b], usefulness, certainty: Certainty::Weak });
            }
        }
    }
    pairs
}
