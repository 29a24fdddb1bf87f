//! What a person can do on the page. Each is one request, which is refused if its subject has changed.

use anyhow::{Result, bail};
use keelson_engine::Requester;
use keelson_model::{Timestamp, request::*};

use super::fields::Fields;
use crate::{backend::Backend, render};

/// Returns what to tell the person.
pub(super) fn perform(backend: &mut Backend, action: &str, form: &Fields) -> Result<String> {
    let seen = || form.required("seen").map(|it| Some(Timestamp(it)));
    Ok(match action {
        "answer" => {
            let text =
                form.required(if form.get("option").is_some() { "option" } else { "text" })?;
            backend.send(Answer { id: form.required("id")?, text, keep: None })?.message
        }
        "add" => render::plans::added(&backend.send(new_task(form)?)?),
        "redirect" => {
            backend
                .send(RedirectTask { id: form.required("id")?, text: note(form)?, seen: seen()? })?
                .message
        }
        "tell" => backend
            .send(Tell { to: form.required("to")?, text: note(form)? })
            .map(|_| "Sent to its inbox.".to_owned())?,
        "stop" => {
            backend
                .send(CancelTask {
                    id: form.required("id")?,
                    why: form.optional("why")?,
                    seen: seen()?,
                })?
                .message
        }
        "retry" => backend.send(RetryTask { id: form.required("id")?, seen: seen()? })?.message,
        "pick" => backend.send(PickRival { id: form.required("id")?, seen: seen()? })?.message,
        "approve" => {
            backend
                .send(ApproveLanding {
                    branch: form.required("branch")?,
                    tip: form.required("tip")?,
                })?
                .message
        }
        _ => bail!("there is no such action"),
    })
}

/// A comment on a line quotes it, since its number may have changed by the time that it is read.
fn note(form: &Fields) -> Result<String> {
    let text: String = form.required("text")?;
    Ok(match form.get("place") {
        Some(place) => {
            format!("{place} (`{:.200}`): {text}", form.get("code").unwrap_or_default().trim())
        }
        None => text,
    })
}

fn new_task(form: &Fields) -> Result<AddTask> {
    let after = form.get("after").unwrap_or_default().split([',', ' ']).filter(|it| !it.is_empty());
    Ok(AddTask {
        title: form.required("title")?,
        brief: form.optional("brief")?.unwrap_or_default(),
        role: form.optional("role")?.unwrap_or_default(),
        parent: form.optional("parent")?,
        after: after.map(str::parse).collect::<Result<_, _>>()?,
        scope: form.lines("scope"),
        accept: form.lines("accept"),
        rivals: form.optional("rivals")?,
        budget_usd: form.optional("budget")?,
        ..AddTask::default()
    })
}
