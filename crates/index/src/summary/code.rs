//! A file's references, and just enough of its expressions to tell the type of a receiver.
//!
//! Local variables are gone: a use of one points straight at the reference that gave its value.

use std::{num::NonZeroU32, ops::Index};

use serde::{Deserialize, Serialize};

use super::{ItemId, Namespace, Place, Ty};
use crate::Name;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Code {
    pub(crate) refs: Box<[Ref]>,
    pub(crate) types: Box<[Ty]>,
    /// Every name among the references, sorted, so that most files are passed over at once.
    pub(crate) names: Box<[Name]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct RefId(NonZeroU32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ref {
    pub(crate) op: Op,
    pub(crate) name: Name,
    /// The path's previous segment, or the value that it works on. Always an earlier reference.
    pub(crate) input: Option<RefId>,
    /// The item that it stands in.
    pub(crate) item: ItemId,
    pub(crate) line: u32,
    pub(crate) column: u16,
    pub(crate) len: u8,
    /// How many arguments a call has, a receiver included, or how many fields a literal has.
    pub(crate) arity: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Op {
    Segment(Namespace),
    /// A segment in a `use`. Its `arity` is 1 where it ends the path.
    Import,
    /// The last segment of a path that is called.
    Call,
    /// The last segment of a struct literal or pattern that lists every field.
    ClosedLiteral,
    /// The same with `..`.
    OpenLiteral,
    /// A field that a literal or pattern names. Its `arity` is 1 in the shorthand form.
    Member,
    Method,
    Field,
    /// A name among a macro's arguments that are not Rust's syntax.
    Token,
    /// A variant in a `match` with no catch-all, placed at the `match`.
    Arm,
    /// The same, inside a larger pattern.
    NestedArm,
    /// `?`, or the binding in `Some(x)`.
    Unwrap,
    /// `Some(input)`.
    Wrap,
    /// An element, by index or by iteration.
    Element,
    /// What the function that `input` calls gives to its closure, as a tuple.
    Callback,
    /// A tuple's element, at `arity`.
    Nth,
    /// A value of the written type whose index is `name`.
    Typed,
}

impl RefId {
    pub(crate) fn new(index: usize) -> RefId {
        RefId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub(crate) fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl Ref {
    pub(crate) fn place(&self) -> Place {
        Place { line: self.line, column: self.column.into(), len: self.len.into() }
    }
}

impl Op {
    /// It spells a name in the source.
    pub(crate) fn is_named(self) -> bool {
        !matches!(self, Op::Unwrap | Op::Wrap | Op::Element | Op::Callback | Op::Nth | Op::Typed)
    }
}

impl Code {
    /// Names are hashes, so each stands near the place that its value suggests. Starting there reads
    /// one part of memory, where a binary search reads several.
    pub(crate) fn mentions(&self, name: Name) -> bool {
        let expected_at = (u64::from(name) * self.names.len() as u64) >> u32::BITS;
        let (before, after) = self.names.split_at(expected_at as usize);
        after.iter().find(|&&it| it >= name) == Some(&name)
            || before.iter().rfind(|&&it| it <= name) == Some(&name)
    }
}

impl Index<RefId> for Code {
    type Output = Ref;

    fn index(&self, id: RefId) -> &Ref {
        &self.refs[id.index()]
    }
}
