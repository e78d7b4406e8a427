//! Stdio, one request at a time.
//!
//! Left alone, rmcp runs requests side by side, drops the reply to one that was cancelled, and
//! gives up on the replies that are left five seconds after stdin ends. A dropped reply may hold
//! the only copy of a claim's token. So requests wait here for their turn, only a ping passes
//! them, and a claim whose reply is not written is released.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, JsonRpcRequest,
    RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::transport::Transport;
use tokio::sync::mpsc::Receiver;

use super::lines::{self, Incoming, LONGEST_LINE};
use crate::error::{Error, OrCannot, Result};
use crate::tools::Toolbox;

/// Stdin is left unread while this many lines wait, or while they weigh as much as the longest one.
const MOST_WAITING: usize = 1024;

/// What the transport shares with the server.
pub struct Shared {
    pub toolbox: Toolbox,
    /// Whether the client has cancelled the running request.
    pub cancelled: Arc<AtomicBool>,
    /// Why a reply could not be written, which ends the session.
    pub failure: OnceLock<Error>,
}

pub struct Stdio {
    input: Receiver<Incoming>,
    waiting: VecDeque<Incoming>,
    running: Option<RequestId>,
    shared: Arc<Shared>,
}

impl Stdio {
    pub fn start(shared: Arc<Shared>) -> Result<Self> {
        let (sender, input) = tokio::sync::mpsc::channel(1);
        // A read of stdin cannot be cancelled, so this thread is never waited for.
        let read_lines = move || {
            let mut stdin = io::stdin().lock();
            while let Ok(Some(line)) = lines::read(&mut stdin)
                && sender.blocking_send(line).is_ok()
            {}
        };
        std::thread::Builder::new()
            .spawn(read_lines)
            .or_cannot("start the server")?;
        Ok(Self {
            input,
            waiting: VecDeque::new(),
            running: None,
            shared,
        })
    }

    fn has_room(&self) -> bool {
        let weights = self.waiting.iter().map(|line| match line {
            Incoming::Message(_, weight) => *weight,
            Incoming::Invalid(..) => 0,
        });
        self.waiting.len() < MOST_WAITING && weights.sum::<usize>() < LONGEST_LINE
    }

    /// A cancellation takes effect at once, and any other line waits for its turn. A request that
    /// has been answered is left as it is, because its client may be using the token.
    fn admit(&mut self, line: Incoming) {
        if let Incoming::Message(message, _) = &line
            && let JsonRpcMessage::Notification(sent) = &**message
            && let ClientNotification::CancelledNotification(cancellation) = &sent.notification
        {
            let Some(id) = &cancellation.params.request_id else {
                return;
            };
            if self.running.as_ref() == Some(id) {
                self.shared.cancelled.store(true, Ordering::Relaxed);
            }
            self.waiting
                .retain(|line| request_in(line).is_none_or(|call| call.id != *id));
        } else {
            self.waiting.push_back(line);
        }
    }

    /// Takes the line whose turn it is. While a request runs, that is a ping with another id.
    fn take_next(&mut self) -> Option<Incoming> {
        if let Some(running) = &self.running {
            let may_pass = |call: &JsonRpcRequest<ClientRequest>| {
                matches!(call.request, ClientRequest::PingRequest(_)) && call.id != *running
            };
            let mut calls = self.waiting.iter().map(request_in);
            let place = calls.position(|call| call.is_some_and(may_pass))?;
            return self.waiting.remove(place);
        }
        let line = self.waiting.pop_front()?;
        // A subscription is answered only when it ends, so nothing waits for it.
        self.running = request_in(&line)
            .filter(|call| !matches!(call.request, ClientRequest::SubscriptionsListenRequest(_)))
            .map(|call| call.id.clone());
        self.shared.cancelled.store(false, Ordering::Relaxed);
        Some(line)
    }

    fn write(&self, message: &ServerJsonRpcMessage) {
        if let Err(failure) = write_line(message).or_cannot("write a reply") {
            let failure = self.release_claim_in(message).err().unwrap_or(failure);
            let _ = self.shared.failure.set(failure);
        }
    }

    fn release_claim_in(&self, lost: &ServerJsonRpcMessage) -> Result<()> {
        if let JsonRpcMessage::Response(response) = lost
            && let ServerResult::CallToolResult(result) = &response.result
            && let Some(reply) = &result.structured_content
        {
            // A connection to PostgreSQL cannot be driven from the runtime's own thread.
            let release = || self.shared.toolbox.release_claim_in(reply);
            return std::thread::scope(|scope| scope.spawn(release).join().unwrap_or(Ok(())));
        }
        Ok(())
    }
}

fn request_in(line: &Incoming) -> Option<&JsonRpcRequest<ClientRequest>> {
    match line {
        Incoming::Message(message, _) if let JsonRpcMessage::Request(call) = &**message => {
            Some(call)
        }
        _ => None,
    }
}

fn write_line(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // A cancellation may have arrived together with this reply.
        while self.has_room()
            && let Ok(line) = self.input.try_recv()
        {
            self.admit(line);
        }
        let id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let answered = self.running.take_if(|running| Some(&*running) == id);
        if answered.is_none() || !self.shared.cancelled.load(Ordering::Relaxed) {
            self.write(&message);
        } else if let Err(error) = self.release_claim_in(&message) {
            let warning = "A cancelled claim stays until its lease ends";
            let _ = writeln!(io::stderr(), "{warning}: {error}");
        }
        std::future::ready(Ok(()))
    }

    /// rmcp drops this future in order to call `send`, so it keeps all of its state in `self`.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.shared.failure.get().is_none() {
            match self.take_next() {
                Some(Incoming::Message(message, _)) => return Some(*message),
                Some(Incoming::Invalid(error, id)) => self.write(&JsonRpcMessage::error(error, id)),
                None if self.has_room()
                    && let Some(line) = self.input.recv().await =>
                {
                    self.admit(line)
                }
                None if self.running.is_some() => std::future::pending().await,
                None => break,
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
