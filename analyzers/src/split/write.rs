//! Writes the files of a layout. Items keep their text, apart from visibility and relative paths.

use std::collections::BTreeSet;

use keelson_index::{Access, Anchor, Piece, PieceKind};

use super::{
    Draft, Evidence, exports,
    imports::{self, Import, ImportState},
    layout::Layout,
    plan,
    scope::{Needs, Scope},
    text::{self, Edit, append},
    units::{self, Home, Unit},
};

/// The subject's file, and then each part.
pub(super) fn files(layout: &Layout<'_>, evidence: &Evidence) -> Vec<Draft> {
    let scope = Scope::new(layout, evidence);
    let imports: Vec<_> = layout.all_homes().skip(1).map(|it| scope.imports_of_part(it)).collect();
    let needs = scope.needs_of_parent(&imports);
    let own = scope.items_from_elsewhere(None, &needs);
    let kept = imports.iter().flatten().chain(&own).filter(|it| it.state != ImportState::Dropped);
    let imported: BTreeSet<_> =
        kept.filter(|it| it.path.len() > 2).map(|it| it.path[2].clone()).collect();
    let own = exports::without_warnings(layout, evidence, own);
    let writer = |home| Writer::new(layout, evidence, &imported, home);

    let mut drafts = vec![writer(None).parent(&scope, &needs, own)];
    drafts[0].text += &evidence.condition_probes(&(&needs.conditions | &scope.item_conditions()));
    for (home, imports) in layout.all_homes().skip(1).zip(imports) {
        let mut part = writer(home).part(imports);
        part.text += &evidence.condition_probes(&scope.needs(home).conditions);
        drafts.push(part);
    }
    drafts
}

struct Writer<'a> {
    layout: &'a Layout<'a>,
    source: &'a str,
    home: Home,
    /// The names that code in other files mentions.
    elsewhere: BTreeSet<&'a str>,
    /// The items that one of the files imports from a part.
    imported: &'a BTreeSet<String>,
    text: String,
    /// The divided `impl` that is open.
    block: Option<&'a Piece>,
}

impl<'a> Writer<'a> {
    fn new(
        layout: &'a Layout<'a>,
        evidence: &'a Evidence,
        imported: &'a BTreeSet<String>,
        home: Home,
    ) -> Writer<'a> {
        let others = layout.placed().filter(|it| it.1 != home).flat_map(|it| &it.0.mentions);
        let others = others.map(|it| &it.name).chain(&layout.subject.mentioned);
        let elsewhere = others.map(String::as_str).chain(evidence.widened()).collect();
        let source = &layout.subject.text;
        Writer { layout, source, home, elsewhere, imported, text: String::new(), block: None }
    }

    fn parent(mut self, scope: &Scope<'_>, needs: &Needs, mut imports: Vec<Import>) -> Draft {
        let (layout, parts) = (self.layout, &self.layout.parts);
        let declarations: BTreeSet<_> = (0..parts.len()).map(|it| self.declaration(it)).collect();
        let declarations: String = declarations.into_iter().map(|it| it.1).collect();
        let mut added = Some(format!("{declarations}\n{}", imports::write(&imports)));
        append(&mut self.text, &self.source[layout.anatomy.header.clone()], false);
        let (start, mut is_apart) = (self.declarations_start(), false);
        for unit in layout.units_in(None) {
            if let Some(added) = added.take_if(|_| unit.piece.range.start >= start) {
                append(&mut self.text, &added, true);
                is_apart = !parts.is_empty();
            }
            let own = scope.imports_of_use(unit.piece, needs);
            if own.iter().any(|it| it.state != ImportState::Plain) {
                self.close();
                let rewritten = self.rewritten_use(unit.piece, &own);
                append(&mut self.text, &rewritten, std::mem::take(&mut is_apart));
            } else {
                self.unit(unit, std::mem::take(&mut is_apart));
            }
            imports.extend(own);
        }
        self.close();
        append(&mut self.text, &added.unwrap_or_default(), true);
        append(&mut self.text, &self.source[layout.anatomy.tail.clone()], false);
        self.finish(imports)
    }

    fn part(mut self, imports: Vec<Import>) -> Draft {
        append(&mut self.text, &imports::write(&imports), true);
        for (nth, unit) in self.layout.units_in(self.home).enumerate() {
            self.unit(unit, nth == 0);
        }
        self.close();
        self.finish(imports)
    }

    fn finish(self, imports: Vec<Import>) -> Draft {
        let items = self.layout.units_in(self.home).filter(|it| !it.piece.name.is_empty());
        let mut seen = BTreeSet::new();
        let longest = self.layout.units_in(self.home).max_by_key(|it| it.lines);
        Draft {
            longest: longest.map(|it| (it.label(), it.lines)),
            path: self.layout.path(self.home),
            items: items.map(Unit::label).filter(|it| seen.insert(it.clone())).collect(),
            text: self.text,
            imports,
            plan: self.home.is_none().then(|| {
                plan::write(
                    self.layout.subject,
                    &self.layout.units,
                    &self.layout.homes,
                    &self.layout.parts,
                )
            }),
        }
    }

    fn unit(&mut self, unit: &Unit<'a>, mut is_apart: bool) {
        let piece = unit.piece;
        if self.block.map(|it| &it.range) != unit.owner.map(|it| &it.range) {
            self.close();
            unit.owner.inspect(|owner| self.open(owner, piece));
            is_apart = true;
        }
        let mut edits = if self.home.is_some() { self.moved(unit) } else { Vec::new() };
        if let Some(body) = piece.body.as_ref().filter(|_| unit.is_extracted) {
            let (before, at) = (&self.source[..body.start - 1], piece.access.range.start);
            edits.push((before.trim_end().len()..body.end + 1, ";".to_owned()));
            edits.push((at..at, self.path_attribute(&piece.name)));
        }
        append(&mut self.text, &text::edited(self.source, piece.range.clone(), edits), is_apart);
    }

    /// The comments above an `impl` go with its first member, and its attributes with all.
    fn open(&mut self, owner: &'a Piece, member: &Piece) {
        let (Some(body), Some(first)) = (&owner.body, owner.members.first()) else { return };
        let head = if first.range == member.range {
            self.source[owner.range.start..first.range.start].to_owned()
        } else {
            let attributes = owner.attributes.iter().filter(|it| it.name != "doc");
            let attributes: String = attributes.map(|it| format!("{}\n", it.text)).collect();
            attributes + &self.source[owner.access.range.start..body.start]
        };
        append(&mut self.text, &head, true);
        self.block = Some(owner);
    }

    fn close(&mut self) {
        let Some(owner) = self.block.take() else { return };
        let last = owner.members.last().map(|it| &it.range);
        let has_last = self.layout.units_in(self.home).any(|it| Some(&it.piece.range) == last);
        let end = last.filter(|_| has_last).map_or("}", |it| &self.source[it.end..owner.range.end]);
        append(&mut self.text, end, false);
    }

    /// What keeps a unit's meaning one module further down.
    fn moved(&self, unit: &Unit<'_>) -> Vec<Edit> {
        let piece = unit.piece;
        let is_shared = |name: &str| self.elsewhere.contains(name);
        let anchors = piece.anchors.iter().filter_map(|anchor| match anchor {
            Anchor::Path(range) => Some((range.clone(), self.above(&self.source[range.clone()]))),
            Anchor::Include(at) => {
                Some((*at..*at, self.layout.way_back(&self.layout.path(self.home))))
            }
            Anchor::Fixed => None,
        });
        let mut edits: Vec<_> = anchors.collect();
        if unit.defined().is_some() || unit.owner.is_some() {
            // A type can reach other files without being named there.
            let is_type = matches!(piece.kind, PieceKind::Type | PieceKind::Trait);
            let is_imported = unit.owner.is_none() && self.imported.contains(&piece.name);
            edits.extend(
                self.widened(&piece.access, is_type || is_imported || is_shared(&piece.name)),
            );
        }
        for member in &piece.members {
            edits.extend(self.widened(&member.access, is_shared(&member.name)));
        }
        for (name, access) in &piece.fields {
            let takes_all = name.starts_with(char::is_numeric) || is_shared("..");
            edits.extend(
                self.widened(access, is_shared(name) || takes_all && is_shared(&piece.name)),
            );
        }
        edits
    }

    /// No more visible than it was.
    fn widened(&self, access: &Access, is_shared: bool) -> Option<Edit> {
        let scope = access.text.trim_start_matches("pub").trim_matches(['(', ')', ' ']);
        let scope = scope.trim_start_matches("in ");
        let (first, rest) = scope.split_at(scope.find(':').unwrap_or(scope.len()));
        let text = match first {
            "" if access.text.is_empty() && is_shared => "pub(super) ".to_owned(),
            "self" | "super" => match self.above(first) + rest {
                path if path.contains(':') => format!("pub(in {path})"),
                path => format!("pub({path})"),
            },
            _ => return None,
        };
        Some((access.range.clone(), text))
    }

    /// `self` or `super` of the subject's module, as a part writes it.
    fn above(&self, keyword: &str) -> String {
        match (keyword, self.layout.subject.module.len()) {
            ("self", _) => "super",
            (_, 1) => "crate",
            _ => "super::super",
        }
        .to_owned()
    }

    /// With its name first, to sort by.
    fn declaration(&self, part: usize) -> (&'a str, String) {
        let (name, condition) = (&self.layout.parts[part], self.layout.condition_of(part));
        (
            name,
            format!("{}{}mod {name};\n", condition.unwrap_or_default(), self.path_attribute(name)),
        )
    }

    fn path_attribute(&self, module: &str) -> String {
        let (subject, file) = (self.layout.subject, self.layout.file_of(module));
        let path = &file[subject.path.folder().len()..];
        if subject.needs_paths { format!("#[path = {path:?}]\n") } else { String::new() }
    }

    /// After the opening imports, and after every macro that a part calls.
    fn declarations_start(&self) -> usize {
        let (layout, kept) = (self.layout, self.layout.units_in(None));
        let opening = layout.anatomy.pieces.iter().take_while(|it| match it.kind {
            PieceKind::Module { .. } => it.body.is_none() && it.conditions != ["test"],
            _ => matches!(it.kind, PieceKind::Use | PieceKind::ExternCrate),
        });
        let is_called =
            |name| layout.placed().any(|(unit, home)| home.is_some() && unit.calls(name));
        let lenders = kept.filter(|it| it.owner.is_none()).filter(|unit| {
            units::is_macro(unit.piece) && is_called(&unit.piece.name)
                || unit.piece.has_attribute("macro_use")
                || unit.piece.kind == PieceKind::MacroCall && unit.calls("macro_rules")
        });
        opening.chain(lenders.map(|it| it.piece)).map(|it| it.range.end).max().unwrap_or(0)
    }

    /// Its comments stay, even if all its imports go.
    fn rewritten_use(&self, piece: &Piece, imports: &[Import]) -> String {
        let start = piece.range.start;
        let above = &self.source[start..piece.item.start];
        let remarks = piece.remarks.iter().map(String::as_str);
        let remarks = remarks.chain([self.source[piece.item.end..piece.range.end].trim()]);
        let remarks: String =
            remarks.filter(|it| !it.is_empty()).map(|it| format!("{it}\n")).collect();
        format!("{above}{remarks}{}", imports::write(imports))
    }
}
