//! A connection that sends any number of statements in one round trip, and blocks for their answers.

use std::future::poll_fn;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::{AsyncMessage, Client, Connection, Row};

use super::greeting::Stream;
use super::reactor::Reactor;
use super::statement::{Statement, StatementCache};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The server refused a statement, and the connection is still good.
    #[error("{1}")]
    Refused(SqlState, String),
    /// The server ended the session.
    #[error("{0}")]
    Ended(String),
    #[error("{0}")]
    Lost(String),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(said), _) if said.parsed_severity() == Some(Severity::Error) => {
                Self::Refused(said.code().clone(), said.message().to_owned())
            }
            (Some(said), _) => Self::Ended(said.message().to_owned()),
            (None, Some(cause)) => Self::Lost(format!("{error}: {cause}")),
            (None, None) => Self::Lost(error.to_string()),
        }
    }
}

/// The parts of a connection that has logged in.
pub struct Wire {
    /// The client is dropped before the driver, which then ends the session.
    pub client: Client,
    pub driver: Driver,
    pub socket: OwnedFd,
    pub process: Option<i32>,
}

pub struct Link {
    /// The wire is dropped first, since it needs the reactor.
    wire: Wire,
    reactor: Reactor,
    /// Whether a notification has come since this was last cleared.
    pub was_notified: bool,
    /// Whether the client has begun to wait for notifications. Through a pooler none comes.
    pub is_watching: bool,
    /// Whether no pooler stands in between, or `None` until that is asked.
    pub is_own_session: Option<bool>,
    /// How many frequent writes this connection has begun.
    pub writes: u32,
    /// The cache is made once the session is known to be this client's own.
    pub prepared: Option<StatementCache>,
}

impl Link {
    pub(super) fn new(reactor: Reactor, wire: Wire) -> Self {
        Self {
            wire,
            reactor,
            was_notified: false,
            is_watching: false,
            is_own_session: None,
            writes: 0,
            prepared: None,
        }
    }

    /// The process that the login named as this session's.
    pub fn process(&self) -> Option<i32> {
        self.wire.process
    }

    pub fn is_on_standby(&self) -> bool {
        self.wire.driver.0.parameter("in_hot_standby") == Some("on")
    }

    /// The socket is readable when the server has sent a notification, or has gone.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.wire.socket.as_fd()
    }

    /// Returns the rows of each statement, or the first failure. Every answer is awaited, because a COMMIT
    /// behind a failure rolls back and calls that success.
    pub fn exchange(
        &mut self,
        statements: &[Statement],
        patience: Option<Duration>,
        uses_cache: bool,
    ) -> Result<Vec<Vec<Row>>, Failure> {
        let cache = self.prepared.as_ref().filter(|_| uses_cache);
        let mut answers = Vec::with_capacity(statements.len());
        for statement in statements {
            // The first poll queues the statement. One that fails there was not sent, so none behind it may be.
            let mut answer = Box::pin(statement.run(&self.wire.client, cache));
            if let Some(Err(error)) = (&mut answer).now_or_never() {
                return Err(Failure::Lost(Failure::from(error).to_string()));
            }
            answers.push(answer);
        }
        let gather = async {
            let mut outcomes = Vec::with_capacity(answers.len());
            for answer in answers {
                match answer.await.map_err(Failure::from) {
                    Err(failure @ (Failure::Ended(_) | Failure::Lost(_))) => return Err(failure),
                    outcome => outcomes.push(outcome),
                }
            }
            outcomes.into_iter().collect()
        };
        let driver = &mut self.wire.driver;
        driver.run(&self.reactor, &mut self.was_notified, patience, gather)
    }

    /// Takes in what the server has sent unasked.
    pub fn listen(&mut self) -> Result<(), Failure> {
        // The runtime looks at its sockets when a task yields.
        let pause = tokio::task::yield_now().map(Ok);
        let driver = &mut self.wire.driver;
        driver.run(&self.reactor, &mut self.was_notified, None, pause)
    }
}

pub struct Driver(pub Connection<Stream, Stream>);

impl Driver {
    /// Moves the connection's bytes until `work` is done.
    fn run<T>(
        &mut self,
        reactor: &Reactor,
        was_notified: &mut bool,
        patience: Option<Duration>,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let closed = || Failure::Lost("the server closed the connection".to_owned());
        let mut work = pin!(work);
        let both = poll_fn(|context| {
            let end = loop {
                match self.0.poll_message(context) {
                    Poll::Pending => break None,
                    Poll::Ready(Some(Ok(AsyncMessage::Notification(_)))) => *was_notified = true,
                    Poll::Ready(Some(Ok(_))) => {}
                    Poll::Ready(Some(Err(error))) => break Some(Failure::from(error)),
                    Poll::Ready(None) => break Some(closed()),
                }
            };
            match (work.as_mut().poll(context), end) {
                (Poll::Pending, Some(end)) => Poll::Ready(Err(end)),
                (outcome, _) => outcome,
            }
        });
        let outcome = reactor.run(patience, both);
        outcome.unwrap_or_else(|late| Err(Failure::Lost(late.to_string())))
    }
}

impl Drop for Driver {
    /// A connection without a client sends Terminate, which spares the server's log an error. An idle
    /// socket takes that at once, so nothing is waited for.
    fn drop(&mut self) {
        let mut context = Context::from_waker(Waker::noop());
        while let Poll::Ready(Some(Ok(_))) = self.0.poll_message(&mut context) {}
    }
}
