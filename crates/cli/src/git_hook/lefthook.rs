//! Adds the call to lefthook's configuration, and leaves every other line as it is.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use keelson_records::{split_byte_order_mark, usual_line_end};
use yaml_rust2::YamlLoader;

use super::CALL;

pub(super) fn configuration(root: &Path) -> Option<PathBuf> {
    let stems = ["lefthook", ".lefthook", ".config/lefthook"];
    let names = stems
        .iter()
        .flat_map(|stem| ["yml", "yaml", "toml", "json"].map(|it| format!("{stem}.{it}")));
    names.map(|name| root.join(name)).find(|it| it.is_file())
}

pub(super) fn with_call(path: &Path, text: &str) -> Result<String> {
    let (mark, text) = split_byte_order_mark(text);
    let edited = with_entry(text);
    let runs_it = YamlLoader::load_from_str(&edited).is_ok_and(|documents| {
        documents
            .first()
            .is_some_and(|it| it["pre-commit"]["commands"]["keelson"]["run"].as_str() == Some(CALL))
    });
    ensure!(
        runs_it && path.extension().is_some_and(|it| it == "yml" || it == "yaml"),
        "Keelson edits only plain YAML. Add a `pre-commit` command that runs this line:\n{CALL}"
    );
    Ok(format!("{mark}{edited}"))
}

fn with_entry(text: &str) -> String {
    let (end, mut lines) =
        (usual_line_end(text), Vec::from_iter(text.split_inclusive('\n').map(str::to_owned)));
    let code = |line: &str| line.split('#').next().unwrap_or_default().trim_end().to_owned();
    let indent = |line: &String| line.len() - line.trim_start().len();
    if let Some(last) = lines.last_mut().filter(|it| !it.ends_with('\n')) {
        last.push_str(end);
    }
    // Each key is found among the lines below the one before it, or else added first among them.
    let (mut start, mut outer) = (0, None);
    for key in ["pre-commit:", "commands:", &format!("keelson: {{ run: '{CALL}' }}")] {
        let filled = (start..lines.len()).filter(|&at| !code(&lines[at]).is_empty());
        let below = Vec::from_iter(filled.take_while(|&at| Some(indent(&lines[at])) > outer));
        let depth = below.first().map_or(outer.map_or(0, |it| it + 2), |&at| indent(&lines[at]));
        let wanted = " ".repeat(depth) + key;
        let at = below.into_iter().find(|&at| code(&lines[at]) == wanted).unwrap_or_else(|| {
            let at = if outer.is_none() { lines.len() } else { start };
            lines.insert(at, wanted.clone() + end);
            at
        });
        (start, outer) = (at + 1, Some(depth));
    }
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_joins_whatever_is_there() {
        let added =
            |text| with_call(Path::new("lefthook.yml"), text).map(|it| it.replace(CALL, "…")).ok();
        let cases = [
            ("# Hooks", "# Hooks\npre-commit:\n  commands:\n    keelson: { run: '…' }\n"),
            (
                "pre-commit:\r\n    jobs:\r\n    - run: a\r\n",
                "pre-commit:\r\n    commands:\r\n      keelson: { run: '…' }\r\n    jobs:\r\n    - run: a\r\n",
            ),
            (
                "pre-push:\n commands:\n  a: {}\npre-commit: # Ours\n commands:\n  b: {}\n",
                "pre-push:\n commands:\n  a: {}\npre-commit: # Ours\n commands:\n  keelson: { run: '…' }\n  b: {}\n",
            ),
        ];
        for (before, after) in cases {
            assert_eq!(added(before).as_deref(), Some(after));
        }
        assert_eq!(added("pre-commit: { parallel: true }\n"), None);
    }
}
