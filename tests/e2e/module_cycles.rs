//! No two modules of a crate depend on each other, directly or through others.
//!
//! A module counts with all that is below it, so only siblings are compared. A name that a parent
//! re-exports counts as the name of the child that defines it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use syn::{UseTree, visit::Visit};

use crate::{
    support::{files_below, project_root},
    tidy::LAYERS,
};

type Path = Vec<String>;

/// The paths that one file names, from the crate's root.
#[derive(Default)]
struct Names {
    module: Path,
    children: BTreeSet<String>,
    used: Vec<Path>,
    /// By the name that a `use` brings into the module.
    imports: BTreeMap<String, Path>,
}

#[test]
fn no_crate_has_a_cycle_of_modules() {
    let mut found = Vec::new();
    for (folder, _) in LAYERS {
        let source = project_root().join(folder).join("src");
        let files = files_below(&source)
            .into_iter()
            .filter(|it| it.extension().is_some_and(|it| it == "rs"));
        let read = |file: std::path::PathBuf| {
            let module = file.strip_prefix(&source).unwrap().with_extension("");
            (module.to_str().unwrap().to_owned(), fs::read_to_string(&file).unwrap())
        };
        found.extend(cycles(files.map(read)).into_iter().map(|it| format!("{folder}: {it}")));
    }
    assert!(found.is_empty(), "these modules are in cycles: {found:#?}");
}

#[test]
fn a_cycle_is_found_through_a_child_and_a_reexport() {
    let files = |last: &str| {
        [
            ("lib", "mod a; mod b; mod c; pub use crate::b::B;"),
            ("a", "mod inner;"),
            ("a/inner", "use crate::B;"),
            ("b", "fn f() { super::c::g() }"),
            ("c", last),
        ]
        .map(|(module, text)| (module.to_owned(), text.to_owned()))
    };
    assert_eq!(cycles(files("use crate::{a::A, c::C};")), ["a -> b", "b -> c", "c -> a"]);
    assert_eq!(cycles(files("")), [""; 0]);
}

/// Each dependency that is part of a cycle. Files come as their path in `src`, with no extension.
fn cycles(files: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let mut modules = BTreeMap::new();
    for (file, text) in
        files.into_iter().filter(|(file, _)| !file.split('/').any(|it| it == "tests"))
    {
        let is_root = matches!(&*file, "lib" | "main");
        let module: Path = file.split('/').filter(|_| !is_root).map(str::to_owned).collect();
        let mut names = Names { module: module.clone(), ..Names::default() };
        names.visit_file(&syn::parse_file(&text).unwrap());
        modules.insert(module, names);
    }

    let mut edges = BTreeSet::new();
    for (from, names) in &modules {
        for to in names.used.iter().map(|path| defining_module(path, &modules)) {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            if shared < from.len().min(to.len()) {
                edges.insert((from[..=shared].join("::"), to[..=shared].join("::")));
            }
        }
    }
    let leads_back = |(from, to): &&(String, String)| {
        let (mut reached, mut open) = (BTreeSet::new(), vec![to]);
        while let Some(module) = open.pop() {
            let next = edges.iter().filter(|(it, _)| it == module).map(|(_, next)| next);
            open.extend(next.filter(|&next| reached.insert(next)));
        }
        reached.contains(from)
    };
    edges.iter().filter(leads_back).map(|(from, to)| format!("{from} -> {to}")).collect()
}

fn defining_module(path: &Path, modules: &BTreeMap<Path, Names>) -> Path {
    let length = (0..=path.len()).rfind(|&it| modules.contains_key(&path[..it])).unwrap();
    match path.get(length).and_then(|name| modules[&path[..length]].imports.get(name)) {
        Some(source) if source != path => defining_module(source, modules),
        _ => path[..length].to_vec(),
    }
}

impl Names {
    /// Nothing for a path into another crate, or one that starts with an imported name.
    fn absolute(&self, path: &[String]) -> Option<Path> {
        let ups = path.iter().take_while(|it| *it == "super").count();
        let (start, rest) = match path.first()?.as_str() {
            "crate" => (&[][..], &path[1..]),
            "self" => (&self.module[..], &path[1..]),
            "super" => (&self.module[..self.module.len() - ups], &path[ups..]),
            first if self.children.contains(first) => (&self.module[..], path),
            _ => return None,
        };
        Some(start.iter().chain(rest).filter(|it| *it != "self").cloned().collect())
    }

    fn add_use(&mut self, mut path: Path, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(it) => {
                path.push(it.ident.to_string());
                return self.add_use(path, &it.tree);
            }
            UseTree::Group(it) => {
                return it.items.iter().for_each(|it| self.add_use(path.clone(), it));
            }
            UseTree::Name(it) => (it.ident.to_string(), it.ident.to_string()),
            UseTree::Rename(it) => (it.ident.to_string(), it.rename.to_string()),
            UseTree::Glob(_) => ("self".to_owned(), "*".to_owned()),
        };
        path.push(last);
        if let Some(path) = self.absolute(&path) {
            self.imports.insert(name, path.clone());
            self.used.push(path);
        }
    }
}

impl Visit<'_> for Names {
    /// Inline modules hold only tests.
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.children.insert(item.ident.to_string());
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Path::new(), &item.tree);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Path = path.segments.iter().map(|it| it.ident.to_string()).collect();
        self.used.extend(self.absolute(&names).filter(|_| names.len() > 1));
        syn::visit::visit_path(self, path);
    }
}
