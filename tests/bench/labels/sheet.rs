//! One file of labels, and the code that it is about.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use keelson_model::request::{Pair, Pairs};
use serde_json::json;

use crate::support::{Checkout, Client, Repo};

pub(crate) struct Sheet {
    commit: String,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    pub(crate) label: String,
    /// Each is `PATH:LINE`.
    pub(crate) places: Vec<String>,
}

impl Sheet {
    pub(crate) fn read(path: &Path) -> Result<Sheet> {
        let text = fs::read_to_string(path)?;
        let (heading, rows) = text.split_once('\n').context("the labels are empty")?;
        let (_, commit) = heading.rsplit_once(' ').context("the first line names no commit")?;
        let rows = rows.lines().map(|row| {
            let (label, places) = row.split_once('\t').context("a row has no places")?;
            Ok(Row { label: label.into(), places: places.split('\t').map(Into::into).collect() })
        });
        Ok(Sheet { commit: commit.into(), rows: rows.collect::<Result<_>>()? })
    }

    /// Lends `measure` a clone of `source` at the labelled commit.
    pub(crate) fn with_clone(&self, source: &Path, measure: impl FnOnce(&Checkout)) -> Result<()> {
        let sandbox = Repo::without_git("//- notes.md\n");
        let clone = sandbox.beside("clone");
        let from = fs::canonicalize(source).with_context(|| source.display().to_string())?;
        let (from, to) = (from.display(), clone.root().display());
        sandbox.git(&format!("clone --quiet --shared --no-checkout '{from}' '{to}'"));
        clone.git("remote remove origin");
        clone.git("sparse-checkout set --no-cone *.rs *.toml .gitignore");
        clone.git(&format!("checkout --quiet -B main {}", self.commit));
        measure(&clone);
        Ok(())
    }
}

pub(crate) fn path_and_line(place: &str) -> (&str, usize) {
    let (path, line) = place.rsplit_once(':').expect("a place is `PATH:LINE`");
    (path, line.parse().expect("a line is a number"))
}

/// As `keelson compare`. Nothing where a place holds no item that is compared.
pub(crate) fn compare(editor: &mut Client, first: &str, second: Option<&str>) -> Vec<Pair> {
    let parameters = json!({ "first": first, "second": second, "limit": 60 });
    let id = editor.send("keelson/compare", parameters);
    let pairs = |reply| serde_json::from_value::<Pairs>(reply).expect("the reply has pairs").pairs;
    editor.reply(id).map(pairs).unwrap_or_default()
}
