//! The rules of the queue, as pure functions: no SQL, no I/O and no clock.
//!
//! `permission` says who may, `readiness` whether a task can be claimed, and `transition` what an
//! action does to it. The other files are the values that those three speak of.

mod account;
mod action;
mod ancestry;
mod attempt;
mod claim;
mod command;
mod cycle;
mod edge;
mod edit;
pub mod emptying;
mod event;
mod failures;
pub mod field_changes;
pub mod file_name;
mod filter;
pub mod follow_up;
mod id;
mod import;
mod json;
mod lane;
pub mod notice;
mod output;
pub mod permission;
pub mod plan;
mod question;
pub mod readiness;
mod record;
pub mod schedule;
mod search;
mod slot_plan;
mod status;
mod tags;
mod task;
mod text;
mod throughput;
pub mod transition;
mod worker;

pub use account::{Context, Member, Role, Via, Visibility};
pub use action::{Action, Handoff, Proof, Request};
pub use ancestry::{Ancestry, Hold, Start, Stop, StopCause};
pub use attempt::{Attempt, Outcome, Process};
pub use claim::{Claim, Lease, Secret, SecretHash, Terms};
pub use command::{Command, Pool, RunsOn, SavedEnvironment, Umask};
pub use cycle::{CycleSearch, IdSet, cycle_error};
pub use edge::{Edge, EdgeKind};
pub use edit::{Clearable, Edit, Overrides};
pub use event::{Audience, Entry, Event, Notice, NoticeKind};
pub use failures::{FailureGroup, FailureGrouping};
pub use filter::{Filter, LogFilter, Purge, Sort, StatusChoice, Wanted};
pub use id::{EntryId, TaskId, WorkerId};
pub use import::{Coverage, ImportLink, ImportRow, LinkKind, Reference, or_leave_in_payload};
pub use json::{DEEPEST, Json};
pub use lane::{Controls, Lane, LaneChange, NO_LANE, Rate, is_among_lanes, lane_name, lane_named};
pub use output::{OUTPUT_HEAD_BYTES, OutputChunk, Stream};
pub use plan::{Children, Inheritance, Splits};
pub use question::Question;
pub use readiness::WaitReason;
pub use record::{Counters, Record};
pub use schedule::{Schedule, Template};
pub use search::{Place, Term};
pub use slot_plan::{Plan, PlanDraft, Planned};
pub use status::{Priority, Stage, Status};
pub use task::{
    Call, MOST_PREREQUISITES, NewTask, Task, TaskView, TextChanges, Texts, too_many_prerequisites,
};
pub use text::{
    Account, Description, Host, Key, LARGE_TEXT_BYTES, NAME_CHARS, NOTE_BYTES, Name, Note, Source,
    Title, too_long, within_large_limit,
};
pub use throughput::{Ended, PastEnding, Scale, Throughput, Totals};
pub use worker::{Liveness, Worker, WorkerNeed};
