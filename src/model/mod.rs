//! The rules of the queue, as pure functions: no SQL, no I/O and no clock.
//!
//! `permission` says who may, `readiness` whether a task can be claimed, `Progress` whether it can move
//! without a person, and `transition` what an action does to it. The folders group the values that those
//! rules speak of by subject, and every name is exported from here.

mod claim;
mod flow;
mod graph;
mod id;
mod json;
mod keep;
pub mod permission;
mod record;
mod schedule;
mod search;
mod task;
mod team;
mod text;
pub mod transition;
mod undo;

pub use claim::ahead;
pub use claim::attempt::{Attempt, Outcome, Process};
pub use claim::lease::{Claim, Lease, Secret, SecretHash, Terms};
pub use claim::order::{Candidate, Choice, Offer, OfferedGroup, Order, choose};
pub use claim::output::{OUTPUT_HEAD_BYTES, OutputChunk, Stream};
pub use claim::progress::{Hindrance, Leftover, Progress};
pub use claim::readiness;
pub use claim::register::{self, StopRequest};
pub use claim::slot_env::{MOST_JOBS, SlotEnv};
pub use claim::wanted::Wanted;
pub use claim::worker::{Liveness, Origin, Outlook, Setup, Worker, WorkerNeed};
pub use flow::lane::{
    Controls, Lane, LaneChange, NO_LANE, Rate, is_among_lanes, lane_name, lane_named,
};
pub use flow::report::{self, Report, ReportBuilder};
pub use flow::throughput::{AttemptCounts, AttemptTotals, EndedAttempt, GraphScale, Throughput};
pub use graph::ancestry::{AncestorHold, AncestorStart, AncestorStop, Ancestry, StopCause};
pub use graph::cycle::{CycleSearch, IdSet, cycle_error};
pub use graph::edge::{Edge, EdgeKind, Prerequisites};
pub use graph::plan::{self, Inheritance};
pub use graph::prospect::{Needed, Prospect, Standing, Upset};
pub use id::{EntryId, RuleId, TaskId, WorkerId};
pub use json::{DEEPEST, Json};
pub use keep::{Keep, Keeper};
pub use record::{Counters, Record};
pub use schedule::edit::{CommandEdit, ScheduleEdit, TemplateEdit};
pub use schedule::history::{Alarm, History, STUCK_AFTER, Stall, StallCause};
pub use schedule::slots::{Schedule, Template, is_outstanding, outcome_of_run};
pub use schedule::workflow::{Workflow, WorkflowDraft};
pub use search::failures::{FailureGroup, group_failures};
pub use search::filter::{Filter, LogFilter, Purge, Sort, StatusChoice};
pub use search::term::{SearchPlace, SearchTerm};
pub use task::action::{Action, Handoff, Proof, Request};
pub use task::command::{Command, Pool, RunsOn, SavedEnvironment, Umask};
pub use task::edit::{Clearable, Edit, Overrides};
pub use task::event::{Entry, Event};
pub use task::import::{
    ImportCoverage, ImportLink, ImportRow, LinkKind, LinkTarget, RowPlaces, or_leave_in_payload,
};
pub use task::new::{MOST_PREREQUISITES, NewTask, too_many_prerequisites};
pub use task::reused_ids::{ReusedIds, dated_key};
pub use task::row::{Call, Children, Question, Splits, Task};
pub use task::status::{Priority, Stage, Status, WaitReason};
pub use task::texts::{TaskView, TextChanges, Texts};
pub use task::{emptying, field_changes, file_name};
pub use team::account::{Context, Member, Role, Via};
pub use team::follow_up;
pub use team::grant::{AddOnly, SecretKind};
pub use team::notice::{self, Audience, Notice, NoticeKind};
pub use team::rule::{self, Letter, MessageFormat, NoticeRule, NoticeScope, SendingPace, WhyOff};
pub use team::settings::{ReviewPolicy, Settings, SettingsChange, Visibility};
pub use team::site::{DEFAULT_LISTEN, Site};
pub use text::{
    Account, Description, Host, Key, LARGE_TEXT_BYTES, NAME_CHARS, NOTE_BYTES, Name, Note, Source,
    Title, too_long, within_large_limit,
};
pub use undo::mistake::{Link, Mistake};
pub use undo::parking::Regained;
pub use undo::trace::Trace;
