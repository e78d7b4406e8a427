//! `schedule edit`.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::shared::{ScheduleName, TimingFlags, confirm, remark_if_unserved};
use crate::cli::flags::task::TemplateFlags;
use crate::cli::flags::{OrNone, or_none};
use crate::cli::help::headings::GlobalsLast;
use crate::cli::recording::{CorrectionFlags, SurroundingFlags};
use crate::cli::{Session, complete, input};
use crate::error::{Error, Result};
use crate::exchange::read_workflow;
use crate::model::{
    Clearable, Keep, Name, NewTask, Schedule, ScheduleEdit, Template, TemplateEdit, Title,
};
use crate::secrets::{self, environments};
use crate::time::{Span, Timing, Zone};

#[derive(Args)]
#[command(globals_last())]
pub struct EditSchedule {
    #[command(flatten)]
    named: ScheduleName,
    #[command(flatten)]
    slots: SlotChanges,
    /// Replace the schedule's plan with this import file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    plan: Option<PathBuf>,
    /// Stop the command after this long; none removes the limit
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| or_none(text, Span::parse_positive))]
    task_timeout: Option<OrNone<Span>>,
    #[command(flatten, next_help_heading = "Options of a command, for its creator")]
    correction: CorrectionFlags,
    #[command(flatten)]
    surroundings: SurroundingFlags,
    #[command(flatten, next_help_heading = "Options of any task")]
    task: TaskChanges,
}

#[derive(Args)]
struct SlotChanges {
    #[command(flatten)]
    timing: TimingFlags,
    /// Start each run even if the last run has not finished
    #[arg(long, conflicts_with = "no_overlap")]
    overlap: bool,
    /// Skip a run if the last run has not finished
    #[arg(long)]
    no_overlap: bool,
    /// Send a notice if no run succeeds for this long; none turns the notice off
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| or_none(text, Span::parse_period))]
    expect: Option<OrNone<Span>>,
    /// Send the schedule's creator a notice when a run succeeds and prints something
    #[arg(long, conflicts_with = "no_report_output")]
    report_output: bool,
    /// Send no notice about a run that succeeds
    #[arg(long)]
    no_report_output: bool,
    /// Keep this many runs, like 100, or keep them this long, like 30d; none keeps all
    #[arg(long, value_name = "N|DURATION", value_parser = |text: &str| or_none(text, str::parse::<Keep>))]
    keep: Option<OrNone<Keep>>,
}

#[derive(Args)]
struct TaskChanges {
    /// The title of the schedule's tasks
    #[arg(long, allow_hyphen_values = true)]
    title: Option<Title>,
    /// Make each task due this long after its scheduled time; none removes the due date
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| or_none(text, Span::parse_long))]
    due: Option<OrNone<Span>>,
    #[command(flatten)]
    fields: TemplateFlags,
    /// Assign the schedule's tasks to nobody
    #[arg(long, conflicts_with = "assign")]
    unassign: bool,
    /// Take this tag off; may be repeated
    #[arg(long, value_name = "TAG", add = complete::tags())]
    untag: Vec<Name>,
    /// Unset a field; may be repeated
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    clear: Vec<Clearable>,
}

impl EditSchedule {
    pub fn run(self, session: &Session) -> Result<()> {
        let (queue, name) = (session.open()?, &self.named.name);
        let old = queue.schedule(name)?.schedule;
        let (command, variables) = self.surroundings.into_edit()?;
        let mut edit = ScheduleEdit {
            task: self.task.into_edit()?,
            timeout: self.task_timeout.map(|timeout| timeout.0),
            command,
            ..self.slots.into_edit(&old)?
        };
        self.correction.add_to_schedule(&mut edit, &old)?;
        if let Some(path) = &self.plan {
            let mut defaults = old.template.clone();
            edit.task.apply(&mut defaults)?;
            let Template { task, due_in } = defaults;
            edit.plan = Some(read_workflow(input::open(path)?, path, task, due_in)?);
        }
        if edit == ScheduleEdit::default() {
            return Err(Error::invalid("there is nothing to change")
                .hint("name a setting, like --cron '0 3 * * *'; --help lists them"));
        }
        let summary = match variables {
            None => queue.edit_schedule(name, &edit)?,
            Some(variables) => environments::save_for(&queue, variables, |saved| {
                edit.command.environment = Some(saved);
                queue.edit_schedule(name, &edit)
            })?,
        };
        secrets::tidy(&queue);
        confirm(session, &summary)?;
        remark_if_unserved(session, &queue, &summary.schedule);
        Ok(())
    }
}

impl SlotChanges {
    fn into_edit(self, old: &Schedule) -> Result<ScheduleEdit> {
        let timing = self.timing.timing()?;
        let zone = match (self.timing.zone()?, &old.recurrence.timing, &timing) {
            // The zone that `--every` gets unasked says nothing about where its creator is.
            (None, Timing::Every(_), Some(Timing::Cron(_))) if old.recurrence.zone == "UTC" => {
                Some(Zone::local_name()?)
            }
            (zone, ..) => zone,
        };
        let switch = |on, off| Some(on).filter(|_| on || off);
        Ok(ScheduleEdit {
            timing,
            zone,
            zone_variable: self.timing.zone_variable()?,
            overlap: switch(self.overlap, self.no_overlap),
            report_output: switch(self.report_output, self.no_report_output),
            expect: self.expect.map(|expect| expect.0),
            keep: self.keep.map(|keep| keep.0),
            ..ScheduleEdit::default()
        })
    }
}

impl TaskChanges {
    fn into_edit(mut self) -> Result<TemplateEdit> {
        Ok(TemplateEdit {
            set: std::mem::take(&mut self.fields.content.set),
            fields: NewTask {
                title: self.title,
                ..self.fields.into_task()?
            },
            untag: self.untag,
            unassign: self.unassign,
            clear: self.clear,
            due_in: self.due.map(|due| due.0),
        })
    }
}
