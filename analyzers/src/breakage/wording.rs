//! How changes and breaks are put into words.

use keelson_model::{count, list};
use keelson_records::{ApiChange, ChangeKind, Reach, shell_command};

use super::{Break, records::Stage};
use crate::Swarm;

/// What its author does, as in "renames `pager::read` to `pager::fetch`".
pub(super) fn action(change: &ApiChange) -> String {
    let path = change.path();
    match &change.kind {
        ChangeKind::Removed { .. } if change.item == ApiChange::CONSTRUCTOR => {
            format!("makes `{path}` a type alias, which cannot be used as a constructor")
        }
        ChangeKind::Removed { .. } if change.item == ApiChange::ENUM_IN_IMPORTS => {
            format!("makes `{path}` a type alias, through which no variant can be imported")
        }
        ChangeKind::Removed { replacement: Some(new) } => {
            let verb =
                if new.rsplit("::").next() == Some(change.name()) { "moves" } else { "renames" };
            format!("{verb} `{path}` to `{new}`")
        }
        ChangeKind::Removed { .. } if change.after.is_none() => format!("removes `{path}`"),
        ChangeKind::Removed { .. } if change.reach == Reach::OtherCrates => {
            format!("hides `{path}` from other crates")
        }
        ChangeKind::Removed { .. } => format!("hides `{path}`"),
        ChangeKind::Signature { .. } => format!("changes `{path}`"),
        ChangeKind::NewVariant { name } => format!("adds variant `{name}` to `{path}`"),
        ChangeKind::NewField { name } => format!("adds field `{name}` to `{path}`"),
        ChangeKind::NewRequiredItem { name } => format!("requires `{name}` of each `{path}`"),
        ChangeKind::NonExhaustive => format!("makes `{path}` non-exhaustive"),
        ChangeKind::ImplRemoved { name } if change.after.is_some() => {
            format!("changes how `{path}` implements `{name}`")
        }
        ChangeKind::ImplRemoved { name } => format!("removes `{name}` from `{path}`"),
        ChangeKind::FeatureRemoved { name } if change.item == ApiChange::DEFAULT_FEATURE => {
            format!("takes `{name}` out of the default features of `{}`", change.package)
        }
        ChangeKind::FeatureRemoved { name } => {
            format!("removes feature `{name}` of `{}`", change.package)
        }
    }
}

/// The declarations before and after, where they show what changed.
pub(super) fn declarations(change: &ApiChange) -> Vec<String> {
    match (&change.kind, &change.after) {
        (ChangeKind::Signature { .. }, Some(after)) if *after == change.before => {
            vec![format!(
                "a name in `{after}` now means another type, or its `impl` has new bounds"
            )]
        }
        (ChangeKind::Signature { .. } | ChangeKind::ImplRemoved { .. }, Some(after)) => {
            vec![format!("was: `{}`", change.before), format!("now: `{after}`")]
        }
        (
            ChangeKind::NewField { .. }
            | ChangeKind::NewVariant { .. }
            | ChangeKind::NewRequiredItem { .. },
            Some(after),
        ) => {
            vec![format!("new: `{after}`")]
        }
        _ => Vec::new(),
    }
}

/// As in "3 uses and 1 possible one".
pub(super) fn tally(certain: usize, possible: usize) -> String {
    match (certain, possible) {
        (0, 0) => "no known use".to_owned(),
        (_, 0) => count(certain, "use"),
        (0, _) => count(possible, "possible use"),
        _ => format!("{} and {}", count(certain, "use"), count(possible, "possible one")),
    }
}

/// Who breaks what, and why.
pub(super) fn announcement(declared: &Break<'_>, changes: &[&ApiChange]) -> String {
    let what = match changes {
        [only] => action(only),
        several => {
            let mut paths: Vec<_> = several.iter().map(|it| it.path()).collect();
            paths.sort_unstable();
            paths.dedup();
            format!("changes {}", list(paths))
        }
    };
    format!(
        "worker `{}` {what} on purpose (break `{}`): {}",
        declared.record.author,
        declared.id,
        declared.record.explanation()
    )
}

pub(super) fn next_step(
    swarm: &Swarm<'_>,
    declared: &Break<'_>,
    reader: &str,
    stage: Stage,
    is_read_elsewhere: bool,
) -> String {
    let verify = shell_command("keelson break verify", &[declared.id], "");
    let merge = |branch| shell_command("git merge", &[branch], "");
    let is_author = reader == declared.record.author && declared.landed.is_none();
    match (stage, declared.branch()) {
        (Stage::Due, _) if is_author => {
            format!(
                "the change is yours, so update this code too, then run `{verify}` to compile it"
            )
        }
        (Stage::Pending, _) if is_author && let Some(base) = declared.holder.base => format!(
            "`{}` has gained this code since you branched: run `{}`, then update it",
            base.branch,
            merge(base.branch)
        ),
        (Stage::Due, _) => format!(
            "you have merged that change, so update this code now, then run `{verify}` to \
             compile it"
        ),
        (Stage::Pending, Some(branch)) if declared.landed.is_some() => {
            format!(
                "you do not have that change yet: run `{}` first, then update this code",
                merge(branch)
            )
        }
        // Another clone has the branch only under its remote's name.
        (Stage::Pending, Some(branch)) if is_read_elsewhere || declared.holder.root.is_none() => {
            format!(
                "you do not have that change yet: once branch `{branch}` is pushed, fetch and \
                 merge it, then update this code"
            )
        }
        (Stage::Pending, Some(branch)) if declared.is_committed(swarm) => {
            format!(
                "you do not have that change yet: run `{}` now, then update this code",
                merge(branch)
            )
        }
        (Stage::Pending, Some(branch)) => format!(
            "leave this code for now: once the change is committed there, `keelson inbox` will \
             say so; then run `{}` and update this code",
            merge(branch)
        ),
        (Stage::Pending, None) => format!(
            "you do not have that change yet: merge the work of `{}` first, then update this code",
            declared.record.author
        ),
    }
}
