//! `status`.

use clap::Args;
use serde_json::json;

use crate::cli::flags::{chosen_format, format_conflict};
use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::{Session, complete, exit};
use crate::error::{Error, Result};
use crate::json;
use crate::keyword::keywords;
use crate::model::Name;
use crate::render::{dashboard, problems, prometheus};
use crate::selection::NameList;
use crate::time::Span;

keywords!(StatusFormat as "format" {
    Text = "text",
    Json = "json",
    Prometheus = "prometheus",
});

/// Show what needs you, and how each lane stands (the default)
#[derive(Args, Default)]
#[command(after_help = examples!(
    "status",
    "status --check --max-age 30m --lane images",
    "status --format prometheus > claimq.tmp && mv claimq.tmp claimq.prom",
))]
pub struct StatusArgs {
    /// Print a line for each problem, and exit 8 if there is any
    ///
    /// The problems are: a failed task, an expired lease, a task that has been ready too long, a
    /// lost worker, an undelivered notice, and a schedule that is late, stuck or broken.
    #[arg(long)]
    check: bool,
    /// With --check, how long a ready task may go unclaimed [default: 1h]
    ///
    /// A schedule counts as stuck when one run has held back later runs for this long.
    #[arg(long, value_name = "DURATION", requires = "check", value_parser = Span::parse_long)]
    max_age: Option<Span>,
    /// Check or measure only these lanes, like a,b; exit 4 if one is unknown; may be repeated
    #[arg(long, short, add = complete::lanes())]
    lane: Vec<NameList>,
    /// The output format; prometheus suits node_exporter's textfile collector [default: text]
    #[arg(long)]
    format: Option<StatusFormat>,
}

impl StatusArgs {
    pub fn run(self, session: &Session) -> Result<u8> {
        let format = chosen_format(self.format, session.json, StatusFormat::Json)?
            .unwrap_or(StatusFormat::Text);
        let lanes = NameList::flatten(self.lane);
        // To a monitor, a missing queue is an error, and not a healthy and empty one.
        let printed = match format {
            StatusFormat::Prometheus if self.check => {
                return Err(format_conflict("--check", format));
            }
            _ if self.check => {
                return check(session, &lanes, self.max_age.unwrap_or(Span::HOUR), format);
            }
            StatusFormat::Prometheus => {
                output::print(&prometheus::metrics(&session.open()?.health(&lanes)?))
            }
            _ if !lanes.is_empty() => {
                let mistake = Error::invalid("--lane is for --check and --format prometheus");
                return Err(mistake.hint("add one of them, or see `claimq list --lane`"));
            }
            StatusFormat::Json => {
                let queue = session.open_or_empty()?;
                let mut json = json::dashboard(&queue.dashboard()?);
                json["db"] = queue.location().to_string().into();
                json["db_from"] = json!(session.source());
                output::print_json(&json)
            }
            StatusFormat::Text => {
                let queue = session.open_or_empty()?;
                let screen = output::screen();
                let text = dashboard::dashboard(&queue.dashboard()?, screen);
                let name =
                    dashboard::heading(queue.location(), session.source().in_words(), screen);
                output::print(&(name + &text))
            }
        };
        quiet_if_closed(printed).and(Ok(exit::SUCCESS))
    }
}

fn check(session: &Session, lanes: &[Name], max_age: Span, format: StatusFormat) -> Result<u8> {
    let health = session.open()?.health(lanes)?;
    let found = health.problems(max_age);
    let line = |problem| problems::line(problem, health.now);
    quiet_if_closed(if format == StatusFormat::Json {
        let as_json = |problem| json::problem(problem, &line(problem));
        let problems = Vec::from_iter(found.iter().map(as_json));
        output::print_json(&json!({ "ok": found.is_empty(), "problems": problems }))
    } else {
        let lines = found.iter().map(|problem| line(problem) + "\n");
        output::print(&String::from_iter(lines))
    })?;
    Ok(exit::of_success(found.is_empty()))
}
