//! How well `impact` finds the uses of a workspace's public items, with rustc as the judge, and how
//! long it takes beside `cargo check`.
//!
//! The workspace is copied, and must pass `cargo check --all-targets` offline.

mod items;
mod speed;
mod truth;

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::Context;
use keelson_model::{Certainty, Location};

use self::items::{Item, Sort, Workspace};
use crate::support::{Checkout, Repo, files_below};

/// An item, by its position, and a file of another crate.
type Pairs = BTreeSet<(usize, String)>;

const SHARES: usize = 4;

pub(crate) fn run(arguments: &[String]) -> anyhow::Result<()> {
    let source = Path::new(arguments.first().context("name a workspace's folder")?);
    let repo = Repo::without_git("");
    for file in files_below(source) {
        repo.write(&file.strip_prefix(source)?.to_string_lossy(), fs::read(&file)?);
    }
    repo.write(".gitignore", "/target\n");
    repo.git("init --quiet");
    repo.commit("Start");
    let target =
        std::env::var_os("BENCH_TARGET_DIR").map_or_else(|| repo.path("target"), Into::into);
    let repo = repo
        .with_env("CARGO_TARGET_DIR", target)
        .with_env("RUSTFLAGS", "--force-warn deprecated --cap-lints warn");

    let workspace = Workspace::read(&repo)?;
    let truth::Truth { uses: truth, compiled } = truth::ask(&repo, &workspace)?;
    let found = impact(&repo, &workspace, &compiled);
    println!("{} crates, {} public items", workspace.packages.len(), workspace.items.len());
    report(&workspace, &truth, &found, arguments.iter().any(|it| it == "--list"));
    if arguments.iter().any(|it| it == "--list") {
        Ok(())
    } else {
        speed::compare(&repo, &workspace, &truth)
    }
}

#[derive(Default)]
struct Found {
    certain: Pairs,
    possible: Pairs,
    /// Those with a site that the compiler has surely seen: in a file that it read, under no `cfg`.
    compiled: Pairs,
}

/// Takes away a share of the items, in all crates at once, and asks who used them. The members go
/// separately, since nothing is said of those whose type is gone.
fn impact(repo: &Checkout, workspace: &Workspace, compiled: &BTreeSet<String>) -> Found {
    let mut found = Found::default();
    for (share, depth) in (0..SHARES).flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
        let is_taken = |it: &Item| it.principal % SHARES == share && it.depth == depth;
        workspace.edit(repo, |_, it| is_taken(it).then(|| it.removal()));
        for finding in repo.findings("impact").iter() {
            let (was, sites) = finding.locations.split_first().expect("the item comes first");
            let is_it = |it: &Item| {
                is_taken(it)
                    && it.path == *was.path
                    && it.line + 1 == was.line
                    && it.columns.start + 1 == was.column as usize
            };
            let Some(item) = workspace.items.iter().position(is_it) else { continue };
            let package = workspace.items[item].package;
            // `cargo check` does not compile doctests, so it cannot judge those.
            let is_judged = |it: &&Location| {
                workspace.package_of(&it.path) != Some(package)
                    && !workspace.is_comment(&it.path, it.line - 1)
            };
            for site in sites.iter().filter(is_judged) {
                let pair = (workspace.items[item].principal, site.path.to_string());
                found.compiled.extend(
                    (compiled.contains(&*site.path)
                        && !workspace.is_conditional(&site.path, site.line - 1))
                    .then(|| pair.clone()),
                );
                if site.certainty == Some(Certainty::Certain) {
                    &mut found.certain
                } else {
                    &mut found.possible
                }
                .insert(pair);
            }
        }
        repo.git("checkout --quiet .");
    }
    found.possible.retain(|it| !found.certain.contains(it));
    found
}

fn report(workspace: &Workspace, truth: &Pairs, found: &Found, lists: bool) {
    let used: BTreeSet<usize> = truth.iter().map(|&(item, _)| item).collect();
    let of_used = |pairs: &Pairs| {
        pairs.iter().filter(|(item, _)| used.contains(item)).cloned().collect::<Pairs>()
    };
    let (certain, possible) = (of_used(&found.certain), of_used(&found.possible));
    let share = |label: &str, among: &Pairs, hits: &Pairs| {
        let (part, whole) = (among.intersection(hits).count(), among.len());
        println!("{label}: {part} of {whole}, {:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
    };
    println!("{} items are used across crates", used.len());
    share("found as certain or possible", truth, &(&certain | &possible));
    for sort in [Sort::Free, Sort::Method, Sort::Other] {
        let of_sort =
            truth.iter().filter(|(item, _)| workspace.items[*item].sort == sort).cloned().collect();
        share(&format!("found as certain, {}", sort.label()), &of_sort, &certain);
    }
    share("certain sites that rustc confirms", &certain, truth);
    share("the same, in code that it surely compiled", &(&certain & &found.compiled), truth);
    share("the same, with unused items too", &(&found.certain & &found.compiled), truth);
    let by_name: Pairs = used
        .iter()
        .flat_map(|&item| workspace.search(item).map(move |path| (item, path)))
        .collect();
    println!(
        "wrong possible sites: {}, against {} wrong hits of a search by name",
        (&possible - truth).len(),
        (&by_name - truth).len()
    );

    let missed = &(truth - &certain) - &possible;
    let sets = [
        ("missed", missed),
        ("only possible", truth & &possible),
        ("wrongly certain", &(&found.certain & &found.compiled) - truth),
    ];
    for (label, pairs) in sets.iter().filter(|_| lists) {
        for (item, file) in pairs {
            let Item { name, path, line, .. } = &workspace.items[*item];
            println!("{label}: `{name}` of {path}:{} in {file}", line + 1);
        }
    }
}
