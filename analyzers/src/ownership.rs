//! Who owns a path: a live claim's holder, else whom `[owners]` names, else whoever is changing it.

use keelson_coord::Glob;
use keelson_model::{
    RelPath,
    request::{OwnerSource, Ownership},
};

use crate::{Swarm, View};

impl Swarm<'_> {
    pub fn owners_of(&self, view: &View<'_>, path: &RelPath) -> Ownership {
        self.decide_owners(view, path, || {
            let views = self.live_views_changing([path.as_str()]);
            views.filter(|it| it.own_change().file(path).is_some()).map(View::name).collect()
        })
    }

    /// The owners of a folder as a whole. `path` is a file that stands for it, real or not.
    pub fn owners_of_folder(&self, view: &View<'_>, path: &RelPath) -> Ownership {
        let is_changing = |view: &&View<'_>| {
            view.own_change().files.iter().any(|change| change.path.starts_with(path.folder()))
        };
        self.decide_owners(view, path, || {
            self.live_views().filter(is_changing).map(View::name).collect()
        })
    }

    fn decide_owners<'w>(
        &self,
        view: &View<'_>,
        path: &RelPath,
        editors: impl FnOnce() -> Vec<&'w str>,
    ) -> Ownership {
        let (declared, glob) = (self.cache.declared_owners.of(view), Glob::path(path));
        let labels = declared.handles(&glob).to_vec();
        let mut source = OwnerSource::Claim;
        let claims = self.ledger.claims_on(path, self.now);
        let mut owners: Vec<_> = claims.iter().map(|claim| claim.worker.to_string()).collect();
        if owners.is_empty() {
            source = OwnerSource::Config;
            owners = declared.worker_of(&glob).map_or_else(|| mapped(view, &labels), |it| vec![it]);
        }
        if owners.is_empty() {
            source = OwnerSource::Change;
            owners.extend(editors().into_iter().map(str::to_owned));
        }
        owners.sort();
        owners.dedup();
        let source = (!owners.is_empty()).then_some(source);
        Ownership { path: path.clone(), owners, source, labels }
    }
}

/// The workers that `[owners]` gives these handles to. GitHub ignores a handle's case.
fn mapped(view: &View<'_>, handles: &[String]) -> Vec<String> {
    let is_named = |key: &str| handles.iter().any(|handle| handle.eq_ignore_ascii_case(key));
    let entries = view.config.owners.iter().filter(|(key, _)| is_named(key));
    entries.map(|(_, worker)| worker.clone()).collect()
}
