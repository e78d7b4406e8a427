//! `settings`: the queue's one row.

use crate::error::Result;
use crate::model::Settings;
use crate::queue::store::Store;
use crate::queue::store::columns::params;
use crate::time::{Span, Timestamp};

impl Store {
    pub fn save_settings(&self, settings: &Settings) -> Result<()> {
        let sql = "UPDATE settings SET visibility = $1, lease = $2, review = $3";
        self.execute(
            sql,
            params![settings.visibility, settings.lease, settings.review],
        )
    }

    pub fn queue_id(&self) -> Result<String> {
        self.value("SELECT queue_id FROM settings", [])
    }

    /// When the latest sweep was, and the `--idle` of the latest by staff.
    pub fn last_sweep(&self) -> Result<(Option<Timestamp>, Option<Span>)> {
        let sql = "SELECT swept_at, swept_idle FROM settings";
        let rows = self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.into_iter().next().unwrap_or_default())
    }

    pub fn record_sweep(&self, time: Timestamp, idle: Option<Span>) -> Result<()> {
        let sql = "UPDATE settings SET swept_at = $1, swept_idle = coalesce($2, swept_idle)";
        self.execute(sql, params![time, idle])
    }
}
