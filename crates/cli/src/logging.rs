//! Sends the log to standard error, in as much detail as `KEELSON_LOG` asks for.

use std::{env, io};

use anyhow::{Context, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};

const VARIABLE: &str = "KEELSON_LOG";

/// Unless it is asked for, only a process that serves others logs.
pub(crate) fn start(is_server: bool) -> Result<()> {
    let level = match env::var(VARIABLE).ok().filter(|it| !it.is_empty()) {
        Some(name) => name.parse().ok().with_context(|| {
            format!("{VARIABLE} is `{name}`: set it to off, error, warn, info, debug or trace")
        })?,
        None if is_server => LevelFilter::INFO,
        None => return Ok(()),
    };
    // Libraries log whole messages, and a database's driver logs its queries.
    let ours = Targets::new().with_target("keelson", level);
    let lines = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    Ok(tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(ours).with(lines),
    )?)
}
