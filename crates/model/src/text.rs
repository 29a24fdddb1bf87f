//! Places in text, and small helpers for wording.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// A place in a file, from 0. It holds its column in every unit, so that a front end needs no text
/// to convert it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Point {
    pub line: u32,
    pub bytes: u32,
    pub utf16: u32,
    pub chars: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: Point,
    pub end: Point,
}

/// The unit in which a client counts columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

/// A file's characters of more than one byte: all that converting a column takes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WideChars(Box<[WideChar]>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct WideChar {
    line: u32,
    column: u32,
    bytes: u8,
}

impl Point {
    pub fn line_start(line: u32) -> Point {
        Point { line, ..Point::default() }
    }

    pub fn column(self, encoding: Encoding) -> u32 {
        match encoding {
            Encoding::Utf8 => self.bytes,
            Encoding::Utf16 => self.utf16,
            Encoding::Utf32 => self.chars,
        }
    }
}

impl Span {
    pub fn empty(point: Point) -> Span {
        Span { start: point, end: point }
    }
}

impl WideChars {
    pub fn of(text: &str) -> WideChars {
        if text.is_ascii() {
            return WideChars::default();
        }
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
        let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]));
        let lines = (0..).zip(lines).filter(|(_, text)| !text.is_ascii());
        let wide = lines.flat_map(|(line, text)| {
            let chars = text.char_indices().filter(|(_, c)| !c.is_ascii());
            chars.map(move |(at, c)| WideChar {
                line,
                column: at as u32,
                bytes: c.len_utf8() as u8,
            })
        });
        WideChars(wide.collect())
    }

    pub fn point(&self, line: u32, bytes: u32) -> Point {
        let mut point = Point { line, bytes, utf16: bytes, chars: bytes };
        let on_line = &self.0[self.0.partition_point(|it| it.line < line)..];
        let is_before =
            |it: &&WideChar| it.line == line && it.column + u32::from(it.bytes) <= bytes;
        for wide in on_line.iter().take_while(is_before) {
            point.chars -= u32::from(wide.bytes) - 1;
            point.utf16 -= u32::from(wide.bytes) - if wide.bytes == 4 { 2 } else { 1 };
        }
        point
    }

    pub fn span(&self, line: u32, column: u32, len: u32) -> Span {
        Span { start: self.point(line, column), end: self.point(line, column + len) }
    }
}

/// "1 site", "2 sites".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// With a space for each line break. Names and reasons pass through this on their way into a line
/// of output, so that they cannot start one of their own.
pub fn one_line(text: &str) -> String {
    let is_break = |c| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    text.replace("\r\n", " ").replace(is_break, " ")
}

/// "`a`, `b` and `c`", cut short after four.
pub fn list(names: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 4;
    let mut names: Vec<String> =
        names.into_iter().map(|name| format!("`{}`", one_line(&name.to_string()))).collect();
    if names.len() > SHOWN {
        let hidden = names.drain(SHOWN - 1..).len();
        names.push(format!("{hidden} more"));
    }
    match names.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}
