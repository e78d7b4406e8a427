//! `report`.

use clap::Args;

use crate::cli::flags::filter::FilterFlags;
use crate::cli::flags::{chosen_format, keywords};
use crate::cli::help::examples;
use crate::cli::help::headings::GlobalsLast;
use crate::cli::{Session, output};
use crate::error::{Result, quoted};
use crate::keyword::keywords;
use crate::model::Filter;
use crate::render::report;
use crate::time::{Timestamp, parse_past};

const ROWS_FOR_A_PERSON: u32 = 50;

keywords!(ReportFormat as "format" {
    Table = "table",
    Markdown = "markdown" | "md",
    Json = "json",
});

/// Say what was finished, what failed and what waits for whom, with times
///
/// A task's working time is the sum of its attempts. The rest of its time counts as waiting. The
/// report covers only the tasks that you can see.
#[derive(Args)]
#[command(after_help = examples!(
    "report --since monday",
    "report --since 2w --lane images --format markdown",
))]
#[command(globals_last())]
pub struct ReportArgs {
    /// The start of the period, like monday, 2w or 2027-01-04 [default: 7d]
    #[arg(long, value_name = "TIME", value_parser = parse_past, allow_hyphen_values = true)]
    since: Option<Timestamp>,
    /// How to print the report [default: table]
    #[arg(long, value_parser = keywords::parser::<ReportFormat>())]
    format: Option<ReportFormat>,
    /// List at most this many tasks in each section [default: 50, or all in JSON]
    ///
    /// The counts and times still cover every task.
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    #[command(flatten, next_help_heading = "Filters, as for list")]
    filters: FilterFlags,
}

impl ReportArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let format = chosen_format(self.format, session.json, ReportFormat::Json)?
            .unwrap_or(ReportFormat::Table);
        let queue = session.open_or_empty()?;
        let filter = Filter {
            limit: (self.limit).or((format != ReportFormat::Json).then_some(ROWS_FOR_A_PERSON)),
            ..self.filters.into_filter(&queue)?
        };
        if let Some(text) = &filter.text {
            let text = quoted(text);
            session.remark(&format!(
                "This covers only the tasks that have the text {text}. --since sets the period."
            ));
        }
        let found = queue.report(&filter, self.since)?;
        drop(queue);
        match format {
            ReportFormat::Table => output::print(&report::text(&found, output::screen())),
            ReportFormat::Markdown => output::print(&report::markdown(&found)),
            ReportFormat::Json => output::print_json(&found),
        }
    }
}
