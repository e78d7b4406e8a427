//! Logging in at one endpoint: a socket, or one IP address of a host.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::{ChannelBinding as Binding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{Config, config};

use super::address::{Address, ChannelBinding, Server};
use super::greeting::{AuthMethod, Negotiated, Stream, Transport};
use super::link::{Driver, Failure, Wire};
use super::tls::SslMode;
use super::{password_file, verifier};
use crate::error::{Code, Error};
use crate::queue::store::caller::unix_account;

/// A peer that acknowledges nothing for this long is gone.
const SILENCE: Duration = Duration::from_secs(10);
/// The message with which a client asks whether the server speaks TLS.
const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

/// A failure to log in.
pub struct Refusal {
    pub error: Error,
    pub next: Fallback,
}

/// What may succeed where a login has failed.
#[derive(Clone, Copy, PartialEq)]
pub enum Fallback {
    WithoutTls,
    OtherIp,
    OtherHost,
}

impl From<io::Error> for Refusal {
    fn from(cause: io::Error) -> Self {
        Self {
            error: unreachable(cause.to_string()),
            next: Fallback::OtherIp,
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let next = Fallback::OtherHost;
        Self { error, next }
    }
}

pub fn unreachable(message: impl Into<String>) -> Error {
    Error::new(Code::Unreachable, message)
}

type Outcome = Result<Wire, Refusal>;

pub async fn through_socket(address: &Address, server: &Server) -> Outcome {
    let stream = UnixStream::connect(server.socket()).await?;
    if let Some(wanted) = address.given.get("requirepeer") {
        let peer = unix_account(stream.peer_cred()?.uid());
        if *peer != *wanted {
            let fault = format!("requirepeer names {wanted}, but {peer} runs the server there");
            let hint = "check that the socket is your server's; nothing was sent to it";
            return Err(unreachable(fault).hint(hint).into());
        }
    }
    in_the_clear(address, server, stream).await
}

/// Where TLS is optional, a login that failed with it is tried without, as libpq does.
pub async fn through_tcp(address: &Address, server: &Server, ip: SocketAddr) -> Outcome {
    let without_tls = async || in_the_clear(address, server, dial(ip).await?).await;
    if address.tls.mode == SslMode::Disable {
        return without_tls().await;
    }
    match offering_tls(address, server, ip).await {
        Err(Refusal { mut error, next })
            if next == Fallback::WithoutTls && address.tls.is_optional() =>
        {
            without_tls().await.map_err(|second| {
                if second.error.message != error.message {
                    error.message += &format!("; and without TLS: {}", second.error);
                }
                error.into()
            })
        }
        outcome => outcome,
    }
}

async fn offering_tls(address: &Address, server: &Server, ip: SocketAddr) -> Outcome {
    let mut connector = address.tls.connector(&address.given)?;
    let Ok(handshake) = MakeTlsConnect::<TcpStream>::make_tls_connect(&mut connector, &server.host);
    let mut stream = dial(ip).await?;
    if !address.tls.is_direct {
        stream.write_all(&TLS_REQUEST).await?;
        match stream.read_u8().await? {
            b'S' => {}
            b'N' if address.tls.is_optional() => {
                return in_the_clear(address, server, stream).await;
            }
            b'N' => {
                let fault = format!(
                    "the server does not offer TLS, which sslmode={} needs",
                    address.tls.mode
                );
                let hint = "set `ssl = on` there, or check sslmode, PGSSLMODE and PGREQUIRESSL";
                return Err(unreachable(fault).hint(hint).into());
            }
            _ => return Err(io::Error::other("the answer is not PostgreSQL's").into()),
        }
    }
    let socket = stream.as_fd().try_clone_to_owned()?;
    let stream = handshake.connect(stream).await.map_err(|cause| {
        let (hint, would_fail_in_libpq) = verifier::handshake_hint(&cause);
        let error = unreachable(format!("the TLS handshake failed: {cause}")).hint(hint);
        // A connection that psql would encrypt must not go in the clear for a limit of rustls.
        let next = if would_fail_in_libpq {
            Fallback::WithoutTls
        } else {
            Fallback::OtherHost
        };
        Refusal { error, next }
    })?;
    let binding = stream.channel_binding();
    log_in(address, server, socket, Box::new(stream), Some(binding)).await
}

async fn dial(ip: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(ip).await?;
    stream.set_nodelay(true)?;
    let socket = SockRef::from(&stream);
    let probes = TcpKeepalive::new()
        .with_time(SILENCE / 2)
        .with_interval(SILENCE / 10);
    socket.set_tcp_keepalive(&probes)?;
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(SILENCE))?;
    Ok(stream)
}

async fn in_the_clear(
    address: &Address,
    server: &Server,
    stream: impl Transport + AsFd,
) -> Outcome {
    let socket = stream.as_fd().try_clone_to_owned()?;
    log_in(address, server, socket, Box::new(stream), None).await
}

/// `binding` is set if the `transport` has TLS.
async fn log_in(
    address: &Address,
    server: &Server,
    socket: OwnedFd,
    transport: Box<dyn Transport>,
    binding: Option<Binding>,
) -> Outcome {
    let password = match address.given.get("password") {
        Some(password) => Ok(password.to_owned()),
        None => password_file::password(address, server),
    };
    let has_tls = binding.is_some();
    let (stream, facts) = Stream::new(transport, binding, &address.methods);
    let config = configuration(address, password.as_deref().ok());
    let cause = match config.connect_raw(stream, Negotiated).await {
        Ok((client, connection)) => {
            return Ok(Wire {
                client,
                driver: Driver(connection),
                socket,
                process: facts.process.get().copied(),
            });
        }
        Err(cause) => cause,
    };
    if let Some(method) = facts.forbidden.get() {
        return Err(forbidden(*method).into());
    }
    let next = match cause.code() {
        Some(&SqlState::CANNOT_CONNECT_NOW) => Fallback::OtherIp,
        Some(_) if has_tls && facts.accepted.get().is_none() => Fallback::WithoutTls,
        None if cause.is_closed() => Fallback::OtherIp,
        _ => Fallback::OtherHost,
    };
    let error = explained(&Failure::from(cause), password.err());
    Err(Refusal { error, next })
}

fn configuration(address: &Address, password: Option<&str>) -> Config {
    let mut config = Config::new();
    config
        .user(&address.user)
        .dbname(&address.database)
        .application_name(&address.application)
        // With these two settings, the stream goes straight to `Negotiated`.
        .ssl_mode(config::SslMode::Require)
        .ssl_negotiation(config::SslNegotiation::Direct)
        .channel_binding(match address.channel_binding {
            ChannelBinding::Disable => config::ChannelBinding::Disable,
            ChannelBinding::Prefer => config::ChannelBinding::Prefer,
            ChannelBinding::Require => config::ChannelBinding::Require,
        });
    if let Some(password) = password {
        config.password(password);
    }
    if let Some(options) = address.given.get("options") {
        config.options(options);
    }
    config
}

fn forbidden(method: AuthMethod) -> Error {
    let asked = match method {
        AuthMethod::None => "asks for no authentication".to_owned(),
        method => format!("asks for authentication by {method}"),
    };
    unreachable(format!("the server {asked}, which require_auth forbids"))
        .hint("no password was sent; check the server's pg_hba.conf, and that it is your server")
}

/// `no_password` says why none was sent, if none was.
fn explained(failure: &Failure, no_password: Option<String>) -> Error {
    let cause = failure.to_string();
    if cause.contains("password missing") {
        return unreachable("the server asks for a password").hint(no_password.unwrap_or_default());
    }
    let hint = match failure {
        _ if cause.contains("channel binding") => {
            "channel_binding=require needs TLS and scram-sha-256 on the server"
        }
        Failure::Lost(_) if cause.contains("unsupported") => {
            "claimq logs in with a password, a certificate or as the Unix user, and not with GSSAPI or OAuth"
        }
        Failure::Lost(_) => return unreachable(cause),
        _ => "check the role, its password, the database's name and the server's pg_hba.conf",
    };
    unreachable(cause).hint(hint)
}
