//! Reaching a server as `psql` would.
//!
//! `address` and its `parameters` say where it is, and this file tries each host in turn. `login` gets
//! in at one, with `tls`, its `verifier` and the `password_file`, while `greeting` checks what the
//! server asks for. The result is a `Link`, which carries each `statement`.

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

pub use address::Address;
use address::{Server, SessionKind};
pub use link::{Failure, Link};
use login::{Fallback, Refusal, unreachable};
use reactor::Reactor;
pub use statement::{Statement, StatementCache};

use crate::error::{Error, Result};

/// Connects to the first server that answers and is of the kind that the address asks for.
pub fn connect(address: &Address) -> Result<Link> {
    let takes_any_kind = [SessionKind::Any, SessionKind::PreferStandby].contains(&address.target);
    let (mut faults, mut hint, mut second_best) = (Vec::new(), None, None);
    let mut note = |server: &Server, error: Error| {
        let fault = format!("{server}: {error}");
        if !faults.contains(&fault) {
            faults.push(fault);
        }
        hint = hint.take().or(error.hint);
    };
    for server in balanced(address, Vec::from_iter(&address.servers)) {
        let ips = ips_of(address, server).unwrap_or_else(|cause| {
            note(server, unreachable(cause.to_string()));
            Vec::new()
        });
        for ip in balanced(address, ips) {
            match open(address, server, ip) {
                Ok((link, true)) => return Ok(link),
                Ok((link, _)) if takes_any_kind => _ = second_best.get_or_insert(link),
                Ok(_) => {
                    let error = unreachable(format!("the server is not {}", address.target));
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
    if address.is_balanced {
        fastrand::shuffle(&mut choices);
    }
    choices
}

/// The IP addresses at which to try `server`. A single `None` stands for its Unix socket.
fn ips_of(address: &Address, server: &Server) -> io::Result<Vec<Option<SocketAddr>>> {
    if server.is_socket() {
        return Ok(vec![None]);
    }
    let host = server.ip.as_deref().unwrap_or(&server.host);
    let lookup = tokio::net::lookup_host((host, server.port));
    let found = Reactor::new()?.run(Some(address.timeout), lookup)??;
    Ok(found.map(Some).collect())
}

/// Logs in, and also says whether the server is of the kind that the address asks for.
fn open(
    address: &Address,
    server: &Server,
    ip: Option<SocketAddr>,
) -> Result<(Link, bool), Refusal> {
    let (reactor, patience) = (Reactor::new()?, Some(address.timeout));
    let wire = match ip {
        Some(ip) => reactor.run(patience, login::through_tcp(address, server, ip))??,
        None => reactor.run(patience, login::through_socket(address, server))??,
    };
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
    let answers = link.exchange(&[asked], patience, false);
    let answers = answers.map_err(|failure| io::Error::other(failure.to_string()))?;
    Ok((link, answers.iter().any(|rows| !rows.is_empty())))
}
