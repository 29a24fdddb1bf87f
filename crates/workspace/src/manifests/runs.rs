//! Runs Cargo on other threads, so that one slow manifest holds up nothing else.

use std::{
    sync::{
        Arc,
        mpsc::{self, Receiver, TryRecvError},
    },
    thread,
    time::Duration,
};

use keelson_model::ContentId;
use rustc_hash::FxHashMap;

use super::cargo::{Answer, NO_ANSWER, Question};

/// Cargo usually answers within this, which spares the caller from coming back.
const USUAL_TIME: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Runs {
    /// Called when a run ends. With none, each is waited for.
    pub(super) on_end: Option<Arc<dyn Fn() + Send + Sync>>,
    running: FxHashMap<ContentId, Receiver<Option<Answer>>>,
}

pub(super) struct StillRunning;

impl Runs {
    /// The answer is nothing if Cargo cannot be run.
    pub(super) fn ask(
        &mut self,
        key: ContentId,
        question: impl FnOnce() -> Question,
    ) -> Result<Option<Answer>, StillRunning> {
        let Some(on_end) = self.on_end.clone() else { return Ok(question().ask()) };
        if self.running.contains_key(&key) {
            return Err(StillRunning);
        }
        let (question, (sender, answer)) = (question(), mpsc::channel());
        let run = move || {
            let answer = question.ask();
            // The process may end as soon as it has the answer, and must leave no folder behind.
            drop(question);
            if sender.send(answer).is_ok() {
                on_end();
            }
        };
        if thread::Builder::new().name("cargo".to_owned()).spawn(run).is_err() {
            return Ok(None);
        }
        // While one run is slow the next is likely to be too.
        let wait = if self.running.is_empty() { USUAL_TIME } else { Duration::ZERO };
        answer.recv_timeout(wait).map_err(|_| {
            self.running.insert(key, answer);
            StillRunning
        })
    }

    pub(super) fn take_answers(&mut self) -> Vec<(ContentId, Answer)> {
        let mut answers = Vec::new();
        self.running.retain(|&key, answer| match answer.try_recv() {
            Err(TryRecvError::Empty) => true,
            ended => {
                let failure = Answer::Rejected { in_checkout: true, reason: NO_ANSWER.to_owned() };
                answers.push((key, ended.ok().flatten().unwrap_or(failure)));
                false
            }
        });
        answers
    }
}
