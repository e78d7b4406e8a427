//! `lane`.

use clap::{Args, Subcommand};

use crate::cli::flags::{OrNone, or_none};
use crate::cli::help::examples;
use crate::cli::output::{self, quiet_if_closed};
use crate::cli::{Session, complete};
use crate::error::{Error, Result, quoted};
use crate::json;
use crate::model::{Keep, LaneChange, Name, Rate};
use crate::queue::LaneSummary;
use crate::render::{counted, dashboard};
use crate::time::Span;

/// List, pause, limit and slow down lanes, or keep them small
#[derive(Subcommand)]
#[command(defer = true)]
#[command(after_help = examples!("lane limit images 2"))]
pub enum LaneCommand {
    /// List the lanes, with their counts and controls
    #[command(after_help = examples!("lane list"))]
    List,
    /// Stop new claims in a lane; tasks that are already claimed go on
    #[command(after_help = examples!("lane pause images", "lane pause crawl --for 10m"))]
    Pause {
        #[command(flatten)]
        lane: LaneName,
        /// Resume by itself after this long
        #[arg(long = "for", value_name = "DURATION", value_parser = Span::parse_period)]
        length: Option<Span>,
    },
    /// Allow claims in a lane again
    #[command(after_help = examples!("lane resume images"))]
    Resume(LaneName),
    /// Limit how many of a lane's tasks are held at once, over all workers
    #[command(after_help = examples!("lane limit images 2", "lane limit images none"))]
    Limit {
        #[command(flatten)]
        lane: LaneName,
        /// A number, or none
        #[arg(value_parser = |text: &str| or_none(text, limit))]
        limit: OrNone<u32>,
    },
    /// Limit how often a lane's tasks are claimed, over all workers
    ///
    /// With 10/5s, no window of five seconds has more than ten claims. A retry is a claim too.
    #[command(after_help = examples!("lane rate crawl 10/5s", "lane rate crawl none"))]
    Rate {
        #[command(flatten)]
        lane: LaneName,
        /// A number of claims and a duration, like 10/5s or 100/h, or none
        #[arg(value_parser = |text: &str| or_none(text, str::parse::<Rate>))]
        rate: OrNone<Rate>,
    },
    /// Purge a lane's finished tasks once they have not changed for this long
    ///
    /// Claims, workers and sweeps purge a few tasks at a time. Failed tasks and tasks with a key
    /// are kept. A task is also kept while an open task or an undelivered notice needs it.
    #[command(after_help = examples!("lane keep images 30d", "lane keep images none"))]
    Keep {
        #[command(flatten)]
        lane: LaneName,
        /// A duration, like 30d, or none
        #[arg(value_name = "DURATION", value_parser = |text: &str| or_none(text, Keep::parse_age))]
        age: OrNone<Span>,
    },
}

#[derive(Args)]
pub struct LaneName {
    /// The lane, or '(none)' for the tasks that have no lane
    #[arg(value_name = "LANE", add = complete::lanes())]
    name: Name,
}

fn limit(text: &str) -> Result<u32> {
    match text.parse() {
        Ok(claims @ 1..) => Ok(claims),
        _ => Err(Error::invalid(format!("{} is not a limit", quoted(text)))
            .hint("give a number from 1 up, or none; `claimq lane pause` stops a lane")),
    }
}

impl LaneCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let queue = session.open()?;
        let control = |LaneName { name }, outcome: &str, change: LaneChange| {
            let lane = queue.control_lane(&name, change)?;
            session.confirm(&json::lane(&lane), &format!("The lane {name} {outcome}"))
        };
        match self {
            Self::List => {
                let mut lanes = queue.lanes()?;
                lanes.retain(|LaneSummary { name, controls, .. }| {
                    name.is_some() || controls.is_restricted(queue.now()) || controls.keep.is_some()
                });
                let json: Vec<_> = lanes.iter().map(json::lane).collect();
                let table = || dashboard::lanes(&lanes, output::screen());
                quiet_if_closed(session.answer(&json, table))
            }
            Self::Pause { lane, length } => {
                let outcome = match length {
                    Some(length) => format!("is paused for {length}"),
                    None => "is paused".to_owned(),
                };
                control(lane, &outcome, LaneChange::Pause { length })
            }
            Self::Resume(lane) => control(lane, "is running", LaneChange::Resume),
            Self::Limit { lane, limit } => {
                let outcome = match limit.0 {
                    Some(limit) => format!("is limited to {limit} at once"),
                    None => "has no limit".to_owned(),
                };
                control(lane, &outcome, LaneChange::Limit(limit.0))
            }
            Self::Rate { lane, rate } => {
                let outcome = match rate.0 {
                    Some(Rate { claims, per }) => {
                        format!("allows {} in any {per}", counted(claims, "claim"))
                    }
                    None => "has no rate".to_owned(),
                };
                control(lane, &outcome, LaneChange::Rate(rate.0))
            }
            Self::Keep { lane, age } => {
                let outcome = match age.0 {
                    Some(age) => format!("keeps its finished tasks for {age}"),
                    None => "keeps all its tasks".to_owned(),
                };
                control(lane, &outcome, LaneChange::Keep(age.0))
            }
        }
    }
}
