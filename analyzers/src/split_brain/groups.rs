//! The groups of twins that one worker is shown.
//!
//! Groups are cut from whole connected sets of twins, so a narrow scope finds the very groups that
//! a full check does, and looks no further than the twins of its own files lead.

use keelson_index::FileId;
use keelson_model::Rule;
use rustc_hash::{FxHashMap, FxHashSet};

use super::across;
use super::clusters;
use super::member::Member;
use super::standing::Placements;
use super::usefulness::ClosestPair;
use super::usefulness::Usefulness;
use super::usefulness::is_set_apart;
use crate::Context;
use crate::twins::catalog::CROWD;
use crate::twins::catalog::Catalog;
use crate::twins::catalog::EntryId;
use crate::twins::score::LIKELY;

/// The least that a crowd of long functions scores, however they are named.
const TEMPLATE: f32 = 3.0;

pub(super) struct Group<'a> {
    /// Those of the worker's own view by place, and then other workers'.
    pub(super) members: Vec<Member<'a>>,
    pub(super) usefulness: Usefulness,
    /// A pair that matches, but not well enough to found a group or to join one.
    pub(super) is_loose: bool,
}

/// Every group with a member in one of `files`, and maybe more.
pub(super) fn find<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    files: &[FileId],
) -> Vec<Group<'a>> {
    let seeds: Vec<_> =
        files.iter().flat_map(|&file| Member::all_in(catalog, cx.view, file)).collect();
    catalog.prepare(&seeds.iter().map(|it| it.entry).collect::<Vec<_>>(), cx.swarm.cancellation);
    let mut search = Search {
        cx,
        catalog,
        located: seeds.iter().map(|&it| (it.entry, Some(it))).collect(),
        opened: files.iter().copied().collect(),
        visited: FxHashSet::default(),
        placements: Placements::new(catalog),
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
    for twin in across::twins(cx, catalog).into_iter().filter(|it| !is_waived(cx, it.ours)) {
        let members = [twin.ours, twin.theirs];
        let usefulness =
            Usefulness::of(ClosestPair { members, score: twin.score, circle: 1.0 }, catalog);
        let home = homes.get(&twin.ours.entry).or(homes.get(&twin.theirs.entry)).copied();
        let home = home.unwrap_or_else(|| {
            groups.push(Group { members: Vec::new(), usefulness, is_loose: false });
            groups.len() - 1
        });
        let group = &mut groups[home];
        group.usefulness = group.usefulness.max(usefulness);
        for member in members {
            homes.entry(member.entry).or_insert(home);
            if group.members.iter().all(|it| it.entry != member.entry) {
                group.members.push(member);
            }
        }
        group.members.sort_by_key(|it| (!it.is_in(cx.view), it.place()));
    }
    groups
}

struct Search<'a> {
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    /// Where each entry of the opened files stands in the view.
    located: FxHashMap<EntryId, Option<Member<'a>>>,
    opened: FxHashSet<FileId>,
    visited: FxHashSet<EntryId>,
    placements: Placements<'a>,
}

impl<'a> Search<'a> {
    fn connected(&mut self, seed: Member<'a>) -> Vec<Group<'a>> {
        let (mut members, mut links) = (vec![seed], Vec::new());
        let mut next = 0;
        while let Some(&member) = members.get(next) {
            next += 1;
            for &(entry, score) in self.catalog.twins(member.entry) {
                let is_paired = score.together >= LIKELY && self.catalog.crowd(entry).is_none();
                let Some(twin) = is_paired.then(|| self.locate(entry)).flatten() else { continue };
                let Some(discount) = self.placements.discount(member, twin) else { continue };
                let score = score.together - discount;
                // Both are asked, so that a waiver on each of a pair counts as used.
                if score < LIKELY || is_waived(self.cx, member) | is_waived(self.cx, twin) {
                    continue;
                }
                if self.visited.insert(entry) {
                    members.push(twin);
                }
                if member.place() < twin.place() {
                    links.push((score, member.entry, entry));
                }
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
            .map(|(score, a, b)| (score, (positions[&a], positions[&b])))
            .collect();
        links.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let (scores, links): (Vec<_>, Vec<_>) = links.into_iter().unzip();
        let mut circles = vec![1.0f32; members.len()];
        links.iter().flat_map(|&(a, b)| [a, b]).for_each(|at| circles[at] += 1.0);
        let group = |(cluster, closest_link): (Vec<usize>, usize)| {
            // A copy that is set apart must not hide the twins among the rest.
            let counts = |at: usize| {
                cluster.binary_search(&at).is_ok() && !is_set_apart(members[at], self.catalog)
            };
            let among_the_rest = (closest_link..links.len()).find(|&at| {
                let (a, b) = links[at];
                counts(a) && counts(b)
            });
            let closest_link = among_the_rest.unwrap_or(closest_link);
            let (a, b) = links[closest_link];
            let closest = ClosestPair {
                members: [members[a], members[b]],
                score: scores[closest_link],
                circle: circles[a].max(circles[b]) / cluster.len() as f32,
            };
            let members = cluster.into_iter().map(|at| members[at]).collect();
            Group { members, usefulness: Usefulness::of(closest, self.catalog), is_loose: false }
        };
        let is_ruled_out = |a: usize, b: usize| {
            self.catalog.compare(members[a].entry, members[b].entry).is_ruled_out()
        };
        clusters::gather(members.len(), &links, is_ruled_out).into_iter().map(group).collect()
    }

    /// Near copies so many that the first and the last are judged for all.
    fn crowd(&mut self, seed: Member<'a>, crowd: &[EntryId]) -> Option<Group<'a>> {
        self.visited.extend(crowd);
        let mut members: Vec<_> = crowd.iter().filter_map(|&entry| self.locate(entry)).collect();
        members.sort_by_key(|it| it.place());
        let mut rest = members.iter().filter(|&&it| !is_set_apart(it, self.catalog));
        let ends = rest.next().zip(rest.next_back()).or(members.first().zip(members.last()))?;
        let ends = [*ends.0, *ends.1];
        let is_template = members.len() > CROWD && self.catalog[seed.entry].may_be_template();
        let scored = self.catalog.compare(ends[0].entry, ends[1].entry).score();
        let scores =
            scored.map(|it| it.together).into_iter().chain(is_template.then_some(TEMPLATE));
        let score = scores.reduce(f32::max)?;
        let usefulness =
            Usefulness::of(ClosestPair { members: ends, score, circle: 1.0 }, self.catalog);
        members.retain(|&it| score >= LIKELY && !is_waived(self.cx, it));
        (members.len() > 1).then_some(Group { members, usefulness, is_loose: false })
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

pub(super) fn is_waived(cx: &Context<'_>, member: Member<'_>) -> bool {
    cx.waives(member.file_id, Some(member.id), Rule::SplitBrain)
}
