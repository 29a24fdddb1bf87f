//! Gathers what a split depends on: the file's place in its crate, its children and its past.

use std::collections::BTreeSet;

use keelson_index::{Anatomy, FileId, ItemKind, Mount, Role, Summary};
use keelson_model::{
    ContentId, Error, ErrorCode, Package, RelPath, TargetKind, request::SplitSubject,
};

use super::{neighbours, scope};
use crate::Context;

/// Earlier versions are parsed for the request, so both their number and their size are bounded.
const MAX_VERSIONS: usize = 50;
const MAX_VERSION_BYTES: usize = 4 << 20;
/// A commit that changes more items than this says little of any two.
const MAX_ITEMS_IN_A_COMMIT: usize = 15;

/// With the package that compiles the file. `read` gives any version of a file.
pub fn subject(
    cx: &Context<'_>,
    path: &RelPath,
    text: String,
    read: impl Fn(&RelPath, ContentId) -> Option<String>,
) -> Result<(SplitSubject, Option<Package>), Error> {
    let (files, modules, graph) = (cx.view.files(), cx.view.tree.modules(), cx.view.tree.graph());
    let found = files.find(path).and_then(|id| Some((files[id].summary()?, modules.of_file(id)?)));
    let (summary, mount) = found.ok_or_else(|| {
        Error::failed(format!(
            "`{path}` is not a Rust file that Keelson reads: check the path, and that neither \
             .gitignore nor `exclude` in keelson.toml lists it"
        ))
    })?;
    if summary.is_generated {
        let advice =
            "it is generated, so the split would be overwritten; change its generator instead";
        return Err(Error::new(ErrorCode::CannotSplit, format!("cannot split `{path}`: {advice}")));
    }
    let package = mount.krate.map(|it| &graph.packages[it.package]);
    let kind = package.zip(mount.krate).map(|(package, it)| package.targets[it.target].kind);
    // Cargo would take a file beside these roots for another target.
    let needs_paths = mount.path.is_empty()
        && !matches!(path.file_name(), "lib.rs" | "main.rs" | "mod.rs")
        && kind != Some(TargetKind::Lib);
    let folder = match mount.owns_folder && !needs_paths {
        true => path.folder().to_owned(),
        false => format!("{}/", path.strip_suffix(".rs").unwrap_or(path)),
    };
    let stem = |path: &str| Some(path.split(['/', '.']).next()?.to_owned());
    let mut subject = SplitSubject {
        path: path.clone(),
        text,
        edition: package.map(|it| it.edition).unwrap_or_default(),
        module: mount.path.split("::").filter(|it| !it.is_empty()).map(str::to_owned).collect(),
        taken: files.below(&folder).filter_map(|(_, it)| stem(&it.path[folder.len()..])).collect(),
        max_lines: cx.view.config.megafiles.max_lines as usize,
        folder,
        needs_paths,
        ..SplitSubject::default()
    };
    let text_of = |id: FileId| read(&files[id].path, files[id].id).unwrap_or_default();
    if let Some(claim) = neighbours::claim_on(cx, path, mount, text_of) {
        return Err(Error::new(
            ErrorCode::CannotSplit,
            format!(
                "cannot split `{path}`: {claim}, and would break. Change that first, or split \
                 the file by hand"
            ),
        ));
    }
    subject.macros = neighbours::macros(cx, &subject, mount, text_of);
    neighbours::add_declarations(cx, &mut subject);
    for (_, other) in modules.mounts().filter(|(_, it)| it.krate == mount.krate) {
        if is_below(other, mount) {
            add_descendant(&mut subject, &text_of(other.file));
        } else if is_below(mount, other) {
            subject.lends_macros |= text_of(other.file).contains("macro_use");
        }
    }
    let history = cx.history();
    let versions = history.versions(path).iter().map_while(|&id| read(path, id));
    subject.commits = changes(&subject, versions);
    Ok((subject, package.cloned()))
}

fn is_below(inner: &Mount, outer: &Mount) -> bool {
    let rest = inner.path.strip_prefix(&*outer.path).unwrap_or_default();
    rest.starts_with("::") || outer.path.is_empty() && !rest.is_empty()
}

fn add_descendant(subject: &mut SplitSubject, text: &str) {
    let Ok(anatomy) = Anatomy::of(&keelson_records::normalize(text), subject.edition) else {
        return;
    };
    let mentions: Vec<_> = anatomy.pieces.into_iter().flat_map(|it| it.mentions).collect();
    let has_glob = mentions.iter().any(|it| it.name == "*" && scope::leads_here(it, subject));
    for mention in mentions {
        if scope::leads_here(&mention, subject) || has_glob && mention.role == Role::Bare {
            subject.reached.insert(mention.name.clone());
        }
        subject.mentioned.insert(mention.name);
    }
}

/// The items in which each version differs from the one before it.
fn changes(subject: &SplitSubject, earlier: impl Iterator<Item = String>) -> Vec<Vec<String>> {
    let items = |text: &str| {
        let summary = Summary::of(text, subject.edition).ok()?;
        let is_named =
            |&id: &_| !matches!(summary.outline[id].kind, ItemKind::Use | ItemKind::Impl);
        let item = |id| (summary.outline.qualified_name(id), summary.detail(id).digest);
        Some(summary.units().filter(is_named).map(item).collect::<BTreeSet<_>>())
    };
    let count = MAX_VERSIONS.min(MAX_VERSION_BYTES / subject.text.len().max(1));
    let earlier = earlier.take(count).filter_map(|text| items(&text));
    let versions: Vec<_> = items(&subject.text).into_iter().chain(earlier).collect();
    let changed = versions.windows(2).map(|it| it[0].difference(&it[1]).map(|it| it.0.clone()));
    let commits = changed.map(Vec::from_iter);
    commits.filter(|items| (2..=MAX_ITEMS_IN_A_COMMIT).contains(&items.len())).collect()
}
