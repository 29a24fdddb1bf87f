//! Claims.

use keelson_model::{Error, request};

use super::Handler;
use crate::session::Session;

impl Handler for request::ClaimPaths {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::Release {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::Owners {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::Compete {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}
