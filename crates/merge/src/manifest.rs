//! Reads `Cargo.toml` as elements. Its tables and keys have a free order, and so do its sets.

use std::ops::Range;

use toml::de::DeTable;
use toml_parser::{Source, lexer::TokenKind};

use crate::element::{Element, Kind, Order, Shape, Traits};

/// The keys whose arrays are sets, as those under `[features]` are. Any other may be a list of arguments.
const SETS: &[&str] = &[
    "authors",
    "categories",
    "crate-type",
    "default-members",
    "exclude",
    "features",
    "keywords",
    "members",
    "required-features",
];

/// Nothing if it is not valid TOML.
pub(crate) fn parse(text: &str) -> Option<Element<'_>> {
    DeTable::parse(text).ok()?;
    let (mut tokens, mut comments) = (Vec::new(), Vec::new());
    for token in Source::new(text).lex() {
        let bytes = token.span().start()..token.span().end();
        match token.kind() {
            TokenKind::Comment => comments.push(bytes),
            TokenKind::Whitespace | TokenKind::Eof => {}
            kind => tokens.push((kind, bytes)),
        }
    }
    let mut reader = Reader { text, tokens: &tokens };
    let mut children = reader.entries(false)?;
    while reader.peek().is_some() {
        children.push(reader.table()?);
    }
    Some(Element::file(text, children, &comments))
}

struct Reader<'a> {
    text: &'a str,
    tokens: &'a [(TokenKind, Range<usize>)],
}

impl Reader<'_> {
    fn table(&mut self) -> Option<Shape> {
        let header = self.token_up_to(&[TokenKind::Newline])?;
        let mut key = bare(&header.traits.key);
        let entries = self.entries(key == "[features]")?;
        // Cargo tells the members of `[[bin]]` and the like apart by their names.
        let is_array = key.starts_with("[[");
        let name = entries.iter().find(|it| is_array && it.traits.key == "name");
        key.extend(name.map(|it| bare(&self.text[it.bytes.clone()])));
        let traits = Traits {
            key,
            may_repeat: is_array && name.is_none(),
            is_group: !is_array,
            order: Order::Free,
            ..Traits::default()
        };
        let mut table = node(traits, [header].into_iter().chain(entries).collect())?;
        // A comment on its last line is that entry's.
        table.bytes.end += self.text[table.bytes.end..]
            .lines()
            .next()
            .filter(|it| it.contains('#'))
            .map_or(0, str::len);
        Some(table)
    }

    fn entries(&mut self, are_sets: bool) -> Option<Vec<Shape>> {
        let mut entries = Vec::new();
        while self.peek().is_some_and(|kind| kind != TokenKind::LeftSquareBracket) {
            entries.push(self.entry(are_sets)?);
        }
        Some(entries)
    }

    fn entry(&mut self, is_set: bool) -> Option<Shape> {
        let name = self.token_up_to(&[TokenKind::Equals])?;
        let key = bare(&name.traits.key);
        let is_set = is_set || key.rsplit('.').next().is_some_and(|last| SETS.contains(&last));
        let traits = Traits { key, is_sorted: true, order: Order::Fixed, ..Traits::default() };
        node(traits, vec![name, self.token()?, self.value(is_set)?])
    }

    fn value(&mut self, is_set: bool) -> Option<Shape> {
        use TokenKind::*;
        let (close, member): (_, fn(&mut Self, bool) -> _) = match self.peek()? {
            LeftSquareBracket => (RightSquareBracket, Reader::value),
            LeftCurlyBracket => (RightCurlyBracket, Reader::entry),
            _ => return self.token_up_to(&[Comma, Newline, RightSquareBracket, RightCurlyBracket]),
        };
        let mut children = vec![self.token()?];
        while self.peek()? != close {
            let mut member = member(self, false)?;
            member.traits.needs_comma = true;
            member.traits.is_sorted = close == RightSquareBracket;
            children.push(member);
        }
        children.push(self.token()?);
        let key = children[0].traits.key.clone();
        let order = if is_set || close == RightCurlyBracket { Order::Free } else { Order::Logic };
        node(Traits { key, may_repeat: true, order, ..Traits::default() }, children)
    }

    /// It passes over line ends and commas.
    fn peek(&mut self) -> Option<TokenKind> {
        while let [(TokenKind::Newline | TokenKind::Comma, _), rest @ ..] = self.tokens {
            self.tokens = rest;
        }
        Some(self.tokens.first()?.0)
    }

    fn token(&mut self) -> Option<Shape> {
        let (_, bytes) = self.tokens.split_off_first()?;
        Some(Shape::token(self.text, bytes.clone()))
    }

    /// Several tokens as one, as a dotted key or a date is.
    fn token_up_to(&mut self, ends: &[TokenKind]) -> Option<Shape> {
        let count = self.tokens.iter().take_while(|(kind, _)| !ends.contains(kind)).count();
        let taken = self.tokens.split_off(..count)?;
        Some(Shape::token(self.text, taken.first()?.1.start..taken.last()?.1.end))
    }
}

fn node(traits: Traits, children: Vec<Shape>) -> Option<Shape> {
    let bytes = children.first()?.bytes.start..children.last()?.bytes.end;
    Some(Shape { traits: Traits { kind: Kind::Toml, ..traits }, bytes, children })
}

fn bare(key: &str) -> String {
    key.replace([' ', '\t', '"', '\''], "")
}
