//! Which roles own the queue, which can write it, and sharing it with more.

use std::time::Duration;

use super::Postgres;
use super::connect::{Address, Statement};
use super::ownership::Role;
use super::statements::{identifier, only_row, read_rows};
use crate::error::{Code, Error, Result, quoted};
use crate::model::Account;
use crate::queue::store::backend::Logins;
use crate::queue::store::columns::{Value, set_of};

/// As `Postgres::logins_among`, where there may be no queue yet.
pub fn logins_on_server(address: &Address, names: &[Account]) -> Result<Vec<Account>> {
    Postgres::connect(address, Duration::ZERO)?.logins_among(names)
}

impl Postgres {
    /// SQL for whether `role` has the rights of the schema's owner or of the tables'. It looks those up
    /// each time, because a worker or an agent may stay connected while the queue changes hands.
    fn is_owned_by(&self, role: &str) -> String {
        let schema = self.schema_id.cast_unsigned();
        let [by_schema, by_tables] = [
            &format!("(SELECT nspowner FROM pg_namespace WHERE oid = {schema}::oid)"),
            "(SELECT relowner FROM pg_class WHERE oid = 'settings'::regclass)",
        ]
        .map(|owner| self.ownership.has_rights(role, owner));
        format!("({by_schema} OR {by_tables})")
    }

    /// Adds to the query for a `CallerRow` whether the caller owns the queue. A login is the
    /// session's role, and a key is the role that its account is named after, if there is one.
    pub(super) fn with_ownership(&self, caller: &str) -> String {
        let role = "to_regrole(quote_ident(coalesce(name, session_user)))";
        format!(
            "SELECT *, coalesce({}, false) FROM ({caller}) AS caller",
            self.is_owned_by(role)
        )
    }

    /// SQL for the names of the queue's tables or sequences, as a list that GRANT takes.
    fn list_of(&self, kind: &str) -> String {
        format!(
            "(SELECT string_agg(oid::regclass::text, ', ') FROM pg_class WHERE {} AND relkind = '{kind}')",
            self.own_relations()
        )
    }

    fn own_relations(&self) -> String {
        format!(
            "relnamespace = {}::oid AND relowner = {}::oid",
            self.schema_id.cast_unsigned(),
            self.ownership.of_tables.id
        )
    }

    fn share_as(&self, owner: &Role, sql: &str) -> Result<()> {
        let script = format!("SET LOCAL ROLE {}; {sql}", identifier(&owner.name));
        self.open.borrow_mut().has_changes = true;
        match self.rows(Statement::script(script)) {
            Err(error) if error.code == Code::Forbidden => Err(Error::forbidden(format!(
                "only {}, who owns the queue, can share it",
                owner.name
            ))
            .hint("connect as that role, or as a member of it")),
            outcome => outcome.and(Ok(())),
        }
    }
}

impl Logins for Postgres {
    fn role(&self) -> Option<&Account> {
        Some(&self.login)
    }

    fn owner(&self) -> Account {
        self.ownership.of_schema.name.clone()
    }

    /// The logins that have the owner's rights. A superuser has every role's, and so is among them only
    /// if it is the owner itself, has an account or is the caller.
    fn owners(&self) -> Result<Vec<Account>> {
        let sql = format!(
            "SELECT rolname FROM pg_roles WHERE {} AND (rolname IN (SELECT name FROM accounts)
               OR rolname = session_user OR (rolcanlogin AND (NOT rolsuper OR oid = {}::oid)))",
            self.is_owned_by("oid"),
            self.ownership.of_schema.id
        );
        read_rows(&self.rows(Statement::new(&sql, &[]))?, |row| row.get(0))
    }

    /// Lets the members of `role` use the queue, and the tables that later formats add.
    fn share(&self, role: &str) -> Result<String> {
        let (ownership, schema) = (&self.ownership, identifier(&self.address.schema));
        // Another role's tables may have come into the schema since, and must not be given away.
        let sql = format!(
            "SELECT has_schema_privilege(oid, {id}::oid, 'USAGE'), {}, {} FROM pg_roles WHERE rolname = $1",
            self.list_of("r"),
            self.list_of("S"),
            id = self.schema_id.cast_unsigned()
        );
        let found = self.rows(Statement::new(&sql, &[Value::Text(role.into())]))?;
        if found.is_empty() {
            return Err(
                Error::invalid(format!("there is no PostgreSQL role {}", quoted(role))).hint(
                    "`psql -c '\\du'` lists the roles, and `createuser --no-login NAME` makes one",
                ),
            );
        }
        let (may_enter, tables, sequences): (bool, String, String) =
            only_row(&found, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
        let (name, role) = (role.to_owned(), identifier(role));
        if !may_enter {
            let grant = format!("GRANT USAGE ON SCHEMA {schema} TO {role}");
            self.share_as(&ownership.of_schema, &grant)?;
        }
        let grants = [
            ("SELECT, INSERT, UPDATE, DELETE", "TABLES", tables),
            ("ALL", "SEQUENCES", sequences),
        ]
        .map(|(rights, kind, names)| {
            format!(
                "GRANT {rights} ON {names} TO {role}; \
                 ALTER DEFAULT PRIVILEGES IN SCHEMA {schema} GRANT {rights} ON {kind} TO {role}"
            )
        });
        self.share_as(&ownership.of_tables, &grants.join("; "))?;
        Ok(name)
    }

    /// A login is a role that can log in.
    fn logins_among(&self, names: &[Account]) -> Result<Vec<Account>> {
        let sql = "SELECT rolname FROM pg_roles WHERE rolname = ANY($1) AND rolcanlogin";
        let rows = self.rows(Statement::new(sql, &[set_of(names)]))?;
        read_rows(&rows, |row| row.get(0))
    }

    /// A superuser does not count, as root does not for a file. The schema's owner can put other tables in the queue's place.
    fn others_can_write(&self) -> Result<bool> {
        let sql = format!(
            "WITH own AS MATERIALIZED (SELECT oid FROM pg_class WHERE {} AND relkind = 'r'),
               writers AS MATERIALIZED (SELECT oid FROM pg_roles WHERE oid = {}::oid OR EXISTS (
                 SELECT FROM own WHERE has_any_column_privilege(pg_roles.oid, own.oid, 'INSERT, UPDATE')))
             SELECT FROM pg_roles AS login, writers
             WHERE rolcanlogin AND NOT rolsuper AND rolname != session_user AND {} LIMIT 1",
            self.own_relations(),
            self.ownership.of_schema.id,
            self.ownership.has_rights("login.oid", "writers.oid")
        );
        Ok(!self.aside(|| Statement::new(&sql, &[]))?.is_empty())
    }
}
