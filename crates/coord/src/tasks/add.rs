//! Adds tasks to the tree, all or none.

use keelson_model::{
    Error, ErrorCode, Premise, Role, Task, TaskId, TaskState, Timestamp, Usd, list, one_line,
};
use keelson_records::question_key;

use super::{
    actor::{Actor, outside},
    causes::{self, Problem},
    graph::{adjust_ranks, find_cycle},
    lease::expire,
    lookup::{ancestors, decider, find, get, next_id, unfinished_children},
    transitions::settle,
};
use crate::{Cause, LedgerState, TaskRow, Territory};

pub const MAX_BRIEF_BYTES: usize = 16 << 10;
/// Counting the task at the top.
pub const MAX_DEPTH: usize = 8;
const MAX_TITLE_CHARS: usize = 200;
/// Unfinished, under one parent.
const MAX_CHILDREN: usize = 1_000;
/// For each of a task's lists.
const MAX_ENTRIES: usize = 100;
const MAX_ENTRY_BYTES: usize = 2_000;
const MAX_RIVALS: u32 = 8;

/// A task that has no id yet.
#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// As in `plan.md:12`.
    pub place: Option<String>,
    pub title: String,
    pub brief: String,
    /// With none it is a worker's, unless it has children among the drafts.
    pub role: Option<Role>,
    /// A draft's parent comes before it.
    pub parent: Option<Link>,
    pub after: Vec<Link>,
    pub territories: Vec<Territory>,
    pub accept: Vec<String>,
    pub relies_on: Vec<Premise>,
    pub decides: Vec<String>,
    pub rivals: Option<u32>,
    pub budget_usd: Option<Usd>,
    pub subjects: Vec<String>,
    /// Its box in the plan is ticked.
    pub is_done: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Task(TaskId),
    /// By its position among those that are added together.
    Draft(usize),
}

/// A refusal for which something is stored all the same.
pub struct Refusal(pub Error);

/// Returns the ids of the new tasks, rivals included.
pub fn add(
    state: &mut LedgerState,
    actor: &Actor,
    drafts: &[Draft],
    now: Timestamp,
) -> Result<Result<Vec<TaskId>, Refusal>, Error> {
    expire(state, now);
    let own = actor.plan_root(state)?.cloned();
    if let Some(refusal) = own.as_ref().and_then(|own| reconcile_planners(state, own, drafts, now))
    {
        return Ok(Err(refusal));
    }
    let batch = Batch::new(state, actor, own, drafts, now)?;
    for (at, draft) in drafts.iter().enumerate() {
        batch.insert(state, at).map_err(|error| draft.blame(error))?;
    }
    if let Some(cycle) = find_cycle(state, batch.ids.iter().copied()) {
        return Err(batch.describe_cycle(state, &cycle));
    }
    adjust_ranks(state, &batch.ids, 1);
    let mut parents =
        Vec::from_iter(batch.ids.iter().filter_map(|&id| get(state, id)?.task.parent));
    parents.sort_unstable();
    parents.dedup();
    for &parent in parents.iter().rev() {
        settle(state, parent, now);
    }
    Ok(Ok((batch.ids[0].0..next_id(state).0).map(TaskId).collect()))
}

struct Batch<'a> {
    actor: &'a Actor,
    /// The caller's task, if the caller is a planner.
    own: Option<TaskRow>,
    drafts: &'a [Draft],
    ids: Vec<TaskId>,
    has_children: Vec<bool>,
    now: Timestamp,
}

impl<'a> Batch<'a> {
    fn new(
        state: &LedgerState,
        actor: &'a Actor,
        own: Option<TaskRow>,
        drafts: &'a [Draft],
        now: Timestamp,
    ) -> Result<Batch<'a>, Error> {
        if drafts.is_empty() {
            return Err(Error::failed("there is no task to add"));
        }
        let (mut next, mut ids, mut has_children) =
            (next_id(state), Vec::new(), vec![false; drafts.len()]);
        for draft in drafts {
            draft.check().map_err(|error| draft.blame(error))?;
            ids.push(next);
            next.0 += 1 + draft.rival_count();
            if let Some(Link::Draft(parent)) = draft.parent {
                has_children[parent] = true;
            }
        }
        Ok(Batch { actor, own, drafts, ids, has_children, now })
    }

    fn insert(&self, state: &mut LedgerState, at: usize) -> Result<(), Error> {
        let (draft, id) = (&self.drafts[at], self.ids[at]);
        let parent = self.parent(state, draft)?;
        let (after, mut waits_for) = self.predecessors(state, draft)?;
        waits_for.extend(parent.iter().flat_map(|it| &it.task.waits_for));
        waits_for.sort_unstable();
        waits_for.dedup();
        for question in draft.decides.iter().filter(|_| !self.is_done(at)) {
            if let Some(holder) = decider(state, question) {
                return Err(already_decided(question, &holder.task));
            }
        }
        let (rivals, has_children) = (draft.rival_count(), self.has_children[at]);
        if rivals > 0 && has_children {
            return Err(Error::failed("a task with rivals cannot have tasks below it"));
        }
        let only_groups = has_children && draft.role.is_none() && draft.decides.is_empty();
        let mut relies_on = draft.relies_on.clone();
        let inherited = parent.iter().filter(|it| it.is_group).flat_map(|it| &it.task.relies_on);
        relies_on.extend(inherited.filter(|it| !draft.relies_on.contains(it)).cloned());
        let group = parent.filter(|it| it.is_group && draft.territories.is_empty());
        let territories = group.map_or(&draft.territories, |it| &it.territories).clone();
        let task = Task {
            id,
            title: one_line(draft.title.trim()),
            role: draft.role.unwrap_or(if has_children { Role::Planner } else { Role::Worker }),
            state: match () {
                () if self.is_done(at) => TaskState::Done,
                () if only_groups || rivals > 0 => TaskState::Waiting,
                () => TaskState::Open,
            },
            parent: parent.map(|it| it.task.id),
            after,
            waits_for,
            scope: territories.iter().map(|it| it.pattern.clone()).collect(),
            brief: draft.brief.trim().replace("\r\n", "\n"),
            accept: draft.accept.clone(),
            relies_on,
            decides: draft.decides.iter().map(|it| one_line(it.trim())).collect(),
            rivals,
            budget_usd: draft.budget_usd,
            added_by: Some(self.actor.worker.clone()),
            since: self.now,
            ..Task::default()
        };
        let mut row = TaskRow {
            task,
            territories,
            subjects: if has_children { Vec::new() } else { draft.subjects.clone() },
            is_from_agent: self.own.is_some(),
            is_group: only_groups && draft.accept.is_empty(),
            ..TaskRow::default()
        };
        row.record(Some(&self.actor.worker), "added".to_owned(), self.now);
        for rival in (1..=rivals).map(|step| TaskId(id.0 + step)) {
            let task = Task {
                id: rival,
                state: TaskState::Open,
                parent: Some(id),
                decides: Vec::new(),
                rivals: 0,
                is_rival: true,
                budget_usd: None,
                ..row.task.clone()
            };
            state.tasks.put(&TaskRow::key(rival), TaskRow { task, ..row.clone() });
        }
        if rivals > 0 {
            row.subjects.clear();
        }
        state.tasks.put(&TaskRow::key(id), row);
        Ok(())
    }

    fn parent<'s>(
        &self,
        state: &'s LedgerState,
        draft: &Draft,
    ) -> Result<Option<&'s TaskRow>, Error> {
        let id =
            draft.parent.map(|link| self.id_of(link)).or(self.own.as_ref().map(|it| it.task.id));
        let Some(parent) = id.map(|id| find(state, id)).transpose()? else { return Ok(None) };
        let (line, label) = (
            Vec::from_iter([parent].into_iter().chain(ancestors(state, parent))),
            parent.task.label(),
        );
        if let Some(own) =
            self.own.as_ref().filter(|own| line.iter().all(|it| it.task.id != own.task.id))
        {
            return Err(outside(parent, own));
        }
        let obstacles = [
            (parent.task.rivals > 0, "is tried by rivals"),
            (parent.task.state.has_ended(), "has ended"),
            // A task that waits for it keeps its scope, which one below it might need.
            (parent.task.is_rival && parent.task.role != Role::Planner, "is one of several rivals"),
            (parent.cause.as_ref().is_some_and(|it| it.task.is_some()), "holds up a landing"),
        ];
        if let Some((_, fact)) = obstacles.into_iter().find(|it| it.0) {
            let message =
                format!("{label} {fact}, so no task can go below it: choose another parent");
            return Err(Error::new(ErrorCode::TaskState, message));
        }
        if line.len() >= MAX_DEPTH {
            return Err(Error::failed(format!(
                "the tree can be at most {MAX_DEPTH} tasks deep: put this one beside {label}"
            )));
        }
        if unfinished_children(state, parent.task.id).nth(MAX_CHILDREN - 1).is_some() {
            return Err(Error::failed(format!(
                "{label} can have at most {MAX_CHILDREN} unfinished tasks directly below it: \
                 divide them among several parents"
            )));
        }
        Ok(Some(parent))
    }

    /// All that the draft comes after, and those of them that have yet to succeed.
    fn predecessors(
        &self,
        state: &LedgerState,
        draft: &Draft,
    ) -> Result<(Vec<TaskId>, Vec<TaskId>), Error> {
        let (mut all, mut unfinished) = (Vec::new(), Vec::new());
        for &link in &draft.after {
            let is_done = match link {
                Link::Draft(at) => self.is_done(at),
                Link::Task(id) if id >= self.ids[0] => return Err(no_earlier_task(id)),
                Link::Task(id) => match &find(state, id)?.task {
                    task if task.state.has_ended() && !task.state.has_succeeded() => {
                        let message = format!(
                            "nothing can come after {}, whose state is `{}`: run `keelson task \
                             retry {id}` first",
                            task.label(),
                            task.state
                        );
                        return Err(Error::new(ErrorCode::TaskState, message));
                    }
                    task => task.state.has_succeeded(),
                },
            };
            if !all.contains(&self.id_of(link)) {
                all.push(self.id_of(link));
                unfinished.extend((!is_done).then(|| self.id_of(link)));
            }
        }
        Ok((all, unfinished))
    }

    /// A ticked parent ends only with its children.
    fn is_done(&self, at: usize) -> bool {
        self.drafts[at].is_done && !self.has_children[at]
    }

    fn id_of(&self, link: Link) -> TaskId {
        match link {
            Link::Task(id) => id,
            Link::Draft(at) => self.ids[at],
        }
    }

    fn describe_cycle(&self, state: &LedgerState, cycle: &[TaskId]) -> Error {
        let name = |id: &TaskId| match get(state, *id) {
            Some(row) if *id >= self.ids[0] => format!("\"{}\"", row.task.title),
            row => row.map(|it| it.task.label()).unwrap_or_default(),
        };
        let names = Vec::from_iter(cycle.iter().take(10).chain(cycle.first()).map(name));
        let error = Error::failed(format!(
            "these tasks form a cycle, so none could ever end: {}. A task also waits for those \
             below it. Remove one `after`",
            names.join(" waits for ")
        ));
        let drafts = cycle.iter().filter_map(|id| self.ids.binary_search(id).ok());
        match drafts.filter(|&at| !self.drafts[at].after.is_empty()).max() {
            Some(at) => self.drafts[at].blame(error),
            None => error,
        }
    }
}

impl Draft {
    /// Puts its place in the plan before the message.
    pub fn blame(&self, error: Error) -> Error {
        match &self.place {
            Some(place) => Error::new(error.code, format!("{place}: {error}")),
            None => error,
        }
    }

    /// One rival is no contest.
    fn rival_count(&self) -> u32 {
        self.rivals.filter(|&count| count > 1 && !self.is_done).unwrap_or(0)
    }

    fn check(&self) -> Result<(), Error> {
        let lengths = [
            self.after.len(),
            self.territories.len(),
            self.accept.len(),
            self.relies_on.len(),
            self.decides.len(),
        ];
        let mut texts = self.accept.iter().chain(&self.decides);
        let fault = if !(1..=MAX_TITLE_CHARS).contains(&self.title.trim().chars().count()) {
            format!(
                "a title must have 1 to {MAX_TITLE_CHARS} characters: put the rest in the brief"
            )
        } else if self.brief.len() > MAX_BRIEF_BYTES {
            format!(
                "a brief can have at most {MAX_BRIEF_BYTES} bytes: put the rest in a document, and \
                 name that"
            )
        } else if lengths.iter().any(|&length| length > MAX_ENTRIES) {
            format!("each list of a task, such as `after`, can have at most {MAX_ENTRIES} entries")
        } else if texts
            .any(|it| it.trim().is_empty() || it.len() > MAX_ENTRY_BYTES || it.contains('\0'))
        {
            format!("each `accept` and `decides` must be a text of 1 to {MAX_ENTRY_BYTES} bytes")
        } else if self.decides.iter().any(|it| question_key(it).is_empty()) {
            "each `decides` must have a word in it".to_owned()
        } else if self.rivals.is_some_and(|count| !(1..=MAX_RIVALS).contains(&count)) {
            format!("`rivals` must be from 1 to {MAX_RIVALS}")
        } else {
            return Ok(());
        };
        Err(Error::failed(fault))
    }
}

/// Where a planner wants a question that another subtree decides, a third party settles who does.
fn reconcile_planners(
    state: &mut LedgerState,
    own: &TaskRow,
    drafts: &[Draft],
    now: Timestamp,
) -> Option<Refusal> {
    let is_foreign = |holder: &&TaskRow| {
        let is_above =
            |a: &TaskRow, b: &TaskRow| ancestors(state, b).any(|it| it.task.id == a.task.id);
        holder.task.id != own.task.id && !is_above(own, holder) && !is_above(holder, own)
    };
    let mut questions =
        drafts.iter().flat_map(|draft| draft.decides.iter().map(move |it| (draft, it)));
    let (draft, question, holder) = questions.find_map(|(draft, question)| {
        Some((draft, question, decider(state, question).filter(is_foreign)?.task.clone()))
    })?;
    let (question, planners) =
        (one_line(question.trim()), holder.parent.into_iter().chain([own.task.id]));
    let problem = Problem {
        role: Role::Reconciler,
        title: format!("Agree who decides \"{question:.150}\""),
        brief: format!(
            "Two parts of the plan depend on one question: \"{question}\".\n\n\
             - {} is to decide it.\n\
             - The planner of {} wanted to decide it too, in a task \"{}\", and was refused.\n\n\
             Read {} with `keelson task show ID`. Tell the task that decides what the other part \
             needs from the answer, with `keelson task tell {} TEXT`. Tell the other planner what \
             to assume, with `keelson task tell {} TEXT`. If their needs cannot both be met, run \
             `keelson ask TEXT`.",
            holder.label(),
            own.task.label(),
            one_line(draft.title.trim()),
            list([holder.id].into_iter().chain(planners)),
            holder.id,
            own.task.id
        ),
        cause: Cause {
            key: format!("question {} {} {}", holder.id, own.task.id, question_key(&question)),
            task: Some(holder.id),
            ..Cause::default()
        },
    };
    let reconciler = causes::ensure(state, &problem, now);
    let Error { code, message } = already_decided(&question, &holder);
    let message = format!(
        "{message}. Task {reconciler} is for a reconciler, who brings the two plans into line"
    );
    Some(Refusal(draft.blame(Error::new(code, message))))
}

pub(super) fn already_decided(question: &str, holder: &Task) -> Error {
    let worker = holder.worker.as_ref().map(|it| format!(", taken by `{it}`,")).unwrap_or_default();
    let message = format!(
        "{}{worker} decides \"{}\" already. Leave the question out of yours, and let yours come \
         after task {}",
        holder.label(),
        one_line(question.trim()),
        holder.id
    );
    Error::new(ErrorCode::AlreadyDecided, message)
}

fn no_earlier_task(id: TaskId) -> Error {
    Error::new(
        ErrorCode::NoSuchTask,
        format!("there is no task {id}: `keelson task list` shows them"),
    )
}
