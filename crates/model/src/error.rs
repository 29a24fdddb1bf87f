//! Why a request was not carried out.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request made sense, and the answer is no. Commands exit 1.
    Refused,
    /// Wrong use, or Keelson could not do its job. Commands exit 2.
    Failed,
}

impl Error {
    pub fn refused(message: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Refused, message: message.to_string() }
    }

    /// Formats with `{:#}`, which gives the whole chain of causes where there is one.
    pub fn failed(cause: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Failed, message: format!("{cause:#}") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<anyhow::Error> for Error {
    fn from(cause: anyhow::Error) -> Error {
        Error::failed(cause)
    }
}
