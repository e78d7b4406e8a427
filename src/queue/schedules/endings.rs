//! What the end of a run means for its schedule: a success to remember, output to report, and an alarm
//! to move.

use std::collections::BTreeSet;

use crate::error::{Code, Result};
use crate::model::{Audience, Keep, Name, NoticeKind, Outcome, Schedule, Task, is_outstanding};
use crate::queue::transaction::RunSuccess;
use crate::queue::{OutputPart, Writer};

impl Writer<'_> {
    /// Leaves it to `review_runs` if this change ends a scheduled task, for good or for now.
    pub fn note_end_of_run(&self, before: &Task, after: &Task) {
        let Some(schedule) = &after.schedule else {
            return;
        };
        if !before.status.is_success() {
            self.note_success_of_run(after);
        }
        if is_outstanding(before) && !is_outstanding(after) {
            let ended = &mut self.pending.borrow_mut().ended_runs;
            ended.entry(schedule.clone()).or_default();
        }
    }

    /// Leaves the task to `review_runs`, if it is scheduled and has succeeded.
    pub fn note_success_of_run(&self, task: &Task) {
        let Some(schedule) = task.schedule.as_ref().filter(|_| task.status.is_success()) else {
            return;
        };
        let attempt = task.last_attempt.as_ref();
        let completed = attempt.filter(|attempt| attempt.outcome == Some(Outcome::Completed));
        let ended = &mut self.pending.borrow_mut().ended_runs;
        ended.entry(schedule.clone()).or_default().push(RunSuccess {
            task: task.id,
            author: task.author.clone(),
            slot: task.slot.unwrap_or(task.created_at),
            attempt: completed.map(|attempt| attempt.number),
        });
    }

    /// A schedule that cannot be read costs no task its outcome.
    pub fn review_runs(&self) -> Result<()> {
        for (name, successes) in self.take_pending(|pending| &mut pending.ended_runs) {
            match self.review_runs_of(&name, successes) {
                Err(error) if error.code == Code::Damaged => {}
                outcome => outcome?,
            }
        }
        self.flush().and(Ok(()))
    }

    fn review_runs_of(&self, name: &Name, mut successes: Vec<RunSuccess>) -> Result<()> {
        let reader = self.flush()?;
        let Some(stored) = reader.store().schedule(name)? else {
            return Ok(());
        };
        let mut schedule = stored.clone();
        successes
            .retain(|one| one.author == schedule.creator && one.slot >= schedule.first_own_slot());
        let slots = BTreeSet::from_iter(successes.iter().map(|success| success.slot));
        for slot in slots.into_iter().rev() {
            if reader
                .store()
                .has_run_succeeded(name, &schedule.creator, slot)?
            {
                schedule.history.record_success(slot, self.context.now);
                if let Some(Keep::Runs(_)) = schedule.keep {
                    self.start_purging_runs(&schedule)?;
                }
                break;
            }
        }
        if schedule.report_output {
            self.report_output(&schedule, &successes)?;
        }
        self.set_alarm(&mut schedule)?;
        if schedule == stored {
            return Ok(());
        }
        self.flush()?.store().save_schedule(&schedule)
    }

    fn report_output(&self, schedule: &Schedule, successes: &[RunSuccess]) -> Result<()> {
        let (reader, mut printed) = (self.flush()?, BTreeSet::new());
        for RunSuccess { task, attempt, .. } in successes {
            if let Some(attempt) = *attempt
                && !reader
                    .output(*task, attempt, OutputPart::Last { bytes: 1 })?
                    .is_empty()
            {
                printed.insert(*task);
            }
        }
        let notice = [(
            NoticeKind::Printed,
            Audience::Account(schedule.creator.clone()),
        )];
        (printed.into_iter()).try_for_each(|task| self.notify(&notice, task, None, None))
    }

    /// Brings the alarm up to date for a save, and withdraws a notice that is no longer true.
    pub(super) fn set_alarm(&self, schedule: &mut Schedule) -> Result<()> {
        let (reader, now) = (self.flush()?, self.context.now);
        let mut last_run = Vec::new();
        if schedule.history.skipped_for_run > 0 {
            last_run = reader.last_run(schedule)?;
            if schedule.next_at.is_none() || !reader.must_skip(schedule, &last_run)? {
                schedule.history.skipped_for_run = 0;
            }
        }
        if schedule.set_alarm(&last_run, now) {
            self.withdraw_of_schedule(NoticeKind::StuckSchedule, &schedule.name)?;
        }
        Ok(())
    }

    pub(super) fn save_schedule(&self, schedule: &mut Schedule) -> Result<()> {
        self.set_alarm(schedule)?;
        self.flush()?.store().save_schedule(schedule)
    }
}
