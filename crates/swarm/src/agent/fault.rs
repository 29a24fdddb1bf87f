//! What keeps an agent from its model. None of these is the agent's own doing.

use keelson_model::{Timestamp, one_line};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FaultKind {
    /// Its program cannot be started.
    Missing,
    Login,
    UnknownModel,
    /// Or the provider is overloaded or out of reach.
    RateLimit {
        until: Option<Timestamp>,
    },
    Other,
}

const RATE_LIMIT: FaultKind = FaultKind::RateLimit { until: None };

/// Some clients give a status only in words. The first kind that matches counts.
#[rustfmt::skip]
const WORDS: [(FaultKind, &[&str]); 3] = [
    (RATE_LIMIT, &["429", "503", "529", "rate limit", "rate_limit", "usage limit", "quota", "resource_exhausted", "overloaded"]),
    (FaultKind::UnknownModel, &["404", "model not found", "is not found", "model_not_found", "modelnotfound", "unknown model", "invalid model", "model unavailable"]),
    (FaultKind::Login, &["401", "403", "unauthorized", "unauthenticated", "authentication", "api key", "not logged in", "credit balance"]),
];

impl Fault {
    /// From an error of a client, and never from what a model or a command has said.
    pub(super) fn of(status: Option<u64>, message: &str) -> Fault {
        let text = status.map_or_else(|| message.to_lowercase(), |it| it.to_string());
        let has = |phrase: &&str| match phrase.parse::<u32>() {
            Ok(_) => {
                text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == *phrase)
            }
            Err(_) => text.contains(phrase),
        };
        match WORDS.iter().find(|(_, phrases)| phrases.iter().any(has)) {
            Some(&(kind, _)) => Fault::new(kind, message),
            None if status.is_some() => Fault::of(None, message),
            None => Fault::new(FaultKind::Other, message),
        }
    }

    pub(super) fn new(kind: FaultKind, message: &str) -> Fault {
        Fault { kind, message: format!("{:.500}", one_line(message.trim())) }
    }

    /// No other attempt would fare better.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self.kind, FaultKind::Missing | FaultKind::Login | FaultKind::UnknownModel)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_counts_before_words_and_only_as_a_whole_word() {
        let kind = |status, message| Fault::of(status, message).kind;
        assert_eq!(kind(Some(401), "over quota"), FaultKind::Login);
        assert_eq!(kind(Some(400), "API key not valid"), FaultKind::Login);
        assert_eq!(kind(None, "last status: 429 Too Many Requests"), RATE_LIMIT);
        assert_eq!(kind(None, "the prompt has 240129 tokens (request ab-401-c)"), FaultKind::Other);
    }
}
