//! Written types, resolved as far as they tell whose methods and fields a value has.

use std::rc::Rc;

use super::{Def, Res, Resolver};
use crate::{
    ItemKind, Name,
    summary::{Namespace, Ty},
};

pub(super) const SLICE: Name = Name::known("[]");

/// References are left out, since methods and fields see through them.
#[derive(Debug, Clone, Default)]
pub(crate) enum Type {
    #[default]
    Unknown,
    /// A struct, an enum or, among bounds, a trait of the repository, with its arguments.
    Own(Def, Rc<[Type]>),
    Foreign(Name, Rc<[Type]>),
    Tuple(Rc<[Type]>),
    /// Any type that implements these traits.
    Bounded(Rc<[Type]>),
}

/// Where a type is written, and what its generic parameters stand for.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    at: Def,
    /// Nothing inside the item itself, where only their bounds are known.
    arguments: Option<&'a [(Name, Type)]>,
    /// How many more aliases and bounds may be followed. Each can mention many others.
    fuel: u8,
}

impl<'a> Context<'a> {
    pub(super) fn inside(at: Def) -> Context<'a> {
        Context { at, arguments: None, fuel: 6 }
    }

    pub(super) fn using(at: Def, arguments: &'a [(Name, Type)]) -> Context<'a> {
        Context { arguments: Some(arguments), ..Context::inside(at) }
    }
}

impl Type {
    pub(crate) fn def(&self) -> Option<Def> {
        match self {
            Type::Own(def, _) => Some(*def),
            _ => None,
        }
    }

    pub(super) fn arguments(&self) -> &[Type] {
        match self {
            Type::Own(_, arguments) | Type::Foreign(_, arguments) | Type::Tuple(arguments) => {
                arguments
            }
            Type::Unknown | Type::Bounded(_) => &[],
        }
    }

    pub(super) fn argument(&self, position: usize) -> Type {
        self.arguments().get(position).cloned().unwrap_or_default()
    }

    /// They are one type or trait, whatever their arguments.
    pub(super) fn is_like(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Own(a, _), Type::Own(b, _)) => a == b,
            (Type::Foreign(a, _), Type::Foreign(b, _)) => a == b,
            _ => false,
        }
    }
}

impl Resolver<'_> {
    pub(super) fn lower(&self, ty: &Ty, context: Context<'_>) -> Type {
        let all = |types: &[Ty]| types.iter().map(|it| self.lower(it, context)).collect();
        match ty {
            Ty::Unknown => Type::Unknown,
            Ty::Tuple(elements) => Type::Tuple(all(elements)),
            Ty::Bounded(bounds) => Type::Bounded(all(bounds)),
            Ty::Slice(element) => Type::Foreign(SLICE, [self.lower(element, context)].into()),
            Ty::Path(path, arguments) => {
                match (self.parameter(path.first().copied(), context), &path[..]) {
                    (Some(parameter), [_]) => parameter,
                    (Some(parameter), &[_, name]) => self.associated_type(&parameter, name),
                    (Some(_), _) => Type::Unknown,
                    (None, _) => match self.path(context.at, path, Namespace::Type) {
                        Some(binding) => {
                            self.instantiate(binding.res, all(arguments), context.fuel)
                        }
                        // A macro may have declared it, and then nothing is known of its members.
                        None => Type::Unknown,
                    },
                }
            }
        }
    }

    /// The type that a path without arguments stands for.
    pub(crate) fn type_named(&self, res: Res) -> Type {
        self.instantiate(res, [].into(), 6)
    }

    /// `Self` or a generic parameter, if `name` is one.
    pub(super) fn parameter(&self, name: Option<Name>, context: Context<'_>) -> Option<Type> {
        let name = name?;
        if let Some((_, given)) =
            context.arguments.unwrap_or_default().iter().find(|(it, _)| *it == name)
        {
            return Some(given.clone());
        }
        let outline = self.outline(context.at.mount);
        outline.ancestors(context.at.item).find_map(|id| {
            let (item, at) = (&outline[id], Def { item: Some(id), ..context.at });
            let inner = context.fuel.checked_sub(2).map(|fuel| Context { at, fuel, ..context });
            if name == Name::SELF_TYPE {
                return match item.kind {
                    ItemKind::Impl => {
                        Some(inner.map_or(Type::Unknown, |it| self.lower(&item.ty, it)))
                    }
                    ItemKind::Trait => Some(Type::Bounded([Type::Own(at, [].into())].into())),
                    ItemKind::Struct | ItemKind::Enum => Some(Type::Own(at, [].into())),
                    _ => None,
                };
            }
            let generic = item.generics.iter().find(|it| it.name == name)?;
            let inner = inner.filter(|_| context.arguments.is_none());
            Some(inner.map_or(Type::Unknown, |it| {
                Type::Bounded(generic.bounds.iter().map(|bound| self.lower(bound, it)).collect())
            }))
        })
    }

    /// What a field, constant or alias holds, or a function returns, as a member of `owner`.
    pub(crate) fn type_of(&self, member: Def, owner: &Type) -> Type {
        self.item(member).map(|it| self.written_in(member, &it.ty, owner)).unwrap_or_default()
    }

    /// What a function gives to its closure, as a tuple.
    pub(super) fn callback_of(&self, member: Def, owner: &Type) -> Type {
        self.item(member)
            .map(|it| self.written_in(member, &it.signature.callback, owner))
            .unwrap_or_default()
    }

    fn written_in(&self, member: Def, ty: &Ty, owner: &Type) -> Type {
        let arguments = self.arguments_for(member, owner);
        self.deeper(|| self.lower(ty, Context::using(member, &arguments)))
    }

    /// Pairs the generic parameters around `member` with the arguments of `owner`.
    fn arguments_for(&self, member: Def, owner: &Type) -> Vec<(Name, Type)> {
        let holder = self.ancestors(member).skip(1).find(|&it| self.kind(it) != ItemKind::Variant);
        let Some((holder, item)) = holder.and_then(|it| Some((it, self.item(it)?))) else {
            return Vec::new();
        };
        let mut arguments = Vec::new();
        match (item.kind, &item.ty, owner) {
            (ItemKind::Module, ..) | (_, _, Type::Unknown) => return arguments,
            (ItemKind::Impl, Ty::Path(path, _), _)
                if item.generics.iter().any(|it| path[..] == [it.name]) =>
            {
                arguments.push((path[0], owner.clone()));
            }
            (ItemKind::Impl, Ty::Path(_, written), _) => {
                let is_generic = |name: &Name| item.generics.iter().any(|it| it.name == *name);
                let named = written.iter().zip(owner.arguments());
                arguments.extend(named.filter_map(|(ty, given)| {
                    Some((ty.name().filter(is_generic)?, given.clone()))
                }));
            }
            (_, _, Type::Bounded(bounds)) => {
                let given = bounds
                    .iter()
                    .find(|it| it.def() == Some(holder))
                    .map_or(&[][..], Type::arguments);
                arguments.extend(item.generics.iter().map(|it| it.name).zip(given.iter().cloned()));
            }
            _ if owner.def() == Some(holder) => {
                arguments.extend(
                    item.generics.iter().map(|it| it.name).zip(owner.arguments().iter().cloned()),
                );
            }
            _ => {}
        }
        arguments.push((Name::SELF_TYPE, owner.clone()));
        arguments
    }

    fn instantiate(&self, res: Res, arguments: Rc<[Type]>, fuel: u8) -> Type {
        let def = match res {
            Res::Def(def) => def,
            Res::Foreign { name, .. } => return Type::Foreign(name, arguments),
            Res::Missing(_) | Res::Crates(_) => return Type::Unknown,
        };
        match self.item(def) {
            Some(item)
                if matches!(item.kind, ItemKind::Struct | ItemKind::Enum | ItemKind::Trait) =>
            {
                Type::Own(def, arguments)
            }
            Some(item) if item.kind == ItemKind::Alias && fuel > 0 => {
                let given: Vec<_> =
                    item.generics.iter().map(|it| it.name).zip(arguments.iter().cloned()).collect();
                self.lower(&item.ty, Context { fuel: fuel - 1, ..Context::using(def, &given) })
            }
            _ => Type::Unknown,
        }
    }
}
