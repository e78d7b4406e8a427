//! A project's settings: its name, the prefix of its ids, and what its own statuses mean.

use super::id::{Id, USUAL_PREFIX};
use crate::error::{Result, shortened};
use crate::exchange::columns::look_up;
use crate::exchange::syntax::yaml::{named_values, text_of};
use crate::exchange::vocabulary::STATUSES;
use crate::keyword::normalise;
use crate::model::Status;

const SETTINGS: [&str; 6] = [
    "project_name",
    "projectName",
    "task_prefix",
    "statuses",
    "backlog_directory",
    "backlogDirectory",
];

#[derive(Debug, Default)]
pub struct Project {
    pub name: Option<String>,
    pub prefix: Option<String>,
    /// The folder of the tasks, if the settings are outside it.
    pub folder: Option<String>,
    /// The columns of the board, from left to right.
    statuses: Vec<String>,
}

impl Project {
    /// Only the settings that matter here are parsed, since Backlog.md writes others, such as a
    /// shell command, without the escapes that YAML needs.
    pub fn of_config(text: &str) -> Result<Self> {
        let (mut wanted, mut is_wanted) = (String::new(), false);
        for line in text.lines() {
            if line.starts_with(char::is_alphabetic) {
                is_wanted = SETTINGS.contains(&line.split(':').next().unwrap_or_default().trim());
            }
            wanted.extend([if is_wanted { line } else { "" }, "\n"]);
        }
        let settings = named_values(&wanted)?;
        let setting = |name| text_of(settings.get(name)?).filter(|text| !text.trim().is_empty());
        let statuses = settings.get("statuses").and_then(|list| list.as_array());
        Ok(Self {
            name: setting("project_name").or(setting("projectName")),
            prefix: setting("task_prefix").map(|prefix| prefix.to_lowercase()),
            folder: setting("backlog_directory").or(setting("backlogDirectory")),
            statuses: statuses.into_iter().flatten().filter_map(text_of).collect(),
        })
    }

    pub fn prefix(&self) -> &str {
        self.prefix.as_deref().unwrap_or(USUAL_PREFIX)
    }

    /// Returns an id like `shop/task-4.1`. It has the project's name since most projects have a `task-1`.
    pub fn full_id(&self, written: &str, prefix: &str) -> String {
        let id = Id::parse(written).map(|id| id.under(prefix).to_string());
        let id = id.unwrap_or_else(|| written.trim().to_lowercase());
        match &self.name {
            Some(name) => format!("{}/{id}", shortened(&normalise(name), 60).replace('_', "-")),
            None => id,
        }
    }

    /// Places a status by its word, or else by its column. Backlog.md takes the last column as done,
    /// but one that follows `Done` could mean anything.
    pub fn meaning_of(&self, status: &str) -> Option<Status> {
        let by_word = |status: &str| look_up(STATUSES, status)?.parse::<Status>().ok();
        let is_it = |column: &String| normalise(column) == normalise(status);
        let is_done = |column: &String| by_word(column) == Some(Status::Resolved);
        by_word(status).or_else(|| match &self.statuses[..] {
            [first, ..] if is_it(first) => Some(Status::New),
            [others @ .., last] if is_it(last) && !others.iter().any(is_done) => {
                Some(Status::Resolved)
            }
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_is_not_yaml_is_passed_over() {
        let config =
            "project_name: \"My Shop\"\nonStatusChange: 'echo 'a': b'\ntask_prefix: SHOP\n";
        let project = Project::of_config(config).unwrap();
        assert_eq!(project.full_id("007", project.prefix()), "my-shop/shop-7");
    }

    #[test]
    fn a_status_is_placed_by_its_word_before_its_column() {
        let meanings = |columns: &str| {
            let project = Project::of_config(&format!("statuses: [{columns}]")).unwrap();
            Vec::from_iter(columns.split(", ").map(|name| project.meaning_of(name)))
        };
        let [new, resolved] = [Status::New, Status::Resolved].map(Some);
        assert_eq!(meanings("Offen, Prüfung, Fertig"), [new, None, resolved]);
        assert_eq!(meanings("Done, With the vendor"), [resolved, None]);
        assert_eq!(
            meanings("Icebox, Blocked"),
            [Status::Deferred, Status::Pending].map(Some)
        );
    }
}
