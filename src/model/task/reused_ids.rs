//! The keys of records whose tracker gives an id out again once its task is gone.
//!
//! The first record to come with an id gets its plain key. One that was created at another time is
//! another task, and has that time at the end of its key. Queues hold these keys, so the recipe may
//! never change.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::model::Key;
use crate::time::Timestamp;

/// What one import has seen of such records.
#[derive(Default)]
pub struct ReusedIds {
    /// For each plain key, the rows that came with it, by their keys and times of creation. The
    /// first has the id now.
    holders: HashMap<Key, Vec<(Key, Option<Timestamp>)>>,
    taken: HashSet<Key>,
    /// How many rows have come with each dated key.
    repeats: HashMap<Key, u64>,
}

/// Returns a key like `backlog:shop/task-5@2027-01-02T04:29`. A tracker may drop the seconds when it
/// saves a record again.
pub fn dated_key(plain: &Key, created: Option<Timestamp>) -> Result<Key> {
    let time = created.map_or("undated".to_owned(), |time| time.to_string());
    let minute = time.rsplit_once(':').map_or(&*time, |(minute, _)| minute);
    format!("{plain}@{minute}").parse()
}

impl ReusedIds {
    /// Returns the key of a row. `stored` has the time of creation of the queue's tasks that have
    /// the row's plain key or its dated one.
    pub fn key_for(
        &mut self,
        plain: &Key,
        created: Option<Timestamp>,
        stored: &HashMap<Key, Timestamp>,
    ) -> Result<Key> {
        let dated = dated_key(plain, created)?;
        let is_anothers = match stored.get(plain) {
            Some(&other) if created.is_some() => dated_key(plain, Some(other))? != dated,
            _ => false,
        };
        let count = self.repeats.entry(dated.clone()).or_default();
        *count += 1;
        let key = if *count > 1 {
            format!("{dated}-{count}").parse()?
        } else if is_anothers || stored.contains_key(&dated) || !self.taken.insert(plain.clone()) {
            dated
        } else {
            plain.clone()
        };
        self.holders
            .entry(plain.clone())
            .or_default()
            .push((key.clone(), created));
        Ok(key)
    }

    pub fn is_shared(&self, plain: &Key) -> bool {
        self.holders.get(plain).is_some_and(|rows| rows.len() > 1)
    }

    /// Returns the key of the row that a link to `plain` means. A task that is over means the one that
    /// had the id when that task was created, at `over_and_created`.
    pub fn holder_of(&self, plain: &Key, over_and_created: Option<Timestamp>) -> Option<&Key> {
        let rows = self.holders.get(plain)?;
        let earlier = rows
            .iter()
            .filter(|(_, at)| at.is_some() && *at <= over_and_created);
        let (key, _) = earlier.max_by_key(|(_, at)| at).or(rows.first())?;
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the keys of rows that all have the id `a`, and were created at these seconds.
    fn keys(rows: &[Option<i64>], stored: &[(&str, i64)]) -> Vec<String> {
        let time = |seconds: i64| Timestamp::from_millis(seconds * 1000);
        let stored = stored
            .iter()
            .map(|(key, at)| (Key::trusted(*key), time(*at)));
        let (stored, plain) = (HashMap::from_iter(stored), Key::trusted("a"));
        let mut ids = ReusedIds::default();
        let key = |at: &Option<i64>| ids.key_for(&plain, at.map(time), &stored).unwrap();
        let keys = Vec::from_iter(rows.iter().map(key));
        assert_eq!(ids.holder_of(&plain, None), keys.first());
        keys.iter().map(Key::to_string).collect()
    }

    const LATER: &str = "a@1970-01-01T00:01";

    #[test]
    fn rows_with_one_id_get_a_key_each() {
        assert_eq!(
            keys(&[Some(0), Some(60), Some(60), None], &[]),
            ["a", LATER, "a@1970-01-01T00:01-2", "a@undated"]
        );
    }

    #[test]
    fn a_row_keeps_its_key_whichever_has_the_id_now() {
        assert_eq!(keys(&[Some(60), Some(0)], &[("a", 0)]), [LATER, "a"]);
        assert_eq!(keys(&[Some(60)], &[(LATER, 60)]), [LATER]);
        assert_eq!(keys(&[Some(0)], &[("a", 59)]), ["a"]);
        assert_eq!(keys(&[None], &[("a", 500)]), ["a"]);
    }
}
