//! Notices that tell of an event. Each stays until its reader dismisses it, or it is out of date.

use std::time::Duration;

use keelson_model::{
    Error, ErrorCode, Notice, NoticeId, NoticeRow, Rule, TaskId, Timestamp, WorkerId, one_line,
    stable_hash,
};
use keelson_records::shell_command;

use crate::{
    LedgerState,
    table::{IndexKey, keys},
};

pub const MAX_TEXT_CHARS: usize = 4_000;
/// Of each rule, in one inbox.
const MAX_OPEN: usize = 200;
const KEPT: Duration = Duration::from_hours(30 * 24);
/// Stands for the sender where no worker caused the event.
pub const KEELSON: &str = "keelson";

pub fn tell(
    state: &mut LedgerState,
    from: &WorkerId,
    to: &WorkerId,
    text: &str,
    now: Timestamp,
) -> Result<(), Error> {
    let text = one_line(&checked_text(text, "a message")?);
    if open_of(state, to, Rule::Message).len() >= MAX_OPEN {
        return Err(Error::new(
            ErrorCode::InboxFull,
            format!(
                "worker `{to}` has {MAX_OPEN} unread messages, so yours was not sent: see with \
                 `keelson status` whether it is still at work"
            ),
        ));
    }
    let reply = shell_command("keelson tell", &[from, "TEXT"], "");
    store(state, Rule::Message, None, from, to, format!("{text}\nto reply, run `{reply}`"), now);
    Ok(())
}

/// Trimmed, and with `\n` for each line end.
pub fn checked_text(text: &str, noun: &str) -> Result<String, Error> {
    match text.trim().chars().count() {
        0 => Err(Error::failed(format!("{noun} cannot be empty"))),
        1..=MAX_TEXT_CHARS => Ok(text.trim().replace("\r\n", "\n")),
        length => Err(Error::failed(format!(
            "{noun} can have at most {MAX_TEXT_CHARS} characters, and this has {length}"
        ))),
    }
}

/// What has happened to a task, and what its reader should do.
pub(crate) struct Update<'a> {
    pub(crate) task: TaskId,
    pub(crate) from: Option<&'a WorkerId>,
    pub(crate) news: String,
    pub(crate) help: String,
}

impl Update<'_> {
    /// It replaces what `to` was last told of the task's state. Nobody hears of their own act.
    pub(crate) fn send(self, state: &mut LedgerState, to: &WorkerId, now: Timestamp) {
        withdraw(state, to, self.task);
        self.store(state, to, Some(topic(self.task)), now);
    }

    /// As [`Update::send`], for words that no later event makes out of date.
    pub(crate) fn send_lasting(self, state: &mut LedgerState, to: &WorkerId, now: Timestamp) {
        self.store(state, to, None, now);
    }

    fn store(&self, state: &mut LedgerState, to: &WorkerId, topic: Option<String>, now: Timestamp) {
        if self.from == Some(to) {
            return;
        }
        // The task's log keeps what is dropped here.
        let open = open_of(state, to, Rule::TaskUpdate);
        if open.len() >= MAX_OPEN
            && let Some(oldest) = open.iter().min_by_key(|row| row.created_at)
        {
            state.notices.remove(oldest.notice.id.clone().as_str());
        }
        let from = self.from.map_or(KEELSON, WorkerId::as_str);
        let message = format!("{}\n{}", self.news, self.help);
        store(state, Rule::TaskUpdate, topic, from, to, message, now);
    }
}

/// Removes what `worker` was last told of a task's state.
pub(crate) fn withdraw(state: &mut LedgerState, worker: &WorkerId, task: TaskId) {
    let (own, topic) = (state.notices.find(IndexKey::Worker(worker.clone())), Some(topic(task)));
    for key in keys(own.filter(|(_, row)| row.notice.rule.is_event() && row.topic == topic)) {
        state.notices.remove(&key);
    }
}

/// For a worker who goes by a new name.
pub(crate) fn forward(state: &mut LedgerState, from: &WorkerId, to: &WorkerId) {
    let own = state.notices.find(IndexKey::Worker(from.clone()));
    for key in keys(own.filter(|(_, row)| row.notice.rule.is_event())) {
        state.notices.update(&key, |row| row.worker = to.clone());
    }
}

pub(crate) fn is_over(row: &NoticeRow, now: Timestamp) -> bool {
    row.notice.rule.is_event() && (row.acknowledged || now.since(row.created_at) >= KEPT)
}

fn topic(task: TaskId) -> String {
    format!("task {task}")
}

fn open_of<'a>(state: &'a LedgerState, worker: &WorkerId, rule: Rule) -> Vec<&'a NoticeRow> {
    state.open_notices(worker).filter(|row| row.notice.rule == rule).collect()
}

fn store(
    state: &mut LedgerState,
    rule: Rule,
    topic: Option<String>,
    from: &str,
    to: &WorkerId,
    message: String,
    now: Timestamp,
) {
    let hash = stable_hash([from, to, &message, &now.0.to_string()]);
    let mut ids = (0..).map(|attempt| NoticeId::from_hash(hash.wrapping_add(attempt)));
    let id = ids.find(|id| state.notices.get(id.as_str()).is_none());
    let id = id.expect("there are more ids than rows");
    let notice =
        Notice { id: id.clone(), rule, from: from.to_owned(), message, locations: Vec::new() };
    let row = NoticeRow {
        worker: to.clone(),
        notice,
        created_at: now,
        acknowledged: false,
        topic,
        checkout: None,
        owning_clone: None,
        is_resolved: false,
        is_waiting: false,
    };
    state.notices.put(id.as_str(), row);
}
