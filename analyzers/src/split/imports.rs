//! One import that a file may need, and how imports are written.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::UseLeaf;

const MAX_WIDTH: usize = 100;

#[derive(Clone)]
pub(super) struct Import {
    pub(super) path: Vec<String>,
    pub(super) alias: Option<String>,
    /// Empty for a private one.
    pub(super) visibility: String,
    pub(super) attributes: Vec<String>,
    pub(super) need: Need,
    pub(super) state: ImportState,
}

/// What the code in an import's file shows of its need for it.
#[derive(Clone, Default)]
pub(super) struct Need {
    pub(super) is_named: bool,
    /// Code under each of these `cfg` predicates names it.
    pub(super) conditions: BTreeSet<String>,
    /// Code can use it without naming it: it may be a trait, or it is a glob.
    pub(super) may_be_unnamed: bool,
    /// It brings in something that only other builds have, such as those for another platform.
    pub(super) is_for_other_builds: bool,
    /// Code that cannot be seen through may use it.
    pub(super) is_unsure: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) enum ImportState {
    #[default]
    Plain,
    /// With these attributes, which make the compiler say whether it is used.
    Probed(Vec<String>),
    /// Where any of these `cfg` predicates holds.
    Gated(BTreeSet<String>),
    /// Under `#[allow(unused_imports)]`, since no `cfg` is known for the builds that may need it.
    Tolerated,
    Dropped,
}

impl Import {
    pub(super) fn new(path: Vec<String>, alias: Option<String>) -> Import {
        let (visibility, attributes, need, state) = Default::default();
        Import { path, alias, visibility, attributes, need, state }
    }

    pub(super) fn key(&self) -> String {
        key(&self.path, self.alias.as_deref())
    }

    pub(super) fn is_leaf(&self, leaf: &UseLeaf) -> bool {
        let is_named = |it: &&String| *it != "self";
        self.alias == leaf.alias
            && self.path.iter().filter(is_named).eq(leaf.path.iter().filter(is_named))
    }

    /// Where it is probably used, if it is not used in every build.
    pub(super) fn likely_conditions(&self) -> BTreeSet<String> {
        let named = &self.need.conditions;
        if named.is_empty() { BTreeSet::from(["test".to_owned()]) } else { named.clone() }
    }

    fn all_attributes(&self) -> Vec<String> {
        let gate = |conditions| combined("any", conditions).map(|it| format!("#[cfg({it})]"));
        let mut added = match &self.state {
            ImportState::Plain | ImportState::Dropped => Vec::new(),
            ImportState::Probed(attributes) => attributes.clone(),
            ImportState::Gated(conditions) => Vec::from_iter(gate(conditions)),
            ImportState::Tolerated => vec!["#[allow(unused_imports)]".to_owned()],
        };
        added.retain(|it| !self.attributes.contains(it));
        [self.attributes.clone(), added].concat()
    }
}

/// A `use` for each module, in rustfmt's order.
pub(super) fn write<'a>(imports: impl IntoIterator<Item = &'a Import>) -> String {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for import in imports.into_iter().filter(|it| it.state != ImportState::Dropped) {
        let (mut module, mut name) = import.path.split_at(import.path.len() - 1);
        if module.is_empty() || module == [""] {
            (module, name) = (&[], &import.path);
        }
        let rank = ["self", "super", "crate"].iter().position(|it| import.path[0] == *it);
        // Among other names, the compiler marks no text of an unused glob.
        let alone = (module.is_empty() || name == ["*"]).then(|| import.key());
        let group = (&import.visibility, rank.unwrap_or(3), module, alone, import.all_attributes());
        let leaf = (name != ["self"], key(name, import.alias.as_deref()));
        groups.entry(group).or_default().insert(leaf);
    }
    let mut text = String::new();
    for ((visibility, _, module, _, attributes), leaves) in groups {
        let leaves: Vec<_> = leaves.into_iter().map(|it| it.1).collect();
        let module: String = module.iter().map(|segment| format!("{segment}::")).collect();
        let start = format!("{visibility} use {module}").trim_start().to_owned();
        text.extend(attributes.iter().map(|it| format!("{it}\n")));
        text += &match &leaves[..] {
            [only] if only == "self" => format!("{};\n", start.trim_end_matches("::")),
            [only] if !only.starts_with("self ") => format!("{start}{only};\n"),
            _ => list(&start, &leaves),
        };
    }
    text
}

/// `all(a, b)`, or the only predicate.
pub(super) fn combined<'a>(
    operator: &str,
    predicates: impl IntoIterator<Item = &'a String>,
) -> Option<String> {
    match &predicates.into_iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => None,
        [only] => Some((*only).to_owned()),
        several => Some(format!("{operator}({})", several.join(", "))),
    }
}

fn list(start: &str, leaves: &[String]) -> String {
    let line = format!("{start}{{{}}};\n", leaves.join(", "));
    if line.len() <= MAX_WIDTH {
        return line;
    }
    let mut lines: Vec<String> = Vec::new();
    for leaf in leaves {
        match lines.last_mut().filter(|line| line.len() + leaf.len() + 2 < MAX_WIDTH) {
            Some(line) => *line += &format!(" {leaf},"),
            None => lines.push(format!("    {leaf},")),
        }
    }
    format!("{start}{{\n{}\n}};\n", lines.join("\n"))
}

fn key(path: &[String], alias: Option<&str>) -> String {
    path.join("::") + &alias.map(|it| format!(" as {it}")).unwrap_or_default()
}
