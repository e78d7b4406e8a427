//! `settings`: the queue's one row.

use crate::error::Result;
use crate::model::{Settings, Site};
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

    /// The address that `serve` was last given with `--url`.
    pub fn url(&self) -> Result<Option<Site>> {
        self.value("SELECT url FROM settings", [])
    }

    /// The address on which `serve` last listened.
    pub fn local_url(&self) -> Result<Option<Site>> {
        self.value("SELECT local_url FROM settings", [])
    }

    /// An address that is not given stays as it is.
    pub fn save_urls(&self, url: Option<Site>, local_url: Option<Site>) -> Result<()> {
        let sql =
            "UPDATE settings SET url = coalesce($1, url), local_url = coalesce($2, local_url)";
        self.execute(sql, params![url, local_url])
    }

    /// When the latest sweep was, and the `--idle` of the latest by staff.
    pub fn last_sweep(&self) -> Result<(Option<Timestamp>, Option<Span>)> {
        let sql = "SELECT swept_at, swept_idle FROM settings";
        Ok(self.pairs(sql, [])?.pop().unwrap_or_default())
    }

    pub fn record_sweep(&self, time: Timestamp, idle: Option<Span>) -> Result<()> {
        let sql = "UPDATE settings SET swept_at = $1, swept_idle = coalesce($2, swept_idle)";
        self.execute(sql, params![time, idle])
    }
}
