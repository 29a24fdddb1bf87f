//! Turns a file's text into its summary, in one walk of its tree.

mod attributes;
mod doctests;
mod expressions;
mod fingerprints;
mod format_strings;
mod imports;
mod inferred;
mod items;
mod macros;
mod marks;
mod patterns;
mod signatures;
mod types;
mod workarounds;

use std::sync::Arc;

use keelson_model::{Edition, WideChars};
use rustc_hash::FxHashMap;

use self::fingerprints::Fingerprinter;
use crate::{
    Detail, Digest, Flags, Item, ItemId, Limit, MAX_FILE_BYTES, Name, Outline, Place, Summary,
    summary::{Code, Import, ModDecl, Op, Ref, RefId, Signature, Ty},
    syntax::{Source, Token, Tree, without_conflict_markers},
};

impl Summary {
    /// Recurses as deep as the text nests: call it on a stack of [`Summary::STACK_BYTES`].
    pub fn of(text: &str, edition: Edition) -> Result<Summary, Limit> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(Limit::Size);
        }
        let text = keelson_records::normalize(text);
        let text = without_conflict_markers(&text);
        let source = Source::lex(&text, edition)?;
        let tree = Tree::of_file(&source)?;
        let examples = doctests::extract(&source);
        let examples = examples.as_ref().and_then(|text| Source::lex(text, edition).ok());
        let mut lowering = Lowering::new(&source);
        lowering.inherited = attributes::read(&source, tree.root()).flags.inherited();
        lowering.items_in(tree.root());
        lowering.infer_types(tree.root());
        if let Some(examples) = &examples {
            lowering.doctests(examples);
        }
        Ok(lowering.finish(tree.has_errors))
    }
}

struct Lowering<'a> {
    source: &'a Source<'a>,
    items: Vec<Item>,
    details: Vec<Detail>,
    imports: Vec<Import>,
    mods: Vec<(ModDecl, ItemId)>,
    refs: Vec<Ref>,
    types: Vec<Ty>,
    fingerprinter: Fingerprinter<'a>,
    /// How often each key has been given out: `cfg` alternatives share a name.
    keys: FxHashMap<u64, u32>,
    /// For each item, what the keys of its members are made from.
    member_keys: Vec<Digest>,
    /// Shared by the tests and imports, which are about half of all items.
    no_signature: Arc<Signature>,

    /// The item being read.
    current: Option<ItemId>,
    inherited: Flags,
    /// The folders that the inline modules around it add to the path of a `mod foo;`.
    folders: String,
    locals: Locals,
    /// How many macro calls deep it is. Each level is parsed again.
    macro_depth: u8,
}

/// The variables in scope, each with the reference that gave its value, where that is known.
#[derive(Default)]
struct Locals {
    values: FxHashMap<Name, Option<RefId>>,
    /// What each binding hid.
    shadowed: Vec<(Name, Option<Option<RefId>>)>,
}

/// Where the values of a closure's parameters come from.
#[derive(Clone, Copy)]
enum Given {
    Unknown,
    /// The last one is this element of an iterator or the like.
    Element(Option<RefId>),
    /// The function of this call says.
    ByCall(Option<RefId>),
}

impl<'a> Lowering<'a> {
    fn new(source: &'a Source<'a>) -> Lowering<'a> {
        Lowering {
            source,
            items: Vec::new(),
            details: Vec::new(),
            imports: Vec::new(),
            mods: Vec::new(),
            refs: Vec::with_capacity(source.tokens.len() / 4),
            types: Vec::new(),
            fingerprinter: Fingerprinter::new(source),
            keys: FxHashMap::default(),
            member_keys: Vec::new(),
            no_signature: Arc::default(),
            current: None,
            inherited: Flags::default(),
            folders: String::new(),
            locals: Locals::default(),
            macro_depth: 0,
        }
    }

    /// A doctest that does not parse does no damage to the file.
    fn doctests(&mut self, examples: &'a Source<'a>) {
        let Ok(tree) = Tree::of_file(examples) else { return };
        let outer = (self.source, self.inherited);
        (self.source, self.inherited) = (examples, Flags::TEST | Flags::DOCTEST);
        for example in tree.root().children_of(ra_ap_parser::SyntaxKind::CONST) {
            self.item(example);
        }
        (self.source, self.inherited) = outer;
    }

    fn finish(self, has_errors: bool) -> Summary {
        let source = self.source;
        let is_test = self.inherited.contains(Flags::TEST);
        let is_damaged = has_errors || source.is_damaged;
        let outline = Outline::new(self.items, self.imports, self.mods, is_damaged, is_test);
        let is_outermost_test = |id: &ItemId| {
            let is_test = |id: ItemId| outline[id].flags.contains(Flags::TEST);
            is_test(*id)
                && !outline[*id].flags.contains(Flags::DOCTEST)
                && !outline[*id].parent.is_some_and(is_test)
        };
        let tests = outline.ids().filter(is_outermost_test).map(|id| &self.details[id.index()]);
        let line_hashes = crate::hunks::line_hashes(source.text.as_bytes());
        let lines = line_hashes.len() as u32;
        let names = self.refs.iter().filter(|it| it.op.is_named()).map(|it| it.name);
        let mut names: Vec<_> = names.collect::<rustc_hash::FxHashSet<_>>().into_iter().collect();
        names.sort_unstable();
        Summary {
            links: marks::links(source, &outline),
            waivers: marks::waivers(source, &outline, &self.details),
            workarounds: workarounds::find(&source.comments),
            is_generated: marks::is_generated(source),
            is_conditional: self.inherited.contains(Flags::CONDITIONAL) && !is_test,
            lines,
            test_lines: tests.map(|it| it.last_line + 1 - it.first_line).sum::<u32>().min(lines),
            outline: Arc::new(outline),
            details: self.details.into(),
            code: Arc::new(Code {
                refs: self.refs.into(),
                types: self.types.into(),
                names: names.into(),
            }),
            vocabulary: Arc::new(self.fingerprinter.finish()),
            wide: WideChars::of(source.text),
            line_hashes: line_hashes.into(),
            edits: None,
        }
    }

    /// Records a reference that `token` spells.
    fn refer(&mut self, op: Op, token: &Token, input: Option<RefId>) -> Option<RefId> {
        self.refs.push(Ref {
            op,
            name: token.name,
            input,
            item: self.current?,
            line: token.line,
            column: token.column.try_into().unwrap_or(u16::MAX),
            len: token.len.try_into().unwrap_or(u8::MAX),
            arity: 0,
        });
        Some(RefId::new(self.refs.len() - 1))
    }

    /// Records a step from a known value to another.
    fn derive(&mut self, op: Op, input: Option<RefId>) -> Option<RefId> {
        let from = self.refs[input?.index()];
        self.refs.push(Ref { op, input, arity: 0, ..from });
        Some(RefId::new(self.refs.len() - 1))
    }

    /// Records a value of a written type.
    fn typed(&mut self, ty: Ty) -> Option<RefId> {
        let item = self.current.filter(|_| !matches!(ty, Ty::Unknown))?;
        let name = Name(self.types.len() as u32);
        self.types.push(ty);
        self.refs.push(Ref {
            op: Op::Typed,
            name,
            input: None,
            item,
            line: 0,
            column: 0,
            len: 0,
            arity: 0,
        });
        Some(RefId::new(self.refs.len() - 1))
    }

    fn with_arity(&mut self, id: Option<RefId>, arity: usize) -> Option<RefId> {
        self.refs[id?.index()].arity = arity.try_into().unwrap_or(u8::MAX);
        id
    }

    /// Runs `read`, and then forgets the variables that it bound.
    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.locals.shadowed.len();
        let result = read(self);
        for (name, hidden) in self.locals.shadowed.drain(mark..).rev() {
            match hidden {
                Some(value) => self.locals.values.insert(name, value),
                None => self.locals.values.remove(&name),
            };
        }
        result
    }
}

impl Locals {
    fn bind(&mut self, name: Name, value: Option<RefId>) {
        self.shadowed.push((name, self.values.insert(name, value)));
    }
}

fn place(token: &Token) -> Place {
    Place { line: token.line, column: token.column, len: token.len }
}
