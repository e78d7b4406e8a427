//! Writing sets of rows, each set as one statement that takes an array for each column.

use super::Postgres;
use super::connect::Statement;
use super::values::Parameter;
use crate::error::Result;
use crate::queue::store::backend::OnConflict;
use crate::queue::store::columns::Value;

fn parameters(count: usize) -> String {
    Vec::from_iter((1..=count).map(|number| format!("${number}"))).join(", ")
}

/// The rows as a table named `given`, and what to select from it for each of `names`.
fn given(names: &[&str], rows: &[Vec<Value>]) -> (String, Vec<String>, Vec<Parameter>) {
    let (mut columns, mut selected, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
    for (place, name) in names.iter().enumerate() {
        match Parameter::column(rows.iter().filter_map(|row| row.get(place))) {
            None => selected.push("NULL".to_owned()),
            Some(array) => {
                arrays.push(array);
                columns.push(*name);
                selected.push(format!("given.{name}"));
            }
        }
    }
    let (marks, columns) = (parameters(arrays.len()), columns.join(", "));
    let table = format!("unnest({marks}) AS given ({columns})");
    (table, selected, arrays)
}

/// Each row has a value for each of `columns`, and then its task's id.
pub fn update_of_tasks(columns: &[&str], rows: &[Vec<Value>]) -> Statement {
    let (table, selected, arrays) = given(&[columns, &["id"]].concat(), rows);
    let pairs = columns.iter().zip(selected);
    let updates = Vec::from_iter(pairs.map(|(name, value)| format!("{name} = {value}")));
    let sql = format!(
        "UPDATE tasks SET {} FROM {table} WHERE tasks.id = given.id AND tasks.id = ANY(${})",
        updates.join(", "),
        arrays.len()
    );
    Statement::with(sql, arrays)
}

impl Postgres {
    pub(super) fn insert_rows(
        &self,
        table: &str,
        mut names: &[&str],
        on_conflict: OnConflict,
        mut rows: Vec<Vec<Value>>,
    ) -> Result<()> {
        if let Some((&"id", others)) = names.split_first()
            && !self.number(table, &mut rows)
        {
            names = others;
            for row in &mut rows {
                row.remove(0);
            }
        }
        let update = format!("ON CONFLICT ON CONSTRAINT {table}_pkey DO UPDATE SET");
        let ending = match on_conflict {
            OnConflict::Fail => String::new(),
            OnConflict::Skip => "ON CONFLICT DO NOTHING".to_owned(),
            OnConflict::Replace => {
                let each = names.iter().map(|name| format!("{name} = excluded.{name}"));
                format!("{update} {}", Vec::from_iter(each).join(", "))
            }
            OnConflict::Set(assignments) => format!("{update} {assignments}"),
        };
        let into = format!("INSERT INTO {table} ({})", names.join(", "));
        // One statement cannot replace a row twice.
        if rows.len() == 1 || on_conflict == OnConflict::Replace {
            let sql = format!("{into} VALUES ({}) {ending}", parameters(names.len()));
            return (rows.iter()).try_for_each(|row| self.change(Statement::new(&sql, row)));
        }
        let (given, selected, arrays) = given(names, &rows);
        let sql = format!(
            "{into} SELECT {} FROM {given} {ending}",
            selected.join(", ")
        );
        self.change(Statement::with(sql, arrays))
    }

    /// Gives ids to the rows that have none. Returns `false` if that is left to the table's sequence.
    fn number(&self, table: &str, rows: &mut [Vec<Value>]) -> bool {
        let open = &mut *self.open.borrow_mut();
        let last = match (table, &mut open.counters) {
            ("tasks", Some(counters)) => &mut counters.tasks,
            ("log", Some(counters)) => &mut counters.log,
            ("notices", Some(counters)) => &mut counters.notices,
            _ => return rows.iter().all(|row| row[0] != Value::Null),
        };
        for row in rows {
            let id = row[0].integer().unwrap_or(last.saturating_add(1));
            row[0] = Value::Integer(id);
            *last = id.max(*last);
        }
        true
    }
}
