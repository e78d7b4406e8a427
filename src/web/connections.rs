//! Accepting connections, limiting them, and ending them gently.

use std::convert::Infallible;
use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::{Server, input, routes};

/// Further clients wait to be accepted. This many fit in the usual limit of 1,024 open files.
const MOST_CONNECTIONS: u32 = 512;
const LONGEST_HEAD: usize = 32 << 10;
/// A connection is closed if it takes longer to send the head of a request, or is idle for as long.
const HEAD_PATIENCE: Duration = Duration::from_secs(10);
/// A failure to accept, such as a lack of descriptors, may pass after this time.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Returns a socket that gets a byte for each TERM or INT.
pub fn heed_signals() -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    reader.set_nonblocking(true)?;
    Ok(reader)
}

/// Serves until a signal comes or the server stops. A second signal ends the wait for open requests.
pub async fn serve(
    server: &Arc<Server>,
    listener: std::net::TcpListener,
    signals: UnixStream,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let mut signals = tokio::net::UnixStream::from_std(signals)?;
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS as usize));
    tokio::select! {
        () = accept(server, listener, &places) => {}
        _ = signals.read_u8() => {}
        () = server.stopping() => {}
    }
    server.is_stopping.send_replace(true);
    let longest_request = input::BODY_PATIENCE + server.access.busy_timeout.duration();
    tokio::select! {
        _ = timeout(longest_request, places.acquire_many(MOST_CONNECTIONS)) => {}
        _ = signals.read_u8() => {}
    }
    Ok(())
}

async fn accept(server: &Arc<Server>, listener: TcpListener, places: &Arc<Semaphore>) {
    while let Ok(place) = Arc::clone(places).acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            sleep(PAUSE_AFTER_FAILURE).await;
            continue;
        };
        let server = Arc::clone(server);
        tokio::spawn(async move {
            converse(&server, socket).await;
            drop(place);
        });
    }
}

/// A failure here concerns only this client, which has gone or speaks no HTTP.
async fn converse(server: &Arc<Server>, socket: TcpStream) {
    let _ = socket.set_nodelay(true);
    // The kernel drops a client that stops reading.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(input::BODY_PATIENCE));
    let respond =
        service_fn(|request| async { Ok::<_, Infallible>(routes::respond(server, request).await) });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_header_size(LONGEST_HEAD)
        .max_buf_size(2 * LONGEST_HEAD)
        .serve_connection(TokioIo::new(socket), respond);
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = server.stopping() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
