//! Tells in one pass that a file's tokens need no repair and pass no limit, as nearly all do.

use std::hint::select_unpredictable;

use ra_ap_parser::{SyntaxKind, T};

use super::{
    Token,
    limits::{MAX_NESTING, MAX_OPERATORS},
};

/// The most that a token adds to what [`super::limits::check`] counts.
const MOST_OPERATORS_PER_TOKEN: u32 = 2;

/// A no only means that they need a closer look. It never branches on a token's kind, which no
/// processor can predict.
pub(super) fn is_sound(tokens: &[Token]) -> bool {
    // For each open bracket: the kind that closes it, and `in_open_groups` before it.
    let mut open = [(SyntaxKind::EOF as u16, 0); MAX_NESTING + 2];
    let (mut depth, mut in_open_groups, mut recent) = (0, 0, [SyntaxKind::EOF; 2]);
    for token in tokens {
        let (closer, outside) = open[depth];
        // Each closing bracket's kind follows its opening one's.
        open[depth + 1] = (token.kind as u16 + 1, in_open_groups);
        let is_stray = token.closes() & (token.kind as u16 != closer);
        let is_empty_attribute =
            (recent[0] == T![#]) & (recent[1] == T!['[']) & (token.kind == T![']']);
        depth = (depth + usize::from(token.opens())).wrapping_sub(token.closes().into());
        in_open_groups = select_unpredictable(token.closes(), outside, in_open_groups + 1);
        recent = [recent[1], token.kind];
        let may_pass_a_limit =
            (depth > MAX_NESTING) | (in_open_groups * MOST_OPERATORS_PER_TOKEN > MAX_OPERATORS);
        if is_stray | is_empty_attribute | may_pass_a_limit {
            return false;
        }
    }
    depth == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Name,
        syntax::{limits, repair},
    };

    fn tokens(kinds: impl IntoIterator<Item = SyntaxKind>) -> Vec<Token> {
        let token = |kind| Token {
            kind,
            is_joint: false,
            is_contextual_keyword: false,
            name: Name::default(),
            start: 0,
            len: 0,
            line: 0,
            column: 0,
        };
        kinds.into_iter().map(token).collect()
    }

    #[test]
    fn it_passes_what_needs_no_repair_and_nothing_else() {
        let kinds = [T!['('], T![')'], T!['['], T![']'], T!['{'], T!['}'], T![#], T![<]];
        let (mut random, mut passed) = (fastrand::Rng::with_seed(6), 0);
        for _ in 0..30_000 {
            let count = random.usize(..7);
            let mut tokens = tokens((0..count).map(|_| kinds[random.usize(..kinds.len())]));
            let (verdict, is_balanced) = (is_sound(&tokens), repair::balanced(&tokens).is_none());
            repair::drop_empty_attributes(&mut tokens);
            assert_eq!(verdict, is_balanced && tokens.len() == count);
            passed += usize::from(verdict && count > 3);
        }
        assert!(passed > 100, "{passed}");
    }

    #[test]
    fn it_agrees_at_the_limits() {
        let nested = |depth| tokens([vec![T!['(']; depth], vec![T![')']; depth]].concat());
        let chain = |len| tokens(vec![T![<]; len as usize]);
        let longest = MAX_OPERATORS / MOST_OPERATORS_PER_TOKEN;
        for (within, past) in
            [(nested(MAX_NESTING), nested(MAX_NESTING + 1)), (chain(longest), chain(longest + 1))]
        {
            assert!(is_sound(&within) && limits::check(&within).is_ok());
            assert!(!is_sound(&past) && limits::check(&past).is_err());
        }
    }
}
