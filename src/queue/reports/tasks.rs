//! Finding and counting tasks. Every task that leaves here has passed the rule of visibility.
//!
//! A `TaskQuery` says which tasks to read, and the method says how much to read about each. An answer
//! of any size is handed to a visitor, one task at a time, from one snapshot.

use std::collections::HashMap;

use super::gather::in_sets;
use super::views::Listed;
use crate::error::Result;
use crate::model::permission::can_see;
use crate::model::{
    Action, Context, Filter, Key, Leftover, Request, Task, TaskId, TaskView, Wanted, transition,
};
use crate::queue::transaction::TASKS_AT_A_TIME;
use crate::queue::{Queue, Reader};

#[derive(Clone, Copy)]
pub enum TaskQuery<'a> {
    /// These tasks, in this order. One that is missing or hidden refuses the read.
    Ids(&'a [TaskId]),
    Matching(&'a Filter),
    /// One task. The read is refused as the action would be, so that nobody is prompted in vain.
    IfOpenTo(TaskId, &'a Action),
    /// The first `most` of the filter's tasks that the caller could do the action to, with no token.
    OpenTo {
        action: &'a Action,
        among: &'a Filter,
        most: usize,
    },
    /// The first `most` tasks that a worker would take as soon as it had room, in claim order.
    Runnable {
        wanted: &'a Wanted,
        most: usize,
    },
}

/// How many tasks match a filter, whatever its limit and offset. It also says how far to count.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Count {
    pub visible: i64,
    /// How many more tasks the caller could claim but cannot see, if the list is of ready tasks.
    pub unseen: i64,
}

impl Count {
    pub const ALL: Self = Self {
        visible: i64::MAX,
        unseen: i64::MAX,
    };

    pub fn visible(visible: i64) -> Self {
        Self { visible, unseen: 0 }
    }
}

pub struct TaskPage {
    pub tasks: Vec<Listed>,
    pub count: Count,
}

impl Queue {
    pub fn whoami(&self) -> Result<Context> {
        self.read(|reader| Ok(reader.context.clone()))
    }

    /// As `whoami`, for a server, which must also know a caller who can only add tasks.
    pub fn prove_caller(&self) -> Result<Context> {
        self.admitting_add_only(|| self.whoami())
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.read(|reader| reader.task(id))
    }

    /// Reads the tasks' rows alone. The query must keep the answer small enough for memory.
    pub fn tasks(&self, query: TaskQuery) -> Result<Vec<Task>> {
        self.read(|reader| reader.collect(query))
    }

    /// Visits each task with what it waits for, which is enough for a row of a table.
    pub fn list(
        &self,
        query: TaskQuery,
        mut visit: impl FnMut(Listed) -> Result<()>,
    ) -> Result<()> {
        self.read(|reader| {
            reader.each_set(query, |set| {
                reader.listed(set)?.into_iter().try_for_each(&mut visit)
            })
        })
    }

    /// Visits each task with all that its public JSON shows.
    pub fn each_view(
        &self,
        query: TaskQuery,
        mut visit: impl FnMut(TaskView) -> Result<()>,
    ) -> Result<()> {
        self.read(|reader| reader.each_set(query, |set| reader.each_view_of(set, &mut visit)))
    }

    /// Counting stops at `most`, which bounds the cost. A count of nothing does not touch the store.
    pub fn count(&self, filter: &Filter, most: Count) -> Result<Count> {
        if most == Count::default() {
            return Ok(most);
        }
        self.read(|reader| reader.count_both(filter, most))
    }

    /// Lists and counts in one snapshot. The filter's limit must keep the answer small.
    pub fn page(&self, filter: &Filter, most: Count) -> Result<TaskPage> {
        self.read(|reader| {
            let tasks = reader.listed(reader.tasks(filter)?)?;
            let count = reader.count_both(filter, most)?;
            Ok(TaskPage { tasks, count })
        })
    }
}

impl Reader<'_> {
    pub fn id_of_key(&self, key: &Key) -> Result<Option<TaskId>> {
        Ok(self.ids_by_key(&[key])?.into_values().next())
    }

    /// Finds the tasks that have these keys, hidden or not.
    pub fn ids_by_key(&self, keys: &[&Key]) -> Result<HashMap<Key, TaskId>> {
        self.store().ids_of_keys(keys).map(HashMap::from_iter)
    }

    pub fn tasks(&self, filter: &Filter) -> Result<Vec<Task>> {
        self.collect(TaskQuery::Matching(filter))
    }

    fn collect(&self, query: TaskQuery) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        self.each_set(query, |set| {
            tasks.extend(set);
            Ok(())
        })?;
        Ok(tasks)
    }

    /// Visits the query's tasks in sets, so that `visit` can ask about a whole set in one round trip.
    pub(super) fn each_set(
        &self,
        query: TaskQuery,
        mut visit: impl FnMut(Vec<Task>) -> Result<()>,
    ) -> Result<()> {
        let (store, context) = (self.store(), &self.context);
        let try_out = |task: &Task, action: &Action| {
            transition::apply(task, &Request::new(action.clone()), context).map(drop)
        };
        match query {
            TaskQuery::Ids(ids) => ids.chunks(TASKS_AT_A_TIME).try_for_each(|set| {
                self.preload(set)?;
                visit(set.iter().map(|id| self.task(*id)).collect::<Result<_>>()?)
            }),
            TaskQuery::Matching(filter) => {
                let filter = self.resolve(filter)?;
                in_sets(|found| store.each_match(&filter, context, found), visit)
            }
            TaskQuery::IfOpenTo(id, action) => {
                let task = self.task(id)?;
                try_out(&task, action)?;
                visit(vec![task])
            }
            TaskQuery::OpenTo {
                action,
                among,
                most,
            } => {
                let is_open = |task: &Task| Ok(try_out(task, action).is_ok());
                in_sets(
                    |found| store.each_match(among, context, first(most, is_open, found)),
                    visit,
                )
            }
            TaskQuery::Runnable { wanted, most } => {
                let will_run = |task: &Task| {
                    let leftover = Leftover::of(task, &self.controls(task)?, context);
                    Ok(leftover.needs_only_room() && can_see(task, context))
                };
                let selection = self.selection(wanted);
                in_sets(
                    |found| store.each_unblocked(&selection, first(most, will_run, found)),
                    visit,
                )
            }
        }
    }

    pub fn count(&self, filter: &Filter) -> Result<i64> {
        self.count_up_to(filter, i64::MAX)
    }

    pub(super) fn count_both(&self, filter: &Filter, most: Count) -> Result<Count> {
        Ok(Count {
            visible: self.count_up_to(filter, most.visible)?,
            unseen: match filter.unseen_ready(&self.context) {
                Some(unseen) => self.count_up_to(&unseen, most.unseen)?,
                None => 0,
            },
        })
    }

    fn count_up_to(&self, filter: &Filter, most: i64) -> Result<i64> {
        if most == 0 {
            return Ok(0);
        }
        let filter = self.resolve(filter)?;
        self.store().count_matches(&filter, &self.context, most)
    }

    /// Refuses a hidden parent or an unknown account, and replaces `me` with the caller. A schedule stands for
    /// its own runs, and not for those of an earlier owner of its name, unless an author is asked for.
    fn resolve(&self, filter: &Filter) -> Result<Filter> {
        if let Some(parent) = filter.parent {
            self.task(parent)?;
        }
        let mut author = self.account_if_any(filter.author.as_ref())?;
        if let (Some(name), None) = (&filter.schedule, &author) {
            author = (self.readable_schedule(name)?).map(|schedule| schedule.creator);
        }
        Ok(Filter {
            completed_by: self.account_if_any(filter.completed_by.as_ref())?,
            assigned_to: self.account_if_any(filter.assigned_to.as_ref())?,
            author,
            ..filter.clone()
        })
    }
}

/// A scan's visitor that hands `found` the first `most` tasks that it `accepts`, and then ends the scan.
fn first(
    mut most: usize,
    accepts: impl Fn(&Task) -> Result<bool>,
    mut found: impl FnMut(Task) -> Result<bool>,
) -> impl FnMut(Task) -> Result<bool> {
    move |task| {
        if most > 0 && accepts(&task)? {
            most -= 1;
            found(task)?;
        }
        Ok(most > 0)
    }
}
