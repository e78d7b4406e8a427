//! Who the caller is. It is proved by the Unix account, by the server's role or by a secret, and never taken from input.

use super::store::{CallerRow, Credential, Store, unix_account};
use crate::error::{Error, Result};
use crate::hint::cli_only;
use crate::model::{Account, Role, SecretHash, SecretKind};
use crate::time::Timestamp;

#[derive(Clone, Debug)]
pub enum Identity {
    Login { uid: u32, account: Account },
    Secret(SecretKind, SecretHash),
}

impl Identity {
    pub fn of_process() -> Self {
        let uid = nix::unistd::geteuid().as_raw();
        Self::Login {
            uid,
            account: unix_account(uid),
        }
    }

    pub fn key(hash: SecretHash) -> Self {
        Self::Secret(SecretKind::Key, hash)
    }

    pub(super) fn credential(&self) -> Credential<'_> {
        match self {
            Self::Login { uid, account } => Credential::Login { uid: *uid, account },
            Self::Secret(kind, hash) => Credential::Secret(*kind, *hash),
        }
    }

    /// The caller's account and role, from the `row` that the store found for the credential.
    pub(super) fn prove(
        &self,
        store: &Store,
        row: &CallerRow,
        now: Timestamp,
    ) -> Result<(Account, Role)> {
        let has_run_out = row.expires_at.is_some_and(|end| end <= now);
        let (account, role) = match (row.account.as_ref().filter(|_| !has_run_out), self) {
            (Some((_, account, role)), _) => (account, *role),
            (None, Self::Login { account, .. }) => {
                (store.logins().role().unwrap_or(account), Role::Member)
            }
            (None, Self::Secret(kind, _)) => return Err(unknown(*kind)),
        };
        if row.is_disabled && !row.is_owner {
            let enable = cli_only(format!("account enable {account}"));
            return Err(
                Error::forbidden(format!("the account {account} is disabled"))
                    .hint("staff restore it with " + enable.hint()),
            );
        }
        Ok((
            account.clone(),
            if row.is_owner { Role::Staff } else { role },
        ))
    }

    /// No key can belong to a queue that does not exist yet.
    pub(super) fn require_login(&self) -> Result<()> {
        match self {
            Self::Login { .. } => Ok(()),
            Self::Secret(kind, _) => Err(unknown(*kind)),
        }
    }
}

pub(super) fn unknown(kind: SecretKind) -> Error {
    let fault = match kind {
        SecretKind::Key => return unknown_key(),
        SecretKind::Link => "this sign-in link has been used, or has run out",
        SecretKind::Session => "your session has ended",
    };
    let link = cli_only("account link NAME").hint();
    Error::forbidden(fault).hint("ask staff for a new link, which they make with " + link)
}

fn unknown_key() -> Error {
    Error::forbidden("the account key is wrong, or has been revoked").hint(
        "check CLAIMQ_KEY, CLAIMQ_KEY_FILE, the worktree's agent and the queue's path; staff issue a key with "
            + cli_only("account key NAME").hint() + ", or an agent's with " + cli_only("agent add NAME").hint(),
    )
}
