//! Finding, creating and upgrading a queue's schema.

use std::time::Duration;

use super::connect::{self, Address, Statement};
use super::ownership::{Ownership, Role};
use super::statements::{Rows, identifier, only_row};
use super::{LOCK_CLASS, Postgres, failure};
use crate::error::{Code, Error, Result, quoted};
use crate::hint::{cli_only, nothing_changed};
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
      obj_description(settings.oid, 'pg_class'), nspowner::bigint, coalesce(relowner, nspowner)::bigint,
      pg_get_userbyid(coalesce(relowner, nspowner))
    FROM (SELECT) AS one LEFT JOIN pg_namespace AS found ON nspname = $1
      LEFT JOIN pg_class AS settings ON relnamespace = found.oid AND relname = 'settings'";

#[derive(Clone, Copy, PartialEq)]
enum Found {
    NoSchema,
    EmptySchema,
    Queue {
        /// The comment on `settings` names the newest format, which spares a round trip to read it.
        is_current: bool,
    },
}

fn survey(address: &Address) -> Statement {
    Statement::new(SURVEY, &[Value::Text(address.schema.as_str().into())])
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
    Err(Error::new(Code::TooNew, fault).hint("a newer claimq wrote it; upgrade claimq here"))
}

impl Postgres {
    /// Connects without looking at the schema.
    pub(super) fn connect(address: &Address, busy_timeout: Duration) -> Result<Self> {
        Ok(Self {
            link: Some(connect::connect(address)?).into(),
            address: address.clone(),
            busy_timeout,
            lost_at: Default::default(),
            login: Account::trusted(address.user.as_str()),
            ownership: Ownership::unknown(),
            schema_id: 0,
            open: Default::default(),
            last_receipt: Default::default(),
            news: Default::default(),
        })
    }

    /// Returns the backend, and whether this call created the queue.
    pub fn open(address: &Address, create: bool, busy_timeout: Duration) -> Result<(Self, bool)> {
        let mut postgres = Self::connect(address, busy_timeout)?;
        let rows = postgres.aside(|| survey(address))?;
        if let Found::Queue { is_current } = postgres.read_survey(&rows)? {
            // A migration may take any time.
            postgres.open.take();
            if !is_current {
                postgres.upgrade(MIGRATIONS)?;
            }
            return Ok((postgres, false));
        }
        if !create {
            return Err(failure::no_queue(address));
        }
        postgres.open.take();
        let created = postgres.create()?;
        Ok((postgres, created))
    }

    fn survey(&mut self) -> Result<Found> {
        self.read_survey(&self.rows(survey(&self.address))?)
    }

    fn read_survey(&mut self, rows: &Rows) -> Result<Found> {
        only_row(rows, |row| {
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
                        .hint("create a UTF-8 database with `createdb --encoding UTF8 --template template0`"),
                );
            }
            crate::time::clock::follow(row.get(8)?);
            self.login = row.get(0)?;
            let Some(id) = row.get(3)? else {
                return Ok(Found::NoSchema);
            };
            let role = |id, name| {
                let (id, name) = (row.get(id)?, row.get(name)?);
                Ok::<_, Error>(Role { id, name })
            };
            self.schema_id = id;
            self.ownership = Ownership {
                of_schema: role(10, 4)?,
                of_tables: role(11, 12)?,
                has_grant_options: version >= 16,
            };
            let schema = quoted(&self.address.schema);
            if !row.get::<bool>(5)? {
                let fault = format!("the role {} may not use the schema {schema}", self.login);
                return Err(Error::forbidden(fault).hint(match row.get(6)? {
                    0_i64 => self.hint_to_create(Found::EmptySchema, &self.login).into(),
                    _ => failure::how_to_share(),
                }));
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
                .hint("nothing in the schema was changed; name another schema with ?schema=NAME")),
            }
        })
    }

    /// Returns `false` if another process got there first.
    fn create(&mut self) -> Result<bool> {
        self.later(Statement::script(format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({LOCK_CLASS}, 0)"
        )))?;
        let (found, schema) = (self.survey()?, identifier(&self.address.schema));
        let question = format!("SELECT current_user, {}", self.ownership.may_act_as_owner());
        let rows = self.rows(Statement::new(&question, &[]))?;
        let (creator, is_owner): (Account, bool) =
            only_row(&rows, |row| Ok((row.get(0)?, row.get(1)?)))?;
        match found {
            Found::NoSchema => self.later(Statement::script(format!("CREATE SCHEMA {schema}")))?,
            // The tables are then the owner's, so all who have its rights can use them.
            Found::EmptySchema if is_owner => self.act_as(&self.ownership.of_schema)?,
            _ => {}
        }
        let is_new = !matches!(found, Found::Queue { .. });
        if is_new {
            self.run_steps(MIGRATIONS, 0)?;
        }
        self.round_trip(vec![Statement::script("COMMIT")])
            .map_err(|error| match error.code {
                Code::Forbidden => error.hint(self.hint_to_create(found, &creator)),
                _ => error,
            })?;
        self.survey()?;
        Ok(is_new)
    }

    /// Any owner can run these grants, and need be neither a superuser nor a member of the `role`.
    fn hint_to_create(&self, found: Found, role: &Account) -> String {
        let (role, address) = (identifier(role), &self.address);
        if found == Found::NoSchema {
            let database = identifier(&address.database);
            return format!(
                "ask the database's owner for `GRANT CREATE ON DATABASE {database} TO {role}`"
            );
        }
        format!(
            "ask the schema's owner for `GRANT USAGE, CREATE ON SCHEMA {} TO {role}`",
            identifier(&address.schema)
        )
    }

    fn act_as(&self, role: &Role) -> Result<()> {
        let name = identifier(&role.name);
        self.later(Statement::script(format!("SET LOCAL ROLE {name}")))
    }

    /// The locks are named after the schema's id, so they would keep nobody out of its successor.
    pub(super) fn require_same_schema(&self, id: i32) -> Result<()> {
        if id == self.schema_id {
            return Ok(());
        }
        let fault = format!("{} was replaced while it was open", self.address);
        Err(Error::new(Code::Io, fault).hint(nothing_changed() + "; start this command again"))
    }

    /// Runs the steps that the queue has not had, all or none, with the queue locked.
    pub(super) fn upgrade(&self, steps: &[&str]) -> Result<()> {
        let settings = format!("{}.settings", identifier(&self.address.schema));
        let format = format!("SELECT format FROM {settings}");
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
            self.act_as(&self.ownership.of_tables)?;
            // Every reader begins with `settings`. Locking another table first could deadlock with one.
            self.later(Statement::script(format!("LOCK TABLE {settings}")))?;
            self.run_steps(steps, done)?;
        }
        match self.round_trip(vec![Statement::script("COMMIT")]) {
            Err(error) if error.code == Code::Forbidden => Err(Error::forbidden(format!(
                "the queue has an older format, and only {}, who owns it, can upgrade it",
                self.ownership.of_tables.name
            ))
            .hint(
                "have that role run any command of this claimq once, such as "
                    + cli_only("status").hint(),
            )),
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
}
