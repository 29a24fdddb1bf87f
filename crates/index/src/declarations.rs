//! What changed lines declare. Two declarations with one address cannot both be compiled.

use crate::{
    Change, Digest, FileChange, FileId, Files, Flags, ItemId, ItemKind, Name, Place, Summary,
    name::is_one_of,
    resolve::{Def, Res, Resolver, Type},
    summary::{Code, Import, Namespace, Op, Ty},
};

#[derive(Debug, Clone, Copy)]
pub struct Declaration {
    pub address: Digest,
    pub file: FileId,
    /// For a derive, that is its type.
    pub item: ItemId,
    pub place: Place,
    pub kind: DeclarationKind,
    /// Tells the `cfg` that it is under from others.
    condition: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeclarationKind {
    Item,
    Import,
    /// By its position among the type's derives.
    Derive(usize),
}

impl Declaration {
    /// Under different conditions, the two may be alternatives.
    pub fn excludes(&self, other: &Declaration) -> bool {
        self.address == other.address
            && self.condition.zip(other.condition).is_none_or(|(a, b)| a == b)
    }
}

impl Summary {
    /// Whether `change` wrote the line that names the item, or one of its derives or imports.
    pub(crate) fn is_declared_by(&self, item: ItemId, change: &FileChange) -> bool {
        let detail = self.detail(item);
        let mut lines = match self.outline[item].kind {
            ItemKind::Use => detail.name.line..=detail.last_line,
            ItemKind::Struct | ItemKind::Enum => detail.first_line..=detail.name.line,
            _ => detail.name.line..=detail.name.line,
        };
        lines.any(|line| change.has_written(line))
    }
}

/// Sorted by address.
pub(crate) fn written(resolver: Resolver<'_>, files: &Files, change: &Change) -> Vec<Declaration> {
    let mut found = Vec::new();
    for change in &change.files {
        let Some(file) = change.after else { continue };
        let Some((summary, mount)) = files[file].summary().zip(resolver.modules.mount_of(file))
        else {
            continue;
        };
        // Half-typed text declares all sorts of things.
        let items = summary.outline.ids().filter(|_| !summary.outline.is_damaged);
        let code = std::cell::LazyCell::new(|| summary.code());
        for item in items.filter(|&it| summary.is_declared_by(it, change)) {
            let reader =
                Reader { resolver: &resolver, files, def: Def { mount, item: Some(item) } };
            let (place, condition) = (summary.detail(item).name, reader.condition());
            let mut add = |address, kind, place| {
                found.push(Declaration { address, file, item, place, kind, condition });
            };
            for import in summary.outline.imports.iter().filter(|it| it.item == item) {
                let place = place_of(import, &code).unwrap_or(place);
                for address in
                    reader.import(import, &code).filter(|_| change.has_written(place.line))
                {
                    add(address, DeclarationKind::Import, place);
                }
            }
            for (at, address) in reader.derives().enumerate() {
                add(address, DeclarationKind::Derive(at), place);
            }
            for address in reader.item().into_iter().filter(|_| change.has_written(place.line)) {
                add(address, DeclarationKind::Item, place);
            }
        }
    }
    found.sort_by_key(|it| it.address);
    found
}

fn place_of(import: &Import, code: &Code) -> Option<Place> {
    let is_named = |it: &&crate::summary::Ref| {
        it.item == import.item && it.op == Op::Import && Some(&it.name) == import.path.last()
    };
    Some(code.refs.iter().filter(is_named).max_by_key(|it| it.arity)?.place())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    resolver: &'a Resolver<'a>,
    files: &'a Files,
    def: Def,
}

impl Reader<'_> {
    /// One for each namespace that it is in.
    fn item(self) -> Vec<Digest> {
        let (Some(item), Some(scope)) = (self.resolver.item(self.def), self.scope()) else {
            return Vec::new();
        };
        match item.kind {
            _ if &*item.text == "_" || item.flags.intersects(Flags::STUB | Flags::INFERRED) => {
                Vec::new()
            }
            ItemKind::Impl if item.traits.is_empty() => Vec::new(),
            ItemKind::Impl => self.as_scope().into_iter().collect(),
            // A tuple's fields have no names to clash.
            ItemKind::Field if item.text.starts_with(char::is_numeric) => Vec::new(),
            ItemKind::Field => vec![scope.with(item.name)],
            _ => {
                let namespaces = [Namespace::Type, Namespace::Value].into_iter();
                namespaces
                    .filter(|&it| item.is_in(it))
                    .map(|it| named(scope, item.name, it))
                    .collect()
            }
        }
    }

    fn import(self, import: &Import, code: &Code) -> impl Iterator<Item = Digest> {
        let name = import.name.filter(|&it| it != Name::UNNAMED);
        let Some((name, scope)) = name.zip(self.scope()) else { return Vec::new().into_iter() };
        let target = |namespace| self.resolver.path(self.def, &import.path, namespace);
        // Nothing says what another crate's item is, except how this file uses it.
        let is_used_as = |namespace| {
            let mut uses = code.refs.iter().filter(|it| it.name == name && it.input.is_none());
            uses.any(|it| match it.op {
                Op::Call => namespace == Namespace::Value,
                op => op == Op::Segment(namespace),
            })
        };
        let is_standard =
            import.path.first().is_some_and(|&it| is_one_of!(it, "std" | "core" | "alloc"));
        let namespaces =
            Namespace::ALL.into_iter().filter(|&it| match target(it).map(|it| it.res) {
                Some(Res::Foreign { .. }) => is_used_as(it) || is_standard && it == Namespace::Type,
                res => res.is_some(),
            });
        let same_path = import.path.iter().fold(scope.with(name), |it, &name| it.with(name));
        Vec::from_iter(namespaces.map(|it| named(scope, name, it)).chain([same_path])).into_iter()
    }

    fn derives(self) -> impl Iterator<Item = Digest> {
        let is_type = matches!(self.resolver.kind(self.def), ItemKind::Struct | ItemKind::Enum);
        let derived =
            self.resolver.item(self.def).filter(|_| is_type).into_iter().flat_map(|it| &it.traits);
        derived.filter_map(move |it| Some(self.as_scope()?.with(it.name()?).with(0u8)))
    }

    fn scope(self) -> Option<Digest> {
        Reader { def: self.resolver.parent(self.def)?, ..self }.as_scope()
    }

    /// The address under which its members stand. A function has none, as its blocks are scopes.
    fn as_scope(self) -> Option<Digest> {
        let resolver = self.resolver;
        let Some(item) = self.def.item.and(resolver.item(self.def)) else {
            let file = resolver.path_of(resolver.module(self.def).mount);
            let module = file.strip_suffix("/mod.rs").or(file.strip_suffix(".rs")).unwrap_or(file);
            return Some(Digest::default().with(Name::of(module)));
        };
        match item.kind {
            ItemKind::Function | ItemKind::Const | ItemKind::Static | ItemKind::MacroCall => None,
            ItemKind::Impl => {
                let header = resolver.header(self.def);
                let subject = match (header.owner(), &header.subject) {
                    (Some(def), _) => Reader { def, ..self }.as_scope()?,
                    (None, Type::Foreign(name, _)) => self.crate_root()?.with(*name),
                    _ => return None,
                };
                let (label, text) = (item.trait_labels.first(), item.signature());
                let is_parameter =
                    |it: &Ty| item.generics.iter().any(|own| Some(own.name) == it.name());
                let is_plain = matches!(&item.ty, Ty::Path(_, given) if given.iter().all(is_parameter))
                    && !text.contains(['&', '*'])
                    && label.is_none_or(|it| !it.contains('<'));
                let summary = self.files[resolver.modules[self.def.mount].file].summary()?;
                let header = if is_plain { 0 } else { summary.detail(self.def.item?).digest.0 };
                let implemented = item.traits.first().and_then(Ty::name).unwrap_or_default();
                Some(subject.with(implemented).with(header))
            }
            _ => Some(self.scope()?.with(item.name).with(item.kind as u8)),
        }
    }

    fn crate_root(self) -> Option<Digest> {
        Reader { def: self.resolver.root(self.resolver.krate(self.def)?)?, ..self }.as_scope()
    }

    /// The text of the innermost item around it that has a `cfg` of its own.
    fn condition(self) -> Option<Digest> {
        let conditional =
            self.resolver.ancestors(self.def).find(|&it| self.resolver.has(it, Flags::OWN_CFG))?;
        let (mount, item) = self.resolver.declaration(conditional)?;
        Some(self.files[self.resolver.modules[mount].file].summary()?.detail(item).digest)
    }
}

fn named(scope: Digest, name: Name, namespace: Namespace) -> Digest {
    scope.with(namespace as u8).with(name)
}
