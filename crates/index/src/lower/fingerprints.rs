//! Takes an item's fingerprint from its tokens.

use std::{borrow::Cow, sync::Arc};

use ra_ap_parser::{SyntaxKind::*, T};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{
    Digest, Fingerprint, Flags, Item, ItemKind, Name, Term, TermKind, Vocabulary,
    name::is_one_of,
    syntax::{Node, Source, Token},
    words,
};

/// A table's later entries say little that its first ones have not.
const MAX_TOKENS: usize = 4_000;
const MAX_LITERAL_BYTES: usize = 48;
/// A file has about one new term in so many tokens.
const TOKENS_PER_TERM: usize = 24;

pub(super) struct Fingerprinter<'a> {
    source: &'a Source<'a>,
    vocabulary: FxHashMap<Name, Cow<'a, str>>,
    /// The words of each identifier met so far.
    words: FxHashMap<Name, Box<[Name]>>,
    terms: Vec<Term>,
    /// The last of those to have each low byte in its name. A body repeats most, and need not sort them all.
    recent: [Option<Term>; 256],
    grams: Vec<u32>,
    /// Each name that the item calls, and whether as a method.
    calls: Vec<(Name, bool)>,
    /// The item's locals, in order of first use.
    locals: FxHashMap<Name, u32>,
}

impl<'a> Fingerprinter<'a> {
    pub(super) fn new(source: &'a Source<'a>) -> Fingerprinter<'a> {
        let (words, terms, grams, calls, locals) = Default::default();
        let expected = source.tokens.len() / TOKENS_PER_TERM;
        let vocabulary = FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher);
        let recent = [None; _];
        Fingerprinter { source, vocabulary, words, terms, recent, grams, calls, locals }
    }

    pub(super) fn finish(self) -> Vocabulary {
        Vocabulary::new(self.vocabulary.iter().map(|(&name, text)| (name, &**text)))
    }

    pub(super) fn of_item(
        &mut self,
        node: Node<'_>,
        item: &Item,
        parent: Option<&Item>,
    ) -> Option<Arc<Fingerprint>> {
        let body = match item.kind {
            ItemKind::Function => node.child(BLOCK_EXPR)?,
            ItemKind::Struct => node.child(RECORD_FIELD_LIST).or(node.child(TUPLE_FIELD_LIST))?,
            ItemKind::Enum => node.child(VARIANT_LIST)?,
            ItemKind::Const | ItemKind::Static if node.has(T![=]) => node.children().last()?,
            _ => return None,
        };
        self.locals.clear();
        self.recent.fill(None);
        let mut print = Fingerprint::default();
        self.add_words(TermKind::Name, item.name, &item.text);
        let owner = parent.filter(|it| matches!(it.kind, ItemKind::Impl | ItemKind::Trait));
        if let Some(owner) = owner {
            self.add_words(TermKind::Owner, owner.name, &owner.text);
        }
        self.read_docs(node);
        self.read_signature(node, owner, &mut print);
        self.read_body(body, item, &mut print);
        for variant in body.children_of(VARIANT).filter_map(Node::name) {
            self.add_identifier(TermKind::Field, variant);
        }
        let members = body.children_of(VARIANT).chain(body.children_of(RECORD_FIELD));
        for member in members.filter_map(Node::name) {
            self.add_words(TermKind::Local, member.name, self.source.text(member));
        }

        self.terms.sort_unstable_by_key(Term::rank);
        self.terms.dedup();
        keep_smallest(&mut self.grams);
        self.calls.sort_unstable();
        self.calls.dedup_by_key(|&mut (name, _)| name);
        print.methods = self.calls.drain(..).filter(|it| it.1).map(|it| it.0).collect();
        print.terms = self.terms.drain(..).collect();
        print.grams = self.grams.drain(..).collect();
        Some(Arc::new(print))
    }

    fn read_docs(&mut self, node: Node<'_>) {
        let after_attributes = node.children_of(ATTR).map(|it| it.range().end);
        let places = std::iter::once(node.range().start).chain(after_attributes);
        let comments = places.flat_map(|at| self.source.comments_before(at));
        let lines = comments.filter_map(|comment| comment.text.strip_prefix("///"));
        for line in lines.take_while(|line| !line.trim().is_empty()).take(3) {
            for word in words::of_prose(line.split(". ").next().unwrap_or(line)) {
                let name = self.intern(word.into());
                self.terms.push(Term { kind: TermKind::Doc, name });
            }
            if line.contains(". ") || line.ends_with('.') {
                break;
            }
        }
    }

    fn read_signature(&mut self, node: Node<'_>, owner: Option<&Item>, print: &mut Fingerprint) {
        let inputs = node.list(PARAM_LIST).flat_map(|parameter| {
            parameter.types().chain(parameter.child(NAME)).map(|it| (TermKind::Input, it))
        });
        let outputs = node.list(RET_TYPE).chain(node.types()).map(|it| (TermKind::Output, it));
        for (kind, ty) in inputs.chain(outputs) {
            for (at, token) in ty.tokens().iter().enumerate() {
                let is_module = ty.tokens().get(at + 1).is_some_and(|next| next.kind == T![:]);
                let text = match (token.kind, owner) {
                    (T![self] | T![Self], Some(owner)) => Cow::Owned(owner.text.to_string()),
                    (IDENT, _) if !is_module => self.source.text(token).into(),
                    // `ast::Expr` and `hir::Expr` are two types, though a copy may import its own.
                    (IDENT, _) if tells_types_apart(&ty.tokens()[..at], &ty.tokens()[at..]) => {
                        self.add_identifier(kind, token);
                        continue;
                    }
                    _ => continue,
                };
                let name = self.intern(text);
                self.terms.push(Term { kind, name });
                print.shape = print.shape.with(name);
            }
        }
        for token in node.list(PARAM_LIST).filter_map(|it| it.child(IDENT_PAT)?.name()) {
            self.local(token);
        }
    }

    fn read_body(&mut self, body: Node<'_>, item: &Item, print: &mut Fingerprint) {
        let mut tokens = body.tokens();
        let kept: Vec<Token>;
        if matches!(item.kind, ItemKind::Struct | ItemKind::Enum) {
            let is_aside = |it: &Node<'_>| matches!(it.kind(), ATTR | VISIBILITY);
            let mut keep = vec![true; tokens.len()];
            for aside in body.descendants().filter(is_aside).map(Node::range) {
                keep[aside.start - body.range().start..aside.end - body.range().start].fill(false);
            }
            kept = tokens
                .iter()
                .zip(keep)
                .filter(|&(_, keep)| keep)
                .map(|(token, _)| *token)
                .collect();
            tokens = &kept;
        }
        print.size = tokens.len() as u32;
        print.skeleton = print.shape;
        let mut window = [0u32; 4];
        for (at, token) in tokens.iter().enumerate().take(MAX_TOKENS) {
            let kind = |at: usize| tokens.get(at).map_or(EOF, |token| token.kind);
            let (mut exact, mut blanked, mut is_literal) = (token.name.0, token.name.0, false);
            match token.kind {
                T![,] if tokens.get(at + 1).is_some_and(Token::closes) => continue,
                IDENT if is_recursion(tokens, at, item) => (exact, blanked) = (1, 1),
                IDENT => match self.role(tokens, at, item.kind) {
                    Some(TermKind::Local) => (exact, blanked) = (self.local(token), 0),
                    Some(kind) => {
                        if kind == TermKind::Callee {
                            self.calls.push((token.name, self.is_method(tokens, at)));
                        }
                        self.add_identifier(kind, token)
                    }
                    None => {}
                },
                T![if] => print.branches += 1,
                T![;] => print.statements += 1,
                T![>] if at > 0 && kind(at - 1) == T![=] => print.arms += 1,
                T![!] if kind(at + 1) != T![=] && kind(at.wrapping_sub(1)) != IDENT => {
                    print.negations += 1
                }
                INT_NUMBER if at > 1 && kind(at - 1) == T![.] && kind(at - 2) != T![.] => {}
                kind if kind.is_literal() => {
                    is_literal = true;
                    self.add(TermKind::Literal, literal(token, self.source.text(token)))
                }
                _ => {
                    if let Some(operator) = self.operator(tokens, at) {
                        self.add(TermKind::Operator, operator.into());
                    }
                }
            }
            print.body = print.body.with(exact);
            print.skeleton = print.skeleton.with(if is_literal { 0 } else { exact });
            window = [window[1], window[2], window[3], blanked];
            self.grams
                .push((window.into_iter().fold(Digest::default(), Digest::with).0 >> 32) as u32);
        }
        let rest = tokens.get(MAX_TOKENS..).unwrap_or_default();
        print.body = rest.iter().fold(print.body, |body, token| body.with(token.name));
        print.shape = print.shape.with(print.body);
    }

    /// What an identifier is, judged from its neighbours. A module's name is nothing.
    fn role(&self, tokens: &[Token], at: usize, within: ItemKind) -> Option<TermKind> {
        let kind = |offset: isize| {
            at.checked_add_signed(offset).and_then(|at| tokens.get(at)).map_or(EOF, |it| it.kind)
        };
        let qualifies = kind(1) == T![:] && kind(2) == T![:];
        let text = self.source.text(&tokens[at]);
        Some(if text.starts_with(char::is_uppercase) || is_primitive(tokens[at].name) {
            TermKind::Type
        } else if kind(1) == T!['(']
            || kind(1) == T![!] && kind(2) != T![=]
            || qualifies && kind(3) == T![<]
        {
            TermKind::Callee
        } else if qualifies {
            return None;
        } else if kind(-1) == T![.] && kind(-2) != T![.] {
            TermKind::Field
        } else if kind(-1) == T![:] && kind(-2) == T![:] {
            TermKind::Callee
        } else if kind(1) == T![:] && matches!(kind(-1), T!['{'] | T![,]) {
            TermKind::Field
        } else if kind(-1) == T![as] || matches!(within, ItemKind::Struct | ItemKind::Enum) {
            TermKind::Type
        } else {
            TermKind::Local
        })
    }

    /// Whether the name at `at` follows a value or a type, rather than a module or nothing.
    fn is_method(&self, tokens: &[Token], at: usize) -> bool {
        match &tokens[..at] {
            [.., owner, a, b] if a.kind == T![:] && b.kind == T![:] => {
                !self.source.text(owner).starts_with(char::is_lowercase)
            }
            [.., before, dot] => dot.kind == T![.] && before.kind != T![.],
            _ => false,
        }
    }

    /// The binary operator that starts at `at`. It has a space on each side, as brackets in a type
    /// and a prefix `&` or `*` do not.
    fn operator(&self, tokens: &[Token], at: usize) -> Option<&'a str> {
        let is_sign = |token: &Token| {
            let is_arithmetic = matches!(token.kind, T![+] | T![-] | T![*] | T![/] | T![%]);
            let is_logic = matches!(token.kind, T![!] | T![&] | T![|] | T![^]);
            is_arithmetic || is_logic || matches!(token.kind, T![<] | T![>] | T![=])
        };
        let first =
            tokens.get(at).filter(|it| is_sign(it) && at > 0 && !tokens[at - 1].is_joint)?;
        let len =
            tokens[at..].iter().take(3).take_while(|it| is_sign(it)).position(|it| !it.is_joint)?
                + 1;
        let text = self.source.text.get(first.start as usize..first.start as usize + len)?;
        (!matches!(text, "=" | "=>" | "->" | "|")).then_some(text)
    }

    /// Returns its number among the item's locals.
    fn local(&mut self, token: &Token) -> u32 {
        let next = self.locals.len() as u32 + 2;
        let number = *self.locals.entry(token.name).or_insert(next);
        if number == next {
            self.add_words(TermKind::Local, token.name, self.source.text(token));
        }
        number
    }

    fn add(&mut self, kind: TermKind, text: Cow<'a, str>) {
        self.add_term(Term { kind, name: Name::of(&text) }, || text);
    }

    fn add_identifier(&mut self, kind: TermKind, token: &Token) {
        let source = self.source;
        self.add_term(Term { kind, name: token.name }, || source.text(token).into());
    }

    fn add_term(&mut self, term: Term, text: impl FnOnce() -> Cow<'a, str>) {
        if self.recent[usize::from(term.name.0 as u8)].replace(term) != Some(term) {
            self.vocabulary.entry(term.name).or_insert_with(text);
            self.terms.push(term);
        }
    }

    fn add_words(&mut self, kind: TermKind, name: Name, text: &str) {
        if !self.words.contains_key(&name) {
            let words = words::of_identifier(text).map(|word| self.intern(word.into())).collect();
            self.words.insert(name, words);
        }
        self.terms.extend(self.words[&name].iter().map(|&name| Term { kind, name }));
    }

    fn intern(&mut self, text: Cow<'a, str>) -> Name {
        let name = Name::of(&text);
        self.vocabulary.entry(name).or_insert(text);
        name
    }
}

/// Leaves the sample: the smallest hashes, sorted and each once.
fn keep_smallest(hashes: &mut Vec<u32>) {
    // Hashes are spread evenly, so twice the sample lies below this, unless many are equal.
    let share = (2 * Fingerprint::SAMPLE) as f32 / hashes.len() as f32;
    for bound in [(share * u32::MAX as f32) as u32, u32::MAX] {
        // Each is written, and kept by counting it, since no processor can predict which are small.
        let (mut smallest, mut kept) = (vec![0; hashes.len()], 0);
        for &hash in hashes.iter() {
            smallest[kept] = hash;
            kept += usize::from(hash <= bound);
        }
        smallest.truncate(kept);
        smallest.sort_unstable();
        smallest.dedup();
        if smallest.len() >= Fingerprint::SAMPLE || bound == u32::MAX {
            smallest.truncate(Fingerprint::SAMPLE);
            return *hashes = smallest;
        }
    }
}

/// Whether the token at `at` surely calls the item itself, rather than a namesake that it wraps.
fn is_recursion(tokens: &[Token], at: usize, item: &Item) -> bool {
    if tokens[at].name != item.name || tokens.get(at + 1).is_none_or(|next| next.kind != T!['(']) {
        return false;
    }
    match &tokens[..at] {
        [.., receiver, dot] if dot.kind == T![.] => receiver.kind == T![self],
        [.., owner, a, b] if a.kind == T![:] && b.kind == T![:] => owner.kind == T![Self],
        _ => !item.flags.contains(Flags::HAS_SELF),
    }
}

/// Whether `rest` starts a path to a type of some library or layer, and not to one that all use.
fn tells_types_apart(before: &[Token], rest: &[Token]) -> bool {
    let starts_path = !matches!(before, [.., a, b] if a.kind == T![:] && b.kind == T![:]);
    let path = rest.iter().take_while(|it| matches!(it.kind, IDENT | T![:]));
    let is_common = |it: &Token| is_one_of!(it.name, "std" | "core" | "alloc" | "Result" | "Error");
    starts_path && path.clone().count() >= 4 && !path.into_iter().any(is_common)
}

#[rustfmt::skip]
fn is_primitive(name: Name) -> bool {
    is_one_of!(name, "u8" | "u16" | "u32" | "u64" | "u128" | "usize" | "i8" | "i16" | "i32" | "i64"
        | "i128" | "isize" | "f32" | "f64" | "bool" | "char" | "str")
}

/// One spelling for each value: `0xFF_u8` is `255`, and `b','` is `','`.
fn literal<'a>(token: &Token, text: &'a str) -> Cow<'a, str> {
    if !matches!(token.kind, INT_NUMBER | FLOAT_NUMBER) {
        let text = text.strip_prefix('b').unwrap_or(text);
        return text[..text.floor_char_boundary(MAX_LITERAL_BYTES)].into();
    }
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text[..text.len().min(MAX_LITERAL_BYTES)].into();
    }
    let digits = text.replace('_', "");
    let radix =
        [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(it, _)| digits.starts_with(it));
    let suffixes: &[char] = if radix.is_some() { &['u', 'i'] } else { &['u', 'i', 'f'] };
    let digits = digits.split(suffixes).next().unwrap_or_default();
    let value = match radix {
        Some((prefix, radix)) => {
            u128::from_str_radix(&digits[prefix.len()..], radix).map(|it| it.to_string()).ok()
        }
        None => digits.parse::<f64>().map(|it| it.to_string()).ok(),
    };
    value.filter(|it| it.len() <= MAX_LITERAL_BYTES).map_or(text.into(), Cow::Owned)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_sample_is_the_smallest_hashes_however_they_repeat() {
        let mut rng = fastrand::Rng::with_seed(2);
        for (len, distinct) in [(0, 1), (30, 30), (2_000, 2_000), (2_000, 60), (2_000, 5)] {
            let values = Vec::from_iter((0..distinct).map(|_| rng.u32(..)));
            let mut hashes = Vec::from_iter((0..len).map(|_| values[rng.usize(..distinct)]));
            let sorted = BTreeSet::from_iter(hashes.clone());
            keep_smallest(&mut hashes);
            assert!(
                hashes.iter().eq(sorted.iter().take(Fingerprint::SAMPLE)),
                "{distinct} of {len}"
            );
        }
    }
}
