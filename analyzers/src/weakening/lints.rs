//! Lints that a change allows, or stops denying. An attribute that only moves is neither.

use keelson_index::syntax::{Source, T};
use keelson_model::{Edition, list};
use rustc_hash::FxHashMap;

use super::{
    assertions::{group_at, split, words},
    change::{ChangedFile, Kind, Weakening},
};

/// One lint's name in one attribute, comment or line of a manifest.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Setting {
    is_allowed: bool,
    lint: String,
    /// It covers a whole module or crate.
    is_wide: bool,
}

struct Placed<'a> {
    setting: Setting,
    file: &'a ChangedFile,
    line: u32,
    /// The words that follow it, by which it is known again.
    context: String,
}

pub(super) fn find(files: &[ChangedFile]) -> Vec<Weakening> {
    let [mut before, mut after] = [false, true]
        .map(|is_after| Vec::from_iter(files.iter().flat_map(|it| read(it, is_after))));
    type Key = for<'k> fn(&'k Placed<'k>) -> (&'k str, &'k str);
    let keys: [Key; 4] = [
        |it| (&it.file.path, &it.context),
        |it| ("", &it.context),
        |it| (&it.file.path, ""),
        |_| ("", ""),
    ];
    for key in keys {
        let owned =
            |it: &Placed<'_>| (it.setting.clone(), <[_; 2]>::from(key(it)).map(str::to_owned));
        let [mut old, mut new] = [&before, &after].map(|all| {
            let mut counts = FxHashMap::<_, usize>::default();
            all.iter().for_each(|it| *counts.entry(owned(it)).or_default() += 1);
            counts
        });
        for (all, others) in [(&mut before, &mut new), (&mut after, &mut old)] {
            all.retain(|it| {
                others
                    .get_mut(&owned(it))
                    .filter(|count| **count > 0)
                    .map(|count| *count -= 1)
                    .is_none()
            });
        }
    }
    after.retain(|it| it.setting.is_allowed);
    before.retain(|it| !it.setting.is_allowed && it.setting.is_wide && it.file.after.is_some());
    before.retain(|it| after.iter().all(|allowed| allowed.setting.lint != it.setting.lint));

    let describe = |same: &[Placed<'_>]| {
        let Placed { setting, file, line, .. } = &same[0];
        let (lints, reach) = (
            list(same.iter().map(|it| &it.setting.lint)),
            if setting.is_wide { ", for all the code here" } else { "" },
        );
        let (line, text) = match setting.is_allowed {
            true => (*line, format!("allows {lints}{reach}")),
            false => (file.follow(*line), format!("no longer denies {lints}")),
        };
        Weakening { kind: Kind::AllowedLint, path: file.path.clone(), line, text }
    };
    let is_together =
        |a: &Placed<'_>, b: &Placed<'_>| (&a.file.path, a.line) == (&b.file.path, b.line);
    after.chunk_by(is_together).chain(before.chunk_by(is_together)).map(describe).collect()
}

fn read(file: &ChangedFile, is_after: bool) -> Vec<Placed<'_>> {
    match file.path.file_name() {
        "Cargo.toml" => in_manifest(file, file.text(is_after)),
        name if name.ends_with(".rs") => in_rust(file, file.text(is_after)),
        _ => Vec::new(),
    }
}

fn in_rust<'a>(file: &'a ChangedFile, text: &str) -> Vec<Placed<'a>> {
    let Ok(source) = Source::lex(text, Edition::E2021) else { return Vec::new() };
    let (tokens, mut found) = (&source.tokens, Vec::new());
    for at in (0..tokens.len()).filter(|&at| tokens[at].kind == T![#]) {
        let is_wide = tokens.get(at + 1).is_some_and(|it| it.kind == T![!]);
        let open = at + 1 + usize::from(is_wide);
        let Some(attribute) =
            tokens.get(open).filter(|it| it.kind == T!['[']).map(|_| group_at(tokens, open))
        else {
            continue;
        };
        let rest = tokens.get(open + attribute.len() + 2..).unwrap_or_default();
        let context =
            if is_wide { String::new() } else { words(&source, &rest[..rest.len().min(8)]) };
        // Also inside `cfg_attr`.
        for (at, pair) in
            attribute.windows(2).enumerate().filter(|(_, pair)| pair[1].kind == T!['('])
        {
            let is_allowed = match source.text(&pair[0]) {
                _ if at > 0 && source.text(&attribute[0]) != "cfg_attr" => continue,
                "allow" | "expect" => true,
                "deny" | "forbid" => false,
                _ => continue,
            };
            let lints = split(group_at(attribute, at + 1), &[T![,]])
                .into_iter()
                .map(|it| words(&source, it));
            found.extend(lints.filter(|it| !it.is_empty() && !it.contains('=')).map(|lint| {
                Placed {
                    setting: Setting { is_allowed, lint, is_wide },
                    file,
                    line: pair[0].line + 1,
                    context: context.clone(),
                }
            }));
        }
    }
    for comment in &source.comments {
        let waiver = comment.text.trim_start_matches(['/', ' ']).strip_prefix("keelson: allow(");
        let Some((rule, _)) = waiver.and_then(|it| it.split_once(')')) else { continue };
        let (setting, line) = (
            Setting { is_allowed: true, lint: rule.to_owned(), is_wide: false },
            text[..comment.start as usize].matches('\n').count() as u32 + 1,
        );
        found.push(Placed { setting, file, line, context: comment.text.to_owned() });
    }
    found
}

/// The entries of `[lints]` and `[workspace.lints]`.
fn in_manifest<'a>(file: &'a ChangedFile, text: &str) -> Vec<Placed<'a>> {
    let (mut found, mut table) = (Vec::new(), "");
    for (line, entry) in (1..).zip(text.lines().map(str::trim)) {
        if entry.starts_with('[') {
            table = entry;
        }
        let Some((name, value)) = entry.split_once('=').filter(|_| !entry.starts_with('#')) else {
            continue;
        };
        let level = |wanted: &str| {
            value.split('#').next().is_some_and(|it| it.split(['"', '\'']).any(|it| it == wanted))
        };
        if (table.contains("lints") || name.starts_with("lints."))
            && ["allow", "deny", "forbid"].into_iter().any(level)
        {
            let setting =
                Setting { is_allowed: level("allow"), lint: name.trim().to_owned(), is_wide: true };
            found.push(Placed { setting, file, line, context: String::new() });
        }
    }
    found
}
