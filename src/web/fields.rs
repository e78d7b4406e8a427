//! The fields of the forms that add and edit a task: their text, and the change that they ask for.

use super::input::{Form, as_typed};
use crate::error::{Error, Result};
use crate::keyword::{Keyword, keywords};
use crate::model::{Clearable, Edit, Name, NewTask, Task, Texts};
use crate::queue::Queue;
use crate::secrets::digest;
use crate::selection::{TaskList, TaskRef};
use crate::time::{DateStyle, Meaning, Timestamp, Zone};

keywords!(
    /// The fields are in the order of the form.
    Field as "field" {
        Title = "title",
        Description = "description",
        Lane = "lane",
        Priority = "priority",
        Assignee = "assigned_to",
        Due = "due_at",
        Tags = "tags",
        Reviewer = "reviewer",
        Start = "scheduled_for",
        Type = "type",
        Parent = "parent",
        BlockedBy = "blocked_by",
        Payload = "payload",
    }
);

impl Field {
    pub fn label(self) -> &'static str {
        match self {
            Self::Title => "Title",
            Self::Description => "Description",
            Self::Lane => "Lane",
            Self::Priority => "Priority",
            Self::Assignee => "Assignee",
            Self::Due => "Due",
            Self::Tags => "Tags",
            Self::Reviewer => "Reviewer",
            Self::Start => "Not before",
            Self::Type => "Type",
            Self::Parent => "Part of task",
            Self::BlockedBy => "Waits for tasks",
            Self::Payload => "Payload",
        }
    }

    /// The fields that the form edits. A task is assigned from its page, and a command has no payload.
    pub fn editable(task: &Task) -> Vec<Self> {
        let is_editable = |field: &Self| match field {
            Self::Assignee | Self::BlockedBy => false,
            Self::Payload => task.runs_on.is_none(),
            _ => true,
        };
        Self::ALL.iter().copied().filter(is_editable).collect()
    }

    /// The stored value, as the form shows it.
    pub fn text(self, task: &Task, texts: &Texts, zone: &Zone) -> String {
        fn text(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let time = |time: Option<Timestamp>| text(time.map(|at| zone.minute(at).replace(' ', "T")));
        as_typed(&match self {
            Self::Title => task.title.to_string(),
            Self::Description => text(texts.description.as_ref()),
            Self::Lane => text(task.lane.as_ref()),
            Self::Priority => task.priority.to_string(),
            Self::Due => time(task.due_at),
            Self::Tags => Vec::from_iter(task.tags.iter().map(|tag| &**tag)).join(", "),
            Self::Reviewer => text(task.reviewer.as_ref()),
            Self::Start => time(task.scheduled_for),
            Self::Type => text(task.kind.as_ref()),
            Self::Parent => text(task.parent),
            Self::Payload => text(texts.payload.as_ref().map(|json| json.as_str())),
            Self::Assignee | Self::BlockedBy => String::new(),
        })
    }

    /// The hidden field that has the digest of the text which the person started from.
    pub fn original(self) -> String {
        format!("was_{self}")
    }

    pub fn started_from(self, text: &str, form: &Form) -> bool {
        digest(text.as_bytes()) == form.text(&self.original())
    }

    /// Puts the field's typed value into `edit`. A blank one is cleared. The task has these `tags` so far.
    fn read(
        self,
        form: &Form,
        zone: &Zone,
        queue: &Queue,
        tags: &[Name],
        edit: &mut Edit,
    ) -> Result<()> {
        let (name, text) = (self.as_str(), form.text(self.as_str()));
        let account = || form.get(name)?.map(|name| queue.account(&name)).transpose();
        let style = DateStyle {
            zone: Some(zone.clone()),
            ..DateStyle::default()
        };
        match self {
            Self::Title => edit.title = Some(text.parse()?),
            Self::Priority => edit.priority = form.get(name)?,
            Self::Assignee => edit.overrides.assigned_to = Some(account()?),
            Self::BlockedBy => {
                edit.block_on = queue.find_all(form.get::<TaskList>(name)?.as_slice())?;
            }
            _ if text.trim().is_empty() => edit.clear.push(name.parse()?),
            Self::Description => edit.description = form.get(name)?,
            Self::Lane => edit.overrides.lane = Some(form.get(name)?),
            Self::Due => edit.due_at = Some(style.read(text, Meaning::Due)?),
            Self::Start => edit.scheduled_for = Some(style.read(text, Meaning::Start)?),
            Self::Reviewer => edit.reviewer = account()?,
            Self::Type => edit.kind = form.get(name)?,
            Self::Parent => edit.parent = Some(queue.find(&text.parse::<TaskRef>()?)?),
            Self::Payload => edit.payload = form.get(name)?,
            Self::Tags => {
                // A tag that has a comma stays whole for as long as the text has it.
                let is_whole = |tag: &&Name| tag.contains(',') && text.contains(&***tag);
                edit.tag = tags.iter().filter(is_whole).cloned().collect();
                let rest = (edit.tag.iter())
                    .fold(text.to_owned(), |rest, tag| rest.replacen(&**tag, "", 1));
                for tag in rest.split(',').filter(|tag| !tag.trim().is_empty()) {
                    edit.tag.push(tag.parse()?);
                }
                edit.clear.push(Clearable::Tags);
            }
        }
        Ok(())
    }
}

pub fn edit_of(
    fields: &[Field],
    form: &Form,
    zone: &Zone,
    queue: &Queue,
    tags: &[Name],
) -> Result<Edit> {
    let mut edit = Edit::default();
    for field in fields {
        let named = |error: Error| error.at(field.label());
        field
            .read(form, zone, queue, tags, &mut edit)
            .map_err(named)?;
    }
    Ok(edit)
}

pub fn new_task(form: &Form, zone: &Zone, queue: &Queue) -> Result<NewTask> {
    let typed = edit_of(Field::ALL, form, zone, queue, &[])?;
    Ok(NewTask {
        title: typed.title,
        description: typed.description,
        payload: typed.payload,
        lane: typed.overrides.lane.flatten(),
        kind: typed.kind,
        priority: typed.priority,
        assigned_to: typed.overrides.assigned_to.flatten(),
        blocked_by: typed.block_on,
        scheduled_for: typed.scheduled_for,
        due_at: typed.due_at,
        parent: typed.parent,
        tags: typed.tag,
        reviewer: typed.reviewer,
        ..NewTask::default()
    })
}
