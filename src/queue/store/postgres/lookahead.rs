//! The statements that load a whole turn along with BEGIN, and the reading of their answers.

use super::connect::Statement;
use super::dialect::respelled;
use super::ready::{by_group, heads_from, heads_values, read_rows};
use super::{Postgres, Rows, only_row};
use crate::error::Result;
use crate::model::{NO_LANE, Task, Texts};
use crate::queue::store::columns::{Columns, names_of};
use crate::queue::store::foreseen::{Foreseen, Lookahead};
use crate::queue::store::query::{Row, set_of};
use crate::queue::store::sql::{DEADLINES, Group, Head, TIMED};
use crate::queue::store::{Search, Store};
use crate::time::Timestamp;

/// Each group's heads are locked, though only the best are claimed. Past so many groups, it is cheaper
/// to look first and lock afterwards.
const MOST_GROUPS: usize = 16;

fn groups_of<'a>(lookahead: &'a Lookahead) -> Option<(&'a Search<'a>, Vec<Group>)> {
    let search = lookahead.search.as_ref()?;
    let groups = Group::named_by(search);
    let needs_every_lane = search.wanted.fair && groups.iter().any(|group| group.lane.is_none());
    (groups.len() <= MOST_GROUPS && !needs_every_lane).then_some((search, groups))
}

/// The tasks, then the heads, then what must be read only once those are locked.
pub fn statements(lookahead: &Lookahead) -> Vec<Statement> {
    let columns = names_of::<Task>().join(", ");
    let ids = set_of(lookahead.tasks);
    let tasks =
        format!("SELECT {columns} FROM tasks WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE");
    let mut statements = vec![Statement::new(&tasks, std::slice::from_ref(&ids))];
    let (mut values, mut ready) = (Vec::new(), "0".to_owned());
    if let Some((search, groups)) = groups_of(lookahead) {
        // Only an edit changes the texts of a ready task, and an edit locks the whole queue.
        let heads = format!(
            "SELECT head.*, {}, place, (SELECT 1 FROM lanes WHERE name = coalesce(nullif(lane, ''), '{}')),
               (SELECT 1 FROM edges WHERE edges.task = head.id LIMIT 1) FROM {}
             LEFT JOIN LATERAL (SELECT * FROM task_texts WHERE task = head.id LIMIT 1) AS texts ON true",
            names_of::<Texts>().join(", "),
            *NO_LANE,
            heads_from(&columns, &groups, "FOR NO KEY UPDATE SKIP LOCKED")
        );
        values = heads_values(&groups, search.most, &search.wanted.except);
        statements.push(Statement::new(&heads, &values));
        ready = format!("(SELECT count(*) FROM {})", heads_from("id", &groups, ""));
    }
    values.push(ids);
    let rest = format!(
        "SELECT least({}), (SELECT 1 FROM lanes WHERE {TIMED} LIMIT 1),
           (SELECT 1 FROM edges WHERE prerequisite = ANY(${}) LIMIT 1), {ready}",
        respelled(DEADLINES),
        values.len()
    );
    statements.push(Statement::new(&rest, &values));
    statements
}

impl Postgres {
    pub fn foreseen(
        &self,
        store: &Store,
        lookahead: &Lookahead,
        answers: &[Rows],
    ) -> Result<Foreseen> {
        let mut foreseen = Foreseen::default();
        let [tasks, heads @ .., rest] = answers else {
            return Ok(foreseen);
        };
        let is_there = |row: &Row, place| {
            Ok::<_, crate::error::Error>(row.get::<Option<i64>>(place)?.is_some())
        };
        let (deadline, any_timed, any_dependent, ready): (Option<Timestamp>, _, _, u32) =
            only_row(rest, |row| {
                Ok((
                    row.get(0)?,
                    is_there(row, 1)?,
                    is_there(row, 2)?,
                    row.get(3)?,
                ))
            })?;
        // Upkeep changes tasks without loading them.
        if deadline.is_some_and(|deadline| deadline <= Timestamp::now()) {
            return Ok(foreseen);
        }
        foreseen.next_deadline = Some(deadline);
        foreseen.no_lane_is_timed = !any_timed;
        if !any_dependent {
            foreseen.without_dependents.extend(lookahead.tasks);
        }
        for task in read_rows(tasks, |row| store.decode::<Task>(row))? {
            foreseen.tasks.insert(task.id, task);
        }
        let (Some((_, groups)), [rows]) = (groups_of(lookahead), heads) else {
            return Ok(foreseen);
        };
        let mut is_plain = true;
        let heads = read_rows(rows, |row| {
            let task: Task = store.decode(row)?;
            let rest = row.after(Task::WIDTH);
            if is_there(&rest, Texts::WIDTH + 1)? {
                is_plain = false;
            } else {
                foreseen
                    .lanes_without_controls
                    .insert(task.lane_name().clone());
            }
            // An earlier task with its mutex may have been skipped, which only a search can tell.
            is_plain &= task.mutex.is_none();
            if !is_there(&rest, Texts::WIDTH + 2)? {
                foreseen.without_prerequisites.insert(task.id);
            }
            let head = Head {
                id: task.id,
                priority: task.priority,
                lane: task.lane.clone(),
            };
            foreseen.texts.insert(task.id, store.decode(&rest)?);
            foreseen.tasks.insert(task.id, task);
            Ok((rest.get::<u32>(Texts::WIDTH)? as usize, head))
        })?;
        if is_plain {
            self.open.borrow_mut().has_skipped = heads.len() < ready as usize;
            foreseen.heads = Some(by_group(groups.len(), heads));
        }
        Ok(foreseen)
    }
}
