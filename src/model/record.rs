//! A whole queue as a stream of records, for export and restore.

use serde::{Deserialize, Serialize};

use super::{
    Attempt, Edge, Entry, Lane, Letter, Member, Name, Notice, NoticeRule, OutputChunk, Schedule,
    Settings, Site, Task, TaskId, Texts, Workflow,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Settings {
        #[serde(flatten)]
        settings: Settings,
        counters: Counters,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        url: Option<Site>,
    },
    Account(Member),
    Lane(Lane),
    Task {
        row: Box<Task>,
        texts: Texts,
    },
    Edge(Edge),
    Entry(Entry),
    Notice(Notice),
    Schedule(Box<Schedule>),
    #[serde(rename = "plan")]
    Workflow {
        schedule: Name,
        plan: Workflow,
    },
    /// An earlier attempt. The latest one is in its task's row.
    Attempt {
        task: TaskId,
        row: Attempt,
    },
    Output {
        task: TaskId,
        attempt: u32,
        chunk: OutputChunk,
    },
    NoticeRule(Box<NoticeRule>),
    Letter(Letter),
}

/// The highest ids ever given out. A purge may have deleted their rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counters {
    pub tasks: i64,
    pub log: i64,
    pub notices: i64,
}
