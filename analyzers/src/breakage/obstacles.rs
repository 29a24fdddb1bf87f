//! The API changes that keep a worker's change from landing as it is.

use std::collections::BTreeMap;

use keelson_index::{Fit, Work};
use keelson_model::count;
use keelson_records::ApiChange;

use super::{
    Break, breaks,
    records::Stage,
    uses::{self, Use},
};
use crate::{Context, View, obstacle::Obstacle};

pub(crate) fn obstacles<'a>(cx: &'a Context<'a>) -> Vec<Obstacle> {
    let (swarm, view) = (cx.swarm, cx.view);
    let breaks = breaks(swarm, Some(view));
    let mut obstacles = Vec::new();
    let mut add = |uses: &[Use<'_>], after: Option<&str>, describe: &dyn Fn(String) -> String| {
        let texts = tallies(uses, &breaks).map(describe);
        obstacles.extend(texts.map(|text| Obstacle { after: after.map(str::to_owned), text }));
    };

    let ours = changes(view.work());
    let mut left = uses::find(view.tree, &ours, &uses::all_files(view.tree));
    let is_doubtful = |it: &Use<'_>| {
        view.tree
            .breaks_since(view.fork)
            .iter()
            .any(|other| other.is_doubtful && other.change == *it.change)
    };
    // Its worker has compiled the uncertain changes in its own tree.
    left.retain(|it| it.is_broken() && !is_doubtful(it) && is_unmigrated(cx, it, &breaks));
    add(&left, None, &|uses| format!("leaves {uses} on the old API"));

    for declared in breaks.iter().filter(|it| it.landed.is_some()) {
        let mut due = declared.sites(swarm, view, &uses::changed_files(view.change()));
        due.retain(|it| {
            it.is_certain()
                && it.is_written_in(view.work())
                && declared.stage(swarm, view, it) == Some(Stage::Due)
        });
        add(&due, None, &|uses| format!("must update {uses}"));
    }

    for peer in cx.peers() {
        let (name, branch) = (peer.view.name(), peer.view.branch_or_name());
        let theirs = changes(Work { start: peer.their_start, tree: peer.view.tree });
        let mut broken = written_uses(view, &theirs);
        if !broken.is_empty() {
            uses::mark_migrated(&mut broken, &swarm.merge(view, peer.view));
        }
        broken.retain(Use::is_broken);
        add(&broken, (!peer.is_base).then_some(name), &|uses| {
            format!("must check {uses} after merging `{branch}`")
        });

        if peer.is_base {
            let mut gained = written_uses(peer.view, &ours);
            uses::mark_migrated(&mut gained, &swarm.merge(view, peer.view).reversed());
            gained.retain(Use::is_broken);
            add(&gained, None, &|uses| format!("must merge `{branch}`, which has gained {uses}"));
        }
    }
    obstacles
}

fn changes(work: Work<'_>) -> Vec<&ApiChange> {
    work.tree.breaks_since(work.start).iter().map(|it| &it.change).collect()
}

/// What a view has written for the old form of another's changes.
fn written_uses<'a>(view: &View<'a>, changes: &[&'a ApiChange]) -> Vec<Use<'a>> {
    let mut found = uses::find(view.tree, changes, &uses::changed_files(view.change()));
    found.retain(|it| {
        it.is_broken() && it.has_change != Some(true) && it.is_written_in(view.work())
    });
    found
}

/// Of a use in the view that makes the change.
fn is_unmigrated<'a>(cx: &Context<'a>, it: &Use<'a>, breaks: &[Break<'a>]) -> bool {
    match breaks.iter().find(|declared| declared.licenses(it.change)) {
        Some(declared) => declared.stage(cx.swarm, cx.view, it).is_some(),
        None => it.site.fit == Fit::Old || !it.is_at_home && it.is_also_in(cx.view.fork),
    }
}

/// As in "2 uses of `pager::read` (break `page-ids`)".
fn tallies(uses: &[Use<'_>], breaks: &[Break<'_>]) -> impl Iterator<Item = String> + use<> {
    let mut counts = BTreeMap::<String, usize>::new();
    for it in uses {
        let declared = breaks.iter().find(|declared| declared.licenses(it.change));
        let reason = declared.map(|declared| format!(" (break `{}`)", declared.id));
        *counts
            .entry(format!("`{}`{}", it.change.path(), reason.unwrap_or_default()))
            .or_default() += 1;
    }
    counts.into_iter().map(|(item, uses)| format!("{} of {item}", count(uses, "use")))
}
