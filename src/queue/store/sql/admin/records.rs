//! Every row of the queue as records, and what a restore needs besides.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::{Context, Counters, Lane, Record, Schedule, Task, Texts};
use crate::queue::store::Store;
use crate::queue::store::columns::{Columns, column_list};

impl Store {
    /// Each record comes after those that it refers to, except that a task may come before its parent.
    pub fn each_record(
        &self,
        context: &Context,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        visit(Record::Settings {
            settings: context.settings,
            counters: self.counters()?,
            url: self.url()?,
        })?;
        for member in self.members()? {
            visit(Record::Account(member))?;
        }
        let controlled = self.lanes(context.now)?.into_iter();
        let mut controlled = BTreeMap::from_iter(controlled.map(|lane| (lane.name.clone(), lane)));
        let keeps = BTreeMap::from_iter(self.lane_keeps()?);
        for name in self.lane_names()? {
            let (lane, keep) = (controlled.remove(&name), keeps.get(&name).copied());
            let lane = lane.unwrap_or(Lane::unrestricted(name));
            visit(Record::Lane(Lane { keep, ..lane }))?;
        }
        let mut pass_on = |record| visit(record).and(Ok(true));
        let tasks = format!(
            "SELECT {}, {} FROM tasks LEFT JOIN task_texts ON task = id ORDER BY id",
            column_list::<Task>(),
            column_list::<Texts>()
        );
        self.scan(&tasks, [], |row| {
            let texts = self.decode(&row.after(Task::WIDTH))?;
            pass_on(Record::Task {
                row: Box::new(self.decode(row)?),
                texts,
            })
        })?;
        self.scan_records("edges ORDER BY task, prerequisite", [], |edge| {
            pass_on(Record::Edge(edge))
        })?;
        self.scan_records("log ORDER BY id", [], |entry| pass_on(Record::Entry(entry)))?;
        self.scan_records("notices ORDER BY id", [], |notice| {
            pass_on(Record::Notice(notice))
        })?;
        self.scan_records("schedules ORDER BY name", [], |schedule: Schedule| {
            let name = schedule.name.clone();
            pass_on(Record::Schedule(Box::new(schedule)))?;
            match self.workflow(&name)? {
                Some(plan) => pass_on(Record::Workflow {
                    schedule: name,
                    plan,
                }),
                None => Ok(true),
            }
        })?;
        for (rule, ..) in self.notice_rules()? {
            pass_on(Record::NoticeRule(Box::new(rule)))?;
        }
        self.scan_records("outbox ORDER BY rule, at, id", [], |letter| {
            pass_on(Record::Letter(letter))
        })?;
        self.each_attempt_and_chunk(visit)
    }

    pub fn counters(&self) -> Result<Counters> {
        self.backend.counters()
    }

    pub fn set_counters(&self, counters: Counters) -> Result<()> {
        self.backend.set_counters(counters)
    }

    /// Whether a row refers to a task that is not there, or a parent does not wait for its child.
    pub fn has_orphans(&self) -> Result<bool> {
        if !self.broken_references()?.is_empty() {
            return Ok(true);
        }

        let sql = "SELECT EXISTS (SELECT 1 FROM tasks WHERE parent IS NOT NULL AND NOT EXISTS \
            (SELECT 1 FROM edges WHERE task = parent AND prerequisite = id))";
        self.value(sql, [])
    }
}
