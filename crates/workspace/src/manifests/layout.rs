//! All that a crate graph depends on: the manifests, and the files that Cargo takes for targets.

use std::collections::BTreeMap;

use keelson_model::{ContentId, RelPath, Target, TargetKind};

use crate::{Listing, synthetic_id};

pub(super) struct Layout {
    pub(super) manifests: BTreeMap<RelPath, ContentId>,
    /// Sorted.
    pub(super) targets: Vec<RelPath>,
}

impl Layout {
    pub(super) fn of(listing: &Listing) -> Layout {
        let manifests = listing.files.iter().filter(|(path, _)| path.file_name() == "Cargo.toml");
        let manifests: BTreeMap<_, _> = manifests.cloned().collect();
        let is_target = |path: &&RelPath| {
            let mut starts = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]).take(4);
            starts.any(|start| {
                convention(&path[start..]).is_some()
                    && manifests.contains_key(format!("{}Cargo.toml", &path[..start]).as_str())
            })
        };
        let links = listing.links.iter().map(|(path, _)| path);
        let paths = listing.files.iter().map(|(path, _)| path).chain(links);
        let mut targets: Vec<_> = paths.filter(is_target).cloned().collect();
        targets.sort();
        Layout { manifests, targets }
    }

    /// Stands for the files that `matters` accepts, as they bear on `subject`.
    pub(super) fn key(&self, subject: &str, matters: impl Fn(&RelPath) -> bool) -> ContentId {
        let mut bytes = format!("{subject}\0").into_bytes();
        for (path, id) in self.manifests.iter().filter(|(path, _)| matters(path)) {
            bytes.extend(path.bytes().chain([0]).chain(id.as_bytes().iter().copied()));
        }
        for path in self.targets.iter().filter(|path| matters(path)) {
            bytes.extend(path.bytes().chain([0]));
        }
        synthetic_id(&bytes)
    }

    /// The targets that Cargo would find by itself for the package `name`.
    pub(super) fn conventional_targets(&self, manifest: &RelPath, name: &str) -> Vec<Target> {
        let folder = manifest.folder();
        let below = &self.targets[self.targets.partition_point(|path| path.as_str() < folder)..];
        let target = |root: &RelPath| {
            let (kind, own_name) = convention(&root[folder.len()..])?;
            let name = own_name.unwrap_or(name).replace('-', "_");
            Some(Target { name, kind, root: root.clone() })
        };
        below.iter().take_while(|path| path.starts_with(folder)).filter_map(target).collect()
    }
}

/// The kind of target at `path` within a package, and its name unless that is the package's.
fn convention(path: &str) -> Option<(TargetKind, Option<&str>)> {
    const FOLDERS: [(&str, TargetKind); 4] = [
        ("src/bin/", TargetKind::Bin),
        ("tests/", TargetKind::Test),
        ("benches/", TargetKind::Test),
        ("examples/", TargetKind::Test),
    ];
    match path {
        "src/lib.rs" => Some((TargetKind::Lib, None)),
        "src/main.rs" => Some((TargetKind::Bin, None)),
        "build.rs" => Some((TargetKind::Build, Some("build_script_build"))),
        _ => FOLDERS.into_iter().find_map(|(folder, kind)| {
            let rest = path.strip_prefix(folder)?;
            let name = rest.strip_suffix("/main.rs").or_else(|| rest.strip_suffix(".rs"))?;
            (!name.contains('/')).then_some((kind, Some(name)))
        }),
    }
}
