//! Who may use the dashboard: only a request with its token, for its own address, from its own page.

use std::{fs, io::Write, net::Ipv4Addr};

use anyhow::{Context, Result, anyhow};
use keelson_engine::Repository;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tiny_http::{Method, Request, Server};

use super::fields::Fields;

/// It is kept, so that an open page carries on when the dashboard is started again.
#[derive(Serialize, Deserialize)]
pub(super) struct Access {
    port: u16,
    token: String,
}

impl Access {
    pub(super) fn listen(
        repository: &Repository,
        port: Option<u16>,
        new_token: bool,
    ) -> Result<(Access, Server)> {
        // Not in the state folder, which a group may share and agents may write.
        let folder = keelson_lsp::private_folder(&std::env::temp_dir())?;
        let file = folder.join(format!(
            "dashboard-{}.json",
            keelson_model::stable_id([&*repository.identity().to_string_lossy()])
        ));
        let last = fs::read(&file).ok().and_then(|it| serde_json::from_slice::<Access>(&it).ok());
        let bind = |port: u16| {
            Server::http((Ipv4Addr::LOCALHOST, port))
                .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))
        };
        let server = match (port, &last) {
            (Some(port), _) => bind(port)?,
            (None, last) => bind(last.as_ref().map_or(0, |it| it.port)).or_else(|_| bind(0))?,
        };
        let port = server.server_addr().to_ip().context("the dashboard has no port")?.port();
        // Whatever has taken the last port may have been sent the last token.
        let token = match last.filter(|it| it.port == port && !new_token) {
            Some(last) => last.token,
            None => random_token()?,
        };
        let (access, mut kept) =
            (Access { port, token }, tempfile::NamedTempFile::new_in(&folder)?);
        kept.write_all(&serde_json::to_vec(&access)?)?;
        kept.persist(file)?;
        Ok((access, server))
    }

    pub(super) fn token(&self) -> &str {
        &self.token
    }

    pub(super) fn address(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// A refusal is a status, and words that reveal nothing.
    pub(super) fn check(
        &self,
        request: &Request,
        query: &Fields,
    ) -> Result<(), (u16, &'static str)> {
        let all = |name: &'static str| {
            Vec::from_iter(
                request
                    .headers()
                    .iter()
                    .filter(|it| it.field.equiv(name))
                    .map(|it| it.value.as_str()),
            )
        };
        // Another site can point a name of its own at this address.
        let is_own = |host: &str| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|it| host.eq_ignore_ascii_case(&format!("{it}:{}", self.port)))
        };
        let (&[host], origins) = (&all("Host")[..], all("Origin")) else {
            return Err((403, "The request must name one host."));
        };
        if !is_own(host) {
            return Err((
                403,
                "The dashboard answers only at the address that `keelson dashboard` printed.",
            ));
        }
        let needs_origin = *request.method() != Method::Get && origins.is_empty();
        if needs_origin || origins.iter().any(|origin| origin.strip_prefix("http://") != Some(host))
        {
            return Err((403, "The dashboard answers only its own page."));
        }
        match bool::from(
            query.get("token").unwrap_or_default().as_bytes().ct_eq(self.token.as_bytes()),
        ) {
            true => Ok(()),
            false => Err((
                401,
                "This address lacks the dashboard's token. Open the one that `keelson dashboard` printed.",
            )),
        }
    }
}

fn random_token() -> Result<String> {
    let half =
        || getrandom::u64().map_err(|error| anyhow!("the system gives no random numbers: {error}"));
    Ok(format!("{:016x}{:016x}", half()?, half()?))
}
