//! `keelson dashboard`: a page on loopback that shows every agent, and through which a person steers them.
//!
//! Each screen is an address, and is rendered here by templates that escape every value. The page's script
//! only asks for its screen again when the ledger changes, and sends its forms.

mod access;
mod actions;
mod fields;
mod logs;
mod screens;
mod templates;

use std::{
    io::Read,
    process::ExitCode,
    sync::{Arc, Mutex},
    thread,
};

use anyhow::{Result, ensure};
use keelson_engine::Service;
use keelson_model::{Error, ErrorCode, request::AwaitChange};
use minijinja::{Environment, context};
use serde_json::json;
use tiny_http::{Header, Method, Request, Response};

use self::{access::Access, fields::Fields};
use crate::{backend::Backend, output};

const MAX_FORM_BYTES: u64 = 256 << 10;
const HTML: &str = "text/html; charset=utf-8";
const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";
const HEADERS: [(&str, &str); 4] = [
    ("Cache-Control", "no-store"),
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
];

struct Dashboard {
    access: Access,
    templates: Environment<'static>,
    /// With the engine that stands in while no server runs.
    backend: Mutex<(Backend, Option<Service>)>,
}

/// A status, a type and a body.
type Reply = (u16, &'static str, String);

/// Ends only with a signal.
pub(crate) fn serve(mut backend: Backend, port: Option<u16>, new_token: bool) -> Result<ExitCode> {
    let (access, server) = Access::listen(&backend.repository, port, new_token)?;
    let name = backend.root()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let templates = templates::all(&name, access.token())?;
    output::print(&access.address())?;
    output::note(
        "open that address in a browser. Whoever has it can steer your agents. Ctrl-C stops the dashboard, and no agent",
    );
    backend.watch = true;
    let dashboard = Arc::new(Dashboard { access, templates, backend: Mutex::new((backend, None)) });
    for request in server.incoming_requests() {
        let dashboard = dashboard.clone();
        thread::spawn(move || dashboard.respond(request));
    }
    Err(anyhow::anyhow!("the dashboard can take no more connections"))
}

impl Dashboard {
    fn respond(&self, mut request: Request) {
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let query = Fields::parse(query.as_bytes());
        let (status, kind, body) = match self.access.check(&request, &query) {
            Err((status, reason)) => (status, TEXT, reason.to_owned()),
            Ok(()) => self
                .route(&mut request, path, &query)
                .unwrap_or_else(|error| self.failure(path, error.into())),
        };
        let mut response = Response::from_string(body).with_status_code(status);
        let headers = HEADERS.iter().copied().chain([("Content-Type", kind)]);
        headers
            .filter_map(|(name, value)| Header::from_bytes(name, value).ok())
            .for_each(|it| response.add_header(it));
        if let Err(error) = request.respond(response) {
            tracing::debug!(%error, "a browser has left");
        }
    }

    fn route(&self, request: &mut Request, path: &str, query: &Fields) -> Result<Reply> {
        Ok(match (request.method().clone(), path) {
            (Method::Get, "/page.js") => {
                (200, "text/javascript", include_str!("dashboard/page.js").to_owned())
            }
            (Method::Get, "/page.css") => {
                (200, "text/css", self.templates.get_template("page.css")?.render(())?)
            }
            (Method::Get, "/api/state") => {
                (200, JSON, output::json_line(&screens::state(&mut self.backend()?)?)?)
            }
            (Method::Get, "/api/changes") => {
                let version = self
                    .backend()?
                    .query(AwaitChange { after: query.get("after").map(str::to_owned) })?;
                (200, JSON, output::json_line(&version)?)
            }
            (Method::Get, _) => {
                let (template, values) = screens::screen(&mut self.backend()?, path, query)?;
                (
                    200,
                    HTML,
                    self.templates
                        .get_template(template)?
                        .render(context! { path, query, ..values })?,
                )
            }
            (Method::Post, _) if let Some(action) = path.strip_prefix("/api/") => {
                let mut form = Vec::new();
                request.as_reader().take(MAX_FORM_BYTES + 1).read_to_end(&mut form)?;
                ensure!(
                    form.len() as u64 <= MAX_FORM_BYTES,
                    "a form can have at most {} KiB",
                    MAX_FORM_BYTES >> 10
                );
                let message =
                    actions::perform(&mut self.backend()?, action, &Fields::parse(&form))?;
                (200, JSON, json!({ "message": message }).to_string())
            }
            _ => (405, TEXT, "That method is not offered here.".to_owned()),
        })
    }

    fn failure(&self, path: &str, error: Error) -> Reply {
        let status = match error.code {
            ErrorCode::NoSuchTask | ErrorCode::NoSuchBranch => 404,
            _ if error.is_refusal() => 409,
            _ => 400,
        };
        if path.starts_with("/api/") {
            return (status, JSON, output::error_json(&error).to_string());
        }
        let values = context! { path, query => Fields::default(), message => error.message };
        match self.templates.get_template("error.html").and_then(|it| it.render(values)) {
            Ok(page) => (status, HTML, page),
            Err(_) => (status, TEXT, error.message),
        }
    }

    fn backend(&self) -> Result<Backend, Error> {
        let (backend, stand_in) = &mut *self.backend.lock().unwrap_or_else(|it| it.into_inner());
        backend.share_without_starting(stand_in)
    }
}
