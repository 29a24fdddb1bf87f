//! The entries of `[owners]` that give nothing to anyone.

use keelson_coord::Territory;
use keelson_model::{Config, Finding, Point, Rule, Severity, Span};
use keelson_records::nearest;

use crate::{Context, View};

pub(super) fn mistakes(cx: &Context<'_>) -> Vec<Finding> {
    let (graph, owners) = (cx.view.tree.graph(), &cx.view.config.owners);
    let exists = |path: &str| {
        let git = &cx.view.tree.contents().git;
        cx.view.files().get(path).is_some()
            || cx.view.files().below(&format!("{path}/")).next().is_some()
            || git.uncommitted.contains_key(path)
            || cx.view.head_commit.is_some_and(|it| cx.swarm.objects.committed(it, path).is_some())
            || cx.swarm.merge_inputs.has_files_in(git, &format!("{path}/"))
    };
    let owns_something = |key: &str| {
        let literal = key.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
        let folder =
            if literal == key { key } else { literal.rsplit_once('/').unwrap_or_default().0 };
        let path = folder.trim_start_matches("./").trim_matches('/');
        key.contains('@') || graph.named(key).is_some() || matches!(path, "" | ".") || exists(path)
    };
    // A name in a subfolder's file stands for both a crate and a path.
    let are_forms =
        |name: &str, path: &str| path.strip_suffix(name).is_some_and(|it| it.ends_with('/'));
    let mistake = |(key, worker): (&String, &String)| {
        let mut forms =
            owners.keys().filter(|&it| it == key || are_forms(it, key) || are_forms(key, it));
        let message = if worker.trim().is_empty() {
            format!(
                "`[owners]` gives `{key}` to an empty name, so nobody owns it: name a worker, or \
                 remove the entry"
            )
        } else if let Err(cause) = Territory::of_glob(key.trim_start_matches("./")) {
            format!("`{key}` under `[owners]` cannot be read: {cause}")
        } else if forms.any(|it| owns_something(it)) {
            return None;
        } else {
            format!(
                "`{key}` under `[owners]` matches no crate or path, so `{worker}` does not own it"
            )
        };
        let configs =
            cx.view.files().notable().filter(|(_, it)| it.path.file_name() == Config::FILE_NAME);
        let (file, line) = configs.into_iter().find_map(|(_, file)| {
            let starts = |line: &str| line.split('=').next().is_some_and(|it| it.contains(&**key));
            Some((
                file,
                file.text()?
                    .lines()
                    .position(|it| starts(it) || it.contains(&format!("{key} =")))?,
            ))
        })?;
        let place = View::locate_span(file, Span::empty(Point::line_start(line as u32))).marked();
        let names = graph.packages.iter().map(|it| it.name.as_str());
        Some(Finding {
            severity: Severity::Warning,
            help: nearest(key, names)
                .first()
                .filter(|it| *it != key)
                .map(|it| format!("did you mean `{it}`?")),
            is_mine: cx.has_changed(&file.path),
            ..Finding::new(Rule::InvalidFile, &[&file.path, key], message, vec![place])
        })
    };
    owners.iter().filter_map(mistake).collect()
}
