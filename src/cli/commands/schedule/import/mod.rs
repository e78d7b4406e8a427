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
use crate::model::Name;
use crate::queue::{NewSchedule, Queue, ScheduleSummary};
use crate::secrets::{self, environments};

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
        let (queue, (imported, outdated)) = session.write_or_create(|queue| {
            if queue.is_scratch() {
                return add_missing(queue, &schedules);
            }
            let variables = crontab.jobs.iter().map(|job| cron.environment(job));
            environments::save_all_for(queue, variables, |saved| {
                let mut schedules = schedules.clone();
                for (schedule, saved) in schedules.iter_mut().zip(saved) {
                    schedule.template.task.environment = Some(saved);
                }
                add_missing(queue, &schedules)
            })
        })?;
        if !outdated.is_empty() {
            secrets::tidy(&queue);
        }
        let summaries = imported.iter().map(|(summary, _)| summary);
        let report = Report {
            mail: mail::add_rules(&queue, &cron, crontab.jobs.iter().zip(summaries))?,
            worker: cron.worker_line(&queue, &crontab.variables)?,
            others_paused: others_paused(&queue, &schedules)?,
            outdated,
            crontab,
            imported,
        };
        session.answer(&report.json(), || report.text(output::screen()))
    }
}

type Imported = Vec<(ScheduleSummary, bool)>;

/// Also names the schedules that were there already, with other variables than the crontab has now.
fn add_missing(queue: &Queue, schedules: &[NewSchedule]) -> Result<(Imported, Vec<Name>)> {
    let (imported, mut outdated) = (queue.add_missing_schedules(schedules)?, Vec::new());
    for (new, (summary, _)) in schedules.iter().zip(&imported) {
        if summary.schedule.template.task.environment != new.template.task.environment {
            outdated.push(new.name.clone());
        }
    }
    Ok((imported, outdated))
}

/// The caller's schedules that `resume --all` would resume besides the imported ones.
fn others_paused(queue: &Queue, imported: &[NewSchedule]) -> Result<Vec<Name>> {
    let caller = queue.whoami()?.caller;
    let all = queue
        .schedules()?
        .into_iter()
        .map(|summary| summary.schedule);
    let paused = all.filter(|schedule| schedule.creator == caller && schedule.next_at.is_none());
    let names = paused.map(|schedule| schedule.name);
    Ok(names
        .filter(|name| imported.iter().all(|new| new.name != *name))
        .collect())
}
