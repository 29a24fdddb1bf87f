//! A worktree's configuration, as its saved `keelson.toml` gives it, and those of the workspaces in
//! its subfolders.

use std::sync::Arc;

use keelson_model::{Config, ConfigError, CrateGraph, PathSet, RelPath};
use keelson_records::{in_folder, normalize};
use keelson_workspace::{Exclusions, Listing};
use toml_edit::{DocumentMut, Item, TableLike, Value};

use crate::store::{Read, text_of};

pub(crate) struct Settings {
    pub(crate) config: Arc<Config>,
    /// A file has a mistake, and the defaults stand in.
    pub(crate) error: Option<ConfigError>,
    pub(crate) exclusions: Exclusions,
    /// Equal where two worktrees leave out the same files, and so can share a commit's tree.
    pub(crate) exclusions_key: u64,
    /// Outermost first.
    files: Vec<(RelPath, String)>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings::of(Ok(Config::default()), Vec::new())
    }
}

impl Settings {
    /// A fault that only git can reveal.
    pub(super) fn unknown_base(&self, name: &str) -> ConfigError {
        let sets_base = |line: &str| line.split('=').next().is_some_and(|key| key.trim() == "base");
        let mut files = self.files.iter();
        let place = files.find_map(|(path, text)| Some((path, text.lines().position(sets_base)?)));
        ConfigError {
            path: place.map_or_else(|| Config::FILE_NAME.into(), |(path, _)| path.clone()),
            line: place.map_or(0, |(_, line)| line as u32),
            message: format!("`base` in keelson.toml names `{name}`, but there is no such branch"),
        }
    }

    pub(super) fn reload(&mut self, listing: &Listing, read: Read<'_>) {
        let mut found: Vec<_> =
            listing.files.iter().filter(|it| is_config(&it.0, listing)).collect();
        found.sort_by_key(|(path, _)| path.matches('/').count());
        let files = found.into_iter().map(|(path, id)| match text_of(read(path, *id)) {
            Ok(text) => Ok((path.clone(), normalize(&text).into_owned())),
            Err(skip) => {
                Err(ConfigError { path: path.clone(), line: 0, message: skip.to_string() })
            }
        });
        match files.collect::<Result<Vec<_>, _>>() {
            Ok(files) if files == self.files && self.error.is_none() => {}
            Ok(files) => *self = Settings::of(combine(&files), files),
            Err(error) => *self = Settings::of(Err(error), Vec::new()),
        }
    }

    fn of(parsed: Result<Config, ConfigError>, files: Vec<(RelPath, String)>) -> Settings {
        let (error, config) = (parsed.as_ref().err().cloned(), parsed.unwrap_or_default());
        let exclusions_key = xxhash_rust::xxh3::xxh3_64(config.exclude.join("\n").as_bytes());
        let exclusions = Exclusions::new(&config.exclude);
        Settings { exclusions, exclusions_key, config: Arc::new(config), error, files }
    }
}

/// At the root, or beside an outermost manifest. One further in belongs to a fixture, or to someone
/// else's code.
fn is_config(path: &RelPath, listing: &Listing) -> bool {
    let has_manifest = |folder: &&str| listing.get(&format!("{folder}Cargo.toml")).is_some();
    let mut folders = [""].into_iter().chain(path.match_indices('/').map(|(at, _)| &path[..=at]));
    path.file_name() == Config::FILE_NAME
        && (path.folder().is_empty()
            || folders.find(has_manifest) == Some(path.folder())
                && !listing.is_in_submodule(path)
                && !Exclusions::new(&[]).excludes(path, &CrateGraph::default()))
}

/// Paths and commands count from the folder of the file that gives them. For any other key, the first file wins.
fn combine(files: &[(RelPath, String)]) -> Result<Config, ConfigError> {
    let (mut combined, mut exclude, mut owners) = (DocumentMut::new(), Vec::new(), Vec::new());
    for (path, text) in files {
        let own = Config::parse(text).map_err(|it| ConfigError { path: path.clone(), ..it })?;
        if files.len() == 1 && path.folder().is_empty() {
            return Ok(own);
        }
        let folder = PathSet::escape(path.folder());
        exclude.extend(own.exclude.iter().map(|pattern| exclusion_below(&folder, pattern)));
        for (key, worker) in own.owners {
            owners.extend(owned_below(&folder, key).into_iter().map(|key| (key, worker.clone())));
        }
        fill(combined.as_table_mut(), text.parse::<DocumentMut>().unwrap_or_default().as_table());
    }
    let mut config = Config::parse(&combined.to_string())?;
    (config.exclude, config.owners) = (exclude, owners.into_iter().rev().collect());
    let sets = |text: &str, key| {
        text.parse::<DocumentMut>()
            .is_ok_and(|it| it.get("land").is_some_and(|land| land.get(key).is_some()))
    };
    for (key, commands) in
        [("gate", &mut config.land.gate), ("hidden-gate", &mut config.land.hidden_gate)]
    {
        let folder =
            files.iter().find(|(_, text)| sets(text, key)).map_or("", |(path, _)| path.folder());
        commands.iter_mut().for_each(|command| *command = in_folder(folder, command));
    }
    Ok(config)
}

/// Adds the keys that `table` lacks, at every depth.
fn fill(table: &mut dyn TableLike, from: &dyn TableLike) {
    for (key, item) in from.iter() {
        match table.get_mut(key) {
            // As a value, a table fits inside a table of either kind.
            None => _ = table.insert(key, item.clone().into_value().map_or(Item::None, bare)),
            Some(known) => {
                if let Some((known, item)) = known.as_table_like_mut().zip(item.as_table_like()) {
                    fill(known, item);
                }
            }
        }
    }
}

/// Without the comment that followed it.
fn bare(value: Value) -> Item {
    Item::Value(value.decorated("", ""))
}

/// As in a `.gitignore` in that folder: a pattern with no inner `/` matches at any depth.
fn exclusion_below(folder: &str, pattern: &str) -> String {
    if folder.is_empty() {
        return pattern.to_owned();
    }
    let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    format!("{negation}/{folder}{depth}{}", pattern.trim_start_matches('/'))
}

/// A handle is the same anywhere, and a plain name may be a crate's or a folder's.
fn owned_below(folder: &str, key: String) -> Vec<String> {
    if folder.is_empty() || key.contains('@') {
        return vec![key];
    }
    let path = format!("{folder}{}", key.trim_start_matches("./").trim_start_matches('/'));
    let is_name = key.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    [path].into_iter().chain(is_name.then_some(key)).collect()
}
