//! Reads references out of code, following values far enough to tell a receiver's type later.

use ra_ap_parser::{SyntaxKind::*, T};

use super::{Given, Lowering, attributes, items::item_kind, types};
use crate::{
    Name,
    name::{is_one_of, is_standard_derive},
    summary::{Namespace, Op, RefId, Ty},
    syntax::{Node, Token},
};

impl Lowering<'_> {
    /// Reads any node, and returns the reference that stands for its value.
    pub(super) fn expression(&mut self, node: Node<'_>) -> Option<RefId> {
        match node.kind() {
            PATH_EXPR => self.value_path(node.child(PATH)?, Op::Segment(Namespace::Value)),
            PATH => self.path(node, Op::Segment(Namespace::Type)),
            CALL_EXPR => self.call(node),
            METHOD_CALL_EXPR => self.method_call(node),
            FIELD_EXPR => {
                let receiver = self.expression(operand(node)?);
                let field = self.refer(Op::Field, node.name()?, receiver);
                self.with_arity(field, self.source.text(node.name()?).parse().unwrap_or(usize::MAX))
            }
            RECORD_EXPR => self.struct_literal(node),
            TRY_EXPR => self.first_value(node).and_then(|it| self.derive(Op::Unwrap, Some(it))),
            INDEX_EXPR if node.children().last()?.kind() == RANGE_EXPR => self.first_value(node),
            INDEX_EXPR => self.first_value(node).and_then(|it| self.derive(Op::Element, Some(it))),
            PAREN_EXPR | REF_EXPR | PREFIX_EXPR | AWAIT_EXPR => self.first_value(node),
            CAST_EXPR => {
                self.read_children(node);
                self.typed(types::lower(node.types().next()?))
            }
            BLOCK_EXPR => self.scoped(|this| this.block(node.child(STMT_LIST)?)),
            IF_EXPR | WHILE_EXPR => self.scoped(|this| {
                let values = node.children().map(|child| (child.kind(), this.expression(child)));
                values
                    .filter(|&(kind, _)| kind == BLOCK_EXPR)
                    .fold(None, |found, (_, it)| found.or(it))
            }),
            LET_STMT | LET_EXPR => self.binding(node, |_, value| value),
            FOR_EXPR => self.scoped(|this| {
                this.binding(node, |this, value| this.derive(Op::Element, value));
                this.expression(node.children().last()?).and(None)
            }),
            MATCH_EXPR => self.match_expression(node),
            CLOSURE_EXPR => self.closure(node, Given::Unknown),
            MACRO_EXPR | MACRO_TYPE => self.macro_call(node.child(MACRO_CALL)?),
            ATTR => self.attribute(node),
            NAME | NAME_REF | LITERAL | LIFETIME | VISIBILITY => None,
            kind if item_kind(kind).is_some() => {
                self.item(node);
                None
            }
            _ => {
                self.read_children(node);
                None
            }
        }
    }

    /// Records each segment, and returns the last, which gets `op`.
    pub(super) fn path(&mut self, path: Node<'_>, op: Op) -> Option<RefId> {
        let first = path.tokens().first()?;
        let mut previous = match first.kind {
            T![:] => self.refer(
                Op::Segment(Namespace::Type),
                &Token { name: Name::ROOT, ..*first },
                None,
            ),
            _ => None,
        };
        let segments = path.segments();
        for (at, segment) in segments.iter().enumerate() {
            self.read_children(*segment);
            previous = match segment.child(TYPE_ANCHOR) {
                Some(anchor) => Some(self.typed(types::lower(anchor.types().last()?))?),
                None if at + 1 == segments.len() => self.refer(op, segment.name()?, previous),
                None => self.refer(Op::Segment(Namespace::Type), segment.name()?, previous),
            };
            // `Iterator<Item = T>` names an item of the trait.
            for binding in segment.list(GENERIC_ARG_LIST).filter(|it| it.kind() == ASSOC_TYPE_ARG) {
                self.refer(Op::Segment(Namespace::Type), binding.name()?, previous);
            }
        }
        previous
    }

    pub(super) fn parameters(&mut self, list: Node<'_>, given: Given) {
        let count = list.children().count();
        for (at, parameter) in list.children().enumerate() {
            if parameter.kind() == SELF_PARAM {
                let own_type = self.typed(Ty::Path([Name::SELF_TYPE].into(), [].into()));
                self.locals.bind(Name::SELF, own_type);
            } else {
                self.binding(parameter, |this, _| match given {
                    Given::Element(element) => element.filter(|_| at + 1 == count),
                    Given::ByCall(call) if parameter.types().next().is_none() => {
                        let all = this.derive(Op::Callback, call);
                        let nth = this.derive(Op::Nth, all);
                        this.with_arity(nth, at)
                    }
                    _ => None,
                });
            }
        }
    }

    /// An attribute may be a macro of another crate.
    fn attribute(&mut self, node: Node<'_>) -> Option<RefId> {
        let path = node.descendants().find(|it| it.kind() == PATH)?;
        if let [_, _, name, _, derives @ .., _, _] = node.tokens()
            && is_one_of!(name.name, "derive")
        {
            attributes::split(derives).for_each(|path| self.derive_path(path));
        } else if !matches!(path.tokens(), [only] if is_one_of!(only.name, "allow" | "cfg" | "derive" | "doc" | "inline" | "test"))
        {
            self.path(path, Op::Segment(Namespace::Macro));
        }
        None
    }

    fn derive_path(&mut self, path: &[Token]) {
        let [qualifier @ .., name] = path else { return };
        if !qualifier.is_empty() || !is_standard_derive(name.name) {
            let segments = qualifier.iter().filter(|it| it.is_segment());
            let input = segments
                .fold(None, |input, it| self.refer(Op::Segment(Namespace::Type), it, input));
            self.refer(Op::Segment(Namespace::Macro), name, input);
        }
    }

    fn read_children(&mut self, node: Node<'_>) {
        node.children().for_each(|child| _ = self.expression(child));
    }

    fn first_value(&mut self, node: Node<'_>) -> Option<RefId> {
        let mut operands = node.children().filter(|child| child.kind() != ATTR);
        let value = self.expression(operands.next()?);
        operands.for_each(|child| _ = self.expression(child));
        value
    }

    fn value_path(&mut self, path: Node<'_>, op: Op) -> Option<RefId> {
        match path.tokens() {
            [only] if let Some(&value) = self.locals.values.get(&only.name) => {
                value.filter(|_| op != Op::Call)
            }
            _ => self.path(path, op),
        }
    }

    fn block(&mut self, statements: Node<'_>) -> Option<RefId> {
        statements.children().fold(None, |_, statement| self.expression(statement))
    }

    /// A pattern with an optional type and value, as in `let`, `for` and a parameter.
    fn binding(
        &mut self,
        node: Node<'_>,
        bound: impl FnOnce(&mut Self, Option<RefId>) -> Option<RefId>,
    ) -> Option<RefId> {
        let is_other =
            |it: &Node<'_>| !it.is_pattern() && !it.is_type() && !matches!(it.kind(), ATTR | LABEL);
        let mut rest = node.children().filter(is_other);
        let value = rest.next().and_then(|value| self.expression(value));
        let mut value = bound(self, value);
        node.children_of(LET_ELSE).for_each(|otherwise| self.read_children(otherwise));
        if let Some(ty) = node.types().next() {
            self.expression(ty);
            value = self.typed(types::lower(ty)).or(value);
        }
        let pattern = node.children().find(|child| child.is_pattern())?;
        let first = self.refs.len();
        self.pattern(pattern, value);
        if node.kind() != LET_EXPR && node.child(LET_ELSE).is_none() {
            self.irrefutable(pattern, first);
        }
        None
    }

    fn call(&mut self, node: Node<'_>) -> Option<RefId> {
        let callee = operand(node)?;
        let path = callee.child(PATH).filter(|_| callee.kind() == PATH_EXPR);
        let called = match path {
            Some(path) => self.value_path(path, Op::Call),
            None => self.expression(callee).and(None),
        };
        let values: Vec<_> = node
            .list(ARG_LIST)
            .map(|argument| match argument.kind() {
                CLOSURE_EXPR => self.closure(argument, Given::ByCall(called)),
                _ => self.expression(argument),
            })
            .collect();
        let called = self.with_arity(called, values.len());
        match (path.map_or(&[][..], Node::tokens), &values[..]) {
            ([only], &[value]) if is_one_of!(only.name, "Some" | "Ok") => {
                self.derive(Op::Wrap, value)
            }
            ([.., pointer, _, _, method], &[value])
                if is_one_of!(pointer.name, "Box" | "Arc" | "Rc")
                    && is_one_of!(method.name, "new" | "clone") =>
            {
                value
            }
            _ => called,
        }
    }

    fn method_call(&mut self, node: Node<'_>) -> Option<RefId> {
        let receiver = self.expression(operand(node)?);
        let name = node.name()?;
        let call = self.refer(Op::Method, name, receiver);
        node.children_of(GENERIC_ARG_LIST).for_each(|it| self.read_children(it));
        let mut mapped = None;
        for argument in node.list(ARG_LIST) {
            if argument.kind() == CLOSURE_EXPR {
                let given = if passes_elements(name.name) {
                    Given::Element(self.derive(Op::Element, receiver))
                } else {
                    Given::ByCall(call)
                };
                mapped = self.closure(argument, given);
            } else {
                self.expression(argument);
            }
        }
        let call = self.with_arity(call, 1 + node.list(ARG_LIST).count());
        match mapped {
            Some(_) if is_one_of!(name.name, "map" | "then") => self.derive(Op::Wrap, mapped),
            Some(_)
                if is_one_of!(name.name, "and_then" | "filter_map" | "find_map" | "flat_map") =>
            {
                let element = self.derive(Op::Element, mapped);
                self.derive(Op::Wrap, element)
            }
            _ => call,
        }
    }

    /// Returns the value of its body.
    fn closure(&mut self, node: Node<'_>, given: Given) -> Option<RefId> {
        let body = self.scoped(|this| {
            node.children().fold(None, |_, child| match child.kind() {
                PARAM_LIST => {
                    this.parameters(child, given);
                    None
                }
                _ => this.expression(child),
            })
        });
        body.filter(|_| matches!(given, Given::Element(Some(_))))
    }

    fn struct_literal(&mut self, node: Node<'_>) -> Option<RefId> {
        let list = node.child(RECORD_EXPR_FIELD_LIST)?;
        let op = if list.has(T![.]) { Op::OpenLiteral } else { Op::ClosedLiteral };
        let literal = self.path(node.child(PATH)?, op);
        for field in list.children() {
            if field.kind() == RECORD_EXPR_FIELD
                && let Some(name) = field.name().or(field.tokens().last())
            {
                let member = self.refer(Op::Member, name, literal);
                self.with_arity(member, field.name().is_none().into());
            }
            self.expression(field);
        }
        self.with_arity(literal, list.children_of(RECORD_EXPR_FIELD).count())
    }
}

fn operand(node: Node<'_>) -> Option<Node<'_>> {
    node.children().find(|child| child.kind() != ATTR)
}

/// The methods of iterators, `Option` and `Result` whose closure takes an element.
fn passes_elements(method: Name) -> bool {
    is_one_of!(
        method,
        "all"
            | "and_then"
            | "any"
            | "filter"
            | "filter_map"
            | "find"
            | "find_map"
            | "flat_map"
            | "fold"
            | "for_each"
            | "inspect"
            | "is_none_or"
            | "is_ok_and"
            | "is_some_and"
            | "map"
            | "map_or"
            | "map_or_else"
            | "map_while"
            | "max_by_key"
            | "min_by_key"
            | "partition"
            | "position"
            | "retain"
            | "skip_while"
            | "sort_by_key"
            | "take_while"
            | "try_fold"
            | "try_for_each"
    )
}
