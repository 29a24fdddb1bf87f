//! Divides a file into child modules.
//!
//! The parts are private children of the file's module, which re-exports what was visible, so no
//! path changes and no other file is touched. Only the compiler knows what a name means: a first
//! draft imports everything, and [`Evidence`] carries the compiler's answers into the next.

mod cluster;
mod evidence;
mod exports;
mod families;
mod grouping;
mod imports;
mod layout;
mod names;
mod neighbours;
mod plan;
mod scope;
mod subject;
mod text;
mod themes;
mod traits;
mod units;
mod write;

use keelson_index::Anatomy;
use keelson_model::{
    Error, ErrorCode, RelPath, list,
    request::{Part, Proposal, SplitSubject},
};
use keelson_records::{normalize, split_byte_order_mark, usual_line_end};

pub use self::{
    evidence::{Evidence, MarkedSpan},
    subject::subject,
};
use self::{
    grouping::Sizes,
    imports::{Import, ImportState},
    layout::Layout,
    plan::Plan,
};

/// A longer part would be the next file to split.
const MAX_PART_LINES: usize = 800;
/// Inline modules move out whole and may be divided in turn, down to this depth.
const MAX_DEPTH: usize = 3;

/// A file as the split would leave it.
pub struct Draft {
    pub path: RelPath,
    /// With `\n` for line ends, and no byte-order mark.
    text: String,
    items: Vec<String>,
    /// Its longest item, and how many lines that has.
    longest: Option<(String, usize)>,
    /// Those that the split controls, dropped ones included.
    imports: Vec<Import>,
    /// For a file that is divided, the plan that says how.
    plan: Option<String>,
}

/// The subject's own file comes first.
pub fn draft(subject: &SplitSubject, evidence: &Evidence) -> Result<Vec<Draft>, Error> {
    let refuse = |why: String| {
        Error::new(ErrorCode::CannotSplit, format!("cannot split `{}`: {why}", subject.path))
    };
    let subject = SplitSubject { text: normalize(&subject.text).into_owned(), ..subject.clone() };
    let lines = subject.text.lines().count();
    let cap = (lines * 2 / 5).min(subject.max_lines).min(MAX_PART_LINES);
    let sizes = Sizes {
        cap,
        limit: (lines * 2 / 3).min(subject.max_lines),
        room: (lines * 3 / 4).min(subject.max_lines),
    };
    // Imports do not count, so that pruning them cannot change the verdict.
    let keeps_too_much = |it: &Obstacle| subject.plan.is_none() && it.kept * 8 > lines * 7;
    let (mut drafts, mut obstacle) = divide(&subject, sizes, evidence, 0).map_err(refuse)?;
    // Maintainers would rather keep a type's methods together, so those are divided only as a last resort.
    if obstacle.as_ref().is_some_and(|it| keeps_too_much(it) || it.kept * 2 > subject.max_lines * 3)
    {
        let sizes = Sizes { limit: cap, ..sizes };
        (drafts, obstacle) = divide(&subject, sizes, evidence, 0).map_err(refuse)?;
    }
    match obstacle.filter(|it| keeps_too_much(it) || subject.plan.is_none() && drafts.len() == 1) {
        Some(Obstacle { kept, cause }) => Err(refuse(format!(
            "{kept} of its {lines} lines would stay together, since {cause}; divide that by hand \
             first, or leave the file whole"
        ))),
        None if drafts.len() == 1 => Err(refuse("it has no items".to_owned())),
        None => Ok(drafts),
    }
}

pub fn propose(subject: &SplitSubject, drafts: &[Draft]) -> Proposal {
    let part = |draft: &Draft| Part {
        path: draft.path.clone(),
        lines: draft.text.lines().count(),
        items: draft.items.clone(),
    };
    let note = |draft: &Draft| {
        let path = &draft.path;
        match draft.longest.as_ref()? {
            (item, lines) if *lines > subject.max_lines => Some(format!(
                "`{path}` is still over the limit, since `{item}` alone has {lines} lines: divide that \
                 by hand"
            )),
            _ if draft.text.lines().count() > subject.max_lines => Some(format!(
                "`{path}` has over {} lines: divide it in the plan, or split it in turn",
                subject.max_lines
            )),
            _ => None,
        }
    };
    Proposal {
        notes: drafts
            .iter()
            .filter_map(note)
            .chain(drafts.iter().filter_map(Draft::allowed_imports_note))
            .collect(),
        file: subject.path.clone(),
        lines: subject.text.lines().count(),
        commits: subject.commits.len(),
        parts: drafts.iter().map(part).collect(),
        checks: Vec::new(),
        plan: drafts[0].plan.clone().unwrap_or_default(),
    }
}

impl PartialEq for Draft {
    fn eq(&self, other: &Draft) -> bool {
        (&self.path, &self.text) == (&other.path, &other.text)
    }
}

impl Draft {
    /// Names the imports that no build here uses, and that another build may need.
    fn allowed_imports_note(&self) -> Option<String> {
        let doubtful = self.imports.iter().filter(|it| it.state == ImportState::Tolerated);
        let paths: Vec<_> = doubtful.map(Import::key).collect();
        (!paths.is_empty()).then(|| {
            format!(
                "`{}` keeps {} under an `allow`, for code that no build here compiles: remove what \
                 that code does not need",
                self.path,
                list(paths)
            )
        })
    }

    /// With the subject's line ends, and its byte-order mark if this is its file.
    pub fn bytes(&self, subject: &SplitSubject) -> String {
        let (mark, _) = split_byte_order_mark(&subject.text);
        let mark = if self.path == subject.path { mark } else { "" };
        format!("{mark}{}", self.text.replace('\n', usual_line_end(&subject.text)))
    }
}

/// The longest stretch of the subject that ends up in one file, and why.
struct Obstacle {
    kept: usize,
    cause: String,
}

fn divide(
    subject: &SplitSubject,
    sizes: Sizes,
    evidence: &Evidence,
    depth: usize,
) -> Result<(Vec<Draft>, Option<Obstacle>), String> {
    let anatomy = Anatomy::of(&subject.text, subject.edition)?;
    let lent = subject.macros.iter().filter_map(|it| Anatomy::of(it, subject.edition).ok());
    let lent: Vec<_> = lent.flat_map(|it| it.pieces).collect();
    let plan = subject.plan.as_ref().map(|it| Plan::read(it, subject)).transpose()?;
    let layout = Layout::new(subject, &anatomy, &lent, plan.as_ref(), sizes)?;
    let (mut drafts, mut obstacles) = (write::files(&layout, evidence), layout.obstacles());
    for (piece, module) in layout.modules() {
        // Moving a body out whole cannot break it. Dividing it can, so it must be compiled here.
        let is_unchecked = scope::is_unchecked(&piece.conditions);
        // Tests read well in one long file.
        let is_whole = depth == MAX_DEPTH || is_unchecked || piece.conditions == ["test"];
        let sizes =
            if is_whole { Sizes { cap: usize::MAX, limit: usize::MAX, ..sizes } } else { sizes };
        let (mut inner, mut obstacle) = divide(&module, sizes, evidence, depth + 1)?;
        if is_unchecked {
            let cause = format!("`mod {}` may be for another platform", piece.name);
            obstacle = Some(Obstacle { kept: module.text.lines().count(), cause });
        }
        drafts.append(&mut inner);
        obstacles.extend(obstacle.filter(|_| is_unchecked || piece.conditions != ["test"]));
    }
    Ok((drafts, obstacles.into_iter().max_by_key(|it| it.kept)))
}
