//! Refuses input that would overflow the stack, which aborts the whole process.

use std::{fmt, mem};

use keelson_macros::decision;
use ra_ap_parser::{SyntaxKind, T};
use ra_ap_rustc_lexer::{FrontmatterAllowed, TokenKind, tokenize};
use serde::{Deserialize, Serialize};

use super::Token;

pub const MAX_FILE_BYTES: u64 = 8 << 20;
/// Parsing takes memory for each, and a table of numbers has four times as many for its size as code does.
pub(super) const MAX_TOKENS: usize = 2_000_000;
pub(super) const MAX_NESTING: usize = 256;
/// Bounds the parser's recursion. It is judged from tokens, so it also counts some flat text.
pub(super) const MAX_OPERATORS: u32 = 20_000;
/// Bounds the recursion of whatever walks a file's tree.
pub(super) const MAX_FILE_DEPTH: usize = 5_000;
/// The trees of nested macro calls are walked on top of each other.
pub(super) const MAX_MACRO_DEPTH: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Size,
    Tokens,
    Nesting { line: u32 },
    Chain { line: u32 },
}

/// One open bracket. Each operator since its last separator may cost the parser a frame.
#[derive(Default)]
struct Level {
    operators: u32,
    /// How many `<` may be open. A comma inside `<…>` or `|…|` ends no chain.
    angles: u32,
    may_be_closure_head: bool,
}

/// It keeps no token, so a refusal takes no memory.
pub(super) fn check_token_count(text: &str) -> Result<(), Limit> {
    let mut tokens =
        tokenize(text, FrontmatterAllowed::No).filter(|it| it.kind != TokenKind::Whitespace);
    let is_over = text.len() > MAX_TOKENS && tokens.nth(MAX_TOKENS).is_some();
    if is_over { Err(Limit::Tokens) } else { Ok(()) }
}

/// Where tokens could be read in two ways, it assumes the one that recurses.
#[decision("input-limits")]
pub(super) fn check(tokens: &[Token]) -> Result<(), Limit> {
    let kind = |at: usize| tokens.get(at).map_or(SyntaxKind::EOF, |token| token.kind);
    let (mut outer, mut level) = (Vec::<(Level, u32)>::new(), Level::default());
    let mut enclosing = 0;
    let mut rest = tokens.iter().enumerate();
    while let Some((at, token)) = rest.next() {
        let (previous, next) = (kind(at.wrapping_sub(1)), kind(at + 1));
        let joined = token.is_joint.then_some(next);
        match (token.kind, joined) {
            _ if token.opens() => {
                let cost = enclosing + level.cost();
                outer.push((mem::take(&mut level), mem::replace(&mut enclosing, cost)));
            }
            _ if token.closes() => {
                (level, enclosing) = outer.pop().unwrap_or_default();
                let goes_on =
                    matches!(next, T![else] | T![as] | T![in]) || next.is_punct() && next != T![#];
                if token.kind == T!['}'] && !goes_on {
                    level = Level::default();
                }
            }
            (T![;], _) | (T![=], Some(T![>])) => level = Level::default(),
            (T![,], _) if level.angles == 0 && !level.may_be_closure_head => level.operators = 0,
            (T![,], _) => {}
            (T![-], Some(T![>])) | (T![<], Some(T![=])) => level.pair(&mut rest),
            (T![<], Some(T![<])) if previous.is_literal() || kind(at + 2).is_literal() => {
                level.pair(&mut rest);
            }
            (T![|], Some(T![|])) if !level.may_be_closure_head => level.pair(&mut rest),
            (T![|], _) => {
                let ends_operand = matches!(previous, SyntaxKind::IDENT | T![_] | T![')']);
                level.may_be_closure_head = !ends_operand && !previous.is_literal();
                level.operators += 1;
            }
            (T![<], _) => (level.angles, level.operators) = (level.angles + 1, level.operators + 1),
            (T![>], _) if level.angles > 0 => level.angles -= 1,
            // A name before another may be a contextual keyword.
            (SyntaxKind::IDENT, _) if next != SyntaxKind::IDENT => {}
            (kind, _) if kind.is_literal() => {}
            _ => level.operators += 1,
        }
        if outer.len() > MAX_NESTING {
            return Err(Limit::Nesting { line: token.line });
        }
        if enclosing + level.cost() > MAX_OPERATORS {
            return Err(Limit::Chain { line: token.line });
        }
    }
    Ok(())
}

impl Level {
    /// Generic arguments take the parser more frames than an operator does.
    fn cost(&self) -> u32 {
        self.operators + self.angles
    }

    /// Counts an operator of two characters, and skips the second.
    fn pair(&mut self, rest: &mut impl Iterator) {
        self.operators += 1;
        rest.next();
    }
}

impl Limit {
    /// Where the file passes it, from 0.
    pub fn line(self) -> u32 {
        match self {
            Limit::Size | Limit::Tokens => 0,
            Limit::Nesting { line } | Limit::Chain { line } => line,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Limit::Size => write!(f, "it is over {} MiB", MAX_FILE_BYTES >> 20),
            Limit::Tokens => write!(f, "it has over {} million tokens", MAX_TOKENS / 1_000_000),
            Limit::Nesting { .. } => write!(f, "its brackets nest more than {MAX_NESTING} deep"),
            Limit::Chain { .. } => write!(f, "it chains thousands of operators in one place"),
        }
    }
}
