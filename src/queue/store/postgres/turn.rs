//! The statements that load a worker's turn along with BEGIN, and the reading of their answers.

use super::claims::{by_group, first_ready_from, first_ready_values};
use super::connect::Statement;
use super::statements::{DIALECT, Rows, only_row, read_rows};
use crate::error::Result;
use crate::model::{Account, Candidate, NO_LANE, Offer, Task};
use crate::queue::store::columns::{Columns, Value, column_list, set_of};
use crate::queue::store::ready::{
    Bookmark, Briefing, Group, MOST_RETURNED, Search, TurnQuery, TurnRows,
};
use crate::queue::store::terms::{READY, TIMED, deadlines};

/// The first tasks of every group are locked, though only the best are claimed. Past so many groups,
/// it is cheaper to look first and lock afterwards.
const MOST_GROUPS: usize = 16;

/// The tasks after a bookmark, and those of a higher priority. With `=`, the order would come down to
/// the id, and the planner could take the primary key for it.
const AFTER_BOOKMARK: &str = "AND priority <= $6 AND priority >= $6 AND id > $7";
const ABOVE_BOOKMARK: &str = "AND priority > $6";

/// `None` if one statement cannot load what the search needs.
fn groups_of<'a>(query: &'a TurnQuery) -> Option<(&'a Search<'a>, Vec<Group>)> {
    let search = query.search.as_ref()?;
    let groups = search.groups();
    let needs_every_lane = search.wanted.fair && search.wanted.lanes.is_empty();
    (groups.len() <= MOST_GROUPS && !needs_every_lane).then_some((search, groups))
}

/// The worker's tasks, then the ready ones, then what must be read only once those are locked.
pub fn statements(query: &TurnQuery) -> Vec<Statement> {
    let (columns, ids) = (column_list::<Task>(), set_of(query.tasks));
    let tasks =
        format!("SELECT {columns} FROM tasks WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE");
    let mut statements = vec![Statement::new(&tasks, std::slice::from_ref(&ids))];
    let (mut values, mut ready, mut returned) = (Vec::new(), "0".to_owned(), "false".to_owned());
    let mut deadlines = Vec::from(deadlines(DIALECT.indexed_by));
    if let Some((search, groups)) = groups_of(query) {
        let (mut offering, mut counting) = ("", "");
        values = first_ready_values(&groups, search.most, &search.wanted.except);
        if let Some(Bookmark { priority, task, .. }) = query.bookmark {
            (offering, counting) = (AFTER_BOOKMARK, ABOVE_BOOKMARK);
            values.extend([priority as i64, task.0].map(Value::Integer));
            deadlines.remove(0);
        }
        // A lock gives a row's latest version, but its texts are those of the statement's snapshot. So
        // the last column is set if the row has changed in between, or if its lane has controls.
        let locking = "FOR NO KEY UPDATE SKIP LOCKED";
        let offered = format!(
            "SELECT {columns}, {}, place,
               version != (SELECT ctid FROM tasks WHERE tasks.id = ready.id)
                 OR (SELECT 1 FROM lanes WHERE name = coalesce(nullif(lane, ''), '{}')) IS NOT NULL
             FROM {} LEFT JOIN LATERAL (SELECT * FROM task_texts WHERE task = ready.id LIMIT 1) AS texts ON true",
            Briefing::columns("ready.id", query.most_text_bytes),
            *NO_LANE,
            first_ready_from(&format!("{columns}, ctid AS version"), &groups, offering, locking)
        );
        statements.push(Statement::new(&offered, &values));
        // Only the offer binds the bookmark's task.
        values.truncate(6);
        ready = format!(
            "(SELECT count(*) FROM {})",
            first_ready_from("id", &groups, counting, "")
        );
        values.push(Value::Text(search.claimer.to_string().into()));
        returned = has_returned(&groups, values.len());
    }
    values.extend([ids, Value::Integer(query.worker.0)]);
    let rest = format!(
        "SELECT least({}), (SELECT 1 FROM lanes WHERE {TIMED} LIMIT 1) IS NULL,
           (SELECT 1 FROM edges WHERE prerequisite = ANY(${}) LIMIT 1) IS NOT NULL, {ready},
           (SELECT stays FROM workers WHERE id = ${}), {returned}",
        deadlines.join(", "),
        values.len() - 1,
        values.len()
    );
    statements.push(Statement::new(&rest, &values));
    statements
}

/// Whether one of the groups may have a task that has come back to the account which `parameter` names.
fn has_returned(groups: &[Group], parameter: usize) -> String {
    let lanes = match groups.iter().any(|group| group.lane.is_some()) {
        true => "AND lane = ANY($3)",
        false => "",
    };
    format!(
        "(SELECT 1 FROM (SELECT pool, lane FROM tasks
             WHERE returned_to = (SELECT id FROM accounts WHERE name = ${parameter}) AND {READY}
             ORDER BY priority DESC, id LIMIT {MOST_RETURNED}) AS returned
         WHERE pool = ANY($1) {lanes} LIMIT 1) IS NOT NULL"
    )
}

pub fn read(
    query: &TurnQuery,
    answers: &[Rows],
    account_name: &dyn Fn(i64) -> Result<Account>,
) -> Result<TurnRows> {
    let mut turn = TurnRows::default();
    let [tasks, offered @ .., rest] = answers else {
        return Ok(turn);
    };
    turn.tasks = read_rows(tasks, |row| row.decode(account_name))?;
    let (ready, has_returned): (u32, bool) = only_row(rest, |row| {
        (turn.next_deadline, turn.no_lane_is_timed) = (row.get(0)?, row.get(1)?);
        (turn.have_dependents, turn.outlook) = (row.get(2)?, row.get(4)?);
        Ok((row.get(3)?, row.get(5)?))
    })?;
    let (Some((search, groups)), [offered]) = (groups_of(query), offered) else {
        return Ok(turn);
    };
    // With a bookmark, the count is of the more urgent tasks, which the offer lacks.
    let mut needs_another_look = has_returned || (query.bookmark.is_some() && ready > 0);
    let candidates = read_rows(offered, |row| {
        let task: Task = row.decode(account_name)?;
        let row = row.after(Task::WIDTH);
        let briefing = Briefing::read(row.decode(account_name)?, &row)?;
        turn.briefings.insert(task.id, briefing);
        let rest = row.after(Briefing::WIDTH);
        // An earlier task with the same mutex may have been passed over, which only a search can tell.
        needs_another_look |= rest.get::<bool>(1)? || task.mutex.is_some();
        let candidate = Candidate::of(&task);
        turn.offered.push(task);
        Ok((rest.get(0)?, candidate))
    })?;
    turn.may_have_passed_over = query.bookmark.is_some() || candidates.len() < ready as usize;
    if needs_another_look {
        turn.briefings.clear();
    } else {
        turn.offer = Some(Offer {
            groups: by_group(groups.len(), search.most, candidates),
            ..Offer::default()
        });
    }
    Ok(turn)
}
