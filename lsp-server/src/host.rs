//! The engine as all connections share it, and the signal that ends them.

use anyhow::Result;
use keelson_engine::{LedgerUrl, Options, Progress, Repository, Service};
use tokio::sync::watch;

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) service: Service,
    /// Files indexed, and how many there are.
    pub(crate) progress: watch::Receiver<(usize, usize)>,
    is_stopping: watch::Sender<bool>,
}

impl Host {
    /// It adds to `options` what every host needs.
    pub(crate) fn start(repository: Repository, options: Options) -> Result<Host> {
        let (sender, progress) = watch::channel((0, 0));
        let report = move |it: Progress| _ = sender.send((it.done, it.total));
        let ledger = LedgerUrl::from_env()?;
        let options = Options { ledger, watch: true, progress: Some(Box::new(report)), ..options };
        let service = Service::start(repository, options)?;
        Ok(Host { service, progress, is_stopping: watch::Sender::new(false) })
    }

    pub(crate) fn stop(&self) {
        self.is_stopping.send_replace(true);
    }

    pub(crate) async fn stopped(&self) {
        _ = self.is_stopping.subscribe().wait_for(|it| *it).await;
    }
}
