//! The real queue, with a connection for each account.

use tempfile::TempDir;

use super::operation::{Operation, Reply};
use crate::error::Result;
use crate::model::{Account, Entry, EntryId, LogFilter, SecretHash, SettingsChange, Via};
use crate::queue::{Access, AccountChange, Batch, Queue};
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
        let members = ["member-a", "member-b", "member-c"]
            .map(|name| (Account::trusted(name), fixture.member(name)));
        let Fixture {
            folder,
            access: Access { clock, .. },
            staff: owners,
        } = fixture;
        let owner = owners.whoami().unwrap().caller;
        let queues = [(owner, owners)].into_iter().chain(members).collect();
        Self {
            clock,
            queues,
            log_position: EntryId::default(),
            _folder: folder,
        }
    }

    pub fn accounts(&self) -> Vec<Account> {
        self.queues
            .iter()
            .map(|(account, _)| account.clone())
            .collect()
    }

    pub fn owner(&self) -> &Queue {
        &self.queues[0].1
    }

    pub fn last_task_id(&self) -> i64 {
        let counters = self.owner().read(|reader| reader.store().counters());
        counters.unwrap().tasks
    }

    /// The log entries since the last call.
    pub fn new_entries(&mut self) -> Vec<Entry> {
        let filter = LogFilter {
            after: self.log_position,
            ..LogFilter::default()
        };
        let page = self.owner().log(&filter).unwrap();
        let (entries, position) = (page.entries, page.resume_after);
        self.log_position = position;
        entries
    }

    /// The reply, and the token if it was a claim that took a task.
    pub fn apply(
        &self,
        caller: &Account,
        operation: &Operation,
    ) -> (Result<Reply>, Option<SecretHash>) {
        let (_, queue) = self
            .queues
            .iter()
            .find(|(account, _)| account == caller)
            .unwrap();
        let worker;
        let (queue, operation) = match operation {
            Operation::AsWorker(operation) => {
                worker = Access {
                    via: Via::Work,
                    ..queue.access.clone()
                }
                .open()
                .unwrap();
                (&worker, &**operation)
            }
            _ => (queue, operation),
        };
        let mut token = None;
        let reply = match operation {
            Operation::Claim(request) => queue.claim(request, 1).map(|claimed| {
                token = claimed.first().map(|claimed| claimed.token.hash());
                claimed
                    .iter()
                    .map(|claimed| claimed.detail.view.task.id.0)
                    .collect()
            }),
            Operation::Resume(id, terms) => queue
                .resume(Some(*id), *terms)
                .map(Option::unwrap)
                .map(|claimed| {
                    token = Some(claimed.token.hash());
                    vec![id.0]
                }),
            Operation::Purge(purge) => queue
                .purge(*purge, &crate::queue::PurgeScope::Lanes(Vec::new()), |_| {})
                .map(|count| vec![count.cast_signed()]),
            _ => write(queue, operation),
        };
        (reply, token)
    }
}

fn write(queue: &Queue, operation: &Operation) -> Result<Reply> {
    match operation {
        Operation::Add(new) => {
            let added = queue.add(new, None)?;
            return Ok(vec![added.id.0, added.created.into()]);
        }
        Operation::AddUnder(new, token) => {
            let added = queue.add(new, Some(*token))?;
            return Ok(vec![added.id.0, added.created.into()]);
        }
        Operation::SetDisabled(account, disabled) => {
            _ = queue.change_account(account, AccountChange::Disabled(*disabled))?
        }
        Operation::CancelTree(id) => return Ok(vec![queue.cancel_trees(&[*id], None)? as i64]),
        Operation::Sweep(idle) => {
            let swept = queue.sweep(*idle)?;
            return Ok([swept.expired, swept.scheduled, swept.follow_ups]
                .map(|count| count as i64)
                .into());
        }
        Operation::Start(id, terms, request) => _ = queue.start(*id, *terms, request)?,
        Operation::Act(ids, request) => {
            queue
                .act_on_all(&Batch {
                    ids,
                    request: request.clone(),
                    proofs: Default::default(),
                    with_views: true,
                })?
                .each_view(|_| Ok(()))?;
        }
        Operation::ControlLane(name, change) => _ = queue.control_lane(name, *change)?,
        Operation::AddSchedule(new) => _ = queue.add_schedule(new)?,
        Operation::PauseSchedule(name, paused) => _ = queue.set_schedule_paused(name, *paused)?,
        Operation::RemoveSchedule(name) => _ = queue.remove_schedule(name)?,
        Operation::SetRole(account, role) => {
            _ = queue.change_account(account, AccountChange::Role(*role))?
        }
        Operation::SetVisibility(visibility) => {
            let change = SettingsChange {
                visibility: Some(*visibility),
                ..SettingsChange::default()
            };
            queue.configure(change, None)?;
        }
        Operation::MarkRead => {
            let mut shown = Vec::new();
            queue.inbox(None, |item| {
                shown.push(item.notice.id);
                Ok(())
            })?;
            queue.mark_read(&shown)?;
        }
        Operation::AsWorker(_)
        | Operation::Claim(_)
        | Operation::Resume(..)
        | Operation::Purge(_) => {
            unreachable!("its reply has more to it")
        }
    }
    Ok(Reply::new())
}
