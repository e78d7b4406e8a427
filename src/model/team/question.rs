//! What a pending task wants to know from a person.

use serde::{Deserialize, Serialize};

use crate::model::{Account, Note};
use crate::time::Timestamp;

/// While a task has a question, the account that is asked is its assignee.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: Note,
    pub asked_by: Account,
    pub at: Timestamp,
    /// The answer gives the task back to this account, or to nobody.
    pub assigned_before: Option<Account>,
}
