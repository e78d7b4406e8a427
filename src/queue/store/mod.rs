//! Where the queue is kept. A store loads and saves what an operation asks for, and decides nothing.
//!
//! Its calls are few and coarse. An operation loads sets of tasks, by their ids or with a `Search`,
//! and hands back all that it decided as one `Changes`. `columns` says how the model's values become
//! rows, and `tables` has the SQL, both for either database. `sqlite` and `postgres` run that SQL, and
//! have what is their own: the file, the connection, and how writers are kept apart.

mod bells;
mod changes;
mod columns;
mod foreseen;
mod location;
mod postgres;
mod query;
mod sql;
mod sqlite;
mod transaction;

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::Duration;

pub use bells::Hearing;
pub use changes::{Changes, MutexChange, OutputChange, TaskChange, Withdrawal, WorkerChange};
pub use foreseen::Lookahead;
pub use location::Location;
use nix::unistd::{Gid, Group, Uid, User};
pub use postgres::logins_on_server;
pub use sqlite::reserve;
pub use transaction::{Again, Doubt, Lock, Transaction};

use self::bells::{Bell, Bells};
use self::postgres::Postgres;
use self::sqlite::Sqlite;
use crate::error::{Error, Result, quoted};

use crate::model::{Account, EntryId, Host, Name, Pool, Role, SecretHash, Visibility, Wanted};
use crate::time::Timestamp;

/// A request for the best ready tasks.
pub struct Search<'a> {
    pub pools: &'a [Pool],
    pub wanted: &'a Wanted,
    pub most: usize,
    /// Where lanes take turns, the one that was served last.
    pub last_lane: Option<&'a Name>,
    pub now: Timestamp,
}

/// The open, active tasks of some lanes and types.
pub struct Selection<'a> {
    pub wanted: &'a Wanted,
    /// The host of a worker, which takes either commands or other tasks. With none, both count.
    pub runner: Option<&'a Host>,
}

#[derive(Clone, Copy)]
pub enum Credential<'a> {
    Login(&'a Account),
    Key(SecretHash),
}

/// What every transaction needs to know first.
pub struct Opening {
    pub visibility: Visibility,
    /// `None` if the queue has no record of the credential.
    pub caller: Option<(Account, Role)>,
    pub is_disabled: bool,
    /// The caller has the rights of the schema's owner. A file's owner is told by the user's id instead.
    pub is_owner: bool,
    /// A migration has left work for `Writer::finish_upgrade`.
    pub is_upgrading: bool,
}

pub struct Store {
    database: Database,
    names: RefCell<sql::Names>,
    tallies: RefCell<sql::Tallies>,
    foreseen: RefCell<foreseen::Foreseen>,
    again: Cell<Option<Again>>,
    /// When the transaction that is under way commits.
    to_ring: RefCell<Bells>,
    listened_for: RefCell<Bells>,
}

enum Database {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

/// The account of a Unix user.
pub fn unix_account(uid: u32) -> Account {
    let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
    Account::trusted(user.map_or_else(|| format!("uid:{uid}"), |user| user.name))
}

/// Readies the folder of a file for the Unix group that has this name or number.
pub fn share_folder(path: &Path, group: &str) -> Result<Group> {
    let by_number = || {
        Group::from_gid(Gid::from_raw(group.parse().ok()?))
            .ok()
            .flatten()
    };
    let group = Group::from_name(group)
        .ok()
        .flatten()
        .or_else(by_number)
        .ok_or_else(|| {
            Error::invalid(format!("there is no Unix group {}", quoted(group)))
                .hint("`id -Gn` lists the groups that you are in")
        })?;
    Sqlite::share_folder(path, &group)?;
    Ok(group)
}

impl Store {
    /// Also says whether this call created the queue.
    pub fn open(location: &Location, create: bool, busy_timeout: Duration) -> Result<(Self, bool)> {
        match location {
            Location::File(path) => {
                let (sqlite, created) = Sqlite::open(path, create, busy_timeout)?;
                Ok((Self::on(Database::Sqlite(Box::new(sqlite))), created))
            }
            Location::Postgres(address) => {
                let (postgres, created) = Postgres::open(address, create, busy_timeout)?;
                Ok((Self::on(Database::Postgres(Box::new(postgres))), created))
            }
        }
    }

    /// An empty queue that is gone when it is dropped.
    pub fn scratch() -> Result<Self> {
        Ok(Self::on(Database::Sqlite(Box::new(Sqlite::scratch()?))))
    }

    fn on(database: Database) -> Self {
        Self {
            database,
            names: RefCell::default(),
            tallies: RefCell::default(),
            foreseen: RefCell::default(),
            again: Cell::default(),
            to_ring: RefCell::default(),
            listened_for: Bells::from([Bell::AnyChange]).into(),
        }
    }

    pub fn file(&self) -> Option<&Sqlite> {
        match &self.database {
            Database::Sqlite(sqlite) => Some(sqlite),
            Database::Postgres(_) => None,
        }
    }

    fn postgres(&self) -> Option<&Postgres> {
        match &self.database {
            Database::Sqlite(_) => None,
            Database::Postgres(postgres) => Some(postgres),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.postgres().is_some()
    }

    /// The role that a server authenticated, which takes the place of the Unix user.
    pub fn role(&self) -> Option<&Account> {
        self.postgres().map(|postgres| &postgres.login)
    }

    /// Of the file or of the schema.
    fn owner(&self) -> Account {
        match &self.database {
            Database::Sqlite(sqlite) => sqlite.owner(),
            Database::Postgres(postgres) => postgres.ownership.of_schema.name.clone(),
        }
    }

    /// The accounts that have the owner's rights, and so are always staff.
    pub fn owners(&self) -> Result<Vec<Account>> {
        match &self.database {
            Database::Sqlite(sqlite) => Ok(vec![sqlite.owner()]),
            Database::Postgres(postgres) => postgres.owners(),
        }
    }

    /// Those of `names` under which somebody could come in with no key.
    pub fn logins_among(&self, names: &[Account]) -> Result<Vec<Account>> {
        let is_user = |name: &&Account| User::from_name(name).is_ok_and(|user| user.is_some());
        match &self.database {
            Database::Sqlite(_) => Ok(names.iter().filter(is_user).cloned().collect()),
            Database::Postgres(postgres) => postgres.logins_among(names),
        }
    }

    pub fn others_can_write(&self) -> Result<bool> {
        match &self.database {
            Database::Sqlite(sqlite) => Ok(sqlite.others_can_write()),
            Database::Postgres(postgres) => postgres.others_can_write(),
        }
    }

    /// With a Unix group or a PostgreSQL role, whose name it returns.
    pub fn share(&self, group: &str) -> Result<String> {
        match &self.database {
            Database::Sqlite(sqlite) => {
                let group = share_folder(sqlite.path().unwrap_or(Path::new("")), group)?;
                sqlite.share_files(&group)?;
                Ok(group.name)
            }
            Database::Postgres(postgres) => postgres.share(group).map(|()| group.to_owned()),
        }
    }

    /// A number that differs after each commit by another process.
    pub fn data_version(&self) -> Result<i64> {
        match &self.database {
            Database::Sqlite(sqlite) => sqlite.data_version(),
            Database::Postgres(postgres) => postgres.version(&self.listened_for.borrow()),
        }
    }

    /// Where entries may commit out of order: an id up to which a later snapshot has them all.
    pub fn settled_end_of_log(&self) -> Result<Option<EntryId>> {
        self.postgres()
            .map(Postgres::settled_end_of_log)
            .transpose()
    }

    /// Writes a queue file from one snapshot, while others go on writing. A server's rows are read
    /// inside `in_snapshot`.
    pub fn copy_to(
        &self,
        target: &Path,
        replace: bool,
        in_snapshot: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        if let Some(sqlite) = self.file() {
            return sqlite.copy_to(target, replace);
        }
        sqlite::write_whole(target, replace, |partial| {
            let (file, _) = Sqlite::open(partial.path(), true, Duration::ZERO)?;
            file.transact(Lock::Queue, true, || in_snapshot(&|| self.copy_rows(&file)))?;
            file.empty_wal()
        })
    }
}
