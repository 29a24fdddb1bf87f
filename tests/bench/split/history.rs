//! Compares `split`'s parts with those that maintainers made of the same file.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use anyhow::{Context, Result, bail, ensure};
use keelson_index::{Flags, ItemKind, Summary};
use keelson_model::Edition;
use serde_json::Value;

use crate::support::Repo;

/// A named item, or a method of an inherent `impl`, as in `Page::read`.
type Label = String;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [clones, labels] = arguments else {
        bail!("name a folder of clones, and a file of splits")
    };
    let mut all = Vec::new();
    for row in fs::read_to_string(labels)?.lines().filter(|it| !it.starts_with('#')) {
        let [address, commit, old, new @ ..] = &Vec::from_iter(row.split('\t'))[..] else {
            bail!("a row has a repository, a commit, a file and its parts")
        };
        let clone = Path::new(clones).join(address.rsplit('/').next().context("an address")?);
        let text = show(&clone, &format!("{commit}^:{old}"))?;
        let mut homes = BTreeMap::<Label, Vec<usize>>::new();
        for (at, path) in new.iter().enumerate() {
            let items = items(&show(&clone, &format!("{commit}:{path}"))?)?;
            items.into_iter().for_each(|(label, _)| homes.entry(label).or_default().push(at));
        }
        let is_traced =
            |(label, _): &(Label, u32)| homes.get(label).is_some_and(|it| it.len() == 1);
        let items: Vec<_> = items(&text)?.into_iter().filter(is_traced).collect();
        let theirs: Vec<_> = items.iter().map(|(label, _)| homes[label][0]).collect();
        let run_of = |line: u32| line as usize * new.len() / text.lines().count();
        let runs: Vec<_> = items.iter().map(|&(_, line)| run_of(line)).collect();
        let shares = [planned(&text, &items), runs].map(|ours| agreement(&ours, &theirs));
        println!(
            "{:.1}% against {:.1}% for equal runs: {old}, {} items",
            shares[0],
            shares[1],
            items.len()
        );
        all.push(shares);
    }
    let mean = |at: usize| all.iter().map(|it| it[at]).sum::<f64>() / all.len() as f64;
    println!("mean of {}: {:.1}% against {:.1}%", all.len(), mean(0), mean(1));
    Ok(())
}

/// The part of each item. Where the split is refused, all stay together.
fn planned(text: &str, items: &[(Label, u32)]) -> Vec<usize> {
    let edition = if text.contains("try!(") { 2015 } else { 2018 };
    let repo = Repo::new(&format!("//- src/lib.rs crate edition:{edition}\nmod subject;\n"));
    repo.write("src/subject.rs", text);
    let run = repo.keelson("--format json split src/subject.rs");
    let reply = if run.code == Some(0) { run.json() } else { Value::Null };
    let parts = reply["parts"].as_array().map_or(&[][..], Vec::as_slice);
    let part_with = |label: &str| {
        parts
            .iter()
            .position(|it| it["items"].as_array().is_some_and(|it| it.contains(&label.into())))
    };
    let of_impl = |label: &str| part_with(&format!("impl {}", label.split_once("::")?.0));
    items
        .iter()
        .map(|(label, _)| part_with(label).or_else(|| of_impl(label)).unwrap_or(0))
        .collect()
}

/// The percentage of pairs that both put together, or both apart.
fn agreement(ours: &[usize], theirs: &[usize]) -> f64 {
    let pairs = (0..ours.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let agreed = pairs.clone().filter(|&(a, b)| (ours[a] == ours[b]) == (theirs[a] == theirs[b]));
    100.0 * agreed.count() as f64 / pairs.count() as f64
}

/// Each with its line, and without tests.
fn items(text: &str) -> Result<Vec<(Label, u32)>> {
    use ItemKind::{Alias, Const, Enum, Function, Impl, Static, Struct, Trait};
    let summary = Summary::of(text, Edition::default()).map_err(|it| anyhow::anyhow!("{it:?}"))?;
    let outline = &summary.outline;
    let is_counted = |&id: &_| {
        let is_method = |block| outline[block].kind == Impl && outline[block].parent.is_none();
        matches!(outline[id].kind, Function | Struct | Enum | Trait | Const | Static | Alias)
            && !outline[id].flags.contains(Flags::TEST)
            && outline[id].parent.is_none_or(is_method)
            && outline.implemented_trait(id).is_none()
    };
    let item = |id| (outline.qualified_name(id), summary.detail(id).name.line);
    Ok(summary.units().filter(is_counted).map(item).collect())
}

fn show(clone: &Path, object: &str) -> Result<String> {
    let output = Command::new("git").arg("-C").arg(clone).args(["show", object]).output()?;
    ensure!(output.status.success(), "{} has no `{object}`", clone.display());
    Ok(String::from_utf8(output.stdout)?)
}
