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
mod refusal;
mod statement;
mod tls;
mod trust;
mod verifier;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use address::Address;
use address::{Balancing, Server, SessionKind};
pub use link::{Failure, Link};
use reactor::Reactor;
use refusal::{Fallback, Refusal, unreachable};
pub use statement::{Statement, StatementCache};

use crate::error::{Error, Result};

enum Endpoint {
    Socket(PathBuf),
    Ip(SocketAddr),
}

/// The first of the address's servers that answers and is of the kind that it asks for.
pub fn connect(address: &Address) -> Result<Link> {
    let (mut faults, mut hint, mut second_best) = (Vec::new(), None, None);
    let mut note = |server: &Server, error: Error| {
        let fault = format!("{server}: {error}");
        if !faults.contains(&fault) {
            faults.push(fault);
        }
        hint = hint.take().or(error.hint);
    };
    for server in balanced(address, Vec::from_iter(&address.servers)) {
        let endpoints = endpoints_of(address, server).unwrap_or_else(|cause| {
            note(server, unreachable(cause.to_string()));
            Vec::new()
        });
        for endpoint in balanced(address, endpoints) {
            match open(address, server, &endpoint) {
                Ok((link, true)) => return Ok(link),
                Ok((link, _))
                    if matches!(
                        address.target,
                        SessionKind::Any | SessionKind::PreferStandby
                    ) =>
                {
                    second_best.get_or_insert(link);
                }
                Ok(_) => {
                    let error = unreachable(format!("it is not {}", address.target));
                    let hint = "check target_session_attrs, or name the other hosts too";
                    note(server, error.hint(hint));
                }
                Err(Refusal { error, next }) => {
                    note(server, error);
                    if next != Fallback::OtherIp {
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

fn balanced<T>(address: &Address, mut choices: Vec<T>) -> Vec<T> {
    if address.balancing == Balancing::Random {
        fastrand::shuffle(&mut choices);
    }
    choices
}

fn endpoints_of(address: &Address, server: &Server) -> io::Result<Vec<Endpoint>> {
    if server.is_socket() {
        return Ok(vec![Endpoint::Socket(server.socket())]);
    }
    let host = server.ip.as_deref().unwrap_or(&server.host);
    let lookup = tokio::net::lookup_host((host, server.port));
    let found = Reactor::new()?.run(Some(address.timeout), lookup)??;
    Ok(found.map(Endpoint::Ip).collect())
}

/// Logs in, and also says whether the server is of the kind that the address asks for.
fn open(address: &Address, server: &Server, endpoint: &Endpoint) -> Result<(Link, bool), Refusal> {
    let reactor = Reactor::new()?;
    let wire = reactor.run(Some(address.timeout), async {
        match endpoint {
            Endpoint::Socket(path) => login::through_socket(address, server, path).await,
            Endpoint::Ip(ip) => login::through_tcp(address, server, *ip).await,
        }
    })??;
    let mut link = Link::new(reactor, wire);
    let question = match address.target {
        // Among several servers, one that takes writes is preferred.
        SessionKind::Any if address.servers.len() == 1 => return Ok((link, true)),
        SessionKind::Any | SessionKind::ReadWrite => {
            "current_setting('transaction_read_only') = 'off'"
        }
        SessionKind::ReadOnly => "current_setting('transaction_read_only') = 'on'",
        SessionKind::Primary => "NOT pg_is_in_recovery()",
        SessionKind::Standby | SessionKind::PreferStandby => "pg_is_in_recovery()",
    };
    let asked = Statement::new(&format!("SELECT WHERE {question}"), &[]);
    let answers = link.exchange(&[asked], Some(address.timeout), false);
    let answers = answers.map_err(|failure| io::Error::other(failure.to_string()))?;
    Ok((link, answers.iter().any(|rows| !rows.is_empty())))
}
