//! `list`.

use clap::Args;
use serde_json::json;

use crate::cli::Session;
use crate::cli::flags::filter::FilterFlags;
use crate::cli::flags::{self, keywords};
use crate::cli::help::examples;
use crate::cli::output::long_table::LongTable;
use crate::cli::output::{self, Spool};
use crate::error::{Error, OrCannot, Result};
use crate::json::TaskJson;
use crate::keyword::keywords;
use crate::model::{Filter, Sort, Status};
use crate::queue::{Count, Queue, TaskQuery};
use crate::render::columns::{Chosen, RowSource};
use crate::render::{self, Screen, counted, listing};
use crate::spool::SPOOLING;

const ROWS_AT_A_TERMINAL: u32 = 50;
/// A footnote counts no further, so that a page costs the same in any queue.
const MOST_COUNTED: i64 = 10_000;

keywords!(ListFormat as "format" {
    Table = "table",
    Json = "json",
    Jsonl = "jsonl",
    Csv = "csv",
    Ids = "ids",
});

/// List open tasks, in the order in which they would be claimed
#[derive(Args)]
#[command(after_help = examples!(
    "list --mine",
    "list banner resize --words --in notes,errors",
    "list --completed-by me --finished-after monday",
    "list --error 'HTTP 429' --format ids",
    "list banner --all --format csv",
    "list --all --columns id,status,exit_code,time,title",
))]
pub struct ListArgs {
    #[command(flatten)]
    filters: FilterFlags,
    /// Sort by this, like newest or due [default: priority]
    #[arg(long, value_name = "ORDER")]
    sort: Option<Sort>,
    /// List at most N tasks [default: 50 at a terminal]
    ///
    /// The default applies only to a table at a terminal. Any other output has every task.
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    /// Print only how many tasks match
    #[arg(long)]
    count: bool,
    /// Print a table (the default), json, jsonl, csv or ids
    #[arg(long, value_parser = keywords::parser::<ListFormat>())]
    format: Option<ListFormat>,
    /// Print only these columns, like id,status,title
    ///
    /// A name is a column of the table or a field of a task's JSON. The format must be table or
    /// csv.
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        value_parser = keywords::column(),
        hide_possible_values = true,
        conflicts_with = "count"
    )]
    columns: Vec<Chosen>,
}

impl ListArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let screen = output::screen();
        let format = match self.format {
            None if session.json => ListFormat::Json,
            format => format.unwrap_or(ListFormat::Table),
        };
        if session.json && !matches!(format, ListFormat::Json | ListFormat::Jsonl) {
            return Err(flags::format_conflict("--json", format));
        }
        if !self.columns.is_empty() && !matches!(format, ListFormat::Table | ListFormat::Csv) {
            let fault = format!("--columns is for a table or CSV, and the format is {format}");
            return Err(Error::invalid(fault).hint("leave it out, or use --format csv"));
        }
        let is_for_a_person = format == ListFormat::Table && screen.width.is_some();
        let queue = session.open_or_empty()?;
        let mut filter = Filter {
            sort: self.sort,
            limit: self.limit.or(is_for_a_person.then_some(ROWS_AT_A_TERMINAL)),
            ..self.filters.into_filter(&queue)?
        };
        if self.count {
            let count = queue.count(&filter, Count::ALL)?;
            return output::print_json(&(count.visible + count.unseen));
        }
        if is_for_a_person {
            fall_back_to_words(&queue, &mut filter)?;
        }
        let has_footnote = is_for_a_person && self.limit.is_none();
        let mut most = Count::default();
        if has_footnote {
            most.visible = i64::from(ROWS_AT_A_TERMINAL) + MOST_COUNTED;
        }
        if filter.ready && !session.json {
            most.unseen = MOST_COUNTED;
        }
        let Count { visible, unseen } = queue.count(&filter, most)?;
        print_all(queue, &filter, format, &self.columns, screen)?;
        if has_footnote && (visible > 0 || unseen == 0) {
            tell_of_the_rest(visible, &filter);
        }
        let tasks = counted(unseen, "task") + " that you cannot see yet can be claimed.";
        match unseen {
            0 => {}
            MOST_COUNTED => output::tell(&format!("At least {tasks}")),
            _ => output::tell(&tasks),
        }
        Ok(())
    }
}

/// A person who types several words seldom means a phrase. A script gets what it asked for.
fn fall_back_to_words(queue: &Queue, filter: &mut Filter) -> Result<()> {
    let by_words = Filter {
        words: true,
        ..filter.clone()
    };
    if !filter.words
        && by_words.terms().is_ok_and(|words| words.len() > 1)
        && queue.count(filter, Count::visible(1))?.visible == 0
        && queue.count(&by_words, Count::visible(1))?.visible > 0
    {
        output::tell("No task has that phrase. These have all of its words, as with --words.");
        *filter = by_words;
    }
    Ok(())
}

/// Says that the table is empty, or how many of the `matches` it leaves out.
fn tell_of_the_rest(matches: i64, filter: &Filter) {
    let has_only_open =
        filter.stages.is_empty() && filter.statuses.is_empty() && !filter.takes(Status::Resolved);
    output::tell(&match matches - i64::from(ROWS_AT_A_TERMINAL) {
        _ if matches == 0 && has_only_open => {
            "No task matches. --all includes finished ones.".to_owned()
        }
        _ if matches == 0 => "No task matches.".to_owned(),
        MOST_COUNTED.. => {
            format!("… and at least {MOST_COUNTED} more. --limit shows more, and --count how many.")
        }
        more @ 1.. => format!("… and {more} more. --limit {matches} shows them all."),
        _ => return,
    });
}

/// Prints only once the queue is closed, so that a slow reader holds nothing.
fn print_all(
    queue: Queue,
    filter: &Filter,
    format: ListFormat,
    chosen: &[Chosen],
    screen: Screen,
) -> Result<()> {
    let query = TaskQuery::Matching(filter);
    let mut spool = Spool::array_if(format == ListFormat::Json);
    match format {
        ListFormat::Json | ListFormat::Jsonl => {
            queue.each_view(query, |view| spool.push_json(&TaskJson::of(&view)))?
        }
        ListFormat::Csv if !chosen.is_empty() => {
            let mut sheet = csv::Writer::from_writer(spool.writer());
            let names = chosen.iter().map(|column| &column.name);
            sheet.write_record(names).or_cannot(SPOOLING)?;
            queue.each_view(query, |view| {
                let source = RowSource::of_view(view, screen.now);
                let row = chosen.iter().map(|column| source.csv_cell(column));
                sheet.write_record(row).or_cannot(SPOOLING)
            })?;
            sheet.flush().or_cannot(SPOOLING)?;
        }
        ListFormat::Csv => {
            let mut sheet = csv::Writer::from_writer(spool.writer());
            let columns = render::csv::columns();
            sheet.write_record(&columns).or_cannot(SPOOLING)?;
            queue.each_view(query, |view| {
                let row = render::csv::row(&json!(TaskJson::of(&view)), &columns);
                sheet.write_record(row).or_cannot(SPOOLING)
            })?;
            sheet.flush().or_cannot(SPOOLING)?;
        }
        ListFormat::Ids => {
            queue.list(query, |listed| spool.push(&format!("{}\n", listed.task.id)))?
        }
        ListFormat::Table if !chosen.is_empty() => {
            let columns = Vec::from_iter(chosen.iter().map(Chosen::column));
            let mut table = LongTable::new(&columns);
            let mut push = |source: RowSource| {
                let row = chosen.iter().map(|column| source.table_cell(column));
                table.push(&Vec::from_iter(row))
            };
            if chosen.iter().any(Chosen::needs_view) {
                queue.each_view(query, |view| push(RowSource::of_view(view, screen.now)))?;
            } else {
                queue.list(query, |listed| {
                    push(RowSource::of_listed(&listed, screen.now))
                })?;
            }
            drop(queue);
            return table.print(screen.width);
        }
        ListFormat::Table => {
            let mut table = LongTable::new(listing::TASK_COLUMNS);
            queue.list(query, |listed| {
                table.push(&listing::task_row(&listed, screen.now))
            })?;
            drop(queue);
            return table.print(screen.width);
        }
    }
    drop(queue);
    spool.print()
}
