//! Several files in one string, each under a `//- path` header.
//!
//! Words after the path of a crate's root file write its manifest, and list it in a workspace:
//!
//! - `crate` or `crate:NAME`: a package, by default named after its folder;
//! - `deps:a,b`: packages of the same fixture or in sibling folders, or `keelson-macros`;
//! - `edition:2015`: by default 2024.
//!
//! In a manifest written by hand, `$MACROS` stands for the folder of `keelson-macros`.

use std::fmt::Write;

use super::project_root;

const WORKSPACE: &str = "[workspace]\nresolver = \"3\"\nmembers = [\n";

struct Package<'a> {
    name: &'a str,
    folder: &'a str,
    edition: &'a str,
    dependencies: Vec<&'a str>,
}

/// Each path with its text. `root_manifest` is the one that is there already.
pub(super) fn files(fixture: &str, root_manifest: Option<String>) -> Vec<(String, String)> {
    let fixture = dedent(fixture);
    let macros = project_root().join("macros").display().to_string();
    let mut written: Vec<(String, String)> = Vec::new();
    let mut packages = Vec::new();
    for line in fixture.split_inclusive('\n') {
        if let Some(header) = line.strip_prefix("//- ") {
            let words: Vec<_> = header.split_whitespace().collect();
            written.push((words[0].to_owned(), String::new()));
            packages.extend(Package::parse(words[0], &words[1..]));
        } else {
            let (_, text) = written.last_mut().expect("a fixture starts with `//- path`");
            text.push_str(&line.replace("$MACROS", &macros));
        }
    }
    // Later files win, so a manifest written by hand replaces a generated one.
    let mut files = manifests(&packages, root_manifest, &macros);
    files.extend(written);
    files
}

/// Removes the indentation that all lines share, and the blank lines around them.
pub(crate) fn dedent(text: &str) -> String {
    let lines = || text.trim_end().lines().skip_while(|line| line.trim().is_empty());
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let shared = lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    lines().flat_map(|line| [line.get(shared..).unwrap_or_default(), "\n"]).collect()
}

fn manifests(
    packages: &[Package<'_>],
    root: Option<String>,
    macros: &str,
) -> Vec<(String, String)> {
    let mut files = Vec::new();
    if packages.is_empty() {
        return files;
    }
    let mut root = root.unwrap_or_else(|| {
        files.push((".gitignore".to_owned(), "/target\nCargo.lock\n".to_owned()));
        format!("{WORKSPACE}]\n")
    });
    for package in packages {
        let manifest = package.manifest(packages, macros);
        if package.folder.is_empty() {
            root.truncate(root.find("\n[package]").unwrap_or(root.len()));
            write!(root, "\n{manifest}").unwrap();
            continue;
        }
        let member = format!("    \"{}\",\n", package.folder);
        if root.starts_with(WORKSPACE) && !root.contains(&member) {
            root.insert_str(WORKSPACE.len(), &member);
        }
        files.push((format!("{}/Cargo.toml", package.folder), manifest));
    }
    files.push(("Cargo.toml".to_owned(), root));
    files
}

impl<'a> Package<'a> {
    fn parse(path: &'a str, words: &[&'a str]) -> Option<Package<'a>> {
        words.first()?;
        let (folder, _) = path.rsplit_once("src/").expect("a crate's root file is in `src`");
        let folder = folder.trim_end_matches('/');
        let name = folder.rsplit('/').next().filter(|it| !it.is_empty()).unwrap_or("fixture");
        let mut package = Package { name, folder, edition: "2024", dependencies: Vec::new() };
        for word in words {
            match word.split_once(':') {
                None if *word == "crate" => {}
                Some(("crate", name)) => package.name = name,
                Some(("deps", names)) => package.dependencies.extend(names.split(',')),
                Some(("edition", edition)) => package.edition = edition,
                _ => panic!("unknown word `{word}` in the header of {path}"),
            }
        }
        Some(package)
    }

    fn manifest(&self, packages: &[Package<'_>], macros: &str) -> String {
        let Package { name, edition, .. } = self;
        let mut text = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n\n\
             [dependencies]\n"
        );
        let to_root = "../".repeat(self.folder.split_terminator('/').count());
        for &name in &self.dependencies {
            let path = match packages.iter().find(|it| it.name == name) {
                Some(package) => format!("{to_root}{}", package.folder),
                None if name == "keelson-macros" => macros.to_owned(),
                None => format!("../{name}"),
            };
            writeln!(text, "{name} = {{ path = '{path}' }}").unwrap();
        }
        text
    }
}
