//! Turns what the user typed into the fields of a request.

use std::{io, time::Duration};

use anyhow::{Context, Result};

/// The words as one text, or standard input for `-`.
pub(crate) fn words_or_input(words: &[String]) -> Result<String> {
    match words.join(" ") {
        text if text == "-" => {
            io::read_to_string(io::stdin()).context("cannot read standard input")
        }
        text => Ok(text),
    }
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
