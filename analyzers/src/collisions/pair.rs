//! Every way in which two workers' changes collide.

use keelson_model::Location;

use super::{
    clash::{Clash, Kind},
    conflicts, duplicates, manifests, missing, same_logic,
};
use crate::{Context, View};

pub(super) fn clashes(cx: &Context<'_>, other: &View<'_>) -> Vec<Clash> {
    let mut merge = cx.swarm.merge(cx.view, other);
    // Work that has landed by a squash is the base's now. Git does not know that, so it can still
    // conflict with the base's later edits.
    let (ours, theirs) = (merge.ours.change(), merge.theirs.change());
    let mut files = Vec::from_iter(&merge.files);
    files.retain(|it| {
        other.is_base()
            || !ours.has_landed(&it.ours.written.path)
                && !theirs.has_landed(&it.theirs.written.path)
    });

    let mut clashes = Vec::new();
    for file in files {
        clashes.extend(conflicts::find(&merge, file));
        clashes.extend(same_logic::find(&merge, file));
        clashes.extend(manifests::invalid_merge(&merge, file));
    }
    duplicates::add(&merge, other.is_base(), &mut clashes);
    clashes.extend(missing::find(&merge));
    if missing::is_possible(merge.theirs, merge.ours) {
        merge = merge.reversed();
        clashes.extend(missing::find(&merge).into_iter().map(Clash::reversed));
    }
    // What cannot compile says more than that two edits are near.
    let broken: Vec<_> =
        clashes.iter().filter(|it| it.kind != Kind::SameLogic).map(|it| it.ours.clone()).collect();
    clashes.retain(|clash| {
        let Location { path, line, end_line, .. } = &clash.ours;
        clash.kind != Kind::SameLogic
            || !broken.iter().any(|it| it.path == *path && (*line..=*end_line).contains(&it.line))
    });
    clashes
}
