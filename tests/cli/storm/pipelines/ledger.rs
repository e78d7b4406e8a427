//! The checker. Each fault begins with the name of the promise that it breaks.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;
use serde_json::Value;

use super::{Acknowledged, BATCH, JOBS, RATE};
use crate::storm::tasks_by_id;
use crate::support::Queue;

pub struct Ledger {
    tasks: BTreeMap<i64, Value>,
    log: Vec<Value>,
}

fn id_of(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

impl Ledger {
    pub fn read(queue: &Queue) -> Self {
        Self {
            tasks: tasks_by_id(queue),
            log: queue.log("--since 0"),
        }
    }

    pub fn faults(&self, queue: &Queue, acknowledged: &[Acknowledged]) -> Vec<String> {
        [
            self.lost(acknowledged),
            self.out_of_turn(),
            self.past_the_rate(),
            self.in_part(),
            self.wrong_results(),
            self.wrong_output(queue),
            self.wrong_runs(queue),
        ]
        .concat()
    }

    fn in_lane(&self, lane: &str) -> impl Iterator<Item = (&i64, &Value)> {
        self.tasks
            .iter()
            .filter(move |(_, task)| task["lane"] == lane)
    }

    fn lost(&self, acknowledged: &[Acknowledged]) -> Vec<String> {
        let (mut faults, mut resolved) = (Vec::new(), BTreeSet::new());
        let sources = BTreeSet::from_iter(
            self.tasks
                .values()
                .filter_map(|task| task["source"].as_str()),
        );
        for said in acknowledged {
            let missing = said
                .batches
                .iter()
                .filter(|source| !sources.contains(source.as_str()));
            faults
                .extend(missing.map(|source| format!("durability: the batch {source} is missing")));
            let again = said.resolved.iter().filter(|id| !resolved.insert(**id));
            faults.extend(again.map(|id| format!("durability: task {id} was resolved twice")));
        }
        let left = self
            .tasks
            .iter()
            .filter(|(_, task)| task["status"] != "resolved");
        faults.extend(left.map(|(id, task)| format!("progress: task {id} is {}", task["status"])));
        faults
    }

    /// Replays the log, with who holds what and what is finished.
    fn out_of_turn(&self) -> Vec<String> {
        let (mut faults, mut held, mut finished) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for entry in &self.log {
            let id = id_of(&entry["task"]);
            let task = &self.tasks[&id];
            let mut prerequisites = task["blocked_by"].as_array().unwrap().iter().map(id_of);
            let is_early = prerequisites.any(|other| !finished.contains(&other));
            let shares_mutex = |other: &&i64| {
                task["mutex"].is_string() && self.tasks[*other]["mutex"] == task["mutex"]
            };
            if entry["event"] == "claimed" {
                if let Some(other) = held.iter().find(shares_mutex) {
                    faults.push(format!(
                        "mutex: task {id} was claimed while {other} was held"
                    ));
                }
                if is_early && task["lane"] == "steps" {
                    faults.push(format!(
                        "plan: task {id} was claimed before its prerequisites"
                    ));
                }
                if !held.insert(id) || finished.contains(&id) {
                    faults.push(format!("claim: task {id} was not free"));
                }
            } else if entry["to_status"].is_string() {
                held.remove(&id);
            }
            if entry["event"] == "completed" {
                finished.insert(id);
                if is_early {
                    faults.push(format!("children: task {id} was completed before them"));
                }
            }
        }
        faults
    }

    fn past_the_rate(&self) -> Vec<String> {
        let is_rated = |entry: &&Value| {
            entry["event"] == "claimed" && self.tasks[&id_of(&entry["task"])]["lane"] == "piped"
        };
        let time =
            |entry: &Value| DateTime::parse_from_rfc3339(entry["at"].as_str().unwrap()).unwrap();
        let mut times = Vec::from_iter(self.log.iter().filter(is_rated).map(time));
        times.sort();
        let (most, millis) = RATE;
        (times.windows(most + 1))
            .filter(|claims| (claims[most] - claims[0]).num_milliseconds() < millis)
            .map(|claims| format!("rate: more than {most} claims from {}", claims[0]))
            .collect()
    }

    /// A batch and the slot of a plan each come whole. Two runs by hand in one millisecond share a slot.
    fn in_part(&self) -> Vec<String> {
        let mut sizes = BTreeMap::<_, usize>::new();
        for task in self.tasks.values().filter(|task| task["parent"].is_null()) {
            *sizes
                .entry(format!("{} {}", task["source"], task["slot"]))
                .or_default() += 1;
        }
        (sizes.iter())
            .filter(|(_, size)| **size % BATCH != 0)
            .map(|(batch, size)| format!("whole: {batch} has {size} tasks"))
            .collect()
    }

    fn wrong_results(&self) -> Vec<String> {
        let misdirected = self
            .in_lane("piped")
            .chain(self.in_lane("quick"))
            .filter(|(id, task)| task["result"] != format!("task {id}"))
            .map(|(id, task)| format!("pipe: task {id} has the result {}", task["result"]));
        let miscounted = self
            .in_lane("split")
            .filter(|(_, task)| task["type"] == "whole")
            .filter(|(_, task)| {
                task["result"] != "3 children" || task["blocked_by"].as_array().unwrap().len() != 3
            })
            .map(|(id, task)| {
                format!(
                    "children: task {id} saw {} of {}",
                    task["result"], task["blocked_by"]
                )
            });
        misdirected.chain(miscounted).collect()
    }

    /// A quick task runs at most once for each claim, and never under a claim ahead that was given back.
    fn wrong_runs(&self, queue: &Queue) -> Vec<String> {
        let mut runs = BTreeMap::<i64, i64>::new();
        for id in queue.read("runs").lines() {
            *runs.entry(id.parse().unwrap()).or_default() += 1;
        }
        let mut claims = BTreeMap::<i64, i64>::new();
        for entry in &self.log {
            let is_given_back = entry["note"] == "claimed ahead, and not started";
            *claims.entry(id_of(&entry["task"])).or_default() +=
                i64::from(entry["event"] == "claimed") - i64::from(is_given_back);
        }
        let is_wrong =
            |(id, _): &(&i64, &Value)| runs.get(id).is_none_or(|runs| *runs > claims[id]);
        (self.in_lane("quick").filter(is_wrong))
            .map(|(id, _)| format!("ahead: task {id} ran {:?} times", runs.get(id)))
            .collect()
    }

    /// The claims of one turn have the same time. The lane has two workers, whose times may meet.
    pub fn claims_ahead(&self) -> usize {
        let mut turns = BTreeMap::<_, usize>::new();
        for entry in self.log.iter().filter(|entry| entry["event"] == "claimed") {
            if self.tasks[&id_of(&entry["task"])]["lane"] == "quick" {
                *turns.entry(entry["at"].as_str()).or_default() += 1;
            }
        }
        turns
            .values()
            .map(|claims| claims.saturating_sub(2 * JOBS))
            .sum()
    }

    /// The attempt that completed has all of its own output, and each other the start of its own.
    fn wrong_output(&self, queue: &Queue) -> Vec<String> {
        let numbers = String::from_iter((1..=2000).map(|number| format!("{number}\n")));
        let mut faults = Vec::new();
        for (id, task) in self.in_lane("commands") {
            let is_claim = |entry: &&Value| entry["event"] == "claimed" && entry["task"] == *id;
            let attempts = self.log.iter().filter(is_claim).count();
            for attempt in 1..=attempts {
                let output = queue
                    .run(&format!("output {id} --attempt {attempt}"))
                    .stdout;
                let start = format!("task {id}\n{numbers}attempt ");
                let is_right = if attempt == attempts {
                    output == format!("{start}{}\n", id_of(&task["retry_count"]) + 1)
                } else {
                    start.starts_with(&output) || output.starts_with(&start)
                };
                if !is_right {
                    faults.push(format!(
                        "output: attempt {attempt} of task {id} has {} bytes",
                        output.len()
                    ));
                }
            }
        }
        faults
    }
}
