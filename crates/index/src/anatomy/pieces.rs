//! Finds where each item starts and ends, and what it declares.

use std::ops::Range;

use ra_ap_parser::{SyntaxKind::*, T};

use super::{Access, Anchor, Attribute, Piece, PieceKind, UseLeaf, mentions::Scanner};
use crate::syntax::{Node, Source, Token};

pub(super) struct Cutter<'a> {
    source: &'a Source<'a>,
    scanner: Scanner<'a>,
}

impl<'a> Cutter<'a> {
    pub(super) fn new(source: &'a Source<'a>, root: Node<'_>) -> Cutter<'a> {
        Cutter { source, scanner: Scanner::new(source, root) }
    }

    /// The header and the pieces.
    pub(super) fn file(&self, root: Node<'_>) -> (Range<usize>, Vec<Piece>) {
        let Some(first) = root.children().find(|it| it.kind() != ATTR) else {
            return (0..self.source.text.len(), Vec::new());
        };
        let at = first.range().start;
        let mut end = at.checked_sub(1).map_or(0, |last| self.line_end(last));
        let mut is_detached = true;
        for comment in self.source.comments_before(at) {
            let after = comment.start as usize + comment.text.len();
            let mut rest = self.source.text[after..].split_inclusive('\n');
            let line_end = rest.next().filter(|it| it.trim().is_empty()).map_or(0, str::len);
            is_detached &= !comment.text.starts_with("///") && !comment.text.starts_with("/**");
            let is_inner = comment.text.starts_with("//!") || comment.text.starts_with("/*!");
            if is_inner || is_detached && rest.next().is_some_and(|it| it.trim().is_empty()) {
                end = end.max(after + line_end);
            }
        }
        (0..end, self.pieces(root, end))
    }

    fn pieces(&self, list: Node<'_>, mut from: usize) -> Vec<Piece> {
        let items = list.children().filter(|it| it.kind() != ATTR);
        let cut = |node: Node<'_>| {
            let end = self.line_end(node.range().end - 1);
            self.piece(node, std::mem::replace(&mut from, end)..end)
        };
        items.map(cut).collect()
    }

    fn piece(&self, node: Node<'_>, range: Range<usize>) -> Piece {
        let (kind, name) = self.identify(node);
        let list = [ITEM_LIST, ASSOC_ITEM_LIST, EXTERN_ITEM_LIST].map(|kind| node.child(kind));
        let list = list.into_iter().flatten().next();
        let mut members = Vec::new();
        let has_members =
            matches!(kind, PieceKind::Impl { of_trait: None } | PieceKind::ExternBlock);
        if let Some(list) = list.filter(|_| has_members) {
            let open = list.range().start;
            members = self.pieces(list, self.line_end(open));
            let head = self.scanner.mentions(node.range().start..open, 0..0);
            for member in &mut members {
                member.mentions.extend(head.iter().cloned());
            }
        }
        let mut anchors = self.scanner.anchors(node.range());
        // Paths in a module within a body count from that module.
        if !anchors.is_empty() && node.descendants().any(|it| it.kind() == MODULE) {
            anchors.push(Anchor::Fixed);
        }
        let (mut imports, mut remarks) = (Vec::new(), Vec::new());
        if let Some(tree) = node.child(USE_TREE) {
            self.leaves(tree, Vec::new(), &mut imports);
            let comments = node.range().skip(1).flat_map(|at| self.source.comments_before(at));
            remarks.extend(comments.map(|it| it.text.to_owned()));
        }
        let is_plain = |list: &Node<'_>| kind != PieceKind::Trait && list.range().len() >= 2;
        let inner = list.filter(|_| node.kind() == IMPL).into_iter().flat_map(Node::children);
        let attributes = node.children().chain(inner).filter(|it| it.kind() == ATTR);
        Piece {
            item: self.bytes(node),
            line: self.first_keyword(node).line,
            attributes: attributes.map(|it| self.attribute(it)).collect(),
            conditions: self.scanner.conditions(node.range().end - 1).to_vec(),
            access: self.access(node),
            body: list.filter(is_plain).map(|it| self.bytes(it)).map(|it| it.start + 1..it.end - 1),
            fields: self.fields(node),
            mentions: self.scanner.mentions(node.range(), range.clone()),
            kind,
            name,
            range,
            members,
            imports,
            remarks,
            anchors,
        }
    }

    fn identify(&self, node: Node<'_>) -> (PieceKind, String) {
        let mut name = node.name();
        let kind = match node.kind() {
            FN => PieceKind::Function,
            CONST | STATIC => PieceKind::Value,
            STRUCT | ENUM | UNION | TYPE_ALIAS => PieceKind::Type,
            TRAIT => PieceKind::Trait,
            USE => PieceKind::Use,
            EXTERN_BLOCK => PieceKind::ExternBlock,
            EXTERN_CRATE => {
                name = node.child(RENAME).map_or(name, Node::name);
                PieceKind::ExternCrate
            }
            IMPL => {
                let mut names: Vec<_> = node.types().map(last_segment).collect();
                name = names.pop().flatten();
                PieceKind::Impl { of_trait: names.pop().map(|it| self.text(it)) }
            }
            MODULE => {
                let is_file = |it: Node<'_>| it.kind() == MODULE && it.child(ITEM_LIST).is_none();
                PieceKind::Module { has_files: node.descendants().any(is_file) }
            }
            MACRO_RULES => PieceKind::MacroRules { is_anonymous: self.is_anonymous(node) },
            MACRO_CALL => {
                name = node.child(PATH).and_then(|path| path.segments().pop()?.name());
                PieceKind::MacroCall
            }
            _ => PieceKind::Other,
        };
        (kind, self.text(name))
    }

    /// Reads the outermost tokens of each rule's expansion.
    fn is_anonymous(&self, node: Node<'_>) -> bool {
        let (tokens, own) = (&self.source.tokens, node.name().map(|it| it.name));
        let Some(rules) = node.child(TOKEN_TREE).map(Node::range) else { return false };
        let (mut at, mut expansion_end) = (rules.start + 1, 0);
        let (mut is_test, mut lacks_trait) = (false, false);
        while at + 1 < rules.end {
            let (previous, token, next) = (&tokens[at - 1], &tokens[at], &tokens[at + 1]);
            if token.opens() {
                let end = self.source.group_end(at);
                if at >= expansion_end && previous.kind == T![>] {
                    expansion_end = end;
                } else if at >= expansion_end || previous.kind != T![$] {
                    is_test |= previous.kind == T![#] && self.source.text(next) == "test";
                    if token.kind == T!['{'] && lacks_trait {
                        return false;
                    }
                    at = end - 1;
                }
            } else if at < expansion_end {
                let starts_item = matches!(previous.kind, T!['{'] | T!['('] | T!['}'] | T![;]);
                match token.kind {
                    T![impl] => lacks_trait = true,
                    T![for] => lacks_trait = false,
                    T![fn] if std::mem::take(&mut is_test) => {}
                    T![const] if matches!(previous.kind, T![<] | T![,] | T![*]) => {}
                    T![!] if Some(previous.name) == own => {}
                    T![$] if starts_item && next.kind == IDENT => return false,
                    T![fn] | T![const] | T![static] | T![struct] | T![enum] | T![type] => {
                        return false;
                    }
                    T![trait] | T![mod] | T![use] | T![extern] | T![pub] | T![!] => return false,
                    _ => {}
                }
            }
            at += 1;
        }
        true
    }

    fn attribute(&self, node: Node<'_>) -> Attribute {
        let tokens = node.tokens();
        let path = tokens.iter().skip(2).take_while(|it| it.is_segment() || it.kind == T![:]);
        let derive = tokens.iter().skip_while(|it| self.source.text(it) != "derive").skip(1);
        let derives: Vec<_> = derive.take_while(|it| it.kind != T![')']).collect();
        let derives = derives.split(|it| it.kind == T![,]).filter_map(|it| it.last());
        Attribute {
            name: path.map(|it| self.source.text(it)).collect(),
            text: self.source.text[self.bytes(node)].to_owned(),
            derives: derives.map(|it| self.text(Some(it))).collect(),
        }
    }

    fn access(&self, node: Node<'_>) -> Access {
        let Some(written) = node.child(VISIBILITY) else {
            let at = self.first_keyword(node).start as usize;
            return Access { text: String::new(), range: at..at };
        };
        Access { text: self.source.line_of(written.tokens()), range: self.bytes(written) }
    }

    fn fields(&self, node: Node<'_>) -> Vec<(String, Access)> {
        let fields = node.list(RECORD_FIELD_LIST).chain(node.list(TUPLE_FIELD_LIST)).enumerate();
        let name = |at: usize, field: Node<'_>| match field.kind() {
            RECORD_FIELD => self.text(field.name()),
            _ => at.to_string(),
        };
        fields.map(|(at, field)| (name(at, field), self.access(field))).collect()
    }

    fn leaves(&self, tree: Node<'_>, mut path: Vec<String>, leaves: &mut Vec<UseLeaf>) {
        path.extend(tree.tokens().first().filter(|it| it.kind == T![:]).map(|_| String::new()));
        let segments = tree.child(PATH).into_iter().flat_map(Node::segments);
        path.extend(segments.map(|it| self.text(it.name())));
        if let Some(list) = tree.child(USE_TREE_LIST) {
            return list.children().for_each(|it| self.leaves(it, path.clone(), leaves));
        }
        path.extend(tree.has(T![*]).then(|| "*".to_owned()));
        let alias = tree.child(RENAME).map(|it| self.text(it.tokens().last()));
        leaves.push(UseLeaf { path, alias, range: self.bytes(tree) });
    }

    /// The end of the line of the token at `last`, unless another token follows on it.
    fn line_end(&self, last: usize) -> usize {
        let token = &self.source.tokens[last];
        let mut end = (token.start + token.len) as usize;
        for comment in self.source.comments_before(last + 1) {
            let is_doc = comment.text.starts_with("///") || comment.text.starts_with("/**");
            if is_doc || self.source.text[end..comment.start as usize].contains('\n') {
                break;
            }
            end = comment.start as usize + comment.text.len();
        }
        let rest = self.source.text[end..].split_inclusive('\n').next().unwrap_or_default();
        if rest.trim().is_empty() { end + rest.len() } else { end }
    }

    fn first_keyword(&self, node: Node<'_>) -> &'a Token {
        let attributes = node.children().take_while(|it| it.kind() == ATTR);
        &self.source.tokens[attributes.last().map_or(node.range().start, |it| it.range().end)]
    }

    fn bytes(&self, node: Node<'_>) -> Range<usize> {
        let (first, last) = (node.tokens().first(), node.tokens().last());
        first.map_or(0, |it| it.start as usize)..last.map_or(0, |it| (it.start + it.len) as usize)
    }

    fn text(&self, token: Option<&Token>) -> String {
        token.map_or("", |it| self.source.text(it)).to_owned()
    }
}

/// `Page` of `&'a mut io::Page<T>`.
fn last_segment<'a>(ty: Node<'a>) -> Option<&'a Token> {
    ty.descendants().find(|it| it.kind() == PATH)?.segments().pop()?.name()
}
