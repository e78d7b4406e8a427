//! The roles that own a queue. A role has the rights of each role that it inherits from, or can become
//! with SET ROLE.

use crate::model::Account;

#[derive(Clone)]
pub struct Role {
    pub id: i64,
    pub name: Account,
}

pub struct Ownership {
    pub of_schema: Role,
    /// The tables' owner differs where a role was only allowed to create them in another's schema.
    pub of_tables: Role,
    /// Since version 16, inheriting a role's rights and being able to become it are granted apart.
    pub has_grant_options: bool,
}

impl Ownership {
    /// The ownership of a schema that has not been looked at yet.
    pub fn unknown() -> Self {
        let nobody = Role {
            id: 0,
            name: Account::trusted(""),
        };
        Self {
            of_schema: nobody.clone(),
            of_tables: nobody,
            has_grant_options: false,
        }
    }

    /// SQL for whether `role`, an expression for an id or a name, has the rights of `other`.
    pub fn has_rights(&self, role: &str, other: &str) -> String {
        self.has_role(role, other, "USAGE, SET")
    }

    /// SQL for whether the session's role may become the schema's owner.
    pub fn may_act_as_owner(&self) -> String {
        self.has_role("session_user", &self.of_schema.id.to_string(), "SET")
    }

    fn has_role(&self, role: &str, other: &str, options: &str) -> String {
        let how = if self.has_grant_options {
            options
        } else {
            "MEMBER"
        };
        format!("pg_has_role({role}, {other}::oid, '{how}')")
    }
}
