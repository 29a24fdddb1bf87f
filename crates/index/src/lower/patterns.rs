//! Reads patterns: what they bind, what they name, and whether they must cover a whole enum.

use ra_ap_parser::{SyntaxKind::*, T};

use super::Lowering;
use crate::{
    Name,
    name::is_one_of,
    summary::{Namespace, Op, Ref, RefId},
    syntax::{Node, Token},
};

impl Lowering<'_> {
    pub(super) fn pattern(&mut self, node: Node<'_>, value: Option<RefId>) {
        match node.kind() {
            IDENT_PAT => {
                let Some(name) = node.name() else { return };
                if self.is_constant(node) {
                    self.refer(Op::Segment(Namespace::Value), name, None);
                } else {
                    self.locals.bind(name.name, value);
                }
                subpatterns(node).for_each(|it| self.pattern(it, value));
            }
            PATH_PAT => _ = node.child(PATH).map(|it| self.path(it, Op::Segment(Namespace::Value))),
            TUPLE_STRUCT_PAT => self.tuple_struct_pattern(node, value),
            RECORD_PAT => self.record_pattern(node),
            TUPLE_PAT => {
                let rest =
                    subpatterns(node).position(|it| it.kind() == REST_PAT).unwrap_or(usize::MAX);
                for (at, element) in subpatterns(node).enumerate() {
                    let nth = self.derive(Op::Nth, value.filter(|_| at < rest));
                    let nth = self.with_arity(nth, at);
                    self.pattern(element, nth);
                }
            }
            SLICE_PAT => {
                let element = self.derive(Op::Element, value);
                subpatterns(node)
                    .for_each(|it| self.pattern(it, element.filter(|_| !it.has(T![@]))));
            }
            MACRO_PAT => _ = node.child(MACRO_CALL).map(|call| self.macro_call(call)),
            _ => subpatterns(node).for_each(|it| self.pattern(it, value)),
        }
    }

    pub(super) fn match_expression(&mut self, node: Node<'_>) -> Option<RefId> {
        let operand = node.children().find(|child| child.kind() != ATTR)?;
        let matched = self.expression(operand);
        let keyword = self.source.tokens[operand.range().start.checked_sub(1)?];
        let arms =
            || node.list(MATCH_ARM_LIST).filter_map(|arm| Some((arm, subpatterns(arm).next()?)));
        let unguarded = || arms().filter(|(arm, _)| arm.child(MATCH_GUARD).is_none());
        let has_catch_all = unguarded().any(|(_, pattern)| self.is_catch_all(pattern));
        // With a wildcard inside any arm, only the compiler can tell what the others must cover.
        let has_gap =
            unguarded().flat_map(|(_, it)| it.descendants()).any(|it| self.is_catch_all(it));
        let mut result = None;
        for (arm, pattern) in arms() {
            let value = self.scoped(|this| {
                let first = this.refs.len();
                this.pattern(pattern, matched);
                if !has_catch_all {
                    this.arms(pattern, first, &keyword, has_gap);
                }
                let rest = arm.children().filter(|child| !child.is_pattern());
                rest.fold(None, |_, child| this.expression(child))
            });
            result = result.or(value);
        }
        result
    }

    /// A pattern that must always match is a `match` with one arm.
    pub(super) fn irrefutable(&mut self, pattern: Node<'_>, first: usize) {
        if let Some(token) = pattern.tokens().first() {
            self.arms(pattern, first, token, false);
        }
    }

    /// Marks the variants among the references from `first` on, which `pattern` has just made.
    fn arms(&mut self, pattern: Node<'_>, first: usize, at: &Token, has_gap: bool) {
        let mut outermost = Vec::new();
        heads(pattern, &mut outermost);
        for index in first..self.refs.len() {
            let found = self.refs[index];
            if !matches!(
                found.op,
                Op::Segment(Namespace::Value) | Op::ClosedLiteral | Op::OpenLiteral
            ) {
                continue;
            }
            let is_head = outermost.contains(&(found.line, u32::from(found.column)));
            let op = if is_head || !has_gap { Op::Arm } else { Op::NestedArm };
            if let Some(arm) = self.refer(op, at, Some(RefId::new(index))) {
                self.refs[arm.index()] = Ref { name: found.name, ..self.refs[arm.index()] };
            }
        }
    }

    fn tuple_struct_pattern(&mut self, node: Node<'_>, value: Option<RefId>) {
        let Some(path) = node.child(PATH) else { return };
        if let [only] = path.tokens()
            && is_one_of!(only.name, "Some" | "Ok" | "Err")
        {
            let inner = self.derive(Op::Unwrap, value.filter(|_| !is_one_of!(only.name, "Err")));
            return subpatterns(node).for_each(|it| self.pattern(it, inner));
        }
        let rest = subpatterns(node).position(|it| it.kind() == REST_PAT);
        let literal =
            self.path(path, if rest.is_some() { Op::OpenLiteral } else { Op::ClosedLiteral });
        self.with_arity(literal, subpatterns(node).count());
        for (at, field) in subpatterns(node).enumerate() {
            let token = field.tokens().first().filter(|_| rest.is_none_or(|rest| at < rest));
            let position = token.map(|token| Token { name: Name::of(&at.to_string()), ..*token });
            let member = position.and_then(|token| self.refer(Op::Member, &token, literal));
            self.pattern(field, member);
        }
    }

    fn record_pattern(&mut self, node: Node<'_>) {
        let (Some(path), Some(list)) = (node.child(PATH), node.child(RECORD_PAT_FIELD_LIST)) else {
            return;
        };
        let op = if list.child(REST_PAT).is_some() { Op::OpenLiteral } else { Op::ClosedLiteral };
        let literal = self.path(path, op);
        self.with_arity(literal, list.children_of(RECORD_PAT_FIELD).count());
        for field in list.children_of(RECORD_PAT_FIELD) {
            let name = field.name().or(field.tokens().last());
            let member = name.and_then(|name| self.refer(Op::Member, name, literal));
            self.with_arity(member, (field.tokens().len() == 1).into());
            subpatterns(field).for_each(|it| self.pattern(it, member));
        }
    }

    /// By convention, a lone name with a capital is a variant or a constant, not a new variable.
    fn is_constant(&self, node: Node<'_>) -> bool {
        matches!(node.tokens(), [only] if self.source.text(only).starts_with(char::is_uppercase))
    }

    fn is_catch_all(&self, node: Node<'_>) -> bool {
        match node.kind() {
            WILDCARD_PAT => true,
            IDENT_PAT => {
                !self.is_constant(node) && subpatterns(node).all(|it| self.is_catch_all(it))
            }
            REF_PAT | PAREN_PAT | OR_PAT => subpatterns(node).any(|it| self.is_catch_all(it)),
            TUPLE_PAT => subpatterns(node).all(|it| it.kind() == REST_PAT || self.is_catch_all(it)),
            _ => false,
        }
    }
}

fn subpatterns(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.children().filter(|child| child.is_pattern())
}

/// Where the last segments of a pattern's outermost paths stand.
fn heads(pattern: Node<'_>, found: &mut Vec<(u32, u32)>) {
    let name = match pattern.kind() {
        REF_PAT | PAREN_PAT | OR_PAT => {
            return subpatterns(pattern).for_each(|it| heads(it, found));
        }
        IDENT_PAT if pattern.has(T![@]) => {
            return subpatterns(pattern).for_each(|it| heads(it, found));
        }
        IDENT_PAT => pattern.name(),
        _ => pattern.child(PATH).and_then(|path| path.child(PATH_SEGMENT)?.name()),
    };
    found.extend(name.map(|token| (token.line, token.column)));
}
