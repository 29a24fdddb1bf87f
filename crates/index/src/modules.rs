//! Where each file stands in its crate, by the compiler's rules for `mod`.

use std::ops::Index;

use keelson_model::{CrateGraph, RelPath, TargetKind};
use rustc_hash::FxHashMap;

use crate::{FileId, Files, Flags, summary::ModDecl};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ModuleTree {
    mounts: Vec<Mount>,
    /// Each file's first mount as a module. Libraries come first, so a file that tests share counts as theirs.
    by_file: FxHashMap<FileId, MountId>,
    roots: FxHashMap<CrateId, MountId>,
    /// By the declaration's position in its outline. `cfg_attr` can give one several files.
    children: FxHashMap<(MountId, usize), Vec<MountId>>,
}

/// A target of a package, by their positions in the crate graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CrateId {
    pub package: usize,
    pub target: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MountId(u32);

/// A file as one module of one crate.
#[derive(Debug, PartialEq, Eq)]
pub struct Mount {
    pub file: FileId,
    /// Nothing for a file outside every package.
    pub krate: Option<CrateId>,
    /// From the crate's root, as in `io::frame`, and empty for the root itself.
    pub path: Box<str>,
    /// Its declaration. A root has none, nor has a file that no `mod` names yet.
    pub(crate) parent: Option<(MountId, usize)>,
    /// `TEST`, `CONDITIONAL` and `OPTIONAL`, from its target and the declarations above it.
    pub flags: Flags,
    /// Its modules' files lie beside it, rather than in a folder of its name.
    pub owns_folder: bool,
    /// `include!` makes it part of its parent, and no module of its own.
    pub is_included: bool,
}

/// `#[path]` can name one file from many places, and each of those many more.
const MAX_MOUNTS_OF_A_FILE: u8 = 16;

impl ModuleTree {
    /// Whether `mod` declarations lead to it from a crate's root.
    pub fn is_compiled(&self, file: FileId) -> bool {
        let above = std::iter::successors(self.mount_of(file), |&it| Some(self[it].parent?.0));
        above
            .last()
            .is_some_and(|top| self[top].krate.and_then(|it| self.roots.get(&it)) == Some(&top))
    }

    /// Every Rust file has one.
    pub fn mount_of(&self, file: FileId) -> Option<MountId> {
        self.by_file.get(&file).copied()
    }

    pub fn of_file(&self, file: FileId) -> Option<&Mount> {
        self.mount_of(file).map(|id| &self[id])
    }

    pub fn root(&self, krate: CrateId) -> Option<MountId> {
        self.roots.get(&krate).copied()
    }

    pub fn mounts(&self) -> impl Iterator<Item = (MountId, &Mount)> {
        (0..).map(MountId).zip(&self.mounts)
    }

    /// The files of the `decl`th `mod foo;` in `parent`.
    pub(crate) fn children(&self, parent: MountId, decl: usize) -> &[MountId] {
        self.children.get(&(parent, decl)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn build(graph: &CrateGraph, files: &Files) -> ModuleTree {
        let mut builder =
            Builder { files, tree: ModuleTree::default(), times_mounted: FxHashMap::default() };
        let mut targets: Vec<_> = (graph.packages.iter().enumerate())
            .flat_map(|(package, it)| {
                (0..).map(move |target| CrateId { package, target }).zip(&it.targets)
            })
            .collect();
        targets.sort_by_key(|(_, target)| target.kind);
        for (krate, target) in targets {
            if let Some(file) = builder.find(&target.root) {
                let flags = Flags::TEST.when(target.kind == TargetKind::Test);
                let root = builder.mount(
                    target.root.clone(),
                    Mount {
                        file,
                        krate: Some(krate),
                        path: "".into(),
                        parent: None,
                        flags,
                        owns_folder: false,
                        is_included: false,
                    },
                );
                builder.tree.roots.insert(krate, root);
            }
        }
        builder.adopt_strays(graph);
        builder.tree
    }
}

impl Mount {
    /// Whether one `mod` names both, as it does under two `cfg_attr`s.
    pub fn is_declared_with(&self, other: &Mount) -> bool {
        self.parent.is_some() && self.parent == other.parent
    }
}

impl MountId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<MountId> for ModuleTree {
    type Output = Mount;

    fn index(&self, id: MountId) -> &Mount {
        &self.mounts[id.index()]
    }
}

struct Builder<'a> {
    files: &'a Files,
    tree: ModuleTree,
    times_mounted: FxHashMap<FileId, u8>,
}

impl Builder<'_> {
    /// Mounts a file and all that it declares. The compiler looks for those beside the path that it
    /// was given, wherever a symbolic link leads from there.
    fn mount(&mut self, path: RelPath, top: Mount) -> MountId {
        let is_root = top.path.is_empty();
        let top = self.add(top);
        let mut queue = vec![(top, path, is_root)];
        while let Some((parent, path, owns_folder)) = queue.pop() {
            let file = &self.files[self.tree[parent].file];
            let decls = file.summary().map(|it| &it.outline.mod_decls);
            let owns_folder = owns_folder || path.file_name() == "mod.rs";
            self.tree.mounts[parent.0 as usize].owns_folder = owns_folder;
            for (position, decl) in decls.iter().flat_map(|it| it.iter()).enumerate() {
                for ((file, found_at), is_named) in self.files_of(decl, &path, owns_folder) {
                    let Mount { krate, path, flags, .. } = &self.tree[parent];
                    let parts =
                        path.split("::").chain(decl.folders.split('/')).chain([&*decl.name]);
                    let path =
                        parts.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("::").into();
                    let (krate, flags) = (*krate, *flags | decl.flags);
                    let child = self.add(Mount {
                        file,
                        krate,
                        path,
                        parent: Some((parent, position)),
                        flags,
                        owns_folder: false,
                        is_included: decl.is_include(),
                    });
                    self.tree.children.entry((parent, position)).or_default().push(child);
                    queue.push((child, found_at, is_named));
                }
            }
        }
        top
    }

    /// The files that a declaration loads, and whether `#[path]` named each.
    fn files_of(
        &self,
        decl: &ModDecl,
        from: &RelPath,
        owns_folder: bool,
    ) -> Vec<((FileId, RelPath), bool)> {
        let own_folder =
            if owns_folder { from.folder() } else { from.strip_suffix(".rs").unwrap_or(from) };
        let folders = if decl.is_include() { "" } else { &decl.folders };
        let find = |folder: &str, relative: String| {
            let path = RelPath::join(folder, &format!("{folders}{relative}"))?;
            let file = self.find(&path)?;
            self.times_mounted
                .get(&file)
                .is_none_or(|&it| it < MAX_MOUNTS_OF_A_FILE)
                .then_some((file, path))
        };
        let start = if folders.is_empty() { from.folder() } else { own_folder };
        let named: Vec<_> = decl
            .paths
            .iter()
            .filter_map(|path| Some((find(start, path.to_string())?, true)))
            .collect();
        if !named.is_empty() || decl.is_include() {
            return named;
        }
        let file = find(own_folder, format!("{}.rs", decl.name));
        let file = file.or_else(|| find(own_folder, format!("{}/mod.rs", decl.name)));
        file.map(|file| (file, false)).into_iter().collect()
    }

    /// A file that no `mod` names yet stands where its path says that it will.
    fn adopt_strays(&mut self, graph: &CrateGraph) {
        let mut strays: Vec<_> = self.files.summaries().map(|(file, _)| file).collect();
        strays.retain(|file| !self.tree.by_file.contains_key(file));
        strays.sort_by_key(|file| {
            let path = file.path();
            (
                path.matches('/').count(),
                !matches!(path.file_name(), "lib.rs" | "main.rs" | "mod.rs"),
            )
        });
        for file in strays {
            if self.tree.by_file.contains_key(&file) {
                continue;
            }
            let path = file.path();
            let package = graph.package_of(path);
            let inside =
                &path[package.map_or(0, |it| graph.packages[it].manifest.folder().len())..];
            let parts: Vec<_> = inside.strip_suffix(".rs").unwrap_or(inside).split('/').collect();
            let is_test = parts.iter().any(|it| matches!(*it, "tests" | "benches" | "examples"));
            let names =
                parts.into_iter().filter(|it| !matches!(*it, "src" | "mod" | "lib" | "main"));
            let krate = package.and_then(|package| {
                let targets = graph.packages[package].targets.iter().enumerate();
                targets.min_by_key(|(_, it)| it.kind).map(|(target, _)| CrateId { package, target })
            });
            let path = names.collect::<Vec<_>>().join("::").into();
            self.mount(
                file.path().clone(),
                Mount {
                    file,
                    krate,
                    path,
                    parent: None,
                    flags: Flags::TEST.when(is_test),
                    owns_folder: false,
                    is_included: false,
                },
            );
        }
    }

    fn add(&mut self, mount: Mount) -> MountId {
        let id = MountId(self.tree.mounts.len() as u32);
        if self.tree.of_file(mount.file).is_none_or(|first| first.is_included && !mount.is_included)
        {
            self.tree.by_file.insert(mount.file, id);
        }
        let times = self.times_mounted.entry(mount.file).or_default();
        *times = times.saturating_add(1);
        self.tree.mounts.push(mount);
        id
    }

    fn find(&self, path: &RelPath) -> Option<FileId> {
        self.files.follow(path).filter(|file| file.summary().is_some()).map(|file| file.file_id)
    }
}
