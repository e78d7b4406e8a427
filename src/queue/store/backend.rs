//! The seam between the shared SQL and a database: all that SQLite and PostgreSQL each do in their
//! own way. A method that has a default is one that a file, whose writer is always alone, does not need.

use std::any::Any;
use std::path::Path;
use std::time::Duration;

use super::bells::{Announcement, BellState, Bells};
use super::caller::{CallerRow, Credential};
use super::columns::{Row, Value};
use super::ready::{Group, TurnQuery, TurnRows};
use crate::error::{Code, Error, Result};
use crate::hint::nothing_changed;
use crate::model::{Account, Counters, EntryId, Name, OfferedGroup, TaskId};
use crate::time::Timestamp;

pub trait Backend:
    Statements + Transactions + Claims + News + Logins + Maintenance + Any + Send
{
}

/// The fragments of SQL that the databases spell differently. Both write a parameter as `$1`.
pub struct Dialect {
    /// This goes after a value, and tests whether the set in this parameter has it.
    pub in_set: fn(usize) -> String,
    /// As `in_set`, for the rows of a query. The query runs first, and an index finds its rows.
    pub in_query: fn(&str) -> String,
    /// A table whose column `value` has the members of the set in this parameter.
    pub set_table: fn(usize) -> String,
    /// This goes after a table, and keeps the planner to this index.
    pub indexed_by: fn(&str) -> String,
    /// This ends a query whose rows others must not change. It is empty if a writer is always alone.
    pub for_update: &'static str,
    /// Whether the database itself refuses a broken reference, and deletes a task's rows with it.
    pub has_foreign_keys: bool,
}

/// What a statement that gives rows does.
#[derive(Clone, Copy, PartialEq)]
pub enum QueryKind {
    Read,
    /// The statement may give any number of rows, so only a few are in memory at a time.
    Scan,
    /// The statement changes rows, so its transaction has something to commit.
    Write,
}

/// A visitor is given each row of an answer, and returns whether it wants the next.
pub type Visit<'a> = &'a mut dyn FnMut(&Row) -> Result<bool>;

/// What an insert does with a row whose primary key is taken.
#[derive(Clone, Copy, PartialEq)]
pub enum OnConflict<'a> {
    Fail,
    Skip,
    Replace,
    /// Makes these assignments. No two of the new rows may have the same key.
    Set(&'a str),
}

/// The SQL function `has_term`, of two numbers and a text.
pub type HasTerm = Box<dyn Fn(usize, usize, &str) -> bool + Send>;

pub trait Statements {
    fn dialect(&self) -> &'static Dialect;

    /// Runs a statement that writes. A server is sent it with the next query or with the commit, so
    /// its failure may come then.
    fn execute(&self, sql: &str, values: &[Value]) -> Result<()>;

    fn query(&self, kind: QueryKind, sql: &str, values: &[Value], visit: Visit) -> Result<()>;

    /// Each row has a value for each of `columns`. A null `id` in the first asks for the next id.
    fn insert(
        &self,
        table: &str,
        columns: &[&str],
        on_conflict: OnConflict,
        rows: Vec<Vec<Value>>,
    ) -> Result<()>;

    /// Each row has a value for each of `columns`, and then its task's id.
    fn update_tasks(&self, columns: &[&str], rows: &[Vec<Value>]) -> Result<()>;

    /// Returns `false` if the database cannot call this program's functions.
    fn define_has_term(&self, function: HasTerm) -> Result<bool>;
}

/// What a transaction keeps others from. In a file, every writer has the whole queue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lock {
    /// The transaction reads one snapshot, and no writer waits for it.
    #[default]
    None,
    /// The transaction only lengthens leases, so it need not wait for a writer that has the whole queue.
    Leases,
    /// The transaction locks the tasks that it loads, and the lanes and mutexes that it claims from.
    Rows,
    Queue,
}

/// How a transaction begins.
#[derive(Clone, Copy)]
pub struct Begin<'a> {
    pub lock: Lock,
    /// Whether the changes are committed, or undone at the end.
    pub keep: bool,
    pub credential: Credential<'a>,
    /// The rows of a worker's turn, which a server sends along with its answer to BEGIN.
    pub turn: Option<&'a TurnQuery<'a>>,
}

/// What a transaction knows once it has begun.
pub struct Begun {
    pub caller: CallerRow,
    /// How long the lock took to get, and so how long others may have been kept from the queue.
    pub waited: Duration,
    /// `None` if the backend leaves the turn's rows to ordinary queries.
    pub turn: Option<TurnRows>,
}

/// Names one commit, so that a server can be asked whether it happened.
#[derive(Clone, Copy)]
pub struct Receipt {
    pub at: Timestamp,
    pub id: i64,
}

/// A transaction that failed, and what can be done about it.
pub struct Failed {
    pub error: Error,
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Copy)]
pub enum Remedy {
    /// The transaction met another and was rolled back, so it may succeed if it is run again.
    RunAgain,
    /// As `RunAgain`, for one that changes so many rows that it would only meet another.
    RunAlone,
    /// The reply to its commit was lost, and the server cannot be reached yet.
    AskLater(Receipt),
}

impl Failed {
    /// The transaction needs a row that another has locked. Its error is seen only if the time runs out.
    pub fn collision() -> Self {
        let fault = "another process held a lock on the queue for longer than --busy-timeout";
        Self {
            error: Error::new(Code::Busy, fault)
                .hint(nothing_changed() + ", so it is safe to repeat"),
            remedy: Some(Remedy::RunAgain),
        }
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        let remedy = None;
        Self { error, remedy }
    }
}

impl From<Failed> for Error {
    fn from(failed: Failed) -> Self {
        failed.error
    }
}

pub trait Transactions {
    /// Whether the queue is on a server, where several writers may be at work at once.
    fn is_remote(&self) -> bool;

    /// If `work` succeeds and its changes are kept, they are on the disk on return, and its bells
    /// have rung. `account_name` serves to read the turn's rows.
    fn transact(
        &self,
        begin: Begin,
        account_name: &dyn Fn(i64) -> Result<Account>,
        work: &mut dyn FnMut(Begun) -> Result<Announcement, Failed>,
    ) -> Result<(), Failed>;

    fn was_committed(&self, _: Receipt) -> Result<bool> {
        Ok(false)
    }

    /// The last ids that were given out.
    fn counters(&self) -> Result<Counters>;

    /// Only a writer that has the whole queue may set the counters.
    fn set_counters(&self, counters: Counters) -> Result<()>;

    /// `None` for a writer that is alone, which counts on from `counters` by itself.
    fn draw_task_ids(&self, _count: usize) -> Result<Option<Vec<TaskId>>> {
        Ok(None)
    }
}

pub trait Claims {
    /// The first `depth` ready tasks of each group, other than those in `except`. It locks none.
    fn candidates(
        &self,
        groups: &[Group],
        depth: usize,
        except: &[TaskId],
    ) -> Result<Vec<OfferedGroup>>;

    /// Locks the first `most` of `ids` that are still ready and that nobody else has locked.
    fn lock_ready(&self, ids: &[TaskId], most: usize) -> Result<Vec<TaskId>> {
        Ok(ids.iter().take(most).copied().collect())
    }

    /// Keeps others from claiming in these lanes until the transaction ends.
    fn lock_lanes(&self, _: &[Name]) -> Result<()> {
        Ok(())
    }

    /// Keeps others from lining up the tasks behind these mutexes until the transaction ends.
    fn lock_mutexes(&self, _: &[Name]) -> Result<()> {
        Ok(())
    }
}

pub trait News {
    /// A number that differs after each commit by another process.
    fn version(&self, bells: &Bells) -> Result<i64>;

    fn listen(&self, bells: &Bells) -> BellState;

    /// An id up to which a later snapshot has every entry. `None` if entries commit in order.
    fn settled_end_of_log(&self) -> Result<Option<EntryId>> {
        Ok(None)
    }
}

pub trait Logins {
    /// The role that a server authenticated, which takes the place of the Unix user.
    fn role(&self) -> Option<&Account> {
        None
    }

    /// The owner of the file or of the schema.
    fn owner(&self) -> Account;

    /// The accounts that have the owner's rights, and so are always staff.
    fn owners(&self) -> Result<Vec<Account>> {
        Ok(vec![self.owner()])
    }

    /// The `names` under which somebody could come in with no key.
    fn logins_among(&self, names: &[Account]) -> Result<Vec<Account>>;

    /// Whether anybody but the caller and an administrator can change the queue's rows.
    fn others_can_write(&self) -> Result<bool>;

    /// Shares the queue with a Unix group or a PostgreSQL role, whose name it returns.
    fn share(&self, group: &str) -> Result<String>;
}

pub trait Maintenance {
    /// Up to `most` faults that the database finds in its own storage.
    fn damage(&self, most: usize) -> Result<Vec<String>>;

    /// Whatever else slows or threatens the queue.
    fn warnings(&self) -> Result<Vec<String>>;

    /// Ends the restore of an export that has format 1.
    fn derive_from_format_1(&self) -> Result<()>;

    /// `None` on a server, which looks after its own disk.
    fn file(&self) -> Option<&dyn DatabaseFile>;
}

/// What can be done only to a queue that is a file.
pub trait DatabaseFile {
    /// `None` for a scratch queue.
    fn path(&self) -> Option<&Path>;

    /// Copies one snapshot, while others go on writing. `target` appears only once it is whole
    /// and on the disk.
    fn copy_to(&self, target: &Path, replace: bool) -> Result<()>;

    /// From now on this process keeps no room back, and writes no temporary file on what may be a full disk.
    fn start_making_room(&self) -> Result<()>;

    fn has_free_pages(&self) -> Result<bool>;

    /// Hands up to `pages` free pages back to the file system, and says whether any are left.
    fn shrink(&self, pages: usize) -> Result<bool>;

    /// Moves the WAL into the file, so that the WAL's room is used again and the file itself can
    /// shrink while workers keep it open. It waits for nobody.
    fn checkpoint(&self) -> Result<()>;

    /// As `checkpoint`, and it frees the WAL's own room unless somebody goes on reading. Closing the
    /// file would do the same, and hide a failure.
    fn empty_wal(&self) -> Result<()>;
}
