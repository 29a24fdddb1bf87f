//! One kind of row, by key and by index. A copy costs nothing, and a change costs O(log n).

mod unknown_fields;

use std::{
    cmp::Reverse,
    fmt,
    ops::{Bound, RangeBounds},
    sync::Arc,
};

use imbl::{OrdMap, OrdSet};
use keelson_model::{CheckoutId, Role, TaskId, TaskState, Timestamp, WorkerId};
use serde::{Serialize, de::DeserializeOwned};

type Key = Arc<str>;

pub trait Row: Clone + PartialEq + Serialize + DeserializeOwned {
    /// The entries under which the row can be found.
    fn index(&self) -> Vec<IndexKey> {
        Vec::new()
    }

    /// Whether it only puts off the expiry of `earlier`, which alters no finding.
    fn only_renews(&self, _earlier: &Self) -> bool {
        false
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum IndexKey {
    Worker(WorkerId),
    Checkout(CheckoutId),
    /// The row's worker is named after this checkout's branch.
    BranchOf(CheckoutId),
    Group(Arc<str>),
    /// The folders that one of a claim's globs starts with.
    Prefix(Arc<str>),
    RenewedAt(Timestamp),
    /// In the landing queue.
    Position(u64),
    /// A queued commit, or one that a task has handed in.
    Commit(Arc<str>),
    /// The best first. Tasks with one scope have one `scope`, so a search can pass over them all.
    Ready {
        rank: Reverse<u32>,
        id: TaskId,
        role: Role,
        scope: u64,
    },
    /// Only for the states that few tasks are in at once.
    State(TaskState),
    ExpiresAt(Timestamp),
    Parent(TaskId),
    /// The row has not ended, and is a child of this task.
    UnfinishedUnder(TaskId),
    /// The row waits for this task, or exists for its sake.
    Task(TaskId),
    /// As [`keelson_records::question_key`] gives it.
    Question(Arc<str>),
    /// A decision's path, and the revision that a task relies on.
    Premise(Arc<str>, u32),
    /// What a task is to build.
    Subject(Arc<str>),
    /// Another task has built that.
    Built,
    /// The key of the problem for which Keelson made a task, while that problem lasts.
    Cause(Arc<str>),
    FormerCause(Arc<str>),
}

#[derive(Clone)]
pub struct Table<R> {
    rows: OrdMap<Key, Arc<Entry<R>>>,
    index: OrdSet<(IndexKey, Key)>,
    /// The keys of rows that only a newer release can read. They are never written over.
    newer: OrdSet<Key>,
    /// The keys that were written since [`Table::take_changes`].
    changed: Vec<Key>,
    revision: u64,
}

struct Entry<R> {
    row: R,
    /// As it is stored, with the fields that this release does not know.
    json: Box<str>,
}

impl<R: Row> Table<R> {
    pub fn get(&self, key: &str) -> Option<&R> {
        self.rows.get(key).map(|entry| &entry.row)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// In the order of their keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &R)> {
        self.rows.iter().map(|(key, entry)| (&**key, &entry.row))
    }

    pub fn values(&self) -> impl Iterator<Item = &R> {
        self.iter().map(|(_, row)| row)
    }

    /// It writes nothing if the row is stored as it is.
    pub fn put(&mut self, key: &str, row: R) {
        let earlier = self.rows.get(key).cloned();
        if !self.newer.contains(key) && earlier.as_ref().is_none_or(|it| it.row != row) {
            self.write(key, row, earlier.as_deref());
        }
    }

    pub fn put_if_absent(&mut self, key: &str, row: R) {
        if !self.rows.contains_key(key) {
            self.put(key, row);
        }
    }

    /// Changes the row, if there is one.
    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut R)) {
        if let Some(mut row) = self.get(key).cloned() {
            change(&mut row);
            self.put(key, row);
        }
    }

    pub fn remove(&mut self, key: &str) {
        if self.rows.contains_key(key) {
            self.replace(key.into(), None);
            self.changed.push(key.into());
        }
    }

    /// It visits every row.
    pub fn retain(&mut self, mut is_kept: impl FnMut(&str, &R) -> bool) {
        for key in keys(self.iter().filter(|(key, row)| !is_kept(key, row))) {
            self.remove(&key);
        }
    }

    /// Changes a row and its key.
    pub(crate) fn rename(&mut self, from: &str, to: &str, change: impl FnOnce(&mut R)) {
        let Some(earlier) = self.rows.get(from).cloned() else { return };
        let mut row = earlier.row.clone();
        change(&mut row);
        self.remove(from);
        self.write(to, row, Some(&earlier));
    }

    /// In the order of their keys.
    pub(crate) fn find(&self, wanted: IndexKey) -> impl Iterator<Item = (&str, &R)> + use<'_, R> {
        let found = self.find_from(wanted.clone()).take_while(move |(it, ..)| **it == wanted);
        found.map(|(_, key, row)| (key, row))
    }

    /// From `start` to the last entry of its kind.
    pub(crate) fn find_onwards(&self, start: IndexKey) -> impl Iterator<Item = (&str, &R)> {
        let kind = std::mem::discriminant(&start);
        let found =
            self.find_from(start).take_while(move |(it, ..)| std::mem::discriminant(*it) == kind);
        found.map(|(_, key, row)| (key, row))
    }

    /// The rest of the index, from `start` on.
    pub(crate) fn find_from(&self, start: IndexKey) -> impl Iterator<Item = (&IndexKey, &str, &R)> {
        let entries = self.index.range(from((start, Key::default())));
        entries.filter_map(|(entry, key)| Some((entry, &**key, self.get(key)?)))
    }

    /// As [`Table::find_from`], without the cost of finding each row.
    pub(crate) fn entries_from(&self, start: IndexKey) -> impl Iterator<Item = &IndexKey> {
        self.index.range(from((start, Key::default()))).map(|(entry, _)| entry)
    }

    /// Of all rows, including those that only a newer release can read.
    pub(crate) fn last_key(&self) -> Option<&str> {
        self.rows.get_max().map(|(key, _)| key).max(self.newer.get_max()).map(|key| &**key)
    }

    pub fn starting_with<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a R)> {
        let rest = self.rows.range(from(Key::from(prefix)));
        rest.map(|(key, entry)| (&**key, &entry.row))
            .take_while(move |(key, _)| key.starts_with(prefix))
    }

    /// Takes in a row as it is stored, or its removal.
    pub(crate) fn load(&mut self, key: &str, json: Option<&str>) -> serde_json::Result<()> {
        let read = |json: &str| Ok(Entry { row: serde_json::from_str(json)?, json: json.into() });
        match json.map(read).transpose() {
            Ok(entry) => {
                self.newer.remove(key);
                self.replace(key.into(), entry);
            }
            Err(error) if is_from_newer_release(&error) => {
                self.newer.insert(key.into());
                self.replace(key.into(), None);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Each key that was written, with its JSON unless it was removed.
    pub(crate) fn take_changes(&mut self) -> Vec<(String, Option<String>)> {
        let mut keys = std::mem::take(&mut self.changed);
        keys.sort_unstable();
        keys.dedup();
        let json = |key: &Key| self.rows.get(key).map(|entry| entry.json.to_string());
        keys.iter().map(|key| (key.to_string(), json(key))).collect()
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    fn write(&mut self, key: &str, row: R, earlier: Option<&Entry<R>>) {
        let json = unknown_fields::serialize(&row, earlier.map(|it| (&it.row, &*it.json)));
        self.replace(key.into(), Some(Entry { row, json: json.into() }));
        self.changed.push(key.into());
    }

    fn replace(&mut self, key: Key, entry: Option<Entry<R>>) {
        let entry = entry.map(Arc::new);
        let earlier = match &entry {
            Some(entry) => self.rows.insert(key.clone(), entry.clone()),
            None => self.rows.remove(&key),
        };
        let [before, after] = [&earlier, &entry].map(|it| it.as_ref().map(|entry| &entry.row));
        let is_renewal = after.zip(before).is_some_and(|(after, before)| after.only_renews(before));
        self.revision += u64::from(before != after && !is_renewal);

        let [before, after] = [before, after].map(|row| row.map(R::index).unwrap_or_default());
        for gone in before.iter().filter(|it| !after.contains(it)) {
            self.index.remove(&(gone.clone(), key.clone()));
        }
        for new in after.into_iter().filter(|it| !before.contains(it)) {
            self.index.insert((new, key.clone()));
        }
    }
}

/// The keys of some rows, so that the table can be changed while they are visited.
pub(crate) fn keys<'a, R: 'a>(rows: impl Iterator<Item = (&'a str, &'a R)>) -> Vec<String> {
    rows.map(|(key, _)| key.to_owned()).collect()
}

fn from<T>(start: T) -> impl RangeBounds<T> {
    (Bound::Included(start), Bound::Unbounded)
}

/// Within one schema a release adds only fields, kinds of row and variants, such as a rule.
fn is_from_newer_release(error: &serde_json::Error) -> bool {
    error.is_data() && error.to_string().starts_with("unknown variant")
}

impl<R> Default for Table<R> {
    fn default() -> Table<R> {
        let (rows, index, newer, changed) = Default::default();
        Table { rows, index, newer, changed, revision: 0 }
    }
}

impl<R: Row> PartialEq for Table<R> {
    fn eq(&self, other: &Table<R>) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<R: Row + fmt::Debug> fmt::Debug for Table<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
