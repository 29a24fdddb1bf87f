//! Carries one side's edits to the files that the other side has moved their items to.

mod imports;
mod text;

use std::collections::BTreeSet;

use keelson_index::syntax::SyntaxKind;
use keelson_records::normalize;
use rustc_hash::FxHashSet;

use self::text::{Splice, apply, indent_of, is_only_moved, reindented, relative_paths, with_space};
use crate::{
    Language, Outcome, Sides,
    align::{ALIKE, align, likeness},
    as_saved,
    element::{Element, Kind, Order},
    lines, rust,
};

/// A Rust file that our side has added or changed.
#[derive(Clone)]
pub struct Destination {
    pub path: String,
    /// Empty if the file is new.
    pub base: String,
    /// As it stands in the merge.
    pub text: String,
}

/// Our side has moved items out of the file at `path`, which is empty if it is gone, and their side
/// has edited some. This makes those edits in `destinations`, and returns their file without them.
pub fn follow_moves(
    path: &str,
    texts: Sides<&str>,
    destinations: &mut [Destination],
) -> Option<String> {
    let plain = texts.map(normalize);
    let plain = plain.as_ref().map(|text| &**text);
    let files = plain.map(rust::parse).transpose()?;
    // Thousands of files may have changed, and only one that has a line of ours is worth parsing.
    let gone = &telling_lines(plain.base) - &telling_lines(plain.ours);
    let is_likely = |it: &&mut Destination| !telling_lines(&it.text).is_disjoint(&gone);
    let mut destinations = Vec::from_iter(destinations.iter_mut().filter(is_likely));
    let paths = Vec::from_iter(destinations.iter().map(|it| it.path.clone()));
    let new_texts = Vec::from_iter(destinations.iter().map(|it| normalize(&it.text).into_owned()));
    let old_texts = Vec::from_iter(destinations.iter().map(|it| normalize(&it.base).into_owned()));
    let [new_files, old_files] =
        [&new_texts, &old_texts].map(|all| Vec::from_iter(all.iter().map(|it| rust::parse(it))));

    let mut arrivals = Vec::new();
    for (at, (new, old)) in new_files.iter().zip(&old_files).enumerate() {
        let Some((new, old)) = new.as_ref().zip(old.as_ref()) else { continue };
        let known = items(old);
        let arrived =
            items(new).into_iter().filter(|it| !known.iter().any(|known| known.is_namesake(it)));
        arrivals.extend(arrived.map(|item| Arrival {
            destination: at,
            path: &paths[at],
            text: &new_texts[at],
            item,
        }));
    }
    let mut follower = Follower {
        texts: plain,
        staying: items(&files.ours),
        arrivals,
        reverts: Vec::new(),
        edits: vec![Vec::new(); destinations.len()],
        names: vec![BTreeSet::new(); destinations.len()],
        module: None,
    };
    follower.list(&files.base, &files.theirs, "", !plain.ours.is_empty())?;
    let Follower { reverts, edits, names, .. } = follower;
    if reverts.is_empty() {
        return None;
    }

    let mut left = apply(plain.theirs, reverts);
    let mut carried = Vec::new();
    for (at, edits) in edits.into_iter().enumerate().filter(|(_, edits)| !edits.is_empty()) {
        let (destination, before) = (&mut destinations[at], &new_texts[at]);
        let source = imports::Source { path, files: files.as_ref() };
        let target = imports::Target {
            path: &paths[at],
            base: old_files[at].as_ref()?,
            merged: new_files[at].as_ref()?,
            names: &names[at],
        };
        let text = source.supply(&target, apply(before, edits), &mut carried)?;
        let saved = &*destination.text;
        destination.text = as_saved(&text, Sides { base: saved, ours: saved, theirs: saved });
    }
    left = imports::without_unused(&left, &files.base, &carried).unwrap_or(left);
    Some(as_saved(&left, Sides { base: texts.theirs, ours: texts.theirs, ..texts }))
}

/// Inline modules are left out of its name, since moving one to a file changes nothing else.
struct Item<'e, 'a> {
    /// The key of its `impl`, if it has one.
    owner: &'e str,
    element: &'e Element<'a>,
}

struct Arrival<'e, 'a> {
    destination: usize,
    path: &'a str,
    text: &'a str,
    item: Item<'e, 'a>,
}

struct Follower<'e, 'a> {
    texts: Sides<&'a str>,
    /// The items that our file still has.
    staying: Vec<Item<'e, 'a>>,
    arrivals: Vec<Arrival<'e, 'a>>,
    /// To their text.
    reverts: Vec<Splice>,
    /// To each destination.
    edits: Vec<Vec<Splice>>,
    /// Those that the edits bring to each.
    names: Vec<BTreeSet<&'a str>>,
    /// The inline module that is being visited.
    module: Option<&'a str>,
}

impl<'e, 'a> Follower<'e, 'a> {
    /// Nothing if an edit conflicts with what our side did to the item as it moved it.
    fn list(
        &mut self,
        base: &'e Element<'a>,
        theirs: &'e Element<'a>,
        owner: &'e str,
        stays: bool,
    ) -> Option<()> {
        let (before, after) = (&base.children, &theirs.children);
        let origins = align(before, after, Order::Free);
        for (at, edited) in after.iter().enumerate().filter(|(_, it)| is_item(it)) {
            let Some(original) = origins[at].map(|origin| &before[origin]) else {
                if !stays && (self.module.is_some() || relative_paths(edited) == 0) {
                    let (above, below) = origins.split_at(at);
                    let neighbours = above.iter().rev().chain(below).flatten();
                    self.add(edited, neighbours.map(|&it| Item { owner, element: &before[it] }));
                }
                continue;
            };
            if original.digest() == edited.digest() {
                continue;
            }
            let item = Item { owner, element: original };
            match members(original).zip(members(edited)) {
                Some(((owner, before), (_, after))) => {
                    let stays = self
                        .staying
                        .iter()
                        .any(|it| it.is_namesake(&item) && members(it.element).is_some());
                    let outer = self.module;
                    self.module = original
                        .children
                        .iter()
                        .find(|it| it.is(SyntaxKind::NAME))
                        .map(|it| it.code)
                        .or(outer);
                    self.list(before, after, owner, stays)?;
                    self.module = outer;
                }
                None => self.edit(&item, edited)?,
            }
        }
        for at in (0..before.len()).filter(|&at| !origins.contains(&Some(at))) {
            let above = origins.iter().rposition(|origin| origin.is_some_and(|it| it < at));
            self.delete(&Item { owner, element: &before[at] }, after[above.unwrap_or(0)].bytes.end);
        }
        Some(())
    }

    /// A new relative path would lead elsewhere from another module, so it is a conflict.
    fn edit(&mut self, original: &Item<'_, '_>, edited: &Element<'a>) -> Option<()> {
        let Some(Arrival { destination, text, item, .. }) = self.arrival_of(original) else {
            return Some(());
        };
        let indent = indent_of(item.element, text);
        let versions = Sides {
            base: reindented(original.element, self.texts.base, indent),
            ours: item.element.text(),
            theirs: reindented(edited, self.texts.theirs, indent),
        };
        let merged = match Language::Rust.merge(versions.as_strs()) {
            Outcome::Merged(merged) => merged,
            // Paths that were only adapted to the new file are no logic to conflict with.
            _ if is_only_moved(original.element, item.element) => {
                lines::merge_words(versions.as_strs())?
            }
            Outcome::Conflict(_) => return None,
        };
        if self.module.is_none() && relative_paths(edited) > relative_paths(original.element) {
            return None;
        }
        let (destination, bytes) = (*destination, item.element.bytes.clone());
        self.edits[destination].push((bytes, merged));
        let old_names = imports::names_in(original.element);
        self.names[destination]
            .extend(imports::names_in(edited).into_iter().filter(|it| !old_names.contains(it)));
        self.reverts.push((edited.bytes.clone(), original.element.text()));
        Some(())
    }

    /// What held it has moved, so it goes beside its nearest neighbour.
    fn add<'n>(&mut self, added: &Element<'a>, mut neighbours: impl Iterator<Item = Item<'n, 'n>>) {
        let Some(Arrival { destination, text, item, .. }) =
            neighbours.find_map(|it| self.arrival_of(&it))
        else {
            return;
        };
        let (indent, end) = (indent_of(item.element, text), item.element.bytes.end);
        let (destination, text) = (*destination, reindented(added, self.texts.theirs, indent));
        self.edits[destination].push((end..end, format!("\n\n{indent}{text}")));
        self.names[destination].extend(imports::names_in(added));
        self.reverts.push((with_space(added), String::new()));
    }

    /// `place` is where their text would have it.
    fn delete(&mut self, original: &Item<'_, '_>, place: usize) {
        let Some(Arrival { destination, item, .. }) = self.arrival_of(original) else { return };
        // An item that was edited as it moved is not ours to delete.
        if is_only_moved(original.element, item.element) {
            let (destination, bytes) = (*destination, with_space(item.element));
            self.edits[destination].push((bytes, String::new()));
            self.reverts
                .push((place..place, original.element.space.to_owned() + &original.element.text()));
        }
    }

    /// The one new item elsewhere that has its name and is like it.
    fn arrival_of(&self, original: &Item<'_, '_>) -> Option<&Arrival<'e, 'a>> {
        let is_like = |it: &Item<'_, '_>| {
            it.is_namesake(original) && likeness(it.element, original.element) >= ALIKE
        };
        if !is_item(original.element) || self.staying.iter().any(is_like) {
            return None;
        }
        let mut namesakes = Vec::from_iter(self.arrivals.iter().filter(|it| is_like(&it.item)));
        if let Some(module) = self.module.filter(|_| namesakes.len() > 1) {
            namesakes
                .retain(|it| it.path.trim_end_matches(".rs").split('/').any(|part| part == module));
        }
        namesakes.pop().filter(|_| namesakes.is_empty())
    }
}

impl Item<'_, '_> {
    fn is_namesake(&self, other: &Item<'_, '_>) -> bool {
        self.owner == other.owner && self.element.traits.key == other.element.traits.key
    }
}

/// Those that hold a name, each from its first keyword on.
fn telling_lines(text: &str) -> FxHashSet<&str> {
    let lines = text.lines().map(str::trim).filter(|line| line.contains(char::is_alphabetic));
    lines
        .map(|line| {
            line.split_once(' ')
                .filter(|(first, _)| first.starts_with("pub"))
                .map_or(line, |(_, rest)| rest)
        })
        .collect()
}

fn items<'e, 'a>(file: &'e Element<'a>) -> Vec<Item<'e, 'a>> {
    let (mut items, mut lists) = (Vec::new(), vec![("", file)]);
    while let Some((owner, list)) = lists.pop() {
        for element in list.children.iter().filter(|it| is_item(it)) {
            items.push(Item { owner, element });
            lists.extend(members(element));
        }
    }
    items
}

fn is_item(element: &Element<'_>) -> bool {
    matches!(element.traits.kind, Kind::Rust(kind) if !matches!(kind, SyntaxKind::USE | SyntaxKind::ATTR))
}

/// The list of an inline module or an inherent `impl`, whose members can part ways, with their owner.
fn members<'e, 'a>(element: &'e Element<'a>) -> Option<(&'e str, &'e Element<'a>)> {
    let list = element.children.last()?;
    let is_inherent =
        element.is(SyntaxKind::IMPL) && element.children.iter().all(|it| it.code != "for");
    let owner = if is_inherent { &*element.traits.key } else { "" };
    (is_inherent || list.is(SyntaxKind::ITEM_LIST)).then_some((owner, list))
}
