//! Byte-order marks and line ends, by the same rules wherever Keelson reads or writes text.

use std::borrow::Cow;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Text as Keelson reads it everywhere: no byte-order mark, and `\n` for a line end.
pub fn normalize(text: &str) -> Cow<'_, str> {
    let (_, text) = split_byte_order_mark(text);
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text.into() }
}

/// The mark, which is empty where there is none, and the rest.
pub fn split_byte_order_mark(text: &str) -> (&str, &str) {
    text.split_at(if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 })
}

/// The line end that most of `text` has, and so the one for a line that is added to it.
pub fn usual_line_end(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}
