//! Sending and withdrawing notices, reading the inbox, and the notes that wait for a holder.

use crate::error::{Result, shortened};
use crate::model::permission::can_see;
use crate::model::{
    Account, Audience, Context, Entry, Name, Notice, NoticeKind, Request, Task, TaskId, Title,
    notice,
};
use crate::queue::reports::gather::in_sets;
use crate::queue::store::{Changes, Withdrawal};
use crate::queue::transaction::{PAUSE_BETWEEN_STEPS, TASKS_AT_A_TIME};
use crate::queue::{Queue, Reader, Writer};

const NOTE_CHARS: usize = 300;
const MARKED_IN_A_STEP: usize = 5000;
/// The log has any earlier ones.
const NOTES_IN_A_REPLY: u32 = 50;

/// A notice with its task's title. Once the task is hidden from the reader, it has neither title nor note.
#[derive(Debug)]
pub struct InboxItem {
    pub notice: Notice,
    pub title: Option<Title>,
    /// The notice's task is waiting for an answer.
    pub has_question: bool,
}

impl Queue {
    /// The caller's unread notices, or only the `latest` few, oldest first.
    pub fn inbox(
        &self,
        latest: Option<u32>,
        mut visit: impl FnMut(InboxItem) -> Result<()>,
    ) -> Result<()> {
        self.read(|reader| {
            let (store, caller) = (reader.store(), &reader.context.caller);
            in_sets(
                |found| store.each_unread(caller, latest, found),
                |notices| {
                    reader.preload(&Vec::from_iter(
                        notices.iter().filter_map(|notice| notice.task),
                    ))?;
                    let mut notices = notices.into_iter();
                    notices
                        .try_for_each(|notice| visit(reader.inbox_item(notice, &reader.context)?))
                },
            )
        })
    }

    /// Counts the caller's unread notices, up to `most`.
    pub fn count_unread(&self, most: i64) -> Result<i64> {
        self.read(|reader| reader.store().count_unread(&reader.context.caller, most))
    }

    /// Marks only the notices that were `shown`, so that any other notice stays unread.
    pub fn mark_read(&self, shown: &[i64]) -> Result<()> {
        for (step, ids) in shown.chunks(MARKED_IN_A_STEP).enumerate() {
            if step > 0 {
                std::thread::sleep(PAUSE_BETWEEN_STEPS);
            }
            self.write_rows(|writer| {
                writer
                    .flush()?
                    .store()
                    .mark_read(&writer.context.caller, ids)
            })?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Keeps the notices of `ready` true for assigned tasks that the store itself has changed, by waking
    /// them or counting their prerequisites again.
    pub fn announce_readiness(&self, mut tasks: Vec<TaskId>) -> Result<()> {
        tasks.sort_unstable();
        tasks.dedup();
        for set in tasks.chunks(TASKS_AT_A_TIME) {
            let mut changes = Changes::default();
            for task in self.store().tasks(set)? {
                let (kind, id) = (NoticeKind::Ready, task.id);
                changes.withdrawals.push(Withdrawal::OfTask(id, kind));
                let tell = |to: &Account| Notice::new(kind, to.clone(), Some(id), self.context.now);
                changes.notices.extend(notice::ready_for(&task).map(tell));
            }
            self.store().save(&changes)?;
            self.post(&changes.notices)?;
        }
        Ok(())
    }

    /// The notice as the caller of `context` may see it.
    pub fn inbox_item(&self, mut notice: Notice, context: &Context) -> Result<InboxItem> {
        let (mut title, mut has_question) = (None, false);
        if let Some(id) = notice.task {
            if let Some(task) = self.find(id)?.filter(|task| can_see(task, context)) {
                // The ancestor and its state may change while the notice stands.
                if let (NoticeKind::NeedsHuman, Some(stop)) = (notice.kind, task.stopped_by()) {
                    notice.note = Some(format!("it is part of {stop}"));
                }
                (title, has_question) = (Some(task.title), task.question.is_some());
            } else {
                notice.note = None;
            }
        }
        Ok(InboxItem {
            notice,
            title,
            has_question,
        })
    }
}

impl Writer<'_> {
    /// An account that is in several of the audiences gets each kind of notice once.
    pub fn notify(
        &self,
        notices: &[(NoticeKind, Audience)],
        task: TaskId,
        actor: Option<&Account>,
        note: Option<&str>,
    ) -> Result<()> {
        let mut recipients = Vec::new();
        for (kind, audience) in notices {
            let accounts = match audience {
                Audience::Account(account) => vec![account.clone()],
                Audience::Staff => {
                    let others = self.staff()?.iter().filter(|name| Some(*name) != actor);
                    others.cloned().collect()
                }
            };
            for account in accounts {
                if !recipients.contains(&(*kind, account.clone())) {
                    recipients.push((*kind, account));
                }
            }
        }
        for (kind, to) in recipients {
            self.send(Notice {
                actor: actor.cloned(),
                note: note.map(|note| shortened(note, NOTE_CHARS)),
                ..Notice::new(kind, to, Some(task), self.context.now)
            })?;
        }
        Ok(())
    }

    pub fn tell_of_schedule(
        &self,
        kind: NoticeKind,
        schedule: &Name,
        to: &Account,
        reason: &str,
    ) -> Result<()> {
        self.send(Notice {
            note: Some(shortened(&format!("{schedule}: {reason}"), NOTE_CHARS)),
            schedule: Some(schedule.clone()),
            ..Notice::new(kind, to.clone(), None, self.context.now)
        })
    }

    fn send(&self, notice: Notice) -> Result<()> {
        self.change(0, |changes| changes.notices.push(notice))
    }

    /// Withdraws and sends the notices that a change to a task's row calls for.
    pub fn keep_notices_true(&self, before: &Task, after: &Task) -> Result<()> {
        let id = after.id;
        for kind in notice::withdrawn(before, after) {
            self.change(0, |changes| {
                let unsaved = &mut changes.notices;
                unsaved.retain(|notice| (notice.task, notice.kind) != (Some(id), kind));
                changes.withdrawals.push(Withdrawal::OfTask(id, kind));
            })?;
        }
        let tell = |kind, to: &Account| {
            self.send(Notice::new(kind, to.clone(), Some(id), self.context.now))
        };
        if let Some(assignee) = notice::made_ready(before, after, &self.context) {
            tell(NoticeKind::Ready, assignee)?;
        }
        if notice::was_stopped(before, after) {
            tell(NoticeKind::NeedsHuman, &after.author)?;
        }
        Ok(())
    }

    pub fn withdraw_of_schedule(&self, kind: NoticeKind, schedule: &Name) -> Result<()> {
        let withdrawal = Withdrawal::OfSchedule(schedule.clone(), kind);
        self.change(0, |changes| changes.withdrawals.push(withdrawal))
    }

    /// What the reply to `request` carries, oldest first, or `None` if that is not for the holder.
    /// Call it before the request is carried out, which counts them as delivered.
    pub fn new_notes(&self, id: TaskId, request: &Request) -> Result<Option<Vec<Entry>>> {
        let Some(task) = self.find(id)? else {
            return Ok(None);
        };
        // A `done` that is repeated gets a reply of the same shape.
        if task.done_token.is_some() && task.done_token == request.proof.token() {
            return Ok(Some(Vec::new()));
        }
        let claim = task.claim;
        let Some(claim) = claim.filter(|claim| claim.is_answered_by(request, &self.context)) else {
            return Ok(None);
        };
        let (mut notes, count) = (Vec::new(), claim.new_notes.min(NOTES_IN_A_REPLY) as usize);
        if count > 0 {
            self.flush()?.store().entries_backwards(id, |entry| {
                if claim.is_others_note(&entry) {
                    notes.push(entry);
                }
                Ok(notes.len() < count)
            })?;
        }
        notes.reverse();
        Ok(Some(notes))
    }
}
