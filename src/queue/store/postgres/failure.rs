//! PostgreSQL's failures, in the words of the queue's users.

use tokio_postgres::error::SqlState;

use super::connect::{Address, Failure};
use crate::error::{Code, Error};
use crate::hint::{Hint, cli_only, nothing_changed};
use crate::queue::store::backend::Failed;
use crate::queue::store::columns::damaged;

/// Whether a transaction only met another, so that it may well succeed if it is run again.
pub fn is_collision(state: &SqlState) -> bool {
    [
        SqlState::LOCK_NOT_AVAILABLE,
        SqlState::T_R_DEADLOCK_DETECTED,
        SqlState::T_R_SERIALIZATION_FAILURE,
        SqlState::UNIQUE_VIOLATION,
    ]
    .contains(state)
}

/// Whether the server only broke a statement off: for `pg_cancel_backend`, a `statement_timeout` or a
/// standby's replay. If the cancelled message has no answer, the next statement fails instead.
pub fn is_cancellation(state: &SqlState) -> bool {
    [
        SqlState::QUERY_CANCELED,
        SqlState::IN_FAILED_SQL_TRANSACTION,
        SqlState::T_R_SERIALIZATION_FAILURE,
    ]
    .contains(state)
}

/// Whether another connection is needed. A server that takes no writes is as good as gone.
pub fn ends_the_link(failure: &Failure) -> bool {
    match failure {
        Failure::Refused(state, _) => *state == SqlState::READ_ONLY_SQL_TRANSACTION,
        Failure::Ended(_) | Failure::Lost(_) => true,
    }
}

pub fn explained(failure: &Failure, address: &Address, is_on_standby: bool) -> Error {
    let Failure::Refused(state, said) = failure else {
        let fault = format!("the connection to {address} was lost: {failure}");
        return Error::new(Code::Unreachable, fault)
            .hint(nothing_changed() + ", so it is safe to repeat");
    };
    let failed = |code| Error {
        // Class 23 has every kind of constraint.
        broke_constraint: state.code().starts_with("23"),
        ..Error::new(code, format!("PostgreSQL refused: {said}"))
    };
    match *state {
        SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED => Failed::collision().error,
        _ if is_cancellation(state) => {
            let fault = format!("PostgreSQL cancelled a statement: {said}");
            Error::new(Code::Unreachable, fault).hint(
                nothing_changed() + ", so it is safe to repeat; if this goes on, raise the role's \
                 statement_timeout",
            )
        }
        SqlState::READ_ONLY_SQL_TRANSACTION if is_on_standby => failed(Code::Unreachable)
            .hint("this server is a standby; name the primary, or every host, in the address"),
        SqlState::READ_ONLY_SQL_TRANSACTION => failed(Code::Unreachable).hint(
            "default_transaction_read_only is on for the server, the database or the role; a hosted \
             server may turn it on when its disk is full",
        ),
        SqlState::INSUFFICIENT_PRIVILEGE => failed(Code::Forbidden).hint(how_to_share()),
        SqlState::UNDEFINED_TABLE => no_queue(address),
        SqlState::DATA_CORRUPTED | SqlState::INDEX_CORRUPTED | SqlState::UNIQUE_VIOLATION => {
            damaged(said)
        }
        SqlState::DISK_FULL => {
            failed(Code::Io).hint(nothing_changed() + "; free some space on the server")
        }
        _ => failed(Code::Io).hint(nothing_changed() + "; the server's log may say more"),
    }
}

pub fn how_to_share() -> Hint {
    "the schema's owner shares a queue with "
        + cli_only("init --group ROLE").hint()
        + "; a member who does not inherit that role's rights needs PGOPTIONS=-crole=ROLE"
}

pub fn no_queue(address: &Address) -> Error {
    Error::not_found(format!("there is no queue at {address}"))
        .hint("check --db and CLAIMQ_DB, or create one with " + cli_only("init").hint())
}
