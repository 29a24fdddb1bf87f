//! The groups of twins that one worker is shown.
//!
//! Groups are cut from whole connected sets of twins, so a narrow scope finds the very groups that
//! a full check does, and looks no further than the twins of its own files lead.

use keelson_index::{Change, FileId};
use keelson_model::Rule;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    across, clusters,
    member::Member,
    placement,
    usefulness::{Usefulness, is_set_apart},
};
use crate::{
    Context, Scope,
    twins::{
        catalog::{CROWD, Catalog, EntryId},
        score::{LIKELY, MATCH},
    },
    waivers,
};

/// How many of its lesser matches the writer of an item is shown.
const POSSIBLE_MATCHES: usize = 3;

pub(super) struct Group<'a> {
    /// For twins, those of the worker's own view by place, and then other workers'.
    pub(super) members: Vec<Member<'a>>,
    pub(super) usefulness: Usefulness,
    pub(super) certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    Twins,
    /// An item that is being written, and the closest of its matches that are not its twins.
    Possible,
    /// Any other two that match, and are in no group together.
    Weak,
}

/// Every group that the scope shows for a member in one of `files`, and maybe more.
pub(super) fn find<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    files: &[FileId],
) -> Vec<Group<'a>> {
    let members = files.iter().flat_map(|&file| Member::all_in(catalog, cx.view, file));
    let members = Vec::from_iter(members);
    let seeds = Vec::from_iter(members.iter().copied().filter(|&it| is_in_scope(cx, it)));
    catalog.prepare(&seeds.iter().map(|it| it.entry).collect::<Vec<_>>(), cx.swarm.cancellation);
    let mut search = Search {
        cx,
        catalog,
        located: members.iter().map(|&it| (it.entry, Some(it))).collect(),
        opened: files.iter().copied().collect(),
        visited: FxHashSet::default(),
    };
    let mut groups = Vec::new();
    for &seed in &seeds {
        cx.swarm.cancellation.unwind_if_cancelled();
        if search.visited.insert(seed.entry) {
            match catalog.crowd(seed.entry) {
                Some(crowd) => groups.extend(search.crowd(seed, crowd)),
                None => groups.extend(search.connected(seed)),
            }
        }
    }
    let grouped = groups
        .iter()
        .enumerate()
        .rev()
        .flat_map(|(at, group)| group.members.iter().map(move |it| (it.entry, at)));
    let mut homes: FxHashMap<_, _> = grouped.collect();
    let mut across = across::twins(cx, catalog, usize::MAX);
    across.retain(|it| !is_waived(cx, it.ours));
    let mut joined = FxHashSet::default();
    for twin in across.iter().filter(|it| it.score >= LIKELY) {
        let members = [twin.ours, twin.theirs];
        let usefulness = Usefulness::of(twin.ours, twin.theirs, catalog);
        let home = homes.get(&twin.ours.entry).or(homes.get(&twin.theirs.entry)).copied();
        let home = home.unwrap_or_else(|| {
            groups.push(Group { members: Vec::new(), usefulness, certainty: Certainty::Twins });
            groups.len() - 1
        });
        let group = &mut groups[home];
        group.usefulness = group.usefulness.max(usefulness);
        group.members.extend(members);
        members.iter().for_each(|it| _ = homes.entry(it.entry).or_insert(home));
        joined.insert(home);
    }
    for home in joined {
        let (members, mut seen) = (&mut groups[home].members, FxHashSet::default());
        members.retain(|it| seen.insert(it.entry));
        members.sort_by_key(|it| (!it.is_in(cx.view), it.place()));
    }
    // The earlier of two workers need not stop for an uncertain match.
    let mut foreign = FxHashMap::<_, Vec<_>>::default();
    for it in across.iter().filter(|it| it.ours.seniority(cx.swarm) > it.theirs.seniority(cx.swarm))
    {
        foreign.entry(it.ours.entry).or_default().push((it.score, it.theirs));
    }
    for ours in seeds.into_iter().filter(|it| it.is_being_written_in(cx.view)) {
        let mut matches = foreign.remove(&ours.entry).unwrap_or_default();
        matches.extend(search.matches(ours));
        let home = homes.get(&ours.entry);
        matches.retain(|(_, it)| home.is_none() || homes.get(&it.entry) != home);
        groups.extend(Group::possible(ours, matches, catalog));
    }
    groups
}

/// Most twins in a changed file are old, and none of its writer's business. A waiver's count all the same,
/// since it must be known to be in use.
fn is_in_scope(cx: &Context<'_>, member: Member<'_>) -> bool {
    let (Scope::Working(open), path) = (cx.scope, &member.file.path) else { return true };
    let is_written = |change: &Change| change.written(path, member.id).is_some();
    open.contains(path)
        || !member.summary.waivers.is_empty()
        || is_written(cx.view.change())
        || is_written(cx.view.own_change())
}

impl<'a> Group<'a> {
    fn possible(
        ours: Member<'a>,
        mut matches: Vec<(f32, Member<'a>)>,
        catalog: &Catalog,
    ) -> Option<Group<'a>> {
        matches.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.place().cmp(&b.1.place())));
        let usefulness = Usefulness::of(ours, matches.first()?.1, catalog);
        let closest = matches.into_iter().take(POSSIBLE_MATCHES).map(|(_, it)| it);
        let members = std::iter::once(ours).chain(closest).collect();
        Some(Group { members, usefulness, certainty: Certainty::Possible })
    }
}

struct Search<'a> {
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    /// Where each entry of the opened files stands in the view.
    located: FxHashMap<EntryId, Option<Member<'a>>>,
    opened: FxHashSet<FileId>,
    visited: FxHashSet<EntryId>,
}

impl<'a> Search<'a> {
    fn connected(&mut self, seed: Member<'a>) -> Vec<Group<'a>> {
        let (mut members, mut links) = (vec![seed], Vec::new());
        let mut done = FxHashSet::default();
        while let Some(&member) = members.get(done.len()) {
            done.insert(member.entry);
            for &(entry, most) in self.catalog.twins(member.entry) {
                let is_paired =
                    most >= LIKELY && !done.contains(&entry) && self.catalog.crowd(entry).is_none();
                let Some(twin) = is_paired.then(|| self.locate(entry)).flatten() else { continue };
                let Some(score) = placement::score(member, twin, most, self.catalog) else {
                    continue;
                };
                // Both are asked, so that a waiver on each of a pair counts as used.
                if score < LIKELY || is_waived(self.cx, member) | is_waived(self.cx, twin) {
                    continue;
                }
                if self.visited.insert(entry) {
                    members.push(twin);
                }
                links.push((score, member.entry, entry));
            }
        }
        if links.is_empty() {
            return Vec::new();
        }
        members.sort_by_key(|it| it.place());
        let positions: FxHashMap<_, _> =
            members.iter().enumerate().map(|(at, it)| (it.entry, at)).collect();
        let mut links: Vec<_> = links
            .into_iter()
            .map(|(score, a, b)| (score, [a, b].map(|it| positions[&it])))
            .map(|(score, [a, b])| (score, (a.min(b), a.max(b))))
            .collect();
        links.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let links: Vec<_> = links.into_iter().map(|(_, ends)| ends).collect();
        let group = |(cluster, closest_link): (Vec<usize>, usize)| {
            // A copy that is set apart must not hide the twins among the rest.
            let counts = |at: usize| {
                cluster.binary_search(&at).is_ok() && !is_set_apart(members[at], self.catalog)
            };
            let among_the_rest = (closest_link..links.len()).find(|&at| {
                let (a, b) = links[at];
                counts(a) && counts(b)
            });
            let (a, b) = links[among_the_rest.unwrap_or(closest_link)];
            let usefulness = Usefulness::of(members[a], members[b], self.catalog);
            let members: Vec<_> = cluster.into_iter().map(|at| members[at]).collect();
            let usefulness = usefulness.among(&members, self.catalog);
            Group { members, usefulness, certainty: Certainty::Twins }
        };
        let is_ruled_out = |a: usize, b: usize| {
            self.catalog.compare(members[a].entry, members[b].entry).contradiction().is_some()
        };
        clusters::gather(members.len(), &links, is_ruled_out).into_iter().map(group).collect()
    }

    /// What a new item matches in its own view. Of two new items, only the second has the match.
    fn matches(&mut self, ours: Member<'a>) -> Vec<(f32, Member<'a>)> {
        let (cx, catalog) = (self.cx, self.catalog);
        let scored = |&(entry, most): &(EntryId, f32)| {
            let theirs = self.locate(entry)?;
            let score = placement::score(ours, theirs, most, catalog).filter(|&it| it >= MATCH)?;
            let comes_later = theirs.is_being_written_in(cx.view) && theirs.place() > ours.place();
            // A waiver that has landed was about other twins, and its item is still there to use.
            let is_waived =
                is_waived(cx, ours) | (is_waived(cx, theirs) && !was_waived(cx, theirs));
            (!comes_later && !is_waived).then_some((score, theirs))
        };
        catalog.twins(ours.entry).iter().filter_map(scored).collect()
    }

    /// Near copies so many that the first and the last are judged for all.
    fn crowd(&mut self, seed: Member<'a>, crowd: &[EntryId]) -> Option<Group<'a>> {
        self.visited.extend(crowd);
        let mut members: Vec<_> = crowd.iter().filter_map(|&entry| self.locate(entry)).collect();
        members.sort_by_key(|it| it.place());
        let mut rest = members.iter().filter(|&&it| !is_set_apart(it, self.catalog));
        let ends = rest.next().zip(rest.next_back()).or(members.first().zip(members.last()))?;
        let (first, last) = (*ends.0, *ends.1);
        let is_template = members.len() > CROWD && self.catalog[seed.entry].may_be_template();
        let score = self.catalog.compare(first.entry, last.entry).score();
        let usefulness = Usefulness::of(first, last, self.catalog).among(&members, self.catalog);
        let usefulness =
            if is_template { usefulness.max(Usefulness::OF_TEMPLATE) } else { usefulness };
        members.retain(|&it| (is_template || score >= Some(LIKELY)) && !is_waived(self.cx, it));
        (members.len() > 1).then_some(Group { members, usefulness, certainty: Certainty::Twins })
    }

    fn locate(&mut self, entry: EntryId) -> Option<Member<'a>> {
        if let Some(&known) = self.located.get(&entry) {
            return known;
        }
        let file = self
            .cx
            .view
            .files()
            .find(&self.catalog[entry].path)
            .filter(|&it| self.opened.insert(it));
        let members =
            file.into_iter().flat_map(|file| Member::all_in(self.catalog, self.cx.view, file));
        self.located.extend(members.map(|it| (it.entry, Some(it))));
        *self.located.entry(entry).or_default()
    }
}

/// Marks the waivers whose items still match something, if only weakly.
pub(super) fn use_waivers(cx: &Context<'_>, catalog: &Catalog) {
    let has_waiver =
        |&&file: &&FileId| cx.view.files()[file].summary().is_some_and(|it| !it.waivers.is_empty());
    let files = cx.scoped_files().iter().filter(has_waiver);
    for ours in files.flat_map(|&file| Member::all_in(catalog, cx.view, file)) {
        let score = |&(entry, most): &(EntryId, f32)| {
            placement::score(ours, Member::find(catalog, cx.view, entry)?, most, catalog)
        };
        if catalog.twins(ours.entry).iter().filter_map(score).any(|it| it >= MATCH) {
            is_waived(cx, ours);
        }
    }
}

fn was_waived(cx: &Context<'_>, member: Member<'_>) -> bool {
    let before = cx.view.start().files().get(&member.file.path).and_then(|it| it.summary());
    before.is_some_and(|it| {
        let item = it.unit_with_key(member.detail().key);
        item.is_some() && waivers::covering(it, item, Rule::SplitBrain).is_some()
    })
}

pub(super) fn is_waived(cx: &Context<'_>, member: Member<'_>) -> bool {
    cx.waives(member.file_id, Some(member.id), Rule::SplitBrain)
}
