//! A file as a tree that holds every byte, in which a comment belongs to the code that it describes.

use std::{
    hash::{Hash, Hasher},
    ops::Range,
};

use keelson_index::syntax::SyntaxKind;
use rustc_hash::FxHasher;

/// What a language's parser says of one node or token. Commas are left out of `children`.
pub(crate) struct Shape {
    pub(crate) traits: Traits,
    pub(crate) bytes: Range<usize>,
    pub(crate) children: Vec<Shape>,
}

#[derive(Default)]
pub(crate) struct Traits {
    pub(crate) kind: Kind,
    /// Tells it from its siblings, and survives most edits to it.
    pub(crate) key: String,
    /// A sibling may have the same key.
    pub(crate) may_repeat: bool,
    /// A comma parts it from the next member of its list.
    pub(crate) needs_comma: bool,
    /// Its like are usually sorted by key.
    pub(crate) is_sorted: bool,
    /// It only groups its children, so two that were both added can become one.
    pub(crate) is_group: bool,
    /// Of its children.
    pub(crate) order: Order,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    #[default]
    Token,
    /// One that stands apart from the code below it.
    Comment,
    Rust(SyntaxKind),
    Toml,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Order {
    /// As among items or fields: both sides can add at one place.
    Free,
    /// As among the parts of a declaration: the sides can edit neighbours.
    Fixed,
    /// As among statements: edits to neighbouring lines conflict.
    #[default]
    Logic,
}

/// Its text is `space`, `comments`, `code`, a comma if it has one, and `remark`.
pub(crate) struct Element<'a> {
    pub(crate) traits: Traits,
    pub(crate) space: &'a str,
    /// Those directly above it, with the white space below them.
    pub(crate) comments: &'a str,
    pub(crate) code: &'a str,
    pub(crate) has_comma: bool,
    /// A comment after it on its last line, with the space before that.
    pub(crate) remark: &'a str,
    /// From its comments to its remark.
    pub(crate) bytes: Range<usize>,
    /// Of its code, whatever the layout.
    pub(crate) code_digest: u64,
    /// Their texts make up its code.
    pub(crate) children: Vec<Element<'a>>,
}

struct Builder<'a, 'c> {
    text: &'a str,
    /// Sorted.
    comments: &'c [Range<usize>],
}

impl Shape {
    pub(crate) fn token(text: &str, bytes: Range<usize>) -> Shape {
        let key = text[bytes.clone()].to_owned();
        Shape { traits: Traits { key, ..Traits::default() }, bytes, children: Vec::new() }
    }
}

impl<'a> Element<'a> {
    /// `children` are those of the whole file.
    pub(crate) fn file(
        text: &'a str,
        mut children: Vec<Shape>,
        comments: &[Range<usize>],
    ) -> Element<'a> {
        // An empty token at each end gives the first and last comments a neighbour.
        children.insert(0, Shape::token(text, 0..0));
        children.push(Shape::token(text, text.len()..text.len()));
        children[0].traits.key.push_str("start of file");
        let traits = Traits { order: Order::Free, is_group: true, ..Traits::default() };
        Builder { text, comments }.element(Shape { traits, bytes: 0..text.len(), children })
    }

    pub(crate) fn is(&self, kind: SyntaxKind) -> bool {
        self.traits.kind == Kind::Rust(kind)
    }

    /// Of its code and its comments, whatever the layout.
    pub(crate) fn digest(&self) -> u64 {
        let mut hasher = FxHasher::default();
        self.code_digest.hash(&mut hasher);
        for word in self.comments.split_whitespace().chain(self.remark.split_whitespace()) {
            word.hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Without the space before it.
    pub(crate) fn text(&self) -> String {
        [self.comments, self.code, if self.has_comma { "," } else { "" }, self.remark].concat()
    }

    /// It and all below it, in the order of the text.
    pub(crate) fn descendants(&self) -> impl Iterator<Item = &Element<'a>> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let next = stack.pop()?;
            stack.extend(next.children.iter().rev());
            Some(next)
        })
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = &'a str> {
        let leaves = self.descendants().filter(|it| it.children.is_empty());
        leaves.filter(|it| it.traits.kind != Kind::Comment).map(|it| it.code)
    }

    pub(crate) fn has_inner_comments(&self) -> bool {
        self.descendants().skip(1).any(|it| {
            it.traits.kind == Kind::Comment || !it.comments.is_empty() || !it.remark.is_empty()
        })
    }
}

impl<'a> Builder<'a, '_> {
    fn element(&self, Shape { traits, bytes, children: shapes }: Shape) -> Element<'a> {
        let (mut children, mut at) = (Vec::<Element<'a>>::new(), bytes.start);
        for shape in shapes {
            let mut child = self.element(shape);
            let gap = at..child.bytes.start;
            at = child.bytes.end;
            let rest = match children.last_mut() {
                Some(previous) => self.finish_line(previous, gap),
                None => gap,
            };
            self.share_out(rest, &mut children, &mut child);
            children.push(child);
        }
        if let Some(last) = children.last_mut() {
            self.finish_line(last, at..bytes.end);
        }

        let (code, mut hasher) = (&self.text[bytes.clone()], FxHasher::default());
        traits.kind.hash(&mut hasher);
        if children.is_empty() {
            code.trim_end().hash(&mut hasher);
        }
        for child in &children {
            (child.digest(), child.has_comma && !child.traits.needs_comma).hash(&mut hasher);
        }
        let (space, comments, remark, has_comma) = Default::default();
        let code_digest = hasher.finish();
        Element { traits, space, comments, code, has_comma, remark, bytes, code_digest, children }
    }

    /// Gives an element its comma and its remark. Returns the rest of the gap after it.
    fn finish_line(&self, element: &mut Element<'a>, gap: Range<usize>) -> Range<usize> {
        let mut at = gap.start;
        let spaced = self.text[gap.clone()].trim_start();
        if spaced.starts_with(',') {
            (element.has_comma, at) = (true, gap.end - spaced.len() + 1);
        }
        let ends_line = |comment: &&Range<usize>| {
            !element.code.is_empty()
                && self.text[at..comment.start].chars().all(|it| matches!(it, ' ' | '\t'))
                && self.text[comment.end..].chars().next().is_none_or(|it| it == '\n')
        };
        if let Some(comment) = self.comments_in(&gap).first().filter(ends_line) {
            (element.remark, at) = (&self.text[at..comment.end], comment.end);
        }
        element.bytes.end = at;
        at..gap.end
    }

    /// The comments directly above `next` are its own. Each other block becomes an element.
    fn share_out(&self, gap: Range<usize>, before: &mut Vec<Element<'a>>, next: &mut Element<'a>) {
        let comments = self.comments_in(&gap);
        let is_attached = |comment: &Range<usize>, below: usize| {
            let is_doc = self.text[comment.clone()].starts_with("///");
            is_doc || self.text[comment.end..below].matches('\n').count() < 2
        };
        let mut at = gap.start;
        for block in comments.chunk_by(|above, below| is_attached(above, below.start)) {
            let (first, last) = (&block[0], &block[block.len() - 1]);
            let space = &self.text[at..first.start];
            let describes_next = Some(last) == comments.last()
                && is_attached(last, gap.end)
                && !has_inner_doc(&self.text[first.start..last.end])
                && !matches!(next.code, "" | "}" | "]" | ")");
            if describes_next {
                (next.space, next.comments) = (space, &self.text[first.start..gap.end]);
                next.bytes.start = first.start;
                return;
            }
            let mut shape = Shape::token(self.text, first.start..last.end);
            (shape.traits.kind, shape.traits.may_repeat) = (Kind::Comment, true);
            before.push(Element { space, ..self.element(shape) });
            at = last.end;
        }
        next.space = &self.text[at..gap.end];
    }

    fn comments_in(&self, gap: &Range<usize>) -> &[Range<usize>] {
        let rest = &self.comments[self.comments.partition_point(|it| it.start < gap.start)..];
        &rest[..rest.partition_point(|it| it.start < gap.end)]
    }
}

/// Whether some of these comments describe what holds them, and not what follows.
pub(crate) fn has_inner_doc(comments: &str) -> bool {
    comments
        .lines()
        .map(str::trim_start)
        .any(|line| line.starts_with("//!") || line.starts_with("/*!"))
}
