//! Break records: the licence for an intentional API change, stored as a TOML file that travels
//! with git.

use toml::de::{DeTable, DeValue};
use toml_writer::ToTomlValue;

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
        let text = crate::normalize(text);
        let table = DeTable::parse(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            format!("line {}: {}", before.split('\n').count(), error.message())
        })?;
        let fields = Fields(table.get_ref());
        match fields.integer("version") {
            Some(VERSION) => {}
            Some(other) => return Err(format!("it has version {other}: upgrade Keelson")),
            None => return Err("it has no `version`".to_owned()),
        }
        let changes = fields.array("change").filter_map(DeValue::as_table);
        Ok(BreakRecord {
            author: fields.required("author")?,
            why: (fields.string("why").filter(|it| !it.trim().is_empty()))
                .ok_or("it gives no reason: fill in `why`")?,
            migrate: fields.string("migrate"),
            base: fields.string("base"),
            closed: fields.string("status").is_some_and(|it| it.eq_ignore_ascii_case("closed")),
            changes: changes.map(|it| ApiChange::parse(&Fields(it))).collect::<Result<_, _>>()?,
        })
    }

    pub fn to_toml(&self) -> String {
        let mut out = format!("version = {VERSION}\n");
        put(&mut out, "status", Some(if self.closed { "closed" } else { "open" }));
        put(&mut out, "author", Some(&self.author));
        put(&mut out, "why", Some(&self.why));
        put(&mut out, "migrate", self.migrate.as_ref());
        put(&mut out, "base", self.base.as_ref());
        for change in &self.changes {
            out.push_str("\n[[change]]\n");
            change.write(&mut out);
        }
        out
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
    pub fn path(&self) -> &str {
        self.paths.first().map_or("", String::as_str)
    }

    /// The item's bare name.
    pub fn name(&self) -> &str {
        self.path().rsplit("::").next().unwrap_or_default()
    }

    /// They take the same item from the same declaration to the same other one.
    pub fn is_same(&self, other: &ApiChange) -> bool {
        let is_removal = |it: &ApiChange| matches!(it.kind, ChangeKind::Removed { .. });
        (&self.package, &self.before, &self.after) == (&other.package, &other.before, &other.after)
            && (self.kind == other.kind || is_removal(self) && is_removal(other))
            && self.paths.iter().any(|path| other.paths.contains(path))
    }

    fn parse(fields: &Fields<'_>) -> Result<ApiChange, String> {
        let name = || fields.required("name");
        let kind = match &*fields.required("kind")? {
            "removed" => ChangeKind::Removed { replacement: fields.string("replacement") },
            "signature" => ChangeKind::Signature {
                arity: fields.integer("arity").and_then(|it| it.parse().ok()),
            },
            "new-variant" => ChangeKind::NewVariant { name: name()? },
            "new-field" => ChangeKind::NewField { name: name()? },
            "new-required-item" => ChangeKind::NewRequiredItem { name: name()? },
            "non-exhaustive" => ChangeKind::NonExhaustive,
            "impl-removed" => ChangeKind::ImplRemoved { name: name()? },
            "feature-removed" => ChangeKind::FeatureRemoved { name: name()? },
            other => return Err(format!("`{other}` is no known kind of change: upgrade Keelson")),
        };
        let paths: Vec<_> =
            fields.array("paths").filter_map(DeValue::as_str).map(str::to_owned).collect();
        if paths.is_empty() {
            return Err("a change has no `paths`".to_owned());
        }
        Ok(ApiChange {
            package: fields.required("package")?,
            paths,
            item: fields.required("item")?,
            kind,
            reach: match fields.string("reach").as_deref() {
                Some("other-crates") => Reach::OtherCrates,
                Some("own-crate") => Reach::OwnCrate,
                _ => Reach::Everywhere,
            },
            arguments: fields.integer("arguments").and_then(|it| it.parse().ok()),
            file: fields.required("file")?,
            before: fields.required("before")?,
            after: fields.string("after"),
        })
    }

    fn write(&self, out: &mut String) {
        put(out, "package", Some(&self.package));
        put(out, "paths", Some(&self.paths));
        put(out, "item", Some(&self.item));
        put(out, "kind", Some(self.kind.as_str()));
        match &self.kind {
            ChangeKind::Removed { replacement } => put(out, "replacement", replacement.as_ref()),
            ChangeKind::Signature { arity } => put(out, "arity", *arity),
            ChangeKind::NonExhaustive => {}
            ChangeKind::NewVariant { name }
            | ChangeKind::NewField { name }
            | ChangeKind::NewRequiredItem { name }
            | ChangeKind::ImplRemoved { name }
            | ChangeKind::FeatureRemoved { name } => put(out, "name", Some(name)),
        }
        let reach = match self.reach {
            Reach::Everywhere => None,
            Reach::OtherCrates => Some("other-crates"),
            Reach::OwnCrate => Some("own-crate"),
        };
        put(out, "reach", reach);
        put(out, "arguments", self.arguments);
        put(out, "file", Some(&self.file));
        put(out, "before", Some(&self.before));
        put(out, "after", self.after.as_ref());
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

fn put(out: &mut String, key: &str, value: Option<impl ToTomlValue>) {
    if let Some(value) = value {
        out.push_str(&format!("{key} = {}\n", value.to_toml_value()));
    }
}

struct Fields<'a>(&'a DeTable<'a>);

impl<'a> Fields<'a> {
    fn get(&self, key: &str) -> Option<&'a DeValue<'a>> {
        self.0.get(key).map(|value| value.get_ref())
    }

    fn string(&self, key: &str) -> Option<String> {
        self.get(key)?.as_str().map(str::to_owned)
    }

    fn required(&self, key: &str) -> Result<String, String> {
        self.string(key).ok_or_else(|| format!("it has no `{key}` string"))
    }

    fn integer(&self, key: &str) -> Option<&'a str> {
        Some(self.get(key)?.as_integer()?.as_str())
    }

    fn array(&self, key: &str) -> impl Iterator<Item = &'a DeValue<'a>> + use<'a> {
        let array = self.get(key).and_then(DeValue::as_array);
        array.into_iter().flat_map(|it| it.iter()).map(|value| value.get_ref())
    }
}
