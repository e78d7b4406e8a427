//! Finding, creating, upgrading and sharing a queue's schema.

use std::time::Duration;

use super::connect::{self, Address, Statement};
use super::dialect::identifier;
use super::transaction::LOCK_CLASS;
use super::{Postgres, failure, only_row};
use crate::error::{Code, Error, Result, quoted};
use crate::model::Account;
use crate::queue::store::columns::Value;

/// There was no format 1 on PostgreSQL.
const FIRST_FORMAT: usize = 2;
/// The first creates a queue, and each other takes it to the next format. A released one never changes.
pub const MIGRATIONS: &[&str] = &[include_str!("format_2.sql"), include_str!("format_3.sql")];
const FORMAT: usize = FIRST_FORMAT + MIGRATIONS.len() - 1;
const OLDEST_SERVER: i64 = 15;

const SURVEY: &str = "SELECT session_user, current_setting('server_encoding'),
      current_setting('server_version_num')::bigint / 10000,
      found.oid::int, pg_get_userbyid(nspowner), has_schema_privilege(found.oid, 'USAGE'),
      (SELECT count(*) FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = found.oid
        AND classid = 'pg_class'::regclass),
      (SELECT count(*) FROM pg_class WHERE relnamespace = found.oid AND relname IN ('settings', 'receipts')) = 2,
      floor(date_part('epoch', clock_timestamp()) * 1000)::bigint,
      (SELECT obj_description(oid, 'pg_class') FROM pg_class WHERE relnamespace = found.oid AND relname = 'settings')
    FROM (SELECT) AS one LEFT JOIN pg_namespace AS found ON nspname = $1";

#[derive(Clone, Copy, PartialEq)]
enum Found {
    NoSchema,
    EmptySchema,
    Queue {
        /// The comment on `settings` names the newest format, which spares a round trip to read it.
        is_current: bool,
    },
}

fn format_comment(format: usize) -> String {
    format!("claimq format {format}")
}

pub fn require_current(format: i64) -> Result<()> {
    if format == FORMAT as i64 {
        return Ok(());
    }
    let fault =
        format!("the queue has format {format}, and this claimq knows formats up to {FORMAT}");
    Err(Error::new(Code::TooNew, fault).hint("a newer claimq wrote it; upgrade this one"))
}

impl Postgres {
    /// Also says whether this call created the queue.
    pub fn open(address: &Address, create: bool, busy_timeout: Duration) -> Result<(Self, bool)> {
        let mut postgres = Self {
            link: Some(connect::connect(address)?).into(),
            address: address.clone(),
            busy_timeout,
            lost_at: Default::default(),
            login: Account::trusted(&address.user),
            owner: Account::trusted(&address.user),
            schema_id: 0,
            open: Default::default(),
            receipts: Default::default(),
            news: Default::default(),
        };
        if let Found::Queue { is_current } = postgres.survey()? {
            if !is_current {
                postgres.upgrade(MIGRATIONS)?;
            }
            return Ok((postgres, false));
        }
        if !create {
            return Err(failure::no_queue(address));
        }
        let created = postgres.create()?;
        Ok((postgres, created))
    }

    fn survey(&mut self) -> Result<Found> {
        let name = Value::Text(self.address.schema.as_str().into());
        let rows = self.rows(Statement::new(SURVEY, &[name]))?;
        only_row(&rows, |row| {
            let (encoding, version): (String, i64) = (row.get(1)?, row.get(2)?);
            if version < OLDEST_SERVER {
                return Err(
                    Error::new(Code::Io, format!("the server is PostgreSQL {version}"))
                        .hint(format!("claimq needs {OLDEST_SERVER} or later")),
                );
            }
            if encoding != "UTF8" {
                return Err(
                    Error::new(Code::Io, format!("the database's encoding is {encoding}"))
                        .hint("make one with `createdb --encoding UTF8 --template template0`"),
                );
            }
            crate::time::clock::follow(row.get(8)?);
            self.login = row.get(0)?;
            let Some(id) = row.get(3)? else {
                return Ok(Found::NoSchema);
            };
            (self.schema_id, self.owner) = (id, row.get(4)?);
            let schema = quoted(&self.address.schema);
            if !row.get::<bool>(5)? {
                let fault = format!("the role {} may not use the schema {schema}", self.login);
                return Err(Error::forbidden(fault).hint(failure::SHARING));
            }
            match (row.get::<i64>(6)?, row.get(7)?) {
                (0, _) => Ok(Found::EmptySchema),
                (_, true) => Ok(Found::Queue {
                    is_current: row.get::<Option<String>>(9)? == Some(format_comment(FORMAT)),
                }),
                (_, false) => Err(Error::new(
                    Code::Damaged,
                    format!("the schema {schema} is not a claimq queue: it has other tables"),
                )
                .hint("it was left as it was; name another with ?schema=NAME")),
            }
        })
    }

    /// Returns `false` if another process got there first.
    fn create(&mut self) -> Result<bool> {
        self.later(Statement::script(format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({LOCK_CLASS}, 0)"
        )))?;
        let (found, schema) = (self.survey()?, identifier(&self.address.schema));
        if found == Found::NoSchema {
            self.later(Statement::script(format!("CREATE SCHEMA {schema}")))?;
        }
        let is_new = !matches!(found, Found::Queue { .. });
        if is_new {
            self.run_steps(MIGRATIONS, 0)?;
        }
        self.round_trip(vec![Statement::script("COMMIT")])
            .map_err(|error| match error.code {
                Code::Forbidden => error.hint(format!(
                    "ask the database's owner for `CREATE SCHEMA {schema} AUTHORIZATION {}`",
                    identifier(&self.login)
                )),
                _ => error,
            })?;
        self.survey()?;
        Ok(is_new)
    }

    /// Runs the steps that the queue has not had, all or none, with the queue locked.
    pub(super) fn upgrade(&self, steps: &[&str]) -> Result<()> {
        let format = format!(
            "SELECT format FROM {}.settings",
            identifier(&self.address.schema)
        );
        let steps_done = || {
            let format: u32 =
                only_row(&self.rows(Statement::new(&format, &[]))?, |row| row.get(0))?;
            Ok::<_, Error>((format as usize + 1).saturating_sub(FIRST_FORMAT))
        };
        if steps_done()? >= steps.len() {
            return Ok(());
        }
        self.later(Statement::script(format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({LOCK_CLASS}, {})",
            self.schema_id
        )))?;
        let done = steps_done()?;
        if done < steps.len() {
            // A new table must be the owner's, or the queue's group would have no rights on it.
            let owner = identifier(&self.owner);
            self.later(Statement::script(format!("SET LOCAL ROLE {owner}")))?;
            self.run_steps(steps, done)?;
        }
        match self.round_trip(vec![Statement::script("COMMIT")]) {
            Err(error) if error.code == Code::Forbidden => Err(Error::forbidden(format!(
                "the queue has an older format, and only {}, who owns it, can upgrade it",
                self.owner
            ))
            .hint("have that role run any command of this claimq once, such as `claimq status`")),
            outcome => outcome.and(Ok(())),
        }
    }

    fn run_steps(&self, steps: &[&str], done: usize) -> Result<()> {
        let format = FIRST_FORMAT + steps.len() - 1;
        self.later(Statement::script(format!(
            "SET LOCAL search_path = {}, pg_temp;\n{}\n\
             UPDATE settings SET format = {format}; COMMENT ON TABLE settings IS '{}'",
            identifier(&self.address.schema),
            steps[done..].join("\n"),
            format_comment(format)
        )))
    }

    /// Ends the restore of an export that has format 1.
    pub fn derive_from_format_1(&self) -> Result<()> {
        self.change(Statement::script(include_str!("format_2_history.sql")))
    }

    /// Lets the members of `role` use the queue, and the tables that later formats add.
    pub fn share(&self, role: &str) -> Result<()> {
        if self.login != self.owner {
            return Err(Error::forbidden(format!(
                "only {}, who owns the schema, can share it",
                self.owner
            ))
            .hint("connect as that role"));
        }
        if !self.has_role(role, "true")? {
            return Err(
                Error::invalid(format!("there is no PostgreSQL role {}", quoted(role))).hint(
                    "`psql -c '\\du'` lists the roles, and `createuser --no-login NAME` makes one",
                ),
            );
        }
        let (schema, role) = (identifier(&self.address.schema), identifier(role));
        let mut sql = format!("GRANT USAGE ON SCHEMA {schema} TO {role}");
        for (rights, objects) in [
            ("SELECT, INSERT, UPDATE, DELETE", "TABLES"),
            ("ALL", "SEQUENCES"),
        ] {
            sql += &format!(
                "; GRANT {rights} ON ALL {objects} IN SCHEMA {schema} TO {role}\
                 ; ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT {rights} ON {objects} TO {role}"
            );
        }
        self.change(Statement::script(sql))
    }

    pub fn is_login(&self, name: &str) -> Result<bool> {
        self.has_role(name, "rolcanlogin")
    }

    fn has_role(&self, name: &str, condition: &str) -> Result<bool> {
        let sql = format!("SELECT FROM pg_roles WHERE rolname = $1 AND {condition}");
        Ok(!self
            .rows(Statement::new(&sql, &[Value::Text(name.into())]))?
            .is_empty())
    }

    /// Superusers aside, as root is for a file.
    pub fn others_can_write(&self) -> Result<bool> {
        let sql = "SELECT FROM pg_roles WHERE rolcanlogin AND NOT rolsuper AND rolname != session_user \
            AND has_table_privilege(oid, $1, 'INSERT, UPDATE') LIMIT 1";
        let table = [Value::Text(
            format!("{}.tasks", identifier(&self.address.schema)).into(),
        )];
        Ok(!self
            .aside(|| vec![Statement::new(sql, &table)])?
            .concat()
            .is_empty())
    }
}
