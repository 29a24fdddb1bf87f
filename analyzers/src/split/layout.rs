//! Decides which file each unit goes to.

use std::{collections::BTreeSet, ops::Range};

use keelson_index::{Anatomy, Anchor, Piece, PieceKind, Role};
use keelson_model::{RelPath, request::SplitSubject};

use super::{
    Obstacle,
    grouping::{Grouping, Sizes},
    imports::combined,
    names::Namer,
    plan::Plan,
    text,
    units::{self, Home, Unit},
};

pub(super) struct Layout<'a> {
    pub(super) subject: &'a SplitSubject,
    pub(super) anatomy: &'a Anatomy,
    pub(super) units: Vec<Unit<'a>>,
    /// For each unit.
    pub(super) homes: Vec<Home>,
    /// The parts' names.
    pub(super) parts: Vec<String>,
}

impl<'a> Layout<'a> {
    /// `lent` are the macros of other files.
    pub(super) fn new(
        subject: &'a SplitSubject,
        anatomy: &'a Anatomy,
        lent: &[Piece],
        plan: Option<&Plan>,
        sizes: Sizes,
    ) -> Result<Layout<'a>, String> {
        let is_to_divide = |piece: &Piece, lines| match plan {
            Some(plan) => plan.names_a_member_of(piece),
            None => lines > sizes.limit,
        };
        let units = units::cut(subject, anatomy, lent, is_to_divide, sizes.cap);
        let homes = vec![None; units.len()];
        let mut layout = Layout { subject, anatomy, units, homes, parts: Vec::new() };
        match plan {
            Some(plan) => {
                (layout.parts, layout.homes) = plan.place(&layout.units, layout.names_in_use())?
            }
            None if layout.lines(None) > sizes.cap => layout.assign(sizes),
            None => return Ok(layout),
        }
        layout.move_macros();
        Ok(layout)
    }

    /// The attribute, on a line, for what all of a part's units are compiled under.
    pub(super) fn condition_of(&self, part: usize) -> Option<String> {
        let units = self.units_in(Some(part));
        let first = &units.clone().next()?.piece.conditions;
        let common =
            first.iter().filter(|it| units.clone().all(|unit| unit.piece.conditions.contains(it)));
        combined("all", common).map(|it| format!("#[cfg({it})]\n"))
    }

    pub(super) fn all_homes(&self) -> impl Iterator<Item = Home> + use<> {
        [None].into_iter().chain((0..self.parts.len()).map(Some))
    }

    pub(super) fn placed(&self) -> impl Iterator<Item = (&Unit<'a>, Home)> + Clone {
        self.units.iter().zip(self.homes.iter().copied())
    }

    pub(super) fn units_in(&self, home: Home) -> impl Iterator<Item = &Unit<'a>> + Clone {
        self.placed().filter(move |it| it.1 == home).map(|it| it.0)
    }

    pub(super) fn path(&self, home: Home) -> RelPath {
        home.map_or_else(|| self.subject.path.clone(), |part| self.file_of(&self.parts[part]))
    }

    /// A module that `#[path]` names looks for its own children beside it, as a `mod.rs` does.
    pub(super) fn file_of(&self, module: &str) -> RelPath {
        let ending = if self.subject.needs_paths { "/mod.rs" } else { ".rs" };
        format!("{}{}{ending}", self.subject.folder, module.trim_start_matches("r#")).into()
    }

    /// What leads from a new file's folder back to the subject's.
    pub(super) fn way_back(&self, file: &RelPath) -> String {
        "../".repeat(file.matches('/').count() - self.subject.path.matches('/').count())
    }

    /// The inline modules that get files of their own, each with its declaration.
    pub(super) fn modules(&self) -> impl Iterator<Item = (&Piece, SplitSubject)> {
        let extracted = self.units.iter().filter(|it| it.is_extracted).map(|it| it.piece);
        extracted.filter_map(|piece| Some((piece, self.module(piece, piece.body.clone()?))))
    }

    pub(super) fn obstacles(&self) -> Vec<Obstacle> {
        let obstacle = |home| {
            let longest = self.units_in(home).max_by_key(|it| it.lines)?;
            let (kept, header) = (self.lines(home), self.header_lines(home));
            let (label, line) = (longest.label(), longest.piece.line + 1);
            let cause = if header * 2 > kept {
                format!("the file's own documentation takes {header}")
            } else if longest.lines * 2 > kept {
                format!("`{label}` at line {line} is one item of {}", longest.lines)
            } else {
                format!(
                    "macros, or items that depend on their place, such as `{label}` at line {line}, cannot move"
                )
            };
            Some(Obstacle { kept, cause })
        };
        self.all_homes().filter_map(obstacle).collect()
    }

    fn assign(&mut self, sizes: Sizes) {
        let grouping = Grouping::of(self.subject, &self.units, self.header_lines(None), sizes);
        let module = self.subject.module.last().map_or("", String::as_str);
        let main_type = grouping.main_type.and_then(|at| self.units[at].defined());
        let mut namer = Namer::new(&self.units, module, main_type, self.names_in_use());
        for (nth, &title) in grouping.titles.iter().enumerate() {
            let group = grouping.units_in(Some(nth));
            let part: Vec<_> = group.iter().map(|&at| &self.units[at]).collect();
            if !part.is_empty() {
                group.iter().for_each(|&at| self.homes[at] = Some(self.parts.len()));
                self.parts.push(namer.name(&part, title));
            }
        }
    }

    /// A macro follows its callers if they all went one way.
    fn move_macros(&mut self) {
        for at in (0..self.units.len()).rev() {
            let piece = self.units[at].piece;
            let is_local = units::is_macro(piece)
                && !self.subject.lends_macros
                && !piece.attributes.iter().any(|it| it.text.contains("macro_export"))
                && !self.subject.mentioned.contains(&piece.name)
                && piece.anchors.is_empty();
            if !is_local {
                continue;
            }
            let users = self.placed().enumerate().filter(|&(other, (unit, _))| {
                other != at && unit.mentions.iter().any(|it| it.name == piece.name)
            });
            let homes: BTreeSet<Home> = users.map(|(_, (_, home))| home).collect();
            if let (Some(&home), 1) = (homes.first(), homes.len()) {
                self.homes[at] = home;
            }
        }
    }

    /// A new module must not shadow a module, a crate or an import.
    fn names_in_use(&self) -> BTreeSet<String> {
        let mut taken = &self.subject.taken | &self.subject.reached;
        for unit in &self.units {
            taken.extend(unit.piece.imports.iter().map(|it| it.name().to_owned()));
            if !matches!(unit.piece.kind, PieceKind::Function | PieceKind::MacroCall) {
                taken.insert(unit.piece.name.clone());
            }
            taken.extend(unit.mentions.iter().filter_map(|it| match &it.role {
                Role::After(qualifier) => Some(qualifier.clone()),
                _ => None,
            }));
        }
        taken
    }

    fn module(&self, piece: &Piece, body: Range<usize>) -> SplitSubject {
        let path = self.file_of(&piece.name);
        let way_back = self.way_back(&path);
        let edits = piece.anchors.iter().filter_map(|anchor| match *anchor {
            Anchor::Include(at) if body.contains(&at) => Some((at..at, way_back.clone())),
            _ => None,
        });
        let mut edits: Vec<_> = edits.collect();
        edits.extend(text::dedents(&self.subject.text, body.clone(), &self.anatomy.literals));
        let text = text::edited(&self.subject.text, body, edits);
        let has_files = piece.kind == PieceKind::Module { has_files: true };
        let (reached, mentioned) = (&self.subject.reached, &self.subject.mentioned);
        let own_macros = self.anatomy.pieces.iter().filter(|it| units::is_macro(it));
        let own_macros = own_macros.map(|it| self.subject.text[it.range.clone()].to_owned());
        SplitSubject {
            text: format!("{}\n", text.trim()),
            edition: self.subject.edition,
            module: self.subject.module.iter().chain([&piece.name]).cloned().collect(),
            folder: format!("{}{}/", self.subject.folder, piece.name.trim_start_matches("r#")),
            reached: if has_files { reached.clone() } else { BTreeSet::new() },
            mentioned: if has_files { mentioned.clone() } else { BTreeSet::new() },
            macros: self.subject.macros.iter().cloned().chain(own_macros).collect(),
            lends_macros: piece.has_attribute("macro_use"),
            optional: self.subject.optional.clone(),
            traits: self.subject.traits.clone(),
            path,
            ..SplitSubject::default()
        }
    }

    fn lines(&self, home: Home) -> usize {
        self.header_lines(home) + self.units_in(home).map(|it| it.lines).sum::<usize>()
    }

    fn header_lines(&self, home: Home) -> usize {
        let header = &self.subject.text[self.anatomy.header.clone()];
        if home.is_none() { header.lines().count() } else { 0 }
    }
}
