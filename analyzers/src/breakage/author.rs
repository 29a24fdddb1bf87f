//! A worker's own API changes: who uses them, and which of them must be declared.

use keelson_index::{Difference, FileId, Work};
use keelson_model::{
    Certainty, Claim, Edit, Finding, Fix, Location, RelPath, Rule, Span, describe_workers,
    editor::CodeLens,
};
use keelson_records::{ApiChange, BREAKS_FOLDER, BreakRecord};
use rustc_hash::FxHashMap;

use super::{
    Break, breaks,
    places::{locate_change, origin},
    uses::{self, Use},
    wording,
};
use crate::{Context, Peer, View};

/// One of the worker's changes, with where it is used.
struct Impact<'a> {
    difference: &'a Difference,
    locations: Vec<Location>,
}

/// One finding for each change to an item that others can use.
pub fn impact<'a>(cx: &'a Context<'a>) -> Vec<Finding> {
    let breaks = breaks(cx.swarm, Some(cx.view));
    let describe = |Impact { difference, locations }: Impact<'_>| {
        let change = &difference.change;
        let message = format!("your branch {}: {}", wording::action(change), tally(&locations));
        let declared = breaks
            .iter()
            .find(|it| it.licenses(change))
            .map(|it| format!("you have declared this in break `{}`", it.id));
        let caveat = difference.is_doubtful.then(|| {
            "Keelson cannot tell whether this breaks its uses: only the compiler can".to_owned()
        });
        let help = (declared.is_none() && !locations.is_empty()).then(|| {
            "update these uses. If some are another worker's, tell them why with \
             `keelson break declare ID --why TEXT`"
                .to_owned()
        });
        let original = locate_change(cx.view.start(), difference).labelled("before your change");
        let (weight, owners) = (locations.len() as u32, owners(cx, &locations));
        let locations = std::iter::once(original).chain(locations).collect();
        Finding {
            notes: wording::declarations(change)
                .into_iter()
                .chain(caveat)
                .chain(declared)
                .collect(),
            help,
            is_mine: true,
            weight,
            owners,
            ..Finding::new(
                Rule::ApiChange,
                &[change.path(), &change.item, &wording::action(change)],
                message,
                locations,
            )
        }
    };
    impacts(cx, own_differences(cx.view)).into_iter().map(describe).collect()
}

/// A record for the changes that `wanted` picks and that no other record licenses.
pub fn new_record<'a>(
    cx: &'a Context<'a>,
    id: &str,
    wanted: impl Fn(&ApiChange) -> bool,
) -> BreakRecord {
    let others: Vec<_> =
        breaks(cx.swarm, Some(cx.view)).into_iter().filter(|it| it.id != id).collect();
    let mut differences = own_differences(cx.view);
    differences
        .retain(|it| wanted(&it.change) && !others.iter().any(|other| other.licenses(&it.change)));
    record_of(
        cx,
        impacts(cx, differences).into_iter().map(|it| it.difference.change.clone()).collect(),
    )
}

/// The changes that certainly break another live worker, with no record to say why.
pub(super) fn unlicensed<'a>(cx: &'a Context<'a>, breaks: &[Break<'_>]) -> Vec<Finding> {
    let (swarm, view) = (cx.swarm, cx.view);
    let mut differences = own_differences(view);
    differences.retain(|it| {
        !it.is_doubtful && !breaks.iter().any(|declared| declared.licenses(&it.change))
    });
    if differences.is_empty() {
        return Vec::new();
    }
    let changes: Vec<_> = differences.iter().map(|it| &it.change).collect();
    let mut broken = FxHashMap::<*const ApiChange, Vec<(String, Location)>>::default();
    for peer in cx.workers() {
        let (files, work) = (uses::territory(swarm, peer.view), [peer.view.own_change()]);
        let mut theirs = uses::find_written(peer.view.tree, &differences, &files, &work);
        theirs.retain(|it| {
            it.is_broken()
                && it.has_change != Some(true)
                && it.worker_in(swarm, peer.view).is_some()
        });
        if !theirs.is_empty() {
            uses::mark_migrated(&mut theirs, &swarm.merge(peer.view, view));
        }
        for it in theirs.iter().filter(|it| it.is_broken()) {
            let worker = it.worker_in(swarm, peer.view).unwrap_or(peer.view.name());
            let location = peer.view.seen_from_outside(it.location());
            broken.entry(it.change).or_default().push((worker.to_owned(), location));
        }
    }
    // Some have claims and no view of their own: those who share this checkout, and those in
    // another clone who have pushed nothing yet. Their sites are as they stand here.
    let is_unseen = |claim: &&Claim| {
        claim.checkout.is_in_another_clone()
            && swarm.view_of(&claim.worker).is_none()
            && !swarm.ledger.are_rivals(cx.worker, &claim.worker)
    };
    let claims = swarm.ledger.is_shared.then(|| swarm.ledger.live_claims(swarm.now));
    let unseen: Vec<_> = claims.into_iter().flatten().filter(is_unseen).collect();
    if view.workers.len() > 1 || !unseen.is_empty() {
        let mut files = uses::claimed(view, unseen.iter().copied());
        files.extend(uses::territory(swarm, view));
        files.sort_unstable();
        files.dedup();
        let has_no_view = |worker: &str| {
            view.workers.contains(&worker)
                || unseen.iter().any(|claim| claim.worker.as_str() == worker)
        };
        for it in uses::find(view.tree, &changes, &files) {
            let is_unmigrated = !it.is_at_home
                && (it.site.fit == keelson_index::Fit::Old || it.is_also_in(view.start()));
            let owner = it
                .named_owners(swarm, view)
                .into_iter()
                .find(|it| it != cx.worker && has_no_view(it));
            if let Some(owner) = owner.filter(|_| is_unmigrated && it.is_broken()) {
                broken.entry(it.change).or_default().push((owner, it.location()));
            }
        }
    }
    differences.retain(|it| {
        broken.contains_key(&std::ptr::from_ref(&it.change)) && !is_anothers(cx, &it.change)
    });

    let draft = record_of(cx, differences.iter().map(|it| it.change.clone()).collect());
    let describe = |difference: &Difference| {
        let change = &difference.change;
        let (mut workers, sites): (Vec<_>, Vec<_>) =
            broken[&std::ptr::from_ref(change)].iter().cloned().unzip();
        workers.sort();
        workers.dedup();
        let message = format!(
            "your branch {}, which breaks {} by {}, and you have not told them why",
            wording::action(change),
            tally(&sites),
            describe_workers(workers.iter().map(String::as_str))
        );
        let id = free_id(change, breaks);
        let locations =
            std::iter::once(place_to_mark(view, difference).marked()).chain(sites).collect();
        Finding {
            notes: wording::declarations(change),
            help: Some(format!(
                "run `{}` to tell them why and how to update their code, or keep the old API as \
                 well",
                keelson_records::shell_command(
                    "keelson break declare",
                    &[&id],
                    "--why '…' --migrate '…'"
                )
            )),
            is_mine: true,
            owners: workers,
            fixes: vec![declaration(&id, &draft)],
            ..Finding::new(
                Rule::UnlicensedBreak,
                &[change.path(), &change.item, &wording::action(change)],
                message,
                locations,
            )
        }
    };
    differences.into_iter().map(describe).collect()
}

pub(super) fn lenses<'a>(cx: &'a Context<'a>, file: FileId) -> Vec<CodeLens> {
    let path = &cx.view.files()[file].path;
    let mut differences = own_differences(cx.view);
    differences.retain(|it| it.after.as_ref().is_some_and(|(now, _)| now == path));
    let lens = |Impact { difference, locations }: Impact<'_>| {
        let owners = owners(cx, &locations);
        let whose = if owners.is_empty() {
            String::new()
        } else {
            format!(", owned by {}", owners.join(", "))
        };
        let span = origin(cx.view.tree, cx.view.start(), difference).span;
        CodeLens { span, title: format!("API change: {}{whose}", tally(&locations)), locations }
    };
    impacts(cx, differences).into_iter().map(lens).collect()
}

/// A change that reached the base by a squash or a cherry-pick is no longer the view's own.
pub(super) fn has_landed(view: &View<'_>, change: &ApiChange) -> bool {
    view.base.is_some_and(|base| {
        base.tree != view.fork
            && base.tree.has(change) == Some(true)
            && view.fork.has(change) != Some(true)
    })
}

fn own_differences<'a>(view: &View<'a>) -> Vec<&'a Difference> {
    view.tree.breaks_since(view.start()).iter().filter(|it| !has_landed(view, &it.change)).collect()
}

/// Uses in other crates, and in other workers' changes to any crate.
fn impacts<'a>(cx: &'a Context<'a>, differences: Vec<&'a Difference>) -> Vec<Impact<'a>> {
    let changes: Vec<_> = differences.iter().map(|it| &it.change).collect();
    let mut found = FxHashMap::<*const ApiChange, Vec<Location>>::default();
    for it in own_uses(cx, &changes) {
        found.entry(it.change).or_default().push(it.location());
    }
    for peer in cx.peers_among(cx.swarm.views.iter()) {
        for it in written_uses(cx, peer, &changes) {
            let location = peer.view.seen_from_outside(it.location());
            let location =
                if peer.view.is_idle { location.labelled("this worker is idle") } else { location };
            found.entry(it.change).or_default().push(location);
        }
    }
    let impact = |difference: &'a Difference| {
        let mut locations =
            found.remove(&std::ptr::from_ref(&difference.change)).unwrap_or_default();
        for location in locations.iter_mut().filter(|_| difference.is_doubtful) {
            location.certainty = Some(Certainty::Possible);
        }
        locations.sort_by(|a, b| {
            (a.certainty, &a.worker, &a.path, a.span).cmp(&(
                b.certainty,
                &b.worker,
                &b.path,
                b.span,
            ))
        });
        (difference.is_exported || locations.iter().any(is_certain))
            .then_some(Impact { difference, locations })
    };
    differences.into_iter().filter_map(impact).collect()
}

/// The uses in the view's other crates. Lines that its change leaves alone are read with the API that
/// they were written for, where every name still leads somewhere.
fn own_uses<'a>(cx: &'a Context<'a>, changes: &[&'a ApiChange]) -> Vec<Use<'a>> {
    let (view, start) = (cx.view, cx.view.start());
    let mut old = uses::find(start, changes, &uses::all_files(start));
    old.retain(|it| !it.is_at_home);
    let merge = cx.swarm.merger().merge(Work { start, tree: start }, view.own_work(), start);
    let mut removals: Vec<_> = old.extract_if(.., |it| it.change.is_removal()).collect();
    uses::mark_migrated(&mut removals, &merge);
    let as_it_stands = |mut it: Use<'a>| {
        let line = it.site.place.line;
        let (path, lines, _) =
            merge.follow(&it.file.path, line..line + 1).filter(|&(.., is_kept)| is_kept)?;
        (it.file, it.site.place.line) = (view.files().get(&path)?, lines.start);
        (!it.is_migrated).then_some(it)
    };
    let touched =
        start.files().differences(view.files()).into_iter().filter_map(|(_, after)| after);
    let mut all = uses::find(view.tree, changes, &Vec::from_iter(touched));
    all.retain(|it| !it.is_at_home);
    all.extend(old.into_iter().chain(removals).filter_map(as_it_stands));
    let place =
        |it: &Use<'a>| (std::ptr::from_ref(it.change), it.file.path.as_str(), it.site.place);
    all.sort_by_key(|it| (place(it), it.site.certainty));
    all.dedup_by_key(|it| place(it));
    all
}

/// The uses that a peer's change adds. Work that both have merged is left to the asking view.
fn written_uses<'a>(cx: &Context<'_>, peer: Peer<'a>, changes: &[&'a ApiChange]) -> Vec<Use<'a>> {
    let work = Work { start: peer.their_start, tree: peer.view.tree };
    let mut theirs = uses::find(peer.view.tree, changes, &uses::changed_files(peer.theirs));
    theirs.retain(|it| it.is_written_in(work) && !it.is_also_in(cx.view.tree));
    if !theirs.is_empty() {
        uses::mark_migrated(&mut theirs, &cx.swarm.merge(cx.view, peer.view).reversed());
    }
    theirs.retain(|it| !it.is_migrated);
    theirs
}

/// The idle workers whose unmerged work a break would break. Nothing waits for them.
pub fn idle_users<'a>(cx: &'a Context<'a>, declared: &Break<'a>) -> Vec<&'a str> {
    let has_site = |view: &&View<'a>| {
        let sites = declared.sites(cx.swarm, view, &uses::changed_files(view.own_change()));
        let is_open = |it: &Use<'a>| declared.stage(cx.swarm, view, it).is_some();
        sites.iter().any(|it| it.is_certain() && it.is_written_in(view.own_work()) && is_open(it))
    };
    let idle = cx.swarm.views.iter().filter(|it| it.is_idle && it.checkout != cx.view.checkout);
    idle.filter(has_site).map(View::name).collect()
}

/// The item's owner has made the same change, so this view only shares or has merged it.
fn is_anothers(cx: &Context<'_>, change: &ApiChange) -> bool {
    let ownership = cx.swarm.owners_of(cx.view, &change.file.as_str().into());
    let has_it = |owner: &String| {
        cx.swarm.view_of(owner).is_some_and(|it| it.tree.has(change) == Some(true))
    };
    !ownership.owners.iter().any(|it| it == cx.worker)
        && ownership.source != Some(keelson_model::request::OwnerSource::Change)
        && ownership.owners.iter().any(has_it)
}

/// The item in the view, or the top of the nearest file where it is gone.
fn place_to_mark(view: &View<'_>, difference: &Difference) -> Location {
    if difference.after.is_some() {
        return Location { label: None, ..origin(view.tree, view.start(), difference) };
    }
    let (files, graph, change) = (view.files(), view.tree.graph(), &difference.change);
    let library = || graph.packages[graph.named(&change.package)?].library();
    let old = locate_change(view.start(), difference);
    match files.get(&change.file) {
        Some(file) => {
            let last = file.summary().map_or(0, |it| it.lines.saturating_sub(1));
            let place =
                keelson_index::Place { line: old.span.start.line.min(last), ..Default::default() };
            Location { symbol: old.symbol, ..View::locate(file, place) }
        }
        None => match library().and_then(|it| files.get(&it.root)) {
            Some(root) => Location { symbol: old.symbol, ..View::locate_file(root) },
            None => old,
        },
    }
}

fn record_of(cx: &Context<'_>, changes: Vec<ApiChange>) -> BreakRecord {
    let base = cx.view.fork_commit.map(str::to_owned);
    BreakRecord {
        author: cx.worker.to_owned(),
        why: String::new(),
        migrate: None,
        base,
        closed: false,
        changes,
    }
}

/// Writes a record that counts once its `why` is filled in.
fn declaration(id: &str, draft: &BreakRecord) -> Fix {
    let path = RelPath::from(format!("{BREAKS_FOLDER}/{id}.toml"));
    let title = format!("Declare this break, and give the reason in {path}");
    Fix { title, edits: vec![Edit { path, span: Span::default(), text: draft.to_toml() }] }
}

fn free_id(change: &ApiChange, breaks: &[Break<'_>]) -> String {
    let words =
        change.path().split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let stem = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let mut ids =
        std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    ids.find(|id| breaks.iter().all(|it| it.id != id)).unwrap_or_default()
}

fn owners(cx: &Context<'_>, locations: &[Location]) -> Vec<String> {
    let mut places: Vec<_> = locations.iter().map(|it| (&it.worker, &it.path)).collect();
    places.dedup();
    let of = |(worker, path): (&Option<String>, &RelPath)| match worker {
        Some(worker) => vec![worker.clone()],
        None => cx.swarm.owners_of(cx.view, path).owners,
    };
    let mut owners: Vec<_> = places.into_iter().flat_map(of).collect();
    owners.sort();
    owners.dedup();
    owners
}

fn tally(locations: &[Location]) -> String {
    let certain = locations.iter().filter(|it| is_certain(it)).count();
    wording::tally(certain, locations.len() - certain)
}

fn is_certain(location: &Location) -> bool {
    location.certainty == Some(Certainty::Certain)
}
