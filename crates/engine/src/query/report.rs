//! The narrowing that every list of findings shares.

use keelson_analyzers::Context;
use keelson_model::{
    Error, Finding, Location, PathSet,
    request::{Filter, Findings},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::QueryContext;

/// A longer line is generated or minified, and no help to a reader.
const MAX_EXCERPT_BYTES: usize = 1_000;
/// Reading fewer is not worth another thread.
const FILES_PER_THREAD: usize = 4;

impl QueryContext {
    /// Makes a reply of findings that `Context::finish` has sorted.
    pub(crate) fn report(
        &self,
        cx: &Context<'_>,
        mut findings: Vec<Finding>,
        filter: &Filter,
    ) -> Result<Findings, Error> {
        self.narrow(cx, &mut findings, filter)?;
        let total = findings.len();
        findings.truncate(filter.limit.unwrap_or(usize::MAX));
        add_excerpts(cx, &mut findings, filter.excerpts);
        Ok(Findings {
            findings,
            worker: self.worker.to_string(),
            files: cx.view.files().summaries().count(),
            total,
            weak_left_out: None,
            history: None,
            problems: Vec::new(),
        })
    }

    /// Keeps the findings in the filter's crate and paths, and of its owner.
    pub(crate) fn narrow(
        &self,
        cx: &Context<'_>,
        findings: &mut Vec<Finding>,
        filter: &Filter,
    ) -> Result<(), Error> {
        let mut keep = |wanted: &dyn Fn(&Location) -> bool| {
            findings.retain(|it| it.locations.iter().any(wanted))
        };
        if let Some(name) = &filter.package {
            let graph = cx.view.tree.graph();
            let package = graph.named(name).ok_or_else(|| {
                Error::failed(format!(
                    "there is no crate `{name}` in this worktree: use the `name` in its Cargo.toml"
                ))
            })?;
            keep(&|location| graph.package_of(&location.path) == Some(package));
        }
        if let Some(glob) =
            filter.path.as_deref().map(|it| self.path(it)).transpose()?.filter(|it| !it.is_empty())
        {
            let paths = PathSet::new(&[glob.to_string()], &[]).map_err(Error::failed)?;
            keep(&|location| paths.contains(&location.path));
        }
        if let Some(owner) = &filter.owner {
            findings.retain(|finding| finding.owners.contains(owner));
        }
        Ok(())
    }
}

/// Gives their lines' text to the first `count` findings of each rule and severity.
fn add_excerpts(cx: &Context<'_>, findings: &mut [Finding], count: usize) {
    let (mut given, mut by_file) = (FxHashMap::<_, usize>::default(), FxHashMap::default());
    for finding in findings {
        let given = given.entry((finding.rule, finding.severity)).or_default();
        *given += 1;
        for location in finding.locations.iter_mut().filter(|_| *given <= count) {
            let Some(id) = location.content else { continue };
            by_file.entry(id).or_insert_with(Vec::new).push(location);
        }
    }
    let objects = cx.swarm.objects;
    Vec::from_iter(by_file).into_par_iter().with_min_len(FILES_PER_THREAD).for_each(
        |(id, mut locations)| {
            let Some(text) = objects.text(&locations[0].path, id) else { return };
            locations.sort_by_key(|it| it.line);
            let mut lines = (1..).zip(text.lines()).peekable();
            for location in locations {
                while lines.next_if(|&(number, _)| number < location.line).is_some() {}
                let line = lines.peek().map(|&(_, line)| line);
                location.excerpt =
                    line.filter(|line| line.len() <= MAX_EXCERPT_BYTES).map(str::to_owned);
            }
        },
    );
}
