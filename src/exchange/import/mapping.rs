//! Sorting a record's cells by what they give, as a tracker's columns and `--map` say.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::exchange::columns::{Target, Values, look_up, plain_columns};
use crate::exchange::map_flag::MapFlag;
use crate::exchange::record::RawRecord;
use crate::exchange::syntax::HeaderRules;
use crate::exchange::trackers::Tracker;
use crate::json::{Field, Fields};
use crate::keyword::normalise;
use crate::model::or_leave_in_payload;

/// Who said what a column means, which decides how strictly it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Flag,
    /// The column has claimq's own name.
    Plain,
    Tracker,
}

/// One way in which a column is read.
#[derive(Clone)]
struct Rule {
    target: Target,
    authority: Authority,
    /// The canonical name of the column.
    name: String,
    /// The way into a JSON value.
    path: Vec<String>,
    values: Values,
    /// The place among the rules, of which the lowest wins.
    rank: usize,
}

impl Rule {
    /// Reads the column `name` as it is written. The rule ranks last until it is given a place.
    fn whole(target: Target, authority: Authority, name: &str) -> Self {
        Self {
            target,
            authority,
            name: Fields::canonical(name),
            path: Vec::new(),
            values: Values::AsWritten,
            rank: usize::MAX,
        }
    }

    /// Each dot in `name` leads into a JSON value.
    fn dotted(target: Target, authority: Authority, name: &str) -> Self {
        let mut steps = name.split('.');
        let mut rule = Self::whole(target, authority, steps.next().unwrap_or_default());
        rule.path.extend(steps.map(str::to_owned));
        rule
    }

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
    /// Whether the tracker's table has the value, or need not have it.
    pub is_placed: bool,
    rank: usize,
}

/// A cell for the payload, with its column.
pub type Extra = (Rc<ColumnUse>, Field);

#[derive(Default)]
pub struct SortedCells {
    /// Among the values for one target, the one that counts comes first.
    pub given: Vec<Given>,
    pub extras: Vec<Extra>,
    pub faults: Vec<Error>,
}

/// How the cells of one name are read.
pub struct ColumnUse {
    pub name: Rc<str>,
    pub targets: BTreeSet<Target>,
    pub is_in_payload: bool,
    /// Whether the task has all of the cell in a field, besides the payload.
    pub is_copy: bool,
    rules: Vec<Rule>,
}

pub struct Mapping<'a> {
    tracker: &'static Tracker,
    flags: &'a [MapFlag],
    /// Each target for which `--map` names a column, with that name.
    mapped: Vec<(Target, &'a str)>,
    rules: Vec<Rule>,
    by_name: HashMap<Rc<str>, Rc<ColumnUse>>,
    /// The values of `by_name`, in the order in which the file has them.
    pub columns: Vec<Rc<ColumnUse>>,
}

impl<'a> Mapping<'a> {
    /// A file of JSON objects can have any number of names, and of any length.
    const MOST_REMEMBERED: usize = 4096;
    const LONGEST_REMEMBERED: usize = 256;

    pub fn new(tracker: &'static Tracker, flags: &'a [MapFlag]) -> Self {
        let (mut rules, mut mapped) = (Vec::new(), Vec::new());
        for flag in flags {
            if let MapFlag::Column { target, name } = flag {
                mapped.push((*target, name.as_str()));
                if !name.is_empty() {
                    rules.push(Rule::whole(*target, Authority::Flag, name));
                }
                if name.contains('.') {
                    rules.push(Rule::dotted(*target, Authority::Flag, name));
                }
            }
        }
        let is_mapped = |target| mapped.iter().any(|(other, _)| *other == target);
        for (target, name) in plain_columns().filter(|_| tracker.has_plain_columns) {
            let is_taken = mapped
                .iter()
                .any(|(_, other)| Fields::canonical(other) == name)
                || tracker.columns.iter().any(|own| own.name == name);
            if !is_taken && !is_mapped(target) {
                rules.push(Rule::whole(target, Authority::Plain, name));
            }
        }
        for column in tracker.columns.iter().filter(|own| !is_mapped(own.target)) {
            let mut rule = Rule::dotted(column.target, Authority::Tracker, column.name);
            rule.values = column.values;
            rules.push(rule);
        }
        for (rank, rule) in rules.iter_mut().enumerate() {
            rule.rank = rank;
        }
        Self {
            tracker,
            flags,
            mapped,
            rules,
            by_name: HashMap::new(),
            columns: Vec::new(),
        }
    }

    pub fn header(&self) -> HeaderRules {
        let rules = self.rules.iter();
        let titles = rules.filter(|rule| rule.target == Target::Title);
        let joins_columns = |rule: &Rule| {
            rule.authority == Authority::Tracker
                || (rule.authority == Authority::Flag
                    && (rule.target.is_list() || rule.target == Target::Notes))
        };
        HeaderRules {
            titles: titles.map(|rule| rule.name.clone()).collect(),
            usual_name: self.tracker.usual_name,
            may_repeat: self.rules.iter().any(joins_columns),
        }
    }

    pub fn reads(&self, target: Target) -> bool {
        self.rules.iter().any(|rule| rule.target == target)
    }

    /// Returns the columns that `--map` names, and that have not been met.
    pub fn missing_columns(&self) -> impl Iterator<Item = &str> {
        let is_missing = |(target, name): &&(Target, &str)| {
            let start = name.split('.').next().unwrap_or_default();
            let names = [name, start].map(Fields::canonical);
            let mut met = self.columns.iter().flat_map(|column| &column.rules);
            !name.is_empty()
                && !met.any(|rule| rule.target == *target && names.contains(&rule.name))
        };
        self.mapped.iter().filter(is_missing).map(|(_, name)| *name)
    }

    pub fn column(&mut self, name: &Rc<str>) -> Rc<ColumnUse> {
        if let Some(column) = self.by_name.get(name) {
            return column.clone();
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
            && !plain_columns().any(|(_, name)| name == canonical);
        let column = Rc::new(ColumnUse {
            name: name.clone(),
            targets: rules.iter().map(|rule| rule.target).collect(),
            is_in_payload: is_copy || !is_used_up,
            is_copy,
            rules,
        });
        if self.columns.len() < Self::MOST_REMEMBERED && name.len() <= Self::LONGEST_REMEMBERED {
            self.by_name.insert(name.clone(), column.clone());
            self.columns.push(column.clone());
        }
        column
    }

    /// Returns the canonical name in the tracker's table. pandas and R tell a repeated header apart
    /// as `Labels.1`.
    fn usual_name(&self, name: &str) -> String {
        let name = match name.rsplit_once('.') {
            Some((start, count)) if count.parse::<u16>().is_ok() => start,
            _ => name,
        };
        Fields::canonical((self.tracker.usual_name)(name).unwrap_or(name))
    }

    pub fn sort(&mut self, record: RawRecord) -> SortedCells {
        let mut sorted = SortedCells::default();
        for (place, (name, field)) in record.cells.into_iter().enumerate() {
            // Most records have the first one's names, in its order.
            let column = match self.columns.get(place) {
                Some(column) if column.name == name => column.clone(),
                _ => self.column(&name),
            };
            if let [rule] = &column.rules[..]
                && rule.takes_cell_whole()
                && !(column.is_in_payload || field.is_absent())
            {
                self.give(rule, &name, field, &mut sorted);
                continue;
            }
            for rule in column.rules.iter().filter(|_| !field.is_absent()) {
                match values(rule, &field) {
                    Ok(values) => {
                        for value in values {
                            self.give(rule, &name, value, &mut sorted);
                        }
                    }
                    Err(fault) => sorted.faults.push(fault_in(rule.target, fault)),
                }
            }
            if column.is_in_payload {
                sorted.extras.push((column, field));
            }
        }
        let authority = if self.tracker.has_plain_columns {
            Authority::Plain
        } else {
            Authority::Tracker
        };
        for (target, field) in record.known {
            if self.mapped.iter().all(|(other, _)| *other != target) {
                let rule = Rule::whole(target, authority, "");
                self.give(&rule, &Rc::default(), field, &mut sorted);
            }
        }
        sorted
            .given
            .sort_by_key(|given| (given.authority, given.rank));
        sorted
    }

    /// Puts one value into claimq's words.
    fn give(&self, rule: &Rule, column: &Rc<str>, field: Field, sorted: &mut SortedCells) {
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
        let authority = match (rule.authority, rule.target) {
            // A word of the user's own outranks what the tracker's other columns say.
            (Authority::Tracker, Target::Status) if translated.is_some() => Authority::Flag,
            (authority, _) => authority,
        };
        if !field.is_absent() {
            sorted.given.push(Given {
                target: rule.target,
                authority,
                column: column.clone(),
                field,
                is_placed,
                rank: rule.rank,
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

/// Returns the values that a cell has for a rule.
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
