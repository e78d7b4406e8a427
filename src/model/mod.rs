//! The rules of the queue, as pure functions: no SQL, no I/O and no clock.

mod account;
mod action;
mod claim;
mod edit;
mod event;
mod filter;
pub mod follow_up;
mod id;
mod json;
mod lane;
mod markup;
pub mod permission;
pub mod readiness;
mod record;
mod schedule;
mod status;
mod task;
mod text;
pub mod transition;

pub use account::{Context, Member, Role, Via, Visibility};
pub use action::{Action, Handoff, Proof, Request};
pub use claim::{Claim, EndedClaim, Ending, Lease, Secret, SecretHash, Terms};
pub use edit::{Clearable, Edit, Overrides};
pub use event::{Audience, Entry, Event, Notice, NoticeKind};
pub use filter::{Filter, LogFilter, Sort, StatusChoice, Wanted};
pub use id::{EntryId, TaskId};
pub use json::Json;
pub use lane::{Lane, Lanes};
pub use markup::DescriptionFormat;
pub use readiness::Wait;
pub use record::{Counters, Edge, Record};
pub use schedule::{Schedule, Template};
pub use status::{Priority, Stage, Status};
pub use task::{Call, MOST_PREREQUISITES, NewTask, Task, TaskView, TextChanges, Texts, too_many_prerequisites};
pub use text::{Account, Description, Key, LARGE_TEXT_BYTES, NOTE_BYTES, Name, Note, Source, Title};
