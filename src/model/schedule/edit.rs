//! What `schedule edit` can change.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::error::{Error, Result, quoted};
use crate::model::{
    Account, Clearable, Command, Host, Json, Keep, Name, NewTask, SavedEnvironment, Schedule,
    Template, Workflow,
};
use crate::time::{Span, Timing, Zone};

/// A field that is `None` stays as it is, and `Some(None)` unsets it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScheduleEdit {
    pub timing: Option<Timing>,
    pub zone: Option<String>,
    /// The value of `TZ` for a zone that was asked for, which a command follows.
    pub zone_variable: Option<String>,
    pub overlap: Option<bool>,
    pub report_output: Option<bool>,
    pub expect: Option<Option<Span>>,
    pub keep: Option<Option<Keep>>,
    pub task: TemplateEdit,
    pub timeout: Option<Option<Span>>,
    pub command: CommandEdit,
    pub plan: Option<Workflow>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateEdit {
    /// Each field that this has replaces the template's, except that tags are added.
    pub fields: NewTask,
    /// These fields are put into the payload.
    pub set: Vec<(String, Value)>,
    pub untag: Vec<Name>,
    pub unassign: bool,
    pub clear: Vec<Clearable>,
    pub due_in: Option<Option<Span>>,
}

/// These changes decide what code runs in the creator's name, so nobody else may make them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommandEdit {
    pub argv: Option<Vec<String>>,
    pub cwd: Option<String>,
    pub host: Option<Option<Host>>,
    /// This replaces the saved environment whenever `host` is given, since a file belongs to its host.
    pub environment: Option<SavedEnvironment>,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
}

impl ScheduleEdit {
    pub fn apply(&self, schedule: &mut Schedule, caller: &Account) -> Result<()> {
        self.require_fit(schedule, caller)?;
        let template = &mut schedule.template;
        self.task.apply(template)?;
        if let Some(command) = &mut template.task.command {
            if *caller == schedule.creator {
                self.follow_zone(command, &schedule.recurrence.zone);
            }
            replace(&mut command.timeout, &self.timeout);
            self.command.apply(command)?;
            if self.command.host.is_some() {
                template.task.environment = self.command.environment.clone();
            }
        }
        replace(&mut schedule.recurrence.timing, &self.timing);
        replace(&mut schedule.recurrence.zone, &self.zone);
        replace(&mut schedule.overlap, &self.overlap);
        replace(&mut schedule.report_output, &self.report_output);
        replace(&mut schedule.expect, &self.expect);
        replace(&mut schedule.keep, &self.keep);
        Ok(())
    }

    fn require_fit(&self, schedule: &Schedule, caller: &Account) -> Result<()> {
        let (name, creator) = (&schedule.name, &schedule.creator);
        let changes_code = self.command != CommandEdit::default();
        if (changes_code || self.timeout.is_some()) && schedule.template.task.command.is_none() {
            return Err(
                Error::invalid(format!("the schedule {name} runs no command"))
                    .hint("replace it through `claimq schedule submit`"),
            );
        }
        if changes_code && caller != creator {
            return Err(Error::forbidden(format!(
                "only {creator} can change the command, folder, environment or host of the schedule {name}"
            ))
            .hint("ask the creator, or replace the schedule through `claimq schedule submit`"));
        }
        match (schedule.plan_tasks, &self.plan) {
            (None, Some(_)) => Err(Error::invalid(format!("the schedule {name} has no plan"))
                .hint("replace it through `claimq schedule add --plan`")),
            (Some(_), _) if self.task.fields.title.is_some() => Err(Error::invalid(
                "a plan's tasks have their own titles",
            )
            .hint("change the titles in the plan's file, and give the file again with --plan")),
            (Some(_), None) if self.task != TemplateEdit::default() => Err(Error::invalid(
                "a plan's rows take their defaults when the file is read",
            )
            .hint("give the file again with --plan, together with these flags")),
            _ => Ok(()),
        }
    }

    /// A `TZ` that did not come from the schedule's zone was chosen on purpose, and stays.
    fn follow_zone(&self, command: &mut Command, old_zone: &str) {
        let of_old_zone = Zone::variable_for_typed(old_zone).ok();
        let is_chosen = |tz: &String| tz != old_zone && Some(tz) != of_old_zone.as_ref();
        if let Some(tz) = &self.zone_variable
            && !command.env.get("TZ").is_some_and(is_chosen)
        {
            command.env.insert("TZ".to_owned(), tz.clone());
        }
    }
}

impl TemplateEdit {
    pub fn apply(&self, Template { task, due_in }: &mut Template) -> Result<()> {
        for field in &self.clear {
            match field {
                Clearable::Description => task.description = None,
                Clearable::Payload => task.payload = None,
                Clearable::Type => task.kind = None,
                Clearable::Lane => task.lane = None,
                Clearable::RequiresReview => task.requires_review = None,
                Clearable::Mutex => task.mutex = None,
                Clearable::Tags => task.tags.clear(),
                Clearable::Reviewer => task.reviewer = None,
                Clearable::DueAt => *due_in = None,
                Clearable::ScheduledFor
                | Clearable::RetryAt
                | Clearable::BlockedBy
                | Clearable::After
                | Clearable::Parent => {
                    return Err(Error::invalid(format!("a schedule has no {field}"))
                        .hint("`claimq schedule show` lists its settings"));
                }
            }
        }
        replace(due_in, &self.due_in);
        task.assigned_to.take_if(|_| self.unassign);
        task.tags.retain(|tag| !self.untag.contains(tag));
        let (new, mut old) = (self.fields.clone(), std::mem::take(task));
        old.tags.retain(|tag| !new.tags.contains(tag));
        *task = NewTask {
            title: new.title.or(old.title),
            description: new.description.or(old.description),
            payload: Json::merged(new.payload.or(old.payload), self.set.clone())?,
            lane: new.lane.or(old.lane),
            kind: new.kind.or(old.kind),
            priority: new.priority.or(old.priority),
            assigned_to: new.assigned_to.or(old.assigned_to),
            max_retries: new.max_retries.or(old.max_retries),
            requires_review: new.requires_review.or(old.requires_review),
            source: new.source.or(old.source),
            source_id: new.source_id.or(old.source_id),
            status: new.status.or(old.status),
            stage: new.stage.or(old.stage),
            mutex: new.mutex.or(old.mutex),
            tags: [old.tags, new.tags].concat(),
            reviewer: new.reviewer.or(old.reviewer),
            ..old
        };
        Ok(())
    }
}

impl CommandEdit {
    fn apply(&self, command: &mut Command) -> Result<()> {
        for name in &self.unset {
            command.env.remove(name).ok_or_else(|| {
                Error::invalid(format!(
                    "the command has no variable {} from --env",
                    quoted(name)
                ))
                .hint("to drop a saved variable, unset it in your shell and give --record-env")
            })?;
        }
        command.env.extend(self.env.clone());
        replace(&mut command.argv, &self.argv);
        replace(&mut command.cwd, &self.cwd);
        replace(&mut command.host, &self.host);
        Ok(())
    }
}

fn replace<T: Clone>(field: &mut T, value: &Option<T>) {
    if let Some(value) = value {
        field.clone_from(value);
    }
}
