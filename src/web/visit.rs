//! A request whose account is proved, and the only way from a request to the queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::reply::Refusal;
use super::{Server, report};
use crate::error::{Code, Error, OrCannot, Result};
use crate::hint::nothing_changed;
use crate::model::{Context, Secret, SecretKind, Via};
use crate::queue::{Access, Identity, Queue};
use crate::time::Span;

const HEALTH_PATIENCE: Duration = Duration::from_secs(10);

/// Each transaction proves the secret again, so a visit may last as long as a stream does.
#[derive(Clone)]
pub struct Visit {
    pub server: Arc<Server>,
    access: Access,
    /// The caller, as they were when the visit began.
    pub context: Context,
}

impl Visit {
    pub async fn begin(
        server: &Arc<Server>,
        kind: SecretKind,
        secret: &Secret,
        via: Via,
    ) -> Result<Self, Refusal> {
        let access = Access {
            identity: Identity::Secret(kind, secret.hash()),
            via,
            over_http: true,
            ..server.access.clone()
        };
        match run(server, access.clone(), None, Queue::prove_caller).await {
            Ok(context) => Ok(Self {
                server: Arc::clone(server),
                access,
                context,
            }),
            Err(error) if error.code == Code::Forbidden => {
                let hint = "ask the queue's staff to let you in";
                Err(Refusal::new(StatusCode::UNAUTHORIZED, error.hint(hint)))
            }
            // The cause names the queue's file or server, which is not for a stranger to know.
            Err(error) => {
                report(&error);
                let error = Error::new(Code::Unreachable, "the queue does not answer");
                Err(error.hint("try again in a moment").into())
            }
        }
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl Fn(&Queue) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        run(&self.server, self.access.clone(), None, work).await
    }

    pub async fn write<T: Send + 'static>(
        &self,
        work: impl Fn(&Queue) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut access, started) = (self.access.clone(), Instant::now());
        let turn = Arc::clone(&self.server.writes).acquire_owned();
        let turn = tokio::time::timeout(access.busy_timeout.duration(), turn).await;
        let turn = turn.map_err(|_| {
            Error::new(Code::Busy, "too many changes are waiting for the queue")
                .hint(nothing_changed() + ", so it is safe to repeat")
        })?;
        let waited = started.elapsed().as_millis() as i64;
        access.busy_timeout = Span::from_millis(access.busy_timeout.millis() - waited);
        run(&self.server, access, turn.ok(), work).await
    }

    /// Reads once one of the `turns` is free.
    pub async fn read_in_turn<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl Fn(&Queue) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = Arc::clone(turns).acquire_owned().await;
        run(&self.server, self.access.clone(), turn.ok(), work).await
    }
}

/// Whether the queue answers. No account has the empty key, so a refusal is the proof.
pub async fn queue_answers(server: &Arc<Server>) -> bool {
    let nobody = Secret::given(String::new());
    let visit = Visit::begin(server, SecretKind::Key, &nobody, Via::Api);
    let outcome = tokio::time::timeout(HEALTH_PATIENCE, visit).await;
    matches!(outcome, Ok(Err(refusal)) if refusal.status == StatusCode::UNAUTHORIZED)
}

/// Sets its flag when it is dropped, as it is when a client leaves.
struct Cancellation(Arc<AtomicBool>);

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Keeps the `turn` until `work` is over, even if the client has left by then.
async fn run<T: Send + 'static>(
    server: &Arc<Server>,
    access: Access,
    turn: Option<OwnedSemaphorePermit>,
    work: impl Fn(&Queue) -> Result<T> + Send + 'static,
) -> Result<T> {
    let cancellation = Cancellation(Arc::default());
    let (server, cancelled) = (Arc::clone(server), Arc::clone(&cancellation.0));
    let outcome = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        if cancelled.load(Ordering::Relaxed) {
            return Err(Error::new(Code::Busy, "the client has left"));
        }
        server.pool.run(&access, &cancelled, work)
    });
    outcome.await.or_cannot("answer the request")?
}
