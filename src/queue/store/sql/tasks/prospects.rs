//! The prospects of the edges that `--after` made. The walks here have the two nodes for each task that
//! those of `waits` have, and follow only the edges that need a success.

use std::collections::{BTreeMap, BTreeSet};

use super::waits::{Along, SIGNS, step_down};
use crate::error::Result;
use crate::model::{Name, Needed, Prospect, Standing, Status, Task, TaskId};
use crate::queue::store::columns::{params, set_of};
use crate::queue::store::terms::{AFTER, AWAITED, COUNTS, GATE, NEEDS, UNFINISHED};
use crate::queue::store::{Affected, ProspectChange, Store};

/// A task goes no further while it needs another.
const MAY_WAIT: &str = "claimed_by IS NULL AND status != 'failed' AND status != 'review'";

impl Store {
    pub fn has_prospects(&self) -> Result<bool> {
        let by_prospect = self.indexed_by("edges_prospect");
        let sql = format!(
            "SELECT (SELECT prospect FROM edges {by_prospect} WHERE {AFTER} ORDER BY prospect LIMIT 1) IS NOT NULL"
        );
        self.value(&sql, [])
    }

    /// The tasks that others are to run after, among `nodes` and all that needs them, in id order.
    pub fn followed_below(&self, nodes: &[TaskId]) -> Result<Vec<TaskId>> {
        let sql = format!(
            "WITH RECURSIVE below (id) AS (SELECT value FROM {} UNION SELECT sign * tasks.id {})
             SELECT id FROM below
             WHERE (SELECT 1 FROM edges WHERE prerequisite = below.id AND {AFTER} LIMIT 1) IS NOT NULL ORDER BY id",
            self.set_table(1),
            step_down(Along::Needs, "1 = 1")
        );
        self.column(&sql, [set_of(nodes)])
    }

    /// The tasks that others are to run after, in id order. It leaves out those that have long been settled.
    pub fn all_followed(&self) -> Result<Vec<TaskId>> {
        let by_prospect = self.indexed_by("edges_prospect");
        let sql = format!(
            "SELECT DISTINCT prerequisite FROM edges {by_prospect} WHERE {AFTER} AND (prospect != 0 \
               OR (SELECT 1 FROM tasks WHERE id = prerequisite AND {UNFINISHED}) IS NOT NULL) \
             ORDER BY prerequisite"
        );
        self.column(&sql, [])
    }

    /// The tasks that are to run after any of `prerequisites`.
    pub fn followers(&self, prerequisites: &[TaskId]) -> Result<Vec<TaskId>> {
        let in_set = self.in_set(1);
        let by_prerequisite = self.indexed_by("edges_prerequisite");
        let sql = format!(
            "SELECT DISTINCT task FROM edges {by_prerequisite} WHERE prerequisite {in_set} AND {AFTER}"
        );
        self.column(&sql, [set_of(prerequisites)])
    }

    /// The different prospects that the edges to each of `prerequisites` have.
    pub fn prospects(&self, prerequisites: &[TaskId]) -> Result<BTreeMap<TaskId, Vec<Prospect>>> {
        let in_set = self.in_set(1);
        let by_prerequisite = self.indexed_by("edges_prerequisite");
        let sql = format!(
            "SELECT DISTINCT prerequisite, prospect FROM edges {by_prerequisite} \
             WHERE prerequisite {in_set} AND {AFTER}"
        );
        let mut prospects = BTreeMap::<_, Vec<_>>::new();
        for (id, prospect) in self.pairs(&sql, [set_of(prerequisites)])? {
            prospects.entry(id).or_default().push(prospect);
        }
        Ok(prospects)
    }

    /// Works out the prospect of `task` afresh.
    pub fn prospect_of(&self, task: &Task) -> Result<Prospect> {
        if let Some(prospect) = Standing::of(task).prospect() {
            return Ok(prospect);
        }
        let [tasks, ancestors] = self.needed_by(task.id)?;
        Ok(Prospect::of(&tasks, &ancestors))
    }

    /// A task that is not held, with the unfinished ones that it needs, and then their ancestors.
    pub fn needed_by(&self, task: TaskId) -> Result<[Vec<Needed>; 2]> {
        let own = format!("edges.task = abs(above.id) AND (above.id > 0 OR {GATE})");
        let edges = format!("{own} AND {NEEDS}");
        let sql = format!(
            "WITH RECURSIVE above (id, waits) AS (
               SELECT $1, 1 UNION
               SELECT sign * tasks.id, CASE WHEN sign = -1 OR ({MAY_WAIT}) THEN 1 ELSE 0 END
               FROM above {SIGNS} LEFT JOIN edges ON sign = 1 AND waits = 1 AND {edges}
               JOIN tasks ON tasks.id = CASE WHEN sign = 1 THEN prerequisite
                 ELSE (SELECT parent FROM tasks AS waiter WHERE waiter.id = abs(above.id)) END
               WHERE waits = 1 AND (sign = -1 OR {UNFINISHED}))
             SELECT above.id, parent, status, stranded = 1 OR coalesce(stopped_as, 'deferred') != 'deferred',
               (SELECT 1 FROM edges WHERE {edges}
               AND (SELECT 1 FROM tasks WHERE id = prerequisite AND {UNFINISHED}) IS NOT NULL LIMIT 1) IS NOT NULL,
               (SELECT max((SELECT id FROM tasks WHERE id = {AWAITED} AND {UNFINISHED}))
                FROM edges WHERE {own} AND coalesce(prospect, -1) >= 0)
             FROM above CROSS JOIN tasks WHERE tasks.id = abs(above.id)"
        );
        let mut found = [Vec::new(), Vec::new()];
        self.each(&sql, [task], |row| {
            let node: i64 = row.get(0)?;
            found[usize::from(node < 0)].push(Needed {
                id: TaskId(node.abs()),
                parent: row.get(1)?,
                status: row.get(2)?,
                is_parked: row.get(3)?,
                needs_more: row.get(4)?,
                follows: row.get(5)?,
            });
            Ok(())
        })?;
        Ok(found)
    }

    /// The tasks that must end before a task behind a failure has ended too.
    fn waits_of(&self, task: TaskId) -> Result<BTreeSet<TaskId>> {
        let (mut waits, mut walked, mut left) = (BTreeSet::new(), BTreeSet::new(), vec![task]);
        while let Some(task) = left.pop() {
            let [needed, ancestors] = self.needed_by(task)?;
            let live = needed.iter().filter(|one| one.status != Status::Failed);
            waits.extend(live.map(|one| one.id));
            let ids = Vec::from_iter(needed.iter().chain(&ancestors).map(|one| one.id));
            let edges = self.edges_but_to_children(&ids)?;
            let followed = edges
                .iter()
                .filter(|edge| edge.prospect.is_some() && edge.counts());
            left.extend(
                followed
                    .map(|edge| edge.prerequisite)
                    .filter(|id| walked.insert(*id)),
            );
        }
        Ok(waits)
    }

    /// Also keeps the dependents' counts right, and adds their mutexes to `mutexes`.
    pub fn set_prospects(
        &self,
        changes: &[ProspectChange],
        mutexes: &mut BTreeSet<Name>,
        affected: &mut Affected,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let unfinished = |has_ended| {
            let alike = changes.iter().filter(|change| {
                change.is_unfinished && (change.prospect == Prospect::Ended) == has_ended
            });
            Vec::from_iter(alike.map(|change| change.prerequisite))
        };
        let (ended, counted) = (format!("NOT {COUNTS}"), "coalesce(prospect, -1) >= 0");
        self.recount(&unfinished(false), &ended, 1, mutexes, affected)?;
        self.recount(&unfinished(true), counted, -1, mutexes, affected)?;
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for change in changes {
            (alike.entry(change.prospect).or_default()).push(change.prerequisite);
        }
        let in_set = self.in_set(2);
        let sql = format!(
            "UPDATE edges SET prospect = $1 WHERE prerequisite {in_set} AND coalesce(prospect, $1) != $1"
        );
        for (prospect, prerequisites) in alike {
            self.execute(&sql, params![prospect, set_of(&prerequisites)])?;
        }
        Ok(())
    }

    /// The tasks whose edges have a prospect that is untrue, or that watches a task which has ended.
    pub fn wrong_prospects(&self) -> Result<Vec<TaskId>> {
        let mut wrong = Vec::new();
        for set in self.all_followed()?.chunks(500) {
            let stored = self.prospects(set)?;
            for task in self.tasks(set)? {
                let right = self.prospect_of(&task)?;
                for &prospect in stored.get(&task.id).into_iter().flatten() {
                    let is_right = match (prospect, right) {
                        (Prospect::Behind(watched), Prospect::Behind(_)) => {
                            self.waits_of(task.id)?.contains(&watched)
                        }
                        _ => prospect == right,
                    };
                    wrong.extend((!is_right).then_some(task.id));
                }
            }
        }
        Ok(wrong)
    }
}
