//! Sending notices, and reading the inbox.

use super::{Reader, Writer};
use crate::error::{Result, shortened};
use crate::model::permission::can_see;
use crate::model::{Account, Audience, Notice, NoticeKind, Role, TaskId, Title};

const NOTE_CHARS: usize = 300;

/// A notice with its task's title. Once the task is hidden from the reader, it has neither title nor note.
#[derive(Debug)]
pub struct InboxItem {
    pub notice: Notice,
    pub title: Option<Title>,
}

impl Reader<'_> {
    /// The caller's unread notices, oldest first.
    pub fn inbox(&self, mut visit: impl FnMut(InboxItem) -> Result<()>) -> Result<()> {
        self.store.each_unread(&self.context.caller, |mut notice| {
            let task = notice.task.map(|id| self.load(id)).transpose()?.filter(|task| can_see(task, &self.context));
            if notice.task.is_some() && task.is_none() {
                notice.note = None;
            }
            visit(InboxItem { notice, title: task.map(|task| task.title) })
        })
    }
}

impl Writer<'_> {
    /// Stops at the last notice that was shown, so that one which arrived since stays unread.
    pub fn mark_read(&self, last_shown: i64) -> Result<()> {
        self.store.mark_read(&self.context.caller, last_shown)
    }

    pub(super) fn notify(
        &self,
        kind: NoticeKind,
        audience: &Audience,
        task: Option<TaskId>,
        actor: Option<&Account>,
        note: Option<&str>,
    ) -> Result<()> {
        let recipients = match audience {
            Audience::Account(account) => vec![account.clone()],
            Audience::Staff => self.accounts()?.into_iter().filter(|a| a.role == Role::Staff).map(|a| a.name).collect(),
        };
        let note = note.map(|note| shortened(note, NOTE_CHARS));
        recipients.into_iter().try_for_each(|to| {
            let (actor, note) = (actor.cloned(), note.clone());
            self.store.insert_notice(&Notice { id: 0, to, at: self.context.now, kind, task, actor, note, read: false })
        })
    }
}
