//! Reaching a server as `psql` would.
//!
//! `address` and its `parameters` say where it is, and this file tries each host in turn. `login` gets
//! in at one, with `tls`, its `verifier` and the `password_file`, while `greeting` checks what the
//! server asks for. What comes of it is a `Link`, which carries each `statement`.

mod address;
mod greeting;
mod link;
mod login;
mod parameters;
mod password_file;
mod reactor;
mod statement;
mod tls;
mod trust;
mod verifier;

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

pub use address::Address;
use address::{Balancing, Server, Target};
pub use link::{Failure, Link};
use login::{Next, Refusal};
use reactor::Reactor;
pub use statement::{Statement, StatementCache};

use crate::error::{Code, Error, Result};

/// Where Debian's and the upstream servers keep their sockets.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

enum Place {
    Socket(PathBuf),
    Ip(SocketAddr),
}

/// The first of the address's servers that answers and is of the kind that it asks for.
pub fn connect(address: &Address) -> Result<Link> {
    let (mut faults, mut hint, mut second_best) = (Vec::new(), None, None);
    let mut note = |server: &Server, error: Error| {
        let fault = format!("{}: {error}", name_of(server));
        if !faults.contains(&fault) {
            faults.push(fault);
        }
        hint = hint.take().or(error.hint);
    };
    for server in balanced(address, Vec::from_iter(&address.servers)) {
        let places = places_of(address, server).unwrap_or_else(|cause| {
            note(server, unreachable(cause.to_string()));
            Vec::new()
        });
        for place in balanced(address, places) {
            match open(address, server, &place) {
                Ok((link, true)) => return Ok(link),
                Ok((link, _)) if matches!(address.target, Target::Any | Target::PreferStandby) => {
                    second_best.get_or_insert(link);
                }
                Ok(_) => {
                    let error = unreachable(format!("it is not {}", address.target));
                    note(
                        server,
                        error.hint("check target_session_attrs, or name the other hosts too"),
                    );
                }
                Err(Refusal { error, next }) => {
                    note(server, error);
                    if next != Next::OtherIp {
                        break;
                    }
                }
            }
        }
    }
    second_best.ok_or_else(|| {
        let usual = "check the address, and that the server runs and listens there";
        unreachable(format!(
            "cannot connect to PostgreSQL at {}",
            faults.join("; at ")
        ))
        .hint(hint.unwrap_or_else(|| usual.into()))
    })
}

fn unreachable(message: impl Into<String>) -> Error {
    Error::new(Code::Unreachable, message)
}

fn balanced<T>(address: &Address, mut choices: Vec<T>) -> Vec<T> {
    if address.balancing == Balancing::Random {
        fastrand::shuffle(&mut choices);
    }
    choices
}

fn name_of(server: &Server) -> String {
    if server.is_socket() {
        socket_of(server).display().to_string()
    } else {
        format!("{} port {}", server.host, server.port)
    }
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

fn places_of(address: &Address, server: &Server) -> io::Result<Vec<Place>> {
    if server.is_socket() {
        return Ok(vec![Place::Socket(socket_of(server))]);
    }
    let host = server.ip.as_deref().unwrap_or(&server.host);
    let lookup = tokio::net::lookup_host((host, server.port));
    let found = Reactor::new()?.run(Some(address.timeout), lookup)??;
    Ok(found.map(Place::Ip).collect())
}

/// Also says whether the server is of the kind that the address asks for.
fn open(address: &Address, server: &Server, place: &Place) -> Result<(Link, bool), Refusal> {
    let reactor = Reactor::new()?;
    let ends = reactor.run(Some(address.timeout), async {
        match place {
            Place::Socket(path) => login::through_socket(address, server, path).await,
            Place::Ip(ip) => login::through_tcp(address, server, *ip).await,
        }
    })??;
    let mut link = Link::new(reactor, ends);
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
    let answers = answers.map_err(|failure| io::Error::other(failure.to_string()))?;
    Ok((link, answers.iter().any(|rows| !rows.is_empty())))
}
