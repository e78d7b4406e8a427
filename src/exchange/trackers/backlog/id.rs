//! The one spelling of an id that Backlog.md writes in many ways. Keys hold it, so it may never change.

use std::fmt;

use itertools::Itertools;

/// The prefix of a project that has not chosen one.
pub const USUAL_PREFIX: &str = "task";
pub const DRAFT_PREFIX: &str = "draft";
/// Documents, decisions and milestones have front matter and ids too.
const OTHER_PREFIXES: [&str; 3] = ["doc", "decision", "m"];

/// An id like `TASK-004.01`, `task-4.1` or `4.1`. Ids sort by their numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    numbers: Vec<u64>,
    pub prefix: String,
}

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (prefix, numbers) = text.rsplit_once('-').unwrap_or(("", text));
        let numbers = numbers.split('.').map(|number| number.parse().ok());
        Some(Self {
            numbers: numbers.collect::<Option<_>>()?,
            prefix: prefix.to_lowercase(),
        })
    }

    /// Reads the start of a name like `task-4.1 - Pay the bill.md`.
    pub fn of_file_name(name: &str) -> Option<Self> {
        let (stem, _) = name.rsplit_once('.')?;
        Self::parse(stem.split(' ').next()?)
    }

    pub fn is_of_a_task(&self) -> bool {
        self.prefix.starts_with(char::is_alphabetic) && !OTHER_PREFIXES.contains(&&*self.prefix)
    }

    /// A project that has changed its prefix still has links that are written with the usual one.
    pub fn under(mut self, prefix: &str) -> Self {
        if self.prefix.is_empty() || self.prefix == USUAL_PREFIX {
            self.prefix = prefix.to_owned();
        }
        self
    }

    pub fn parent(mut self) -> Option<Self> {
        self.numbers.pop();
        (!self.numbers.is_empty()).then_some(self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.prefix, self.numbers.iter().format("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_padding_and_a_former_prefix_do_not_count() {
        let spelled = |text| Id::parse(text).map(|id| id.under("shop").to_string());
        for text in ["SHOP-004.01", " shop-4.1", "4.1", "Task-4.01"] {
            assert_eq!(spelled(text).as_deref(), Some("shop-4.1"), "{text}");
        }
        assert_eq!(spelled("shop-4.10").as_deref(), Some("shop-4.10"));
        assert_eq!(spelled("DRAFT-4").as_deref(), Some("draft-4"));
        assert_eq!(
            ["", "shop-", "shop-4.", "shop-x"].map(spelled),
            [const { None }; 4]
        );
    }

    #[test]
    fn files_sort_by_number_with_sub_tasks_after_their_parent() {
        let names = [
            "task-2.md",
            "task-2.9 - a.md",
            "task-2.10 - b.md",
            "task-10 - v1.2.md",
        ];
        assert!(
            names
                .map(|name| Id::of_file_name(name).unwrap())
                .is_sorted()
        );
    }
}
