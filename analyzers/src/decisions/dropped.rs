//! `dropped-link`: a link that a change removes from code that stays.

use keelson_index::{Change, File, FileId, ItemId, ItemKind};
use keelson_model::{Finding, Location, Rule};
use keelson_records::shell_command;

use super::{
    catalogue::{Catalogue, Record},
    renames,
    site::Site,
};
use crate::{Context, View};

pub(super) struct Dropped<'a> {
    /// As it stood where the change starts.
    pub(super) site: Site<'a>,
    /// The live decision that it led to.
    pub(super) record: Record<'a>,
    /// Where its code is now.
    location: Location,
}

/// A unit of the view's tree.
type Unit = (FileId, ItemId);

pub(super) fn find<'a>(cx: &Context<'a>, catalogue: &Catalogue<'a>) -> Vec<Dropped<'a>> {
    let (change, start, files) = (cx.view.own_change(), cx.view.start().files(), cx.view.files());
    let live = |site: &Site<'a>| catalogue.succession(renames::target(cx, catalogue, site)?).pop();
    let mut dropped = Vec::new();
    for old in change.files.iter().filter_map(|it| it.before) {
        for site in Site::all_in(&start[old]).filter(|it| !it.stands_in(files)) {
            // With no live decision to link to, removing the link is what Keelson advises.
            let Some(record) = live(&site).filter(|it| !it.is_retired()) else { continue };
            let heirs = heirs(cx, change, old, &site);
            let Some(&(file, unit)) = heirs.first() else { continue };
            let keeps_it = |other: &Site<'a>| {
                let is_heir = |&(file, unit): &Unit| {
                    files[file].path == other.file.path && other.covers(unit)
                        || other.is_new(cx) && is_extracted(cx, other, &files[file], unit)
                };
                heirs.iter().any(is_heir)
                    && (other.link.id == site.link.id || live(other) == Some(record))
            };
            if !catalogue.sites.iter().any(keeps_it) {
                let location = match site.item() {
                    Some(_) => View::locate_item(&files[file], unit),
                    None => View::locate_file(&files[file]),
                };
                dropped.push(Dropped { site, record, location });
            }
        }
    }
    dropped
}

/// What has become of the units that `site`, in the earlier file `old`, was about.
fn heirs(cx: &Context<'_>, change: &Change, old: FileId, site: &Site<'_>) -> Vec<Unit> {
    let Some(before) = site.file.summary() else { return Vec::new() };
    let is_code = |&unit: &ItemId| {
        site.covers(unit)
            && !site.is_all_of(unit)
            && (site.item().is_some() || before.outline[unit].kind != ItemKind::Use)
    };
    let in_place = |unit: ItemId| {
        let file = cx.view.files().find(&site.file.path)?;
        Some((file, cx.view.files()[file].summary()?.unit_with_key(before.detail(unit).key)?))
    };
    let moved = |unit: ItemId| {
        change.files.iter().find_map(|file| {
            Some((
                file.after?,
                file.written.iter().find(|it| it.before == Some((old, unit)))?.after,
            ))
        })
    };
    before.units().filter(is_code).filter_map(|it| in_place(it).or_else(|| moved(it))).collect()
}

/// Whether `link` stands on a new item that `unit` uses, as when a function's body is moved out.
fn is_extracted(cx: &Context<'_>, link: &Site<'_>, file: &File, unit: ItemId) -> bool {
    let Some((item, theirs)) = link.item().zip(link.file.summary()) else { return false };
    let written = cx.view.own_change().written(&link.file.path, item);
    written.is_some_and(|it| it.before.is_none())
        && file.summary().is_some_and(|it| it.unit_mentions(unit, theirs.outline[item].name))
}

impl Dropped<'_> {
    pub(super) fn finding(&self, cx: &Context<'_>) -> Finding {
        let id = self.record.id();
        let help = format!(
            "put the `#[decision]` attribute back; if it then fails the build, `{}` shows what \
             has changed. Remove it only if the author of the decision agrees",
            shell_command("keelson decision diff", &[id], "")
        );
        Finding {
            help: Some(help),
            is_mine: true,
            owners: vec![cx.view.name().to_owned()],
            ..self.describe("your change")
        }
    }

    /// What whoever made the decision is told.
    pub(super) fn notice(&self, cx: &Context<'_>) -> Finding {
        let mut finding = self.describe(&format!("worker `{}`", cx.view.name()));
        finding.locations[0] = cx.view.seen_from_outside(self.location.clone());
        let help = "ask that worker to put the link back; if the decision no longer applies there, \
             dismiss this with `keelson inbox --ack ID`";
        Finding { help: Some(help.to_owned()), ..finding }
    }

    fn describe(&self, who: &str) -> Finding {
        let code = self.location.symbol.as_deref().unwrap_or(&self.location.path);
        let message = format!(
            "{who} removes the link to decision `{}` from `{code}`, so that code will not be \
             checked when the decision changes",
            self.site.link.id
        );
        let locations =
            vec![self.location.clone().marked(), self.record.location().labelled("the decision")];
        Finding::new(Rule::DroppedLink, &[&self.site.identity()], message, locations)
    }
}
