//! Every link in the manual leads to a file and a heading that exist, and every page is linked.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use keelson_records::Document;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::{files_below, project_root};

#[test]
fn every_link_has_a_target() {
    let tops = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|it| project_root().join(it));
    let mut broken = Vec::new();
    let files = files_below(&project_root().join("docs"));
    for page in files.iter().chain(&tops).filter(|it| it.extension() == Some("md".as_ref())) {
        for (target, anchor) in links(page) {
            let has_heading = |anchor| Document::parse(&read(&target)).heading(anchor).is_some();
            if !target.exists() || !anchor.as_deref().is_none_or(has_heading) {
                broken.push(format!("{}: {} {anchor:?}", page.display(), target.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let listed = links(&project_root().join("README.md"));
    let listed = BTreeSet::from_iter(listed.into_iter().map(|(target, _)| target));
    let mut pages = files_below(&project_root().join("docs"));
    pages.retain(|it| {
        !listed.contains(it) && !it.starts_with(project_root().join("docs/decisions"))
    });
    assert!(pages.is_empty(), "{pages:#?}");
}

/// Each file of this project that a page links to, with the anchor.
fn links(page: &Path) -> Vec<(PathBuf, Option<String>)> {
    let text = read(page);
    let addresses =
        Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                if !dest_url.contains("://") =>
            {
                Some(dest_url)
            }
            _ => None,
        });
    let resolve = |address: &str| {
        let (path, anchor) =
            address.split_once('#').map_or((address, None), |it| (it.0, Some(it.1)));
        let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
        (target, anchor.map(str::to_owned))
    };
    addresses.map(|address| resolve(&address)).collect()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}
