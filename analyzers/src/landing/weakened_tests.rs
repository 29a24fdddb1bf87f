//! The tests that a change deletes or switches off. One that only moves or is renamed is neither.

use keelson_index::{Digest, File, FileId, Flags, ItemId, Tree};
use keelson_model::Location;

use crate::View;

struct Test<'a> {
    file: &'a File,
    id: ItemId,
    name: &'a str,
    digest: Digest,
    /// It is ignored, or is under a `cfg` other than `test`.
    may_be_skipped: bool,
}

/// Each with its place in `before`, as in "deletes the test `reads_a_page`". Only within one
/// worker's change can a new test be an old one rewritten.
pub fn weakened_tests(
    before: Tree<'_>,
    after: Tree<'_>,
    is_one_change: bool,
) -> Vec<(Location, String)> {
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

    let kinds_of_match: [fn(&Test<'_>, &Test<'_>) -> bool; 4] = [
        |old, new| (old.name, old.digest) == (new.name, new.digest),
        |old, new| (old.name, &old.file.path) == (new.name, &new.file.path),
        |old, new| old.name == new.name,
        // A test that takes another's place in its file is taken for the same, renamed.
        |old, new| old.file.path == new.file.path && (old.may_be_skipped || !new.may_be_skipped),
    ];
    let mut weakened = Vec::new();
    let mut report = |test: &Test<'_>, action: &str| {
        weakened.push((
            View::locate_item(test.file, test.id),
            format!("{action} the test `{}`", test.name),
        ));
    };
    for is_match in &kinds_of_match[..if is_one_change { 4 } else { 2 }] {
        old.retain(|test| {
            let Some(at) = new.iter().position(|it| is_match(test, it)) else { return true };
            if new.remove(at).may_be_skipped && !test.may_be_skipped {
                report(test, "adds `#[ignore]` or a `cfg` to");
            }
            false
        });
    }
    old.iter().for_each(|test| report(test, "deletes"));
    weakened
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
            let may_be_skipped =
                (above | outline[id].flags).intersects(Flags::IGNORED | Flags::OPTIONAL);
            Test {
                file,
                id,
                name: &outline[id].text,
                digest: summary.detail(id).digest,
                may_be_skipped,
            }
        }));
    }
    tests
}
