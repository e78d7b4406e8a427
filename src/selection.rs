//! How a caller names tasks, lanes and types, on the command line and in a tool.
//!
//! Reading the text needs no queue. A key or a schedule's name becomes an id only later, through `Queue::find`.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::error::{Error, Result, quoted};
use crate::model::{Key, Name, TaskId};

const KEY_PREFIX: &str = "key:";
const SCHEDULE_PREFIX: &str = "schedule:";
/// What follows one of these is a name, which may have spaces and commas.
pub const PREFIXES: [&str; 2] = [KEY_PREFIX, SCHEDULE_PREFIX];
/// A range is expanded in memory, so a slip of the finger must not name billions.
const MOST_IDS: u64 = 1_000_000;
/// A list is limited because a claim looks into each lane and type that it names.
const MOST_NAMES: usize = 1000;

/// One task: `12`, `#12`, `key:KEY`, or `schedule:NAME` for that schedule's latest.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskRef {
    Id(TaskId),
    Key(Key),
    Schedule(Name),
}

impl FromStr for TaskRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(key) = text.trim_start().strip_prefix(KEY_PREFIX) {
            return key.parse().map(Self::Key);
        }
        if let Some(name) = text.trim_start().strip_prefix(SCHEDULE_PREFIX) {
            return name.parse().map(Self::Schedule);
        }
        let explain =
            |error: Error| error.hint("name one task, like 12, '#12', key:KEY or schedule:NAME");
        text.parse().map(Self::Id).map_err(explain)
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Item {
    One(TaskRef),
    Range(TaskId, TaskId),
}

impl FromStr for Item {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_name = PREFIXES
            .iter()
            .any(|prefix| text.trim_start().starts_with(prefix));
        let error = match text.parse::<TaskRef>() {
            Ok(task) => return Ok(Self::One(task)),
            Err(error) if is_name => return Err(error),
            Err(error) => error,
        };
        let ends = text
            .split_once('-')
            .map(|(first, last)| (first.parse(), last.parse()));
        match ends {
            Some((Ok(first), Ok(last))) if first <= last => Ok(Self::Range(first, last)),
            Some((Ok(first), Ok(last))) => {
                let fault = format!("the range {} runs backwards", quoted(text));
                Err(Error::invalid(fault).hint(format!("write it as {last}-{first}")))
            }
            _ => Err(error.hint("name tasks like 12, 5-7, 6,7 or key:KEY")),
        }
    }
}

/// Tasks and ranges of ids, with commas between them: `5-7,9,key:KEY`.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskList {
    items: Vec<Item>,
    /// A name may have commas. If all of the text names a task, it is the one meant.
    as_one: Option<TaskRef>,
}

impl FromStr for TaskList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let as_one = text.contains(',').then(|| text.parse().ok()).flatten();
        let items = text
            .trim_end_matches(',')
            .split([',', '\n'])
            .map(str::parse)
            .collect();
        match (items, as_one) {
            (Ok(items), as_one) => Ok(Self { items, as_one }),
            (Err(_), Some(task)) => Ok(Self {
                items: vec![Item::One(task)],
                as_one: None,
            }),
            (Err(error), None) => Err(error),
        }
    }
}

impl TaskList {
    /// Whether the list is written as several tasks, however many it turns out to name.
    pub fn is_several(&self) -> bool {
        !matches!(self.items[..], [Item::One(_)])
    }

    /// Every key and schedule that the list may stand for.
    pub fn names(&self) -> impl Iterator<Item = &TaskRef> {
        let items = self.items.iter().filter_map(|item| match item {
            Item::One(TaskRef::Id(_)) | Item::Range(..) => None,
            Item::One(name) => Some(name),
        });
        self.as_one.iter().chain(items)
    }

    /// Appends the list's ids. `find` is called only for its `names`, so plain ids need no queue.
    pub fn append_to(
        &self,
        ids: &mut Vec<TaskId>,
        find: impl Fn(&TaskRef) -> Result<TaskId>,
    ) -> Result<()> {
        if let Some(Ok(id)) = self.as_one.as_ref().map(&find) {
            ids.push(id);
            return Ok(());
        }
        for item in &self.items {
            match item {
                Item::One(TaskRef::Id(id)) => ids.push(*id),
                Item::One(name) => ids.push(find(name)?),
                Item::Range(first, last) => {
                    if ids.len() as u64 + last.0.abs_diff(first.0) >= MOST_IDS {
                        let fault =
                            format!("the range {first}-{last} makes more than {MOST_IDS} ids");
                        return Err(Error::invalid(fault).hint("name fewer at a time"));
                    }
                    ids.extend((first.0..=last.0).map(TaskId));
                }
            }
        }
        Ok(())
    }
}

/// Ids as ranges that a `TaskList` reads. No range has more ids than one command takes.
#[derive(Debug, Default)]
pub struct IdRanges(Vec<(TaskId, TaskId)>);

impl IdRanges {
    pub fn push(&mut self, id: TaskId) {
        match self.0.last_mut() {
            Some((first, last))
                if last.0.checked_add(1) == Some(id.0) && id.0.abs_diff(first.0) < MOST_IDS =>
            {
                *last = id
            }
            _ => self.0.push((id, id)),
        }
    }

    pub fn first(&self) -> Option<TaskId> {
        self.0.first().map(|(first, _)| *first)
    }

    pub fn count(&self) -> u64 {
        let size = |(first, last): &(TaskId, TaskId)| last.0.abs_diff(first.0) + 1;
        self.0.iter().map(size).sum()
    }

    pub fn fit_one_command(&self) -> bool {
        self.count() <= MOST_IDS
    }

    /// Returns each range, like `5-7` or `9`.
    pub fn written(&self) -> Vec<String> {
        let write = |(first, last): &(TaskId, TaskId)| {
            if first == last {
                first.to_string()
            } else {
                format!("{first}-{last}")
            }
        };
        self.0.iter().map(write).collect()
    }
}

/// Lanes or types to select by, with commas between them. A name may have a comma itself, so all
/// of the text is selected too, if it could be a name.
#[derive(Clone, Debug, PartialEq)]
pub struct NameList(Vec<Name>);

impl FromStr for NameList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if !text.contains(',') {
            return Ok(Self(vec![text.parse()?]));
        }
        if text.split(',').nth(MOST_NAMES).is_some() {
            let fault = format!("the list has more than {MOST_NAMES} names");
            return Err(Error::invalid(fault).hint("shorten it"));
        }
        let mut names = Vec::new();
        for piece in text.split(',').filter(|piece| !piece.trim().is_empty()) {
            names.push(piece.parse()?);
        }
        match text.parse() {
            Ok(whole) => names.push(whole),
            // No name at all would select everything.
            Err(error) if names.is_empty() => return Err(error),
            Err(_) => {}
        }
        Ok(Self(names))
    }
}

/// Returns the names as a person gave them. A `NameList` reads `a,b` as `a`, `b` and `a,b`, and this
/// leaves out the last.
pub fn as_listed(names: &[Name]) -> Vec<&Name> {
    let is_named = |part: &str| part.is_empty() || names.iter().any(|name| **name == *part);
    let is_list = |name: &Name| name.contains(',') && name.split(',').map(str::trim).all(is_named);
    names.iter().filter(|name| !is_list(name)).collect()
}

impl NameList {
    /// Joins the lists, with each name once and in the order given.
    pub fn flatten(lists: impl IntoIterator<Item = Self>) -> Vec<Name> {
        let mut names: Vec<Name> = lists.into_iter().flat_map(|list| list.0).collect();
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    /// Reads a list in a queue whose keys are `a`, `a,2` and `b,c`, and whose schedule is `nightly`.
    fn ids(text: &str) -> Result<Vec<i64>> {
        let find = |task: &TaskRef| match task {
            TaskRef::Key(key) if &**key == "a" => Ok(TaskId(101)),
            TaskRef::Key(key) if &**key == "a,2" => Ok(TaskId(102)),
            TaskRef::Key(key) if &**key == "b,c" => Ok(TaskId(103)),
            TaskRef::Schedule(name) if &**name == "nightly" => Ok(TaskId(104)),
            _ => Err(Error::not_found("no such name")),
        };
        let mut ids = Vec::new();
        text.parse::<TaskList>()?.append_to(&mut ids, find)?;
        Ok(ids.iter().map(|id| id.0).collect())
    }

    #[test]
    fn a_list_has_ids_ranges_and_keys() {
        assert_eq!(ids("5-7,#9, key:a,"), Ok(vec![5, 6, 7, 9, 101]));
        assert_eq!(ids("schedule:Nightly,2"), Ok(vec![104, 2]));
        assert_eq!(ids("1\n2,3"), Ok(vec![1, 2, 3]));
        assert_eq!(ids("#3-#3"), Ok(vec![3]));
        assert_eq!(ids("1-1000000").unwrap().len(), 1_000_000);
    }

    #[test]
    fn a_key_with_a_comma_comes_before_the_list_that_it_looks_like() {
        assert_eq!(ids("key:a,2"), Ok(vec![102]));
        assert_eq!(ids("key:a,3"), Ok(vec![101, 3]));
        assert_eq!(ids("key:b,c"), Ok(vec![103]));
    }

    #[test]
    fn a_malformed_or_endless_list_is_invalid() {
        let malformed = ["", ",", "1,,2", "7-5", "5-", "-5", "1-2-3", "key:", "a"];
        let endless = ["0-9223372036854775807", "1-1000001", "1-600000,1-600000"];
        for text in malformed.iter().chain(&endless) {
            assert_eq!(ids(text).unwrap_err().code, Code::Invalid, "{text}");
        }
    }

    fn ranges_of(ids: impl IntoIterator<Item = i64>) -> IdRanges {
        let mut ranges = IdRanges::default();
        ids.into_iter().for_each(|id| ranges.push(TaskId(id)));
        ranges
    }

    #[test]
    fn ranges_name_no_id_of_a_gap() {
        let given = [5, 6, 7, 9, 11, 12];
        let ranges = ranges_of(given);
        assert_eq!(ranges.written(), ["5-7", "9", "11-12"]);
        assert_eq!(ids(&ranges.written().join(",")), Ok(given.to_vec()));
        assert_eq!((ranges.count(), ranges.first()), (6, Some(TaskId(5))));
    }

    #[test]
    fn no_range_is_longer_than_a_command_takes() {
        assert!(ranges_of(3..=1_000_002).fit_one_command());
        let ranges = ranges_of(3..=1_000_004);
        assert_eq!(ranges.written(), ["3-1000002", "1000003-1000004"]);
        assert!(!ranges.fit_one_command());
        assert!(ranges.written().iter().all(|range| ids(range).is_ok()));
    }

    #[test]
    fn a_list_of_names_is_never_empty() {
        let names = |text: &str| text.parse().map(|list| NameList::flatten([list]));
        assert_eq!(
            names("A, b,a").unwrap(),
            ["a", "b", "a, b,a"].map(Name::trusted)
        );
        assert_eq!(names(",").unwrap(), [Name::trusted(",")]);
        assert!(names(&",".repeat(65)).is_err() && names("").is_err());
    }
}
