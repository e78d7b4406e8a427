//! Whose submitted commands a worker runs.

use clap::Args;

use crate::cli::complete;
use crate::error::{Error, Result};
use crate::model::Account;
use crate::queue::Queue;

#[derive(Args)]
pub struct TrustFlags {
    /// Also run the commands that this account submitted
    ///
    /// If others can write to the queue, a worker runs no submitted command without --trust. Give
    /// `--trust me` to run only your own commands. Anyone who can write to the queue can forge a
    /// command's author.
    #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
    pub trust: Vec<Account>,
}

impl TrustFlags {
    /// Returns the caller and the accounts that were named, or refuses a queue that needs `--trust`.
    pub fn check(&self, queue: &Queue) -> Result<Vec<Account>> {
        if self.trust.is_empty() && queue.others_can_write()? {
            return Err(Error::forbidden(format!(
                "others can write {}, so they can forge a command's author and run code as you",
                queue.location()
            ))
            .hint(
                "add --trust me if you trust everyone who can write the queue, or keep commands \
                 in a queue of your own",
            ));
        }
        let mut accounts = vec![queue.whoami()?.caller];
        for name in &self.trust {
            let account = queue.account(name)?;
            if !accounts.contains(&account) {
                accounts.push(account);
            }
        }
        Ok(accounts)
    }
}
