//! Chooses the parts. A part needs a subject that a reader would name, and the rest stays.
//!
//! In turn: helpers join their only user; like items are sorted by the value that they name; the main
//! type's `impl`s of well-known traits go by theme; what is left is clustered; and what several parts
//! share returns to the file.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{PieceKind, Role, words};
use keelson_model::request::SplitSubject;

use super::{
    cluster,
    families::{self, Family},
    themes,
    units::{Home, Unit},
};

/// A group is not worth a file if this many of it fit under the cap.
const SCRAPS_IN_A_PART: usize = 10;
/// A family can follow its users if this many of it fit under the cap.
const HELPERS_IN_A_PART: usize = 6;
/// A type with `impl`s shares a part with no stranger unless this many of it fit under the cap.
const SUBJECTS_IN_A_PART: usize = 16;

/// The lengths to keep to, in lines.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// What a part aims at.
    pub(super) cap: usize,
    /// Up to this, a type's own `impl`s stay whole.
    pub(super) limit: usize,
    /// Up to this, the file keeps what has no better place.
    pub(super) room: usize,
}

pub(super) struct Grouping<'a> {
    units: &'a [Unit<'a>],
    sizes: Sizes,
    /// For each unit, the others that name it in their code.
    users: Vec<Vec<usize>>,
    /// Those that have no place yet, by their heads.
    unplaced: BTreeMap<usize, Family>,
    header_lines: usize,
    /// For each unit.
    pub(super) homes: Vec<Home>,
    /// Of each part, where it has one by its making. A part may end up empty.
    pub(super) titles: Vec<Option<&'a str>>,
    /// The head of the type that the file is about.
    pub(super) main_type: Option<usize>,
}

impl<'a> Grouping<'a> {
    pub(super) fn of(
        subject: &SplitSubject,
        units: &'a [Unit<'a>],
        header_lines: usize,
        sizes: Sizes,
    ) -> Grouping<'a> {
        let (mut unplaced, heads) = (families::of(units, sizes.limit), families::heads(units));
        let main_type = main_type(subject, units);
        let stays = |&head: &usize, _: &mut Family| {
            main_type == Some(head) || families::stays(&units[head], units, &heads)
        };
        let staying: Vec<_> = unplaced.extract_if(.., stays).collect();
        let core =
            Vec::from_iter(staying.into_iter().filter(|it| units[it.0].is_type()).map(|it| it.1));
        let (homes, titles, users) = (vec![None; units.len()], Vec::new(), users(units));
        let mut grouping =
            Grouping { units, sizes, users, unplaced, header_lines, homes, titles, main_type };
        grouping.join_helpers();
        grouping.place_sorts();
        grouping.place_themes(&core);
        grouping.join_kin();
        // A file that stays long anyway gains nothing from a part of leftovers.
        let loose: usize = grouping.unplaced.values().map(|it| grouping.lines(it)).sum();
        grouping.sizes.room = sizes.room.max(grouping.kept_lines() - loose + sizes.cap / 2);
        grouping.keep_strays();
        grouping.place_clusters(&subject.commits);
        grouping
    }

    fn join_helpers(&mut self) {
        let mut has_joined = true;
        while std::mem::take(&mut has_joined) {
            let members =
                self.unplaced.iter().flat_map(|(&head, it)| it.iter().map(move |&at| (at, head)));
            let mut head_of: BTreeMap<usize, usize> = members.collect();
            for head in Vec::from_iter(self.unplaced.keys().copied()) {
                let family = &self.unplaced[&head];
                let users: BTreeSet<_> =
                    self.users_of(family).map(|at| head_of.get(&at).copied()).collect();
                let (Some(&Some(user)), 1) = (users.first(), users.len()) else { continue };
                let (own, served) = (&self.units[head], &self.units[user]);
                let is_entry =
                    own.piece.kind == PieceKind::Function && !own.piece.access.text.is_empty();
                let has_theme = self.purpose(family).is_some() && !served.is_type();
                // A function that dispatches to many is not their subject.
                let most = if served.is_type() { self.sizes.limit } else { self.sizes.cap / 2 };
                let total = self.lines(family) + self.lines(&self.unplaced[&user]);
                if !is_entry && !has_theme && self.is_helper(family) && total <= most {
                    head_of.extend(family.iter().map(|&at| (at, user)));
                    self.join(user, head);
                    has_joined = true;
                }
            }
        }
    }

    /// Types whose names start with a word that few others do, or end with another's whole name, as
    /// `Entry` and `VacantEntry` do.
    fn join_kin(&mut self) {
        let units = self.units;
        let heads =
            self.unplaced.keys().copied().chain(self.main_type).filter(|&it| units[it].is_type());
        let names: Vec<(usize, Vec<_>)> =
            heads.map(|at| (at, words::of_identifier(&units[at].piece.name).collect())).collect();
        let mut holders = BTreeMap::<&String, Vec<usize>>::new();
        for (at, name) in &names {
            let is_whole_name =
                |word: &&String| names.iter().any(|(_, it)| it[..] == [(*word).clone()]);
            let keys = BTreeSet::from_iter(
                name.first().into_iter().chain(name.last().filter(is_whole_name)),
            );
            keys.into_iter().for_each(|key| holders.entry(key).or_default().push(*at));
        }
        let types = units.iter().filter(|it| it.is_type()).count();
        let mut kins: Vec<_> = holders.into_values().collect();
        kins.retain(|it| {
            it.len() <= (types / 3).max(3) && self.main_type.is_none_or(|main| !it.contains(&main))
        });
        kins.sort_by_key(Vec::len);
        for kin in kins {
            let is_kin = |(_, family): &(&usize, &Family)| family.iter().any(|it| kin.contains(it));
            let (heads, families): (Vec<usize>, Vec<_>) =
                self.unplaced.iter().filter(is_kin).unzip();
            if families.iter().map(|it| self.lines(it)).sum::<usize>() <= self.sizes.cap {
                heads.iter().skip(1).for_each(|&head| self.join(heads[0], head));
            }
        }
    }

    fn join(&mut self, into: usize, head: usize) {
        let family = self.unplaced.remove(&head).unwrap_or_default();
        self.unplaced.entry(into).or_default().extend(family);
    }

    /// An `impl` for another crate's type, a macro's call and unused code belong to no subject.
    fn keep_strays(&mut self) {
        let is_stray = |(&head, family): (&usize, &Family)| {
            let unit = &self.units[head];
            let is_unused =
                unit.piece.access.text.is_empty() && self.users_of(family).next().is_none();
            match unit.piece.kind {
                PieceKind::Impl { of_trait: Some(_) } | PieceKind::MacroCall => true,
                PieceKind::Function | PieceKind::Value => is_unused && !unit.is_test(),
                _ => false,
            }
        };
        let (strays, rest): (BTreeMap<_, _>, BTreeMap<_, _>) =
            self.unplaced.clone().into_iter().partition(|(head, it)| is_stray((head, it)));
        let moving: usize = rest.values().map(|it| self.lines(it)).sum();
        if !strays.is_empty() && self.kept_lines() - moving <= self.sizes.room {
            self.unplaced = rest;
        }
    }

    fn place_sorts(&mut self) {
        let all: Vec<_> = self.unplaced.values().cloned().collect();
        let heads = Vec::from_iter(self.unplaced.keys().copied());
        let mut sorted = BTreeMap::<_, Vec<usize>>::new();
        for (sort, head) in families::sorts(self.units, &all).into_iter().zip(heads) {
            if let Some(sort) = sort {
                sorted
                    .entry(sort)
                    .or_default()
                    .extend(self.unplaced.remove(&head).unwrap_or_default());
            }
        }
        sorted.into_iter().for_each(|(sort, group)| self.add_part(Some(sort), &group));
    }

    /// `core` are the families of the types that stay. Iterators, errors and visitors go with their
    /// theme.
    fn place_themes(&mut self, core: &[Family]) {
        let units = self.units;
        let mut themed = BTreeMap::<_, Vec<usize>>::new();
        for family in core.iter().filter(|it| !self.is_helper(it)) {
            for &at in family {
                let theme =
                    themes::of_unit(&units[at]).filter(|&it| Some(it) != self.purpose(family));
                theme.into_iter().for_each(|theme| themed.entry(theme).or_default().push(at));
            }
        }
        for (&head, family) in &self.unplaced {
            let is_slight = self.lines(family) * 4 < self.sizes.cap;
            let theme =
                themes::of_unit(&units[head]).or(self.purpose(family).filter(|_| is_slight));
            theme.into_iter().for_each(|theme| themed.entry(theme).or_default().extend(family));
        }
        let core_lines = self.lines(&core.concat());
        for (theme, group) in themed {
            let is_needed = core_lines > self.sizes.limit && self.is_subject_sized(&group);
            if is_needed || !self.is_scrap(&group) {
                self.unplaced.retain(|head, _| !group.contains(head));
                self.add_part(Some(theme), &group);
            }
        }
    }

    fn place_clusters(&mut self, commits: &[Vec<String>]) {
        let families = Vec::from_iter(std::mem::take(&mut self.unplaced).into_values());
        let is_subject = |family: &Family| {
            self.is_subject_sized(family)
                && family.iter().any(|&at| self.units[at].is_implemented(self.units))
        };
        let subjects: Vec<_> = families.iter().map(is_subject).collect();
        let (units, Sizes { cap, room, .. }) = (self.units, self.sizes);
        let cluster = |scrap| cluster::group(units, (&families, &subjects), commits, cap, scrap);
        let mut groups = cluster(0);
        let loose: usize = families.iter().map(|it| self.lines(it)).sum();
        let scraps: usize =
            groups.iter().filter(|it| self.is_scrap(it)).map(|it| self.lines(it)).sum();
        if self.kept_lines() - loose + scraps > room {
            groups = cluster(cap / SCRAPS_IN_A_PART);
        }
        let first = self.titles.len();
        groups.iter().for_each(|group| self.add_part(None, group));

        // A helper's own helpers follow it in the second round.
        for family in families.iter().chain(&families) {
            self.follow_users(family);
        }
        for part in first..self.titles.len() {
            let group = self.units_in(Some(part));
            if self.is_scrap(&group) && self.kept_lines() + self.lines(&group) <= room {
                group.iter().for_each(|&at| self.homes[at] = None);
            }
        }
    }

    /// A helper goes where all of its users are. It stays in the file if that or three parts use it.
    fn follow_users(&mut self, family: &Family) {
        let homes: BTreeSet<Home> = self.users_of(family).map(|at| self.homes[at]).collect();
        let is_called_from_outside = |&at: &usize| {
            let piece = self.units[at].piece;
            piece.kind == PieceKind::Function && !piece.access.text.is_empty()
        };
        if homes.is_empty() || !self.is_helper(family) || family.iter().any(is_called_from_outside)
        {
            return;
        }
        let home = match Vec::from_iter(homes)[..] {
            [only] => only,
            [Some(a), Some(b)] if [Some(a), Some(b)].contains(&self.homes[family[0]]) => return,
            _ => None,
        };
        let held =
            if home.is_some() { self.lines(&self.units_in(home)) } else { self.kept_lines() };
        let most =
            if home.is_some() { self.sizes.cap + self.sizes.cap / 4 } else { self.sizes.room };
        if held + self.lines(family) <= most {
            family.iter().for_each(|&at| self.homes[at] = home);
        }
    }

    fn add_part(&mut self, title: Option<&'a str>, group: &[usize]) {
        group.iter().for_each(|&at| self.homes[at] = Some(self.titles.len()));
        self.titles.push(title);
    }

    pub(super) fn units_in(&self, home: Home) -> Vec<usize> {
        (0..self.units.len()).filter(|&at| self.homes[at] == home).collect()
    }

    fn users_of(&self, family: &[usize]) -> impl Iterator<Item = usize> {
        family.iter().flat_map(|&at| &self.users[at]).copied().filter(|it| !family.contains(it))
    }

    fn purpose(&self, family: &[usize]) -> Option<&'static str> {
        themes::of_type(family.iter().map(|&at| &self.units[at]))
    }

    fn kept_lines(&self) -> usize {
        self.header_lines + self.lines(&self.units_in(None))
    }

    fn lines(&self, group: &[usize]) -> usize {
        group.iter().map(|&at| self.units[at].lines).sum()
    }

    fn is_helper(&self, family: &[usize]) -> bool {
        self.lines(family) * HELPERS_IN_A_PART < self.sizes.cap
    }

    fn is_subject_sized(&self, group: &[usize]) -> bool {
        self.lines(group) * SUBJECTS_IN_A_PART >= self.sizes.cap
    }

    fn is_scrap(&self, group: &[usize]) -> bool {
        self.lines(group) * SCRAPS_IN_A_PART < self.sizes.cap
    }
}

/// Tests, modules and documentation do not count.
fn users(units: &[Unit<'_>]) -> Vec<Vec<usize>> {
    let mut mentioners = BTreeMap::<(&str, bool), Vec<usize>>::new();
    for (at, unit) in units.iter().enumerate() {
        let is_product = !unit.is_test() && !matches!(unit.piece.kind, PieceKind::Module { .. });
        for mention in unit.mentions.iter().filter(|it| is_product && it.conditions != ["doc"]) {
            let is_member = mention.role != Role::Bare;
            mentioners.entry((&mention.name, is_member)).or_default().push(at);
        }
    }
    let of = |unit: &Unit<'_>| {
        let key = (unit.piece.name.as_str(), unit.owner.is_some());
        let is_named = unit.defined().is_some() || unit.owner.is_some();
        mentioners.get(&key).filter(|_| is_named).cloned().unwrap_or_default()
    };
    units.iter().map(of).collect()
}

/// The one that has the module's name, or else one that has twice the code of any other.
fn main_type(subject: &SplitSubject, units: &[Unit<'_>]) -> Option<usize> {
    let types = families::heads(units)
        .into_iter()
        .filter(|&(_, at)| units[at].piece.kind == PieceKind::Type);
    let lines_of = |name| {
        units.iter().filter(|it| it.type_name() == Some(name)).map(|it| it.lines).sum::<usize>()
    };
    let mut sizes: Vec<_> = types.map(|(name, at)| (lines_of(name), at)).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    let module = subject.module.last().map(|it| words::of_identifier(it).collect::<String>());
    let is_namesake = |&&(_, at): &&(usize, usize)| {
        Some(words::of_identifier(&units[at].piece.name).collect()) == module
    };
    let (total, second) = (units.iter().map(|it| it.lines).sum::<usize>(), sizes.get(1));
    let is_dominant = |&&(lines, _): &&(usize, usize)| {
        lines * 4 >= total && second.is_none_or(|&(other, _)| lines >= other * 2)
    };
    sizes.iter().find(is_namesake).or(sizes.first().filter(is_dominant)).map(|&(_, at)| at)
}
