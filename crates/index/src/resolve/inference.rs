//! What each reference in a file means, following values only as far as syntax shows their types.

use rustc_hash::FxHashMap;

use super::{Binding, Def, Res, Resolver, Type, library, members::Lookup, types::Context};
use crate::{
    ItemKind, MountId, Name,
    summary::{Code, Namespace, Op, Ref, RefId},
};

pub(crate) struct Inference<'a> {
    resolver: &'a Resolver<'a>,
    mount: MountId,
    code: &'a Code,
    known: FxHashMap<RefId, (Meaning, Type)>,
    depth: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    /// What a path leads to.
    Item(Binding),
    /// A method, field or associated item of this type, variant or trait.
    Member(Def),
    /// Nothing that the repository declares.
    Elsewhere,
    /// Only type inference could tell.
    Unknown,
}

/// How many steps back a value is followed.
const MAX_STEPS: u32 = 64;

impl Meaning {
    pub(crate) fn def(self) -> Option<Def> {
        match self {
            Meaning::Item(binding) => binding.res.def(),
            _ => None,
        }
    }
}

impl<'a> Inference<'a> {
    pub(crate) fn new(resolver: &'a Resolver<'a>, mount: MountId, code: &'a Code) -> Inference<'a> {
        Inference { resolver, mount, code, known: FxHashMap::default(), depth: 0 }
    }

    pub(crate) fn meaning(&mut self, id: RefId) -> Meaning {
        self.infer(id).0
    }

    /// The type that a reference names, or that its value has.
    pub(crate) fn type_of(&mut self, id: RefId) -> Type {
        self.infer(id).1
    }

    /// The struct or variant that a literal, a pattern or a call builds.
    pub(crate) fn built(&mut self, id: RefId) -> Option<Def> {
        let (meaning, ty) = self.infer(id);
        match meaning.def().map(|def| (def, self.resolver.kind(def))) {
            Some((def, ItemKind::Struct | ItemKind::Variant)) => Some(def),
            Some((_, ItemKind::Alias)) => ty.def(),
            _ => ty.def().filter(|_| self.code[id].name == Name::SELF_TYPE),
        }
    }

    /// What an import binds, or an unparsed name could mean, in one namespace.
    pub(crate) fn binding_in(&mut self, id: RefId, namespace: Namespace) -> Option<Binding> {
        match self.segment(&self.code[id], namespace).0 {
            Meaning::Item(binding) => Some(binding),
            _ => None,
        }
    }

    fn infer(&mut self, id: RefId) -> (Meaning, Type) {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        if self.depth >= MAX_STEPS {
            return (Meaning::Unknown, Type::Unknown);
        }
        self.depth += 1;
        let inferred = self.step(&self.code[id]);
        self.depth -= 1;
        self.known.insert(id, inferred.clone());
        inferred
    }

    fn step(&mut self, it: &Ref) -> (Meaning, Type) {
        let (resolver, at) = (self.resolver, self.place(it));
        let value = |ty| (Meaning::Elsewhere, ty);
        match it.op {
            Op::Import => self.segment(it, Namespace::Type),
            Op::Segment(Namespace::Value) | Op::Call => self.segment(it, Namespace::Value),
            Op::Segment(namespace) => self.segment(it, namespace),
            Op::ClosedLiteral | Op::OpenLiteral => self.segment(it, Namespace::Type),
            Op::Token => match self.segment(it, Namespace::Value) {
                found @ (Meaning::Member(_), _) => found,
                found if found.0.def().is_some() => (found.0, Type::Unknown),
                _ => self.segment(it, Namespace::Type),
            },
            Op::Member => self.named_field(it),
            Op::Method => self.method(it),
            Op::Field => match self.input(it) {
                tuple @ Type::Tuple(_) if it.arity != u8::MAX => {
                    value(tuple.argument(it.arity.into()))
                }
                receiver => self.member(resolver.field(at, &receiver, it.name), true),
            },
            Op::Arm | Op::NestedArm => it.input.map_or(value(Type::Unknown), |id| self.infer(id)),
            Op::Unwrap => value(library::unwrapped(&self.input(it))),
            Op::Wrap => value(library::wrap(self.input(it))),
            Op::Element => value(
                resolver
                    .derefs(&self.input(it))
                    .find_map(|ty| self.element(&ty))
                    .unwrap_or_default(),
            ),
            Op::Callback => {
                value(it.input.and_then(|call| self.callback(call)).unwrap_or_default())
            }
            Op::Nth => match self.input(it) {
                tuple @ Type::Tuple(_) => value(tuple.argument(it.arity.into())),
                _ => value(Type::Unknown),
            },
            Op::Typed => {
                value(resolver.lower(&self.code.types[it.name.0 as usize], Context::inside(at)))
            }
        }
    }

    fn segment(&mut self, it: &Ref, namespace: Namespace) -> (Meaning, Type) {
        let (resolver, at) = (self.resolver, self.place(it));
        let Some(input) = it.input else {
            let may_be_parameter = namespace == Namespace::Type || it.name == Name::SELF_TYPE;
            return match resolver
                .parameter(may_be_parameter.then_some(it.name), Context::inside(at))
            {
                Some(parameter) => (Meaning::Elsewhere, parameter),
                None if it.op == Op::Import => {
                    self.bound(it, resolver.first_imported(at, it.name, namespace), namespace)
                }
                None => self.bound(it, resolver.first_segment(at, it.name, namespace), namespace),
            };
        };
        let (qualifier, ty) = self.infer(input);
        let scope = match qualifier {
            Meaning::Item(Binding { res: Res::Def(def), .. })
                if resolver.kind(def) != ItemKind::Module =>
            {
                None
            }
            Meaning::Item(binding) => Some(binding.res),
            _ => None,
        };
        let enumeration =
            ty.def().filter(|&def| resolver.kind(def) == ItemKind::Enum).map(Res::Def);
        if let Some(variant) =
            enumeration.and_then(|scope| resolver.segment(scope, it.name, namespace))
        {
            return self.bound(it, Some(variant), namespace);
        }
        let is_type = |ty: &Type| !matches!(ty, Type::Unknown);
        if scope.is_none() || is_type(&ty) && it.op != Op::Import && namespace == Namespace::Value {
            match resolver.associated(at, &ty, it.name, |item| item.is_in(namespace)) {
                Lookup::Elsewhere if it.op == Op::Call => {
                    return (Meaning::Elsewhere, library::constructed(&ty, it.name));
                }
                lookup => return self.member(lookup, it.op == Op::Call),
            }
        }
        self.bound(
            it,
            scope.and_then(|scope| resolver.segment(scope, it.name, namespace)),
            namespace,
        )
    }

    fn bound(&self, it: &Ref, binding: Option<Binding>, namespace: Namespace) -> (Meaning, Type) {
        let Some(binding) = binding else { return (Meaning::Elsewhere, Type::Unknown) };
        let resolver = self.resolver;
        let ty = match binding.res.def().map(|def| (def, resolver.kind(def))) {
            Some((def, ItemKind::Variant)) => {
                resolver.parent(def).map_or(Type::Unknown, |it| Type::Own(it, [].into()))
            }
            Some((def, ItemKind::Function)) if it.op == Op::Call => {
                resolver.type_of(def, &Type::Unknown)
            }
            Some((def, ItemKind::Const | ItemKind::Static)) => {
                resolver.type_of(def, &Type::Unknown)
            }
            None if namespace != Namespace::Type => Type::Unknown,
            _ => resolver.type_named(binding.res),
        };
        (Meaning::Item(binding), ty)
    }

    /// A function that is only named, and not called, does not have the type that it returns.
    fn member(&self, lookup: Lookup, is_called: bool) -> (Meaning, Type) {
        match lookup {
            Lookup::Found(member) => {
                let def = member
                    .def
                    .filter(|&it| is_called || self.resolver.kind(it) != ItemKind::Function);
                let ty = def.map(|def| self.resolver.type_of(def, &member.receiver));
                (Meaning::Member(member.owner), ty.unwrap_or_default())
            }
            Lookup::Elsewhere => (Meaning::Elsewhere, Type::Unknown),
            Lookup::Unknown => (Meaning::Unknown, Type::Unknown),
        }
    }

    fn method(&mut self, it: &Ref) -> (Meaning, Type) {
        let receiver = self.input(it);
        let lookup = self.resolver.method(self.place(it), &receiver, it.name);
        let is_found = matches!(lookup, Lookup::Found(_));
        let (meaning, ty) = self.member(lookup, true);
        let standard = |ty: Type| {
            library::returned(&ty, it.name)
                .or_else(|| library::iterated(self.element(&ty)?, it.name))
        };
        match is_found {
            true => (meaning, ty),
            false => {
                (meaning, self.resolver.derefs(&receiver).find_map(standard).unwrap_or_default())
            }
        }
    }

    fn callback(&mut self, call: RefId) -> Option<Type> {
        let (resolver, it) = (self.resolver, &self.code[call]);
        let (at, qualifier) = (self.place(it), self.input(it));
        let lookup = match self.meaning(call) {
            Meaning::Item(binding) => {
                return Some(resolver.callback_of(binding.res.def()?, &Type::Unknown));
            }
            Meaning::Member(_) if it.op == Op::Method => resolver.method(at, &qualifier, it.name),
            Meaning::Member(_) => {
                resolver.associated(at, &qualifier, it.name, |item| item.is_in(Namespace::Value))
            }
            _ => return None,
        };
        let Lookup::Found(member) = lookup else { return None };
        Some(resolver.callback_of(member.def?, &member.receiver))
    }

    /// A field in a literal or a pattern.
    fn named_field(&mut self, it: &Ref) -> (Meaning, Type) {
        let Some(owner) = it.input.and_then(|literal| self.built(literal)) else {
            return (Meaning::Elsewhere, Type::Unknown);
        };
        let field = self.resolver.child(owner, it.name);
        (
            Meaning::Member(owner),
            field.map(|def| self.resolver.type_of(def, &Type::Unknown)).unwrap_or_default(),
        )
    }

    fn element(&self, ty: &Type) -> Option<Type> {
        match ty {
            Type::Own(..) => Some(self.resolver.associated_type(ty, Name::known("Item")))
                .filter(|it| !matches!(it, Type::Unknown)),
            _ => library::element(ty),
        }
    }

    fn input(&mut self, it: &Ref) -> Type {
        it.input.map(|id| self.type_of(id)).unwrap_or_default()
    }

    fn place(&self, it: &Ref) -> Def {
        Def { mount: self.mount, item: Some(it.item) }
    }
}
