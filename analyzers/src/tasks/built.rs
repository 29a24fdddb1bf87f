//! The items of the base that tasks are to build.

use keelson_coord::{LedgerState, Territory, tasks};
use keelson_index::{Flags, Tree, words};
use keelson_model::Location;
use rustc_hash::{FxHashMap, FxHashSet};

use super::titles;
use crate::View;

/// Splitting every name into words would take too long, so most are passed over by this many letters.
const PREFIX_CHARS: usize = 3;

/// By subject.
#[derive(Default)]
pub(super) struct Built(FxHashMap<String, Vec<Location>>);

impl Built {
    pub(super) fn among<'s>(
        base: Option<Tree<'_>>,
        subjects: impl Iterator<Item = &'s str>,
    ) -> Built {
        let subjects = FxHashSet::from_iter(subjects);
        Built::find(base, subjects.iter().copied(), |key| subjects.contains(key))
    }

    pub(super) fn for_tasks(base: Option<Tree<'_>>, ledger: &LedgerState) -> Built {
        let is_wanted = |key: &str| tasks::building(ledger, key).next().is_some();
        Built::find(base, tasks::subjects(ledger, PREFIX_CHARS), is_wanted)
    }

    pub(super) fn subjects(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub(super) fn in_scope(&self, subject: &str, scope: &[Territory]) -> Option<&Location> {
        // A name of one word means little outside the task's own crate.
        let areas =
            Vec::from_iter(scope.iter().filter(|_| !subject.contains(' ')).map(Territory::area));
        let is_inside =
            |it: &&Location| areas.is_empty() || areas.iter().any(|area| area.covers(&it.path));
        self.0.get(subject)?.iter().find(is_inside)
    }

    /// Each wanted subject starts as one of `samples` does.
    fn find<'s>(
        base: Option<Tree<'_>>,
        samples: impl Iterator<Item = &'s str>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Built {
        let prefixes = FxHashSet::from_iter(samples.map(prefix));
        let mut built = Built::default();
        let Some(files) = base.filter(|_| !prefixes.is_empty()).map(Tree::files) else {
            return built;
        };
        for (file, summary) in files.summaries() {
            let outline = &summary.outline;
            let is_product = |&id: &_| {
                let item: &keelson_index::Item = &outline[id];
                item.kind.is_named() && !item.flags.intersects(Flags::TEST | Flags::DOCTEST)
            };
            for id in summary.units().filter(is_product) {
                let qualified = outline.qualified_name(id);
                let mut words =
                    qualified.split(|c: char| !c.is_alphanumeric()).flat_map(words::humps);
                if !words.any(|word| prefixes.contains(&prefix(word))) {
                    continue;
                }
                let keys = [&*outline[id].text, &qualified].map(titles::key_of_name);
                if let Some(key) = keys.into_iter().find(|key| is_wanted(key)) {
                    built.0.entry(key).or_default().push(View::locate_item(&files[file], id));
                }
            }
        }
        built
    }
}

/// Of the first word.
fn prefix(text: &str) -> [char; PREFIX_CHARS] {
    let mut letters = text.chars().take_while(|&c| c != ' ').flat_map(char::to_lowercase);
    std::array::from_fn(|_| letters.next().unwrap_or(' '))
}
