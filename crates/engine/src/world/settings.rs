//! A worktree's configuration, as its saved `keelson.toml` gives it.

use keelson_model::{Config, ConfigError};
use keelson_records::normalize;
use keelson_workspace::{Exclusions, Listing};

use crate::store::{Read, text_of};

pub(crate) struct Settings {
    pub(crate) config: Config,
    /// The file has a mistake, and the defaults stand in for it.
    pub(crate) error: Option<ConfigError>,
    pub(crate) exclusions: Exclusions,
    /// Equal where two worktrees leave out the same files, and so can share a commit's tree.
    pub(crate) exclusions_key: u64,
    text: Option<String>,
}

impl Settings {
    pub(super) fn new(text: Option<String>) -> Settings {
        let parsed = text.as_deref().map(|text| Config::parse(&normalize(text)));
        let (config, error) = match parsed {
            Some(Ok(config)) => (config, None),
            other => (Config::default(), other.and_then(Result::err)),
        };
        let exclusions_key = xxhash_rust::xxh3::xxh3_64(config.exclude.join("\n").as_bytes());
        Settings {
            exclusions: Exclusions::new(&config.exclude),
            exclusions_key,
            config,
            error,
            text,
        }
    }

    /// The line that sets `base`, for a fault that only git can reveal.
    pub(super) fn line_of_base(&self) -> u32 {
        let sets_base = |line: &str| line.split('=').next().is_some_and(|key| key.trim() == "base");
        self.text.as_deref().and_then(|text| text.lines().position(sets_base)).unwrap_or(0) as u32
    }

    pub(super) fn reload(&mut self, listing: &Listing, read: Read<'_>) {
        let file = listing.0.iter().find(|(path, _)| path.as_str() == Config::FILE_NAME);
        match file.map(|(path, id)| text_of(read(path, *id))).transpose() {
            Ok(text) if text.is_some() && text == self.text => {}
            Ok(text) => *self = Settings::new(text),
            Err(skip) => {
                let error = Some(ConfigError { line: 0, message: skip.to_string() });
                *self = Settings { error, ..Settings::new(None) };
            }
        }
    }
}
