//! Reads manifests without Cargo: to choose what to ask it, and to guess where it has no answer.

use std::collections::{BTreeMap, BTreeSet};

use keelson_model::{ContentId, Edition, Package, RelPath, Target, TargetKind};
use toml::de::{DeTable, DeValue};

use super::{
    layout::Layout,
    manifest_at,
    member::{Member, Requirement, edition},
};

pub(super) struct Texts(BTreeMap<RelPath, String>);

/// As much of each manifest as parses.
pub(super) struct Parsed<'a>(BTreeMap<&'a str, (&'a RelPath, DeValue<'a>)>);

/// A value that may be missing, so that lookups chain.
#[derive(Clone, Copy)]
struct Node<'a>(Option<&'a DeValue<'a>>);

impl Texts {
    pub(super) fn read(
        layout: &Layout,
        read: &dyn Fn(&RelPath, ContentId) -> Option<Vec<u8>>,
    ) -> Texts {
        let text = |(path, id): (&RelPath, &_)| Some((path.clone(), decode(&read(path, *id)?)));
        Texts(layout.manifests.iter().filter_map(text).collect())
    }

    pub(super) fn is_complete(&self, layout: &Layout) -> bool {
        self.0.len() == layout.manifests.len()
    }

    pub(super) fn unread<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a RelPath> {
        layout.manifests.keys().filter(|path| !self.0.contains_key(*path))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&RelPath, &str)> {
        self.0.iter().map(|(path, text)| (path, text.as_str()))
    }

    pub(super) fn is_valid_toml(&self, manifest: &RelPath) -> bool {
        self.0.get(manifest).is_some_and(|text| DeTable::parse(text).is_ok())
    }

    pub(super) fn parse(&self) -> Parsed<'_> {
        Parsed(self.iter().map(|(path, text)| (path.as_str(), (path, parse(text)))).collect())
    }
}

impl Parsed<'_> {
    /// The manifests that head a workspace or stand alone, outermost first.
    pub(super) fn roots(&self) -> Vec<&RelPath> {
        let manifests = self.0.values().map(|(path, _)| *path);
        let mut roots: Vec<_> = manifests.filter(|path| self.root_of(path) == *path).collect();
        roots.sort_by_key(|path| {
            let has_members = self.node(path).get("workspace").get("members").exists();
            (!has_members, path.matches('/').count())
        });
        roots
    }

    /// The manifest of the workspace that Cargo would put `manifest` in.
    pub(super) fn root_of<'s>(&'s self, manifest: &'s RelPath) -> &'s RelPath {
        let named = self.node(manifest).get("package").get("workspace").text();
        let named = named.and_then(|folder| manifest_at(manifest, folder));
        let folders = manifest.rmatch_indices('/').map(|(at, _)| &manifest[..=at]).chain([""]);
        let above = folders.map(|folder| RelPath::from(format!("{folder}Cargo.toml")));
        let holds = |root: &&RelPath| {
            let workspace = self.node(root).get("workspace");
            let lists = |key| {
                let folders = workspace.get(key).texts().filter_map(|it| manifest_at(root, it));
                folders.into_iter().any(|it| manifest.starts_with(it.folder()))
            };
            workspace.exists() && (lists("members") || !lists("exclude"))
        };
        let candidates = named.into_iter().chain(above);
        let mut candidates = candidates.filter_map(|path| Some(self.0.get(path.as_str())?.0));
        candidates.find(holds).unwrap_or(manifest)
    }

    /// Whether the file at `path` can change what Cargo says of the workspace at `root`.
    pub(super) fn bears_on(&self, root: &RelPath, path: &RelPath) -> bool {
        let mut members = self.node(root).get("workspace").get("members").texts();
        path.starts_with(root.folder()) || members.any(|member| member.starts_with(".."))
    }

    /// The names of the registries that dependencies name.
    pub(super) fn registries(&self) -> BTreeSet<String> {
        let mut queue = Vec::from_iter(self.0.values().map(|(_, value)| Node(Some(value))));
        let mut names = BTreeSet::new();
        while let Some(table) = queue.pop() {
            names.extend(table.get("registry").text().map(str::to_owned));
            names.extend(table.get("patch").entries().map(|(source, _)| source.to_owned()));
            queue.extend(table.entries().map(|(_, inner)| inner));
        }
        let is_name = |it: &str| it.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
        names.retain(|it| is_name(it) && it != "crates-io");
        names
    }

    /// The manifest that `[patch]` puts in the place of a registry's `package`.
    pub(super) fn patch(&self, workspace: &RelPath, package: &str) -> Option<RelPath> {
        let mut sources = self.node(workspace).get("patch").entries();
        let folder = sources.find_map(|(_, source)| source.get(package).get("path").text())?;
        manifest_at(workspace, folder)
    }

    pub(super) fn guess(&self, manifest: &RelPath, layout: &Layout) -> Option<Member> {
        let (own, root) = (self.node(manifest), self.root_of(manifest));
        let folder_name = manifest.folder().rsplit('/').nth(1).unwrap_or("package");
        let name = own.get("package").get("name").text().unwrap_or(folder_name);
        let targets = targets(own, manifest, layout.conventional_targets(manifest, name), name);
        if targets.is_empty() || !own.get("package").exists() && own.get("workspace").exists() {
            return None;
        }
        let shared = self.node(root).get("workspace");
        let year = own.get("package").get("edition");
        let year = year.text().or(shared.get("package").get("edition").text());
        let features = own.get("features");
        let mut package = Package {
            name: name.to_owned(),
            manifest: manifest.clone(),
            workspace: root.clone(),
            edition: year.map_or(Edition::default(), edition),
            targets,
            dependencies: Vec::new(),
            features: features
                .entries()
                .map(|(name, listed)| {
                    (name.to_owned(), listed.texts().map(str::to_owned).collect())
                })
                .collect(),
            is_proc_macro: own.get("lib").get("proc-macro").0.and_then(DeValue::as_bool)
                == Some(true),
            is_confirmed: false,
        };

        let mut requirements = Vec::new();
        for scope in own.get("target").entries().map(|(_, scope)| scope).chain([own]) {
            for table in ["dependencies", "build-dependencies", "dev-dependencies"] {
                requirements.extend(scope.get(table).entries().map(|(key, entry)| {
                    let (source, home) = match entry.get("workspace").exists() {
                        true => (shared.get("dependencies").get(key), root),
                        false => (entry, manifest),
                    };
                    let renamed = source.get("package").text();
                    let features = [entry, source].map(|it| it.get("features").texts());
                    let has_defaults =
                        source.get("default-features").0.and_then(DeValue::as_bool) != Some(false);
                    let features =
                        features.into_iter().flatten().chain(has_defaults.then_some("default"));
                    Requirement {
                        package: renamed.unwrap_or(key).to_owned(),
                        rename: renamed.map(|_| key.to_owned()),
                        manifest: source.get("path").text().and_then(|it| manifest_at(home, it)),
                        is_dev: table == "dev-dependencies",
                        features: features.map(str::to_owned).collect(),
                    }
                }));
            }
        }
        let values = features.entries().flat_map(|(_, values)| values.texts());
        let values = Vec::from_iter(values);
        // An optional dependency is a feature too, unless `dep:` names it.
        for (key, entry) in own.get("dependencies").entries() {
            let explicit = format!("dep:{key}");
            if entry.get("optional").0.and_then(DeValue::as_bool) == Some(true)
                && !values.contains(&&*explicit)
            {
                package.features.entry(key.to_owned()).or_insert(vec![explicit]);
            }
        }
        Some(Member { package, requirements }.forwarding(values.into_iter()))
    }

    fn node(&self, manifest: &str) -> Node<'_> {
        Node(self.0.get(manifest).map(|(_, value)| value))
    }
}

/// Puts the targets that a manifest declares over the conventional ones.
fn targets(own: Node<'_>, manifest: &RelPath, mut found: Vec<Target>, name: &str) -> Vec<Target> {
    let tests = ["test", "bench", "example"].map(|key| own.get(key).items()).into_iter().flatten();
    let declared = std::iter::once((TargetKind::Lib, own.get("lib")))
        .chain(own.get("bin").items().map(|table| (TargetKind::Bin, table)))
        .chain(tests.map(|table| (TargetKind::Test, table)));
    for (kind, table) in declared {
        let name = table.get("name").text().unwrap_or(name).replace('-', "_");
        let is_same = |it: &Target| it.kind == kind && (kind == TargetKind::Lib || it.name == name);
        let conventional = found.iter().position(is_same).map(|at| found.remove(at).root);
        let root = table.get("path").text().and_then(|it| RelPath::join(manifest.folder(), it));
        if let Some(root) = root.or(conventional) {
            found.retain(|target| target.root != root);
            found.push(Target { name, kind, root });
        }
    }
    found
}

impl<'a> Node<'a> {
    fn exists(self) -> bool {
        self.0.is_some()
    }

    fn get(self, key: &str) -> Node<'a> {
        Node(self.0.and_then(|value| value.as_table()?.get(key)).map(|value| value.get_ref()))
    }

    fn text(self) -> Option<&'a str> {
        self.0?.as_str()
    }

    fn texts(self) -> impl Iterator<Item = &'a str> {
        self.items().filter_map(Node::text)
    }

    fn items(self) -> impl Iterator<Item = Node<'a>> {
        let items = self.0.and_then(DeValue::as_array).into_iter().flat_map(|it| it.iter());
        items.map(|item| Node(Some(item.get_ref())))
    }

    fn entries(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let entries = self.0.and_then(DeValue::as_table).into_iter().flat_map(|it| it.iter());
        entries.map(|(key, value)| (&**key.get_ref(), Node(Some(value.get_ref()))))
    }
}

fn decode(bytes: &[u8]) -> String {
    keelson_records::normalize(&String::from_utf8_lossy(bytes)).into_owned()
}

fn parse(text: &str) -> DeValue<'_> {
    DeValue::Table(DeTable::parse_recoverable(text).0.into_inner())
}
