//! Running statements in SQLite.

use std::collections::HashSet;

use rusqlite::functions::FunctionFlags;
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{CachedStatement, params_from_iter};

use super::Sqlite;
use crate::error::Result;
use crate::model::{OfferedGroup, TaskId};
use crate::queue::store::backend::{
    Claims, Dialect, HasTerm, OnConflict, QueryKind, Statements, Visit,
};
use crate::queue::store::columns::{Param, Row, Value};
use crate::queue::store::ready::{CANDIDATE, Group, read_candidate};
use crate::queue::store::terms::READY;

/// A set is bound as a JSON array.
static DIALECT: Dialect = Dialect {
    in_set: |parameter| format!("IN (SELECT value FROM json_each(${parameter}))"),
    in_query: |query| format!("IN ({query})"),
    set_table: |parameter| format!("json_each(${parameter})"),
    indexed_by: |index| format!("INDEXED BY {index}"),
    for_update: "",
    has_foreign_keys: true,
};

impl ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let set;
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
            Self::Integers(numbers) => {
                set = serde_json::to_vec(numbers).unwrap_or_default();
                ValueRef::Text(&set)
            }
            Self::Texts(texts) => {
                set = serde_json::to_vec(texts).unwrap_or_default();
                ValueRef::Text(&set)
            }
        };
        value.to_sql(assign)
    }
}

fn value_of(value: ValueRef<'_>) -> Value<'_> {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Text(number.to_string().into()),
        ValueRef::Text(text) => match str::from_utf8(text) {
            Ok(text) => Value::Text(text.into()),
            Err(_) => Value::Bytes(text),
        },
        ValueRef::Blob(bytes) => Value::Bytes(bytes),
    }
}

impl Sqlite {
    /// SQLite takes `$2` for a name, and gives it a place by where it first appears. A `?` takes the
    /// value in its own place.
    fn bound(&self, sql: &str, values: &[Value]) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for place in 1..=statement.parameter_count() {
            let name = statement.parameter_name(place);
            let number = name
                .and_then(|name| name[1..].parse().ok())
                .unwrap_or(place);
            statement.raw_bind_parameter(place, values.get(number - 1).unwrap_or(&Value::Null))?;
        }
        Ok(statement)
    }
}

impl Statements for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn execute(&self, sql: &str, values: &[Value]) -> Result<()> {
        self.bound(sql, values)?.raw_execute()?;
        Ok(())
    }

    fn query(&self, _: QueryKind, sql: &str, values: &[Value], visit: Visit) -> Result<()> {
        let mut statement = self.bound(sql, values)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let width = row.as_ref().column_count();
            let mut values = Vec::with_capacity(width);
            for place in 0..width {
                values.push(value_of(row.get_ref(place)?));
            }
            if !visit(&Row(&values))? {
                break;
            }
        }
        Ok(())
    }

    /// Many rows go in one statement, which opens each index once and keeps its place in it.
    fn insert(
        &self,
        table: &str,
        columns: &[&str],
        on_conflict: OnConflict,
        rows: Vec<Vec<Value>>,
    ) -> Result<()> {
        const ROWS_TOGETHER: usize = 50;
        let (verb, ending, assignments) = match on_conflict {
            OnConflict::Fail => ("INSERT", "", ""),
            OnConflict::Skip => ("INSERT", "ON CONFLICT DO NOTHING", ""),
            OnConflict::Replace => ("REPLACE", "", ""),
            OnConflict::Set(assignments) => ("INSERT", "ON CONFLICT DO UPDATE SET", assignments),
        };
        let marks = format!("({})", vec!["?"; columns.len()].join(", "));
        let (together, single) = rows.split_at(rows.len() - rows.len() % ROWS_TOGETHER);
        for (rows, count) in [(together, ROWS_TOGETHER), (single, 1)] {
            if rows.is_empty() {
                continue;
            }
            let (columns, marks) = (columns.join(", "), vec![marks.as_str(); count].join(", "));
            let sql =
                format!("{verb} INTO {table} ({columns}) VALUES {marks} {ending} {assignments}");
            let mut statement = self.connection.prepare_cached(&sql)?;
            for set in rows.chunks(count) {
                statement.execute(params_from_iter(set.iter().flatten()))?;
            }
        }
        Ok(())
    }

    fn update_tasks(&self, columns: &[&str], rows: &[Vec<Value>]) -> Result<()> {
        let sql = format!(
            "UPDATE tasks SET {} = ? WHERE id = ?",
            columns.join(" = ?, ")
        );
        let mut statement = self.connection.prepare_cached(&sql)?;
        for row in rows {
            statement.execute(params_from_iter(row))?;
        }
        Ok(())
    }

    fn define_has_term(&self, test: HasTerm) -> Result<bool> {
        let flags = FunctionFlags::SQLITE_UTF8;
        (self.connection).create_scalar_function("has_term", 3, flags, move |call| {
            let (term, place) = (call.get::<u32>(0)? as usize, call.get::<u32>(1)? as usize);
            let text = call.get_raw(2).as_str();
            Ok(text.is_ok_and(|text| test(term, place, text)))
        })?;
        Ok(true)
    }
}

/// The query for a group's tasks in claim order. A group of a type needs a lane.
pub fn candidates_query(group: &Group) -> String {
    let (index, terms) = match (&group.kind, &group.lane) {
        (Some(_), _) => (
            "tasks_ready_type",
            "AND type != '' AND type = ? AND lane = ?",
        ),
        (None, Some(_)) => ("tasks_ready_lane", "AND lane = ?"),
        (None, None) => ("tasks_ready", ""),
    };
    format!(
        "SELECT {CANDIDATE} FROM tasks INDEXED BY {index} WHERE {READY} AND pool = ? {terms} \
         ORDER BY priority DESC, id"
    )
}

impl Claims for Sqlite {
    fn candidates(
        &self,
        groups: &[Group],
        depth: usize,
        except: &[TaskId],
    ) -> Result<Vec<OfferedGroup>> {
        let except = HashSet::<&TaskId>::from_iter(except);
        // The groups of one search are alike, so one statement serves them all.
        let sql = groups.first().map(candidates_query).unwrap_or_default();
        let first_of = |group: &Group| {
            let names = [&group.pool]
                .into_iter()
                .chain(&group.kind)
                .chain(&group.lane);
            let (values, mut tasks) = (Vec::from_iter(names.map(Param::param)), Vec::new());
            self.query(QueryKind::Scan, &sql, &values, &mut |row| {
                tasks.extend(Some(read_candidate(row)?).filter(|task| !except.contains(&task.id)));
                Ok(tasks.len() < depth)
            })?;
            Ok(OfferedGroup::new(tasks, depth))
        };
        groups.iter().map(first_of).collect()
    }
}
