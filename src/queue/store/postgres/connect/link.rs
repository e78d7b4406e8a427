//! One connection. It sends any number of statements in one round trip, and blocks for their answers.

use std::fmt;
use std::future::poll_fn;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::{AsyncMessage, Client, Connection, Row};

use super::greeting::Stream;
use super::reactor::Reactor;
use super::statement::{Statement, StatementCache};

#[derive(Debug)]
pub enum Failure {
    /// The server refused a statement, and the connection is still good.
    Refused(SqlState, String),
    /// The server ended the session.
    Ended(String),
    Lost(String),
}

impl Failure {
    pub fn is_from_server(&self) -> bool {
        !matches!(self, Self::Lost(_))
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        use tokio_postgres::error::Severity;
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

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(_, text) | Self::Ended(text) | Self::Lost(text)) = self;
        f.write_str(text)
    }
}

/// The client, and what moves its bytes.
pub struct Wire {
    /// `None` only while the wire is dropped.
    client: Option<Client>,
    connection: Connection<Stream, Stream>,
    socket: OwnedFd,
    process: Option<i32>,
}

impl Wire {
    pub fn new(
        client: Client,
        connection: Connection<Stream, Stream>,
        socket: OwnedFd,
        process: Option<i32>,
    ) -> Self {
        Self {
            client: Some(client),
            connection,
            socket,
            process,
        }
    }
}

impl Drop for Wire {
    /// A connection without a client sends Terminate, which spares the server's log an error. An idle
    /// socket takes that at once, so nothing is waited for.
    fn drop(&mut self) {
        self.client = None;
        let mut context = Context::from_waker(Waker::noop());
        while let Poll::Ready(Some(Ok(_))) = self.connection.poll_message(&mut context) {}
    }
}

pub struct Link {
    /// The wire is dropped first, since it needs the reactor.
    wire: Wire,
    reactor: Reactor,
    /// Whether a notification has come since this was last cleared.
    pub was_notified: bool,
    /// Whether the client has begun to wait for notifications. Through a pooler none comes.
    pub is_watching: bool,
    /// Whether no pooler stands in between. `None` until that is asked.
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
        self.wire.connection.parameter("in_hot_standby") == Some("on")
    }

    /// The socket is readable when the server has sent a notification, or has gone.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.wire.socket.as_fd()
    }

    /// The rows of each statement, or the first failure. Every answer is awaited, because a COMMIT
    /// behind a failure rolls back and calls that success.
    pub fn exchange(
        &mut self,
        statements: &[Statement],
        patience: Option<Duration>,
        uses_cache: bool,
    ) -> Result<Vec<Vec<Row>>, Failure> {
        let cache = self.prepared.as_ref().filter(|_| uses_cache);
        let Wire {
            client, connection, ..
        } = &mut self.wire;
        let client = client.as_ref().ok_or_else(closed)?;
        let mut answers = Vec::with_capacity(statements.len());
        for statement in statements {
            // The first poll queues the statement. One that fails there was not sent, so none behind it may be.
            let mut answer = Box::pin(statement.run(client, cache));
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
        let answers: Vec<_> = drive(
            &self.reactor,
            connection,
            &mut self.was_notified,
            patience,
            gather,
        )?;
        let (rows, made): (_, Vec<_>) = answers.into_iter().unzip();
        if let Some(cache) = &mut self.prepared {
            made.into_iter().flatten().for_each(|new| cache.keep(new));
        }
        Ok(rows)
    }

    /// Takes in what the server has sent unasked.
    pub fn listen(&mut self) -> Result<(), Failure> {
        // The runtime looks at its sockets when a task yields.
        let pause = tokio::task::yield_now().map(Ok);
        drive(
            &self.reactor,
            &mut self.wire.connection,
            &mut self.was_notified,
            None,
            pause,
        )
    }
}

fn closed() -> Failure {
    Failure::Lost("the server closed the connection".to_owned())
}

/// Moves the connection's bytes until `work` is done.
fn drive<T>(
    reactor: &Reactor,
    connection: &mut Connection<Stream, Stream>,
    was_notified: &mut bool,
    patience: Option<Duration>,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let mut work = pin!(work);
    let both = poll_fn(|context| {
        let end = loop {
            match connection.poll_message(context) {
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
