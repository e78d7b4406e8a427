//! The flags that choose tasks, which `list` and `report` share.

use clap::Args;

use crate::cli::complete;
use crate::error::Result;
use crate::model::{Account, Filter, Name, Priority, SearchPlace, Source, Stage, StatusChoice};
use crate::queue::Queue;
use crate::selection::{NameList, TaskRef};
use crate::time::{Timestamp, parse_past, parse_start};

#[derive(Args)]
pub struct FilterFlags {
    /// A phrase to find in a title or a description, in any letter case
    text: Vec<String>,
    /// Find all the words of the text, in any order
    #[arg(long, requires = "text")]
    words: bool,
    /// Also search these places, like notes,errors
    #[arg(
        long = "in",
        value_name = "PLACES",
        value_delimiter = ',',
        requires = "text"
    )]
    places: Vec<SearchPlace>,
    /// Only this status, like failed or review; may be repeated
    #[arg(long, short, value_delimiter = ',')]
    status: Vec<StatusChoice>,
    /// Include finished tasks, and every stage but the trash
    #[arg(long, short)]
    all: bool,
    /// Only this stage, like draft or trashed; may be repeated
    #[arg(long, value_delimiter = ',')]
    stage: Vec<Stage>,
    /// Only these lanes, like a,b; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<NameList>,
    /// Only these types, like a,b; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    kind: Vec<NameList>,
    /// Only this priority
    ///
    /// This flag may be repeated.
    #[arg(long, short, value_delimiter = ',')]
    priority: Vec<Priority>,
    /// Only tasks with this tag; repeat it to require several tags
    #[arg(long, add = complete::tags())]
    tag: Vec<Name>,
    /// Leave out tasks with this tag; may be repeated
    #[arg(long, value_name = "TAG", add = complete::tags())]
    without_tag: Vec<Name>,
    /// Only tasks assigned to this account
    #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
    assigned: Option<Account>,
    /// Only tasks that are assigned to nobody
    #[arg(long, conflicts_with = "assigned")]
    unassigned: bool,
    /// Only tasks that this account wrote
    #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
    author: Option<Account>,
    /// Only tasks that are assigned to you, held by you or private to you
    #[arg(long)]
    mine: bool,
    /// Only tasks that you could claim now
    ///
    /// A ready task that you may not see until you claim it is counted, but not listed.
    #[arg(long)]
    ready: bool,
    /// Only open tasks that are past their due date
    #[arg(long)]
    overdue: bool,
    /// Only tasks that wait for an unfinished prerequisite
    ///
    /// The prerequisites of a task's ancestors count too.
    #[arg(long)]
    blocked: bool,
    /// Only the sub-tasks of this task
    #[arg(long, value_name = "ID", add = complete::tasks())]
    parent: Option<TaskRef>,
    /// Only tasks that this schedule created
    ///
    /// Add --all to see the schedule's finished runs.
    #[arg(long, value_name = "NAME", add = complete::schedules())]
    schedule: Option<Name>,
    /// Only tasks that are due before this time, like friday or +2d
    #[arg(long, value_name = "TIME", value_parser = parse_start)]
    due_before: Option<Timestamp>,
    /// Only tasks that finished after this time, like monday or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_past, allow_hyphen_values = true)]
    finished_after: Option<Timestamp>,
    /// Only tasks that this account completed
    #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
    completed_by: Option<Account>,
    /// Only tasks from this system
    #[arg(long, value_name = "TEXT")]
    source: Option<Source>,
    /// Only tasks whose last failure has this text
    ///
    /// Letter case is ignored.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error: Option<String>,
}

impl FilterFlags {
    pub fn into_filter(self, queue: &Queue) -> Result<Filter> {
        Ok(Filter {
            text: (!self.text.is_empty()).then(|| self.text.join(" ")),
            words: self.words,
            places: self.places,
            unassigned: self.unassigned,
            blocked: self.blocked,
            parent: self.parent.map(|task| queue.find(&task)).transpose()?,
            schedule: self.schedule,
            due_before: self.due_before,
            finished_after: self.finished_after,
            completed_by: self.completed_by,
            statuses: self.status,
            stages: self.stage,
            all: self.all,
            lanes: NameList::flatten(self.lane),
            kinds: NameList::flatten(self.kind),
            priorities: self.priority,
            tags: self.tag,
            without_tags: self.without_tag,
            assigned_to: self.assigned,
            author: self.author,
            source: self.source,
            error: self.error,
            mine: self.mine,
            ready: self.ready,
            overdue: self.overdue,
            ..Filter::default()
        })
    }
}
