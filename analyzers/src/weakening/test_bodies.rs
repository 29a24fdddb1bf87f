//! Functions that are still there and check less than they did, and new stubs.

use keelson_model::count;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    change::{Kind, Weakening},
    functions::Function,
    pairs::{Pairs, without},
};

pub(super) fn find(pairs: &Pairs<'_>) -> Vec<Weakening> {
    let helpers = pairs.after.iter().filter(|it| !it.is_test && !it.assertions.is_empty());
    let helpers = FxHashSet::from_iter(helpers.map(|it| it.name.as_str()));
    let weakened = pairs.iter().filter_map(|(old, new)| {
        let (kind, line, text) = skipped(old, new).or_else(|| weaker(pairs, old, new, &helpers))?;
        Some(Weakening { kind, path: new.file.path.clone(), line, text })
    });
    weakened.chain(stubs(pairs)).collect()
}

fn skipped(old: &Function<'_>, new: &Function<'_>) -> Option<(Kind, u32, String)> {
    let (kind, deed) = match () {
        () if !old.is_test || !new.is_test => return None,
        () if new.is_idle && !old.is_idle => (Kind::EmptiedTest, "empties"),
        () if new.expects_panic && !old.expects_panic => {
            (Kind::IgnoredTest, "adds `#[should_panic]` to")
        }
        () if new.early_returns > old.early_returns => {
            (Kind::IgnoredTest, "adds an early `return` to")
        }
        () => return None,
    };
    Some((kind, new.line, format!("{deed} the test `{}`", new.name)))
}

fn weaker(
    pairs: &Pairs<'_>,
    old: &Function<'_>,
    new: &Function<'_>,
    helpers: &FxHashSet<&str>,
) -> Option<(Kind, u32, String)> {
    let (mut lost, added) =
        (without(&old.assertions, &new.assertions), without(&new.assertions, &old.assertions));
    lost.retain(|it| !it.is_trivial);
    if let Some(trivial) = added.iter().find(|it| it.is_trivial && !lost.is_empty()) {
        let text =
            format!("makes an assertion in `{}` always true: `{}`", new.name, trivial.excerpt);
        return Some((Kind::TrivialAssertion, trivial.line, text));
    }
    // One assertion in a loop or a helper can stand for several.
    let is_gathered = !added.is_empty() && new.loops > old.loops
        || new.calls.difference(&old.calls).any(|name| helpers.contains(name.as_str()));
    if is_gathered || lost.len() <= added.len() {
        return None;
    }
    lost.retain(|it| !pairs.has_moved(it));
    let fewer = lost.len().checked_sub(added.len()).filter(|&it| it > 0)?;
    let line =
        if old.file.path == new.file.path { new.file.follow(lost[0].line) } else { new.line };
    let example = if lost.len() == 1 { ":" } else { ", such as" };
    let text = format!(
        "removes {} from `{}`{example} `{}`",
        count(fewer, "assertion"),
        new.name,
        lost[0].excerpt
    );
    Some((
        if new.is_test_code { Kind::RemovedAssertion } else { Kind::RemovedInvariant },
        line,
        text,
    ))
}

/// A stub in a test fails the test or is never reached, so only the others count.
fn stubs(pairs: &Pairs<'_>) -> Vec<Weakening> {
    let known = FxHashMap::from_iter(
        pairs.iter().map(|(old, new)| (std::ptr::from_ref(new), old.stubs.len())),
    );
    let describe = |new: &Function<'_>| {
        let had = known.get(&std::ptr::from_ref(new)).copied().unwrap_or(0);
        let (name, line) =
            new.stubs.last().filter(|_| new.stubs.len() > had && !new.is_test_code)?;
        let text = format!("leaves `{name}!` in `{}`", new.name);
        Some(Weakening { kind: Kind::Stub, path: new.file.path.clone(), line: *line, text })
    };
    pairs.after.iter().filter_map(describe).collect()
}
