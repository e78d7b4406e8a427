//! The programs whose exports are understood, one in each file.
//!
//! A tracker is data: how its files are recognised, and a table of its columns. Code is only for
//! what no table can say. To add one, write its file and give it a line in `Origin`.

mod beads;
mod checklist;
mod github;
mod jira;
mod jira_languages;
mod jira_markup;
mod lh_tasks;
mod linear;
mod plain;
mod taskwarrior;
mod todo_txt;
mod todoist;
mod vocabulary;

pub use plain::COLUMNS as PLAIN_COLUMNS;
pub use vocabulary::{YES_OR_NO, own_priority, own_status};

use super::columns::{Column, UsualName};
use super::opening::Opening;
use super::record::{Layout, Visit};
use super::text_input::{Meter, TextInput};
use crate::error::Result;
use crate::keyword::{Keyword, keywords};
use crate::markup::DescriptionFormat;
use crate::time::{Meaning, Written};

keywords!(
    /// In the order in which they are asked whether a file is theirs.
    Origin as "tracker" {
        Jira = "jira",
        Linear = "linear",
        Todoist = "todoist",
        Taskwarrior = "taskwarrior" | "task",
        Beads = "beads" | "bd",
        LhTasks = "lh-tasks" | "lh_tasks" | "lh",
        Github = "github" | "gh",
        Checklist = "markdown" | "checklist" | "md",
        TodoTxt = "todo.txt" | "todotxt" | "todo_txt" | "todo",
        Plain = "plain",
    }
);

impl Origin {
    pub(super) fn tracker(self) -> &'static Tracker {
        match self {
            Self::Jira => &jira::TRACKER,
            Self::Linear => &linear::TRACKER,
            Self::Todoist => &todoist::TRACKER,
            Self::Taskwarrior => &taskwarrior::TRACKER,
            Self::Beads => &beads::TRACKER,
            Self::LhTasks => &lh_tasks::TRACKER,
            Self::Github => &github::TRACKER,
            Self::Checklist => &checklist::TRACKER,
            Self::TodoTxt => &todo_txt::TRACKER,
            Self::Plain => &plain::TRACKER,
        }
    }

    pub(super) fn of(opening: &Opening) -> Self {
        let found = Self::ALL
            .iter()
            .find(|origin| (origin.tracker().recognises)(opening));
        found.copied().unwrap_or(Self::Plain)
    }

    /// Whether its files are lines of text, and neither a sheet nor JSON.
    pub(super) fn is_prose(self) -> bool {
        matches!(self, Self::Checklist | Self::TodoTxt)
    }

    /// Such as `a Jira export`.
    pub fn label(self) -> &'static str {
        self.tracker().label
    }
}

type Reader = fn(&mut TextInput, &Meter, Visit) -> Result<Layout>;

pub struct Tracker {
    pub label: &'static str,
    pub recognises: fn(&Opening) -> bool,
    /// For a file that is not simply a sheet or JSON, with a record for each task.
    pub reader: Option<Reader>,
    pub columns: &'static [Column],
    /// The name in `columns` of a column that a file calls something else.
    pub usual_name: UsualName,
    /// Whether the column of this name has links, and does not say which of the two tasks waits.
    pub has_links_of_unknown_direction: fn(&str) -> bool,
    /// Whether the columns that have claimq's own names are read as in a plain import, too.
    pub has_plain_columns: bool,
    /// Whether what is read into a field stays in the payload as well, under the tracker's name for it.
    pub has_copies_in_payload: bool,
    pub description_format: Option<DescriptionFormat>,
    pub due: Meaning,
    /// Set if people type its dates, so that one that cannot be read is no fault. `Unknown` gives way
    /// to the time at which the record was created.
    pub typed_dates: Option<Written>,
    /// The part of a title by which a record with no id is known.
    pub known_by: fn(&str) -> &str,
    /// How many of a record's comments the program writes at most.
    pub most_comments: Option<usize>,
}

impl Tracker {
    const USUAL: Self = Self {
        label: "",
        recognises: |_| false,
        reader: None,
        columns: &[],
        usual_name: |_| None,
        has_links_of_unknown_direction: |_| false,
        has_plain_columns: false,
        has_copies_in_payload: false,
        description_format: None,
        due: Meaning::Due,
        typed_dates: None,
        known_by: |title| title,
        most_comments: None,
    };
}
