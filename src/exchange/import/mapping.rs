//! Sorting a record's cells by what they give, as a tracker's columns and `--map` say.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::exchange::columns::{MapFlag, Target, Values, look_up};
use crate::exchange::record::Record;
use crate::exchange::syntax::Header;
use crate::exchange::trackers::{PLAIN_COLUMNS, Tracker};
use crate::json::{Field, Fields};
use crate::keyword::normalise;
use crate::model::or_leave_in_payload;

/// Who said what a column means, which decides how strictly it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Flag,
    /// It has claimq's own name.
    Plain,
    Tracker,
}

/// One way in which a column is read.
#[derive(Clone)]
struct Rule {
    target: Target,
    authority: Authority,
    /// Canonical.
    name: String,
    /// The way into a JSON value.
    path: Vec<String>,
    values: Values,
    /// Its place among the rules. The lower wins.
    rank: usize,
}

impl Rule {
    fn takes_cell_whole(&self) -> bool {
        self.path.is_empty() && !self.target.is_list() && !matches!(self.values, Values::With(_))
    }
}

/// A value for a target.
pub struct Given {
    pub target: Target,
    pub authority: Authority,
    pub column: Rc<str>,
    pub field: Field,
    /// Unset if the tracker's table does not have the value.
    pub is_placed: bool,
    rank: usize,
}

/// A cell for the payload.
pub struct Extra {
    pub name: Rc<str>,
    pub field: Field,
    /// Whether the task has all of it in another field too.
    pub is_copy: bool,
}

#[derive(Default)]
pub struct Sorted {
    /// With the one that counts first.
    pub given: Vec<Given>,
    pub extras: Vec<Extra>,
    pub faults: Vec<Error>,
}

/// How the cells of one name are read.
pub struct Reading {
    pub name: Rc<str>,
    pub is_in_payload: bool,
    is_copy: bool,
    rules: Vec<Rule>,
}

impl Reading {
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.rules.iter().map(|rule| rule.target)
    }
}

pub struct Mapping {
    tracker: &'static Tracker,
    flags: Vec<MapFlag>,
    rules: Vec<Rule>,
    by_name: HashMap<Rc<str>, Rc<Reading>>,
    /// The same, in the order in which they were met.
    pub readings: Vec<Rc<Reading>>,
}

impl Mapping {
    /// A file of JSON objects can have any number of names, and of any length.
    const MOST_REMEMBERED: usize = 4096;
    const LONGEST_REMEMBERED: usize = 256;

    pub fn new(tracker: &'static Tracker, flags: &[MapFlag]) -> Self {
        let mut rules = Vec::new();
        let mut add = |target, authority, name: &str, is_path: bool, values| {
            let mut steps = name.split(|c| is_path && c == '.');
            let name = Fields::canonical(steps.next().unwrap_or_default());
            let path = steps.map(str::to_owned).collect();
            rules.push(Rule {
                target,
                authority,
                name,
                path,
                values,
                rank: rules.len(),
            });
        };
        let (mut mapped_targets, mut mapped_names) = (Vec::new(), Vec::new());
        for flag in flags {
            if let MapFlag::Column { target, name } = flag {
                mapped_targets.push(*target);
                mapped_names.push(Fields::canonical(name));
                if !name.is_empty() {
                    add(*target, Authority::Flag, name, false, Values::AsWritten);
                }
                if name.contains('.') {
                    add(*target, Authority::Flag, name, true, Values::AsWritten);
                }
            }
        }
        for column in PLAIN_COLUMNS.iter().filter(|_| tracker.has_plain_columns) {
            let is_taken = mapped_names.iter().any(|name| name == column.name)
                || tracker.columns.iter().any(|own| own.name == column.name);
            if !is_taken && !mapped_targets.contains(&column.target) {
                add(
                    column.target,
                    Authority::Plain,
                    column.name,
                    false,
                    column.values,
                );
            }
        }
        for column in tracker
            .columns
            .iter()
            .filter(|column| !mapped_targets.contains(&column.target))
        {
            add(
                column.target,
                Authority::Tracker,
                column.name,
                true,
                column.values,
            );
        }
        Self {
            tracker,
            flags: flags.to_vec(),
            rules,
            by_name: HashMap::new(),
            readings: Vec::new(),
        }
    }

    pub fn header(&self) -> Header {
        let titles = self
            .rules
            .iter()
            .filter(|rule| rule.target == Target::Title);
        let joins_columns = |rule: &Rule| {
            rule.authority == Authority::Tracker
                || (rule.authority == Authority::Flag
                    && (rule.target.is_list() || rule.target == Target::Notes))
        };
        Header {
            titles: titles.map(|rule| rule.name.clone()).collect(),
            usual_name: self.tracker.usual_name,
            may_repeat: self.rules.iter().any(joins_columns),
        }
    }

    pub fn reads(&self, target: Target) -> bool {
        self.rules.iter().any(|rule| rule.target == target)
    }

    /// The columns that `--map` names, and that have not been met.
    pub fn missing_columns(&self) -> impl Iterator<Item = &str> {
        let is_met = |target: Target, name: &str| {
            let mut rules = self.readings.iter().flat_map(|reading| &reading.rules);
            let start = Fields::canonical(name.split('.').next().unwrap_or_default());
            rules.any(|rule| {
                rule.target == target && [&Fields::canonical(name), &start].contains(&&rule.name)
            })
        };
        self.flags.iter().filter_map(move |flag| match flag {
            MapFlag::Column { target, name } if !name.is_empty() && !is_met(*target, name) => {
                Some(name.as_str())
            }
            _ => None,
        })
    }

    pub fn reading(&mut self, name: &Rc<str>) -> Rc<Reading> {
        if let Some(reading) = self.by_name.get(name) {
            return reading.clone();
        }
        let canonical = Fields::canonical(name);
        let usual = self.usual_name(name);
        let is_for_it = |rule: &&Rule| {
            rule.name == canonical || (rule.authority == Authority::Tracker && rule.name == usual)
        };
        let rules: Vec<Rule> = self.rules.iter().filter(is_for_it).cloned().collect();
        let is_used_up = rules.iter().any(uses_up);
        let is_copy = is_used_up
            && self.tracker.has_copies_in_payload
            && !PLAIN_COLUMNS.iter().any(|column| column.name == canonical);
        let is_remembered =
            self.readings.len() < Self::MOST_REMEMBERED && name.len() <= Self::LONGEST_REMEMBERED;
        let reading = Rc::new(Reading {
            name: name.clone(),
            is_in_payload: is_copy || !is_used_up,
            is_copy,
            rules,
        });
        if is_remembered {
            self.by_name.insert(name.clone(), reading.clone());
            self.readings.push(reading.clone());
        }
        reading
    }

    /// Canonical. pandas and R tell a repeated header apart as `Labels.1`.
    fn usual_name(&self, name: &str) -> String {
        let name = match name.rsplit_once('.') {
            Some((start, count)) if count.parse::<u16>().is_ok() => start,
            _ => name,
        };
        Fields::canonical((self.tracker.usual_name)(name).unwrap_or(name))
    }

    pub fn sort(&mut self, record: Record) -> Sorted {
        let mut sorted = Sorted::default();
        for (place, (name, field)) in record.cells.into_iter().enumerate() {
            // Most records have the first one's names, in its order.
            let reading = match self.readings.get(place) {
                Some(reading) if reading.name == name => reading.clone(),
                _ => self.reading(&name),
            };
            if let [rule] = &reading.rules[..]
                && rule.takes_cell_whole()
                && !(reading.is_in_payload || field.is_absent())
            {
                self.give(rule, &name, field, &mut sorted);
                continue;
            }
            for rule in reading.rules.iter().filter(|_| !field.is_absent()) {
                match values(rule, &field) {
                    Ok(values) => {
                        for value in values {
                            self.give(rule, &name, value, &mut sorted);
                        }
                    }
                    Err(fault) => sorted.faults.push(fault_in(rule.target, fault)),
                }
            }
            if reading.is_in_payload {
                sorted.extras.push(Extra {
                    name,
                    field,
                    is_copy: reading.is_copy,
                });
            }
        }
        let authority = if self.tracker.has_plain_columns {
            Authority::Plain
        } else {
            Authority::Tracker
        };
        for (target, field) in record.known {
            let is_mapped = |flag: &MapFlag| matches!(flag, MapFlag::Column { target: mapped, .. } if *mapped == target);
            if !self.flags.iter().any(is_mapped) {
                let (name, path, values) = (String::new(), Vec::new(), Values::AsWritten);
                let rule = Rule {
                    target,
                    authority,
                    name,
                    path,
                    values,
                    rank: usize::MAX,
                };
                self.give(&rule, &Rc::default(), field, &mut sorted);
            }
        }
        sorted
            .given
            .sort_by_key(|given| (given.authority, given.rank));
        sorted
    }

    /// Puts one value into claimq's words.
    fn give(&self, rule: &Rule, column: &Rc<str>, field: Field, sorted: &mut Sorted) {
        let translated = self.flags.iter().find_map(|flag| match flag {
            MapFlag::Value { target, from, to }
                if *target == rule.target && *from == normalise(&field.as_text()) =>
            {
                Some(to.as_str())
            }
            _ => None,
        });
        let word = match rule.values {
            _ if translated.is_some() => translated,
            Values::Only(words) | Values::Also(words) => look_up(words, &field.as_text()),
            Values::Filled(word) => Some(word),
            Values::AsWritten | Values::With(_) => None,
        };
        let is_placed = word.is_some() || !matches!(rule.values, Values::Only(_));
        let field = word.map_or(field, Field::from);
        // A word of the user's own outranks what the tracker's other columns say.
        let outranks = translated.is_some()
            && rule.authority == Authority::Tracker
            && rule.target == Target::Status;
        let authority = if outranks {
            Authority::Flag
        } else {
            rule.authority
        };
        if !field.is_absent() {
            let (target, column, rank) = (rule.target, column.clone(), rule.rank);
            sorted.given.push(Given {
                target,
                authority,
                column,
                field,
                is_placed,
                rank,
            });
        }
    }
}

/// Names the field, and says how to leave a column unread that may never have meant that field.
pub fn fault_in(target: Target, fault: Error) -> Error {
    if target.may_be_data() {
        or_leave_in_payload(fault, target).at(target)
    } else {
        fault.at(target)
    }
}

/// Whether the task has all that the column says, so that the payload need not.
fn uses_up(rule: &Rule) -> bool {
    use Target::*;
    match rule.authority {
        _ if !rule.path.is_empty() => false,
        Authority::Plain => !rule.target.may_be_data(),
        // The name may have no account.
        Authority::Flag => rule.target != AssignedTo,
        Authority::Tracker => matches!(
            rule.target,
            Title | Description | Section | Notes | Tags | Indent
        ),
    }
}

/// The values that a cell has for a rule.
fn values(rule: &Rule, cell: &Field) -> Result<Vec<Field>> {
    let found = if rule.path.is_empty() {
        vec![cell.clone()]
    } else {
        follow(&cell.as_value(), &rule.path)
    };
    match rule.values {
        Values::With(read) => Ok(found.iter().flat_map(read).collect()),
        _ if rule.target.is_list() && rule.path.is_empty() => cell.clone().items(),
        _ => Ok(found),
    }
}

/// A list on the way stands for each of its items.
fn follow(value: &Value, path: &[String]) -> Vec<Field> {
    match (value, path) {
        (Value::Null, _) => Vec::new(),
        (Value::Array(items), _) => {
            // A list of objects may have been cut down to their names.
            let each = |item: &Value| follow(item, if item.is_string() { &[] } else { path });
            items.iter().flat_map(each).collect()
        }
        (_, []) => vec![Field::from(value)],
        (_, [step, rest @ ..]) => follow(&value[step], rest),
    }
}
