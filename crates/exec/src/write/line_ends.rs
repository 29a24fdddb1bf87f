//! Gives a file's new text the byte-order mark and the line ends of its old one.

use imara_diff::{Algorithm, Diff, InternedInput};
use keelson_records::{split_byte_order_mark, usual_line_end};

/// A line that stays keeps its own end. A new one gets the end that most of `before` has.
pub(super) fn like(before: &str, after: &str) -> String {
    let ([old, new], usual) = ([before, after].map(lines), usual_line_end(before));
    let mut text = split_byte_order_mark(before).0.to_owned();

    let mut input = InternedInput::default();
    input.update_before(old.iter().map(|(line, _)| *line));
    input.update_after(new.iter().map(|(line, _)| *line));
    let diff = Diff::compute(Algorithm::Histogram, &input);
    let mut kept = (0..).zip(&old).filter(|(at, _)| !diff.is_removed(*at)).map(|(_, line)| line.1);
    for (at, (line, end)) in (0..).zip(&new) {
        let own = if diff.is_added(at) { None } else { kept.next() };
        text += line;
        if !end.is_empty() {
            text += own.filter(|it| !it.is_empty()).unwrap_or(usual);
        }
    }
    text
}

/// Each line, and its end.
fn lines(text: &str) -> Vec<(&str, &str)> {
    let lines = split_byte_order_mark(text).1.split_inclusive('\n');
    lines
        .map(|line| {
            let bare = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
            line.split_at(bare.len())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::like;

    #[test]
    fn a_new_text_is_saved_as_the_old_one_was() {
        let cases = [
            ("a\n", "a\r\nb\r\n", "a\nb\n"),
            ("\u{feff}a\r\n", "b\na\n", "\u{feff}b\r\na\r\n"),
            ("\u{feff}a\r\n", "\u{feff}a\r\nb", "\u{feff}a\r\nb"),
            ("a\r\nb\nc\r\nd", "a\nb\nnew\nc\nd\n", "a\r\nb\nnew\r\nc\r\nd\r\n"),
            ("", "a\n", "a\n"),
        ];
        for (before, after, expected) in cases {
            assert_eq!(like(before, after), expected, "{before:?} to {after:?}");
        }
    }
}
