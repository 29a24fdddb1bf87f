//! Generates the table of keys in `docs/reference/configuration.md`, and holds it to what is parsed.

use std::fs;

use expect_test::expect_file;
use keelson_model::Config;

use crate::support::project_root;

const HEADING: &str = "| Key | Default | Sets |\n|---|---|---|\n";

#[test]
fn the_reference_is_current() {
    let path = project_root().join("docs/reference/configuration.md");
    let page = fs::read_to_string(&path).unwrap();
    let (before, table) = page.split_once(HEADING).unwrap();
    let (_, after) = table.split_once("\n\n").unwrap();
    let rows = Config::KEYS.iter().map(|key| {
        let default = key.default.map_or("Unset".to_owned(), |it| format!("`{it}`"));
        format!("| `{}` | {default} | {} |\n", key.name, key.meaning)
    });
    let rows: Vec<_> = rows.collect();
    expect_file![path].assert_eq(&format!("{before}{HEADING}{}\n{after}", rows.concat()));
}

#[test]
fn it_lists_every_key_with_its_real_default() {
    let listed: Vec<_> = Config::KEYS.iter().map(|it| it.name).collect();
    assert_eq!(keys_below(""), listed, "update crates/model/src/config/keys.rs");
    for key in Config::KEYS {
        let text = key.default.map(|it| format!("{} = {it}", key.name)).unwrap_or_default();
        let parsed = Config::parse(&text).unwrap();
        assert_eq!(format!("{parsed:?}"), format!("{:?}", Config::default()), "{text}");
    }
}

/// Serde answers an unknown key by quoting it, and then each one that it knows.
fn keys_below(prefix: &str) -> Vec<String> {
    let error = toml::from_str::<Config>(&format!("{prefix}no-such-key = 0")).unwrap_err();
    if !error.message().starts_with("unknown field") {
        return vec![prefix.trim_end_matches('.').to_owned()];
    }
    let known = error.message().split('`').skip(3).step_by(2);
    known.flat_map(|name| keys_below(&format!("{prefix}{name}."))).collect()
}
