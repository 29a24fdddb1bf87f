//! The `command` client: any program, with the prompt on its standard input.

use anyhow::{Result, ensure};
use keelson_exec::Process;
use keelson_model::AgentProfile;

use super::{Client, Ending, Job};

const MAX_OUTPUT_BYTES: u64 = 32 << 20;
const KEPT_BYTES: u64 = 2 << 10;

pub(super) struct CommandClient {
    /// Never empty.
    words: Vec<String>,
}

impl CommandClient {
    pub(super) fn new(
        AgentProfile { command, launcher, .. }: &AgentProfile,
    ) -> Result<CommandClient> {
        ensure!(
            !command.is_empty(),
            "its agent has `client = \"command\"`, and so needs a `command`"
        );
        Ok(CommandClient { words: [&launcher[..], command].concat() })
    }
}

impl Client for CommandClient {
    fn run(&self, job: &Job<'_>) -> Result<Ending> {
        let process = Process::new(&self.words[0], job.folder).args(&self.words[1..]);
        let process = process.only_env(job.variables.iter().cloned()).input(job.prompt.into());
        let ended = process
            .printing_at_most(MAX_OUTPUT_BYTES)
            .keeping_last(KEPT_BYTES)
            .run(job.deadline)?;
        let output = if ended.stderr.is_empty() { ended.stdout } else { ended.stderr };
        Ok(Ending {
            status: ended.status,
            output: String::from_utf8_lossy(&output).trim().to_owned(),
        })
    }
}
