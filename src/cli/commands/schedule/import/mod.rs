//! `schedule import`.
//!
//! `cron` makes each job a schedule that runs as cron would run it, `mail` sees to its mail, and
//! `report` says what was done and what is left to do.

mod cron;
mod mail;
mod report;

use std::path::PathBuf;

use clap::Args;
use encoding_rs::Encoding;

use self::cron::Cron;
use self::report::Report;
use crate::cli::{Session, input, output};
use crate::error::Result;
use crate::exchange::crontab::Crontab;
use crate::secrets::environments;

#[derive(Args)]
pub struct ImportCrontab {
    /// The crontab, or - for stdin
    file: PathBuf,
    /// The file's encoding, like windows-1252; a byte-order mark overrides it
    #[arg(long, default_value = "utf-8", value_parser = input::encoding)]
    encoding: &'static Encoding,
}

impl ImportCrontab {
    pub fn run(self, session: &Session) -> Result<()> {
        let crontab = Crontab::read(input::open(&self.file)?, self.encoding)?;
        let cron = Cron::of_this_user()?;
        cron.refuse_system_crontab(&crontab, &self.file)?;
        let schedules = cron.schedules(&crontab.jobs)?;
        let (queue, imported) = session.write_or_create(|queue| {
            if queue.is_scratch() {
                return queue.add_missing_schedules(&schedules);
            }
            let variables = crontab.jobs.iter().map(|job| cron.environment(job));
            environments::save_all_for(queue, variables, |saved| {
                let mut schedules = schedules.clone();
                for (schedule, saved) in schedules.iter_mut().zip(saved) {
                    schedule.template.task.environment = Some(saved);
                }
                queue.add_missing_schedules(&schedules)
            })
        })?;
        let summaries = imported.iter().map(|(summary, _)| summary);
        let report = Report {
            mail: mail::add_rules(&queue, &cron, crontab.jobs.iter().zip(summaries))?,
            worker: cron.worker_line(&queue, &crontab.variables)?,
            crontab,
            imported,
        };
        session.answer(&report.json(), || report.text(output::screen()))
    }
}
