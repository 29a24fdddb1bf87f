//! Reads versions of files, and compares their lines.

use std::{ops::Range, sync::Arc};

use super::cache::{Lines, Merger};
use crate::{File, FileEdit, Hunk, Place, Version, hunks, line_merge};

/// Git takes a file for binary if a NUL is among this many bytes at its start.
const BYTES_SEARCHED_FOR_NUL: usize = 8000;

impl Merger<'_> {
    pub fn read(self, version: &Version) -> Option<Vec<u8>> {
        let Some(sides) = &version.merged_from else {
            return self.inputs.read(&version.path, version.blob.id);
        };
        let texts = [self.read(&sides.ours)?, self.read(&sides.theirs)?];
        let [ours, theirs] =
            texts.each_ref().map(|it| Vec::from_iter(it.split_inclusive(|&byte| byte == b'\n')));
        Some(line_merge::apply(&sides.regions, &ours, &theirs).concat())
    }

    pub fn read_text(self, version: &Version) -> Option<String> {
        Some(keelson_records::normalize(str::from_utf8(&self.read(version)?).ok()?).into_owned())
    }

    /// A summary keeps most names only as hashes.
    pub fn spelling(self, file: &File, Place { line, column, len }: Place) -> Option<String> {
        let text = self.read_text(&Version::of_file(file))?;
        Some(
            text.lines()
                .nth(line as usize)?
                .get(column as usize..(column + len) as usize)?
                .to_owned(),
        )
    }

    /// Where some lines of `from` are in `to`, and whether they are there unchanged. For lines that
    /// were replaced, that is their replacement.
    pub fn map_lines(self, from: &Version, to: &Version, lines: Range<u32>) -> (Range<u32>, bool) {
        hunks::map(&self.hunks(Some(from), Some(to)).unwrap_or_default(), lines)
    }

    /// Where some lines of an edit's result are in the file as its worker has it.
    pub fn lines_as_written(self, edit: &FileEdit, lines: Range<u32>) -> Range<u32> {
        match (&edit.after, Version::sides_of(&edit.written)) {
            (Some(rebased), [_, Some(written)]) => self.map_lines(rebased, &written, lines).0,
            _ => lines,
        }
    }

    /// Nothing if either is binary, or cannot be read.
    pub fn hunks(self, before: Option<&Version>, after: Option<&Version>) -> Option<Arc<[Hunk]>> {
        let ids = [before, after].map(|side| side.map(|it| it.blob.id));
        if ids[0] == ids[1] {
            return Some(Arc::default());
        }
        self.cache.hunks.get_or(ids, || {
            let hashes = |side: Option<_>| side.map_or(Some(Arc::default()), |it| self.hashes(it));
            Some(hunks::between_lines(&hashes(before)?, &hashes(after)?).into())
        })
    }

    pub(super) fn hashes(self, version: &Version) -> Option<Arc<[u32]>> {
        match self.lines(version)? {
            Lines::Text(hashes) => Some(hashes),
            Lines::Binary => None,
        }
    }

    pub(super) fn lines(self, version: &Version) -> Option<Lines> {
        self.cache.lines.get_or(version.blob.id, || {
            if let Some(sides) = &version.merged_from {
                let (ours, theirs) = (self.hashes(&sides.ours)?, self.hashes(&sides.theirs)?);
                return Some(Lines::Text(line_merge::apply(&sides.regions, &ours, &theirs).into()));
            }
            let bytes = self.read(version)?;
            let is_binary = bytes.iter().take(BYTES_SEARCHED_FOR_NUL).any(|&byte| byte == 0);
            Some(if is_binary {
                Lines::Binary
            } else {
                Lines::Text(hunks::line_hashes(&bytes).into())
            })
        })
    }
}
