//! Who the caller is. It is proved by the Unix account, by the server's role or by a key, and never taken from input.

use super::store::{Credential, Opening, Store, unix_account};
use crate::error::{Error, Result};
use crate::hint::cli_only;
use crate::model::{Account, Role, SecretHash, Visibility};

#[derive(Clone, Debug)]
pub enum Identity {
    Login { uid: u32, account: Account },
    Key(SecretHash),
}

impl Identity {
    pub fn of_process() -> Self {
        let uid = nix::unistd::geteuid().as_raw();
        Self::Login {
            uid,
            account: unix_account(uid),
        }
    }

    pub(super) fn credential<'a>(&'a self, store: &'a Store) -> Credential<'a> {
        match self {
            Self::Login { account, .. } => Credential::Login(store.role().unwrap_or(account)),
            Self::Key(key) => Credential::Key(*key),
        }
    }

    /// Runs in every transaction, so that a revoked key or role stops a running worker.
    pub(super) fn prove(
        &self,
        store: &Store,
        opening: Opening,
    ) -> Result<(Account, Role, Visibility)> {
        let (account, role) = match (opening.caller, self.credential(store)) {
            (Some(known), _) => known,
            (None, Credential::Login(account)) => (account.clone(), Role::Member),
            (None, Credential::Key(_)) => return Err(unknown_key()),
        };
        let is_owner = match (self, store.file()) {
            (Self::Login { uid, .. }, Some(file)) => *uid == file.owner_uid(),
            (Self::Key(_), Some(file)) => account == file.owner(),
            (_, None) => opening.is_owner,
        };
        if opening.is_disabled && !is_owner {
            let enable = cli_only(format!("account enable {account}"));
            return Err(
                Error::forbidden(format!("the account {account} is disabled"))
                    .hint("staff restore it with " + enable.hint()),
            );
        }
        Ok((
            account,
            if is_owner { Role::Staff } else { role },
            opening.visibility,
        ))
    }

    /// No key can belong to a queue that does not exist yet.
    pub(super) fn require_login(&self) -> Result<()> {
        if matches!(self, Self::Key(_)) {
            Err(unknown_key())
        } else {
            Ok(())
        }
    }
}

fn unknown_key() -> Error {
    Error::forbidden("the account key is wrong, or has been revoked").hint(
        "check CLAIMQ_KEY, CLAIMQ_KEY_FILE and the queue's path; staff issue a key with "
            + cli_only("account key NAME").hint(),
    )
}
