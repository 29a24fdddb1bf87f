//! What the well-known traits are for. A long file's `impl`s of them are divided by that.

use keelson_index::{Mention, PieceKind};

use super::units::Unit;

/// Those that make a type what it is, such as `Clone`, `Deref` and `Drop`, have none.
const THEMES: &[(&str, &str)] = &[
    ("compare", "Eq Hash Ord PartialEq PartialOrd"),
    ("convert", "AsMut AsRef Borrow BorrowMut From FromStr Into TryFrom TryInto"),
    ("error", "Error"),
    ("format", "Binary Debug Display LowerExp LowerHex Octal Pointer UpperExp UpperHex"),
    (
        "iterators",
        "DoubleEndedIterator ExactSizeIterator Extend FromIterator FusedIterator IntoIterator \
         Iterator",
    ),
    (
        "operators",
        "Add AddAssign BitAnd BitAndAssign BitOr BitOrAssign BitXor BitXorAssign Div DivAssign Mul \
         MulAssign Neg Not Product Rem RemAssign Shl ShlAssign Shr ShrAssign Sub SubAssign Sum",
    ),
    ("serialize", "Deserialize DeserializeSeed Serialize Visitor"),
];

/// A type that implements one of these exists for that trait's theme.
const DEFINING: [&str; 3] = ["Error", "Iterator", "Visitor"];

pub(super) fn of_trait(name: &str) -> Option<&'static str> {
    let is_about = |traits: &str| traits.split(' ').any(|it| it == name);
    THEMES.iter().find(|(_, traits)| is_about(traits)).map(|(theme, _)| *theme)
}

/// Of an `impl`, or of a macro's call that writes some and names the traits of only one theme.
pub(super) fn of_unit(unit: &Unit<'_>) -> Option<&'static str> {
    match &unit.piece.kind {
        PieceKind::Impl { of_trait } => of_trait.as_deref().and_then(self::of_trait),
        PieceKind::MacroCall => only(unit.piece.mentions.iter()).or(only(unit.mentions.iter())),
        _ => None,
    }
}

fn only<'a>(mentions: impl Iterator<Item = &'a Mention>) -> Option<&'static str> {
    let mut themes = mentions.filter_map(|it| of_trait(&it.name));
    themes.next().filter(|&first| themes.all(|it| it == first))
}

/// Of an iterator, an error or a visitor, given the units of its family.
pub(super) fn of_type<'a>(mut family: impl Iterator<Item = &'a Unit<'a>>) -> Option<&'static str> {
    family.find_map(|unit| match &unit.piece.kind {
        PieceKind::Impl { of_trait: Some(name) } if DEFINING.contains(&&**name) => of_trait(name),
        _ => None,
    })
}
