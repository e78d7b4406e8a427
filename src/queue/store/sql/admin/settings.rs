//! `settings`: the queue's one row.

use crate::error::Result;
use crate::model::Visibility;
use crate::queue::store::Store;
use crate::time::Timestamp;

impl Store {
    pub fn visibility(&self) -> Result<Visibility> {
        self.value("SELECT visibility FROM settings", [])
    }

    pub fn set_visibility(&self, visibility: Visibility) -> Result<()> {
        self.execute("UPDATE settings SET visibility = $1", [visibility])
    }

    pub fn queue_id(&self) -> Result<String> {
        self.value("SELECT queue_id FROM settings", [])
    }

    pub fn swept_at(&self) -> Result<Option<Timestamp>> {
        self.value("SELECT swept_at FROM settings", [])
    }

    pub fn set_swept_at(&self, time: Timestamp) -> Result<()> {
        self.execute("UPDATE settings SET swept_at = $1", [time])
    }
}
