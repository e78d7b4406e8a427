//! Why a task is parked, as its log tells it.

use crate::model::{Entry, Event, Status, TaskId};

/// The latest time that a task was parked for lost prerequisites.
pub struct Parking<'a> {
    /// The entry that parked the task.
    pub start: &'a Entry,
    /// The prerequisites that it has lost since then, but for those whose loss was undone.
    pub lost: Vec<TaskId>,
    /// The status that it would have by now, had it not been parked.
    pub status: Status,
}

impl<'a> Parking<'a> {
    /// There is none once a person has decided that the task is to run.
    pub fn latest(log: &'a [Entry]) -> Option<Self> {
        let (mut regained, mut lost, mut status) = (Vec::new(), Vec::new(), None);
        for entry in log.iter().rev() {
            match (entry.event, entry.prerequisite()) {
                (Event::Undone, Some(id)) => regained.push(id),
                (Event::PrerequisiteDropped, Some(id)) => {
                    match regained.iter().position(|other| *other == id) {
                        Some(place) => _ = regained.swap_remove(place),
                        None => lost.push(id),
                    }
                    if entry.former.contains_key("stranded") {
                        let status = status.or(entry.from_status)?;
                        return Some(Self {
                            start: entry,
                            lost,
                            status,
                        });
                    }
                }
                (Event::Answered, _) => status = status.or(Some(Status::New)),
                (Event::Asked | Event::Reassigned, _) => status = status.or(Some(Status::Pending)),
                (Event::Reopened, _) => return None,
                _ => {}
            }
        }
        None
    }
}
