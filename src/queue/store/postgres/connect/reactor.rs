//! The runtime that drives one connection. The rest of claimq blocks, and never sees it.

use std::io;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// The runtime is `None` only while the reactor is dropped.
pub struct Reactor(Option<Runtime>);

impl Reactor {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self(Some(runtime)))
    }

    /// Blocks until `work` is done, and fails if that takes longer than `patience`.
    pub fn run<T>(
        &self,
        patience: Option<Duration>,
        work: impl Future<Output = T>,
    ) -> io::Result<T> {
        let runtime = self.0.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        runtime.block_on(async {
            let Some(patience) = patience else {
                return Ok(work.await);
            };
            let late = |_| io::Error::other(format!("no answer in {} s", patience.as_secs()));
            tokio::time::timeout(patience, work).await.map_err(late)
        })
    }
}

impl Drop for Reactor {
    fn drop(&mut self) {
        // A plain drop would wait for a name's lookup, and is not allowed in the MCP server's runtime.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
