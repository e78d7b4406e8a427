//! `sweep`.

use clap::Args;

use crate::cli::Session;
use crate::cli::help::examples;
use crate::error::Result;
use crate::model::follow_up;
use crate::render::counted;
use crate::secrets;
use crate::time::Span;

/// Take back expired claims, run schedules and send follow-ups
#[derive(Args)]
#[command(after_help = examples!("sweep --idle 2d"))]
pub struct SweepArgs {
    /// How long a task may be quiet before a reminder, and again before an escalation
    #[arg(long, value_name = "DURATION", default_value_t = follow_up::DEFAULT_IDLE, value_parser = Span::parse_period)]
    idle: Span,
}

impl SweepArgs {
    pub fn run(self, session: &Session) -> Result<()> {
        let queue = session.open()?;
        let swept = queue.sweep(self.idle)?;
        secrets::tidy(&queue);
        let expired = counted(swept.expired, "claim");
        let scheduled = counted(swept.scheduled, "scheduled task");
        let follow_ups = counted(swept.follow_ups, "follow-up");
        let line = format!("{expired} taken back, {scheduled} created, {follow_ups} sent");
        session.confirm(&swept, &line)
    }
}
