//! The units that move: items, and the members of a long `impl`. Some must stay.

use std::collections::BTreeSet;

use keelson_index::{Anatomy, Anchor, Mention, Piece, PieceKind, Role};
use keelson_model::request::SplitSubject;

/// A shorter inline module reads well where it is.
const MIN_MODULE_LINES: usize = 40;

/// These work the same on an item that is cut in two, or whose body is in another file.
const INERT_ATTRIBUTES: &[&str] =
    &["allow", "cfg", "cfg_attr", "deny", "deprecated", "doc", "forbid", "macro_use", "warn"];

/// These define no new name, which would need a re-export that nothing tells of.
const PLAIN_DERIVES: &str = "Arbitrary Args AsRefStr Clone Copy Debug Default Deserialize Display \
    EnumString Eq Error Hash IntoStaticStr JsonSchema Ord Parser PartialEq PartialOrd Pod Serialize \
    Subcommand ValueEnum Zeroable";

/// A part, or nothing for the file itself.
pub(super) type Home = Option<usize>;

pub(super) struct Unit<'a> {
    pub(super) piece: &'a Piece,
    /// The `impl` that it is cut from.
    pub(super) owner: Option<&'a Piece>,
    pub(super) lines: usize,
    /// Its own, and those of the workspace's macros that it calls.
    pub(super) mentions: BTreeSet<Mention>,
    /// The names before its body.
    pub(super) header_words: Vec<&'a str>,
    pub(super) is_pinned: bool,
    /// An inline module whose body gets a file of its own.
    pub(super) is_extracted: bool,
    /// A ruled comment, such as `// ---- Parsing ----`, stands above it.
    pub(super) starts_a_section: bool,
}

/// `is_to_divide` is given an `impl` whose members can part, and its lines.
pub(super) fn cut<'a>(
    subject: &'a SplitSubject,
    anatomy: &'a Anatomy,
    lent: &[Piece],
    is_to_divide: impl Fn(&Piece, usize) -> bool,
    cap: usize,
) -> Vec<Unit<'a>> {
    let lines = |piece: &Piece| subject.text[piece.range.clone()].lines().count();
    let is_long = subject.text.lines().count() > cap;
    let macros: Vec<_> = anatomy.pieces.iter().filter(|it| is_macro(it)).collect();
    let unit = |piece: &'a Piece, owner: Option<&'a Piece>| {
        let (mentions, is_bound) = expand(piece, &macros, lent);
        let is_extracted =
            is_long && lines(piece) >= MIN_MODULE_LINES && can_have_file(piece, subject, anatomy);
        let is_pinned = is_bound
            || precedes_a_lender(piece, &mentions, anatomy, lent)
            || must_stay(piece, owner.is_some(), &macros)
                && !hides_its_macros(piece, subject, anatomy);
        let lines = if is_extracted { 1 } else { lines(piece) };
        let starts_a_section =
            subject.text[piece.range.start..piece.item.start].lines().any(is_rule);
        let header = subject.text[piece.access.range.start..piece.item.end].split('{').next();
        let words = header.unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
        let header_words = words.collect();
        Unit {
            piece,
            owner,
            lines,
            mentions,
            header_words,
            is_pinned,
            is_extracted,
            starts_a_section,
        }
    };
    let mut units = Vec::new();
    for piece in &anatomy.pieces {
        let is_divided = piece.kind == PieceKind::Impl { of_trait: None }
            && piece.members.len() > 1
            && is_to_divide(piece, lines(piece))
            && is_inert(piece)
            && piece.anchors.iter().all(|it| piece.members.iter().any(|m| m.anchors.contains(it)));
        match is_divided {
            true => units.extend(piece.members.iter().map(|it| unit(it, Some(piece)))),
            false => units.push(unit(piece, None)),
        }
    }
    pin_namesakes(&mut units);
    units
}

impl Unit<'_> {
    /// The name that it adds to the module's scope.
    pub(super) fn defined(&self) -> Option<&str> {
        use PieceKind::*;
        let is_named = matches!(self.piece.kind, Function | Value | Type | Trait);
        let name = self.piece.name.as_str();
        (is_named && self.owner.is_none() && !name.is_empty()).then_some(name)
    }

    /// The type that it defines or belongs to.
    pub(super) fn type_name(&self) -> Option<&str> {
        let piece = self.owner.unwrap_or(self.piece);
        let is_type =
            matches!(piece.kind, PieceKind::Type | PieceKind::Trait | PieceKind::Impl { .. });
        (is_type && !piece.name.is_empty()).then_some(&piece.name)
    }

    pub(super) fn label(&self) -> String {
        let name = if self.piece.name.is_empty() { "_" } else { &self.piece.name };
        match (&self.piece.kind, self.owner) {
            (PieceKind::MacroRules { .. } | PieceKind::MacroCall, _) => format!("{name}!"),
            (_, Some(owner)) => format!("{}::{name}", owner.name),
            (PieceKind::Impl { of_trait: Some(it) }, _) => format!("impl {it} for {name}"),
            (PieceKind::Impl { of_trait: None }, _) => format!("impl {name}"),
            (PieceKind::Module { .. }, _) => format!("mod {name}"),
            (PieceKind::Value, _) if name == "_" => "const _".to_owned(),
            _ => name.to_owned(),
        }
    }

    /// Whether a macro in it may add names to the module's scope.
    pub(super) fn may_define_unseen_names(&self) -> bool {
        let is_macro_input =
            matches!(self.piece.kind, PieceKind::MacroCall | PieceKind::Type | PieceKind::Trait);
        self.owner.is_none()
            && self.is_pinned
            && self.piece.conditions != ["doctest"]
            && is_macro_input
            && must_stay(self.piece, false, &[])
    }

    pub(super) fn is_type(&self) -> bool {
        self.piece.kind == PieceKind::Type && self.owner.is_none()
    }

    /// Whether it is a type that one of `units` is an `impl` of.
    pub(super) fn is_implemented(&self, units: &[Unit<'_>]) -> bool {
        let is_ours = |it: &Unit<'_>| {
            matches!(it.piece.kind, PieceKind::Impl { .. }) && it.piece.name == self.piece.name
        };
        self.is_type() && units.iter().any(is_ours)
    }

    pub(super) fn is_test(&self) -> bool {
        self.piece.kind == PieceKind::Function
            && self.piece.attributes.iter().any(|it| it.name.rsplit("::").next() == Some("test"))
    }

    pub(super) fn calls(&self, name: &str) -> bool {
        self.mentions.iter().any(|it| it.name == name && it.role == Role::Macro)
    }
}

fn is_rule(line: &str) -> bool {
    let comment = line.trim_start().strip_prefix("//").filter(|it| !it.starts_with("/ "));
    comment.is_some_and(|text| {
        ["---", "===", "──", "══", "////", "***"].iter().any(|it| text.contains(it))
    })
}

pub(super) fn is_macro(piece: &Piece) -> bool {
    matches!(piece.kind, PieceKind::MacroRules { .. })
}

fn can_have_file(piece: &Piece, subject: &SplitSubject, anatomy: &Anatomy) -> bool {
    let PieceKind::Module { has_files } = piece.kind else { return false };
    // The files that it declares must be found where they are today.
    let names_paths = subject.needs_paths || piece.mentions.iter().any(|it| it.name == "path");
    // Of rival modules under different conditions, only one can have the file.
    let modules = anatomy.pieces.iter().filter(|it| matches!(it.kind, PieceKind::Module { .. }));
    let longest = modules.filter(|it| it.name == piece.name).max_by_key(|it| it.range.len());
    piece.body.is_some()
        && is_inert(piece)
        && !(has_files && names_paths)
        && !subject.taken.contains(&piece.name)
        && longest.is_some_and(|it| it.range == piece.range)
}

fn is_inert(piece: &Piece) -> bool {
    piece.attributes.iter().all(|it| INERT_ATTRIBUTES.contains(&it.name.as_str()))
}

/// A macro's names are looked up where it is called. Also says whether one of the macros would
/// mean something else in another module.
fn expand(piece: &Piece, macros: &[&Piece], lent: &[Piece]) -> (BTreeSet<Mention>, bool) {
    let (mut mentions, mut is_bound) = (BTreeSet::new(), false);
    let (mut queue, mut expanded) = (piece.mentions.clone(), BTreeSet::new());
    while let Some(mention) = queue.pop() {
        let is_called = |it: &&Piece| mention.role == Role::Macro && it.name == mention.name;
        for (nth, own) in macros.iter().copied().filter(is_called).enumerate() {
            is_bound |= nth > 0 && own.conditions.is_empty() || own.range.start > piece.range.start;
        }
        for (nth, called) in
            macros.iter().copied().chain(lent).enumerate().filter(|it| is_called(&it.1))
        {
            is_bound |= called.anchors.iter().any(|it| !matches!(it, Anchor::Include(_)));
            // Keyed by depth as well, since the outermost call is under the fewest conditions.
            if expanded.insert((nth, mention.conditions.len().min(1))) {
                queue.extend(called.mentions.iter().map(|inner| {
                    let added =
                        inner.conditions.iter().filter(|it| !mention.conditions.contains(it));
                    let conditions = mention.conditions.iter().chain(added).cloned().collect();
                    Mention { conditions, ..inner.clone() }
                }));
            }
        }
        mentions.insert(mention);
    }
    (mentions, is_bound)
}

/// The parts are declared below every `#[macro_use]` module, where its macros hide earlier ones.
fn precedes_a_lender(
    piece: &Piece,
    mentions: &BTreeSet<Mention>,
    anatomy: &Anatomy,
    lent: &[Piece],
) -> bool {
    let later = anatomy.pieces.iter().filter(|it| it.range.start > piece.range.start);
    later.filter(|it| it.has_attribute("macro_use")).any(|module| {
        let may_define = |name: &String| match module.body {
            Some(_) => module.mentions.iter().any(|it| it.name == *name && it.role == Role::Bare),
            None => lent.iter().any(|it| it.name == *name),
        };
        mentions.iter().any(|it| it.role == Role::Macro && may_define(&it.name))
    })
}

fn has_unknown_macro(piece: &Piece) -> bool {
    piece.attributes.iter().any(|it| {
        let is_plain = |derive: &String| PLAIN_DERIVES.split(' ').any(|it| it == derive);
        it.name.contains("::")
            && !["rustfmt::", "keelson_macros::"].iter().any(|inert| it.name.starts_with(inert))
            || !it.derives.iter().all(is_plain)
    })
}

/// What a macro adds beside a private type is private too, so only this module can use it. It does
/// not if no name there is built on the type's, as `PageBuilder` is.
fn hides_its_macros(piece: &Piece, subject: &SplitSubject, anatomy: &Anatomy) -> bool {
    let mentions = anatomy.pieces.iter().flat_map(|it| &it.mentions).map(|it| &it.name);
    let is_generated = |name: &String| {
        name.contains(&piece.name) && anatomy.pieces.iter().all(|it| it.name != *name)
    };
    piece.kind == PieceKind::Type
        && piece.access.text.is_empty()
        && piece.anchors.is_empty()
        && !mentions.chain(&subject.mentioned).any(is_generated)
}

fn must_stay(piece: &Piece, is_member: bool, macros: &[&Piece]) -> bool {
    let attributes = || piece.attributes.iter();
    let calls = |name| piece.mentions.iter().any(|it| it.name == name && it.role == Role::Macro);
    let quotes_a_path = !piece.anchors.is_empty() && calls("stringify");
    piece.anchors.contains(&Anchor::Fixed)
        // Nothing tells what the code in an included file refers to.
        || calls("include")
        || quotes_a_path
        || match piece.kind {
            PieceKind::Function => {
                piece.name == "main" || attributes().any(|it| it.name.starts_with("proc_macro"))
            }
            PieceKind::Type | PieceKind::Trait => has_unknown_macro(piece),
            PieceKind::Value | PieceKind::Impl { of_trait: Some(_) } => false,
            // What a macro defines there may be private, and cannot be widened.
            PieceKind::Impl { of_trait: None } => {
                piece.members.iter().any(|it| it.kind == PieceKind::MacroCall)
            }
            PieceKind::MacroCall => {
                let mut rules = macros.iter().filter(|it| it.name == piece.name).peekable();
                is_member
                    || rules.peek().is_none()
                    || rules.any(|it| it.kind != PieceKind::MacroRules { is_anonymous: true })
            }
            _ => true,
        }
}

/// A `use` takes a name in every namespace, so an item stays beside anything else of its name.
fn pin_namesakes(units: &mut [Unit<'_>]) {
    let mut staying = BTreeSet::new();
    for unit in units.iter().filter(|it| it.is_pinned && it.owner.is_none()) {
        let piece = unit.piece;
        staying.extend(piece.imports.iter().map(|it| it.name()));
        if !matches!(piece.kind, PieceKind::Impl { .. } | PieceKind::MacroCall) {
            staying.insert(&piece.name);
        }
    }
    // The methods of a long `impl` then see its type's private fields from every part.
    staying.extend(units.iter().filter_map(|it| Some(it.owner?.name.as_str())));
    for unit in units {
        unit.is_pinned |= unit.defined().is_some_and(|name| staying.contains(name));
    }
}
