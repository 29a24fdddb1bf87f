//! Follows each function of a change from before it to after it, through moves and renames.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{
    assertions::Assertion,
    change::ChangedFile,
    functions::{self, Function},
};

/// From this likeness, a function that is gone and one that is new are one that was renamed.
const MIN_LIKENESS: f32 = 0.55;
/// Beyond this many comparisons, a rename is followed only within its file.
const MAX_COMPARISONS: usize = 250_000;

pub(super) struct Pairs<'a> {
    pub(super) before: Vec<Function<'a>>,
    pub(super) after: Vec<Function<'a>>,
    /// For each function from before.
    successors: Vec<Option<usize>>,
    /// How often each assertion has newly appeared in some function. One can excuse only one loss.
    gained: RefCell<FxHashMap<String, usize>>,
}

impl<'a> Pairs<'a> {
    pub(super) fn of(files: &'a [ChangedFile], is_test_file: &dyn Fn(&str) -> bool) -> Pairs<'a> {
        let [before, after] = [false, true].map(|is_after| {
            let rust = files.iter().filter(|file| file.path.ends_with(".rs"));
            Vec::from_iter(
                rust.flat_map(|file| functions::read(file, is_after, is_test_file(&file.path))),
            )
        });
        let successors = successors(&before, &after);
        let mut predecessors = vec![None; after.len()];
        for (old, &new) in before.iter().zip(&successors) {
            new.into_iter().for_each(|new| predecessors[new] = Some(old));
        }
        let mut gained = FxHashMap::default();
        for (new, old) in after.iter().zip(predecessors) {
            for assertion in without(&new.assertions, old.map_or(&[], |it| &it.assertions)) {
                *gained.entry(assertion.key.clone()).or_default() += 1;
            }
        }
        Pairs { before, after, successors, gained: gained.into() }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Function<'a>, &Function<'a>)> {
        self.before
            .iter()
            .zip(&self.successors)
            .filter_map(|(old, new)| Some((old, &self.after[(*new)?])))
    }

    pub(super) fn gone(&self) -> impl Iterator<Item = &Function<'a>> {
        self.before
            .iter()
            .zip(&self.successors)
            .filter(|(_, new)| new.is_none())
            .map(|(old, _)| old)
    }

    /// The function whose name was on this line, from 1, and what it has become.
    pub(super) fn at(
        &self,
        path: &str,
        line: u32,
    ) -> Option<(&Function<'a>, Option<&Function<'a>>)> {
        let at =
            self.before.iter().position(|it| it.line == line && it.file.path.as_str() == path)?;
        Some((&self.before[at], self.successors[at].map(|new| &self.after[new])))
    }

    /// Whether an assertion that one function has lost has appeared in another.
    pub(super) fn has_moved(&self, assertion: &Assertion) -> bool {
        let mut gained = self.gained.borrow_mut();
        gained
            .get_mut(&assertion.key)
            .filter(|count| **count > 0)
            .map(|count| *count -= 1)
            .is_some()
    }
}

/// Those of `these` that `those` has no match for, counting repeats.
pub(super) fn without<'a>(these: &'a [Assertion], those: &[Assertion]) -> Vec<&'a Assertion> {
    let mut counts = FxHashMap::<&str, usize>::default();
    those.iter().for_each(|it| *counts.entry(&it.key).or_default() += 1);
    let is_unmatched = |it: &&Assertion| {
        counts.get_mut(&*it.key).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    these.iter().filter(is_unmatched).collect()
}

fn successors(before: &[Function<'_>], after: &[Function<'_>]) -> Vec<Option<usize>> {
    let (mut successors, mut is_taken) = (vec![None; before.len()], vec![false; after.len()]);
    let mut by_name = FxHashMap::<&str, Vec<usize>>::default();
    after.iter().enumerate().for_each(|(at, it)| by_name.entry(&it.name).or_default().push(at));
    type Rule = fn(&Function<'_>, &Function<'_>) -> bool;
    let by_same_name: [Rule; 4] = [
        |old, new| {
            (&old.file.path, &old.container, &old.pairs)
                == (&new.file.path, &new.container, &new.pairs)
        },
        |old, new| (&old.file.path, &old.container) == (&new.file.path, &new.container),
        |old, new| old.likeness(new) >= MIN_LIKENESS,
        |old, new| old.is_test && new.is_test,
    ];
    for is_same in by_same_name {
        for (old, successor) in before.iter().zip(&mut successors).filter(|(_, it)| it.is_none()) {
            let namesakes = by_name.get(&*old.name).into_iter().flatten().copied();
            *successor =
                namesakes.into_iter().find(|&at| !is_taken[at] && is_same(old, &after[at]));
            successor.iter().for_each(|&at| is_taken[at] = true);
        }
    }

    let gone = Vec::from_iter((0..before.len()).filter(|&at| successors[at].is_none()));
    let new = Vec::from_iter((0..after.len()).filter(|&at| !is_taken[at]));
    let is_small = gone.len() * new.len() <= MAX_COMPARISONS;
    let may_be_renamed = |&(old, new): &(usize, usize)| {
        before[old].is_test == after[new].is_test
            && (is_small || before[old].file.path == after[new].file.path)
    };
    let all = gone.iter().flat_map(|&old| new.iter().map(move |&new| (old, new)));
    let scored =
        all.filter(may_be_renamed).map(|(old, new)| (before[old].likeness(&after[new]), old, new));
    let mut renames = Vec::from_iter(scored.filter(|it| it.0 >= MIN_LIKENESS));
    renames.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, old, new) in renames {
        if successors[old].is_none() && !std::mem::replace(&mut is_taken[new], true) {
            successors[old] = Some(new);
        }
    }
    successors
}
