//! Telling those who wait that the queue has changed.
//!
//! A commit raises the queue's version, and sends a notification. That is only a hint to look: none
//! comes through a pooler, and a busy worker leaves most of them out. So the version is polled as well.

use std::time::{Duration, Instant};

use super::connect::Statement;
use super::statements::{identifier, only_row};
use super::{LOCK_CLASS, LatestNews, Postgres};
use crate::error::Result;
use crate::model::EntryId;
use crate::queue::store::backend::News;
use crate::queue::store::bells::{Announcement, BellState, Bells};
use crate::queue::store::columns::Value;

/// NOTIFY makes commits take turns, so a worker that goes on claiming sends one this often at most.
const QUIET_TIME: Duration = Duration::from_millis(40);
/// Without a notification, the server is asked this often at most.
const POLL: Duration = Duration::from_millis(400);

impl Postgres {
    /// `verb` is LISTEN or NOTIFY.
    fn for_each_channel(&self, verb: &str, bells: &Bells) -> String {
        let id = self.schema_id.cast_unsigned();
        Vec::from_iter(
            bells
                .iter()
                .map(|bell| format!("{verb} claimq_{id}_{bell}")),
        )
        .join("; ")
    }

    /// The statement that goes just before COMMIT. After that, a notification would cost a round trip of its own.
    pub(super) fn announce(&self, announcement: &Announcement) -> Option<Statement> {
        let Announcement { bells, has_claims } = announcement;
        if bells.is_empty() {
            return None;
        }
        let mut sql = "INSERT INTO versions (number) VALUES (1) \
            ON CONFLICT (shard) DO UPDATE SET number = versions.number + 1"
            .to_owned();
        let news = self.news.get();
        if !has_claims || news.announced.is_none_or(|at| at.elapsed() >= QUIET_TIME) {
            self.news.set(LatestNews {
                announced: Some(Instant::now()),
                ..news
            });
            sql += &format!("; {}", self.for_each_channel("NOTIFY", bells));
        }
        Some(Statement::script(sql))
    }

    /// Through a pooler it sends no LISTEN, which would stay behind for the session's other clients.
    fn start_watching(&self, bells: &Bells) -> Result<()> {
        if self.has_own_session()? {
            self.aside(|| Statement::script(self.for_each_channel("LISTEN", bells)))?;
        }
        if let Some(link) = self.link.borrow_mut().as_mut() {
            link.is_watching = true;
        }
        Ok(())
    }
}

impl News for Postgres {
    /// The server is asked only after a notification, or now and then.
    fn version(&self, bells: &Bells) -> Result<i64> {
        let (mut is_watching, mut is_notified) = (false, false);
        if let Some(link) = self.link.borrow_mut().as_mut() {
            is_notified = link.listen().is_err() || std::mem::take(&mut link.was_notified);
            is_watching = link.is_watching;
        }
        if let Some((version, at)) = self.news.get().seen
            && is_watching
            && !is_notified
            && at.elapsed() < POLL
        {
            return Ok(version);
        }
        let schema = identifier(&self.address.schema);
        let sum = format!("SELECT coalesce(sum(number), 0)::bigint FROM {schema}.versions");
        if !is_watching {
            self.start_watching(bells)?;
        }
        let version = only_row(&self.aside(|| Statement::new(&sum, &[]))?, |row| row.get(0))?;
        self.news.set(LatestNews {
            seen: Some((version, Instant::now())),
            ..self.news.get()
        });
        Ok(version)
    }

    /// A ring is heard until `version` is next asked for.
    fn listen(&self, _: &Bells) -> BellState {
        let link = &mut *self.link.borrow_mut();
        let Some(link) = link.as_mut().filter(|link| link.is_watching) else {
            return BellState::Inaudible;
        };
        if link.listen().is_err() || link.was_notified {
            return BellState::Rung;
        }
        link.socket()
            .try_clone_to_owned()
            .map_or(BellState::Inaudible, BellState::Quiet)
    }

    /// Ids are drawn before their transactions commit, so this reads
    /// the highest, and then waits for those who were writing at that moment.
    fn settled_end_of_log(&self) -> Result<Option<EntryId>> {
        let schema = identifier(&self.address.schema);
        let writers = format!(
            "SELECT virtualtransaction FROM pg_locks WHERE locktype = 'advisory' AND granted \
             AND mode = 'ShareLock' AND classid = {LOCK_CLASS} AND objid = {} \
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
            self.schema_id.cast_unsigned()
        );
        // The log is read as it was when the statement began, and the locks as they are afterwards.
        let both = format!(
            "SELECT virtualtransaction, (SELECT coalesce(max(id), 0) FROM {schema}.log) \
             FROM (SELECT) AS one LEFT JOIN ({writers}) AS writers ON true"
        );
        let mut rows = self.aside(|| Statement::new(&both, &[]))?;
        let highest = only_row(&rows, |row| row.get(1))?;
        let (still_there, mut pause) = (format!("{writers} AND virtualtransaction = ANY($1)"), 1);
        loop {
            let names = Vec::from_iter(rows.iter().filter_map(|row| row.try_get(0).ok()));
            if names.is_empty() {
                return Ok(Some(highest));
            }
            std::thread::sleep(Duration::from_millis(pause));
            pause = (pause * 2).min(100);
            let names = [Value::Texts(names)];
            rows = self.aside(|| Statement::new(&still_there, &names))?;
        }
    }
}
