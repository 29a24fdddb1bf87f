//! Connects as libpq does, and gives every exchange a deadline.

use std::{error::Error, future::poll_fn, net::IpAddr, time::Duration};

use tokio::{
    net::lookup_host,
    runtime::{self, Runtime},
    sync::mpsc,
    time::timeout,
};
use tokio_postgres::{
    AsyncMessage, Client,
    error::{Severity, SqlState},
};

use super::url::{Host, LedgerUrl, SessionKind};
use crate::store::StoreError;

/// Dropping it closes the socket, which ends any transaction.
pub(super) struct Connection {
    pub(super) client: Client,
    /// The payload of each notification.
    notifications: mpsc::UnboundedReceiver<String>,
    runtime: Runtime,
}

type Connected = (Client, mpsc::UnboundedReceiver<String>);

impl Connection {
    pub(super) fn open(url: &LedgerUrl) -> Result<Connection, StoreError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, notifications) = runtime.block_on(first_session(url))?;
        Ok(Connection { client, notifications, runtime })
    }

    pub(super) fn run<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        self.runtime.block_on(within(limit, work))
    }

    /// Waits for a notification that `is_wanted`. Returns false if none came in time.
    pub(super) fn await_notification(
        &mut self,
        limit: Duration,
        is_wanted: impl Fn(&str) -> bool,
    ) -> bool {
        let wanted = async {
            while let Some(payload) = self.notifications.recv().await {
                if is_wanted(&payload) {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        self.runtime.block_on(within(limit, wanted)).unwrap_or(false)
    }
}

/// Tries each address of each host in turn, until one gives the kind of session that the URL asks for.
async fn first_session(url: &LedgerUrl) -> Result<Connected, StoreError> {
    let (mut hosts, mut faults) = (url.hosts.clone(), Vec::new());
    if url.shuffles_hosts {
        fastrand::shuffle(&mut hosts);
    }
    for &kind in url.session_kinds {
        for host in &hosts {
            let addresses = within(url.connect_timeout, addresses(host)).await;
            for address in addresses.map_err(|error| faults.push(reason(error))).unwrap_or_default()
            {
                match within(url.connect_timeout, session(url, host, address, kind)).await {
                    Ok(session) => return Ok(session),
                    // A server that rejects the user is an answer, and the next is not tried.
                    Err(StoreError::Denied(reason)) => return Err(StoreError::Unreachable(reason)),
                    Err(error) => faults.push(reason(error)),
                }
            }
        }
    }
    faults.dedup();
    Err(StoreError::Unreachable(faults.join("; ")))
}

/// A socket in a folder has no address.
async fn addresses(host: &Host) -> Result<Vec<Option<IpAddr>>, StoreError> {
    if host.address.is_some() || host.is_folder() {
        return Ok(vec![host.address]);
    }
    let found = lookup_host((host.name.as_str(), host.port)).await;
    let found = found.map_err(|error| StoreError::Unreachable(error.to_string()))?;
    Ok(found.map(|it| Some(it.ip())).collect())
}

async fn session(
    url: &LedgerUrl,
    host: &Host,
    address: Option<IpAddr>,
    kind: SessionKind,
) -> Result<Connected, StoreError> {
    // Certificates are read each time, since they are renewed while a server runs.
    let tls = url.tls.connector().map_err(StoreError::Denied)?;
    let connected = url.config_for(host, address).connect(tls).await;
    let (client, mut connection) = connected.map_err(|error| match error.as_db_error() {
        Some(answer) if *answer.code() != SqlState::CANNOT_CONNECT_NOW => {
            StoreError::Denied(answer.message().to_owned())
        }
        _ => error.into(),
    })?;
    let (sender, notifications) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(Ok(message)) = poll_fn(|cx| connection.poll_message(cx)).await {
            if let AsyncMessage::Notification(notification) = message {
                sender.send(notification.payload().to_owned()).ok();
            }
        }
    });

    let (test, fault) = match kind {
        SessionKind::Any => return Ok((client, notifications)),
        SessionKind::ReadWrite => ("current_setting('transaction_read_only') = 'off'", "read-only"),
        SessionKind::ReadOnly => {
            ("current_setting('transaction_read_only') = 'on'", "not read-only")
        }
        SessionKind::Primary => ("NOT pg_is_in_recovery()", "a standby"),
        SessionKind::Standby => ("pg_is_in_recovery()", "not a standby"),
    };
    if !client.query_typed_one(&format!("SELECT {test}"), &[]).await?.try_get::<_, bool>(0)? {
        return Err(StoreError::Unreachable(format!("the server is {fault}")));
    }
    Ok((client, notifications))
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    let silence = |_| Err(StoreError::Unreachable(format!("no answer in {limit:?}")));
    timeout(limit, work).await.unwrap_or_else(silence)
}

fn reason(error: StoreError) -> String {
    match error {
        StoreError::Unreachable(reason) => reason,
        other => format!("{other:?}"),
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> StoreError {
        let Some(answer) = error.as_db_error() else {
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            return StoreError::Unreachable(format!("{error}{cause}"));
        };
        let message = answer.message().to_owned();
        match answer.parsed_severity() {
            Some(Severity::Fatal | Severity::Panic) => StoreError::Unreachable(message),
            _ if *answer.code() == SqlState::LOCK_NOT_AVAILABLE => StoreError::Busy,
            _ => StoreError::Denied(message),
        }
    }
}
