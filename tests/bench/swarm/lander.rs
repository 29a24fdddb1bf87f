//! Moves the base as fast as is asked, with one git process.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::team::Team;

pub(super) struct Lander<'a> {
    team: &'a Team<'a>,
    git: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl<'a> Lander<'a> {
    pub(super) fn start(team: &'a Team<'a>) -> Result<Lander<'a>> {
        let mut git = Command::new("git");
        git.args(["fast-import", "--quiet", "--date-format=now"]).current_dir(&team.sample.root);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) = git.stdin.take().zip(git.stdout.take()).context("no pipes")?;
        writeln!(input, "reset refs/heads/{0}\nfrom refs/heads/{0}^0", team.base)?;
        Ok(Lander { team, git, input, output: BufReader::new(output) })
    }

    /// Commits a version of one of the files that workers edit.
    pub(super) fn land_edit(&mut self, rng: &mut Rng) -> Result<()> {
        let files = &self.team.sample.small_files;
        let file = &files[rng.usize(..files.len())];
        let version = &file.versions[rng.usize(..file.versions.len())];
        let text = format!("{version}// Landing {}.\n", rng.u64(..));
        self.commit(&format!("M 100644 inline {}\ndata {}\n{text}", file.path, text.len()))
    }

    /// Merges a worker's branch, whose side wins in each of its files.
    pub(super) fn land_branch(&mut self, worker: usize) -> Result<()> {
        let Team { sample, roots, .. } = self.team;
        let mut commands = format!("merge refs/heads/worker-{worker}^0\n");
        for file in sample.files_of(worker) {
            let blob =
                super::sample::git(&roots[worker], &["rev-parse", &format!("HEAD:{}", file.path)])?;
            commands += &format!("M 100644 {} {}\n", blob.trim(), file.path);
        }
        self.commit(&commands)
    }

    fn commit(&mut self, commands: &str) -> Result<()> {
        let header =
            format!("commit refs/heads/{}\ncommitter bench <> now\ndata 5\nLand\n", self.team.base);
        write!(self.input, "{header}{commands}\ncheckpoint\nprogress landed\n")?;
        ensure!(self.output.read_line(&mut String::new())? > 0, "git fast-import has ended");
        Ok(())
    }
}

impl Drop for Lander<'_> {
    fn drop(&mut self) {
        _ = writeln!(self.input, "done");
        _ = self.git.wait();
    }
}
