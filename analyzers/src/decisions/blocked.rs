//! A stale link fails every crate that depends on its own. Those crates' workers wait for its owner.

use std::collections::BTreeMap;

use keelson_model::{Finding, Rule, Severity, list, request::Wait};
use keelson_records::{LinkStatus, shell_command};

use super::{
    catalogue::{Catalogue, has_changed_decision},
    renames,
    site::Site,
};
use crate::{Context, Scope, Swarm, View};

/// One owner's links to one decision, which fail the build of the context's worker.
pub(super) struct Blockage<'a> {
    pub(super) owner: String,
    pub(super) id: &'a str,
    sites: Vec<&'a Site<'a>>,
}

pub fn waits(swarm: &Swarm<'_>) -> Vec<Wait> {
    let mut waits = Vec::new();
    for view in swarm.live_views() {
        let (cx, catalogue) = (Context::of(swarm, view, Scope::All), Catalogue::of(view.tree));
        waits.extend(find(&cx, &catalogue).into_iter().filter(|it| !it.is_cleared(&cx)).map(
            |it| Wait {
                worker: cx.worker.to_owned(),
                reason: format!(
                    "to update its link to decision `{}` in `{}`",
                    it.id, it.sites[0].file.path
                ),
                on: it.owner,
            },
        ));
    }
    waits
}

/// A full check has the stale links themselves, as errors. They are not this worker's to fix, so
/// they must stop neither its commit nor its turn.
pub(super) fn findings<'a>(cx: &Context<'_>, catalogue: &'a Catalogue<'a>) -> Vec<Finding> {
    let is_wanted = matches!(cx.scope, Scope::Working(_));
    let blockages = if is_wanted { find(cx, catalogue) } else { Vec::new() };
    let describe = |Blockage { owner, id, sites }: Blockage<'_>| {
        let message = format!(
            "your build fails until worker `{owner}` updates its link to decision `{id}`, which \
             has changed"
        );
        let locations = sites.iter().map(|it| it.location()).collect();
        Finding {
            severity: Severity::Warning,
            help: Some(next_step(cx, sites[0], &owner)),
            is_mine: true,
            owners: vec![owner.clone()],
            ..Finding::new(Rule::StaleLink, &["waits", &owner, id], message, locations)
        }
    };
    let is_untold = |it: &Blockage<'_>| !has_changed_decision(cx.view, it.id);
    blockages.into_iter().filter(is_untold).map(describe).collect()
}

/// For a stale link that is another's to move.
pub(super) fn help<'a>(
    cx: &Context<'_>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
) -> Option<String> {
    if let Some(owner) = blocking_owners(cx, catalogue, site).first() {
        return Some(format!(
            "your build fails until worker `{owner}` updates it: {}",
            next_step(cx, site, owner)
        ));
    }
    let owners = site.owners(cx);
    let is_anothers = !owners.is_empty() && !site.is_owned_by_the_worker(cx);
    is_anothers.then(|| {
        format!("this code belongs to {}, so let that worker update the link", list(owners))
    })
}

pub(super) fn find<'a>(cx: &Context<'_>, catalogue: &'a Catalogue<'a>) -> Vec<Blockage<'a>> {
    let mut by_owner = BTreeMap::<_, Vec<_>>::new();
    for site in &catalogue.sites {
        for owner in blocking_owners(cx, catalogue, site) {
            by_owner.entry((owner, &*site.link.id)).or_default().push(site);
        }
    }
    by_owner.into_iter().map(|((owner, id), sites)| Blockage { owner, id, sites }).collect()
}

impl Blockage<'_> {
    /// The owner has done its part, and the worker has only to merge that.
    pub(super) fn is_cleared(&self, cx: &Context<'_>) -> bool {
        let landed = cx.view.landed_since();
        let views = || landed.iter().chain(cx.swarm.view_of(&self.owner));
        let can_be_merged = |site: &&Site<'_>| {
            views().any(|view| has_moved(site, view) && cx.is_committed(view, &site.file.path))
        };
        self.sites.iter().all(can_be_merged)
    }

    /// What its owner is told.
    pub(super) fn notice(&self, cx: &Context<'_>) -> Finding {
        let (Blockage { owner, id, sites }, worker) = (self, cx.worker);
        let mut paths: Vec<_> = sites.iter().map(|it| &it.file.path).collect();
        paths.dedup();
        let message = format!(
            "worker `{worker}` cannot build until you update your links to decision `{id}`, in {}",
            list(paths)
        );
        let help = match cx.swarm.view_of(owner).is_some_and(|it| has_moved(sites[0], it)) {
            true => format!("you have updated them: commit that, so that `{worker}` can merge it"),
            false => format!(
                "merge the branch that changed the decision if you have not yet, check your code \
                 against it, then run `{}` and commit",
                shell_command("keelson decision ack", &[id], "")
            ),
        };
        let locations = sites.iter().map(|it| it.location()).collect();
        Finding { help: Some(help), ..Finding::new(Rule::StaleLink, &[], message, locations) }
    }
}

fn blocking_owners<'a>(
    cx: &Context<'_>,
    catalogue: &Catalogue<'a>,
    site: &Site<'a>,
) -> Vec<String> {
    let graph = cx.view.tree.graph();
    let is_built = || {
        let downstream = graph.package_of(&site.file.path).map(|it| graph.downstream(it));
        downstream.is_some_and(|reached| cx.packages_at_work().iter().any(|&it| reached[it]))
    };
    let blocks = matches!(catalogue.verdict(site), LinkStatus::Stale(_))
        && !site.is_owned_by_the_worker(cx)
        && is_built()
        && renames::verdict(cx, catalogue, site).fault().is_some_and(|it| it.needs_ack());
    if blocks { site.owners(cx) } else { Vec::new() }
}

fn next_step(cx: &Context<'_>, site: &Site<'_>, owner: &str) -> String {
    let landed = cx.view.landed_since();
    let views = landed.iter().chain(cx.swarm.view_of(owner));
    match views.into_iter().find(|view| has_moved(site, view)) {
        Some(view) => {
            format!("that worker has now updated it, so {}", cx.how_to_merge(view, &site.file.path))
        }
        None => format!(
            "leave the link to `{owner}`, who has been told; `keelson check --changed` will say \
             when there is a fix to merge"
        ),
    }
}

fn has_moved(site: &Site<'_>, view: &View<'_>) -> bool {
    view.change().file(&site.file.path).is_some() && !site.stands_in(view.files())
}
