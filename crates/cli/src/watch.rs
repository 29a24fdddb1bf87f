//! `status --watch`: the board, again each time that it changes.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use keelson_model::request::Overview;

use crate::{args::Format, backend::Backend, output, render};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Ends only with a signal, or when its reader leaves.
pub(crate) fn run(mut backend: Backend, format: Format) -> Result<ExitCode> {
    backend.watch = true;
    backend.start_no_server();
    let mut stdout = io::stdout();
    let clear = if stdout.is_terminal() { CLEAR_SCREEN } else { "" };
    let mut after = None;
    loop {
        let board = backend.query(Overview { after })?;
        let frame = match format {
            Format::Json => output::json_line(&board)?,
            _ => format!("{clear}{}", render::printable(&render::board::board(&board))),
        };
        match writeln!(stdout, "{frame}").and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return Ok(ExitCode::SUCCESS);
            }
            result => result.context("cannot write to standard output")?,
        }
        after = Some(board.version);
    }
}
