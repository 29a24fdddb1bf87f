//! `review` and `review stats`.

use std::ffi::OsString;

use keelson_model::{
    Error,
    request::{Catches, CountCatches, ReviewBranch, Verdict},
};

use super::own_process::{self, option};
use crate::{
    command::CommandContext,
    handler::{Command, Policy, Query},
    query::QueryContext,
};

impl Command for ReviewBranch {
    const POLICY: Policy = Policy::LEDGER.for_anyone();

    fn run(self, command: &mut CommandContext<'_>) -> Result<Verdict, Error> {
        let options = [
            option("base", self.base),
            option("transcript", self.transcript),
            option("why", self.why),
        ];
        let mut arguments = vec![OsString::from("review")];
        arguments.extend(options.into_iter().flatten().chain(self.all.then(|| "--all".into())));
        arguments.extend(self.branch.into_iter().flat_map(|branch| ["--".into(), branch.into()]));
        own_process::run(command, &arguments)
    }
}

impl Query for CountCatches {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<Catches, Error> {
        query.require_ledger()?;
        Ok(Catches {
            lenses: query
                .ledger()
                .lenses
                .iter()
                .map(|(name, tally)| (name.to_owned(), tally.clone()))
                .collect(),
        })
    }
}
