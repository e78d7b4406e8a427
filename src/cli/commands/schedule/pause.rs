//! `schedule pause` and `schedule resume`.

use clap::Args;

use super::shared::{confirm, state};
use crate::cli::{Session, complete};
use crate::error::Result;
use crate::json;
use crate::model::Name;

#[derive(Args)]
pub struct NameOrAll {
    /// The schedule's name
    #[arg(required_unless_present = "all", add = complete::schedules())]
    name: Option<Name>,
    /// Every schedule that you created, and no other account's
    #[arg(long, conflicts_with = "name")]
    all: bool,
}

impl NameOrAll {
    pub fn set_paused(self, session: &Session, paused: bool) -> Result<()> {
        let queue = session.open()?;
        if let Some(name) = self.name {
            return confirm(session, &queue.set_schedule_paused(&name, paused)?);
        }
        let changed = queue.set_own_schedules_paused(paused)?;
        for summary in &changed {
            session.remark(&state(&summary.schedule));
        }
        if changed.is_empty() {
            let before = if paused { "running" } else { "paused" };
            session.remark(&format!("No schedule of yours was {before}"));
        }
        session.answer(
            &Vec::from_iter(changed.iter().map(json::schedule)),
            String::new,
        )
    }
}
