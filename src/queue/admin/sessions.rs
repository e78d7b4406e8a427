//! Signing in to the page: its address, one-time links, and the sessions that they become.

use crate::error::{Error, Result};
use crate::hint::cli_only;
use crate::model::{Account, DEFAULT_LISTEN, SecretHash, SecretKind, Site};
use crate::queue::identity::unknown;
use crate::queue::{Identity, Queue, Writer};

impl Queue {
    /// Records where `serve` listens, and the `url` that it was given. Only staff's word counts, since
    /// sign-in links are sent there.
    pub fn announce_site(&self, url: Option<&Site>, local: &Site) -> Result<()> {
        let is_news = self.read(|reader| {
            let store = reader.store();
            let has_moved = reader.context.is_staff() && store.local_url()?.as_ref() != Some(local);
            Ok(has_moved || (url.is_some() && store.url()?.as_ref() != url))
        })?;
        if !is_news {
            return Ok(());
        }
        self.write_as_staff("give the page a new address", |writer| {
            (writer.flush()?.store()).save_urls(url.cloned(), Some(local.clone()))
        })
    }

    /// Lets whoever has the `code` sign in once as `name`. Returns the account and the page's address.
    pub fn issue_link(&self, name: &Account, code: SecretHash) -> Result<(Account, Site)> {
        self.write_as_staff("make a sign-in link", |writer| {
            let (store, name) = (writer.flush()?.store(), writer.account(name)?);
            if writer.member(&name)?.disabled {
                let enable = cli_only(format!("account enable {name}")).hint();
                let fault = format!("the account {name} is disabled");
                return Err(Error::conflict(fault).hint("first run " + enable));
            }
            store.add_pass(&name, SecretKind::Link, code, writer.context.now)?;
            let site = store.url()?.or(store.local_url()?);
            Ok((name, site.unwrap_or(Site::of_socket(DEFAULT_LISTEN))))
        })
    }

    /// As `issue_link`, for whoever starts `serve`, who need not be staff.
    pub fn issue_own_link(&self, code: SecretHash) -> Result<Account> {
        self.write_rows(|writer| {
            writer.add_own_pass(SecretKind::Link, code)?;
            Ok(writer.context.caller.clone())
        })
    }

    /// Exchanges the link that proves the caller for a `session`. Of two uses, only one can delete the link.
    pub fn sign_in(&self, session: SecretHash) -> Result<()> {
        self.write_rows(|writer| {
            writer.use_up(SecretKind::Link)?;
            writer.add_own_pass(SecretKind::Session, session)
        })
    }

    pub fn sign_out(&self) -> Result<()> {
        self.write_rows(|writer| writer.use_up(SecretKind::Session))
    }
}

impl Writer<'_> {
    fn add_own_pass(&self, kind: SecretKind, hash: SecretHash) -> Result<()> {
        (self.flush()?.store()).add_pass(&self.context.caller, kind, hash, self.context.now)
    }

    /// Deletes the secret that proves the caller, which must be of this `kind`.
    fn use_up(&self, kind: SecretKind) -> Result<()> {
        match self.queue.access.identity {
            Identity::Secret(own, hash) if own == kind => {
                let was_there = self.flush()?.store().delete_secret(hash)?;
                was_there.then_some(()).ok_or_else(|| unknown(kind))
            }
            _ => Err(Error::invalid(format!("the request has no {kind}"))
                .hint("a key stays valid until staff revoke it")),
        }
    }
}
