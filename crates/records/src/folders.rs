//! Where decisions live, and which files there are decisions. Paths are relative, with `/`.

use crate::{
    document::{front_matter::FrontMatter, stands_for_its_folder},
    toml::Table,
};

/// The files that can name further decision folders, relative to their own folder.
pub const POINTER_FILES: [&str; 3] = ["keelson.toml", ".adr-dir", ".log4brains.yml"];

/// Best first: a new decision goes into the first that is in use.
const CONVENTIONAL: &[&str] = &[
    "docs/decisions",
    "doc/decisions",
    "docs/adr",
    "docs/adrs",
    "doc/adr",
    "docs/architecture/decisions",
    "docs/architecture-decisions",
    "docs/website/adr",
    "docs/rfcs",
    "docs/references/rfc",
    "docs/references/architecture",
    "design/src/rfcs",
    "architecture-decision-records",
    "docs/architecture",
    "adr",
    "rfcs",
    RFC_TEXT,
];

/// Too common a name to trust alone: only its numbered files count.
const RFC_TEXT: &str = "text";

/// The conventional folders, and those that pointer files name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Folders {
    /// Each with its home: the folder of the pointer file that names it.
    named: Vec<(String, String)>,
}

/// A decision's place in the repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement<'a> {
    pub id: &'a str,
    /// The decision folder.
    pub folder: &'a str,
    /// The folder whose crates can link to it: empty for the root, else with a closing `/`.
    pub home: &'a str,
    pub markup: Markup,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    Markdown,
    Other(&'static str),
}

impl Folders {
    /// Where a repository with no decisions gets its first.
    pub const DEFAULT: &str = CONVENTIONAL[0];

    /// Adds the folders that one of the [`POINTER_FILES`] names.
    pub fn read_pointer(&mut self, path: &str, text: &str) {
        let (home, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let text = crate::normalize(text);
        let folders = match name {
            "keelson.toml" => configured(&text),
            ".adr-dir" => vec![text.trim().to_owned()],
            _ => log4brains(&text),
        };
        for folder in folders.iter().filter(|folder| !folder.starts_with('/')) {
            let parts: Vec<_> = folder.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
            if !parts.is_empty() && !parts.contains(&"..") {
                self.named.push((home.to_owned(), format!("{home}{}", parts.join("/"))));
            }
        }
    }

    /// The folders that may hold decisions for code at or below `home`, best first.
    pub fn of_home<'a>(&'a self, home: &'a str) -> impl Iterator<Item = String> + 'a {
        let named = self.named_in(home).map(str::to_owned);
        named.chain(CONVENTIONAL.iter().map(move |folder| format!("{home}{folder}")))
    }

    /// The folders that the pointer files in `home` name.
    pub fn named_in<'a>(&'a self, home: &'a str) -> impl Iterator<Item = &'a str> + 'a {
        self.named.iter().filter(move |(it, _)| it == home).map(|(_, folder)| folder.as_str())
    }

    /// Orders one home's folders as [`Folders::of_home`] does. `folder` is relative to the home.
    pub fn rank(folder: &str) -> Option<usize> {
        CONVENTIONAL.iter().position(|it| *it == folder)
    }

    /// Where `path` stands, if it is a decision.
    pub fn place<'a>(&self, path: &'a str) -> Option<Placement<'a>> {
        let (stem_path, extension) = path.rsplit_once('.')?;
        let markup = match &*extension.to_ascii_lowercase() {
            "md" | "markdown" => Markup::Markdown,
            "rst" => Markup::Other("reStructuredText"),
            "adoc" | "asciidoc" => Markup::Other("AsciiDoc"),
            _ => return None,
        };
        let (home, folder) = self.folder_of(path)?;
        let id = id_of(&stem_path[folder.len() + 1..])?;
        let is_chance = &folder[home.len()..] == RFC_TEXT
            && number_of(id).is_none()
            && !self.named.iter().any(|(_, named)| named == folder);
        (!is_chance).then_some(Placement { id, folder, home, markup })
    }

    /// The home and the decision folder that `path` lies in.
    pub fn folder_of<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)> {
        let holds = |folder: &str, path: &str| {
            path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
        };
        if let Some((home, folder)) = self.named.iter().find(|(_, folder)| holds(folder, path)) {
            return Some((&path[..home.len()], &path[..folder.len()]));
        }
        let mut homes = std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1));
        homes.find_map(|home| {
            let folder = CONVENTIONAL.iter().find(|folder| holds(folder, &path[home..]))?;
            Some((&path[..home], &path[..home + folder.len()]))
        })
    }
}

/// The number in `0007-pages`, `ADR-7`, `RFC 7` or `7`. A date is not one.
pub fn number_of(id: &str) -> Option<u32> {
    let (prefix, rest) = id.split_at(id.find(|c: char| c.is_ascii_digit())?);
    let (digits, slug) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    let prefix = prefix.to_ascii_lowercase();
    let is_series = matches!(&*prefix, "" | "#")
        || prefix.split(|c: char| !c.is_alphabetic()).any(|word| matches!(word, "adr" | "rfc"));
    let month = slug.strip_prefix('-').and_then(|rest| rest.split('-').next());
    let is_date = digits.len() >= 8
        || digits.len() == 4 && month.is_some_and(|it| it.len() == 2 && it.parse::<u8>().is_ok());
    if is_series && !is_date && !slug.starts_with(char::is_alphabetic) {
        digits.parse().ok()
    } else {
        None
    }
}

/// The id of the file at `stem_path` inside a decision folder, unless it only accompanies them.
fn id_of(stem_path: &str) -> Option<&str> {
    const COMPANIONS: &[&str] =
        &["architecture", "changelog", "contributing", "overview", "process", "summary", "toc"];
    let (folders, stem) = stem_path.rsplit_once('/').unwrap_or(("", stem_path));
    let is_record =
        |name: &str| number_of(name).is_some() || name.starts_with(|c: char| c.is_ascii_digit());
    if let Some(record) = folders.split('/').find(|folder| is_record(folder) && folder.len() > 4) {
        let is_main = folders.ends_with(record) && (stands_for_its_folder(stem) || stem == record);
        return (is_main && !is_template(record)).then_some(record);
    }
    let is_translation = stem.rsplit_once('.').is_some_and(|(_, tag)| is_language(tag));
    let is_aside = |folder: &str| {
        matches!(folder, "assets" | "images" | "i18n" | "translations") || is_template(folder)
    };
    let accompanies = stands_for_its_folder(stem)
        || COMPANIONS.iter().any(|it| stem.eq_ignore_ascii_case(it))
        || stem.starts_with(['_', '.'])
        || stem.to_ascii_lowercase().split(['-', '_']).any(|word| word == "appendix")
        || is_template(stem)
        || is_translation
        || folders.split('/').any(is_aside);
    (!accompanies).then_some(stem)
}

/// `adr-template-bare` is one; `0012-html-template` is a decision about templates.
pub fn is_template(stem: &str) -> bool {
    let stem = stem.to_ascii_lowercase();
    let Some((before, after)) = stem.split_once("template") else { return false };
    let words = before.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let is_series =
        |word: &str| matches!(word, "adr" | "rfc" | "decision" | "xxx" | "xxxx" | "nnnn");
    match number_of(&stem) {
        Some(number) => number == 0 && matches!(after, "" | "s"),
        None if before.is_empty() => matches!(after, "" | "s"),
        None => words.into_iter().all(is_series) && !before.starts_with(['1', '2']),
    }
}

fn is_language(tag: &str) -> bool {
    let language = tag.split(['-', '_']).next().unwrap_or(tag);
    ["de", "es", "fr", "it", "ja", "ko", "pt", "ru", "zh"].contains(&language)
}

fn configured(config: &str) -> Vec<String> {
    let (table, _mistake) = Table::parse(config);
    table.strings("decisions").unwrap_or_default()
}

fn log4brains(config: &str) -> Vec<String> {
    let config = FrontMatter::parse(config).unwrap_or_default();
    let scalars: Vec<&str> = config.values("project").collect();
    scalars.windows(2).filter(|it| it[0] == "adrFolder").map(|it| it[1].to_owned()).collect()
}
