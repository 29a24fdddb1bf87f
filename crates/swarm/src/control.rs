//! What the threads of one run share: why it must end, and which providers must rest.

use std::{
    sync::Arc,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use keelson_engine::landing::Inspector;
use keelson_model::{AgentProfile, lock};
use rustc_hash::FxHashMap;

use crate::agent::{Fault, FaultKind, programs::provider_of};

/// Where a provider does not say when its limit ends, the pause doubles from the first to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_mins(10);
/// So many in a row take most of a day.
const MAX_PAUSES: u32 = 100;

pub(crate) struct Control {
    /// A signal's handler sets it.
    interrupted: Arc<AtomicBool>,
    error: Mutex<Option<String>>,
    pauses: Mutex<FxHashMap<String, Pause>>,
    /// It keeps the base's index from one review to the next.
    inspector: Mutex<Option<Inspector>>,
}

struct Pause {
    until: Instant,
    in_a_row: u32,
}

impl Control {
    pub(crate) fn new(interrupted: Arc<AtomicBool>) -> Control {
        let (error, pauses, inspector) = Default::default();
        Control { interrupted, error, pauses, inspector }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    /// Every agent must stop.
    pub(crate) fn is_ending(&self) -> bool {
        self.is_interrupted() || self.error().is_some()
    }

    /// Ends the run. Only the first error is kept, since the others have the same cause.
    pub(crate) fn fail(&self, error: String) {
        lock(&self.error).get_or_insert(error);
    }

    pub(crate) fn error(&self) -> Option<String> {
        lock(&self.error).clone()
    }

    /// Hears how an agent has ended. If that was not its own doing, returns why. `agent` names it for a person.
    pub(crate) fn excuse(
        &self,
        agent: &str,
        profile: &AgentProfile,
        fault: Option<&Fault>,
    ) -> Option<String> {
        let (provider, model) =
            (provider_of(profile), profile.model.as_deref().unwrap_or("its default"));
        let Some(Fault { kind, message }) = fault.filter(|it| it.kind != FaultKind::Other) else {
            lock(&self.pauses)
                .retain(|name, pause| *name != provider || pause.until > Instant::now());
            return None;
        };
        let error = match *kind {
            FaultKind::RateLimit { until } => {
                let (now, mut pauses) = (Instant::now(), lock(&self.pauses));
                let pause = pauses.entry(provider).or_insert(Pause { until: now, in_a_row: 0 });
                if pause.until <= now {
                    let told = until
                        .map(|it| it.since(SystemTime::now().into()))
                        .filter(|it| !it.is_zero());
                    let doubled =
                        FIRST_PAUSE.saturating_mul(1 << pause.in_a_row.min(16)).min(LONGEST_PAUSE);
                    *pause = Pause {
                        until: now + told.unwrap_or(doubled),
                        in_a_row: pause.in_a_row + 1,
                    };
                }
                if pause.in_a_row <= MAX_PAUSES {
                    let left = Duration::from_secs((pause.until - now).as_secs_f64().ceil() as u64);
                    return Some(format!(
                        "{agent} has reached a rate limit, and rests for {}",
                        humantime::format_duration(left)
                    ));
                }
                format!(
                    "{agent} has reached a rate limit {MAX_PAUSES} times in a row ({message}): check its plan or its quota"
                )
            }
            FaultKind::Login => format!(
                "{agent} cannot log in ({message}): start its program yourself and log in, or set its API key"
            ),
            FaultKind::UnknownModel => format!(
                "{agent} cannot use the model `{model}` ({message}): correct its `model` in keelson.toml"
            ),
            FaultKind::Missing | FaultKind::Other => format!("{agent} cannot start: {message}"),
        };
        self.fail(error.clone());
        Some(error)
    }

    pub(crate) fn is_paused(&self, profile: &AgentProfile) -> bool {
        let pauses = lock(&self.pauses);
        !pauses.is_empty()
            && pauses.get(&provider_of(profile)).is_some_and(|it| it.until > Instant::now())
    }

    pub(crate) fn inspector(&self) -> MutexGuard<'_, Option<Inspector>> {
        lock(&self.inspector)
    }
}
