//! A file's tokens and comments, each with its line.

use keelson_model::Edition;
use ra_ap_parser::{SyntaxKind, T};

use super::{Limit, Token, lexer::Lexer, limits, repair, screening};
use crate::Name;

const USUAL_TOKEN_BYTES: usize = 4;

pub struct Source<'a> {
    pub text: &'a str,
    pub(crate) edition: ra_ap_parser::Edition,
    /// Their brackets balance, even where the text's do not.
    pub tokens: Vec<Token>,
    pub comments: Vec<Comment<'a>>,
    pub is_damaged: bool,
}

pub struct Comment<'a> {
    pub text: &'a str,
    pub start: u32,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl<'a> Source<'a> {
    pub fn lex(text: &'a str, edition: Edition) -> Result<Source<'a>, Limit> {
        let edition = match edition {
            Edition::E2015 => ra_ap_parser::Edition::Edition2015,
            Edition::E2018 => ra_ap_parser::Edition::Edition2018,
            Edition::E2021 => ra_ap_parser::Edition::Edition2021,
            Edition::E2024 => ra_ap_parser::Edition::Edition2024,
        };
        limits::check_token_count(text)?;
        let mut source = Source::read(text, text, edition);
        if source.is_damaged
            && let Some(repaired) = repair::without_unclosed_opener(text, edition)
        {
            limits::check_token_count(&repaired)?;
            source = Source { is_damaged: true, ..Source::read(text, &repaired, edition) };
        }
        if screening::is_sound(&source.tokens) {
            return Ok(source);
        }
        if let Some(balanced) = repair::balanced(&source.tokens) {
            (source.tokens, source.is_damaged) = (balanced, true);
        }
        repair::drop_empty_attributes(&mut source.tokens);
        limits::check(&source.tokens)?;
        Ok(source)
    }

    /// `lexed` has every token where `text` has it.
    fn read(text: &'a str, lexed: &str, edition: ra_ap_parser::Edition) -> Source<'a> {
        let tokens = Vec::with_capacity((text.len() / USUAL_TOKEN_BYTES).min(limits::MAX_TOKENS));
        let mut source = Source { text, edition, tokens, comments: Vec::new(), is_damaged: false };
        let mut line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
        let (mut lexer, mut line, mut line_start) = (Lexer::new(lexed, edition), 0, 0);
        for (kind, range) in &mut lexer {
            while let Some(end) = line_ends.next_if(|&end| end < range.start) {
                (line, line_start) = (line + 1, end as u32 + 1);
            }
            let (start, len) = (range.start as u32, range.len() as u32);
            let (column, name) = (start - line_start, Name::default());
            let (is_joint, is_contextual_keyword) = (false, false);
            let token =
                Token { kind, is_joint, is_contextual_keyword, name, start, len, line, column };
            match kind {
                SyntaxKind::COMMENT => {
                    source.comments.push(Comment { text: &text[range], start, line, column });
                }
                SyntaxKind::FLOAT_NUMBER => source.push_float(token),
                _ => source.push(token),
            }
        }
        Source { is_damaged: lexer.has_errors, ..source }
    }

    pub fn text(&self, token: &Token) -> &'a str {
        &self.text[token.start as usize..(token.start + token.len) as usize]
    }

    /// The text from the first of `tokens` to the last, without comments and on one line.
    pub(crate) fn line_of(&self, tokens: &[Token]) -> String {
        let mut line = String::new();
        for (at, token) in tokens.iter().enumerate() {
            let next = tokens.get(at + 1);
            let closes = next.is_none_or(|it| matches!(it.kind, T![')'] | T![']'] | T![>] | T![,]));
            if token.kind == T![,] && (closes || next.is_some_and(|it| it.kind == T!['}'])) {
                line.extend((!closes).then_some(' '));
                continue;
            }
            line.push_str(self.text(token));
            if !token.is_joint && !closes && !matches!(token.kind, T!['('] | T!['['] | T![<]) {
                line.push(' ');
            }
        }
        line
    }

    /// The comments between the token at `at` and the one before it.
    pub(crate) fn comments_before(&self, at: usize) -> &[Comment<'a>] {
        let from = at.checked_sub(1).map_or(0, |previous| self.tokens[previous].start + 1);
        let to = self.tokens.get(at).map_or(u32::MAX, |token| token.start);
        let first = self.comments.partition_point(|comment| comment.start < from);
        let rest = &self.comments[first..];
        &rest[..rest.iter().take_while(|comment| comment.start < to).count()]
    }

    /// One past the bracket that closes the one at `open`.
    pub(crate) fn group_end(&self, open: usize) -> usize {
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += i32::from(token.opens()) - i32::from(token.closes());
            depth == 0
        };
        self.tokens[open..].iter().position(closes).map_or(self.tokens.len(), |at| open + at + 1)
    }

    /// In `pair.0.1` the lexer sees the number `0.1`.
    fn push_float(&mut self, token: Token) {
        let is_field = matches!(self.tokens[..], [.., before, dot]
            if dot.kind == T![.] && !(before.kind == T![.] && before.is_joint));
        if !is_field {
            return self.push(token);
        }
        let dot = self.text(&token).find('.').map_or(token.len, |at| at as u32);
        let second = (dot + 1).min(token.len);
        let int = SyntaxKind::INT_NUMBER;
        for (kind, from, to) in [(int, 0, dot), (T![.], dot, second), (int, second, token.len)] {
            let (start, column) = (token.start + from, token.column + from);
            if from < to {
                self.push(Token { kind, start, column, len: to - from, ..token });
            }
        }
    }

    // A call would pass the token through memory, which takes longer than all the rest.
    #[inline(always)]
    fn push(&mut self, mut token: Token) {
        if token.kind.is_punct() {
            token.name = Name(token.kind as u32);
        } else {
            let text = self.text(&token);
            token.name = Name::of(text);
            token.is_contextual_keyword = token.kind == SyntaxKind::IDENT
                && SyntaxKind::from_contextual_keyword(text, self.edition).is_some();
        }
        if let Some(previous) = self.tokens.last_mut() {
            previous.is_joint = previous.start + previous.len == token.start;
        }
        self.tokens.push(token);
    }
}
