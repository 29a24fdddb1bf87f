//! Checks the places that lenses name, and gives each by its line in the reviewed commit.

use keelson_engine::landing::line_follower;
use keelson_model::{
    ContentId, Error, ErrorCode, Finding, RelPath, Remark, Review, count, one_line,
};

use super::{diff::FileDiff, subject::Subject};

const MAX_EXCERPT_BYTES: usize = 1_000;
const MAX_EXCERPTS: usize = 100;

pub(super) struct Places<'a> {
    subject: &'a Subject<'a>,
}

impl<'a> Places<'a> {
    pub(super) fn new(subject: &'a Subject<'a>) -> Places<'a> {
        Places { subject }
    }

    /// `place` is `PATH:LINE` or `PATH:LINE-END`, in `tree`. The path may also start from `folder`.
    pub(super) fn locate(
        &self,
        place: &str,
        folder: &str,
        tree: ContentId,
    ) -> Result<(RelPath, u32, u32), Error> {
        let refusal = |fault: String| {
            Error::new(
                ErrorCode::NoSuchLine,
                format!("{fault}. The finding was not recorded: correct it, and add it again"),
            )
        };
        let (typed, line, end) = parse(place).ok_or_else(|| {
            refusal(format!("`{}` names no line: write it as `src/lib.rs:12`", one_line(place)))
        })?;
        let spellings =
            [RelPath::join("", typed), RelPath::join(folder, typed)].into_iter().flatten();
        // A file that the change deletes has only its earlier lines.
        let trees = [tree, self.subject.fork.0];
        let mut found = spellings.flat_map(|path| trees.map(|tree| (path.clone(), tree)));
        let (text, path, tree) = found
            .find_map(|(path, tree)| Some((self.subject.text(tree, &path)?, path, tree)))
            .ok_or_else(|| {
                refusal(format!(
                    "there is no file `{}`: give its path from the repository's root",
                    one_line(typed)
                ))
            })?;
        let length = text.lines().count().max(1);
        if line == 0 || end < line || end as usize > length {
            return Err(refusal(format!(
                "`{}` does not exist: `{path}` has {}",
                one_line(place),
                count(length, "line")
            )));
        }
        let (line, end) = self.follow(&path, tree, line, end);
        Ok((path, line, end))
    }

    /// An earlier review's remarks, where their lines are now.
    pub(super) fn follow_from(&self, previous: &Review) -> Vec<Remark> {
        let follow = |remark: &Remark| {
            let tree = previous.commit.parse().unwrap_or(self.subject.tip.0);
            let (line, end_line) = self.follow(&remark.path, tree, remark.line, remark.end_line);
            Remark { line, end_line, ..remark.clone() }
        };
        previous.remarks.iter().map(follow).collect()
    }

    /// From lines of the reviewed commit to those of `tree`.
    pub(super) fn move_ranges(&self, changes: &mut [FileDiff], tree: ContentId) {
        let tip = self.subject.tip.0;
        for FileDiff { path, ranges, .. } in changes.iter_mut().filter(|_| tree != tip) {
            if let Some((own, merged)) =
                self.subject.text(tip, path).zip(self.subject.text(tree, path))
            {
                let follow = line_follower(own.as_bytes(), merged.as_bytes());
                ranges.iter_mut().for_each(|it| {
                    *it = follow(it.start)..follow(it.end - 1).max(follow(it.start)) + 1
                });
            }
        }
    }

    pub(super) fn with_excerpts(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        for location in findings.iter_mut().take(MAX_EXCERPTS).flat_map(|it| &mut it.locations) {
            let text = self.subject.text(self.subject.tip.0, &location.path).unwrap_or_default();
            if let Some(line) = text
                .lines()
                .nth(location.line as usize - 1)
                .filter(|it| it.len() <= MAX_EXCERPT_BYTES)
            {
                let width = |text: &str| text.chars().count() as u32;
                (location.column, location.end_column) =
                    (width(line) - width(line.trim_start()) + 1, width(line) + 1);
                location.excerpt = Some(line.to_owned());
            }
        }
        findings
    }

    fn follow(&self, path: &str, tree: ContentId, line: u32, end: u32) -> (u32, u32) {
        let tip = self.subject.tip.0;
        let texts =
            (tree != tip).then(|| self.subject.text(tree, path).zip(self.subject.text(tip, path)));
        let Some((then, now)) = texts.flatten() else { return (line, end) };
        let follow = line_follower(then.as_bytes(), now.as_bytes());
        (follow(line), follow(end).max(follow(line)))
    }
}

/// A column after the line is passed over, since compilers print one.
fn parse(place: &str) -> Option<(&str, u32, u32)> {
    let (rest, last) = place.trim().rsplit_once(':')?;
    let with_column = rest.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
    let (path, lines) = with_column.unwrap_or((rest, last));
    let (line, end) = lines.split_once('-').unwrap_or((lines, lines));
    Some((path, line.parse().ok()?, end.parse().ok()?))
}
