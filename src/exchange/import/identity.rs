//! The keys of imported tasks, by which a second import knows them and links find them.
//!
//! Queues hold these keys, so no recipe here may ever change.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::model::{Key, Source};

/// The key is a hash, because a title can be longer than a key.
pub fn dedupe_key(lane: &str, title: &str) -> Key {
    Key::trusted(format!("dedupe:{:032x}", hash(&format!("{lane}\n{title}"))))
}

fn hash(text: &str) -> u128 {
    let digest = Sha256::digest(text);
    digest
        .iter()
        .take(16)
        .fold(0, |hash, byte| hash << 8 | u128::from(*byte))
}

/// What links need to know of the records that they name. It outlasts a reading, because a link may
/// name a record further down.
#[derive(Default)]
pub struct LinkTargets {
    /// The numbers that links use in place of ids, with the key of each once its record has been seen.
    pub numbers: HashMap<String, Option<Key>>,
    /// No task is to wait for these records.
    pub pinned: HashSet<Key>,
}

#[derive(Default)]
pub struct Identities {
    /// What a tracker's tasks name as their source. It stands before each id in a key.
    pub source: Option<Source>,
    seen: HashSet<u64>,
    repeats: HashMap<u64, u64>,
    /// The indent and the key of each row that the next could be under.
    outline: Vec<(u32, Key)>,
}

impl Identities {
    pub fn key(&self, id: &str) -> Result<Key> {
        match &self.source {
            Some(source) => format!("{source}:{}", id.trim()).parse(),
            None => id.trim().parse(),
        }
    }

    /// Makes an id for a record that has none, from what it says. Records that say the same are counted.
    pub fn invent(&mut self, parts: &[&str]) -> String {
        let hash = (hash(&parts.join("\n")) >> 64) as u64;
        if self.seen.insert(hash) {
            return format!("{hash:016x}");
        }
        let count = self.repeats.entry(hash).or_insert(1);
        *count += 1;
        format!("{hash:016x}-{count}")
    }

    /// Returns the key of the nearest row above with a smaller indent.
    pub fn parent_at(&mut self, indent: u32) -> Option<Key> {
        let outer = self.outline.partition_point(|(other, _)| *other < indent);
        self.outline.truncate(outer);
        self.outline.last().map(|(_, key)| key.clone())
    }

    pub fn enter(&mut self, indent: u32, key: Key) {
        self.outline.push((indent, key));
    }
}
