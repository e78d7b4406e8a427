//! The checker: it replays the log into attempts, and holds them against what the callers were told.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Figures;
use super::testimony::{REFUSED, Testimony, signature};
use crate::support::Queue;

#[derive(Debug, Default)]
struct Attempt {
    renewed: bool,
    /// The event that ended it.
    outcome: Option<String>,
}

pub struct History {
    tasks: BTreeMap<i64, Value>,
    /// A claim ahead that was given back is left out, so a task's nth claim is its try n. If its command
    /// did run, that try is handed out twice.
    attempts: BTreeMap<i64, Vec<Attempt>>,
    given_back: usize,
    faults_in_log: Vec<String>,
}

impl History {
    pub fn read(queue: &Queue) -> Self {
        let mut history = Self {
            tasks: super::tasks_by_id(queue),
            attempts: BTreeMap::new(),
            given_back: 0,
            faults_in_log: Vec::new(),
        };
        for entry in queue.log("--since 0") {
            if let Err(fault) = history.replay(&entry) {
                history
                    .faults_in_log
                    .push(format!("task {}: {fault}", entry["task"]));
            }
        }
        history
    }

    fn replay(&mut self, entry: &Value) -> Result<(), String> {
        let (id, event) = (
            entry["task"].as_i64().unwrap(),
            entry["event"].as_str().unwrap(),
        );
        let task = self
            .tasks
            .get(&id)
            .ok_or("it is in the log, and not in the queue")?;
        if event == "created" {
            return self
                .attempts
                .insert(id, Vec::new())
                .map_or(Ok(()), |_| Err("it was created twice".into()));
        }
        let attempts = self
            .attempts
            .get_mut(&id)
            .ok_or("its log does not start with its creation")?;
        let number = attempts.len();
        let current = attempts
            .last_mut()
            .filter(|attempt| attempt.outcome.is_none());
        match (event, current) {
            ("claimed", None) => attempts.push(Attempt::default()),
            ("claimed", Some(_)) => {
                return Err(format!("it was claimed while attempt {number} held it"));
            }
            (_, None) => {
                return Err(format!(
                    "{event} came after the outcome of attempt {number}"
                ));
            }
            ("released", Some(_)) if entry["note"] == "claimed ahead, and not started" => {
                attempts.pop();
                self.given_back += 1;
                return Ok(());
            }
            ("heartbeat", Some(attempt)) => attempt.renewed = true,
            ("completed" | "failed" | "lease_expired", Some(attempt)) => {
                attempt.outcome = Some(event.into())
            }
            _ => return Err(format!("nobody asked for {event}")),
        }
        // `work` signs the result, and leaves no note.
        match signature(if entry["note"].is_null() {
            &task["result"]
        } else {
            &entry["note"]
        }) {
            _ if matches!(event, "claimed" | "lease_expired") => Ok(()),
            Some(signer) if signer == number => Ok(()),
            Some(signer) => Err(format!(
                "{event} in attempt {number} came from the token of attempt {signer}"
            )),
            None => Err(format!("{event} in attempt {number} is unsigned: {entry}")),
        }
    }

    pub fn faults(&self, testimony: &[Testimony]) -> Vec<String> {
        let mut tokens = BTreeMap::new();
        let doubled = testimony.iter().filter_map(|statement| {
            let Testimony::Claimed { id, attempt, token } = statement else {
                return None;
            };
            tokens
                .insert((id, attempt), token)
                .map(|_| format!("task {id}: attempt {attempt} was handed out twice"))
        });
        let unfinished = self
            .tasks
            .iter()
            .filter(|(id, task)| !self.has_ended_well(**id, task));
        let unfounded = testimony
            .iter()
            .filter(|statement| !self.bears_out(statement));
        (self.faults_in_log.iter().cloned())
            .chain(doubled)
            .chain(unfinished.map(|(id, task)| {
                format!(
                    "task {id}: {} after {:?}",
                    task["status"],
                    self.attempts.get(id)
                )
            }))
            .chain(
                unfounded.map(|statement| format!("the history does not bear out {statement:?}")),
            )
            .collect()
    }

    /// It was completed once, by its last attempt, or else it used every retry.
    fn has_ended_well(&self, id: i64, task: &Value) -> bool {
        let Some(attempts @ [earlier @ .., last]) = self.attempts.get(&id).map(Vec::as_slice)
        else {
            return false;
        };
        let has_failed = |attempt: &Attempt| {
            matches!(attempt.outcome.as_deref(), Some("failed" | "lease_expired"))
        };
        task["retry_count"] == earlier.len()
            && match task["status"].as_str() {
                Some("resolved") => {
                    earlier.iter().all(has_failed) && last.outcome.as_deref() == Some("completed")
                }
                Some("failed") => {
                    attempts.iter().all(has_failed) && task["retry_count"] == task["max_retries"]
                }
                _ => false,
            }
    }

    fn bears_out(&self, statement: &Testimony) -> bool {
        let attempt = |id, number: &usize| self.attempts.get(id)?.get(number - 1);
        match statement {
            Testimony::Added { id, title } => self
                .tasks
                .get(id)
                .is_some_and(|task| task["title"] == *title),
            Testimony::Imported {
                source,
                rows,
                acknowledged,
            } => {
                let stored = self
                    .tasks
                    .values()
                    .filter(|task| task["source"] == *source)
                    .count();
                stored == *rows || (stored == 0 && !acknowledged)
            }
            Testimony::Claimed {
                id,
                attempt: number,
                ..
            } => attempt(id, number).is_some(),
            Testimony::Acted {
                id,
                attempt: number,
                command,
                exit,
            } => attempt(id, number).is_some_and(|attempt| {
                match (command.as_str(), *exit, attempt.outcome.as_deref()) {
                    ("renew", 0, _) => attempt.renewed,
                    ("done", 0, Some("completed")) | ("fail", 0, Some("failed")) => true,
                    (_, REFUSED, Some("lease_expired")) => true,
                    _ => false,
                }
            }),
            Testimony::Expired { id } => self.attempts.get(id).is_some_and(|attempts| {
                let mut outcomes = attempts.iter().map(|attempt| attempt.outcome.as_deref());
                outcomes.any(|outcome| outcome == Some("lease_expired"))
            }),
        }
    }

    pub fn figures(&self) -> Figures {
        let statuses = self
            .tasks
            .values()
            .map(|task| format!("tasks {}", task["status"].as_str().unwrap()));
        let outcomes = self
            .attempts
            .values()
            .flatten()
            .filter_map(|attempt| attempt.outcome.as_ref());
        let mut figures = Figures::from([("claims ahead given back".into(), self.given_back)]);
        for name in
            statuses.chain(outcomes.map(|event| format!("attempts that ended with {event}")))
        {
            *figures.entry(name).or_default() += 1;
        }
        figures
    }
}
