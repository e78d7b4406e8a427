//! Logging in at one endpoint: a socket, or one IP address of a host.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::{ChannelBinding as Binding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{Config, config};

use super::address::{Address, ChannelBinding, Server};
use super::greeting::{Method, Negotiated, Stream, Transport};
use super::link::{Failure, Wire};
use super::refusal::{Fallback, Refusal, unreachable};
use super::tls::{self, SslMode};
use super::{password_file, verifier};
use crate::error::Error;
use crate::queue::store::unix_account;

/// A peer that acknowledges nothing for this long is gone.
const SILENCE: Duration = Duration::from_secs(10);
/// The message with which a client asks whether the server speaks TLS.
const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

type Outcome = Result<Wire, Refusal>;

pub async fn through_socket(address: &Address, server: &Server, path: &Path) -> Outcome {
    let stream = UnixStream::connect(path).await?;
    if let Some(wanted) = &address.peer {
        let peer = unix_account(stream.peer_cred()?.uid());
        if *peer != **wanted {
            let fault = format!("requirepeer names {wanted}, but {peer} runs the server there");
            let hint = "check that the socket is your server's; nothing was sent to it";
            return Err(unreachable(fault).hint(hint).into());
        }
    }
    let socket = stream.as_fd().try_clone_to_owned()?;
    log_in(address, server, socket, Box::new(stream), None).await
}

/// Where TLS is optional, a login that failed with it is tried without, as libpq does.
pub async fn through_tcp(address: &Address, server: &Server, ip: SocketAddr) -> Outcome {
    let in_the_clear = async || {
        let (stream, socket) = dial(ip).await?;
        log_in(address, server, socket, Box::new(stream), None).await
    };
    if address.tls.mode == SslMode::Disable {
        return in_the_clear().await;
    }
    match offering_tls(address, server, ip).await {
        Err(Refusal { mut error, next })
            if next == Fallback::WithoutTls && address.tls.is_optional() =>
        {
            in_the_clear().await.map_err(|second| {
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
    let mut connector = tls::connector(&address.tls)?;
    let Ok(handshake) = MakeTlsConnect::<TcpStream>::make_tls_connect(&mut connector, &server.host);
    let (mut stream, socket) = dial(ip).await?;
    if !address.tls.is_direct {
        stream.write_all(&TLS_REQUEST).await?;
        match stream.read_u8().await? {
            b'S' => {}
            b'N' if address.tls.is_optional() => {
                return log_in(address, server, socket, Box::new(stream), None).await;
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
    let stream = handshake.connect(stream).await.map_err(|cause| {
        let (error, would_fail_in_libpq) = verifier::explained(&cause);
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

async fn dial(ip: SocketAddr) -> io::Result<(TcpStream, OwnedFd)> {
    let stream = TcpStream::connect(ip).await?;
    stream.set_nodelay(true)?;
    let socket = SockRef::from(&stream);
    let probes = TcpKeepalive::new()
        .with_time(SILENCE / 2)
        .with_interval(SILENCE / 10);
    socket.set_tcp_keepalive(&probes)?;
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(SILENCE))?;
    let socket = stream.as_fd().try_clone_to_owned()?;
    Ok((stream, socket))
}

/// `binding` is set if the `transport` has TLS.
async fn log_in(
    address: &Address,
    server: &Server,
    socket: OwnedFd,
    transport: Box<dyn Transport>,
    binding: Option<Binding>,
) -> Outcome {
    let password = match &address.password {
        Some(password) => Ok(password.clone()),
        None => password_file::password(address, server),
    };
    let has_tls = binding.is_some();
    let (stream, facts) = Stream::new(transport, binding, &address.methods);
    let config = configuration(address, password.as_deref().ok());
    let cause = match config.connect_raw(stream, Negotiated).await {
        Ok((client, connection)) => {
            let process = facts.process.get().copied();
            return Ok(Wire::new(client, connection, socket, process));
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
        // With these two, the stream goes straight to `Negotiated`.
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
    if let Some(options) = &address.options {
        config.options(options);
    }
    config
}

fn forbidden(method: Method) -> Error {
    let asked = match method {
        Method::None => "asks for no authentication".to_owned(),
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
    let hint = if cause.contains("channel binding") {
        "channel_binding=require needs TLS and scram-sha-256 on the server"
    } else if cause.contains("unsupported") && !failure.is_from_server() {
        "claimq logs in with a password, a certificate or as the Unix user, and not with GSSAPI or OAuth"
    } else if failure.is_from_server() {
        "check the role, its password, the database's name and the server's pg_hba.conf"
    } else {
        return unreachable(cause);
    };
    unreachable(cause).hint(hint)
}
