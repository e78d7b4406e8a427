//! What an agent that has lost its context needs to know first.

use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::{Context, Filter, Task, Wanted};
use crate::queue::store::Search;
use crate::queue::{Count, InboxItem, Queue};

/// A primer names at most so many tasks or notices of each kind.
const NAMED: usize = 5;

pub struct Primer {
    pub context: Context,
    /// The first of the tasks that the caller holds outside `work`.
    pub held: Vec<Task>,
    pub held_count: i64,
    /// The latest unread notices, the latest first.
    pub notices: Vec<InboxItem>,
    pub unread: i64,
    pub ready: i64,
    /// The first of the ready tasks that were answered or sent back since the caller had them.
    pub returned: Vec<Task>,
}

impl Primer {
    /// No count goes further than this, which is as much as an agent needs to know.
    pub const MOST_COUNTED: i64 = 1000;
}

impl Queue {
    pub fn primer(&self) -> Result<Primer> {
        self.read(|reader| {
            let (store, context, most) = (reader.store(), &reader.context, Primer::MOST_COUNTED);
            let held = store.held_by_hand(&context.caller, most as usize)?;
            let mut notices = Vec::new();
            store.each_unread(&context.caller, Some(NAMED as u32), |notice| {
                notices.push(notice);
                Ok(true)
            })?;
            let notices = notices.into_iter().rev();
            let ready = Filter {
                ready: true,
                without_command: true,
                ..Filter::default()
            };
            let count = reader.count_both(
                &ready,
                Count {
                    visible: most,
                    unseen: most,
                },
            )?;
            let wanted = &Wanted::default();
            let returned = store.returned(&Search {
                claimer: &context.caller,
                pools: wanted.pools(&context.caller, &context.host),
                wanted,
                most: NAMED,
            })?;
            let ids = Vec::from_iter(returned.iter().take(NAMED).map(|task| task.id));
            let mut returned = store.tasks(&ids)?;
            returned.retain(|task| can_see(task, context));
            Ok(Primer {
                context: context.clone(),
                held: store.tasks(&held[..held.len().min(NAMED)])?,
                held_count: held.len() as i64,
                notices: notices
                    .map(|notice| reader.inbox_item(notice, context))
                    .collect::<Result<_>>()?,
                unread: store.count_unread(&context.caller, most)?,
                ready: most.min(count.visible + count.unseen),
                returned,
            })
        })
    }
}
