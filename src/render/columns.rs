//! The columns that `list --columns` chooses from: a task's fields, and those that only its table has.

use std::str::FromStr;

use itertools::Itertools;
use serde_json::{Value, json};

use super::csv;
use super::listing::{TASK_COLUMNS, task_row};
use super::table::{Cell, Column};
use crate::error::{Error, Result, quoted};
use crate::json::{TASK_FIELDS, TaskJson};
use crate::keyword::normalise;
use crate::model::TaskView;
use crate::queue::Listed;
use crate::time::Timestamp;

/// A field may be cut to this width when a table is too wide.
const NARROWEST_FIELD: usize = 24;

/// A name such as `title` is both a column of the usual table and a field.
#[derive(Clone, Debug)]
pub struct Chosen {
    pub name: String,
    place_in_table: Option<usize>,
    is_field: bool,
}

pub fn names() -> Vec<String> {
    let headers = TASK_COLUMNS.iter().map(|column| column.header);
    let all = headers.chain(TASK_FIELDS.iter().copied());
    all.map(str::to_lowercase).unique().collect()
}

impl FromStr for Chosen {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = normalise(text);
        let has_the_name = |column: &Column| column.header.eq_ignore_ascii_case(&name);
        let place_in_table = TASK_COLUMNS.iter().position(has_the_name);
        let is_field = TASK_FIELDS.contains(&name.as_str());
        if place_in_table.is_none() && !is_field {
            return Err(Error::invalid(format!("unknown column {}", quoted(text)))
                .hint(format!("use any of: {}", names().join(", "))));
        }
        Ok(Self {
            name,
            place_in_table,
            is_field,
        })
    }
}

impl Chosen {
    /// Whether a table needs more of a task than the usual one does.
    pub fn needs_view(&self) -> bool {
        self.place_in_table.is_none()
    }

    /// A chosen column is shown even if it is empty, or if room runs out.
    pub fn column(&self) -> Column {
        let column = match self.place_in_table {
            Some(place) => TASK_COLUMNS[place].optional(0),
            None => Column::new(self.name.to_uppercase().leak()).cut_to(NARROWEST_FIELD),
        };
        column.at_least(column.header.len())
    }
}

/// What the chosen columns of one task are taken from.
pub struct RowSource {
    cells: Vec<Cell>,
    fields: Value,
}

impl RowSource {
    pub fn of_listed(listed: &Listed, now: Timestamp) -> Self {
        Self {
            cells: task_row(listed, now),
            fields: Value::Null,
        }
    }

    pub fn of_view(view: TaskView, now: Timestamp) -> Self {
        let fields = json!(TaskJson::of(&view));
        let listed = Listed {
            task: view.task,
            waiting_on: view.waiting_on,
            needs_worker: view.needs_worker,
            awaited: Vec::new(),
        };
        let cells = task_row(&listed, now);
        Self { cells, fields }
    }

    pub fn table_cell(&self, column: &Chosen) -> Cell {
        match column.place_in_table {
            Some(place) => self.cells[place].clone(),
            None => Cell::new(csv::text(&column.name, &self.fields[&column.name])),
        }
    }

    pub fn csv_cell(&self, column: &Chosen) -> String {
        match column.place_in_table.filter(|_| !column.is_field) {
            Some(place) => csv::inert(self.cells[place].parts().0),
            None => csv::cell(&column.name, &self.fields[&column.name]),
        }
    }
}
