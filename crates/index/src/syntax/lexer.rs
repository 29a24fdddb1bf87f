//! Splits text into tokens as rust-analyzer's lexer does, but tells a shebang as rustc does.
//!
//! That lexer costs half as much as the parser. So it is asked only about tokens that are not words,
//! signs, line comments or plain literals, which leaves one in a hundred.

use std::ops::Range;

use ra_ap_parser::{Edition, LexedStr, SyntaxKind, T};
use ra_ap_rustc_lexer::{FrontmatterAllowed, strip_shebang, tokenize};

/// No token's kind depends on more of what follows it.
const LOOKAHEAD_BYTES: usize = 8;

/// It leaves out whitespace, a shebang and front matter.
pub(super) struct Lexer<'a> {
    text: &'a str,
    edition: Edition,
    at: usize,
    /// One of the tokens so far is malformed.
    pub(super) has_errors: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, edition: Edition) -> Lexer<'a> {
        // Unlike rustc, rust-analyzer takes `#!` for a shebang if a comment stands before its `[`.
        let may_have_header = strip_shebang(text).is_some() || text.trim_start().starts_with("---");
        let at = if may_have_header { header_len(&LexedStr::new(edition, text)) } else { 0 };
        Lexer { text, edition, at, has_errors: false }
    }

    fn common_token(&self, rest: &str) -> Option<(SyntaxKind, usize)> {
        let bytes = rest.as_bytes();
        // A word can be a literal's prefix, and a literal can have a suffix.
        let ends_at =
            |len: usize| bytes.get(len).is_none_or(|it| it.is_ascii() && !b"\"'#".contains(it));
        let has_no_suffix =
            |len: usize| bytes.get(len).is_none_or(|it| it.is_ascii() && !is_in_word(it));
        match *bytes {
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                let word = &rest[..run(bytes, is_in_word)];
                let keyword = if word == "_" {
                    Some(T![_])
                } else {
                    SyntaxKind::from_keyword(word, self.edition)
                };
                ends_at(word.len()).then(|| (keyword.unwrap_or(SyntaxKind::IDENT), word.len()))
            }
            [b'0'..=b'9', ..] => {
                let digits = |from: usize| from + run(&bytes[from..], u8::is_ascii_digit);
                let (kind, len) = match bytes[digits(0)..] {
                    [b'.', b'0'..=b'9', ..] => (SyntaxKind::FLOAT_NUMBER, digits(digits(0) + 1)),
                    [b'.', ..] => return None,
                    _ => (SyntaxKind::INT_NUMBER, digits(0)),
                };
                has_no_suffix(len).then_some((kind, len))
            }
            [b'"', ..] => {
                let len = memchr::memchr3(b'"', b'\\', b'\r', &bytes[1..])? + 2;
                (bytes[len - 1] == b'"' && has_no_suffix(len)).then_some((SyntaxKind::STRING, len))
            }
            [b'/', b'/', ..] => {
                Some((SyntaxKind::COMMENT, memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())))
            }
            [b'/', b'*', ..] | [b'#', b'"' | b'#', ..] | [] => None,
            [sign, ..] => Some((SyntaxKind::from_char(sign.into())?, 1)),
        }
    }

    #[cold]
    fn other_token(&mut self, rest: &str) -> Option<(SyntaxKind, usize)> {
        let len = tokenize(rest, FrontmatterAllowed::No).next()?.len as usize;
        let lexed =
            LexedStr::new(self.edition, &rest[..rest.ceil_char_boundary(len + LOOKAHEAD_BYTES)]);
        self.has_errors |= lexed.error(0).is_some();
        Some((lexed.kind(0), lexed.text_len(0)))
    }
}

impl Iterator for Lexer<'_> {
    type Item = (SyntaxKind, Range<usize>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            let (kind, len) = self.common_token(rest).or_else(|| self.other_token(rest))?;
            let start = self.text.len() - rest.len();
            self.at = start + len;
            if kind != SyntaxKind::WHITESPACE {
                return Some((kind, start..self.at));
            }
        }
    }
}

fn run(bytes: &[u8], is_in: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|it| is_in(it)).count()
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() | (*byte == b'_')
}

fn header_len(lexed: &LexedStr<'_>) -> usize {
    let is_header =
        |&at: &usize| matches!(lexed.kind(at), SyntaxKind::SHEBANG | SyntaxKind::FRONTMATTER);
    lexed.text_start((0..lexed.len()).take_while(is_header).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &str = "\" ' # ## r r# b br c cr _ . .. 0 1 0.1 0x 1e 1_ e u8 f32 \\ \\n \\u{ / // /* */ - --- #! ! [ ] \
        é 😀 \u{2028} \u{b} \u{c} \r \n \t \0 gen async builtin Self a 'a r#a @ ~ $ ` \"a\" 'a' ;";

    fn assert_agrees(text: &str) {
        if text.starts_with("#!") && strip_shebang(text).is_none() {
            return;
        }
        for edition in Edition::iter() {
            let (lexed, mut lexer) = (LexedStr::new(edition, text), Lexer::new(text, edition));
            let all = (0..lexed.len()).map(|at| (lexed.kind(at), lexed.text_range(at)));
            let is_left_out = |kind| {
                matches!(
                    kind,
                    SyntaxKind::WHITESPACE | SyntaxKind::SHEBANG | SyntaxKind::FRONTMATTER
                )
            };
            let expected = Vec::from_iter(all.filter(|it| !is_left_out(it.0)));
            assert_eq!(Vec::from_iter(&mut lexer), expected, "{text:?}");
            assert_eq!(lexer.has_errors, lexed.errors().next().is_some(), "{text:?}");
        }
    }

    #[test]
    fn an_inner_attribute_is_no_shebang() {
        for text in ["#![a]", "#! [a]", "#!\n[a]", "#! /* b */ [a]", "#!// b\n[a]"] {
            let kinds = Lexer::new(text, Edition::Edition2024).map(|(kind, _)| kind);
            let kinds = Vec::from_iter(kinds.filter(|it| !it.is_trivia()));
            assert_eq!(kinds, [T![#], T![!], T!['['], SyntaxKind::IDENT, T![']']], "{text:?}");
        }
    }

    #[test]
    fn it_agrees_with_rust_analyzer() {
        assert_agrees(include_str!("lexer.rs"));
        assert_agrees("#!/bin/sh\n\n---\nedition = 1\n---\nfn main() {}");
        let (pieces, mut random) =
            (Vec::from_iter(PIECES.split(' ').chain([" "])), fastrand::Rng::with_seed(4));
        for _ in 0..30_000 {
            let count = random.usize(..8);
            assert_agrees(&String::from_iter(
                (0..count).map(|_| pieces[random.usize(..pieces.len())]),
            ));
        }
    }
}
