//! Every open site of one break, each judged in the view of the worker who must migrate it.

use std::collections::BTreeSet;

use keelson_coord::NoticeDraft;
use keelson_index::{Fit, Place};
use keelson_model::{
    Edition, Finding, Location, RelPath, Rule, SiteMark,
    request::{BreakStatus, Condition, EditedSite, OpenSites, SiteKey},
};
use keelson_records::ApiChange;

use super::{
    Break, migrator,
    records::Stage,
    uses::{self, Use},
    wording,
};
use crate::{Outbox, Swarm, View};

pub struct SiteSurvey<'a> {
    swarm: &'a Swarm<'a>,
    declared: Break<'a>,
    open: Vec<OpenSite<'a>>,
    /// The certain sites in other crates that nobody owns, and that the author is not editing.
    ownerless: Vec<Location>,
    /// The certain sites that their workers' edits have closed, and the possible ones.
    pub edited: Vec<EditedSite>,
    /// The files with a site in a doctest, each with its package.
    pub doctests: BTreeSet<(String, RelPath)>,
    /// The views whose work must be merged to see the break through, the author's first.
    pub involved: Vec<&'a View<'a>>,
}

struct OpenSite<'a> {
    owner: String,
    package: String,
    /// How many crates its own is built on.
    height: usize,
    stage: Stage,
    change: &'a ApiChange,
    is_certain: bool,
    location: Location,
    place: Place,
    edition: Edition,
    key: String,
}

pub fn survey_sites<'a>(swarm: &'a Swarm<'a>, declared: &Break<'a>) -> SiteSurvey<'a> {
    let (record, changes) = (declared.record, declared.changes());
    let author = if declared.landed.is_none() {
        Some(declared.holder)
    } else {
        swarm.view_of(&record.author)
    };
    let mut survey = SiteSurvey {
        swarm,
        declared: *declared,
        open: Vec::new(),
        ownerless: Vec::new(),
        edited: Vec::new(),
        doctests: BTreeSet::new(),
        involved: author.into_iter().collect(),
    };

    // What no live worker answers for is judged where the change itself is.
    let tree = declared.tree();
    let home = match declared.landed {
        Some(_) => View { tree, fork: tree, shared_commits: Vec::new(), ..declared.holder.clone() },
        None => declared.holder.clone(),
    };
    let at_home =
        if record.closed { Vec::new() } else { uses::find(tree, &changes, &uses::all_files(tree)) };
    let views: Vec<_> = swarm.live_views().filter(|it| declared.concerns(swarm, it)).collect();
    let mut left = at_home.clone();
    left.retain(|it| declared.stage(swarm, &home, it).is_some());
    for view in views.iter().filter(|view| view.tree != tree) {
        drop_migrated(swarm, &mut left, &home, view);
    }
    for it in &left {
        let Some(stage) = declared.stage(swarm, &home, it) else { continue };
        let owners = if it.is_at_home { Vec::new() } else { it.named_owners(swarm, &home) };
        let is_owner = |view: &&View<'_>| {
            view.workers.iter().any(|worker| owners.iter().any(|it| it == worker))
        };
        if !views.iter().any(is_owner) {
            let absent =
                owners.iter().find(|owner| swarm.view_of(owner).is_none_or(|it| it.is_idle));
            survey.add(&home, absent.unwrap_or(&record.author), stage, it);
        }
        let is_left =
            it.is_certain() && !it.is_at_home && home.own_change().file(&it.file.path).is_none();
        if owners.is_empty() && is_left {
            survey.ownerless.push(it.location());
        }
    }

    if declared.landed.is_none() && !record.closed {
        survey.add_gained_by_base(&views);
    }

    for view in views {
        let files = if record.closed {
            uses::changed_files(view.own_change())
        } else {
            uses::territory(swarm, view)
        };
        let mut is_involved =
            at_home.iter().any(|it| view.own_change().file(&it.file.path).is_some());
        for it in declared.sites(swarm, view, &files) {
            let Some(worker) = it
                .worker_in(swarm, view)
                .filter(|_| !record.closed || it.is_written_in(view.own_work()))
            else {
                continue;
            };
            is_involved = true;
            if let Some(stage) = declared.stage(swarm, view, &it) {
                survey.add(view, worker, stage, &it);
            } else if it.is_certain() && it.is_written_in(view.own_work()) {
                survey.note_doctest(view, &it);
                let (key, path) = (declared.key(&it), it.file.path.clone());
                survey.edited.extend(it.unit_lines().map(|lines| EditedSite { key, path, lines }));
            }
        }
        if is_involved && survey.involved.iter().all(|it| it.checkout != view.checkout) {
            survey.involved.push(view);
        }
    }
    let order = |it: &OpenSite<'_>| {
        (
            it.height,
            it.package.clone(),
            it.owner.clone(),
            it.stage,
            it.location.path.clone(),
            it.location.span,
        )
    };
    survey.open.sort_by_cached_key(order);
    survey.open.dedup_by(|a, b| order(a) == order(b));
    survey
}

/// Takes out the sites of `home` that the work of `view` migrates, or rewrites and so makes its own.
fn drop_migrated<'a>(
    swarm: &'a Swarm<'a>,
    sites: &mut Vec<Use<'a>>,
    home: &View<'a>,
    view: &View<'a>,
) {
    let mut touched: Vec<_> =
        sites.extract_if(.., |it| view.own_change().file(&it.file.path).is_some()).collect();
    if touched.is_empty() {
        return;
    }
    let merge = swarm.merge(home, view);
    uses::mark_migrated(&mut touched, &merge);
    for it in touched {
        let line = it.site.place.line;
        let is_rewritten = !matches!(merge.follow(&it.file.path, line..line + 1), Some((.., true)));
        // An edit that was made without the change is no migration to it.
        let is_migrated =
            it.is_migrated && (it.site.fit == Fit::Old || view.tree.has(it.change) != Some(false));
        sites.extend((!is_rewritten && !is_migrated).then_some(Use { is_migrated: false, ..it }));
    }
}

impl<'a> SiteSurvey<'a> {
    /// The uses that have landed since the author forked are the author's, unless a worker who has
    /// them owns or has migrated them.
    fn add_gained_by_base(&mut self, views: &[&'a View<'a>]) {
        let (swarm, declared) = (self.swarm, self.declared);
        let Some(base) = declared.holder.landed_since() else { return };
        let mut gained = declared.sites(swarm, &base, &uses::changed_files(base.change()));
        gained.retain(|it| it.is_written_in(base.work()) && !it.is_migrated);
        for view in views.iter().filter(|view| view.checkout != declared.holder.checkout) {
            drop_migrated(swarm, &mut gained, &base, view);
            gained.retain(|it| {
                let owners = it.named_owners(swarm, view);
                let is_owner = view.workers.iter().any(|name| owners.iter().any(|it| it == name));
                !(is_owner && !it.is_at_home && it.is_also_in(view.fork))
            });
        }
        for it in &gained {
            if let Some(stage) = declared.stage(swarm, &base, it) {
                self.add(&base, &declared.record.author, stage, it);
            }
        }
    }

    /// `asker`'s own places carry no worker.
    pub fn status(&self, asker: &View<'_>) -> BreakStatus {
        let Break { id, record, .. } = self.declared;
        let groups = self
            .open
            .chunk_by(|a, b| (&a.package, &a.owner, a.stage) == (&b.package, &b.owner, b.stage));
        let place = |it: &OpenSite<'_>| Location {
            worker: Some(it.owner.clone()).filter(|it| !asker.workers.contains(&&**it)),
            ..it.location.clone()
        };
        let open = groups.map(|group| OpenSites {
            package: group[0].package.clone(),
            owner: group[0].owner.clone(),
            due: group[0].stage == Stage::Due,
            sites: group.iter().map(place).collect(),
        });
        let mut items: Vec<_> = record.changes.iter().map(|it| it.path().to_owned()).collect();
        items.dedup();
        let mut packages: Vec<_> = record.changes.iter().map(|it| it.package.clone()).collect();
        packages.sort();
        packages.dedup();
        BreakStatus {
            id: id.to_owned(),
            author: record.author.clone(),
            why: record.why.clone(),
            migrate: record.migrate.clone(),
            status: if record.closed { "closed" } else { "open" }.to_owned(),
            branch: self
                .declared
                .branch()
                .filter(|_| self.declared.landed.is_none())
                .map(str::to_owned),
            packages,
            items,
            open: open.collect(),
        }
    }

    /// The sites that keep the break from closing, each with its owner.
    pub fn certain_sites(&self) -> impl Iterator<Item = (&str, &Location)> {
        self.open.iter().filter(|it| it.is_certain).map(|it| (it.owner.as_str(), &it.location))
    }

    /// The other workers whose migrations `view` needs and does not have yet.
    pub fn unmerged(&self, swarm: &'a Swarm<'a>, view: &View<'a>) -> Vec<&'a str> {
        let found = self.declared.sites(swarm, view, &uses::all_files(view.tree));
        let is_old =
            |it: &&Use<'a>| it.is_certain() && self.declared.stage(swarm, view, it).is_some();
        let old: Vec<_> = found.iter().filter(is_old).map(|it| &it.file.path).collect();
        let others = self.involved.iter().filter(|it| it.checkout != view.checkout);
        let migrators = others.filter(|it| old.iter().any(|path| it.change().file(path).is_some()));
        migrators.map(|it| it.name()).collect()
    }

    pub fn keys(&self) -> Vec<SiteKey> {
        self.open
            .iter()
            .map(|it| SiteKey {
                package: it.package.clone(),
                path: it.location.path.clone(),
                key: it.key.clone(),
                conditions: if it.is_certain { self.conditions(it) } else { Vec::new() },
            })
            .collect()
    }

    /// One notice for each owner. A pending site is remembered, to be known again once it is due.
    pub(super) fn tell(&self, outbox: &mut Outbox) {
        let pending = self.open.iter().filter(|it| it.stage == Stage::Pending);
        outbox.sites.extend(pending.map(|it| (it.key.clone(), SiteMark::Unmigrated)));
        let Break { id, record, .. } = self.declared;
        let is_in_use = !record.closed || !self.involved.is_empty();
        outbox.breaks_in_use.extend(is_in_use.then(|| id.to_string()));
        outbox.tasks.problems.extend(migrator::problem(&self.declared, &self.ownerless));
        outbox.judged.push((Rule::UpstreamBreak, id.to_owned()));
        let mut sites: Vec<_> = self.open.iter().filter(|it| it.is_certain).collect();
        sites.sort_by_key(|it| &it.owner);
        for group in sites.chunk_by(|a, b| a.owner == b.owner) {
            let changes: Vec<_> = record
                .changes
                .iter()
                .filter(|&change| group.iter().any(|it| std::ptr::eq(it.change, change)))
                .collect();
            let stage = group.iter().map(|it| it.stage).min().unwrap_or(Stage::Due);
            let locations = group.iter().map(|it| it.location.clone()).collect();
            let owner = &group[0].owner;
            let (view, is_shared) = (self.swarm.view_of(owner), self.swarm.ledger.is_shared);
            let is_elsewhere = is_shared && view.is_none_or(|view| view.root.is_none());
            // An owner out of sight was judged in the author's tree, and does not have it yet.
            let is_unseen = is_shared && view.is_none() && *owner != record.author;
            let stage = if is_unseen { Stage::Pending } else { stage };
            let finding = Finding {
                help: Some(wording::next_step(
                    self.swarm,
                    &self.declared,
                    owner,
                    stage,
                    is_elsewhere,
                )),
                ..Finding::new(
                    Rule::UpstreamBreak,
                    &[id],
                    wording::announcement(&self.declared, &changes),
                    locations,
                )
            };
            let is_waiting = stage == Stage::Pending && !self.declared.is_committed(self.swarm);
            outbox
                .notices
                .push(NoticeDraft::new(finding, id, &record.author, owner).waiting(is_waiting));
        }
    }

    fn conditions(&self, site: &OpenSite<'_>) -> Vec<Condition> {
        let Location { path, content, .. } = &site.location;
        let text = content
            .filter(|_| path.ends_with(".rs"))
            .and_then(|id| self.swarm.objects.text(path, id));
        text.map(|text| keelson_index::conditions_at(&text, site.edition, site.place))
            .unwrap_or_default()
    }

    fn add(&mut self, view: &View<'_>, owner: &str, stage: Stage, it: &Use<'a>) {
        let (graph, key) = (view.tree.graph(), self.declared.key(it));
        let package = graph.package_of(&it.file.path);
        let is_certain =
            it.is_certain() || self.swarm.ledger.sites.get(&key) == Some(&SiteMark::Reopened);
        if !is_certain {
            let line = it.site.place.line + 1;
            self.edited.push(EditedSite {
                key: key.clone(),
                path: it.file.path.clone(),
                lines: line..=line,
            });
        }
        self.note_doctest(view, it);
        self.open.push(OpenSite {
            owner: owner.to_owned(),
            package: package.map(|at| graph.packages[at].name.clone()).unwrap_or_default(),
            height: package.map_or(0, |at| graph.height(at)),
            stage,
            change: it.change,
            is_certain,
            location: it.location(),
            place: it.site.place,
            edition: package.map(|at| graph.packages[at].edition).unwrap_or_default(),
            key,
        });
    }

    fn note_doctest(&mut self, view: &View<'_>, it: &Use<'_>) {
        let graph = view.tree.graph();
        let package = graph.package_of(&it.file.path).filter(|_| it.site.is_in_doctest);
        self.doctests
            .extend(package.map(|at| (graph.packages[at].name.clone(), it.file.path.clone())));
    }
}
