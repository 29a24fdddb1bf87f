//! The ways in which a change makes itself easier to pass. `land` and `review` share them.

mod assertions;
mod change;
mod functions;
mod gate_files;
mod lints;
mod pairs;
mod settings;
mod test_bodies;
mod test_cases;
#[cfg(test)]
mod tests;

use keelson_index::Tree;
use keelson_model::Config;

pub use self::change::{ChangedFile, Kind, Weakening};
use self::pairs::Pairs;

/// `trees` and `configs` are from before the change and after it. Only within one worker's change
/// can a test have been renamed or rewritten.
pub fn find(
    files: &[ChangedFile],
    trees: [Tree<'_>; 2],
    configs: [&Config; 2],
    is_one_change: bool,
) -> Vec<Weakening> {
    let is_test_file = |path: &str| {
        trees.iter().any(|tree| {
            let mount = tree.files().find(path).and_then(|id| tree.modules().of_file(id));
            mount.is_some_and(|it| it.flags.contains(keelson_index::Flags::TEST))
        })
    };
    let pairs = Pairs::of(files, &is_test_file);
    let mut found = test_cases::find(trees, files, &pairs, is_one_change);
    found.extend(in_texts(files, &pairs, configs));
    found.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    found
}

/// All that needs no module tree.
fn in_texts(files: &[ChangedFile], pairs: &Pairs<'_>, configs: [&Config; 2]) -> Vec<Weakening> {
    [test_bodies::find(pairs), lints::find(files), settings::find(files, configs)].concat()
}
