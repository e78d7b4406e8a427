//! The real queue: one file, with a connection for each account.

use tempfile::TempDir;

use super::operation::{Operation, Reply};
use crate::error::Result;
use crate::model::{Account, Entry, EntryId, LogFilter, SecretHash};
use crate::queue::{Access, Queue, Reader, Writer};
use crate::testing::Fixture;
use crate::time::{Clock, Timestamp};

pub struct Subject {
    pub clock: Clock,
    /// The file's owner comes first.
    pub queues: Vec<(Account, Queue)>,
    log_position: EntryId,
    _folder: TempDir,
}

impl Subject {
    pub fn new(start: Timestamp) -> Self {
        let fixture = Fixture::new();
        fixture.access.clock.set(start);
        let members = ["member-a", "member-b", "member-c"].map(|name| (Account::trusted(name), fixture.member(name)));
        let Fixture { folder, access: Access { clock, .. }, staff: owners } = fixture;
        let owner = owners.read(|reader| Ok(reader.context.caller.clone())).unwrap();
        let queues = [(owner, owners)].into_iter().chain(members).collect();
        Self { clock, queues, log_position: EntryId::default(), _folder: folder }
    }

    pub fn accounts(&self) -> Vec<Account> {
        self.queues.iter().map(|(account, _)| account.clone()).collect()
    }

    pub fn as_owner<T>(&self, look: impl FnOnce(&Reader) -> Result<T>) -> T {
        self.queues[0].1.read(look).unwrap()
    }

    /// The log entries since the last call.
    pub fn new_entries(&mut self) -> Vec<Entry> {
        let filter = LogFilter { after: self.log_position, ..LogFilter::default() };
        let (entries, position) = self.as_owner(|reader| reader.log_page(&filter));
        self.log_position = position;
        entries
    }

    /// The reply, and the token if it was a claim that took a task.
    pub fn apply(&self, caller: &Account, operation: &Operation) -> (Result<Reply>, Option<SecretHash>) {
        let (_, queue) = self.queues.iter().find(|(account, _)| account == caller).unwrap();
        let mut token = None;
        let reply = match operation {
            Operation::Claim(request) => queue.claim(request).map(|claimed| {
                token = claimed.as_ref().map(|claimed| claimed.token.hash());
                claimed.iter().map(|claimed| claimed.detail.view.task.id.0).collect()
            }),
            Operation::Purge(purge) => queue.purge(*purge, |_| {}).map(|count| vec![count.cast_signed()]),
            _ => queue.write(|writer| write(writer, operation)),
        };
        (reply, token)
    }
}

fn write(writer: &Writer, operation: &Operation) -> Result<Reply> {
    match operation {
        Operation::Add(new) => return writer.add(new).map(|(task, created)| vec![task.id.0, created.into()]),
        Operation::Sweep(idle) => {
            let swept = writer.sweep(*idle)?;
            return Ok([swept.expired, swept.scheduled, swept.follow_ups].map(|count| count as i64).into());
        }
        Operation::Start(id, terms, request) => writer.start(*id, *terms, request).map(drop),
        Operation::Act(ids, request) => ids.iter().try_for_each(|id| writer.act(*id, request).map(drop)),
        Operation::PauseLane(name, paused) => writer.control_lane(name, |lane| lane.paused = *paused).map(drop),
        Operation::LimitLane(name, limit) => writer.control_lane(name, |lane| lane.limit = *limit).map(drop),
        Operation::AddSchedule(new) => writer.add_schedule(new).map(drop),
        Operation::PauseSchedule(name, paused) => writer.set_schedule_paused(name, *paused).map(drop),
        Operation::RemoveSchedule(name) => writer.remove_schedule(name).map(drop),
        Operation::SetRole(account, role) => writer.set_role(account, *role).map(drop),
        Operation::SetVisibility(visibility) => writer.set_visibility(*visibility),
        Operation::MarkRead => writer.mark_read(i64::MAX),
        Operation::Claim(_) | Operation::Purge(_) => unreachable!("it makes its own transactions"),
    }
    .map(|()| Reply::new())
}
