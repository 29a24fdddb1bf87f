//! What an item's attributes and keywords say of it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flags(u32);

bitflags::bitflags! {
    impl Flags: u32 {
        const TEST = 1;
        /// It is compiled only under some `cfg`, its own or a parent's.
        const CONDITIONAL = 1 << 1;
        const HAS_SELF = 1 << 2;
        const NON_EXHAUSTIVE = 1 << 3;
        /// It has a body or a value, so an `impl` of its trait may leave it out.
        const PROVIDED = 1 << 4;
        const CONST = 1 << 5;
        const UNSAFE = 1 << 6;
        const MACRO_EXPORT = 1 << 7;
        /// A struct or variant with braces, whose name is no value.
        const RECORD = 1 << 8;
        /// `#[breaking(.., removed)]`: it only stands in for an item that is gone.
        const STUB = 1 << 9;
        /// A function that other crates call as a macro or write as an attribute.
        const PROC_MACRO = 1 << 10;
        /// It has a `cfg` of its own that is not only for tests, or stands directly in a macro call.
        const OWN_CFG = 1 << 11;
        /// It stands for an example in a doc comment, or is declared in one.
        const DOCTEST = 1 << 12;
        const PACKED = 1 << 13;
        /// It has an attribute that may be a macro, and so may come out as anything.
        const ATTRIBUTE_MACRO = 1 << 14;
        const TARGET_FEATURE = 1 << 15;
        const UNION = 1 << 16;
        /// A type that a macro must have declared, since an inherent `impl` names it.
        const INFERRED = 1 << 17;
        /// It has `#[test]` or the like itself.
        const TEST_CASE = 1 << 18;
        /// It has `#[ignore]`.
        const IGNORED = 1 << 19;
        /// It, or something above it, has a `cfg` that a test build may not meet.
        const OPTIONAL = 1 << 20;
    }
}

impl Flags {
    /// Those that an item's children share.
    pub(crate) fn inherited(self) -> Flags {
        self & (Flags::TEST | Flags::CONDITIONAL | Flags::DOCTEST | Flags::OPTIONAL)
    }

    pub(crate) fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::empty() }
    }
}
