//! Stdio, one request at a time.
//!
//! Left alone, the SDK reads ahead, drops the reply to a request that was cancelled meanwhile, and gives up on the
//! replies that are left five seconds after stdin ends. A dropped reply may hold the only copy of a claim's token.

use std::io::{self, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::AsyncReadExt;

/// Room for the largest description and payload together, with every character escaped.
const LONGEST_MESSAGE: usize = 16 << 20;

enum State {
    Listening,
    Answering,
    Broken,
}

struct InTurn<Lines, Report> {
    lines: Lines,
    state: State,
    on_undelivered: Report,
}

/// A message that cannot be written goes to `on_undelivered`, and ends the session.
pub fn stdio(
    on_undelivered: impl FnMut(ServerJsonRpcMessage, io::Error) + Send + 'static,
) -> impl Transport<RoleServer, Error = io::Error> + 'static {
    // The last request may lack its line break.
    let input = tokio::io::stdin().chain(&b"\n"[..]);
    let lines = AsyncRwTransport::new_server(input, tokio::io::stdout()).with_max_line_length(LONGEST_MESSAGE);
    InTurn { lines, state: State::Listening, on_undelivered }
}

fn write_line(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

impl<Lines, Report> Transport<RoleServer> for InTurn<Lines, Report>
where
    Lines: Transport<RoleServer, Error = io::Error>,
    Report: FnMut(ServerJsonRpcMessage, io::Error) + Send,
{
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.state = match write_line(&message) {
            Ok(()) => State::Listening,
            Err(cause) => {
                (self.on_undelivered)(message, cause);
                State::Broken
            }
        };
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        match self.state {
            State::Listening => {}
            // Nothing needs to wake this: the SDK has to drop it to call `send`.
            State::Answering => std::future::pending().await,
            State::Broken => return None,
        }
        loop {
            let message = self.lines.receive().await?;
            match &message {
                // The server asks nothing, and the SDK would end the session at a stray answer before `initialize`.
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => continue,
                JsonRpcMessage::Notification(_) => {}
                // A subscription is answered only when it ends.
                JsonRpcMessage::Request(call)
                    if matches!(call.request, ClientRequest::SubscriptionsListenRequest(_)) => {}
                JsonRpcMessage::Request(_) => self.state = State::Answering,
            }
            return Some(message);
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
