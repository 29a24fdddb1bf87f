//! One request's bug must not end everyone's server.

use std::panic::{AssertUnwindSafe, catch_unwind};

use keelson_model::{Cancelled, Error};

pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        Err(if payload.is::<Cancelled>() {
            Error::failed("the request was cancelled")
        } else {
            bug()
        })
    })
}

pub(crate) fn bug() -> Error {
    Error::failed("Keelson has a bug: run the command with --no-server to see where")
}
