//! What each function of a file checks.

use keelson_index::syntax::{Node, Source, SyntaxKind::*, T, Token, Tree};
use keelson_model::{Edition, stable_hash};
use rustc_hash::FxHashSet;

use super::{
    assertions::{self, Assertion, words},
    change::ChangedFile,
};

/// Calls that do not make a test do anything.
const IDLE_CALLS: [&str; 6] = ["Ok", "dbg", "eprint", "eprintln", "print", "println"];

pub(super) struct Function<'a> {
    pub(super) file: &'a ChangedFile,
    pub(super) name: String,
    /// The modules, traits and `impl`s around it in its file.
    pub(super) container: String,
    /// Of its name, from 1.
    pub(super) line: u32,
    pub(super) is_test: bool,
    pub(super) is_test_code: bool,
    /// It is a macro's call, and so no item of the index.
    pub(super) is_in_macro: bool,
    pub(super) expects_panic: bool,
    /// It calls nothing, or returns before it does.
    pub(super) is_idle: bool,
    /// Of the statements of its outermost block, those that may return with no value.
    pub(super) early_returns: usize,
    pub(super) loops: usize,
    pub(super) assertions: Vec<Assertion>,
    pub(super) calls: FxHashSet<String>,
    /// Each `todo!` and `unimplemented!`, with its line.
    pub(super) stubs: Vec<(String, u32)>,
    /// Each pair of neighbouring tokens in its body.
    pub(super) pairs: FxHashSet<u64>,
}

struct Reader<'a, 's> {
    file: &'a ChangedFile,
    source: &'s Source<'s>,
    found: Vec<Function<'a>>,
}

/// Nothing for a file that is past a limit, which the caller reports as unread.
pub(super) fn read(file: &ChangedFile, is_after: bool, is_test_file: bool) -> Vec<Function<'_>> {
    let Ok(source) = Source::lex(file.text(is_after), Edition::E2021) else { return Vec::new() };
    let Ok(tree) = Tree::of_file(&source) else { return Vec::new() };
    let mut reader = Reader { file, source: &source, found: Vec::new() };
    reader.visit(tree.root(), "", is_test_file);
    reader.found
}

impl<'a> Reader<'a, '_> {
    fn visit(&mut self, node: Node<'_>, container: &str, is_test_code: bool) {
        let attributes =
            Vec::from_iter(node.children_of(ATTR).map(|it| words(self.source, it.tokens())));
        let is_for_tests = |it: &String| it.contains("cfg(test") || it.contains("cfg(all(test");
        let is_test_code = is_test_code || attributes.iter().any(is_for_tests);
        let name = match node.kind() {
            FN => {
                return self.found.extend(self.function(
                    node,
                    container,
                    &attributes,
                    is_test_code,
                ));
            }
            MACRO_CALL if is_test_code => {
                return self.found.extend(self.test_in_macro(node, container));
            }
            MODULE | TRAIT => node.name().map(|it| self.source.text(it).to_owned()),
            IMPL => Some(node.types().map(|it| words(self.source, it.tokens())).collect()),
            SOURCE_FILE | ITEM_LIST | ASSOC_ITEM_LIST => None,
            _ => return,
        };
        let container = name.map_or(container.to_owned(), |name| format!("{container}::{name}"));
        node.children().for_each(|child| self.visit(child, &container, is_test_code));
    }

    fn function(
        &self,
        node: Node<'_>,
        container: &str,
        attributes: &[String],
        is_test_code: bool,
    ) -> Option<Function<'a>> {
        let (source, name, body) = (self.source, node.name()?, node.child(BLOCK_EXPR)?);
        let names_test = |attribute: &String| {
            let path =
                attribute.trim_start_matches("#[").split(['(', ']']).next().unwrap_or_default();
            path.rsplit("::")
                .next()
                .is_some_and(|it| it.starts_with("test") || it.ends_with("test"))
        };
        let (is_test, tokens) = (attributes.iter().any(names_test), body.tokens());
        let statements =
            Vec::from_iter(body.children().flat_map(Node::children).filter(|it| it.kind() != ATTR));
        let texts = Vec::from_iter(
            statements.iter().map(|it| words(source, &it.tokens()[..it.tokens().len().min(8)])),
        );
        let returns_at_once = |at: &usize| {
            statements[*at].tokens().first().is_some_and(|it| it.kind == T![return])
                || texts[*at].starts_with("iftrue{return")
        };
        let reached = (0..statements.len()).take_while(|at| !returns_at_once(at));
        let mut live = reached
            .filter(|&at| !texts[at].starts_with("iffalse{"))
            .map(|at| statements[at].tokens());
        let may_return = |statement: &&Node<'_>| {
            let is_guard =
                statement.tokens().first().is_some_and(|it| matches!(it.kind, T![if] | T![return]));
            let is_bare = |it: Node<'_>| {
                it.kind() == RETURN_EXPR
                    && matches!(&*words(source, it.tokens()), "return" | "returnOk(())")
            };
            is_guard && statement.descendants().any(is_bare)
        };
        let stub = |call: Node<'_>| {
            let name = source.text(call.child(PATH)?.tokens().last()?);
            matches!(name, "todo" | "unimplemented")
                .then(|| (name.to_owned(), call.tokens()[0].line + 1))
        };
        Some(Function {
            file: self.file,
            name: source.text(name).to_owned(),
            container: container.to_owned(),
            line: name.line + 1,
            is_test,
            is_test_code: is_test || is_test_code,
            is_in_macro: false,
            expects_panic: attributes.iter().any(|it| it.starts_with("#[should_panic")),
            is_idle: live.all(|it| self.calls(it).all(|name| IDLE_CALLS.contains(&name))),
            early_returns: statements.iter().filter(may_return).count(),
            loops: tokens.iter().filter(|it| it.kind == T![for]).count(),
            assertions: assertions::find(source, tokens, is_test || is_test_code),
            calls: self.calls(tokens).map(str::to_owned).collect(),
            stubs: body
                .descendants()
                .filter(|it| it.kind() == MACRO_CALL)
                .filter_map(stub)
                .collect(),
            pairs: self.pairs(tokens),
        })
    }

    /// A call such as `case!(name, || { … })` among test code is taken for a test of that name.
    fn test_in_macro(&self, node: Node<'_>, container: &str) -> Option<Function<'a>> {
        let (source, tokens) = (self.source, node.child(TOKEN_TREE)?.tokens());
        let name = tokens
            .get(1)
            .filter(|it| it.kind == IDENT && tokens.get(2).is_some_and(|it| it.kind == T![,]))?;
        Some(Function {
            file: self.file,
            name: source.text(name).to_owned(),
            container: container.to_owned(),
            line: name.line + 1,
            is_test: true,
            is_test_code: true,
            is_in_macro: true,
            expects_panic: false,
            is_idle: false,
            early_returns: 0,
            loops: 0,
            assertions: assertions::find(source, tokens, true),
            calls: self.calls(tokens).map(str::to_owned).collect(),
            stubs: Vec::new(),
            pairs: self.pairs(tokens),
        })
    }

    fn pairs(&self, tokens: &[Token]) -> FxHashSet<u64> {
        tokens
            .windows(2)
            .map(|pair| stable_hash(pair.iter().map(|it| self.source.text(it))))
            .collect()
    }

    /// The names of the functions, methods and macros.
    fn calls<'t>(&'t self, tokens: &'t [Token]) -> impl Iterator<Item = &'t str> {
        let is_call = |at: &usize| {
            let next = |step: usize| tokens.get(at + step);
            tokens[*at].kind == IDENT
                && match next(1).map(|it| it.kind) {
                    Some(T!['(']) => true,
                    Some(T![!]) => next(2).is_some_and(Token::opens),
                    Some(T![:]) => next(3).is_some_and(|it| it.kind == T![<]),
                    _ => false,
                }
        };
        (0..tokens.len()).filter(is_call).map(|at| self.source.text(&tokens[at]))
    }
}

impl Function<'_> {
    /// The share of their bodies that two have in common.
    pub(super) fn likeness(&self, other: &Function<'_>) -> f32 {
        let shared = self.pairs.intersection(&other.pairs).count();
        shared as f32 / (self.pairs.len() + other.pairs.len() - shared).max(1) as f32
    }
}
