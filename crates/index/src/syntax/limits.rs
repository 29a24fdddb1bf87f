//! Refuses input that would overflow the parser's stack, which aborts the whole process.

use std::fmt;

use keelson_macros::decision;
use ra_ap_parser::{SyntaxKind, T};
use serde::{Deserialize, Serialize};

use super::Token;

pub const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_NESTING: usize = 256;
const MAX_CHAIN: u32 = 5_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Size,
    Nesting { line: u32 },
    Chain { line: u32 },
}

/// One open bracket. Each operator since its last separator may cost the parser a frame.
#[derive(Default)]
struct Level {
    operators: u32,
    /// A comma inside `<…>` or `|…|` separates nothing that could end a chain.
    angles: u32,
    in_closure_head: bool,
}

#[decision("input-limits")]
pub(super) fn check(tokens: &[Token]) -> Result<(), Limit> {
    let (mut outer, mut level) = (Vec::<(Level, u32)>::new(), Level::default());
    let mut enclosing = 0;
    for (at, token) in tokens.iter().enumerate() {
        let previous = at.checked_sub(1).map(|before| &tokens[before]);
        let next = tokens.get(at + 1).map_or(SyntaxKind::EOF, |it| it.kind);
        let follows = |kind| previous.is_some_and(|it| it.kind == kind && it.is_joint);
        match token.kind {
            _ if token.opens() => {
                level.operators += 1;
                let cost = enclosing + level.operators + level.angles;
                outer.push((std::mem::take(&mut level), std::mem::replace(&mut enclosing, cost)));
            }
            _ if token.closes() => {
                (level, enclosing) = outer.pop().unwrap_or_default();
                let goes_on =
                    matches!(next, T![else] | T![as] | T![in]) || next.is_punct() && next != T![#];
                if token.kind == T!['}'] && !goes_on {
                    level = Level::default();
                }
            }
            T![;] => level = Level::default(),
            T![>] if follows(T![=]) => level = Level::default(),
            T![,] if !level.in_closure_head => level.operators = 0,
            T![<] if next != T![=] && !next.is_literal() && !(token.is_joint && next == T![<]) => {
                level.angles += 1;
            }
            T![>] if level.angles > 0 && !follows(T![-]) => level.angles -= 1,
            T![|] => {
                let ends_operand =
                    |it: &Token| it.is_segment() || it.kind.is_literal() || it.closes();
                let is_binary = previous.is_some_and(ends_operand) || follows(T![|]);
                level.in_closure_head = !level.in_closure_head && !is_binary;
                level.operators += 1;
            }
            kind if kind == SyntaxKind::IDENT || kind.is_literal() => {}
            _ => level.operators += 1,
        }
        if outer.len() > MAX_NESTING {
            return Err(Limit::Nesting { line: token.line });
        }
        if enclosing + level.operators + level.angles > MAX_CHAIN {
            return Err(Limit::Chain { line: token.line });
        }
    }
    Ok(())
}

impl Limit {
    /// Where the file passes it, from 0.
    pub fn line(self) -> u32 {
        match self {
            Limit::Size => 0,
            Limit::Nesting { line } | Limit::Chain { line } => line,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Limit::Size => write!(f, "it is over {} MiB", MAX_FILE_BYTES >> 20),
            Limit::Nesting { .. } => write!(f, "its brackets nest more than {MAX_NESTING} deep"),
            Limit::Chain { .. } => write!(f, "it chains more than {MAX_CHAIN} operators"),
        }
    }
}
