//! The claims that a turn makes: which of the chosen tasks it takes, and what their worker is told.

use std::collections::{HashMap, HashSet};

use super::messages::{ClaimHandle, NewClaim, TurnRequest};
use crate::error::Result;
use crate::model::{Choice, Prerequisites, Secret, Task, TaskId, TaskView, ahead};
use crate::queue::Writer;
use crate::queue::store::Briefing;

pub struct Intake<'a> {
    request: &'a TurnRequest,
    briefings: HashMap<TaskId, Briefing>,
    may_wait: HashSet<TaskId>,
    /// The next task is ready, but it can be claimed only for a free slot.
    pub is_stopped: bool,
}

impl<'a> Intake<'a> {
    pub fn new(request: &'a TurnRequest, briefings: HashMap<TaskId, Briefing>) -> Self {
        Self {
            request,
            briefings,
            may_wait: HashSet::new(),
            is_stopped: false,
        }
    }

    /// Ends the choice at the first task that has no free slot and may not wait for one. If later tasks
    /// were claimed in its place, they would keep every slot from it. The turn has made `earlier` claims.
    pub fn admit(&mut self, writer: &Writer, choice: &mut Choice, earlier: usize) -> Result<()> {
        let mut ids = choice.ids();
        writer.preload(&ids)?;
        ids.retain(|id| !self.briefings.contains_key(id));
        let most_bytes = self.request.most_text_bytes();
        (self.briefings).extend(writer.store_as_saved().briefings(&ids, most_bytes)?);
        for (place, (candidate, controls)) in choice.tasks.iter().enumerate() {
            let briefing = self.briefings.get(&candidate.id);
            let texts = briefing.and_then(|briefing| briefing.texts.as_ref());
            if texts.is_some_and(|texts| texts.bytes() <= ahead::MOST_BYTES)
                && ahead::may_wait(&writer.load(candidate.id)?, controls)
            {
                self.may_wait.insert(candidate.id);
            } else if earlier + place >= self.request.free_slots {
                choice.tasks.truncate(place);
                (choice.is_cut_short, self.is_stopped) = (false, true);
                break;
            }
        }
        Ok(())
    }

    /// A claim changes neither a task's texts nor its prerequisites, so those need no save.
    pub fn new_claim(&mut self, writer: &Writer, task: Task, token: Secret) -> Result<NewClaim> {
        let briefing = self.briefings.remove(&task.id);
        let may_have_prerequisites = briefing.iter().all(|known| known.has_prerequisites);
        let mut texts = match briefing.and_then(|briefing| briefing.texts) {
            Some(texts) => texts,
            None => writer.texts(task.id)?,
        };
        let mut view = None;
        if self.request.with_claimed_views {
            view = Some(Box::new(TaskView {
                hides_variables: writer.context.over_http,
                task: task.clone(),
                texts: std::mem::take(&mut texts),
                prerequisites: match may_have_prerequisites {
                    true => writer.store_as_saved().prerequisites(task.id)?,
                    false => Prerequisites::default(),
                },
                waiting_on: Vec::new(),
                needs_worker: None,
                new_notes: None,
            }));
        }
        Ok(NewClaim {
            handle: ClaimHandle::of(&task)?,
            may_wait: self.may_wait.contains(&task.id),
            task,
            token,
            payload: texts.payload,
            command: texts.command,
            environment: texts.environment,
            view,
        })
    }
}
