//! Why a task is parked, as its log tells it.

use crate::model::{Entry, Event, Status, TaskId};
use crate::time::Timestamp;

/// The latest time that a task was parked for lost prerequisites.
pub struct Parking<'a> {
    /// The entry that parked the task.
    pub start: &'a Entry,
    /// The entries of its losses since then, the latest first, but for those that were undone.
    pub lost: Vec<&'a Entry>,
    /// The status that it would have by now, had it not been parked.
    pub status: Status,
}

/// A prerequisite whose loss an undo takes back. An earlier loss of it stands.
#[derive(Clone, Copy)]
pub struct Regained {
    pub prerequisite: TaskId,
    pub lost_since: Timestamp,
}

impl<'a> Parking<'a> {
    /// Takes the loss off the list, and returns whether it was there.
    pub fn take_back(&mut self, regained: &Regained) -> bool {
        let place = self.lost.iter().position(|loss| {
            loss.prerequisite() == Some(regained.prerequisite) && loss.at >= regained.lost_since
        });
        place.map(|place| self.lost.remove(place)).is_some()
    }

    /// There is none once a person has decided that the task is to run.
    pub fn latest(log: &'a [Entry]) -> Option<Self> {
        let (mut regained, mut lost, mut status) = (Vec::new(), Vec::new(), None);
        for entry in log.iter().rev() {
            match (entry.event, entry.prerequisite()) {
                (Event::Undone, Some(id)) => regained.push(id),
                (Event::PrerequisiteDropped, Some(id)) => {
                    match regained.iter().position(|other| *other == id) {
                        Some(place) => _ = regained.swap_remove(place),
                        None => lost.push(entry),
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
