//! The plan as a file that a person or an agent edits: which items go to which part.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    ops::Range,
};

use keelson_index::{Piece, PieceKind};
use keelson_model::{
    request::{PlanFile, SplitSubject},
    stable_id,
};
use keelson_records::{nearest, normalize};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{
    names,
    units::{self, Home, Unit},
};

/// The key for what stays in the file.
const PARENT: &str = "self";

const INSTRUCTIONS: &str = "\
# Each key below `[parts]` is a new module, and `self` is what stays. Rename the parts and move
# the items as you like: one that is not listed stays. `Type::method` takes a method out of its `impl`.
";

pub(super) struct Plan {
    /// What messages call it.
    name: String,
    parts: Vec<(Entry, Vec<Entry>)>,
}

/// For each unit, its label and that of the `impl` that it is cut from.
type Labels = Vec<(String, Option<String>)>;

struct Entry {
    text: String,
    line: usize,
}

/// The plan that gives each unit its home.
pub(super) fn write(
    subject: &SplitSubject,
    units: &[Unit<'_>],
    homes: &[Home],
    parts: &[String],
) -> String {
    let mut text = format!(
        "{INSTRUCTIONS}file = {:?}\nversion = {:?}\n\n[parts]\n",
        subject.path.as_str(),
        version(subject)
    );
    let labels = labels(units);
    for home in [None].into_iter().chain((0..parts.len()).map(Some)) {
        _ = writeln!(text, "{} = [", home.map_or(PARENT, |it| &parts[it]));
        for at in (0..units.len()).filter(|&at| homes[at] == home && is_listed(&units[at])) {
            let (unit, (label, _)) = (&units[at], &labels[at]);
            let remark = if unit.is_pinned { " # cannot move" } else { "" };
            _ = writeln!(text, "    \"{label}\",{remark}");
        }
        text += "]\n";
    }
    text
}

impl Plan {
    /// `subject` has `\n` for its line ends.
    pub(super) fn read(file: &PlanFile, subject: &SplitSubject) -> Result<Plan, String> {
        let text = normalize(&file.text);
        let line = |span: Range<usize>| text[..span.start].matches('\n').count() + 1;
        let fault = |span, why: &str| format!("{}:{}: {why}", file.name, line(span));
        let table = DeTable::parse(&text)
            .map_err(|error| fault(error.span().unwrap_or_default(), error.message()))?;
        let entry = |value: &Spanned<DeValue<'_>>| match value.get_ref().as_str() {
            Some(text) => Ok(Entry { text: text.to_owned(), line: line(value.span()) }),
            None => Err(fault(value.span(), "this must be a string")),
        };
        let mut parts = Vec::new();
        for (key, value) in table.get_ref() {
            match (&**key.get_ref(), value.get_ref().as_table()) {
                ("file", _) if entry(value)?.text != subject.path.as_str() => {
                    return Err(fault(value.span(), "this plan is for another file"));
                }
                ("version", _) if entry(value)?.text != version(subject) => {
                    let why = "the file has changed since this plan was written: delete the plan to \
                         get a new one, or delete this line to use it anyway";
                    return Err(fault(value.span(), why));
                }
                ("file" | "version", _) => {}
                ("parts", Some(table)) => {
                    for (name, items) in table {
                        let not_a_list = || fault(items.span(), "a part is a list of items");
                        let items = items.get_ref().as_array().ok_or_else(not_a_list)?;
                        let name =
                            Entry { text: name.get_ref().to_string(), line: line(name.span()) };
                        parts.push((name, items.iter().map(entry).collect::<Result<_, _>>()?));
                    }
                }
                _ => return Err(fault(key.span(), "a plan has `file`, `version` and `[parts]`")),
            }
        }
        parts.sort_by_key(|(name, _)| name.line);
        Ok(Plan { name: file.name.clone(), parts })
    }

    pub(super) fn names_a_member_of(&self, block: &Piece) -> bool {
        let items = self.parts.iter().flat_map(|(_, items)| items);
        let members = items.filter_map(|it| it.text.strip_prefix(&block.name)?.strip_prefix("::"));
        members
            .filter_map(|it| it.split(' ').next())
            .any(|name| block.members.iter().any(|it| it.name == name))
    }

    /// The parts' names, and each unit's home. No part may have a name that is `taken`.
    pub(super) fn place(
        &self,
        units: &[Unit<'_>],
        mut taken: BTreeSet<String>,
    ) -> Result<(Vec<String>, Vec<Home>), String> {
        let fault = |entry: &Entry, why: &str| {
            format!("{}:{}: `{}` {why}", self.name, entry.line, entry.text)
        };
        let labels = labels(units);
        let (mut parts, mut homes) = (Vec::new(), vec![None; units.len()]);
        let mut listed = BTreeMap::<usize, &Entry>::new();
        for (name, items) in self.parts.iter().filter(|(_, items)| !items.is_empty()) {
            let home = (name.text != PARENT).then_some(parts.len());
            if home.is_some() {
                check_name(&name.text, &mut taken).map_err(|why| fault(name, why))?;
                parts.push(name.text.clone());
            }
            for item in items {
                let found = self.units_meant_by(&item.text, units, &labels);
                if found.is_empty() {
                    let near = nearest(&item.text, labels.iter().map(|it| it.0.as_str()));
                    let hint = near.first().map(|it| format!("; did you mean `{it}`?"));
                    return Err(fault(
                        item,
                        &format!("is not an item of the file{}", hint.unwrap_or_default()),
                    ));
                }
                for at in found {
                    if let Some(first) = listed.insert(at, item) {
                        return Err(fault(item, &format!("is listed at line {} too", first.line)));
                    }
                    if home.is_some() && units[at].is_pinned {
                        return Err(fault(
                            item,
                            &format!("cannot move, since {}", why_pinned(&units[at], units)),
                        ));
                    }
                    homes[at] = home;
                }
            }
        }
        for (&at, item) in listed.iter().filter(|&(&at, _)| homes[at].is_some()) {
            let is_parted = |other: usize| {
                units[other].defined() == units[at].defined() && homes[other] != homes[at]
            };
            if let Some(other) =
                (0..units.len()).find(|&it| units[at].defined().is_some() && is_parted(it))
            {
                return Err(fault(
                    item,
                    &format!(
                        "must be in the same part as `{}`, since they have one name",
                        labels[other].0
                    ),
                ));
            }
        }
        if parts.is_empty() {
            return Err(format!(
                "{}: the plan moves nothing: list some items under a new name in `[parts]`",
                self.name
            ));
        }
        Ok((parts, homes))
    }

    /// An `impl` that the plan divides stands for those of its members that it does not list.
    fn units_meant_by(&self, label: &str, units: &[Unit<'_>], labels: &Labels) -> Vec<usize> {
        let is_listed =
            |label: &String| self.parts.iter().flat_map(|it| &it.1).any(|it| it.text == *label);
        let is_meant = |&at: &usize| {
            let (own, of_block) = &labels[at];
            own == label || of_block.as_deref() == Some(label) && !is_listed(own)
        };
        (0..units.len()).filter(is_meant).collect()
    }
}

fn check_name(name: &str, taken: &mut BTreeSet<String>) -> Result<(), &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(is_plain) {
        Err("is not a valid module name: use lower-case letters, digits and `_`")
    } else if names::is_reserved(name) {
        Err("means something else to Rust or Cargo: choose another name")
    } else if !taken.insert(name.to_owned()) {
        Err("is the name of a file, a module or an import already: choose another")
    } else {
        Ok(())
    }
}

fn why_pinned(unit: &Unit<'_>, units: &[Unit<'_>]) -> &'static str {
    let is_divided = |it: &Unit<'_>| it.owner.is_some() && it.type_name() == unit.defined();
    if units.iter().any(is_divided) {
        "the parts that hold its methods must see its private fields"
    } else if unit.may_define_unseen_names() {
        "a macro there may define names that nothing would re-export"
    } else {
        "it could mean something else in another module"
    }
}

/// Imports are worked out, and a macro follows its callers.
fn is_listed(unit: &Unit<'_>) -> bool {
    use PieceKind::{ExternCrate, Module, Use};
    !matches!(unit.piece.kind, Use | ExternCrate | Module { .. }) && !units::is_macro(unit.piece)
}

/// The second unit or `impl` with one label has ` #2` after it.
fn labels(units: &[Unit<'_>]) -> Labels {
    let mut seen = BTreeMap::<String, Vec<usize>>::new();
    let mut numbered = |label: String, piece: &Piece| {
        let starts = seen.entry(label.clone()).or_default();
        starts.extend((starts.last() != Some(&piece.range.start)).then_some(piece.range.start));
        if starts.len() == 1 { label } else { format!("{label} #{}", starts.len()) }
    };
    let both = |unit: &Unit<'_>| {
        let of_block = unit.owner.map(|it| numbered(format!("impl {}", it.name), it));
        (numbered(unit.label(), unit.piece), of_block)
    };
    units.iter().map(both).collect()
}

fn version(subject: &SplitSubject) -> String {
    stable_id([&*subject.text])
}
