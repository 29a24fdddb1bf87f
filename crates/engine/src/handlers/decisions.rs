//! A decision's life. The analyzer plans each command from the saved files, and this writes them.

use std::{fs, time::SystemTime};

use keelson_analyzers::{
    decisions::commands::{self, Commands, Plan},
    tasks::foreign_decider,
};
use keelson_exec::Writer;
use keelson_model::{
    Error, ErrorCode, FileChange, RelPath,
    request::{self, Decisions, Done},
};
use keelson_records::Document;
use keelson_workspace::resolve_inside;

use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
    query::QueryContext,
};

/// How far back `ack` looks for the text that a link was written against.
const MAX_COMMITS: usize = 2_000;

impl Command for request::NewDecision {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        if let Some(question) = &self.decides
            && let Some(task) =
                command.read(Text::Saved, |cx| Some(foreign_decider(cx, question)?.task.clone()))
        {
            let message = format!(
                "{} is to decide that. Give your view with `keelson task tell {} TEXT`",
                task.label(),
                task.id
            );
            return Err(Error::new(ErrorCode::AlreadyDecided, message));
        }
        command.create_decision(|commands| commands.create(&self, &today()))
    }
}

/// As in `2025-01-31`.
pub(super) fn today() -> String {
    format!("{:.10}", humantime::format_rfc3339_seconds(SystemTime::now()).to_string())
}

impl Command for request::SealDecision {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        command.carry_out(|commands| commands.seal(&self.id))
    }
}

impl Command for request::ReviseDecision {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        command.carry_out(|it| it.revise(&self.id, self.why.as_deref(), self.gradual))
    }
}

impl Command for request::EnforceDecision {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        command.carry_out(|commands| commands.enforce(&self.id))
    }
}

impl Query for request::DiffDecision {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Self::Reply, Error> {
        query.decisions(|commands| commands.diff(&self.id))
    }
}

impl Command for request::Supersede {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        command.carry_out(|commands| commands.supersede(&self.old, &self.by, self.why.as_deref()))
    }
}

impl Command for request::AckDecision {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let paths: Vec<_> =
            self.paths.iter().map(|it| command.path(it)).collect::<Result<_, _>>()?;
        command.carry_out(|commands| commands.ack(&self.id, &paths, self.dry_run))
    }
}

impl Query for request::ListDecisions {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Decisions, Error> {
        query.decisions(|commands| Ok(commands.list()))
    }
}

impl Query for request::ShowDecision {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Self::Reply, Error> {
        query.decisions(|commands| commands.show(&self.id))
    }
}

impl QueryContext {
    fn decisions<T>(
        &self,
        run: impl FnOnce(&Commands<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let folder = format!("{}/", self.path(".")?);
        self.read(Text::Saved, |cx| run(&Commands::new(cx, self, folder.trim_start_matches('/'))))
    }
}

impl CommandContext<'_> {
    pub(super) fn create_decision(
        &mut self,
        command: impl FnOnce(&Commands<'_>) -> Result<Plan, Error>,
    ) -> Result<Done, Error> {
        // The lock also makes processes pick their numbers one at a time.
        let writer = self.writer()?;
        let mut plan = self.decisions(command)?;
        // A file that git ignores, or that is excluded, is in no index.
        for FileChange { path, .. } in &plan.files {
            if self.read_file(path)?.is_some() {
                return Err(Error::new(
                    ErrorCode::AlreadyExists,
                    format!("`{path}` exists already"),
                ));
            }
            plan.message.extend(self.caution_if_ignored(path).map(|it| format!("\nBut {it}")));
        }
        self.write_plan(&writer, plan)
    }

    fn carry_out(
        &mut self,
        command: impl FnOnce(&Commands<'_>) -> Result<Plan, Error>,
    ) -> Result<Done, Error> {
        let writer = self.writer()?;
        let plan = self.decisions(command)?;
        self.write_plan(&writer, plan)
    }

    fn write_plan(&mut self, writer: &Writer, plan: Plan) -> Result<Done, Error> {
        self.write(writer, &plan.files)?;
        Ok(Done {
            message: plan.message,
            files: plan.files.into_iter().map(|it| it.path).collect(),
        })
    }
}

impl commands::Worktree for QueryContext {
    fn read(&self, path: &RelPath) -> Result<String, Error> {
        self.read_indexed(path)
    }

    fn markdown_in(&self, folder: &str) -> Vec<(String, String)> {
        let inside = resolve_inside(&self.worktree().root, folder).ok();
        let entries = inside.and_then(|it| fs::read_dir(it).ok()).into_iter().flatten().flatten();
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|it| it.ends_with(".md"))?;
            let text = self.read_file(&RelPath::join(folder, &name)?).ok()??;
            Some((name, text))
        };
        entries.filter_map(read).collect()
    }

    fn names_anywhere(&self, folder: &str) -> Vec<String> {
        let checkouts = self.repository().checkouts().unwrap_or_default();
        let folders = checkouts.iter().filter_map(|it| fs::read_dir(it.root.join(folder)).ok());
        folders.flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
    }

    fn find_past(&self, path: &RelPath, is_wanted: &dyn Fn(&Document) -> bool) -> Option<String> {
        let repository = self.repository();
        let commits = repository.first_parents(self.worktree().checkout.head?).take(MAX_COMMITS);
        let mut newer = None;
        let versions = commits.map_while(|commit| repository.blob_at(commit, path));
        let mut texts = versions.filter(|&id| newer.replace(id) != Some(id)).filter_map(|id| {
            repository.fetch_missing([id]);
            String::from_utf8(repository.source(path, id, Document::MAX_BYTES as u64).ok()?).ok()
        });
        texts.find(|text| is_wanted(&Document::parse(text)))
    }
}
