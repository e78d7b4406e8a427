//! The programs whose exports are understood, one in each file.
//!
//! A tracker is data: how its files are recognised, and a table of its columns. Code is only for
//! what no table can say. To add one, write its file and give it a line in `Origin`.

mod backlog;
mod beads;
mod checklist;
mod github;
mod jira;
mod jira_languages;
mod jira_markup;
mod lh_tasks;
mod linear;
mod taskwarrior;
mod todo_txt;
mod todoist;
mod tracker;

pub use backlog::TaskFiles;
pub use tracker::Tracker;

use super::sample::Sample;
use crate::keyword::{Keyword, keywords};

keywords!(
    /// The trackers, in the order in which they are asked whether a file is theirs.
    Origin as "tracker" {
        Backlog = "backlog" | "backlog.md" | "backlog_md",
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

static PLAIN: Tracker = Tracker {
    label: "plain rows",
    has_plain_columns: true,
    ..Tracker::USUAL
};

impl Origin {
    pub(super) fn tracker(self) -> &'static Tracker {
        match self {
            Self::Backlog => &backlog::TRACKER,
            Self::Jira => &jira::TRACKER,
            Self::Linear => &linear::TRACKER,
            Self::Todoist => &todoist::TRACKER,
            Self::Taskwarrior => &taskwarrior::TRACKER,
            Self::Beads => &beads::TRACKER,
            Self::LhTasks => &lh_tasks::TRACKER,
            Self::Github => &github::TRACKER,
            Self::Checklist => &checklist::TRACKER,
            Self::TodoTxt => &todo_txt::TRACKER,
            Self::Plain => &PLAIN,
        }
    }

    pub(super) fn of(sample: &Sample) -> Self {
        let found = Self::ALL
            .iter()
            .find(|origin| (origin.tracker().recognises)(sample));
        found.copied().unwrap_or(Self::Plain)
    }

    /// Whether its files are lines of text, and neither a sheet nor JSON.
    pub(super) fn is_prose(self) -> bool {
        matches!(self, Self::Backlog | Self::Checklist | Self::TodoTxt)
    }

    /// Returns a phrase like `a Jira export`.
    pub fn label(self) -> &'static str {
        self.tracker().label
    }
}
