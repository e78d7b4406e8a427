//! `serve`: the page, the API and MCP over HTTP.
//!
//! `connections` accepts and limits connections. `routes` checks each request with `guard`, and makes it
//! a `Visit`, which calls the queue as the request's own account and never as this process. `api` and
//! `openapi` answer programs. `pages` draws what people see, `forms` does what they ask, and `live` sends
//! an open page again when it has changed. `upkeep` alone acts as the process.

mod api;
mod assets;
mod connections;
mod fields;
mod forms;
mod graphs;
mod guard;
mod input;
mod live;
mod openapi;
mod pages;
mod reply;
mod routes;
mod upkeep;
mod verbs;
mod visit;

use std::io::{ErrorKind, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use self::graphs::Graphs;
use self::guard::Guard;
use self::live::Streams;
use crate::error::{Error, OrCannot, Result};
use crate::model::Site;
use crate::queue::{Access, Pool};
use crate::render::text::one_line;

/// So many calls to the queue run at once, each on a thread and a connection of its own.
const MOST_CALLS: usize = 8;
/// Only so many of those may write, so that pages still load while another process has the write lock.
const MOST_WRITES: usize = 4;

const STARTING: &str = "start the server";

/// What all requests share.
struct Server {
    /// The process's own access. A request takes all but its identity from this.
    access: Access,
    pool: Pool,
    guard: Guard,
    writes: Arc<Semaphore>,
    /// There is a permit for each byte of a request's body that may be in memory.
    body_bytes: Arc<Semaphore>,
    streams: Streams,
    graphs: Arc<Graphs>,
    is_stopping: watch::Sender<bool>,
}

impl Server {
    async fn stopping(&self) {
        let _ = self.is_stopping.subscribe().wait_for(|is| *is).await;
    }
}

/// A socket that is safe to serve on.
pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
    url: Option<Site>,
}

impl Listener {
    pub fn bind(address: SocketAddr, url: Option<Site>) -> Result<Self> {
        if !address.ip().to_canonical().is_loopback() && !url.as_ref().is_some_and(Site::is_https) {
            let fault =
                format!("other machines can reach {address}, and keys would cross in plain text");
            return Err(Error::invalid(fault).hint(
                "put a proxy that does TLS in front, and give its address, like \
                 --url https://queue.example.com",
            ));
        }
        let listening = format!("listen on {address}");
        let socket = match TcpListener::bind(address) {
            Err(cause) if cause.kind() == ErrorKind::AddrInUse => Err(cause)
                .or_cannot(&listening)
                .map_err(|error| error.hint("choose another port with --listen")),
            socket => socket.or_cannot(&listening),
        }?;
        socket.set_nonblocking(true).or_cannot(&listening)?;
        Ok(Self {
            address: socket.local_addr().or_cannot(&listening)?,
            socket,
            url,
        })
    }
}

/// Serves until TERM or INT, and then lets the requests under way finish. `announce` is called once
/// those signals are heeded.
pub fn serve(
    listener: Listener,
    access: Access,
    queue_identity: &[u8],
    announce: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let server = Arc::new(Server {
        guard: Guard::new(listener.url, queue_identity),
        access,
        pool: Pool::new(true),
        writes: Semaphore::new(MOST_WRITES).into(),
        body_bytes: Semaphore::new(input::BYTES_IN_ALL).into(),
        streams: Streams::new(),
        graphs: Arc::default(),
        is_stopping: watch::Sender::new(false),
    });
    let signals = connections::heed_signals().or_cannot(STARTING)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MOST_CALLS)
        .build()
        .or_cannot(STARTING)?;
    announce()?;
    std::thread::scope(|scope| {
        let upkeep = std::thread::Builder::new().spawn_scoped(scope, || upkeep::run(&server));
        let upkeep = upkeep.or_cannot(STARTING)?;
        let served = runtime.block_on(connections::serve(&server, listener.socket, signals));
        server.is_stopping.send_replace(true);
        let kept_up = upkeep.join();
        served.or_cannot("serve")?;
        kept_up.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Tells whoever runs the server of a failure that is not a caller's fault.
fn report(error: &Error) {
    let _ = writeln!(std::io::stderr(), "error: {}", one_line(&error.message));
}
