//! `lane`.

use clap::{Args, Subcommand};

use super::help::examples;
use super::{Session, complete, output, quiet_if_closed};
use crate::error::{Error, Result, quoted};
use crate::model::{Lane, Name};
use crate::render::dashboard;
use crate::wire;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum LaneCommand {
    /// List the lanes, with their counts and controls
    #[command(after_help = examples!("lane list"))]
    List,
    /// Stop claims in a lane; those that are held go on
    #[command(after_help = examples!("lane pause images"))]
    Pause(Named),
    /// Allow claims in a lane again
    #[command(after_help = examples!("lane resume images"))]
    Resume(Named),
    /// Limit how many of a lane's tasks are held at once, over all workers
    #[command(after_help = examples!("lane limit images 2", "lane limit images none"))]
    Limit {
        #[command(flatten)]
        lane: Named,
        /// A number, or none
        #[arg(value_parser = limit)]
        limit: Limit,
    },
}

#[derive(Args)]
pub struct Named {
    /// The lane
    #[arg(value_name = "LANE", add = complete::lanes())]
    name: Name,
}

#[derive(Clone, Copy)]
pub struct Limit(Option<u32>);

fn limit(text: &str) -> Result<Limit> {
    match text.parse() {
        _ if text.eq_ignore_ascii_case("none") => Ok(Limit(None)),
        Ok(claims @ 1..) => Ok(Limit(Some(claims))),
        _ => Err(Error::invalid(format!("{} is not a limit", quoted(text)))
            .hint("give a number from 1 up, or none; `claimq lane pause` stops a lane")),
    }
}

impl LaneCommand {
    pub fn run(self, session: &Session) -> Result<()> {
        let queue = session.open()?;
        let control = |Named { name }, outcome: &str, change: &dyn Fn(&mut Lane)| {
            let lane = queue.write(|writer| writer.control_lane(&name, change))?;
            session.confirm(&wire::lane(&lane), &format!("The lane {name} {outcome}"))
        };
        match self {
            Self::List => {
                let mut lanes = queue.read(|reader| reader.lane_summaries())?;
                lanes.retain(|lane| lane.name.is_some());
                let json: Vec<_> = lanes.iter().map(wire::lane).collect();
                quiet_if_closed(session.answer(&json, || dashboard::lanes(&lanes, output::screen())))
            }
            Self::Pause(lane) => control(lane, "is paused", &|lane| lane.paused = true),
            Self::Resume(lane) => control(lane, "is running", &|lane| lane.paused = false),
            Self::Limit { lane, limit: Limit(limit) } => {
                let outcome = limit.map_or("has no limit".to_owned(), |limit| format!("is limited to {limit} at once"));
                control(lane, &outcome, &|lane| lane.limit = limit)
            }
        }
    }
}
