//! Handing out the values of `--slot-env`.
//!
//! A value is locked before the turn that may claim a task for it, so no claim waits for a value. One
//! that the turn does not use is let go, since another worker may need it.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use super::state::{Dispatcher, ReadyTasks};
use crate::error::Result;
use crate::secrets::slot_locks;
use crate::worker::attempt::launcher::LockedValue;
use crate::worker::process::process_with_variable;
use crate::worker::reporting::Notification;

/// Nothing tells of a lock that has come free, so it is tried again this often.
const BETWEEN_TRIES: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Values {
    /// These are locked for the next turn's claims.
    pub in_hand: VecDeque<LockedValue>,
    /// The latest lock of each slot. A `--pipe` handler keeps it from one task to the next.
    locks: BTreeMap<usize, Weak<File>>,
    /// The process that was last found to have each slot's value without its lock.
    lingering: BTreeMap<usize, Option<Pid>>,
    /// A slot is free, but other processes hold the value of each that is.
    pub are_lacking: bool,
    has_warned: bool,
}

impl Dispatcher<'_, '_> {
    /// Locks a value for each task that the next turn has room for, as far as values are free.
    pub(super) fn lock_values(&mut self) -> Result<()> {
        let setup = &self.config.setup;
        let Some(slot_env) = setup.slot_env.as_ref().filter(|_| self.needs_turn()) else {
            return Ok(());
        };
        let ended = self.attempts.values().filter(|open| open.exit.is_some());
        let room = self.room(ended.count(), 0);
        for slot in 0..self.most_running() {
            let Values {
                in_hand,
                locks,
                lingering,
                ..
            } = &mut self.values;
            if in_hand.len() >= room {
                break;
            }
            if !self.slots.is_free(slot) || in_hand.iter().any(|value| value.slot == slot) {
                continue;
            }
            let lock = match locks.get(&slot).and_then(Weak::upgrade) {
                None => {
                    let path = slot_locks::path(&setup.lock_folder, &slot_env.share(slot));
                    lock_if_unused(&path, lingering.entry(slot).or_default())?.map(Arc::new)
                }
                kept => kept,
            };
            if let Some(lock) = lock {
                locks.insert(slot, Arc::downgrade(&lock));
                in_hand.push_back(LockedValue { slot, lock });
            }
        }
        self.values.are_lacking = room > 0 && self.values.in_hand.is_empty();
        if self.values.are_lacking {
            self.ready = ReadyTasks::Starved(Some(Instant::now() + BETWEEN_TRIES));
        }
        Ok(())
    }

    /// Whether a task may be ready, for which the worker has no value. The first time, it says so.
    pub(super) fn waits_for_value(&mut self) -> Result<bool> {
        let waits = self.values.are_lacking && self.watch.may_claim(&self.config.wanted)?;
        if waits && !std::mem::replace(&mut self.values.has_warned, true) {
            let holder = match self.values.lingering.values().flatten().next() {
                Some(id) => format!("the process {id} still holds a value"),
                None => format!(
                    "`fuser -v {}/*` names the processes that hold them",
                    self.config.setup.lock_folder
                ),
            };
            let warning = format!("waiting for a value of --slot-env; {holder}");
            self.outbox.send(Notification::Warning(warning));
        }
        Ok(waits)
    }
}

fn lock_if_unused(path: &Path, lingering: &mut Option<Pid>) -> Result<Option<File>> {
    let Some(lock) = slot_locks::try_lock(path)? else {
        return Ok(None);
    };
    let variable = format!("{}={}", slot_locks::VARIABLE, path.display());
    *lingering = process_with_variable(variable.as_bytes(), *lingering);
    Ok(lingering.is_none().then_some(lock))
}
