//! `account`.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::{Session, complete};
use crate::error::Result;
use crate::model::{Account, AddOnly, Role, Secret};
use crate::queue::AccountChange;
use crate::render::text::one_line;
use crate::render::{counted, listing};
use crate::selection::{NameList, as_listed};

const TASKS_NAMED: usize = 50;

/// Manage accounts, their roles and their keys
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("account list"))]
pub enum AccountCommand {
    /// List the accounts
    #[command(after_help = examples!("account list"))]
    List,
    /// Add an account, such as one for an agent
    #[command(after_help = examples!("account add researcher"))]
    Add {
        /// The account's name; a Unix user with this name is the same account
        name: Account,
        /// Let the account see and override every task
        #[arg(long)]
        staff: bool,
    },
    /// Issue another key for an account; the key is printed only once
    #[command(after_help = examples!(
        "account key builder > builder.key",
        "account key builder --add-only --lane builds > ci.key",
    ))]
    Key {
        #[command(flatten)]
        account: AccountName,
        /// The key can add tasks to the lanes in --lane, and do nothing else
        #[arg(long, requires = "lane")]
        add_only: bool,
        /// With --add-only, the lanes that the key can add to, like a,b; may be repeated
        #[arg(long, short, requires = "add_only", add = complete::lanes())]
        lane: Vec<NameList>,
    },
    /// Print a link that signs an account in to the page of `serve`
    ///
    /// The link works once, within a day. Whoever has it can act as the account, so send it in private.
    #[command(after_help = examples!("account link builder"))]
    Link(AccountName),
    /// Revoke all of an account's keys, sign-in links and sessions
    #[command(after_help = examples!("account revoke builder"))]
    Revoke(AccountName),
    /// Refuse an account's login and keys, and skip its schedules
    ///
    /// The account's sessions end, and its workers and agents stop at their next call. `account
    /// disable` lists the tasks that the account still holds or is assigned.
    #[command(after_help = examples!("account disable builder"))]
    Disable(AccountName),
    /// Let a disabled account in again, with the keys and the role that it had
    #[command(after_help = examples!("account enable builder"))]
    Enable(AccountName),
    /// Make an account staff or a member
    #[command(after_help = examples!("account role builder staff"))]
    Role {
        #[command(flatten)]
        account: AccountName,
        /// The account's new role
        role: Role,
    },
}

#[derive(Args)]
pub struct AccountName {
    /// The account
    #[arg(add = complete::accounts())]
    name: Account,
}

impl AccountCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let change = |name: &Account, change| session.open()?.change_account(name, change);
        match self {
            Self::List => {
                let accounts = session.open()?.accounts()?;
                let table = || listing::accounts(&accounts, output::screen());
                quiet_if_closed(session.answer(&accounts, table))
            }
            Self::Add { name, staff } => {
                let role = if staff { Role::Staff } else { Role::Member };
                let (_, account) = session.write_or_create(|queue| {
                    queue.change_account(&name, AccountChange::Add(role))
                })?;
                session.confirm(&account, &format!("{name} added, with the role {role}"))
            }
            Self::Link(AccountName { name }) => {
                let code = Secret::new_key();
                let (name, site) = session.open()?.issue_link(&name, code.hash())?;
                let url = site.sign_in_link(&code);
                session.remark(&format!("This link signs {name} in once, within a day:"));
                session.answer(&json!({ "name": name, "url": url }), || format!("{url}\n"))
            }
            Self::Key {
                account,
                add_only,
                lane,
            } => {
                let (key, lanes) = (Secret::new_key(), NameList::flatten(lane));
                let lanes =
                    add_only.then(|| AddOnly(as_listed(&lanes).into_iter().cloned().collect()));
                let name = change(&account.name, AccountChange::AddKey(key.hash(), lanes))?.name;
                let key = key.reveal();
                session.answer(&json!({ "name": name, "key": key }), || format!("{key}\n"))
            }
            Self::Revoke(AccountName { name }) => {
                let account = change(&name, AccountChange::RevokeKeys)?;
                session.confirm(
                    &account,
                    &format!("{} now has no keys and no sessions", account.name),
                )
            }
            Self::Disable(AccountName { name }) => set_disabled(session, &name, true),
            Self::Enable(AccountName { name }) => set_disabled(session, &name, false),
            Self::Role { account, role } => {
                let account = change(&account.name, AccountChange::Role(role))?;
                let name = &account.name;
                session.confirm(&account, &format!("{name} now has the role {role}"))
            }
        }
    }
}

fn set_disabled(session: &Session, name: &Account, disabled: bool) -> Result<()> {
    let queue = session.open()?;
    let account = queue.change_account(name, AccountChange::Disabled(disabled))?;
    let tasks = queue.workload(&account.name)?;
    let name = one_line(&account.name);
    let state = if disabled { "disabled" } else { "enabled" };
    session.remark(&format!("{name} is {state}"));
    let mut answer = json!(account);
    answer["assigned"] = json!(tasks);
    session.answer(&answer, || {
        if tasks.is_empty() {
            return String::new();
        }
        let mut ids = Vec::from_iter(tasks.iter().take(TASKS_NAMED).map(|id| format!("#{id}")));
        if tasks.len() > TASKS_NAMED {
            ids.push("…".to_owned());
        }
        let (count, ids) = (counted(tasks.len(), "task"), ids.join(" "));
        format!("{count} still assigned to or held by {name}: {ids}\n")
    })
}
