//! The tests that a change deletes or switches off. One that only moves or is renamed is neither.

use std::collections::BTreeMap;

use keelson_index::{Digest, File, FileId, Flags, ItemId, Tree};
use keelson_model::{count, list};

use super::{
    change::{ChangedFile, Kind, Weakening},
    pairs::Pairs,
};
use crate::View;

struct Test<'a> {
    file: &'a File,
    id: ItemId,
    name: &'a str,
    digest: Digest,
    /// Whether it is ignored, and whether it is under a `cfg` other than `test`.
    skips: Flags,
}

type Match<'m> = &'m dyn Fn(&Test<'_>, &Test<'_>) -> bool;

/// At most one for each kind and file.
pub(super) fn find(
    [before, after]: [Tree<'_>; 2],
    changed: &[ChangedFile],
    pairs: &Pairs<'_>,
    is_one_change: bool,
) -> Vec<Weakening> {
    let mut files = before.files().differences(after.files());
    if !std::ptr::eq(before.modules(), after.modules()) {
        let is_remounted = |&(id, file): &(FileId, &std::sync::Arc<File>)| {
            after.files().get(&file.path).is_some_and(|it| it.id == file.id)
                && mounting(before, id) != mounting(after, id)
        };
        files
            .extend(before.files().iter().filter(is_remounted).map(|(id, _)| (Some(id), Some(id))));
    }
    let mut old = tests_in(before, files.iter().filter_map(|&(old, _)| old));
    let mut new = tests_in(after, files.iter().filter_map(|&(_, new)| new));

    let is_renamed = |old: &Test<'_>, new: &Test<'_>| match pairs.at(&old.file.path, old.line()) {
        Some((_, successor)) => {
            successor.is_some_and(|it| (&it.file.path, it.line) == (&new.file.path, new.line()))
        }
        // Its body is inside a macro, so a test that takes its place is taken for the same.
        None => old.file.path == new.file.path && old.skips.contains(new.skips),
    };
    let kinds_of_match: [Match<'_>; 4] = [
        &|old, new| (old.name, old.digest) == (new.name, new.digest),
        &|old, new| (old.name, &old.file.path) == (new.name, &new.file.path),
        &|old, new| old.name == new.name,
        &is_renamed,
    ];
    let mut weakened = BTreeMap::<_, (u32, Vec<&str>)>::new();
    for is_match in &kinds_of_match[..if is_one_change { 4 } else { 2 }] {
        old.retain(|test| {
            let Some(at) = new.iter().position(|it| is_match(test, it)) else { return true };
            let now = new.remove(at);
            if !test.skips.contains(now.skips) {
                let entry = weakened.entry((Kind::IgnoredTest, &now.file.path));
                entry.or_insert((now.line(), Vec::new())).1.push(now.name);
            }
            false
        });
    }
    // A test that is divided, or joined to another, leaves all its assertions somewhere.
    let is_absorbed = |test: &Test<'_>| {
        pairs.at(&test.file.path, test.line()).is_some_and(|(old, successor)| {
            successor.is_none()
                && !old.assertions.is_empty()
                && old.assertions.iter().all(|it| pairs.has_moved(it))
        })
    };
    for test in old.iter().filter(|it| !is_one_change || !is_absorbed(it)) {
        let file = changed.iter().find(|it| it.path == test.file.path);
        let first = || (file.map_or(test.line(), |it| it.follow(test.line())), Vec::new());
        weakened
            .entry((Kind::DeletedTest, &test.file.path))
            .or_insert_with(first)
            .1
            .push(test.name);
    }
    for test in pairs.gone().filter(|it| it.is_in_macro) {
        let first = || (test.file.follow(test.line), Vec::new());
        weakened
            .entry((Kind::DeletedTest, &test.file.path))
            .or_insert_with(first)
            .1
            .push(&test.name);
    }
    // Its tests may be written by macros.
    let switched_off = files.iter().filter_map(|&(old, new)| {
        let (was, path) = (mounting(before, old?)?, &after.files()[new?].path);
        let is_off = mounting(after, new?)
            .is_none_or(|it| it.contains(Flags::OPTIONAL) && !was.contains(Flags::OPTIONAL));
        let is_news =
            was.contains(Flags::TEST) && is_off && tests_in(before, old.into_iter()).is_empty();
        is_news.then(|| Weakening {
            kind: Kind::IgnoredTest,
            path: path.clone(),
            line: 1,
            text: "leaves this file of tests out of the build".to_owned(),
        })
    });
    let describe =
        |((kind, path), (line, names)): ((Kind, &keelson_model::RelPath), (u32, Vec<&str>))| {
            let deed = if kind == Kind::DeletedTest {
                "deletes"
            } else {
                "adds `#[ignore]` or a `cfg` to"
            };
            let tests = if names.len() == 1 {
                "the test".to_owned()
            } else {
                format!("{}:", count(names.len(), "test"))
            };
            Weakening {
                kind,
                path: path.clone(),
                line,
                text: format!("{deed} {tests} {}", list(names)),
            }
        };
    weakened.into_iter().map(describe).chain(switched_off).collect()
}

impl Test<'_> {
    fn line(&self) -> u32 {
        View::locate_item(self.file, self.id).line
    }
}

/// The flags of the declarations that lead to it. Nothing if no crate compiles it.
fn mounting(tree: Tree<'_>, file: FileId) -> Option<Flags> {
    tree.modules().of_file(file).filter(|_| tree.modules().is_compiled(file)).map(|it| it.flags)
}

fn tests_in(tree: Tree<'_>, files: impl Iterator<Item = FileId>) -> Vec<Test<'_>> {
    let mut tests = Vec::new();
    for (file, above) in files.filter_map(|id| Some((&*tree.files()[id], mounting(tree, id)?))) {
        let Some(summary) = file.summary() else { continue };
        let outline = &summary.outline;
        let cases = outline.ids().filter(|&id| outline[id].flags.contains(Flags::TEST_CASE));
        tests.extend(cases.map(|id| {
            let skips = (above | outline[id].flags) & (Flags::IGNORED | Flags::OPTIONAL);
            Test { file, id, name: &outline[id].text, digest: summary.detail(id).digest, skips }
        }));
    }
    tests
}
