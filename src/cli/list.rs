//! `list`.

use clap::Args;

use super::output::{self, Spool};
use super::{Session, complete};
use crate::error::{Attempt, Error, Result};
use crate::keyword::keywords;
use crate::model::{Account, Filter, Name, Priority, Sort, Source, Stage, StatusChoice};
use crate::queue::Reader;
use crate::render::table::Layout;
use crate::render::{self, Screen, listing};
use crate::spool::SPOOLING;
use crate::wire::TaskJson;

const ROWS_AT_A_TERMINAL: u32 = 50;
const ROWS_IN_A_BATCH: usize = 500;

keywords!(ListFormat as "format" {
    Table = "table",
    Json = "json",
    Jsonl = "jsonl",
    Csv = "csv",
    Ids = "ids",
});

#[derive(Args)]
pub struct List {
    /// Words to find in a title or a description, in any letter case
    text: Vec<String>,
    /// Only this status; may be repeated
    #[arg(long, short, value_delimiter = ',')]
    status: Vec<StatusChoice>,
    /// Every status, and every stage but the trash
    #[arg(long, short)]
    all: bool,
    /// Only this stage; may be repeated
    #[arg(long, value_delimiter = ',')]
    stage: Vec<Stage>,
    /// Only this lane; may be repeated
    #[arg(long, short, alias = "queue", add = complete::lanes())]
    lane: Vec<Name>,
    /// Only this type; may be repeated
    #[arg(long = "type", value_name = "TYPE")]
    kind: Vec<Name>,
    /// Only this priority; may be repeated
    #[arg(long, short, value_delimiter = ',')]
    priority: Vec<Priority>,
    /// Only tasks assigned to this account
    #[arg(long, alias = "assign", value_name = "ACCOUNT", add = complete::accounts())]
    assigned: Option<Account>,
    /// Only tasks that this account wrote
    #[arg(long, value_name = "ACCOUNT", add = complete::accounts())]
    author: Option<Account>,
    /// Only tasks assigned to you or held by you, and your private ones
    #[arg(long)]
    mine: bool,
    /// Only those that you could claim now, of the tasks that you can see
    #[arg(long)]
    ready: bool,
    /// Only open tasks that are past their due date
    #[arg(long)]
    overdue: bool,
    /// Only tasks from this system
    #[arg(long, value_name = "TEXT")]
    source: Option<Source>,
    /// The order [default: priority]
    #[arg(long, value_name = "ORDER")]
    sort: Option<Sort>,
    /// At most this many [default: 50 for a table at a terminal, or else all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Print only how many tasks match
    #[arg(long)]
    count: bool,
    /// How to print them [default: table]
    #[arg(long)]
    format: Option<ListFormat>,
}

impl List {
    pub fn run(self, session: &Session) -> Result<()> {
        let screen = output::screen();
        let format = match (self.format, session.json) {
            (None, true) => ListFormat::Json,
            (None, false) => ListFormat::Table,
            (Some(format @ (ListFormat::Table | ListFormat::Csv | ListFormat::Ids)), true) => {
                return Err(Error::invalid(format!("--json cannot be used with --format {format}")).hint("choose one"));
            }
            (Some(format), _) => format,
        };
        let is_for_a_person = format == ListFormat::Table && screen.width.is_some();
        let filter = Filter {
            text: (!self.text.is_empty()).then(|| self.text.join(" ")),
            statuses: self.status,
            stages: self.stage,
            all: self.all,
            lanes: self.lane,
            kinds: self.kind,
            priorities: self.priority,
            assigned_to: self.assigned,
            author: self.author,
            source: self.source,
            mine: self.mine,
            ready: self.ready,
            overdue: self.overdue,
            sort: self.sort,
            limit: self.limit.or(is_for_a_person.then_some(ROWS_AT_A_TERMINAL)),
            offset: 0,
        };
        let queue = session.open_or_empty()?;
        if self.count {
            return output::print_json(&queue.read(|reader| reader.count(&filter))?);
        }
        let mut spool = Spool::new();
        let footnote = queue.read(|reader| {
            write(reader, &filter, format, screen, &mut spool)?;
            Ok(if is_for_a_person && self.limit.is_none() { footnote(reader.count(&filter)?, &filter) } else { None })
        })?;
        drop(queue);
        if format == ListFormat::Json { spool.print_array() } else { spool.print() }?;
        footnote.iter().for_each(|line| output::tell(line));
        Ok(())
    }
}

fn footnote(matches: i64, filter: &Filter) -> Option<String> {
    match matches - i64::from(ROWS_AT_A_TERMINAL) {
        _ if matches == 0 && (filter.all || !filter.stages.is_empty() || !filter.statuses.is_empty()) => {
            Some("No task matches.".to_owned())
        }
        _ if matches == 0 => Some("No task matches. --all includes finished ones.".to_owned()),
        more @ 1.. => Some(format!("… and {more} more. --limit {matches} shows them all.")),
        _ => None,
    }
}

fn write(reader: &Reader, filter: &Filter, format: ListFormat, screen: Screen, spool: &mut Spool) -> Result<()> {
    let each_json = |visit: &mut dyn FnMut(&TaskJson) -> Result<()>| {
        reader.list(filter, |task, waits| visit(&TaskJson::of(&reader.view_of_listed(task, waits)?)))
    };
    match format {
        ListFormat::Table => write_table(reader, filter, screen, spool),
        ListFormat::Ids => reader.list(filter, |task, _| spool.push(&format!("{}\n", task.id))),
        ListFormat::Json => each_json(&mut |task| spool.push_item(task)),
        ListFormat::Jsonl => each_json(&mut |task| spool.push(&output::json_line(task)?)),
        ListFormat::Csv => {
            let mut sheet = csv::Writer::from_writer(spool.writer());
            sheet.write_record(render::csv::COLUMNS).trying(SPOOLING)?;
            each_json(&mut |task| sheet.write_record(render::csv::row(&serde_json::json!(task))).trying(SPOOLING))?;
            sheet.flush().trying(SPOOLING)
        }
    }
}

/// A table too long to hold is read twice in the one snapshot: to measure it, and to draw it.
fn write_table(reader: &Reader, filter: &Filter, screen: Screen, spool: &mut Spool) -> Result<()> {
    let (mut layout, mut rows) = (Layout::new(listing::TASK_COLUMNS), Vec::new());
    reader.list(filter, |task, waits| {
        let row = listing::task_row(&task, &waits, screen.now);
        layout.measure(&row);
        rows.extend((rows.len() < ROWS_IN_A_BATCH).then_some(row));
        Ok(())
    })?;
    if rows.is_empty() {
        return Ok(());
    }
    layout.fit_to(screen.width);
    spool.push(&layout.header())?;
    if rows.len() == ROWS_IN_A_BATCH {
        rows.clear();
        reader.list(filter, |task, waits| {
            rows.push(listing::task_row(&task, &waits, screen.now));
            if rows.len() == ROWS_IN_A_BATCH { spool.push(&layout.draw(&std::mem::take(&mut rows))) } else { Ok(()) }
        })?;
    }
    spool.push(&layout.draw(&rows))
}
