//! What an item's attributes say of it.

use ra_ap_parser::{SyntaxKind, T};

use crate::{
    Flags, Name,
    name::is_one_of,
    summary::Ty,
    syntax::{Node, Source, Token},
};

#[derive(Default)]
pub(super) struct Attributes {
    pub(super) flags: Flags,
    pub(super) derives: Vec<Ty>,
    pub(super) derive_labels: Vec<Box<str>>,
    /// From `#[path = "…"]`.
    pub(super) paths: Vec<Box<str>>,
    pub(super) is_macro_use: bool,
    pub(super) features: Vec<Name>,
    /// What other crates call a function that is a derive macro.
    pub(super) derive_name: Option<Token>,
}

pub(super) fn read(source: &Source<'_>, item: Node<'_>) -> Attributes {
    let mut attributes = Attributes::default();
    let inner = item.list(SyntaxKind::ITEM_LIST).take_while(|it| it.kind() == SyntaxKind::ATTR);
    for attribute in item.children_of(SyntaxKind::ATTR).chain(inner) {
        let mut tokens = attribute.tokens().splitn(2, |token| token.kind == T!['[']);
        if let Some([meta @ .., _]) = tokens.nth(1) {
            attributes.read_meta(source, meta);
        }
    }
    attributes
}

impl Attributes {
    fn read_meta(&mut self, source: &Source<'_>, meta: &[Token]) {
        let path_len = meta.iter().take_while(|it| it.is_segment() || it.kind == T![:]).count();
        let (Some(last), rest) = (meta[..path_len].last(), &meta[path_len..]) else { return };
        let arguments = inside(rest);
        match source.text(last) {
            "cfg" if needs_test(arguments) => {
                self.flags |=
                    Flags::CONDITIONAL | Flags::TEST | Flags::OPTIONAL.when(arguments.len() > 1)
            }
            "cfg" => {
                self.flags |= Flags::CONDITIONAL | Flags::OWN_CFG | Flags::OPTIONAL;
                self.read_features(source, arguments);
            }
            "repr" => {
                self.flags |=
                    Flags::PACKED.when(arguments.iter().any(|it| is_one_of!(it.name, "packed")))
            }
            "target_feature" => self.flags |= Flags::TARGET_FEATURE,
            "proc_macro_derive" => {
                self.flags |= Flags::PROC_MACRO;
                self.derive_name = arguments.first().copied();
            }
            "cfg_attr" => split(arguments).skip(1).for_each(|meta| self.read_meta(source, meta)),
            "test" | "bench" | "rstest" | "test_case" | "proptest" | "quickcheck" => {
                self.flags |= Flags::TEST | Flags::TEST_CASE
            }
            "ignore" => self.flags |= Flags::IGNORED,
            "non_exhaustive" => self.flags |= Flags::NON_EXHAUSTIVE,
            "macro_export" => self.flags |= Flags::MACRO_EXPORT,
            "proc_macro" | "proc_macro_attribute" => self.flags |= Flags::PROC_MACRO,
            "macro_use" => self.is_macro_use = true,
            "breaking" => {
                self.flags |=
                    Flags::STUB.when(arguments.iter().any(|it| is_one_of!(it.name, "removed")));
            }
            "path" => {
                let quoted = rest.last().and_then(|it| source.text(it).split('"').nth(1));
                self.paths.extend(quoted.map(Box::from));
            }
            "derive" => {
                for derived in split(arguments).filter_map(|path| path.last()) {
                    self.derives.push(Ty::Path([derived.name].into(), [].into()));
                    self.derive_labels.push(source.text(derived).into());
                }
            }
            // After a derive, a lone name is most likely that macro's helper.
            _ if path_len == 1 && (is_built_in(last.name) || !self.derives.is_empty()) => {}
            _ if is_one_of!(meta[0].name, "clippy" | "diagnostic" | "rustfmt")
                || is_one_of!(last.name, "decision") => {}
            _ => self.flags |= Flags::ATTRIBUTE_MACRO,
        }
    }

    fn read_features(&mut self, source: &Source<'_>, predicate: &[Token]) {
        match predicate {
            [key, _, value] if is_one_of!(key.name, "feature") => {
                self.features.push(Name::of(source.text(value).trim_matches('"')));
            }
            [head, rest @ ..] if is_one_of!(head.name, "all") => {
                for part in split(inside(rest)) {
                    self.read_features(source, part);
                }
            }
            _ => {}
        }
    }
}

/// Those that a type can have.
fn is_built_in(name: Name) -> bool {
    is_one_of!(
        name,
        "allow" | "deny" | "deprecated" | "doc" | "expect" | "forbid" | "must_use" | "warn"
    )
}

/// Whether a `cfg` predicate can hold only in a test build.
fn needs_test(predicate: &[Token]) -> bool {
    match predicate {
        [only] => only.name == Name::known("test"),
        [head, rest @ ..] if is_one_of!(head.name, "all") => split(inside(rest)).any(needs_test),
        [head, rest @ ..] if is_one_of!(head.name, "any") => {
            rest.len() > 2 && split(inside(rest)).all(needs_test)
        }
        _ => false,
    }
}

fn inside(group: &[Token]) -> &[Token] {
    match group {
        [open, inner @ .., _] if open.opens() => inner,
        _ => &[],
    }
}

/// Splits at the commas outside brackets.
pub(super) fn split(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut depth = 0;
    let parts = tokens.split(move |token| {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        depth == 0 && token.kind == T![,]
    });
    parts.filter(|part| !part.is_empty())
}
