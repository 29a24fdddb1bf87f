//! Keeps an edited file's summary as its difference from the original's, so that a thousand
//! branches' versions of a large file cost little more than their edits.

use std::{borrow::Cow, hash::Hash, ops::Range, sync::Arc};

use imara_diff::{Algorithm, Diff, InternedInput};
use keelson_macros::decision;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Code, ItemId, Op, Ref, RefId, Summary, Ty};
use crate::Name;

/// A summary stays whole if more than one in so many of its references are new or gone.
const MAX_PATCH_SHARE: usize = 2;
/// A file with fewer references counts as having so many.
const SMALL_FILE_REFS: usize = 200;

/// What turns the original's code and lines into a summary's own.
#[decision("summaries-as-differences")]
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Edits {
    /// Between their [`relative`] forms.
    refs: Patch<Ref>,
    types: Patch<Ty>,
    line_hashes: Patch<u32>,
    /// The names that only one of the two mentions. Sorted.
    toggled_names: Box<[Name]>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Patch<T>(Box<[Splice<T>]>);

/// A range of a list, and what replaces it.
type Splice<T> = (Range<u32>, Box<[T]>);

impl Summary {
    /// The same summary, holding none of what `original` holds already. One that has little left in
    /// common with it stays whole, so that later versions can differ from that.
    #[must_use]
    pub fn sharing(mut self, original: &Summary) -> Summary {
        // Whether or not `original` has edits of its own, its fields are whole, so no chain forms.
        let (old, new) = (&original.code, self.code());
        let refs = Patch::between(&relative(&old.refs), &relative(&new.refs));
        if refs.size() * MAX_PATCH_SHARE > new.refs.len().max(SMALL_FILE_REFS) {
            return self;
        }
        let names = old.names.iter().chain(&new.names).copied();
        let mut toggled: Vec<_> =
            names.filter(|&it| old.mentions(it) != new.mentions(it)).collect();
        toggled.sort_unstable();
        let edits = Edits {
            refs,
            types: Patch::between(&old.types, &new.types),
            line_hashes: Patch::between(&original.line_hashes, &self.line_hashes()),
            toggled_names: toggled.into(),
        };
        self.edits = Some(Box::new(edits));
        (self.code, self.line_hashes) = (original.code.clone(), original.line_hashes.clone());
        self.vocabulary = Arc::new(self.vocabulary.beyond(&original.vocabulary));
        if self.outline == original.outline {
            self.outline = original.outline.clone();
        }

        let earlier: FxHashMap<_, _> =
            original.outline.ids().map(|id| (original.detail(id).key, id)).collect();
        let mut own_outline = Arc::get_mut(&mut self.outline);
        for (at, detail) in self.details.iter_mut().enumerate() {
            let Some(&was) = earlier.get(&detail.key) else { continue };
            share(&mut detail.fingerprint, &original.detail(was).fingerprint);
            if let Some(outline) = &mut own_outline {
                share(outline.signature_mut(ItemId::new(at)), &original.outline[was].signature);
            }
        }
        self
    }

    /// It may have to be put together, so ask [`Summary::mentions`] first.
    pub(crate) fn code(&self) -> Cow<'_, Code> {
        let Some(edits) = &self.edits else { return Cow::Borrowed(&self.code) };
        let names = self.code.names.iter().chain(&edits.toggled_names).copied();
        let mut names: Vec<_> = names.filter(|&it| self.mentions(it)).collect();
        names.sort_unstable();
        Cow::Owned(Code {
            refs: absolute(&edits.refs.apply(&relative(&self.code.refs))),
            types: edits.types.apply(&self.code.types).into(),
            names: names.into(),
        })
    }

    pub(crate) fn mentions(&self, name: Name) -> bool {
        let is_toggled = |it: &Edits| it.toggled_names.binary_search(&name).is_ok();
        self.code.mentions(name) != self.edits.as_deref().is_some_and(is_toggled)
    }

    /// Enough to diff it without its text.
    pub(crate) fn line_hashes(&self) -> Cow<'_, [u32]> {
        match &self.edits {
            Some(edits) => Cow::Owned(edits.line_hashes.apply(&self.line_hashes)),
            None => Cow::Borrowed(&self.line_hashes),
        }
    }
}

impl<T: Clone + Eq + Hash> Patch<T> {
    fn between(old: &[T], new: &[T]) -> Patch<T> {
        // Interning is the dear part, so what is equal at both ends is left out of it.
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[head..], &new[head..]);
        let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let mut input = InternedInput::default();
        input.update_before(old[..old.len() - tail].iter().map(Some));
        input.update_after(new[..new.len() - tail].iter().map(Some));
        let splice = |imara_diff::Hunk { before, after }| {
            let replaced = before.start + head as u32..before.end + head as u32;
            (replaced, new[after.start as usize..after.end as usize].into())
        };
        Patch(Diff::compute(Algorithm::Myers, &input).hunks().map(splice).collect())
    }

    /// How many elements it adds or removes.
    fn size(&self) -> usize {
        self.0.iter().map(|(replaced, replacement)| replaced.len().max(replacement.len())).sum()
    }

    fn apply(&self, old: &[T]) -> Vec<T> {
        let (mut new, mut kept_from) = (Vec::with_capacity(old.len()), 0);
        for (replaced, replacement) in &self.0 {
            new.extend_from_slice(&old[kept_from..replaced.start as usize]);
            new.extend_from_slice(replacement);
            kept_from = replaced.end as usize;
        }
        new.extend_from_slice(&old[kept_from..]);
        new
    }
}

fn share<T: Clone + PartialEq>(own: &mut T, original: &T) {
    if own == original {
        own.clone_from(original);
    }
}

/// Each position as a distance from the one before, so that an edit leaves what follows it equal.
fn relative(refs: &[Ref]) -> Box<[Ref]> {
    recode(refs, |value, last| value.wrapping_sub(std::mem::replace(last, value)))
}

fn absolute(refs: &[Ref]) -> Box<[Ref]> {
    recode(refs, |distance, last| {
        *last = last.wrapping_add(distance);
        *last
    })
}

/// Passes each position through `step`, with the last one of its kind.
fn recode(refs: &[Ref], step: impl Fn(u32, &mut u32) -> u32) -> Box<[Ref]> {
    let (mut item, mut line, mut types) = (0, 0, 0_u32);
    let recoded = refs.iter().enumerate().map(|(at, it)| {
        let mut it = *it;
        it.item = ItemId::new(step(it.item.index() as u32, &mut item) as usize);
        it.input = it.input.map(|input| RefId::new(at - input.index()));
        types += u32::from(it.op == Op::Typed);
        // What stems from a written type has no place, and that type's index for a name.
        match it.len {
            0 => it.name = Name(types.wrapping_sub(it.name.0)),
            _ => it.line = step(it.line, &mut line),
        }
        it
    });
    recoded.collect()
}

#[cfg(test)]
mod tests {
    use keelson_model::Edition;

    use super::*;

    const SOURCE: &str = include_str!("sharing.rs");

    fn summary(lines: &[&str]) -> Summary {
        Summary::of(&lines.join("\n"), Edition::E2024).unwrap()
    }

    #[test]
    fn an_edited_summary_is_what_a_whole_one_is() {
        let mut random = fastrand::Rng::with_seed(9);
        let mut lines: Vec<_> = SOURCE.lines().collect();
        let mut original = summary(&lines);
        for _ in 0..40 {
            let (from, to) = (random.usize(..lines.len()), random.usize(..lines.len()));
            match random.u8(..3) {
                0 => drop(lines.remove(from)),
                1 => lines.insert(to, lines[from]),
                _ => lines.insert(to, "fn added(text: Option<Novel>) { text?.novelty(7); }"),
            }
            let (whole, edited) = (summary(&lines), summary(&lines).sharing(&original));
            let describe = |it: &Summary| {
                let words = whole.vocabulary.entries().map(|(name, _)| it.vocabulary.text(name));
                let words: Vec<_> = words.collect();
                format!("{:?}", (it.code(), it.line_hashes(), &it.outline, &it.details, words))
            };
            assert!(describe(&edited) == describe(&whole), "{}", lines.join("\n"));
            original = edited;
        }
    }

    #[test]
    fn a_rewritten_file_lets_go_of_its_original() {
        let original = summary(&[SOURCE]);
        let rewritten = summary(&[include_str!("outline.rs")]).sharing(&original);
        assert!(rewritten.edits.is_none() && Arc::strong_count(&original.code) == 1);
    }

    #[test]
    fn an_edit_at_the_top_keeps_only_itself() {
        let mut lines: Vec<_> = SOURCE.lines().collect();
        let original = summary(&lines);
        lines.insert(3, "fn added(text: Option<Novel>) { text?.novelty(7); }");
        let edits = summary(&lines).sharing(&original).edits.unwrap();
        let kept: usize = edits.refs.0.iter().map(|(_, refs)| refs.len()).sum();
        assert!(kept < 12 && original.code.refs.len() > 20 * kept, "{kept} references are kept");
    }
}
