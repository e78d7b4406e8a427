//! Who the caller is. It is proved by the Unix account or by a key, and never taken from input.

use super::store::Store;
use crate::error::{Error, Result};
use crate::model::{Account, Role, SecretHash};

#[derive(Clone, Debug)]
pub enum Identity {
    Login { uid: u32, account: Account },
    Key(SecretHash),
}

impl Identity {
    pub fn of_process() -> Self {
        let uid = nix::unistd::geteuid().as_raw();
        Self::Login { uid, account: Store::login(uid) }
    }

    /// Runs in every transaction, so that a revoked key or role stops a running worker.
    pub(super) fn prove(&self, store: &Store) -> Result<(Account, Role)> {
        let (account, is_owner) = match self {
            Self::Login { uid, account } => (account.clone(), *uid == store.owner_uid()),
            Self::Key(key) => {
                let account = store.key_holder(*key)?.ok_or_else(unknown_key)?;
                let is_owner = account == store.owner();
                (account, is_owner)
            }
        };
        let role = store.member(&account)?.map_or(Role::Member, |member| member.role);
        Ok((account, if is_owner { Role::Staff } else { role }))
    }

    /// No key can belong to a queue that does not exist yet.
    pub(super) fn require_login(&self) -> Result<()> {
        if matches!(self, Self::Key(_)) { Err(unknown_key()) } else { Ok(()) }
    }
}

fn unknown_key() -> Error {
    Error::forbidden("the account key is wrong, or has been revoked").hint(
        "check CLAIMQ_KEY, CLAIMQ_KEY_FILE and the queue's path; staff issue a key with `claimq account key NAME`",
    )
}
