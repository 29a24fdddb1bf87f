//! Which files Keelson reads, and which of them it leaves out.

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};
use keelson_model::{ContentId, CrateGraph, GitState, RelPath};
use keelson_records::POINTER_FILES;

/// What one tree holds. Both lists are sorted by path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Listing {
    /// Those that [`is_listed`] accepts.
    pub files: Vec<(RelPath, ContentId)>,
    /// The symbolic links that may lead to Rust code, each with its target.
    pub links: Vec<(RelPath, Box<str>)>,
    /// The folders, each with a closing `/`, of the submodules whose files are among those.
    pub submodules: Vec<RelPath>,
    /// How many objects and submodules git lacks, which a fetch may yet bring.
    pub missing: usize,
    pub git: GitState,
}

/// Other people's code unless it is a member of a workspace, build output, and whatever
/// `exclude` adds or takes back.
#[derive(Debug, Clone)]
pub struct Exclusions {
    configured: Gitignore,
}

/// Whether `path` is a kind of file that a [`Listing`] holds.
pub fn is_listed(path: &str) -> bool {
    are_listed_bytes(path.as_bytes())
}

/// Most paths are ruled out by a few bytes, since each read of git's index asks about them all.
pub(crate) fn are_listed_bytes(path: &[u8]) -> bool {
    const DOCUMENTS: [&str; 5] = [".md", ".markdown", ".rst", ".adoc", ".asciidoc"];
    let extension = &path[path.iter().rposition(|&it| it == b'.').unwrap_or(0)..];
    let has_extension = |it: &str| extension.eq_ignore_ascii_case(it.as_bytes());
    let has_name = |it: &str| {
        path.last() == it.as_bytes().last()
            && matches!(path.strip_suffix(it.as_bytes()), Some([] | [.., b'/']))
    };
    let is_hidden = || path.rsplit(|&it| it == b'/').next().is_some_and(|it| it.starts_with(b"."));
    matches!(extension, b".rs")
        || DOCUMENTS.into_iter().any(has_extension)
        || ["Cargo.toml", "CODEOWNERS"].into_iter().chain(POINTER_FILES).any(has_name)
        || matches!(path.first_chunk(), Some(b".keelson/")) && !is_hidden()
}

/// Whether a symbolic link at `path` may stand for a Rust file, or for a folder of them.
pub(crate) fn may_link_to_rust(path: &str) -> bool {
    path.ends_with(".rs") || path.rsplit('/').next().is_some_and(|name| !name.contains('.'))
}

impl Listing {
    pub fn get(&self, path: &str) -> Option<ContentId> {
        let found = self.files.binary_search_by(|(listed, _)| listed.as_str().cmp(path));
        found.ok().map(|at| self.files[at].1)
    }

    pub fn is_in_submodule(&self, path: &str) -> bool {
        self.submodules.iter().any(|folder| path.starts_with(folder.as_str()))
    }

    pub(crate) fn add_submodule(&mut self, folder: RelPath, inner: Listing) {
        self.submodules.push(folder);
        self.files.extend(inner.files);
        self.links.extend(inner.links);
        self.files.sort();
        self.links.sort();
    }
}

impl Exclusions {
    /// `patterns` are lines of a `.gitignore`. As in git, a malformed one matches nothing.
    pub fn new(patterns: &[String]) -> Exclusions {
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns {
            _ = builder.add_line(None, pattern);
        }
        Exclusions { configured: builder.build().unwrap_or_else(|_| Gitignore::empty()) }
    }

    pub fn apply(&self, listing: &Listing, graph: &CrateGraph) -> Listing {
        let is_inside = |path: &str| listing.is_in_submodule(path);
        let is_kept = |path: &RelPath| {
            !self.excludes(path, graph)
                && (!is_inside(path) || member_among(is_inside, path, graph).is_some())
        };
        let mut kept = listing.clone();
        kept.files.retain(|(path, _)| is_kept(path));
        kept.links.retain(|(path, _)| is_kept(path));
        kept
    }

    pub fn excludes(&self, path: &str, graph: &CrateGraph) -> bool {
        match self.configured.matched_path_or_any_parents(path, false) {
            Match::Ignore(_) => true,
            Match::Whitelist(_) => false,
            Match::None if !is_foreign(path) => false,
            Match::None => member_among(is_foreign, path, graph).is_none_or(is_foreign),
        }
    }
}

/// `path` from the folder of its package, if that `is_apart` and yet is a member of a workspace,
/// or depends on a crate, that is not.
fn member_among<'a>(
    is_apart: impl Fn(&str) -> bool,
    path: &'a str,
    graph: &CrateGraph,
) -> Option<&'a str> {
    let package = &graph.packages[graph.package_of(path)?];
    let uses_our_code =
        || package.dependencies.iter().any(|it| !is_apart(&graph.packages[it.package].manifest));
    let is_member = is_apart(&package.manifest)
        && (package.is_confirmed && !is_apart(&package.workspace) || uses_our_code());
    is_member.then(|| &path[package.manifest.folder().len()..])
}

/// Below `src`, a folder named `vendor` is a module like any other.
fn is_foreign(path: &str) -> bool {
    const VENDORED: [&str; 5] =
        ["vendor", "vendored", "third_party", "third-party", "node_modules"];
    let mut folders = path.split('/').take_while(|folder| *folder != "src").peekable();
    while let Some(folder) = folders.next() {
        let is_output = folder == "target" && matches!(folders.peek(), Some(&"debug" | &"release"));
        if is_output || VENDORED.contains(&folder) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_listed_by_its_whole_name_or_its_extension() {
        let listed =
            ["a.rs", "a/B.MD", ".md", "Cargo.toml", "a/CODEOWNERS", "a/.adr-dir", ".keelson/a"];
        let others =
            ["", "md", "a.RS", "a.md/b", "MyCargo.toml", "a.toml", ".keelson/a/.b", "a/.keelson/b"];
        assert_eq!(listed.map(is_listed), [true; 7]);
        assert_eq!(others.map(is_listed), [false; 8]);
    }
}
