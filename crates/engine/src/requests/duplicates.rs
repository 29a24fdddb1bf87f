//! Twins.

use keelson_model::{Error, request};

use super::Handler;
use crate::session::Session;

impl Handler for request::Duplicates {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::Similar {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}
