//! Puts a link on every item of a package, and records all that the links must not change.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

use keelson_records::{Document, SealKind};
use proc_macro2::{Delimiter, LineColumn, TokenStream, TokenTree};
use serde_json::Value;
use syn::{
    ForeignItem, ImplItem, Item, TraitItem, UseTree,
    spanned::Spanned,
    visit::{self, Visit},
};

use super::{Checkout, files_below};

pub(crate) const DOCUMENT: &str = "docs/decisions/design.md";
const ATTRIBUTE: &str = "#[keelson_macros::decision(\"design\")] ";
const FREESTANDING: &str = "keelson_macros::decision_link!(\"design\"); ";

const PRELUDE_MACROS: &str = "assert assert_eq assert_ne dbg debug_assert debug_assert_eq \
    eprintln format matches panic print println todo try unimplemented unreachable vec write writeln";

/// What Cargo's tools say of a package.
#[derive(Debug, PartialEq)]
pub(crate) struct Observed {
    /// Each test's name and outcome.
    pub(crate) tests: Vec<String>,
    /// Each of Clippy's and the compiler's messages, with its file and line.
    pub(crate) lints: Vec<String>,
    /// The text of each of rustdoc's pages.
    pub(crate) pages: BTreeMap<PathBuf, String>,
}

impl Observed {
    /// `options` go to each Cargo command.
    pub(crate) fn of(package: &Checkout, options: &str) -> Observed {
        let cargo = |arguments: &str| package.run(env!("CARGO"), &format!("{arguments} {options}"));
        let tests = cargo("test --no-fail-fast").stdout;
        let tests = tests.lines().filter(|it| it.starts_with("test ") && it.contains(" ... "));

        let clippy = cargo("clippy --lib --tests --keep-going --message-format json").stdout;
        let messages = clippy.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let lints = messages.filter(|it| it["message"]["spans"][0].is_object()).map(|it| {
            let (message, span) = (&it["message"]["message"], &it["message"]["spans"][0]);
            format!("{}:{} {message}", span["file_name"], span["line_start"])
        });

        let built = cargo("doc --lib --no-deps --document-private-items --message-format json");
        let artifacts =
            built.stdout.lines().filter_map(|it| serde_json::from_str::<Value>(it).ok());
        let mut index = artifacts.filter_map(|it| it["filenames"][0].as_str().map(PathBuf::from));
        let index = index.rfind(|it| it.ends_with("index.html"));
        let folder = index.as_ref().and_then(|it| it.parent());
        let pages = folder.into_iter().flat_map(files_below).map(|path| {
            let text = text_of(&fs::read_to_string(&path).unwrap());
            (path, text)
        });
        Observed {
            tests: sorted(tests.map(str::to_owned)),
            lints: sorted(lints),
            pages: pages.collect(),
        }
    }
}

/// Links every item below `src` to a sealed decision, and returns the number of links. No item
/// moves to another line.
pub(crate) fn link_every_item(package: &Checkout) -> usize {
    let text = "# Design\n\nAs it is.\n";
    let seal = Document::parse(text).next_seal(SealKind::Revision { why: None });
    package.write(DOCUMENT, format!("{text}\n{seal}\n"));
    let parse = |path: PathBuf| {
        let text = fs::read_to_string(&path)
            .ok()
            .filter(|_| path.extension().is_some_and(|it| it == "rs"))?;
        Some((syn::parse_file(&text).ok()?, text, path))
    };
    let files: Vec<_> = files_below(&package.path("src")).into_iter().filter_map(parse).collect();
    let mut macros = Macros::default();
    files.iter().for_each(|(file, ..)| macros.visit_file(file));

    let mut count = 0;
    for (file, text, path) in files {
        let mut places = Places(BTreeMap::new(), &macros);
        places.visit_file(&file);
        let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
        for (at, link) in places.0.iter().rev() {
            let line = &mut lines[at.line - 1];
            line.insert_str(line.char_indices().nth(at.column).unwrap().0, link);
        }
        count += places.0.len();
        fs::write(path, lines.concat()).unwrap();
    }
    count
}

/// The names of a package's macros.
#[derive(Default)]
struct Macros {
    defined: BTreeSet<String>,
    defined_twice: BTreeSet<String>,
}

impl Macros {
    fn shadows_another(&self, name: &syn::Ident) -> bool {
        let name = name.to_string();
        self.defined_twice.contains(&name) || PRELUDE_MACROS.split(' ').any(|it| it == name)
    }

    fn is_shadowed_by(&self, import: &UseTree) -> bool {
        match import {
            UseTree::Path(it) => self.is_shadowed_by(&it.tree),
            UseTree::Group(it) => it.items.iter().any(|it| self.is_shadowed_by(it)),
            UseTree::Name(it) => self.shadows_another(&it.ident),
            UseTree::Rename(it) => self.shadows_another(&it.rename),
            UseTree::Glob(_) => false,
        }
    }
}

impl Visit<'_> for Macros {
    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        let name = item.ident.as_ref().map(ToString::to_string);
        self.defined_twice.extend(name.and_then(|it| self.defined.replace(it)));
    }
}

struct Places<'a>(BTreeMap<LineColumn, &'static str>, &'a Macros);

impl Places<'_> {
    /// A macro's call among members takes no link of either kind.
    fn add_member(&mut self, at: LineColumn, is_call: bool) {
        self.0.extend((!is_call).then_some((at, ATTRIBUTE)));
    }

    /// The functions, types and `impl`s that a `macro_rules!` writes.
    fn in_expansion(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (at, token) in tokens.iter().enumerate() {
            let before = at.checked_sub(1).map(|it| tokens[it].to_string()).unwrap_or_default();
            let words = tokens[at..].iter().map(TokenTree::to_string);
            let mut words =
                words.skip_while(|it| ["pub", "const", "unsafe"].contains(&it.as_str()));
            let is_item = words.next().is_some_and(|it| ["fn", "impl", "struct"].contains(&&*it));
            if is_item && (before.is_empty() || before.ends_with([';', '}', ']'])) {
                self.0.insert(token.span().start(), ATTRIBUTE);
            }
            // What is handed to another macro need not be Rust.
            if let TokenTree::Group(group) = token
                && (group.delimiter() == Delimiter::Brace && before != "!" || before == "$")
            {
                self.in_expansion(group.stream());
            }
        }
    }
}

impl<'a> Visit<'a> for Places<'_> {
    fn visit_item(&mut self, item: &'a Item) {
        self.0.insert(
            item.span().start(),
            if takes_attribute(item, self.1) { ATTRIBUTE } else { FREESTANDING },
        );
        if let Item::Macro(rules) = item
            && rules.ident.is_some()
        {
            let tokens: Vec<_> = rules.mac.tokens.clone().into_iter().collect();
            for pair in tokens.windows(2) {
                if let [TokenTree::Punct(arrow), TokenTree::Group(expansion)] = pair
                    && arrow.as_char() == '>'
                {
                    self.in_expansion(expansion.stream());
                }
            }
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item(&mut self, item: &'a ImplItem) {
        self.add_member(item.span().start(), matches!(item, ImplItem::Macro(_)));
        visit::visit_impl_item(self, item);
    }

    fn visit_trait_item(&mut self, item: &'a TraitItem) {
        self.add_member(item.span().start(), matches!(item, TraitItem::Macro(_)));
        visit::visit_trait_item(self, item);
    }

    fn visit_foreign_item(&mut self, item: &'a ForeignItem) {
        self.add_member(item.span().start(), matches!(item, ForeignItem::Macro(_)));
    }
}

/// The compiler allows no attribute macro on a module that has a file. It also restricts the names
/// that any macro's output exports, shadows or brings in from another crate.
fn takes_attribute(item: &Item, macros: &Macros) -> bool {
    match item {
        Item::Mod(module) => {
            let items = module.content.as_ref().map(|(_, items)| items);
            items.is_some_and(|items| items.iter().all(|it| takes_attribute(it, macros)))
        }
        Item::Macro(rules) => {
            !rules.attrs.iter().any(|it| it.path().is_ident("macro_export"))
                && !rules.ident.as_ref().is_some_and(|name| macros.shadows_another(name))
        }
        Item::Use(import) => !macros.is_shadowed_by(&import.tree),
        Item::ExternCrate(_) => false,
        _ => true,
    }
}

fn text_of(html: &str) -> String {
    html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect()
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}
