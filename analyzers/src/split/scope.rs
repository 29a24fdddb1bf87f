//! Works out what each file imports, and what the subject's file re-exports.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{Mention, Piece, PieceKind, Role, UseLeaf};
use keelson_model::{Edition, request::SplitSubject};

use super::{
    Evidence,
    imports::{Import, ImportState, Need, combined},
    layout::Layout,
    traits,
    units::{Home, Unit},
};

/// The words of `cfg` predicates whose both outcomes `--apply` compiles, or that hide no code.
const CHECKED_WORDS: &[&str] = &["all", "any", "doc", "docsrs", "feature", "not", "test"];

pub(super) struct Scope<'a> {
    layout: &'a Layout<'a>,
    evidence: &'a Evidence,
    /// The items of each name. They share a home.
    defined: BTreeMap<&'a str, (Home, Vec<&'a Piece>)>,
}

/// What one file's code asks of its module's scope.
#[derive(Default)]
pub(super) struct Needs {
    names: BTreeMap<String, Need>,
    /// The `cfg` predicate of each stretch of its code that has one.
    pub(super) conditions: BTreeSet<String>,
}

/// Whether it may be a path through the subject's module.
pub(super) fn leads_here(mention: &Mention, subject: &SplitSubject) -> bool {
    let own = subject.module.last().map_or("crate", String::as_str);
    matches!(&mention.role, Role::After(it) if it == "super" || it == own)
}

impl<'a> Scope<'a> {
    pub(super) fn new(layout: &'a Layout<'a>, evidence: &'a Evidence) -> Scope<'a> {
        let mut defined = BTreeMap::<_, (Home, Vec<_>)>::new();
        // From the 2018 edition on, the root's `extern crate` names are in scope everywhere.
        let has_prelude =
            layout.subject.module.is_empty() && layout.subject.edition != Edition::E2015;
        for (unit, home) in layout.placed() {
            let pieces = match unit.piece.kind {
                PieceKind::ExternBlock => &unit.piece.members[..],
                PieceKind::ExternCrate if has_prelude => &[],
                PieceKind::ExternCrate | PieceKind::Module { .. } => {
                    std::slice::from_ref(unit.piece)
                }
                _ if unit.defined().is_some() => std::slice::from_ref(unit.piece),
                _ => &[],
            };
            for piece in pieces {
                defined.entry(piece.name.as_str()).or_insert((home, Vec::new())).1.push(piece);
            }
        }
        Scope { layout, evidence, defined }
    }

    pub(super) fn imports_of_part(&self, home: Home) -> Vec<Import> {
        let needs = self.needs(home);
        let mut imports = self.items_from_elsewhere(home, &needs);
        for (piece, leaf) in self.leaves() {
            let name = leaf.name();
            let is_macro =
                |it: &Unit<'_>| super::units::is_macro(it.piece) && it.piece.name == name;
            // The import of an item's name brings in all that has it.
            let is_covered = name == "*" || self.defined.contains_key(name);
            let is_own_macro = leaf.path == [name] && self.layout.units.iter().any(is_macro);
            if !is_covered && !is_own_macro && !links_a_crate(leaf) && self.is_offered(name, &needs)
            {
                let kept =
                    piece.attributes.iter().filter(|it| matches!(&*it.name, "cfg" | "allow"));
                let attributes = kept.map(|it| it.text.clone()).collect();
                let import =
                    Import { attributes, ..Import::new(self.rebased(leaf), leaf.alias.clone()) };
                imports.push(self.judged(
                    import,
                    name,
                    self.need_of(&[piece], self.may_use_unnamed(home, leaf)),
                    home,
                    &needs,
                ));
            }
        }
        // Only this gives the names from globs and macros, each hiding what it hides in the file.
        let has_unseen_names = self.leaves().any(|it| it.1.name() == "*")
            || self.layout.units.iter().any(Unit::may_define_unseen_names);
        if has_unseen_names || self.evidence.is_thorough() {
            let import = Import::new(vec!["super".to_owned(), "*".to_owned()], None);
            imports.push(self.judged(
                import,
                "*",
                self.need_of_glob(has_unseen_names, home),
                home,
                &needs,
            ));
        }
        imports
    }

    /// What the subject's file must keep in scope, for its own code and for the modules below it.
    pub(super) fn needs_of_parent(&self, parts: &[Vec<Import>]) -> Needs {
        let (subject, mut needs) = (self.layout.subject, self.needs(None));
        for mention in self.layout.units.iter().flat_map(|it| &it.mentions) {
            if leads_here(mention, subject)
                || matches!(&mention.role, Role::After(it) if it == "self")
            {
                needs.add(mention, false);
            }
        }
        // A part's import must resolve even in the builds that are not tried here.
        let through_here = parts.iter().flatten().filter(|it| it.state != ImportState::Dropped);
        let through_here = through_here.filter(|it| it.path[0] == "super").map(|it| &it.path[1]);
        for name in through_here.chain(&subject.reached) {
            needs.names.entry(name.clone()).or_default().is_unsure = true;
        }
        needs
    }

    /// The private imports of one `use` in the subject's file.
    pub(super) fn imports_of_use(&self, piece: &Piece, needs: &Needs) -> Vec<Import> {
        let import = |leaf: &UseLeaf| {
            let attributes = piece.attributes.iter().map(|it| it.text.clone()).collect();
            let import =
                Import { attributes, ..Import::new(leaf.path.clone(), leaf.alias.clone()) };
            let is_kept = links_a_crate(leaf) || self.layout.parts.is_empty();
            if is_kept {
                return import;
            }
            let need = match leaf.name() {
                "*" => self.need_of_glob(true, None),
                _ => self.need_of(&[piece], self.may_use_unnamed(None, leaf)),
            };
            self.judged(import, leaf.name(), need, None, needs)
        };
        piece.imports.iter().filter(|_| piece.access.text.is_empty()).map(import).collect()
    }

    pub(super) fn items_from_elsewhere(&self, home: Home, needs: &Needs) -> Vec<Import> {
        let mut imports = Vec::new();
        for (&name, (from, pieces)) in self.defined.iter().filter(|(_, it)| it.0 != home) {
            let start = if home.is_none() { "self" } else { "super" };
            let is_private = pieces.iter().all(|it| it.access.text.is_empty());
            let part =
                from.filter(|_| home.is_none() || is_private).map(|it| &*self.layout.parts[it]);
            let path: Vec<_> =
                [start].into_iter().chain(part).chain([name]).map(str::to_owned).collect();
            let is_exported = home.is_none() && !is_private;
            let is_trait = pieces.iter().any(|it| it.kind == PieceKind::Trait);
            if !(is_exported
                || is_trait
                || needs.names.contains_key(name)
                || self.evidence.is_thorough())
            {
                continue;
            }
            // Rival definitions may differ in visibility.
            let visibilities: BTreeSet<_> =
                pieces.iter().map(|it| if is_exported { &*it.access.text } else { "" }).collect();
            for visibility in visibilities {
                let mut pieces = pieces.clone();
                pieces.retain(|it| !is_exported || it.access.text == visibility);
                let attributes = self.attributes_for(name, &pieces, is_exported);
                let visibility = visibility.to_owned();
                let import = Import { attributes, visibility, ..Import::new(path.clone(), None) };
                imports.push(self.judged(
                    import,
                    name,
                    self.need_of(&pieces, is_trait),
                    home,
                    needs,
                ));
            }
        }
        imports
    }

    fn attributes_for(&self, name: &str, pieces: &[&Piece], is_exported: bool) -> Vec<String> {
        let imported = self.leaves().filter(|it| it.1.name() == name).map(|it| it.0);
        let conditions =
            pieces.iter().copied().chain(imported).map(|it| combined("all", &it.conditions));
        let conditions: Option<BTreeSet<_>> = conditions.collect();
        let is_always =
            |all: &BTreeSet<String>| all.iter().any(|it| is_negation_of_others(it, all));
        let condition = conditions.filter(|it| !is_always(it)).and_then(|it| combined("any", &it));
        let has =
            |text| pieces.iter().flat_map(|it| &it.attributes).any(|it| it.text.starts_with(text));
        let mut attributes = Vec::from_iter(condition.map(|it| format!("#[cfg({it})]")));
        attributes.extend(has("#[deprecated").then(|| "#[allow(deprecated)]".to_owned()));
        attributes
            .extend((is_exported && has("#[doc(hidden)]")).then(|| "#[doc(hidden)]".to_owned()));
        attributes
    }

    pub(super) fn needs(&self, home: Home) -> Needs {
        let mut needs = Needs::default();
        for unit in self.layout.units_in(home) {
            let piece = unit.piece;
            let has_glob = || {
                piece
                    .mentions
                    .iter()
                    .any(|it| it.name == "*" && leads_here(it, self.layout.subject))
            };
            if matches!(piece.kind, PieceKind::Module { .. }) && !has_glob() {
                continue;
            }
            // Another file's macro may put its arguments under any condition.
            let is_opaque = piece.kind == PieceKind::MacroCall && unit.is_pinned;
            needs.conditions.extend(unit.mentions.iter().filter_map(condition_of));
            for mention in
                unit.mentions.iter().filter(|it| matches!(it.role, Role::Bare | Role::Macro))
            {
                if piece.kind != PieceKind::Use
                    || piece.imports.iter().all(|it| it.name() != mention.name)
                {
                    needs.add(mention, is_opaque);
                }
            }
        }
        needs
    }

    /// The modules below the subject's file may use its imports too.
    fn may_use_unnamed(&self, home: Home, leaf: &UseLeaf) -> bool {
        let subject = self.layout.subject;
        let may_be_trait = leaf.path.last().and_then(|it| subject.traits.get(it)) != Some(&false)
            || !matches!(&*leaf.path[0], "self" | "super" | "crate");
        let is_mentioned = |name: &str| {
            self.layout.units_in(home).any(|it| it.mentions.iter().any(|it| it.name == name))
                || home.is_none() && subject.mentioned.contains(name)
        };
        may_be_trait && traits::may_be_used(&leaf.path, is_mentioned)
    }

    /// Whether a part starts out with one of the file's imports.
    fn is_offered(&self, name: &str, needs: &Needs) -> bool {
        self.evidence.is_thorough() || needs.names.contains_key(name)
    }

    /// The `cfg` predicates of the file's items and imports themselves.
    pub(super) fn item_conditions(&self) -> BTreeSet<String> {
        let pieces = self.layout.anatomy.pieces.iter();
        let pieces = pieces.flat_map(|piece| std::iter::once(piece).chain(&piece.members));
        pieces.filter_map(|piece| combined("all", &piece.conditions)).collect()
    }

    /// What is known of the need for an import of `pieces`, whichever file it is in.
    fn need_of(&self, pieces: &[&Piece], may_be_unnamed: bool) -> Need {
        let is_for_other_builds = pieces.iter().any(|it| !self.is_compiled(it));
        Need { may_be_unnamed, is_for_other_builds, ..Need::default() }
    }

    fn is_compiled(&self, piece: &Piece) -> bool {
        let condition = combined("all", &piece.conditions);
        condition.is_none_or(|it| self.evidence.is_compiled(&self.layout.subject.path, &it))
    }

    /// A glob or a macro may give other names in another build. An enum's variants do not, nor does
    /// a macro of this file that has no `cfg`. Within the crate, that matters only to code
    /// that mentions a name which some `cfg` decides.
    fn need_of_glob(&self, has_unseen_names: bool, home: Home) -> Need {
        let subject = self.layout.subject;
        let is_open = |name: &String| {
            subject.optional.contains(name)
                && !self.defined.contains_key(&**name)
                && self.leaves().all(|(_, leaf)| leaf.name() != name)
        };
        let mut mentions = self.layout.units_in(home).flat_map(|it| &it.mentions);
        let is_exposed =
            home.is_none() || mentions.any(|it| it.conditions != ["doc"] && is_open(&it.name));
        let glob_varies = |(piece, leaf): (&Piece, &UseLeaf)| {
            let is_of_enum =
                leaf.path.iter().rev().nth(1).is_some_and(|it| it.starts_with(char::is_uppercase));
            let start = leaf.path[0].as_str();
            let is_local =
                matches!(start, "self" | "super" | "crate") || self.defined.contains_key(start);
            let is_hidden = !self.is_compiled(piece);
            leaf.name() == "*" && (is_hidden || !is_of_enum && (is_exposed || !is_local))
        };
        let units = &self.layout.units;
        let is_own = |name: &str| {
            units.iter().any(|it| super::units::is_macro(it.piece) && it.piece.name == name)
        };
        let macro_varies = |unit: &Unit<'_>| {
            let has_cfg = !self.is_compiled(unit.piece)
                || unit.mentions.iter().any(|it| {
                    it.name.starts_with("cfg") || it.conditions.iter().any(|it| it != "doc")
                });
            unit.may_define_unseen_names()
                && (has_cfg || unit.piece.kind == PieceKind::MacroCall && !is_own(&unit.piece.name))
        };
        let is_for_other_builds =
            self.leaves().any(glob_varies) || is_exposed && units.iter().any(macro_varies);
        Need { may_be_unnamed: has_unseen_names, is_for_other_builds, ..Need::default() }
    }

    fn judged(&self, import: Import, name: &str, known: Need, home: Home, needs: &Needs) -> Import {
        let Need { may_be_unnamed, is_for_other_builds, .. } = known;
        let need = Need {
            may_be_unnamed,
            is_for_other_builds,
            ..needs.names.get(name).cloned().unwrap_or_default()
        };
        let import = Import { need, ..import };
        Import {
            state: self.evidence.state(&self.layout.path(home), &import, &needs.conditions),
            ..import
        }
    }

    /// The path of one of the file's imports, as a part must write it.
    fn rebased(&self, leaf: &UseLeaf) -> Vec<String> {
        let (subject, first) = (self.layout.subject, leaf.path[0].as_str());
        let is_bound = |it: &UseLeaf| it.name() == first && it.path[0] != first;
        let is_local = self.defined.contains_key(first) || self.leaves().any(|it| is_bound(it.1));
        let (start, skipped) = match first {
            "super" if subject.module.len() == 1 => ("crate", 1),
            "super" => ("super", 0),
            "self" => ("super", 1),
            _ if is_local && subject.edition != Edition::E2015 => ("super", 0),
            _ => return leaf.path.clone(),
        };
        [start.to_owned()].into_iter().chain(leaf.path[skipped..].iter().cloned()).collect()
    }

    fn leaves(&self) -> impl Iterator<Item = (&'a Piece, &'a UseLeaf)> + use<'a> {
        let pieces = self.layout.anatomy.pieces.iter();
        pieces.flat_map(|piece| piece.imports.iter().map(move |leaf| (piece, leaf)))
    }
}

impl Needs {
    fn add(&mut self, mention: &Mention, is_opaque: bool) {
        let need = self.names.entry(mention.name.clone()).or_default();
        need.is_unsure |= is_opaque || mention.conditions.iter().any(|it| it.contains('$'));
        need.is_named = true;
        need.conditions.extend(condition_of(mention));
        self.conditions.extend(condition_of(mention));
    }
}

/// As `not(unix)` is beside `unix`, and `not(any(unix, windows))` beside both.
fn is_negation_of_others(condition: &str, all: &BTreeSet<String>) -> bool {
    let inside = |text, start| str::strip_prefix(text, start)?.strip_suffix(')');
    inside(condition, "not(").is_some_and(|negated| {
        all.contains(negated)
            || inside(negated, "any(").is_some_and(|it| it.split(", ").all(|it| all.contains(it)))
    })
}

/// Nothing for one that holds a macro's variable, and so cannot be written elsewhere.
fn condition_of(mention: &Mention) -> Option<String> {
    combined("all", &mention.conditions).filter(|it| !it.contains(['$', '#']))
}

/// `use name as _;` makes Cargo link a crate that nothing else names.
fn links_a_crate(leaf: &UseLeaf) -> bool {
    leaf.path.len() == 1 && leaf.name() == "_"
}

/// Code under these may be for another platform, where the compiler cannot be asked.
pub(super) fn is_unchecked<'a>(conditions: impl IntoIterator<Item = &'a String>) -> bool {
    let unquoted = conditions.into_iter().flat_map(|it| it.split('"').step_by(2));
    let mut words = unquoted.flat_map(|it| it.split(|c: char| !c.is_alphanumeric()));
    words.any(|word| !word.is_empty() && !CHECKED_WORDS.contains(&word))
}
