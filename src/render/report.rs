//! The report on a period, as tables for a terminal or in Markdown.

use itertools::Itertools;

use super::Screen;
use super::table::{self, Cell, Column};
use super::text::one_line;
use super::words::{self, ALARM, BOLD, DIM, WARNING, counted, styled};
use crate::markup;
use crate::model::report::{Ended, LaneTimes, Wait};
use crate::model::{Account, Report, Status, lane_name};
use crate::time::{Span, Zone};

/// A part of the report, in terms that either form can draw.
struct Section {
    heading: &'static str,
    /// This sentence covers all the tasks, and the rows may not.
    summary: String,
    columns: &'static [Column],
    rows: Vec<Vec<Cell>>,
    left_out: usize,
}

const ID: Column = Column::new("ID").right();
const TITLE: Column = Column::new("TITLE").cut_to(20);
const LANE: Column = Column::new("LANE").cut_to(8).optional(3);
const BY: Column = Column::new("BY").cut_to(8);
const WHEN: Column = Column::new("WHEN").optional(4);
const WAITED: Column = Column::new("WAITED").right().optional(2);
const WORKED: Column = Column::new("WORKED").right().optional(1);

/// Finished and failed tasks differ only in their last column.
const fn ended_columns(last: Column) -> [Column; 8] {
    [ID, TITLE, LANE, BY, WHEN, WAITED, WORKED, last]
}

pub fn text(report: &Report, screen: Screen) -> String {
    let mut out = screen.paragraph("", &period(report));
    for section in sections(report) {
        let heading = styled(BOLD, section.heading);
        out += &format!(
            "\n{}",
            screen.paragraph("", &format!("{heading}  {}", one_line(&section.summary)))
        );
        out += &table::whole(section.columns, section.rows.into_iter(), screen);
        if section.left_out > 0 {
            out += &(styled(
                DIM,
                format!("… and {} more. --limit shows more.", section.left_out),
            ) + "\n");
        }
    }
    out
}

pub fn markdown(report: &Report) -> String {
    let mut out = format!("# Report\n\n{}\n", period(report));
    for section in sections(report) {
        out += &format!(
            "\n## {}\n\n{}\n",
            section.heading,
            inert(&one_line(&section.summary))
        );
        let text = |row: &[Cell], place: usize| inert(row[place].parts().0);
        let is_filled =
            |place: &usize| section.rows.iter().any(|row| !text(row, *place).is_empty());
        let places = Vec::from_iter((0..section.columns.len()).filter(is_filled));
        let line = |cell: &dyn Fn(usize) -> String| {
            format!(
                "| {} |\n",
                places.iter().map(|place| cell(*place)).join(" | ")
            )
        };
        if !section.rows.is_empty() {
            out += "\n";
            out += &line(&|place| section.columns[place].header.to_lowercase());
            out += &line(&|place| {
                if section.columns[place].right_aligned {
                    "--:"
                } else {
                    "---"
                }
                .to_owned()
            });
            out.extend(
                section
                    .rows
                    .iter()
                    .map(|row| line(&|place| text(row, place))),
            );
        }
        if section.left_out > 0 {
            out += &format!("\n… and {} more.\n", section.left_out);
        }
    }
    out
}

/// Text that stays text in a table of Markdown.
fn inert(text: &str) -> String {
    markup::escaped(text, false).replace('|', r"\|")
}

fn period(report: &Report) -> String {
    let ([since, until], counts) = (
        [report.since, report.until].map(|time| Zone::local().minute(time)),
        &report.counts,
    );
    format!(
        "From {since} to {until}: {} finished, {} failed and {} cancelled.",
        counts.finished, counts.failed, counts.cancelled
    )
}

fn sections(report: &Report) -> Vec<Section> {
    let counts = &report.counts;
    let doers = report.finished_by.iter().map(|doer| {
        format!(
            "{} by {}",
            doer.count,
            doer.account.as_deref().unwrap_or("nobody on record")
        )
    });
    let awaited = report.waiting_for.iter().map(|awaited| {
        let longest = Span::from_millis(awaited.longest_ms).rough();
        format!(
            "{} for {} (up to {longest})",
            awaited.count,
            whom(awaited.account.as_ref())
        )
    });
    let summary = |count, parts: String| match count {
        0 => "Nothing.".to_owned(),
        _ if parts.is_empty() => format!("{}.", counted(count, "task")),
        _ => format!("{}: {parts}.", counted(count, "task")),
    };
    let mut sections = vec![
        Section {
            heading: "Finished",
            summary: summary(counts.finished, doers.format(", ").to_string()),
            columns: &const { ended_columns(Column::new("STATUS")) },
            rows: report.finished.iter().map(ended_row).collect(),
            left_out: counts.finished - report.finished.len(),
        },
        Section {
            heading: "Failed",
            summary: summary(counts.failed, String::new()),
            columns: &const { ended_columns(Column::new("ERROR").cut_to(20)) },
            rows: report.failed.iter().map(ended_row).collect(),
            left_out: counts.failed - report.failed.len(),
        },
        Section {
            heading: "Waiting now",
            summary: summary(counts.waiting, awaited.format(", ").to_string()),
            columns: &const {
                [
                    ID,
                    TITLE,
                    LANE,
                    Column::new("NEEDS"),
                    Column::new("FROM").cut_to(8),
                    Column::new("FOR").right(),
                ]
            },
            rows: report.waiting.iter().map(wait_row).collect(),
            left_out: counts.waiting - report.waiting.len(),
        },
    ];
    sections.extend((!report.lanes.is_empty()).then(|| Section {
        heading: "Time by lane",
        summary: "Of the finished and failed tasks, over all attempts.".to_owned(),
        columns: &const {
            [
                Column::new("LANE").cut_to(8),
                Column::new("FINISHED").right(),
                Column::new("FAILED").right(),
                Column::new("MEDIAN WAIT").right(),
                Column::new("MEDIAN WORK").right(),
                Column::new("TOTAL WAIT").right().optional(2),
                Column::new("TOTAL WORK").right().optional(1),
            ]
        },
        rows: report.lanes.iter().map(lane_row).collect(),
        left_out: 0,
    }));
    sections
}

fn whom(account: Option<&Account>) -> &str {
    account.map_or("staff", |account| account)
}

fn time(millis: impl Into<Option<i64>>) -> Cell {
    Cell::maybe(
        millis
            .into()
            .map(Span::from_millis)
            .map(words::running_time),
    )
}

fn ended_row(task: &Ended) -> Vec<Cell> {
    vec![
        Cell::new(task.id).style(DIM),
        Cell::new(&task.title),
        Cell::maybe(task.lane.as_ref()),
        Cell::maybe(task.by.as_ref()),
        Cell::new(Zone::local().minute(task.at)).style(DIM),
        time(task.waited_ms),
        time(task.worked_ms),
        match task.status {
            Status::Review => Cell::new("in review").style(WARNING),
            _ => Cell::maybe(task.error.as_ref()).style(ALARM),
        },
    ]
}

fn wait_row(wait: &Wait) -> Vec<Cell> {
    vec![
        Cell::new(wait.id).style(DIM),
        Cell::new(&wait.title),
        Cell::maybe(wait.lane.as_ref()),
        Cell::new(wait.needs),
        Cell::new(whom(wait.account.as_ref())),
        Cell::new(Span::from_millis(wait.waited_ms).rough()),
    ]
}

fn lane_row(lane: &LaneTimes) -> Vec<Cell> {
    vec![
        Cell::new(lane_name(lane.lane.as_ref())),
        Cell::new(lane.finished),
        Cell::new(lane.failed),
        time(lane.median_waited_ms),
        time(lane.median_worked_ms),
        time(lane.waited_ms),
        time(lane.worked_ms),
    ]
}
