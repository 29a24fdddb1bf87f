//! In which order, and how often, editors are brought up to date.
//!
//! Any edit may change anyone's findings, but few do. So typists come first, then the workers whom
//! their new or vanished findings name, and everyone else in the time that is left.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use keelson_coord::tasks;
use keelson_model::{Finding, Timestamp, WorkerId, lock};
use rustc_hash::FxHashSet;

use crate::{
    analysis::{Analysis, Text},
    client::{ClientId, Published},
    engine::{Engine, Latest, Revision},
    ledger_view::LedgerView,
    panics::catch_panic,
    snapshot::EditorState,
    threads::{ThreadPool, Wakeup},
};

/// Editors that nothing seems to concern take, together, about one part in so many of a core.
const REST_FACTOR: u32 = 4;
const MAX_REST: Duration = Duration::from_secs(1);

/// An editor that has typed within this time will most likely be checked for its next edit.
const TYPING_PAUSE: Duration = Duration::from_millis(500);

/// A claim lasts far longer than this, so renewing it more often would gain nothing.
const GREETING_INTERVAL: Duration = Duration::from_secs(1);

/// A check that has run this long no longer keeps another editor's from starting. Nor does
/// that editor's next one.
const SLOW: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Publisher {
    engine: Engine,
    threads: ThreadPool,
    wakeup: Wakeup,
    /// How many typists are checked at once.
    typist_threads: usize,
    subscribers: Arc<Mutex<BTreeMap<ClientId, Subscriber>>>,
}

struct Subscriber {
    publish: Box<dyn Fn(Published) + Send>,
    last: Published,
    /// For how many of its edits, and for which state of everything else.
    answered: (u64, Option<Revision>),
    /// From when it may be sent what others have changed.
    rests_until: Instant,
    /// Until then, not even an edit whose findings name it ends that rest.
    types_until: Option<Instant>,
    /// With the time until which it counts against its role's threads.
    running: Option<(Role, Instant)>,
    was_slow: bool,
    /// By the ledger's clock.
    greeted_at: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It waits for the findings for its own edit.
    Typist,
    Listener,
}

impl Publisher {
    pub(crate) fn new(engine: Engine, threads: ThreadPool, wakeup: Wakeup) -> Publisher {
        let typist_threads = thread::available_parallelism().map_or(1, usize::from);
        Publisher { engine, threads, wakeup, typist_threads, subscribers: Arc::default() }
    }

    pub(crate) fn subscribe(&self, client: ClientId, publish: Box<dyn Fn(Published) + Send>) {
        let (last, answered, types_until, running, was_slow, greeted_at) = Default::default();
        let subscriber = Subscriber {
            publish,
            last,
            answered,
            rests_until: Instant::now(),
            types_until,
            running,
            was_slow,
            greeted_at,
        };
        lock(&self.subscribers).insert(client, subscriber);
    }

    pub(crate) fn unsubscribe(&self, client: ClientId) {
        lock(&self.subscribers).remove(&client);
    }

    /// Starts the checks that are due. Returns when to be called again, if nothing changes before.
    pub(crate) fn start_due(&self, latest: &Latest) -> Option<Instant> {
        let (mut subscribers, now) = (lock(&self.subscribers), Instant::now());
        let mut call_again_at = Vec::new();
        for (role, room) in [(Role::Typist, self.typist_threads), (Role::Listener, 1)] {
            let running =
                subscribers.values().filter_map(|it| it.running).filter(|it| it.0 == role);
            let quick: Vec<_> = running.map(|(_, until)| until).filter(|&at| at > now).collect();
            let mut due: Vec<_> = (subscribers.iter_mut())
                .filter_map(|(&client, it)| Some((it.due_at(client, role, latest)?, client, it)))
                .collect();
            due.sort_by_key(|&(at, ..)| at);

            let mut room = room.saturating_sub(quick.len());
            for (at, client, subscriber) in due {
                if at > now || room == 0 {
                    let has_room_at = quick.iter().copied().min().unwrap_or(now + SLOW);
                    call_again_at.push(if room == 0 { at.max(has_room_at) } else { at });
                    break;
                }
                let counts_until = if subscriber.was_slow { now } else { now + SLOW };
                subscriber.running = Some((role, counts_until));
                room -= usize::from(!subscriber.was_slow);
                let this = self.clone();
                self.threads.spawn(move || this.bring_up_to_date(client));
            }
        }
        call_again_at.into_iter().min()
    }

    fn bring_up_to_date(&self, client: ClientId) {
        let known = lock(&self.subscribers).get(&client).map(|it| (it.answered.0, it.greeted_at));
        let Some((answered, mut greeted_at)) = known else { return };
        let ledger = &self.engine.ledger;
        let mut latest =
            self.engine.with_ledger(if answered == 0 { ledger.read() } else { ledger.latest() });
        let editor = latest.analysis.snapshot.editors.get(&client).cloned();
        let editor = editor.filter(|it| !is_loading(it, &latest));
        let started = Instant::now();
        // An editor whose check meets a bug counts as answered, or it would be tried for ever.
        let published = editor.as_ref().and_then(|editor| {
            let check = || {
                let now = latest.analysis.now();
                if editor.edits > answered && now.since(greeted_at) >= GREETING_INTERVAL {
                    greeted_at = now;
                    self.greet(editor, &mut latest.analysis);
                }
                Ok(check(client, editor, &latest.analysis))
            };
            catch_panic(check).ok()
        });

        let mut subscribers = lock(&self.subscribers);
        let rest = (started.elapsed() * REST_FACTOR * subscribers.len() as u32).min(MAX_REST);
        let Some(subscriber) = subscribers.get_mut(&client) else { return };
        (subscriber.running, subscriber.was_slow) = (None, started.elapsed() >= SLOW);
        subscriber.greeted_at = greeted_at;
        if let Some(EditorState { edits, .. }) = editor.as_deref() {
            subscriber.answered = (*edits, Some(latest.revision));
            subscriber.rests_until = started + rest;
            let has_typed = *edits > answered;
            subscriber.types_until = has_typed.then(|| started + TYPING_PAUSE);
            if let Some(published) = published.filter(|it| has_typed || *it != subscriber.last) {
                (subscriber.publish)(published.clone());
                let before = std::mem::replace(&mut subscriber.last, published.clone());
                if has_typed {
                    end_rest_of_those_named(&mut subscribers, &before, &published);
                }
            }
            if has_typed {
                self.engine.host.note_answered(client, *edits);
            }
        }
        drop(subscribers);
        self.wakeup.wake();
    }

    /// Notes in the ledger where an editor is at work.
    fn greet(&self, editor: &EditorState, analysis: &mut Analysis) {
        let (location, caller) = (self.engine.ledger.location(), &editor.caller);
        let (saved, address) = (&analysis.snapshot.saved, analysis.ledger.address.as_deref());
        let is_our_ledger = location.accepts_folder(caller.state_dir.as_deref()).is_ok()
            && location.accepts_address(caller.ledger.as_deref(), address).is_ok();
        let Some((at, _)) = editor.places().find_map(|path| saved.locate(path)) else { return };
        let here = &saved.worktrees[at];
        let worker =
            caller.worker.as_deref().map_or(Ok(here.entry.default_name.clone()), WorkerId::parse);
        if let Some(worker) = worker.ok().filter(|_| is_our_ledger) {
            let mut view = LedgerView::new(&self.engine.ledger, analysis.ledger.clone());
            view.arrive(saved, here, &worker);
            analysis.ledger = view.reading;
        }
    }
}

impl Subscriber {
    /// Nothing while it is up to date, or is due in the other role.
    fn due_at(&self, client: ClientId, role: Role, latest: &Latest) -> Option<Instant> {
        let editor = latest.analysis.snapshot.editors.get(&client)?;
        let (edits, revision) = self.answered;
        let at = match role {
            Role::Typist => (editor.edits > edits).then_some(editor.edited_at),
            Role::Listener => (editor.edits == edits && revision != Some(latest.revision))
                .then_some(self.rests_until),
        };
        at.filter(|_| self.running.is_none() && !is_loading(editor, latest))
    }
}

fn is_loading(editor: &EditorState, latest: &Latest) -> bool {
    editor.places().any(|path| latest.analysis.snapshot.saved.is_loading(path))
}

/// All that an editor should show now.
fn check(client: ClientId, editor: &EditorState, analysis: &Analysis) -> Published {
    let (saved, swarm) = (&analysis.snapshot.saved, analysis.swarm(Text::Live));
    let mut entered: Vec<_> = editor.places().filter_map(|it| Some(saved.locate(it)?.0)).collect();
    entered.sort();
    entered.dedup();
    let findings = |at: usize| {
        let findings = analysis.as_editor(&swarm, client, at, None, |cx| cx.check())?;
        Some((saved.worktrees[at].root.to_path_buf(), findings))
    };
    let held = entered.iter().flat_map(|&at| {
        let worker = editor.caller.worker.as_deref();
        tasks::held_by(analysis.state(), worker.unwrap_or(&saved.worktrees[at].entry.default_name))
    });
    Published {
        tasks: held.map(|row| row.task.label()).collect(),
        blind_spots: entered.iter().flat_map(|&at| analysis.blind_spots(at)).collect(),
        worktrees: entered.into_iter().filter_map(findings).collect(),
        versions: editor.versions(),
    }
}

/// Puts first the editors in the worktrees that new or vanished findings name.
fn end_rest_of_those_named(
    subscribers: &mut BTreeMap<ClientId, Subscriber>,
    before: &Published,
    after: &Published,
) {
    let changed = only_in(before, after).chain(only_in(after, before));
    let places = changed.flat_map(|finding| &finding.locations);
    let roots: FxHashSet<_> = places.filter_map(|it| Some(it.root.as_ref()?.as_os_str())).collect();
    let Some(long_ago) = Instant::now().checked_sub(MAX_REST).filter(|_| !roots.is_empty()) else {
        return;
    };
    for subscriber in subscribers.values_mut() {
        if subscriber.last.worktrees.iter().any(|(root, _)| roots.contains(root.as_os_str())) {
            subscriber.rests_until =
                subscriber.rests_until.min(subscriber.types_until.unwrap_or(long_ago));
        }
    }
}

/// The findings of `one` that `other` lacks, or words differently.
fn only_in<'a>(one: &'a Published, other: &'a Published) -> impl Iterator<Item = &'a Finding> {
    let known: FxHashSet<_> = findings(other).map(|it| (&it.id, &it.message)).collect();
    findings(one).filter(move |&it| !known.contains(&(&it.id, &it.message)))
}

fn findings(published: &Published) -> impl Iterator<Item = &Finding> {
    published.worktrees.iter().flat_map(|(_, findings)| findings)
}
