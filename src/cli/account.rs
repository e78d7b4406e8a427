//! `account`.

use clap::Subcommand;
use serde_json::json;

use super::help::examples;
use super::{Session, complete, output, quiet_if_closed};
use crate::error::Result;
use crate::model::{Account, Role};
use crate::render::listing;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum AccountCommand {
    /// List the accounts
    #[command(after_help = examples!("account list"))]
    List,
    /// Add an account, such as one for an agent
    #[command(after_help = examples!("account add researcher"))]
    Add {
        /// Its name; a Unix user of that name is the same account
        name: Account,
        /// Let it see and override every task
        #[arg(long)]
        staff: bool,
    },
    /// Issue one more key, and print it this once
    #[command(after_help = examples!("account key builder > builder.key"))]
    Key {
        /// The account
        #[arg(add = complete::accounts())]
        name: Account,
    },
    /// Revoke all of an account's keys
    #[command(after_help = examples!("account revoke builder"))]
    Revoke {
        /// The account
        #[arg(add = complete::accounts())]
        name: Account,
    },
    /// Make an account staff or a member
    #[command(after_help = examples!("account role builder staff"))]
    Role {
        /// The account
        #[arg(add = complete::accounts())]
        name: Account,
        /// Its new role
        role: Role,
    },
}

impl AccountCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List => {
                let accounts = session.open()?.read(|reader| reader.accounts())?;
                quiet_if_closed(session.answer(&accounts, || listing::accounts(&accounts, output::screen())))
            }
            Self::Add { name, staff } => {
                let role = if staff { Role::Staff } else { Role::Member };
                let account = session.write_or_create(|writer| writer.add_account(&name, role))?;
                session.confirm(&account, &format!("{name} added, with the role {role}"))
            }
            Self::Key { name } => {
                let (name, key) = session.open()?.write(|writer| writer.issue_key(&name))?;
                session.answer(&json!({ "name": name, "key": key.reveal() }), || format!("{}\n", key.reveal()))
            }
            Self::Revoke { name } => {
                let account = session.open()?.write(|writer| writer.revoke_keys(&name))?;
                session.confirm(&account, &format!("{} now has no keys", account.name))
            }
            Self::Role { name, role } => {
                let account = session.open()?.write(|writer| writer.set_role(&name, role))?;
                session.confirm(&account, &format!("{} now has the role {role}", account.name))
            }
        }
    }
}
