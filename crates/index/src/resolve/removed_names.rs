//! Names that a change removes.
//!
//! A use of a removed name must be found both in a tree that still has it and in one that no longer
//! does. So the resolver is told to act as if it were there, and to mark what is reached through it.

use rustc_hash::FxHashMap;

use super::{Binding, Def, RemovedId, Res};
use crate::{CrateId, Digest, Name, Visibility, summary::Namespace};

#[derive(Default)]
pub(crate) struct RemovedNames {
    removed_names: Vec<RemovedName>,
    /// With no id, it is a module that is gone, on the way to a removed name.
    bindings: FxHashMap<(Res, Name, Namespace), (Digest, Option<RemovedId>)>,
    /// The types and traits that used to have a member of this name.
    members: FxHashMap<Name, Vec<Def>>,
}

pub(crate) struct RemovedName {
    /// The crate whose re-exports still lead to the item, if it lives on under another path.
    pub(crate) kept_by: Option<CrateId>,
}

impl RemovedNames {
    /// Holds the crates that are gone.
    pub(crate) const CRATES: Res = Res::Missing(Digest(0));

    /// Adds a module that is gone, and returns what stands for it.
    pub(crate) fn add_module(&mut self, scope: Res, name: Name, path: Digest) -> Res {
        Res::Missing(self.bindings.entry((scope, name, Namespace::Type)).or_insert((path, None)).0)
    }

    pub(crate) fn add(
        &mut self,
        key: (Res, Name, Namespace),
        path: Digest,
        removed: RemovedName,
    ) -> RemovedId {
        *self.bindings.entry(key).or_insert((path, None)).1.get_or_insert_with(|| {
            self.removed_names.push(removed);
            RemovedId(self.removed_names.len() - 1)
        })
    }

    pub(crate) fn add_member(&mut self, owner: Def, name: Name) {
        self.members.entry(name).or_default().push(owner);
    }

    pub(super) fn owners(&self, name: Name) -> &[Def] {
        self.members.get(&name).map_or(&[], Vec::as_slice)
    }

    /// What a lookup gives, given what it really found.
    pub(super) fn overlay(
        &self,
        key: (Res, Name, Namespace),
        found: Option<Binding>,
    ) -> Option<Binding> {
        let Some(&(path, removed)) = self.bindings.get(&key) else { return found };
        let res = found.map_or(Res::Missing(path), |it| it.res);
        Some(Binding { removed, ..Binding::new(res, Visibility::Public) })
    }

    /// What is left of a binding that `krate` re-exports.
    pub(super) fn reexported(&self, binding: Binding, krate: Option<CrateId>) -> Option<Binding> {
        let kept_by = binding.removed.and_then(|id| self.removed_names[id.0].kept_by);
        match binding.res {
            _ if kept_by.is_none() || kept_by != krate => Some(binding),
            Res::Missing(_) => None,
            _ => Some(Binding { removed: None, ..binding }),
        }
    }
}
