//! Many editors typing at a fixed rate, whether or not the server keeps up.

use std::{
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{
    editor::Editor,
    sample::{History, Sample},
};

pub(super) struct Crowd<'a> {
    typists: Vec<(Editor, &'a History)>,
    edits_made: usize,
}

#[derive(Default)]
pub(super) struct Typed {
    /// From when each edit was due to the first diagnostics that include it.
    pub(super) latencies: Vec<Duration>,
    /// How many were answered for their own version, rather than merged into a later one.
    pub(super) answered_alone: usize,
}

impl<'a> Crowd<'a> {
    /// An editor in each worktree, with one of its changed files open.
    pub(super) fn join(sample: &'a Sample, roots: &[PathBuf]) -> Result<Crowd<'a>> {
        let join = |(root, file): (&PathBuf, &'a History)| {
            let mut editor = sample.editor(root)?;
            editor.time(&file.path, &file.versions[1])?;
            Ok((editor, file))
        };
        let files = sample.small_files.iter().cycle().step_by(5);
        let typists = roots.iter().zip(files).map(join).collect::<Result<_>>()?;
        Ok(Crowd { typists, edits_made: 0 })
    }

    /// Each editor in turn redoes or undoes its edit, at `rate` edits a second in all.
    pub(super) fn type_at(&mut self, rate: u32, duration: Duration) -> Result<Typed> {
        let started = Instant::now();
        let mut sent = vec![Vec::new(); self.typists.len()];
        for turn in 0..rate * duration.as_secs() as u32 {
            let due = started + Duration::from_secs(1) * turn / rate;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let (round, at) = (self.edits_made / sent.len(), self.edits_made % sent.len());
            let (editor, file) = &mut self.typists[at];
            let text = &file.versions[round % 2];
            sent[at].push((
                due,
                editor.set(&file.path, &format!("{text}// Edit {}.\n", self.edits_made))?,
            ));
            self.edits_made += 1;
        }
        let mut typed = Typed::default();
        for ((editor, file), sent) in self.typists.iter().zip(sent) {
            let mut open = &sent[..];
            while let Some(&(_, first)) = open.first() {
                let answer = editor.wait(&file.path, |it| it.version >= Some(first))?;
                let (answered, rest) =
                    open.split_at(open.partition_point(|it| Some(it.1) <= answer.version));
                typed.latencies.extend(answered.iter().map(|&(due, _)| answer.at - due));
                typed.answered_alone += 1;
                open = rest;
            }
        }
        Ok(typed)
    }
}
