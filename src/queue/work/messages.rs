//! What a worker and the queue say to each other.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::permission::claim_lost;
use crate::model::{
    Command, Entry, Json, Note, Origin, Outlook, OutputChunk, Process, Request, SavedEnvironment,
    Secret, SecretHash, Setup, Task, TaskId, TaskView, Terms, Wanted, ahead,
};
use crate::queue::store::Bookmark;
use crate::time::Timestamp;

/// Names one claim, whatever becomes of its task.
#[derive(Clone, Copy, Debug)]
pub struct ClaimHandle {
    pub task: TaskId,
    pub attempt: u32,
    pub(super) token: SecretHash,
    pub(super) has_mutex: bool,
}

impl ClaimHandle {
    pub fn of(task: &Task) -> Result<Self> {
        let claim = task.claim.as_ref().ok_or_else(|| claim_lost(task.id))?;
        Ok(Self {
            task: task.id,
            attempt: task.claims,
            token: claim.token,
            has_mutex: task.mutex.is_some(),
        })
    }
}

#[derive(Debug)]
pub enum ClaimState {
    Held(Box<Task>),
    /// The claim is over. This entry ended it, unless the task has been purged.
    Ended(Option<Box<Entry>>),
}

/// What came of a request that was made under a claim.
#[derive(Debug)]
pub enum Applied {
    /// The request was carried out, and this is the task afterwards.
    Yes(Box<Task>),
    /// The claim had already ended, with this entry unless the task has been purged.
    TooLate(Option<Box<Entry>>),
}

/// What a worker has learnt of a running command, or of one that is just over.
#[derive(Clone, Debug)]
pub struct AttemptUpdate {
    pub claim: ClaimHandle,
    pub process: Process,
    /// A note for the task's log.
    pub note: Option<Note>,
    /// The chunks are in order, and after all that was sent before. A worker may leave gaps.
    pub output: Vec<OutputChunk>,
    /// Output that is past the head, and before this place, is forgotten.
    pub keep_from: u64,
}

/// What a worker says of itself.
#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub wanted: Wanted,
    pub jobs: u32,
    pub outlook: Outlook,
    pub origin: Origin,
    pub setup: Setup,
    pub started_at: Timestamp,
}

/// A command whose process group is gone. Send it even if its claim is known to have ended.
#[derive(Clone, Debug)]
pub struct Ending {
    pub claim: ClaimHandle,
    pub request: Request,
    pub ended_at: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct TurnRequest {
    pub updates: Vec<AttemptUpdate>,
    pub endings: Vec<Ending>,
    pub renewals: Vec<ClaimHandle>,
    /// How many tasks to claim that will start at once, and how many more that will wait for a slot.
    pub free_slots: usize,
    pub ahead: usize,
    pub wanted: Wanted,
    pub terms: Terms,
    /// Whether each recorded ending carries the whole task.
    pub with_views: bool,
    /// Whether each new claim carries the whole task.
    pub with_claimed_views: bool,
    pub heartbeat: Option<Heartbeat>,
    /// The heartbeat counts only if something is claimed, so that a turn in vain writes nothing.
    pub heartbeat_needs_claim: bool,
}

impl TurnRequest {
    pub(super) fn most_claims(&self) -> usize {
        self.free_slots + self.ahead
    }

    /// Longer texts are loaded only once their task has been claimed, which it will not be ahead.
    pub(super) fn most_text_bytes(&self) -> Option<usize> {
        (self.ahead > 0).then_some(ahead::MOST_BYTES)
    }

    pub(super) fn tasks(&self) -> Vec<TaskId> {
        let updated = self.updates.iter().map(|update| update.claim);
        let ended = self.endings.iter().map(|ending| ending.claim);
        let claims = updated.chain(ended).chain(self.renewals.iter().copied());
        Vec::from_iter(BTreeSet::from_iter(claims.map(|claim| claim.task)))
    }
}

#[derive(Default)]
pub struct Turn {
    /// One for each of the request's endings, in their order.
    pub recorded: Vec<Recorded>,
    /// One for each of the request's renewals, in their order.
    pub renewed: Vec<Applied>,
    pub claimed: Vec<NewClaim>,
    /// Nothing more is ready. A worker that has free slots and is not starved should ask again soon.
    pub starved: bool,
    /// The worker has been asked to stop, so the turn claimed nothing.
    pub must_stop: bool,
    /// If the turn starved, the next time at which a claim could succeed although nobody wrote.
    pub next_deadline: Option<Timestamp>,
    pub(super) bookmark: Option<Bookmark>,
}

pub struct Recorded {
    pub applied: Applied,
    /// Only flow control keeps the caller from claiming the task again at once.
    pub is_ready_again: bool,
    /// The task afterwards, if that was asked for and the caller can still see it.
    pub view: Option<TaskView>,
}

pub struct NewClaim {
    pub task: Task,
    pub handle: ClaimHandle,
    pub token: Secret,
    /// Whether the task is of a kind that may be claimed ahead.
    pub may_wait: bool,
    pub payload: Option<Json>,
    pub command: Option<Command>,
    pub environment: Option<SavedEnvironment>,
    /// If the whole task was asked for, it is here, and the three fields above are empty.
    pub view: Option<Box<TaskView>>,
}
