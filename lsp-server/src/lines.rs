//! Lines as LSP counts them. It also ends one at a `\r` that stands alone, which Rust and git do not.

use std::{
    cell::RefCell,
    collections::HashMap,
    fs,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use keelson_model::{Encoding, Point};
use keelson_records::split_byte_order_mark;
use tower_lsp_server::ls_types as lsp;

/// When a file was written, and its text if the two counts differ in it.
type Examined = (Option<SystemTime>, Option<Arc<str>>);

/// Remembers which saved files have such a `\r`, so that each is read once.
#[derive(Default)]
pub(crate) struct SavedFiles(RefCell<HashMap<PathBuf, Examined>>);

impl SavedFiles {
    pub(crate) fn text_with_lone_return(&self, path: &Path) -> Option<Arc<str>> {
        let written = fs::metadata(path).and_then(|it| it.modified()).ok();
        let mut known = self.0.borrow_mut();
        if known.get(path).is_none_or(|(time, _)| *time != written) {
            let text = saved_text(path).filter(|it| has_lone_return(it));
            known.insert(path.to_owned(), (written, text.map(Into::into)));
        }
        known[path].1.clone()
    }
}

/// Agents ask about files that they never opened. A pipe or a huge file would stall every client.
pub(crate) fn saved_text(path: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 16 << 20;
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
    let text = fs::read_to_string(path).ok()?;
    Some(split_byte_order_mark(&text).1.to_owned())
}

pub(crate) fn has_lone_return(text: &str) -> bool {
    text.match_indices('\r').any(|(at, _)| !text[at..].starts_with("\r\n"))
}

/// A line past the last is the end of the text. A column past its line's end, or inside a
/// character, moves back.
pub(crate) fn offset(text: &str, position: lsp::Position, encoding: Encoding) -> usize {
    let line = lines(text).nth(position.line as usize).unwrap_or(text.len()..text.len());
    let mut passed = 0;
    let overshoots = |&(_, c): &(usize, char)| {
        passed += width(c, encoding);
        passed > position.character as usize
    };
    text[line.clone()].char_indices().find(overshoots).map_or(line.end, |(at, _)| line.start + at)
}

pub(crate) fn position(text: &str, point: Point, encoding: Encoding) -> lsp::Position {
    let start: usize = text.split_inclusive('\n').take(point.line as usize).map(str::len).sum();
    let offset = text.floor_char_boundary(start + point.bytes as usize);
    let before = (0..).zip(lines(text)).take_while(|(_, line)| line.start <= offset);
    let (number, line) = before.last().unwrap_or_default();
    let column: usize = text[line.start..offset].chars().map(|c| width(c, encoding)).sum();
    lsp::Position::new(number, column as u32)
}

/// Each without its end.
fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let from = |start: usize| {
        start
            ..memchr::memchr2(b'\r', b'\n', &text.as_bytes()[start..])
                .map_or(text.len(), |at| start + at)
    };
    std::iter::successors(Some(from(0)), move |line| {
        let end = if text[line.end..].starts_with("\r\n") { 2 } else { 1 };
        (line.end < text.len()).then(|| from(line.end + end))
    })
}

fn width(c: char, encoding: Encoding) -> usize {
    match encoding {
        Encoding::Utf8 => c.len_utf8(),
        Encoding::Utf16 => c.len_utf16(),
        Encoding::Utf32 => 1,
    }
}
