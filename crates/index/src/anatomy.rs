//! A file cut into its items, with all that moving one to another module must take into account.
//!
//! A [`Summary`](crate::Summary) keeps hashes and is made for every file. This keeps spellings and
//! byte offsets, and is made only for a file that is being split.

mod mentions;
mod pieces;

use std::ops::Range;

use keelson_model::Edition;
use ra_ap_parser::SyntaxKind;

use crate::syntax::{Source, Tree};

/// The file is its header, its pieces and its tail, with no byte left out.
#[derive(Debug)]
pub struct Anatomy {
    /// Inner attributes, and comments on the file as a whole.
    pub header: Range<usize>,
    pub pieces: Vec<Piece>,
    pub tail: Range<usize>,
    /// The string literals that span lines, whose indentation is data.
    pub literals: Vec<Range<usize>>,
}

/// An item, with the comments above it and the rest of its last line.
#[derive(Debug)]
pub struct Piece {
    pub kind: PieceKind,
    /// An `impl` goes by the name of its type, and a macro call by that of its macro.
    pub name: String,
    pub range: Range<usize>,
    /// Without its comments.
    pub item: Range<usize>,
    /// From 0, where its first keyword stands.
    pub line: u32,
    pub attributes: Vec<Attribute>,
    /// The `cfg` predicates that it is compiled under.
    pub conditions: Vec<String>,
    pub access: Access,
    /// Between the braces of a module or an `impl`.
    pub body: Option<Range<usize>>,
    /// Of an inherent `impl` or an `extern` block.
    pub members: Vec<Piece>,
    /// Of a struct or union. A tuple's go by their positions.
    pub fields: Vec<(String, Access)>,
    pub imports: Vec<UseLeaf>,
    /// The comments among the tokens of a `use`.
    pub remarks: Vec<String>,
    pub mentions: Vec<Mention>,
    pub anchors: Vec<Anchor>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PieceKind {
    Function,
    /// A constant or a static.
    Value,
    /// A struct, enum, union or alias.
    Type,
    Trait,
    Impl {
        of_trait: Option<String>,
    },
    Module {
        /// It is inline, and declares a module that has a file.
        has_files: bool,
    },
    Use,
    ExternCrate,
    ExternBlock,
    MacroRules {
        /// It expands only to implementations of traits and to tests, which work from anywhere.
        is_anonymous: bool,
    },
    MacroCall,
    Other,
}

#[derive(Debug)]
pub struct Attribute {
    /// Its path, as in `cfg` or `tokio::test`.
    pub name: String,
    pub text: String,
    pub derives: Vec<String>,
}

/// A visibility as it is written. That of a private item is empty, and stands where one would.
#[derive(Debug)]
pub struct Access {
    pub text: String,
    pub range: Range<usize>,
}

/// One name or glob that a `use` brings in.
#[derive(Debug, Clone)]
pub struct UseLeaf {
    /// A glob ends in `*`, `a::{self}` in `self`, and `::a` starts with an empty segment.
    pub path: Vec<String>,
    pub alias: Option<String>,
    pub range: Range<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub name: String,
    pub role: Role,
    /// The `cfg` predicates around it. A link in documentation is under `doc`.
    pub conditions: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is looked up in the module's scope.
    Bare,
    /// The same, and a `!` follows.
    Macro,
    /// After this segment of a path. A glob is named `*`.
    After(String),
    /// After a `.`. The update syntax of a struct is named `..`.
    Member,
}

/// Text whose meaning depends on where its item stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Anchor {
    /// The `self` or `super` that starts a path.
    Path(Range<usize>),
    /// The start of the relative path in an `include_str!` or the like.
    Include(usize),
    /// Something that cannot be rewritten, such as `module_path!()`.
    Fixed,
}

impl Anatomy {
    /// Takes text with `\n` for line ends, and needs a stack of
    /// [`Summary::STACK_BYTES`](crate::Summary::STACK_BYTES).
    pub fn of(text: &str, edition: Edition) -> Result<Anatomy, String> {
        let source = Source::lex(text, edition).map_err(|limit| limit.to_string())?;
        let tree = Tree::of_file(&source).map_err(|limit| limit.to_string())?;
        if source.is_damaged || tree.has_errors {
            return Err("it has a syntax error".to_owned());
        }
        let (header, pieces) = pieces::Cutter::new(&source, tree.root()).file(tree.root());
        let is_text = |kind| {
            matches!(kind, SyntaxKind::STRING | SyntaxKind::BYTE_STRING | SyntaxKind::C_STRING)
        };
        let literals = source.tokens.iter().filter(|it| is_text(it.kind));
        let literals = literals.filter(|it| source.text(it).contains('\n'));
        Ok(Anatomy {
            tail: pieces.last().map_or(header.end, |it| it.range.end)..text.len(),
            literals: literals.map(|it| it.start as usize..(it.start + it.len) as usize).collect(),
            header,
            pieces,
        })
    }
}

impl Piece {
    pub fn has_attribute(&self, name: &str) -> bool {
        self.attributes.iter().any(|it| it.name == name)
    }
}

impl UseLeaf {
    /// The name that it binds: `*` for a glob and `_` for an unnamed trait.
    pub fn name(&self) -> &str {
        let last = self.path.iter().rfind(|it| *it != "self");
        self.alias.as_ref().or(last).map_or("", String::as_str)
    }
}
