//! A project's settings: its name, the prefix of its ids, and what its own statuses mean.

use super::id::{Id, USUAL_PREFIX};
use crate::error::{Result, shortened};
use crate::exchange::columns::look_up;
use crate::exchange::syntax::yaml::{named_values, text_of};
use crate::exchange::vocabulary::STATUSES;
use crate::keyword::normalise;
use crate::model::Status;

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
    /// Backlog.md writes a name or a command without the escapes that YAML needs, and reads it back
    /// without any of its quotes. So only the list of statuses is parsed as YAML.
    pub fn of_config(text: &str) -> Result<Self> {
        let setting = |names: &[&str]| {
            let mut lines = text.lines().filter_map(|line| line.split_once(':'));
            let (_, value) = lines.find(|(name, _)| names.contains(name))?;
            Some(value.replace(['"', '\''], "").trim().to_owned()).filter(|value| !value.is_empty())
        };
        let (mut list, mut is_in_list) = (String::new(), false);
        for line in text.lines() {
            if line.starts_with(char::is_alphabetic) {
                is_in_list = line.starts_with("statuses:");
            }
            list.extend([if is_in_list { line } else { "" }, "\n"]);
        }
        let list = named_values(&list)?;
        let statuses = list.get("statuses").and_then(|list| list.as_array());
        Ok(Self {
            name: setting(&["project_name", "projectName"]),
            prefix: setting(&["task_prefix"]).map(|prefix| prefix.to_lowercase()),
            folder: setting(&["backlog_directory", "backlogDirectory"]),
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
    fn settings_need_not_be_valid_yaml() {
        let config =
            "project_name: \"My \"Shop\"\"\nonStatusChange: 'echo 'a': b'\ntask_prefix: SHOP\n";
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
