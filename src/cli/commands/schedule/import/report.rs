//! What an import says: the schedules, the lines that stay with cron, and the next steps.

use itertools::Itertools;
use serde_json::{Value, json};

use super::cron::WorkerLine;
use crate::exchange::crontab::{Crontab, Job};
use crate::json;
use crate::model::Name;
use crate::queue::ScheduleSummary;
use crate::render::table::{self, Cell, Column};
use crate::render::text::{fit, one_line};
use crate::render::{Screen, counted};

const DIFFERENCES: &str = "Unlike cron, claimq skips a run while the job's last run is still \
    going. One run makes up for any runs that were missed. Any exit but 0 counts as a failure.";

pub struct Report {
    pub crontab: Crontab,
    /// For each job, its schedule and whether this import added it.
    pub imported: Vec<(ScheduleSummary, bool)>,
    /// These schedules have kept the variables of an earlier import.
    pub outdated: Vec<Name>,
    /// These schedules are paused, and are not from this crontab.
    pub others_paused: Vec<Name>,
    /// A sentence for each rule that mails, or for the lack of one.
    pub mail: Vec<String>,
    pub worker: WorkerLine,
}

impl Report {
    fn jobs(&self) -> impl Iterator<Item = (&Job, &(ScheduleSummary, bool))> {
        self.crontab.jobs.iter().zip(&self.imported)
    }

    fn added(&self) -> usize {
        self.imported.iter().filter(|(_, is_new)| *is_new).count()
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for job in &self.crontab.jobs {
            let remarks = job.remarks.iter();
            notes.extend(remarks.map(|remark| format!("Line {}: {remark}.", job.line)));
        }
        if !self.outdated.is_empty() {
            notes.push(format!(
                "The crontab's variables have changed, and these schedules keep the old ones, MAILTO \
                 included: {}. To take the new ones, remove them and import again.",
                self.outdated.iter().join(", ")
            ));
        }
        if !self.others_paused.is_empty() {
            notes.push(format!(
                "`claimq schedule resume --all` also resumes {}. To keep a pause, resume the others by name.",
                self.others_paused.iter().join(", ")
            ));
        }
        notes.extend(self.mail.iter().cloned());
        if self.added() > 0 {
            notes.push(DIFFERENCES.to_owned());
        }
        notes.extend(self.worker.needs.iter().map(|need| need.to_string()));
        notes
    }

    pub fn json(&self) -> Value {
        let schedules = self.jobs().map(|(job, (summary, is_new))| {
            let mut schedule = json::schedule(summary);
            (schedule["line"], schedule["added"]) = (job.line.into(), (*is_new).into());
            schedule
        });
        json!({
            "added": self.added(),
            "schedules": Vec::from_iter(schedules),
            "left_to_cron": self.crontab.left,
            "notes": self.notes(),
            "worker_line": self.worker.text,
        })
    }

    pub fn text(&self, screen: Screen) -> String {
        let mut parts = vec![self.schedules(screen)];
        if !self.crontab.left.is_empty() {
            let lines = self.crontab.left.iter().map(|left| {
                let text = one_line(&left.text);
                format!("  line {}: {}\n", left.line, fit(&text, 200))
                    + &screen.paragraph("    ", left.reason)
            });
            parts.push("Left to cron:\n".to_owned() + &String::from_iter(lines));
        }
        if !self.imported.is_empty() {
            let notes = self.notes().into_iter();
            parts.push(
                notes
                    .map(|note| screen.paragraph("", &one_line(&note)))
                    .collect(),
            );
            parts.push(self.next_steps(screen));
        }
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    fn schedules(&self, screen: Screen) -> String {
        let heading = match self.added() {
            0 => "No schedule was added.\n".to_owned(),
            added => format!(
                "Added {}, paused so that nothing runs twice.\n",
                counted(added, "schedule")
            ),
        };
        if self.imported.is_empty() {
            return heading;
        }
        let columns = [
            Column::new("LINE").right(),
            Column::new("NAME"),
            Column::new(""),
            Column::new("WHEN").cut_to(14),
            Column::new("COMMAND").cut_to(12),
        ];
        let rows = self.jobs().map(|(job, (summary, is_new))| {
            vec![
                Cell::new(job.line),
                Cell::new(&summary.schedule.name),
                Cell::maybe((!is_new).then_some("already there")),
                Cell::new(&job.cron),
                Cell::new(&job.command),
            ]
        });
        heading + &table::whole(&columns, rows, screen)
    }

    fn next_steps(&self, screen: Screen) -> String {
        let lines = self.crontab.jobs.iter().map(|job| job.line).join(", ");
        let noun = if self.imported.len() == 1 {
            "line"
        } else {
            "lines"
        };
        let edit = format!(
            "Run `crontab -e`. Take out {noun} {lines}, and any line that starts `claimq work \
             --commands`. Then add this line at the end:"
        );
        format!(
            "Next steps:\n{}       {}\n  2. Run `claimq schedule resume --all`.\n",
            screen.paragraph("  1. ", &edit),
            one_line(&self.worker.text)
        )
    }
}
