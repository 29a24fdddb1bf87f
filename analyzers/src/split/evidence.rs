//! What the compiler has said of earlier drafts, from which the next one gets its imports.
//!
//! A name that a part fails to import may still resolve: to the prelude, to a glob, to another
//! trait's method or to a new binding. So no error shows what a part needs. Instead each part first
//! gets the file's whole scope, with a probe on every import, and loses only the imports that no
//! build uses. A probe is an `#[expect(unused_imports)]`, which warns where its import is used.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::Anatomy;
use keelson_model::{Edition, RelPath};

use super::{
    Draft,
    imports::{Import, ImportState},
    text,
};

/// The compiler's codes for an item or a field that is private.
const PRIVATE: &[&str] = &["E0451", "E0603", "E0616", "E0624"];

/// How the reason of each kind of probe starts.
const USED_INSIDE: &str = "keelson: used under its condition: ";
const USED_OUTSIDE: &str = "keelson: used: ";
const COMPILED: &str = "keelson: compiled: ";
/// Whatever levels the crate has set, a probe is reported and is no error.
const REPORT: &str = "#[warn(warnings, unfulfilled_lint_expectations)]";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Evidence {
    stage: Stage,
    /// From the last draft with probes.
    probed: Option<Probed>,
    /// How often the compiler has called each import unused since.
    warnings: BTreeMap<ImportId, u8>,
    widened: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Stage {
    /// For a plan, which is not compiled: the imports are those that the code names.
    #[default]
    Guessing,
    Probing,
    /// The imports are known, and some need a `cfg` or an `allow` to cause no warning.
    Silencing,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Probed {
    /// The imports that some build uses, and whether one does so outside the import's condition.
    used: BTreeMap<ImportId, bool>,
    /// Each file's `cfg` predicates that held in some build. The empty one stands for the file.
    compiled: BTreeSet<(RelPath, String)>,
}

/// Its file and its key.
type ImportId = (RelPath, String);

/// One place that the compiler marks with a warning or an error.
#[derive(Debug, Clone)]
pub struct MarkedSpan {
    /// Of the outermost macro call, if it is in a macro.
    pub path: RelPath,
    /// Lines and columns, from 1.
    pub start: (usize, usize),
    pub end: (usize, usize),
    /// Such as `E0425` or `unused_imports`.
    pub code: String,
    pub message: String,
    pub notes: Vec<String>,
}

impl Evidence {
    /// For the first draft that is to be compiled.
    pub fn probing() -> Evidence {
        Evidence { stage: Stage::Probing, ..Evidence::default() }
    }

    /// Takes what every build said of a draft with probes. False if the file's own went unreported.
    pub fn read_probes(&mut self, subject: &RelPath, marked_spans: &[MarkedSpan]) -> bool {
        let mut probed = Probed::default();
        for MarkedSpan { path, notes, .. } in marked_spans {
            for note in notes {
                let id = |prefix| Some((path.clone(), note.strip_prefix(prefix)?.to_owned()));
                if let Some(import) = id(USED_OUTSIDE) {
                    probed.used.insert(import, true);
                } else if let Some(import) = id(USED_INSIDE) {
                    probed.used.entry(import).or_default();
                }
                probed.compiled.extend(id(COMPILED));
            }
        }
        self.probed = Some(probed);
        self.is_compiled(subject, "")
    }

    pub fn stop_probing(&mut self) {
        self.stage = Stage::Silencing;
    }

    /// Makes visible what the compiler calls private. Returns whether the next draft will differ.
    pub fn widen(&mut self, marked_spans: &[MarkedSpan]) -> bool {
        let before = self.widened.len();
        for error in marked_spans.iter().filter(|it| PRIVATE.contains(&it.code.as_str())) {
            let quoted = error.message.split('`').skip(1).step_by(2);
            self.widened.extend(quoted.filter_map(|it| it.rsplit("::").next()).map(str::to_owned));
        }
        self.widened.len() > before
    }

    /// Notes the imports that one build calls unused. Returns whether the next draft will differ.
    pub fn silence(&mut self, drafts: &[Draft], edition: Edition, said: &[MarkedSpan]) -> bool {
        let mut warned = BTreeSet::new();
        for draft in drafts {
            let unused =
                said.iter().filter(|it| it.code == "unused_imports" && it.path == draft.path);
            let offset = |point| text::offset(&draft.text, point);
            let spans: Vec<_> = unused.map(|it| offset(it.start)..offset(it.end)).collect();
            let Ok(anatomy) = Anatomy::of(&draft.text, edition) else { continue };
            for leaf in anatomy.pieces.iter().flat_map(|it| &it.imports) {
                if spans.iter().any(|it| it.start < leaf.range.end && leaf.range.start < it.end) {
                    let marked = draft.imports.iter().filter(|it| it.is_leaf(leaf));
                    let loud = marked.filter(|it| it.state != ImportState::Tolerated);
                    warned.extend(loud.map(|it| (draft.path.clone(), it.key())));
                }
            }
        }
        for import in &warned {
            *self.warnings.entry(import.clone()).or_default() += 1;
        }
        !warned.is_empty()
    }

    /// Whether drafts offer each part every name in the file's scope.
    pub(super) fn is_thorough(&self) -> bool {
        self.stage != Stage::Guessing
    }

    pub(super) fn widened(&self) -> impl Iterator<Item = &str> {
        self.widened.iter().map(String::as_str)
    }

    /// The probes that tell whether a file is compiled, and under which of `conditions`.
    pub(super) fn condition_probes(&self, conditions: &BTreeSet<String>) -> String {
        if self.stage != Stage::Probing {
            return String::new();
        }
        let probe = |condition: &str| {
            let expect = expectation(COMPILED, condition);
            format!("#[cfg(all({condition}))]\n{REPORT}\n#[{expect}]\nconst _: () = ();\n")
        };
        [""].into_iter().chain(conditions.iter().map(String::as_str)).map(probe).collect()
    }

    /// `conditions` are all that the code in the import's file is under.
    pub(super) fn state(
        &self,
        file: &RelPath,
        import: &Import,
        conditions: &BTreeSet<String>,
    ) -> ImportState {
        let (id, need) = ((file.clone(), import.key()), &import.need);
        let warnings = self.warnings(file, import);
        // A path that others could use stays, whether or not they do today.
        if !import.visibility.is_empty() {
            let is_loud = self.stage == Stage::Probing;
            return if is_loud { ImportState::Tolerated } else { ImportState::Plain };
        }
        let Some(probed) = &self.probed else {
            return if self.stage == Stage::Probing { probe(import) } else { ImportState::Plain };
        };
        // No probe speaks for code that no build compiles.
        let is_unseen = |condition: &&String| !self.is_compiled(file, condition);
        let named: BTreeSet<_> = need.conditions.iter().filter(is_unseen).cloned().collect();
        let hidden = conditions.iter().filter(|_| need.may_be_unnamed).filter(is_unseen);
        let hidden: BTreeSet<_> = hidden.filter(|it| !is_for_documentation(it)).cloned().collect();
        let may_be_needed = need.is_named || need.may_be_unnamed;
        let is_blind = need.is_for_other_builds || !self.is_compiled(file, "");
        let is_unsure = need.is_unsure || is_blind && may_be_needed;
        let is_used_outside = probed.used.get(&id).copied();
        let mut gate = &named | &hidden;
        match is_used_outside {
            None if !is_unsure && gate.is_empty() => ImportState::Dropped,
            _ if self.stage == Stage::Probing => probe(import),
            None if !is_unsure => ImportState::Gated(gate),
            // An import that is itself for other builds causes no warning in these.
            _ if warnings == 0 => ImportState::Plain,
            None if !need.is_unsure && !need.may_be_unnamed && !gate.is_empty() => {
                ImportState::Gated(gate)
            }
            Some(false)
                if warnings == 1 && !(need.is_unsure || is_unsure && need.may_be_unnamed) =>
            {
                gate.extend(import.likely_conditions());
                ImportState::Gated(gate)
            }
            _ => ImportState::Tolerated,
        }
    }

    pub(super) fn warnings(&self, file: &RelPath, import: &Import) -> u8 {
        self.warnings.get(&(file.clone(), import.key())).copied().unwrap_or(0)
    }

    pub(super) fn is_compiled(&self, file: &RelPath, condition: &str) -> bool {
        let id = (file.clone(), condition.to_owned());
        self.probed.as_ref().is_some_and(|probed| probed.compiled.contains(&id))
    }
}

fn probe(import: &Import) -> ImportState {
    let condition = Vec::from_iter(import.likely_conditions()).join(", ");
    let [inside, outside] = [USED_INSIDE, USED_OUTSIDE].map(|it| expectation(it, &import.key()));
    ImportState::Probed(vec![
        REPORT.to_owned(),
        format!("#[cfg_attr(any({condition}), {inside})]"),
        format!("#[cfg_attr(not(any({condition})), {outside})]"),
    ])
}

fn expectation(kind: &str, subject: &str) -> String {
    format!("expect(unused_imports, reason = {:?})", format!("{kind}{subject}"))
}

/// What stands under such a predicate is an attribute or a link, and calls no method.
fn is_for_documentation(condition: &str) -> bool {
    let mut words = condition.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_optional = condition.contains("any(") || condition.contains("not(");
    !is_optional && words.any(|word| matches!(word, "doc" | "docsrs"))
}
