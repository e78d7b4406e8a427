//! What a secret lets its bearer do: act as an account, only add tasks, or sign in once.

use itertools::Itertools;

use crate::error::{Error, Result};
use crate::hint::argument;
use crate::keyword::keywords;
use crate::model::{Name, NewTask, lane_name};
use crate::time::Span;

keywords!(
    /// No kind of secret is taken in place of another.
    SecretKind as "kind of secret" {
        Key = "key",
        /// A sign-in link's code, which is exchanged for a session.
        Link = "link",
        Session = "session",
    }
);

impl SecretKind {
    pub fn lifetime(self) -> Option<Span> {
        match self {
            Self::Key => None,
            Self::Link => Some(Span::DAY),
            Self::Session => Some(Span::DAY.times(30)),
        }
    }
}

/// The lanes of a key that can only add tasks.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct AddOnly(pub Vec<Name>);

impl AddOnly {
    /// Whether the task names no other task, mutex or account, and carries no command.
    pub fn could_take(new: &NewTask) -> bool {
        let names_a_task = new.parent.is_some() || new.has_prerequisites();
        let names_an_account = new.assigned_to.is_some() || new.reviewer.is_some();
        !names_a_task && !names_an_account && new.mutex.is_none() && new.command.is_none()
    }

    pub fn has(&self, lane: Option<&Name>) -> bool {
        self.0.contains(lane_name(lane))
    }

    /// The lane that a task goes to. A key that has one lane needs none to be named.
    pub fn lane_for(&self, asked: Option<&Name>) -> Result<Name> {
        match (asked, &self.0[..]) {
            (None, [only]) => Ok(only.clone()),
            _ if self.has(asked) => Ok(lane_name(asked).clone()),
            _ => Err((self.refusal()).hint("name one of those lanes in " + argument("lane"))),
        }
    }

    pub fn refusal(&self) -> Error {
        let lanes = self.0.iter().join(" or ");
        Error::forbidden(format!("this key can only add tasks, to the lane {lanes}")).hint(
            "use another key for anything else, or for a task that has a command or names \
             another task, a mutex or an account",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_key_with_one_lane_has_a_default() {
        let [ci, ops, none] = ["ci", "ops", "(none)"].map(Name::trusted);
        let lane_for = |lanes: &[&Name], asked| {
            let key = AddOnly(lanes.iter().copied().cloned().collect());
            key.lane_for(asked).ok()
        };
        assert_eq!(lane_for(&[&ci], None), Some(ci.clone()));
        assert_eq!(lane_for(&[&ci], Some(&ops)), None);
        assert_eq!(lane_for(&[&ci], Some(&none)), None);
        assert_eq!(lane_for(&[&ci, &ops], None), None);
        assert_eq!(lane_for(&[&ci, &ops], Some(&ops)), Some(ops.clone()));
        assert_eq!(lane_for(&[&ci, &none], None), Some(none.clone()));
    }
}
