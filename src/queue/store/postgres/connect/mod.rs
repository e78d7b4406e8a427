//! Reaching a server as `psql` would.
//!
//! `address` reads where it is, `password_file` and `tls` how to get in, and this file tries each host
//! in turn. What comes of it is a `Link`, which carries each `statement`.

mod address;
mod link;
mod password_file;
mod statement;
mod tls;

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use address::Address;
use address::{ChannelBinding, Server, SslMode, Target};
pub use link::{Failure, Link};
use socket2::{SockRef, TcpKeepalive};
pub use statement::{Plans, Statement};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Config, NoTls, config};

use self::link::Ends;
use crate::error::{Code, Error, OrCannot, Result};

/// Where Debian's and the upstream servers keep their sockets.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
/// A peer that acknowledges nothing for this long is gone.
const SILENCE: Duration = Duration::from_secs(10);

/// The first of the address's servers that answers and is of the kind that it asks for.
pub fn connect(address: &Address) -> Result<Link> {
    let (mut faults, mut hint, mut second_best) = (Vec::new(), None, None);
    for server in &address.servers {
        let fault = match open(address, server) {
            Ok((link, true)) => return Ok(link),
            Ok((link, false)) if matches!(address.target, Target::Any | Target::PreferStandby) => {
                second_best.get_or_insert(link);
                continue;
            }
            Ok(_) => unreachable(format!("it is not {}", address.target)),
            Err(error) => error,
        };
        let place = if server.is_socket() {
            socket_of(server).display().to_string()
        } else {
            format!("{} port {}", server.host, server.port)
        };
        faults.push(format!("{place}: {fault}"));
        hint = hint.or(fault.hint);
    }
    second_best.ok_or_else(|| {
        let usual = "check the address, and that the server runs and listens there";
        unreachable(format!(
            "cannot connect to PostgreSQL at {}",
            faults.join("; at ")
        ))
        .hint(hint.unwrap_or_else(|| usual.to_owned()))
    })
}

fn unreachable(message: impl Into<String>) -> Error {
    Error::new(Code::Unreachable, message)
}

/// Also says whether the server is of the kind that the address asks for.
fn open(address: &Address, server: &Server) -> Result<(Link, bool)> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .or_cannot("wait for the network")?;
    let ends = runtime.block_on(async {
        let timed_out = format!("no answer in {} s", address.timeout.as_secs());
        tokio::time::timeout(address.timeout, log_in(address, server))
            .await
            .unwrap_or_else(|_| Err(unreachable(timed_out)))
    });
    let ends = match ends {
        Ok(ends) => ends,
        Err(error) => {
            // A name may still be being looked up.
            runtime.shutdown_background();
            return Err(error);
        }
    };
    let mut link = Link::new(runtime, ends);
    let question = match address.target {
        // Among several, one that takes writes is preferred.
        Target::Any if address.servers.len() == 1 => return Ok((link, true)),
        Target::Any | Target::ReadWrite => "current_setting('transaction_read_only') = 'off'",
        Target::ReadOnly => "current_setting('transaction_read_only') = 'on'",
        Target::Primary => "NOT pg_is_in_recovery()",
        Target::Standby | Target::PreferStandby => "pg_is_in_recovery()",
    };
    let asked = Statement::new(&format!("SELECT WHERE {question}"), &[]);
    let answers = link.exchange(&[asked], Some(address.timeout), false);
    let answers = answers.map_err(|failure| unreachable(failure.to_string()))?;
    Ok((link, answers.iter().any(|rows| !rows.is_empty())))
}

fn socket_of(server: &Server) -> PathBuf {
    let within = |folder: &str| Path::new(folder).join(format!(".s.PGSQL.{}", server.port));
    if !server.host.is_empty() {
        return within(&server.host);
    }
    let mut usual = SOCKET_FOLDERS.into_iter().map(within);
    usual
        .find(|path| path.exists())
        .unwrap_or_else(|| within(SOCKET_FOLDERS[0]))
}

async fn log_in(address: &Address, server: &Server) -> Result<Ends> {
    let password = match &address.password {
        Some(password) => Ok(password.clone()),
        None => {
            let path = address.password_file.clone();
            password_file::password(
                &path.unwrap_or_else(|| address.in_home(".pgpass")),
                address,
                server,
            )
        }
    };
    let mut config = Config::new();
    config
        .user(&address.user)
        .dbname(&address.database)
        .application_name(&address.application)
        .channel_binding(match address.channel_binding {
            ChannelBinding::Disable => config::ChannelBinding::Disable,
            ChannelBinding::Prefer => config::ChannelBinding::Prefer,
            ChannelBinding::Require => config::ChannelBinding::Require,
        });
    if let Ok(password) = &password {
        config.password(password);
    }
    if let Some(options) = &address.options {
        config.options(options);
    }
    let refused = |error| refusal(&Failure::from(error), password.as_ref().err());
    let failed = |cause: std::io::Error| unreachable(cause.to_string());

    if server.is_socket() {
        let stream = UnixStream::connect(socket_of(server))
            .await
            .map_err(failed)?;
        return in_the_clear(&mut config, stream).await?.map_err(refused);
    }
    if address.ssl_mode == SslMode::Disable {
        let stream = dial(server).await.map_err(failed)?;
        return in_the_clear(&mut config, stream).await?.map_err(refused);
    }
    let is_optional = matches!(address.ssl_mode, SslMode::Allow | SslMode::Prefer);
    config.ssl_mode(if is_optional {
        config::SslMode::Prefer
    } else {
        config::SslMode::Require
    });
    let tls =
        MakeTlsConnect::<TcpStream>::make_tls_connect(&mut tls::connector(address)?, &server.host)
            .map_err(|cause| unreachable(cause.to_string()))?;
    let stream = dial(server).await.map_err(failed)?;
    let socket = stream.as_fd().try_clone_to_owned().map_err(failed)?;
    match config.connect_raw(stream, tls).await {
        Ok((client, connection)) => Ok(Ends::new(client, connection, socket)),
        Err(error) => Err(refused(error)),
    }
}

async fn in_the_clear<S: AsyncRead + AsyncWrite + AsFd + Unpin + Send + 'static>(
    config: &mut Config,
    stream: S,
) -> Result<Result<Ends, tokio_postgres::Error>> {
    let socket = stream
        .as_fd()
        .try_clone_to_owned()
        .or_cannot("keep a socket")?;
    let connected = config
        .ssl_mode(config::SslMode::Disable)
        .connect_raw(stream, NoTls);
    Ok(connected
        .await
        .map(|(client, connection)| Ends::new(client, connection, socket)))
}

async fn dial(server: &Server) -> std::io::Result<TcpStream> {
    let host = server.ip.as_deref().unwrap_or(&server.host);
    let stream = TcpStream::connect((host, server.port)).await?;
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

/// `no_password` says why none was sent, if none was.
fn refusal(failure: &Failure, no_password: Option<&String>) -> Error {
    let cause = failure.to_string();
    let hint = if cause.contains("password missing") {
        return unreachable("the server asks for a password")
            .hint(no_password.cloned().unwrap_or_default());
    } else if cause.contains("UnsupportedCertVersion") {
        "the server's certificate is X.509 version 1, which psql takes and claimq does not; issue \
         it again with a subjectAltName, which makes it version 3"
    } else if cause.contains("not valid for") {
        "verify-full needs the host's name in the certificate's subjectAltName"
    } else if cause.contains("certificate") {
        "check that sslrootcert names the authority that signed the server's certificate"
    } else if failure.is_from_server() {
        "check the role, its password, the database's name and the server's pg_hba.conf"
    } else {
        return unreachable(cause);
    };
    unreachable(cause).hint(hint)
}
