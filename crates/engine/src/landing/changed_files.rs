//! The texts of a change, and what no landing should bring to the base.

use keelson_analyzers::weakening::ChangedFile;
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{Blob, FileMode, PathChange};
use keelson_records::normalize;
use keelson_workspace::Repository;

/// One that cannot be read is empty here, and is reported as unread.
pub(super) fn read(repository: &Repository, changes: &[PathChange]) -> Vec<ChangedFile> {
    let read = |PathChange { path, before, after }: &PathChange| {
        let text = |blob: Blob| {
            let bytes = repository.source(path, blob.id, MAX_FILE_BYTES).unwrap_or_default();
            normalize(&String::from_utf8_lossy(&bytes)).into_owned()
        };
        ChangedFile { path: path.clone(), before: before.map(text), after: after.map(text) }
    };
    changes.iter().map(read).collect()
}

/// Conflict markers, and submodules that only their author has. Each has its line, and follows "it".
pub(super) fn accidents<'a>(
    repository: &Repository,
    changes: &[PathChange],
    files: &'a [ChangedFile],
) -> Vec<(&'a ChangedFile, u32, &'static str)> {
    let judge = |(change, file): (&PathChange, &'a ChangedFile)| {
        let submodule = change.after.filter(|it| it.mode == FileMode::Submodule);
        if submodule.is_some_and(|it| {
            repository.is_unpushed_in_submodule(&format!("{}/", file.path), it.id)
        }) {
            let text = "sets this submodule to a commit that is not pushed, so nobody else could \
                        check it out. Push that commit first";
            return Some((file, 1, text));
        }
        let [before, after] =
            [&file.before, &file.after].map(|it| marked_lines(it.as_deref().unwrap_or_default()));
        (after.len() > before.len()).then(|| (file, after[0], "adds conflict markers"))
    };
    changes.iter().zip(files).filter_map(judge).collect()
}

fn marked_lines(text: &str) -> Vec<u32> {
    let is_marker = |line: &str| {
        let rest = line.strip_prefix("<<<<<<<").or(line.strip_prefix(">>>>>>>"));
        rest.is_some_and(|it| it.is_empty() || it.starts_with(' '))
    };
    (1..).zip(text.lines()).filter(|(_, line)| is_marker(line)).map(|(number, _)| number).collect()
}
