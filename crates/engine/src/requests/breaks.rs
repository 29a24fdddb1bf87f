//! A break's life.

use keelson_model::{Error, request};

use super::Handler;
use crate::session::Session;

impl Handler for request::Impact {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::DeclareBreak {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::ListBreaks {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::PlanVerify {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::RecordVerify {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::CloseBreak {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}

impl Handler for request::ExplainErrors {
    fn handle(self, _session: &mut Session<'_>) -> Result<Self::Reply, Error> {
        Err(Error::failed("not built yet"))
    }
}
