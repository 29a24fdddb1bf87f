//! `upstream-break`: another worker's change, as the owner of a site sees it.

use keelson_index::{Difference, FileId, Work};
use keelson_model::{Finding, Fix, Location, Rule, Severity, describe_worker};

use super::{
    Break,
    author::has_landed,
    breaks,
    places::origin,
    records::Stage,
    uses::{self, Use},
    wording,
};
use crate::{Context, Peer, Scope, View};

/// The peers' changes that no record explains yet.
pub(super) fn undeclared<'a>(cx: &'a Context<'a>, breaks: &[Break<'_>]) -> Vec<Finding> {
    let (mut causes, files) = (Vec::<(Peer<'a>, &'a Difference)>::new(), watched_files(cx));
    if files.is_empty() {
        return Vec::new();
    }
    for peer in cx.peers().filter(|it| !it.theirs.files.is_empty()) {
        let differences = peer.view.tree.breaks_since(peer.their_start).iter();
        causes.extend(differences.filter(|it| !it.is_doubtful).map(|it| (peer, it)));
    }
    if causes.is_empty() {
        return Vec::new();
    }
    let differences = Vec::from_iter(causes.iter().map(|&(_, it)| it));
    let unlanded = causes.iter().find(|(peer, _)| peer.is_base).map(|(peer, _)| peer.ours);
    let work: Vec<_> = unlanded.into_iter().chain([cx.view.own_change()]).collect();
    let found = uses::find_written(cx.view.tree, &differences, &files, &work);
    let mut findings: Vec<Finding> = Vec::new();
    for mut group in groups(found) {
        let change = group[0].change;
        let Some(&(peer, difference)) =
            causes.iter().find(|(_, it)| std::ptr::eq(&it.change, change))
        else {
            continue;
        };
        let is_explained = breaks.iter().any(|it| it.licenses(change));
        if is_explained
            || group[0].has_change == Some(true)
            || !peer.is_base && has_landed(peer.view, change)
        {
            continue;
        }
        group.retain(|it| {
            let is_shown = if peer.is_base {
                it.is_written_in(Work { start: peer.our_start, tree: cx.view.tree })
            } else {
                it.worker_in(cx.swarm, cx.view).is_some() || !it.is_at_home && is_open(cx, it)
            };
            it.is_broken() && is_shown
        });
        if !group.is_empty() {
            uses::mark_migrated(&mut group, &cx.swarm.merge(cx.view, peer.view));
        }
        let sites: Vec<_> = group.into_iter().filter(Use::is_broken).collect();
        let Some(first) = sites.first() else { continue };
        let (who, path) = (describe_worker(peer.view.name()), &first.file.path);
        let message = format!("{who} {}, which this code uses", wording::action(change));
        let help = match (peer.is_base, peer.view.branch) {
            (true, Some(branch)) => format!(
                "run `{}` to get that change, then update this code for it",
                keelson_records::shell_command("git merge", &[branch], "")
            ),
            _ => "nothing to do yet: that change is unfinished, and `keelson inbox` will say when \
                 to update this code"
                .to_owned(),
        };
        let cause = origin(peer.view.tree, peer.their_start, difference);
        let locations = marked(&sites).chain([peer.view.seen_from_outside(cause)]).collect();
        let finding = Finding {
            severity: Severity::Info,
            notes: wording::declarations(change),
            help: Some(help),
            is_mine: is_mine(cx, &sites),
            ..Finding::new(
                Rule::UpstreamBreak,
                &[change.path(), &wording::action(change), path],
                message,
                locations,
            )
        };
        // Several peers have one change where they have merged each other's work.
        if findings.iter().all(|it| it.id != finding.id) {
            findings.push(finding);
        }
    }
    findings
}

pub(crate) fn declared<'a>(cx: &'a Context<'a>, declared: &Break<'a>) -> Vec<Finding> {
    with_stages(cx, declared).into_iter().map(|(_, finding)| finding).collect()
}

/// The worker's sites that do not compile now, since its view has their break.
pub(crate) fn due<'a>(cx: &'a Context<'a>) -> Vec<Finding> {
    let all = breaks(cx.swarm, Some(cx.view));
    let findings = all.iter().flat_map(|it| with_stages(cx, it));
    findings.filter(|(stage, it)| *stage == Stage::Due && it.is_mine).map(|(_, it)| it).collect()
}

fn with_stages<'a>(cx: &'a Context<'a>, declared: &Break<'a>) -> Vec<(Stage, Finding)> {
    let (swarm, view, record) = (cx.swarm, cx.view, declared.record);
    if !declared.concerns(swarm, view) {
        return Vec::new();
    }
    let is_author = cx.worker == record.author;
    let files = match () {
        _ if record.closed => uses::changed_files(view.own_change()),
        _ if is_author || matches!(cx.scope, Scope::All) => uses::all_files(view.tree),
        _ => watched_files(cx),
    };
    let mut findings = Vec::new();
    for group in groups(declared.sites(swarm, view, &files)) {
        let is_unowned = |it: &Use<'_>| it.is_at_home || it.named_owners(swarm, view).is_empty();
        let staged = group
            .into_iter()
            .filter(Use::is_certain)
            .filter_map(|it| Some((declared.stage(swarm, view, &it)?, it)));
        let (stages, sites): (Vec<_>, Vec<_>) = staged
            .filter(|(stage, it)| match () {
                _ if record.closed => it.is_written_in(view.own_work()),
                _ if it.worker_in(swarm, view).is_some() || is_open(cx, it) => true,
                // Whoever has the change meets the compiler's errors, and should have the reason.
                _ => *stage == Stage::Due && (!is_author || is_unowned(it)),
            })
            .unzip();
        let (Some(&stage), Some(first)) = (stages.first(), sites.first()) else { continue };
        let change = first.change;
        let cause = View::locate_file(declared.file).labelled("the break's record");
        let has_record = view.files().get(&cause.path).is_some();
        let cause = if has_record
            || declared.landed.is_none() && declared.holder.checkout == view.checkout
        {
            cause
        } else {
            match declared.landed {
                Some(base) => Location { worker: Some(base.checkout.as_str().to_owned()), ..cause },
                None => declared.holder.seen_from_outside(cause),
            }
        };
        let edits: Vec<_> =
            sites.iter().filter(|_| stage == Stage::Due).filter_map(Use::edit).collect();
        let fix = edits
            .first()
            .map(|it| format!("Change to `{}`", it.text))
            .map(|title| Fix { title, edits });
        let identity = [declared.id, change.path(), &wording::action(change), &first.file.path];
        let worker = sites.iter().find_map(|it| it.worker_in(swarm, view));
        let owners =
            worker.map_or_else(|| first.named_owners(swarm, view), |it| vec![it.to_owned()]);
        let finding = Finding {
            owners: if owners.is_empty() { vec![record.author.clone()] } else { owners },
            notes: wording::declarations(change),
            help: Some(wording::next_step(swarm, declared, cx.worker, stage, false)),
            is_mine: is_mine(cx, &sites) || is_author && is_unowned(first),
            fixes: fix.into_iter().collect(),
            ..Finding::new(
                Rule::UpstreamBreak,
                &identity,
                wording::announcement(declared, &[change]),
                marked(&sites).chain([cause]).collect(),
            )
        };
        findings.push((stage, finding));
    }
    findings
}

/// The files that the view's workers answer for, and those that an editor has open.
fn watched_files(cx: &Context<'_>) -> Vec<FileId> {
    let mut files = uses::territory(cx.swarm, cx.view);
    if let Scope::Working(open) = cx.scope {
        files.extend(open.iter().filter_map(|path| cx.view.files().find(path)));
        files.sort_unstable();
        files.dedup();
    }
    files
}

fn is_open(cx: &Context<'_>, it: &Use<'_>) -> bool {
    matches!(cx.scope, Scope::Working(open) if open.contains(&it.file.path))
}

fn is_mine<'a>(cx: &Context<'a>, sites: &[Use<'a>]) -> bool {
    sites.iter().any(|it| {
        it.worker_in(cx.swarm, cx.view) == Some(cx.worker) || it.is_written_in(cx.view.own_work())
    })
}

/// By change and file.
fn groups(mut found: Vec<Use<'_>>) -> Vec<Vec<Use<'_>>> {
    let key = |it: &Use<'_>| (it.site.change, it.site.file);
    found.sort_by_key(key);
    let mut groups: Vec<Vec<Use<'_>>> = Vec::new();
    for it in found {
        match groups.last_mut().filter(|group| key(&group[0]) == key(&it)) {
            Some(group) => group.push(it),
            None => groups.push(vec![it]),
        }
    }
    groups
}

fn marked<'a>(sites: &'a [Use<'_>]) -> impl Iterator<Item = Location> + 'a {
    sites.iter().map(|it| it.location().marked())
}
