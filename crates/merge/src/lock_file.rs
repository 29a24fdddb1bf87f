//! Merges `Cargo.lock` as a graph of packages, since a dependency's spelling depends on all the others.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use toml::de::{DeTable, DeValue};

use crate::{Sides, lines};

const PACKAGE_HEADER: &str = "[[package]]\n";

/// Cargo locks one version of a package for each range of compatible ones.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    name: String,
    /// Nothing for a package in a folder, which stays the same through any change of version.
    range: Option<[u64; 3]>,
    /// Without the commit of a git source.
    source: Option<String>,
}

#[derive(Clone, PartialEq)]
struct Release {
    version: Version,
    source: Option<String>,
    checksum: Option<String>,
}

#[derive(Clone, PartialEq)]
struct Package {
    release: Release,
    dependencies: BTreeSet<Key>,
}

type Packages = BTreeMap<Key, Package>;

struct LockFile<'a> {
    head: &'a str,
    packages: Packages,
    /// Any tables after the packages, such as `[[patch.unused]]`.
    tail: &'a str,
}

/// Where both sides update a package within one range, the newer release suits both.
pub(crate) fn merge(texts: Sides<&str>) -> Option<String> {
    let files = texts.map(LockFile::parse).transpose()?;
    let all = files.as_ref().map(|file| &file.packages);
    let mut packages = Packages::new();
    for key in all.ours.keys().chain(all.theirs.keys()) {
        packages.insert(key.clone(), merge_package(all.map(|it| it.get(key)))?);
    }
    // A package that one side has removed stays only if the other has come to need it.
    let is_root =
        |key: &Key| key.source.is_none() && all.map(|it| it.contains_key(key)).changed_or_ours();
    let mut queue = Vec::from_iter(packages.keys().filter(|key| is_root(key)).cloned());
    let mut needed = Packages::new();
    while let Some(key) = queue.pop() {
        if let Some(package) = packages.remove(&key) {
            queue.extend(package.dependencies.iter().cloned());
            needed.insert(key, package);
        }
    }
    let head = lines::merge(files.as_ref().map(|file| file.head))?;
    let tail = lines::merge(files.as_ref().map(|file| file.tail))?;
    Some(head + &write(&needed) + &tail)
}

fn merge_package(versions: Sides<Option<&Package>>) -> Option<Package> {
    let Some((ours, theirs)) = versions.ours.zip(versions.theirs) else {
        return versions.ours.or(versions.theirs).cloned();
    };
    let release = match versions.resolved_by(|it| it.map(|package| &package.release)) {
        Some(package) => package?.release.clone(),
        None if ours.release.version == theirs.release.version => return None,
        None => {
            let newer = if ours.release.version > theirs.release.version { ours } else { theirs };
            match newer.release.source {
                Some(_) => return Some(newer.clone()),
                None => newer.release.clone(),
            }
        }
    };
    let is_kept = |key: &&Key| {
        versions
            .map(|it| it.is_some_and(|package| package.dependencies.contains(key)))
            .changed_or_ours()
    };
    let mut dependencies: BTreeSet<_> =
        ours.dependencies.union(&theirs.dependencies).filter(is_kept).cloned().collect();
    // Where each side has moved to another range of one dependency, only the newer is left.
    let only = |one: &Package, other: &Package| {
        Vec::from_iter(
            dependencies
                .iter()
                .filter(|key| one.dependencies.contains(key) && !other.dependencies.contains(key))
                .cloned(),
        )
    };
    let (only_ours, only_theirs) = (only(ours, theirs), only(theirs, ours));
    for our in &only_ours {
        for their in only_theirs.iter().filter(|their| their.name == our.name) {
            dependencies.remove(our.min(their));
        }
    }
    Some(Package { release, dependencies })
}

impl<'a> LockFile<'a> {
    /// Nothing unless writing it again gives the same keys and comments, so that none can be lost.
    fn parse(text: &'a str) -> Option<LockFile<'a>> {
        // The format from before Rust 1.41 keeps its checksums apart.
        (!text.contains("\n[metadata]")).then_some(())?;
        let (start, last) = text.find(PACKAGE_HEADER).zip(text.rfind(PACKAGE_HEADER))?;
        let end = text[last..].find("\n\n").map_or(text.len(), |at| last + at + 1);
        let document = DeTable::parse(&text[start..end]).ok()?.into_inner();
        let tables = document.get("package")?.get_ref().as_array()?;
        let tables = tables.iter().map(|it| it.get_ref().as_table()).collect::<Option<Vec<_>>>()?;
        let releases =
            tables.iter().map(|table| read_release(table)).collect::<Option<Vec<_>>>()?;

        let mut by_name = BTreeMap::<&str, Vec<_>>::new();
        for entry in &releases {
            by_name.entry(&entry.0.name).or_default().push(entry);
        }
        let find = |spelling: &DeValue<'_>| {
            let spelling = spelling.as_str()?;
            let namesakes = by_name.get(spelling.split(' ').next()?)?;
            let is_meant = |(key, release): &&&(Key, Release)| {
                spellings(key, release).iter().any(|it| it == spelling)
            };
            Some(namesakes.iter().filter(is_meant).min_by_key(|(key, _)| &key.source)?.0.clone())
        };
        let mut packages = Packages::new();
        for (table, (key, release)) in tables.iter().zip(&releases) {
            let listed = table.get("dependencies").and_then(|it| it.get_ref().as_array());
            let listed = listed.into_iter().flat_map(|array| array.iter());
            let dependencies = listed.map(|it| find(it.get_ref())).collect::<Option<_>>()?;
            packages.insert(key.clone(), Package { release: release.clone(), dependencies });
        }
        let words = |text: &str| {
            let mut words = Vec::from_iter(text.split_whitespace().map(str::to_owned));
            words.sort_unstable();
            words.retain(|word| !word.starts_with('"') && !word.ends_with("\","));
            words
        };
        let is_whole = words(&write(&packages)) == words(&text[start..end]);
        is_whole.then(|| LockFile { head: &text[..start], packages, tail: &text[end..] })
    }
}

fn read_release(table: &DeTable<'_>) -> Option<(Key, Release)> {
    let field = |name: &str| Some(table.get(name)?.get_ref().as_str()?.to_owned());
    let version = Version::parse(&field("version")?).ok()?;
    let range = match (version.major, version.minor) {
        (0, 0) => [0, 0, version.patch],
        (0, minor) => [0, minor, 0],
        (major, _) => [major, 0, 0],
    };
    let source = field("source").and_then(|it| it.split('#').next().map(str::to_owned));
    let key = Key { name: field("name")?, range: source.is_some().then_some(range), source };
    Some((key, Release { version, source: field("source"), checksum: field("checksum") }))
}

/// From the shortest to the one that no other package shares.
fn spellings(Key { name, source, .. }: &Key, Release { version, .. }: &Release) -> [String; 3] {
    let source = source.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
    [name.clone(), format!("{name} {version}"), format!("{name} {version}{source}")]
}

/// As Cargo writes it.
fn write(packages: &Packages) -> String {
    let mut sharers = BTreeMap::<String, BTreeSet<&Key>>::new();
    for (key, package) in packages {
        for spelling in spellings(key, &package.release) {
            sharers.entry(spelling).or_default().insert(key);
        }
    }
    let spell = |key: &Key| {
        let [shorter @ .., longest] = spellings(key, &packages.get(key)?.release);
        Some(shorter.into_iter().find(|it| sharers[it].len() == 1).unwrap_or(longest))
    };
    let mut sorted = Vec::from_iter(packages);
    sorted.sort_by_key(|(key, package)| (&key.name, &package.release.version, &key.source));
    let entry = |(key, Package { release, dependencies }): (&Key, &Package)| {
        let mut text =
            format!("{PACKAGE_HEADER}name = \"{}\"\nversion = \"{}\"\n", key.name, release.version);
        for (name, value) in [("source", &release.source), ("checksum", &release.checksum)] {
            text.extend(value.iter().map(|value| format!("{name} = \"{value}\"\n")));
        }
        let listed = BTreeSet::from_iter(dependencies.iter().filter_map(spell));
        if !listed.is_empty() {
            let lines: String = listed.iter().map(|it| format!(" \"{it}\",\n")).collect();
            text += &format!("dependencies = [\n{lines}]\n");
        }
        text
    };
    Vec::from_iter(sorted.into_iter().map(entry)).join("\n")
}
