//! `accounts`. Rows refer to an account by its id, and the model by its name.

use crate::error::Result;
use crate::model::{Account, Member, Role, TaskId};
use crate::queue::store::Store;
use crate::queue::store::columns::{Row, damaged, params};
use crate::queue::store::terms::UNFINISHED;
use crate::time::Timestamp;

fn read_member(row: &Row) -> Result<Member> {
    Ok(Member {
        name: row.get(0)?,
        role: row.get(1)?,
        created_at: row.get(2)?,
        disabled: row.get(3)?,
    })
}

impl Store {
    pub fn member(&self, name: &Account) -> Result<Option<Member>> {
        let sql = "SELECT name, role, created_at, disabled, id FROM accounts WHERE name = $1";
        self.first(sql, [name], |row| {
            self.remember(row.get(4)?, name);
            read_member(row)
        })
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        let sql = "SELECT name, role, created_at, disabled FROM accounts ORDER BY name";
        self.all(sql, [], read_member)
    }

    pub fn save_member(&self, member: &Member) -> Result<()> {
        let sql = "INSERT INTO accounts (name, role, created_at, disabled) VALUES ($1, $2, $3, $4) \
            ON CONFLICT (name) DO UPDATE SET role = $2, created_at = $3, disabled = $4";
        self.execute(
            sql,
            params![member.name, member.role, member.created_at, member.disabled],
        )
    }

    pub fn has_account(&self, name: &Account) -> Result<bool> {
        Ok(self.find_account_id(name)?.is_some())
    }

    /// The unfinished tasks that the account holds or is assigned, in the order of their ids.
    pub fn unfinished_tasks_of(&self, name: &Account) -> Result<Vec<TaskId>> {
        let by_assigned = self.indexed_by("tasks_assigned");
        let by_held = self.indexed_by("tasks_held");
        let sql = format!(
            "SELECT id FROM tasks {by_assigned} \
             WHERE assigned_to = $1 AND {UNFINISHED} \
             UNION SELECT id FROM tasks {by_held} WHERE claimed_by = $1 ORDER BY id"
        );
        self.column(&sql, [self.find_account_id(name)?])
    }

    /// The first `most` tasks that the account holds outside `work`, in the order of their ids.
    pub fn held_by_hand(&self, name: &Account, most: usize) -> Result<Vec<TaskId>> {
        let sql = format!(
            "SELECT id FROM tasks {} WHERE claimed_by = $1 AND worker IS NULL ORDER BY id LIMIT {most}",
            self.indexed_by("tasks_holder")
        );
        self.column(&sql, [self.find_account_id(name)?])
    }

    pub fn find_account_id(&self, name: &Account) -> Result<Option<i64>> {
        if !self.account_ids.borrow().ids.contains_key(name) {
            self.member(name)?;
        }
        Ok(self.account_ids.borrow().ids.get(name).copied())
    }

    /// No row has the id 0, so an account that has no record matches nothing.
    pub fn id_to_match(&self, name: &Account) -> Result<i64> {
        Ok(self.find_account_id(name)?.unwrap_or(0))
    }

    /// A Unix user gets a row when the first row that refers to them is written.
    pub fn account_id(&self, name: &Account) -> Result<i64> {
        if let Some(id) = self.find_account_id(name)? {
            return Ok(id);
        }
        let role = if *name == self.backend.owner() {
            Role::Staff
        } else {
            Role::Member
        };
        // An upsert would undo a role that another transaction has just given.
        let sql = "INSERT INTO accounts (name, role, created_at) VALUES ($1, $2, $3) RETURNING id";
        let values = params![name, role, Timestamp::now()];
        let id = self.execute_returning(sql, values, |row| row.get(0))?.pop();
        id.ok_or_else(|| damaged("a new account got no id"))
    }

    pub fn account_name(&self, id: i64) -> Result<Account> {
        if let Some(name) = self.account_ids.borrow().by_id.get(&id) {
            return Ok(name.clone());
        }
        let name = self.first("SELECT name FROM accounts WHERE id = $1", [id], |row| {
            row.get(0)
        })?;
        let name = name.ok_or_else(|| damaged(format!("account {id} is missing")))?;
        self.remember(id, &name);
        Ok(name)
    }

    pub fn remember(&self, id: i64, name: &Account) {
        let mut names = self.account_ids.borrow_mut();
        names.by_id.insert(id, name.clone());
        names.ids.insert(name.clone(), id);
    }
}
