//! What `check` asks of the server itself.

use super::Postgres;
use super::connect::Statement;
use super::statements::read_rows;
use crate::error::Result;
use crate::queue::store::backend::{DatabaseFile, Maintenance};

/// Whoever has held one snapshot for so many seconds is reported.
const OLD_SNAPSHOT: u32 = 300;
/// A snapshot that is so many transactions old is reported too, since its age is hidden from other roles.
const OLD_SNAPSHOT_TRANSACTIONS: u32 = 100_000;

impl Maintenance for Postgres {
    fn file(&self) -> Option<&dyn DatabaseFile> {
        None
    }

    fn damage(&self, _: usize) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn derive_from_format_1(&self) -> Result<()> {
        self.change(Statement::script(include_str!("format_2_history.sql")))
    }

    /// Vacuum cannot remove a row that an old snapshot may still see, and dead rows slow every claim.
    fn warnings(&self) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT 'session ' || pid, age(backend_xmin) FROM pg_stat_activity
               WHERE datname = current_database() AND pid != pg_backend_pid()
                 AND backend_type IS DISTINCT FROM 'autovacuum worker' AND age(backend_xmin) > 0
                 AND (age(backend_xmin) > {OLD_SNAPSHOT_TRANSACTIONS}
                   OR xact_start < now() - interval '{OLD_SNAPSHOT} seconds')
             UNION ALL SELECT 'replication slot ' || slot_name, age(xmin) FROM pg_replication_slots
               WHERE age(xmin) > {OLD_SNAPSHOT_TRANSACTIONS}
             UNION ALL SELECT 'prepared transaction ' || gid, age(transaction) FROM pg_prepared_xacts
               WHERE database = current_database() AND prepared < now() - interval '{OLD_SNAPSHOT} seconds'"
        );
        read_rows(&self.rows(Statement::new(&sql, &[]))?, |row| {
            let (holder, age): (String, i64) = (row.get(0)?, row.get(1)?);
            Ok(format!(
                "{holder} holds a snapshot that is {age} transactions old, which stops vacuum \
                 and slows claims; end that session or transaction, or drop that slot"
            ))
        })
    }
}
