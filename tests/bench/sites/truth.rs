//! Who uses each item, according to rustc: every item is deprecated with its number for a note.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::ensure;
use keelson_index::ItemKind;
use serde_json::Value;

use super::{Pairs, items::Workspace};
use crate::support::Checkout;

pub(super) struct Truth {
    pub(super) uses: Pairs,
    /// The files that the compiler read. It cannot judge the others.
    pub(super) compiled: BTreeSet<String>,
}

pub(super) fn ask(repo: &Checkout, workspace: &Workspace) -> anyhow::Result<Truth> {
    workspace.edit(repo, |number, item| {
        let source = &workspace.files[&item.path];
        let detail = source.summary.detail(item.id);
        let mut header =
            source.text.lines().take(item.line as usize + 1).skip(detail.first_line as usize);
        let column = detail.indent as usize;
        let is_free = source.text.lines().nth(detail.first_line as usize)?.is_char_boundary(column);
        let mark =
            (detail.first_line, column..column, format!("#[deprecated(note = \"@{number}@\")] "));
        (is_free && !header.any(|it| it.contains("#[deprecated"))).then_some(mark)
    });
    let arguments = ["check", "--workspace", "--all-targets", "--message-format=json"];
    let output = repo.command(env!("CARGO")).args(arguments).output()?;
    let messages = String::from_utf8_lossy(&output.stdout);
    let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let lines: Vec<Value> = messages.collect();
    let messages: Vec<&Value> = lines.iter().map(|it| &it["message"]).collect();
    let errors = messages
        .iter()
        .filter(|it| it["level"] == "error")
        .filter_map(|it| it["rendered"].as_str());
    ensure!(
        output.status.success(),
        "{}{}",
        errors.collect::<String>(),
        String::from_utf8_lossy(&output.stderr)
    );
    repo.git("checkout --quiet .");

    let mut pairs = Pairs::new();
    for message in &messages {
        let number =
            message["message"].as_str().and_then(|it| it.split('@').nth(1)?.parse::<usize>().ok());
        let span =
            message["spans"].as_array().into_iter().flatten().find(|it| it["is_primary"] == true);
        let (Some(number), Some(span)) = (number, span) else { continue };
        let file = span["file_name"].as_str().unwrap_or_default();
        if workspace.files.contains_key(file)
            && workspace.package_of(file) != Some(workspace.items[number].package)
        {
            let used = std::iter::once(number).chain(unreported(workspace, number, file, span));
            pairs.extend(used.map(|it| (workspace.items[it].principal, file.to_owned())));
        }
    }
    Ok(Truth { uses: pairs, compiled: lines.iter().filter_map(sources).flatten().collect() })
}

/// The files that went into an artifact, from the dependency file beside it.
fn sources(artifact: &Value) -> Option<Vec<String>> {
    let output = Path::new(artifact["filenames"][0].as_str()?);
    let stem = output.file_stem()?.to_str()?.strip_prefix("lib")?;
    let rule = fs::read_to_string(output.with_file_name(format!("{stem}.d"))).ok()?;
    Some(rule.split_whitespace().map(str::to_owned).collect())
}

/// The lint is silent on two kinds of use that go with one that it reports: the enum or trait in
/// `Enum::Variant`, and the items that an `impl` of a trait defines.
fn unreported(workspace: &Workspace, number: usize, file: &str, span: &Value) -> Vec<usize> {
    let item = &workspace.items[number];
    let (outline, user) =
        (&workspace.files[&item.path].summary.outline, &workspace.files[file].summary);
    let line = span["text"][0]["text"].as_str().unwrap_or_default();
    let site = user.unit_at(span["line_start"].as_u64().unwrap_or(1) as u32 - 1);
    let block = site.filter(|&it| user.outline[it].kind == ItemKind::Impl);
    let is_implemented = |name: &str| {
        let mut members = block.into_iter().flat_map(|it| user.outline.children(Some(it)));
        members.any(|it| {
            &*user.outline[it].text == name
                && user.outline.implemented_trait(it) == Some(outline[item.id].name)
        })
    };
    let relatives = workspace.items.iter().enumerate().filter(|(_, it)| it.path == item.path);
    let used = relatives.filter(|(_, it)| {
        outline[item.id].parent == Some(it.id)
            && line.contains(&format!("{}::{}", it.name, item.name))
            || outline[it.id].parent == Some(item.id) && is_implemented(&it.name)
    });
    used.map(|(at, _)| at).collect()
}
