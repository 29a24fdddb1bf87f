//! Break records: the licence for an intentional API change, stored as a TOML file that travels
//! with git.

#[cfg(feature = "write")]
mod write;

use crate::toml::Table;

pub const BREAKS_FOLDER: &str = ".keelson/breaks";

const VERSION: &str = "1";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BreakRecord {
    pub author: String,
    pub why: String,
    pub migrate: Option<String>,
    /// The commit that the changes were measured from: its code was written for the old API.
    pub base: Option<String>,
    pub closed: bool,
    pub changes: Vec<ApiChange>,
}

/// One way in which a crate's API stopped serving code that it used to serve.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ApiChange {
    pub package: String,
    /// Every public path that the change concerns, shortest first, as in `pager::Page::read`.
    pub paths: Vec<String>,
    /// What the item is: `function`, `method`, `field`, `struct` and so on.
    pub item: String,
    pub kind: ChangeKind,
    pub reach: Reach,
    /// How many arguments a method took, `self` included.
    pub arguments: Option<u8>,
    /// The file that held the item before the change.
    pub file: String,
    pub before: String,
    /// Nothing where the item no longer exists.
    pub after: Option<String>,
}

/// Whose code a change can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    Everywhere,
    /// As when `pub` becomes `pub(crate)`.
    OtherCrates,
    /// No other crate could use the item.
    OwnCrate,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ChangeKind {
    /// Gone or no longer public; `replacement` is its path after a plain rename or move.
    Removed {
        replacement: Option<String>,
    },
    /// `arity` is the new number of arguments, `self` included, where that changed.
    Signature {
        arity: Option<u8>,
    },
    NewVariant {
        name: String,
    },
    NewField {
        name: String,
    },
    NewRequiredItem {
        name: String,
    },
    /// Other crates can no longer build it or match it in full.
    NonExhaustive,
    ImplRemoved {
        name: String,
    },
    FeatureRemoved {
        name: String,
    },
}

impl BreakRecord {
    /// The id of the record at `path`, if that is where records live.
    pub fn id_of(path: &str) -> Option<&str> {
        let name = path.strip_prefix(BREAKS_FOLDER)?.strip_prefix('/')?;
        name.strip_suffix(".toml").filter(|id| !id.contains('/'))
    }

    pub fn parse(text: &str) -> Result<BreakRecord, String> {
        let fields = match Table::parse(&crate::normalize(text)) {
            (fields, None) => fields,
            (_, Some(mistake)) => return Err(mistake),
        };
        match fields.integer("version")? {
            Some(VERSION) => {}
            Some(other) => return Err(format!("it has version {other}: upgrade Keelson")),
            None => return Err("it has no `version`".to_owned()),
        }
        let mut record = BreakRecord {
            author: required(&fields, "author")?.replace(char::is_control, " "),
            why: (fields.string("why")?.filter(|it| !it.trim().is_empty()))
                .ok_or("it gives no reason: fill in `why`")?,
            migrate: fields.string("migrate")?,
            base: fields.string("base")?,
            closed: fields.string("status")?.is_some_and(|it| it.eq_ignore_ascii_case("closed")),
            changes: Vec::new(),
        };
        for change in fields.tables("change") {
            record.changes.push(ApiChange::parse(change)?);
        }
        Ok(record)
    }

    /// The reason and the migration, as one line.
    pub fn explanation(&self) -> String {
        let line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let why = line(&self.why);
        match &self.migrate {
            Some(migrate) => {
                format!("{}. To migrate: {}", why.trim_end_matches('.'), line(migrate))
            }
            None => why,
        }
    }
}

impl ApiChange {
    /// The values of `item` that stand for only one use of an item.
    pub const CONSTRUCTOR: &str = "constructor";
    pub const ENUM_IN_IMPORTS: &str = "enum in imports";
    pub const IMPLEMENTATIONS: &str = "implementations";
    pub const DEFAULT_FEATURE: &str = "default feature";

    pub fn path(&self) -> &str {
        self.paths.first().map_or("", String::as_str)
    }

    /// The item's bare name.
    pub fn name(&self) -> &str {
        self.path().rsplit("::").next().unwrap_or_default()
    }

    pub fn is_removal(&self) -> bool {
        matches!(self.kind, ChangeKind::Removed { .. })
    }

    /// They take the same item from the same declaration to the same other one.
    pub fn is_same(&self, other: &ApiChange) -> bool {
        (&self.package, &self.before, &self.after) == (&other.package, &other.before, &other.after)
            && (self.kind == other.kind || self.is_removal() && other.is_removal())
            && self.paths.iter().any(|path| other.paths.contains(path))
    }

    fn parse(fields: &Table) -> Result<ApiChange, String> {
        let name = || required(fields, "name");
        let kind = match &*required(fields, "kind")? {
            "removed" => ChangeKind::Removed { replacement: fields.string("replacement")? },
            "signature" => ChangeKind::Signature { arity: small_number(fields, "arity")? },
            "new-variant" => ChangeKind::NewVariant { name: name()? },
            "new-field" => ChangeKind::NewField { name: name()? },
            "new-required-item" => ChangeKind::NewRequiredItem { name: name()? },
            "non-exhaustive" => ChangeKind::NonExhaustive,
            "impl-removed" => ChangeKind::ImplRemoved { name: name()? },
            "feature-removed" => ChangeKind::FeatureRemoved { name: name()? },
            other => {
                return Err(format!("`{other}` is not a known kind of change: upgrade Keelson"));
            }
        };
        let paths = fields.strings("paths")?;
        if paths.is_empty() {
            return Err("a change has no `paths`".to_owned());
        }
        Ok(ApiChange {
            package: required(fields, "package")?,
            paths,
            item: required(fields, "item")?,
            kind,
            reach: match fields.string("reach")?.as_deref() {
                Some("other-crates") => Reach::OtherCrates,
                Some("own-crate") => Reach::OwnCrate,
                _ => Reach::Everywhere,
            },
            arguments: small_number(fields, "arguments")?,
            file: required(fields, "file")?,
            before: required(fields, "before")?,
            after: fields.string("after")?,
        })
    }
}

impl ChangeKind {
    pub fn as_str(&self) -> &'static str {
        match self {
            ChangeKind::Removed { .. } => "removed",
            ChangeKind::Signature { .. } => "signature",
            ChangeKind::NewVariant { .. } => "new-variant",
            ChangeKind::NewField { .. } => "new-field",
            ChangeKind::NewRequiredItem { .. } => "new-required-item",
            ChangeKind::NonExhaustive => "non-exhaustive",
            ChangeKind::ImplRemoved { .. } => "impl-removed",
            ChangeKind::FeatureRemoved { .. } => "feature-removed",
        }
    }
}

fn required(table: &Table, key: &str) -> Result<String, String> {
    table.string(key)?.ok_or_else(|| format!("it has no `{key}` string"))
}

fn small_number(table: &Table, key: &str) -> Result<Option<u8>, String> {
    Ok(table.integer(key)?.and_then(|digits| digits.parse().ok()))
}
