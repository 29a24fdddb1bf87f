//! A decision's life.

use keelson_model::{Error, request};

use super::Handler;
use crate::session::Session;

impl Handler for request::NewDecision {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::SealDecision {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::ReviseDecision {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::Supersede {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::AckDecision {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::ListDecisions {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::ShowDecision {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}
