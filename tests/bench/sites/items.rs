//! A workspace's public items, and edits to their declarations that keep every line in its place.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{Flags, ItemId, ItemKind, Summary, Visibility};
use keelson_model::Edition;

use crate::support::{Checkout, files_below};

pub(super) struct Workspace {
    pub(super) packages: Vec<Package>,
    pub(super) items: Vec<Item>,
    pub(super) files: BTreeMap<String, Source>,
}

pub(super) struct Package {
    pub(super) name: String,
    folder: String,
    dependencies: Vec<String>,
}

pub(super) struct Source {
    pub(super) text: String,
    pub(super) summary: Summary,
    words: BTreeSet<String>,
}

/// Lines and columns start at 0.
pub(super) struct Item {
    pub(super) package: usize,
    pub(super) path: String,
    pub(super) id: ItemId,
    pub(super) name: String,
    pub(super) sort: Sort,
    /// How many types, traits and variants hold it.
    pub(super) depth: usize,
    /// The first item with its path, which stands for all `cfg` alternatives.
    pub(super) principal: usize,
    pub(super) line: u32,
    /// The columns of its name, or of `pub` for a tuple's field.
    pub(super) columns: std::ops::Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Free,
    Method,
    Other,
}

/// Replaces some columns of a line.
pub(super) type Splice = (u32, std::ops::Range<usize>, String);

impl Sort {
    pub(super) fn label(self) -> &'static str {
        match self {
            Sort::Free => "free items",
            Sort::Method => "methods and associated functions",
            Sort::Other => "fields, variants and other members",
        }
    }
}

impl Item {
    /// Gives it another name, or makes a tuple's field private.
    pub(super) fn removal(&self) -> Splice {
        let is_position = self.name.starts_with(|it: char| it.is_ascii_digit());
        (
            self.line,
            self.columns.clone(),
            if is_position { String::new() } else { format!("{}_gone", self.name) },
        )
    }
}

impl Workspace {
    pub(super) fn read(repo: &Checkout) -> anyhow::Result<Workspace> {
        let metadata =
            repo.run(env!("CARGO"), "metadata --no-deps --format-version 1").succeeds().json();
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let root = format!("{}/", repo.root().display());
        let packages = metadata["packages"].as_array().into_iter().flatten().map(|it| Package {
            name: text(&it["name"]),
            folder: text(&it["manifest_path"]).replace(&root, "").replace("Cargo.toml", ""),
            dependencies: it["dependencies"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|it| text(&it["name"]))
                .collect(),
        });
        let mut workspace =
            Workspace { packages: packages.collect(), items: Vec::new(), files: BTreeMap::new() };
        for file in
            files_below(repo.root()).iter().filter(|it| it.extension().is_some_and(|it| it == "rs"))
        {
            let path = file.strip_prefix(repo.root())?.to_string_lossy().into_owned();
            let text = repo.read(&path);
            let (Some(package), Ok(summary)) =
                (workspace.package_of(&path), Summary::of(&text, Edition::E2021))
            else {
                continue;
            };
            workspace.items.extend(
                summary
                    .outline
                    .ids()
                    .filter_map(|id| public_item(&text, &summary, id, package, &path)),
            );
            let words = text
                .split(|it: char| !it.is_alphanumeric() && it != '_')
                .map(str::to_owned)
                .collect();
            workspace.files.insert(path, Source { text, summary, words });
        }
        let mut first = BTreeMap::new();
        for (at, item) in workspace.items.iter_mut().enumerate() {
            let outline = &workspace.files[&item.path].summary.outline;
            let path =
                (item.path.clone(), outline.qualified_name(item.id), outline[item.id].kind.noun());
            item.principal = *first.entry(path).or_insert(at);
        }
        Ok(workspace)
    }

    pub(super) fn package_of(&self, path: &str) -> Option<usize> {
        let holding =
            self.packages.iter().enumerate().filter(|(_, it)| path.starts_with(&it.folder));
        holding.max_by_key(|(_, it)| it.folder.len()).map(|(at, _)| at)
    }

    /// The packages that are built on this one, at any distance.
    pub(super) fn dependents(&self, package: usize) -> Vec<usize> {
        let mut found = vec![package];
        let mut next = 0;
        while let Some(&reached) = found.get(next) {
            let users = (0..self.packages.len()).filter(|&it| {
                self.packages[it].dependencies.contains(&self.packages[reached].name)
            });
            found.extend(users.filter(|it| !found.contains(it)).collect::<Vec<_>>());
            next += 1;
        }
        found.split_off(1)
    }

    /// The files of dependent crates that hold an item's name as a word.
    pub(super) fn search(&self, item: usize) -> impl Iterator<Item = String> {
        let (name, dependents) =
            (&self.items[item].name, self.dependents(self.items[item].package));
        let holding = self
            .files
            .iter()
            .filter(move |(_, it)| it.words.contains(name))
            .map(|(path, _)| path.clone());
        holding.filter(move |path| self.package_of(path).is_some_and(|it| dependents.contains(&it)))
    }

    pub(super) fn is_comment(&self, path: &str, line: u32) -> bool {
        let text = self.files.get(path).and_then(|it| it.text.lines().nth(line as usize));
        text.is_some_and(|it| it.trim_start().starts_with("//"))
    }

    pub(super) fn is_conditional(&self, path: &str, line: u32) -> bool {
        let summary = &self.files[path].summary;
        summary.unit_at(line).is_some_and(|it| {
            [Flags::CONDITIONAL, Flags::TEST]
                .iter()
                .any(|&flag| summary.outline[it].flags.contains(flag))
        })
    }

    pub(super) fn edit(&self, repo: &Checkout, splice: impl Fn(usize, &Item) -> Option<Splice>) {
        let mut splices: Vec<_> = self
            .items
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((&it.path, splice(at, it)?)))
            .collect();
        splices.sort_by_key(|(path, (line, columns, _))| {
            (*path, *line, std::cmp::Reverse(columns.start))
        });
        for group in splices.chunk_by(|a, b| a.0 == b.0) {
            let mut lines: Vec<String> =
                self.files[group[0].0].text.lines().map(|it| format!("{it}\n")).collect();
            for (_, (line, columns, text)) in group {
                lines[*line as usize].replace_range(columns.clone(), text);
            }
            repo.write(group[0].0, lines.concat());
        }
    }
}

fn public_item(
    text: &str,
    summary: &Summary,
    id: ItemId,
    package: usize,
    path: &str,
) -> Option<Item> {
    let (outline, place) = (&summary.outline, summary.detail(id).name);
    let item = &outline[id];
    let columns = place.column as usize..(place.column + place.len) as usize;
    let spelled = &text.lines().nth(place.line as usize)?[columns.clone()];
    let is_local = outline.ancestors(item.parent).any(|it| outline[it].kind == ItemKind::Function);
    let counts = item.visibility == Visibility::Public
        && item.kind.is_named()
        && item.kind != ItemKind::Module
        && (spelled.ends_with(&*item.text) || spelled == "pub")
        && outline.implemented_trait(id).is_none()
        && !item.flags.intersects(Flags::TEST | Flags::INFERRED)
        && !is_local;
    let sort = match item.kind {
        _ if item.parent.is_none_or(|it| outline[it].kind == ItemKind::Module) => Sort::Free,
        ItemKind::Function => Sort::Method,
        _ => Sort::Other,
    };
    counts.then(|| Item {
        package,
        path: path.to_owned(),
        id,
        name: item.text.to_string(),
        sort,
        depth: outline
            .ancestors(item.parent)
            .filter(|&it| outline[it].kind != ItemKind::Module)
            .count(),
        principal: 0,
        line: place.line,
        columns,
    })
}
