//! Who is acting, and in what setting.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::hint::cli_only;
use crate::keyword::keywords;
use crate::model::{Account, AddOnly, Host, Settings, Visibility, WorkerId};
use crate::time::Timestamp;

keywords!(Role as "role" {
    Member = "member",
    Staff = "staff",
});

keywords!(
    /// The front end that made a change.
    Via as "front end" {
        Cli = "cli",
        Work = "work",
        Mcp = "mcp",
        Web = "web",
        Api = "api",
    }
);

/// An account as the queue records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: Account,
    pub role: Role,
    pub created_at: Timestamp,
    /// A disabled account's login and keys are all refused.
    #[serde(default)]
    pub disabled: bool,
}

/// What a transaction knows before it looks at any task.
#[derive(Clone, Debug)]
pub struct Context {
    pub caller: Account,
    pub role: Role,
    pub settings: Settings,
    pub via: Via,
    /// The caller came through `serve`, and so has no way round the rules.
    pub over_http: bool,
    /// The caller's key can only add tasks.
    pub add_only: Option<AddOnly>,
    pub now: Timestamp,
    /// The machine that the caller is on.
    pub host: Host,
    /// The run of `work` that is calling, if one is.
    pub worker: Option<WorkerId>,
}

impl Context {
    pub fn is_staff(&self) -> bool {
        self.role == Role::Staff
    }

    /// Whether the caller sees only their own tasks and those that they have a part in.
    pub fn sees_only_own(&self) -> bool {
        !self.is_staff() && self.settings.visibility == Visibility::Own
    }

    /// Whether counts leave out the tasks that the caller cannot see. Whoever can open the queue could
    /// count those by hand, and so gets the tallies, which cost nothing.
    pub fn counts_only_visible(&self) -> bool {
        self.over_http && !self.is_staff()
    }

    pub fn is(&self, account: Option<&Account>) -> bool {
        account == Some(&self.caller)
    }

    /// Whether the caller may act on something that belongs to `owner`.
    pub fn is_staff_or(&self, owner: &Account) -> bool {
        self.is_staff() || self.caller == *owner
    }

    pub fn require_staff(&self, action: &str) -> Result<()> {
        if self.is_staff() {
            return Ok(());
        }
        Err(Error::forbidden(format!(
            "only staff may {action}, and {} is a member",
            self.caller
        ))
        .hint("ask one of the staff; " + cli_only("account list").hint() + " names them"))
    }
}
