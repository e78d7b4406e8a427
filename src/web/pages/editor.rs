//! The forms that add a task and edit one.

use maud::{Markup, html};

use super::controls::{proof, suggestions};
use super::parts::{capitalised, quote};
use super::{Page, Place, Viewer};
use crate::error::Result;
use crate::keyword::Keyword;
use crate::model::permission::authorize_editing;
use crate::model::{Priority, TaskId};
use crate::queue::{Queue, TaskQuery};
use crate::secrets::digest;
use crate::web::fields::Field;
use crate::web::input::Form;

/// A field with its text, and with another's text if they have changed it meanwhile.
type Filled = (Field, Option<String>);

/// `typed` fills the form in, whether it is a form that was refused or the query of a link.
pub fn add(queue: &Queue, viewer: &Viewer, typed: &Form) -> Result<Page> {
    let fields = Vec::from_iter(Field::ALL.iter().map(|field| (*field, None)));
    editor(queue, viewer, None, &fields, typed)
}

/// What the person has `typed` stays, and every other field shows the task as it is now.
pub fn edit(queue: &Queue, viewer: &Viewer, id: TaskId, typed: Option<Form>) -> Result<Page> {
    let (mut form, mut fields) = (typed.clone().unwrap_or_default(), Vec::new());
    queue.each_view(TaskQuery::Ids(&[id]), |view| {
        authorize_editing(&view.task, &viewer.context)?;
        for field in Field::editable(&view.task) {
            let (name, stored) = (
                field.as_str(),
                field.text(&view.task, &view.texts, &viewer.zone),
            );
            let changed = typed
                .as_ref()
                .filter(|typed| !field.started_from(typed.text(name), typed));
            let is_overtaken = changed.is_some_and(|typed| !field.started_from(&stored, typed));
            form.set(&field.original(), digest(stored.as_bytes()));
            if changed.is_none() {
                form.set(name, &stored);
            }
            fields.push((field, is_overtaken.then_some(stored)));
        }
        Ok(())
    })?;
    editor(queue, viewer, Some(id), &fields, &form)
}

fn editor(
    queue: &Queue,
    viewer: &Viewer,
    id: Option<TaskId>,
    fields: &[Filled],
    form: &Form,
) -> Result<Page> {
    let (title, place, back, verb) = match id {
        None => ("New task".to_owned(), Place::Add, Place::List, "Add task"),
        Some(id) => (
            format!("Edit task #{id}"),
            Place::Edit(id),
            Place::Task(id),
            "Save",
        ),
    };
    let (usual, rare) = fields.split_at(fields.partition_point(|(field, _)| *field < Field::Start));
    let is_in_use =
        |(field, theirs): &Filled| !form.text(field.as_str()).is_empty() || theirs.is_some();
    let grid = |fields: &[Filled]| html! { .fields { @for filled in fields { (labelled(viewer, filled, form)) } } };
    let body = html! {
        header.top { h1 { (title) } }
        form.narrow.editor #editor method="post" action=(place.path()) autocomplete="off" data-keep {
            (proof(viewer))
            (grid(usual))
            details open[rare.iter().any(is_in_use)] { summary { "More fields" } (grid(rare)) }
            .buttons { button.primary { (verb) } a.button.quiet href=(back.path()) { "Discard" } }
        }
        (suggestions(queue)?)
    };
    Ok(Page::new(title, body))
}

fn labelled(viewer: &Viewer, (field, theirs): &Filled, form: &Form) -> Markup {
    let (name, original) = (field.as_str(), field.original());
    let (id, text) = (format!("field-{name}"), form.text(name));
    let (advice, list) = match field {
        Field::Description => ("Markdown", None),
        Field::Payload => ("JSON", None),
        Field::Lane => ("", Some("lane-names")),
        Field::Assignee | Field::Reviewer => ("", Some("accounts")),
        Field::Due | Field::Start => (&*viewer.zone_name, None),
        Field::Tags => ("with commas between", None),
        Field::Parent => ("like 12", None),
        Field::BlockedBy => ("like 5-7, 9", None),
        Field::Title | Field::Priority | Field::Type => ("", None),
    };
    let is_wide = matches!(field, Field::Title | Field::Description | Field::Payload);
    html! {
        .field.wide[is_wide] {
            label for=(id) { (field.label()) @if !advice.is_empty() { " " small { (advice) } } }
            @match field {
                Field::Title => input id=(id) name=(name) value=(text) required autofocus autocomplete="off";,
                // HTML drops a line break that follows the opening tag.
                Field::Description | Field::Payload => textarea id=(id) name=(name) rows="6" { "\n" (text) },
                Field::Due | Field::Start => input id=(id) name=(name) value=(text) type="datetime-local";,
                Field::Priority => select id=(id) name=(name) {
                    @let inherits = text.is_empty() && !form.text(Field::Parent.as_str()).is_empty();
                    @if inherits { option value="" selected { "That of its parent" } }
                    @for priority in Priority::ALL {
                        option value=(priority) selected[!inherits && text.parse().unwrap_or(Priority::Normal) == *priority] {
                            (capitalised(priority.as_str()))
                        }
                    }
                },
                _ => input id=(id) name=(name) value=(text) list=[list] autocomplete="off" autocapitalize="none";,
            }
            @if !form.text(&original).is_empty() { input type="hidden" name=(original) value=(form.text(&original)); }
            @if let Some(theirs) = theirs {
                .callout.warning {
                    p { @if theirs.is_empty() { "Someone has cleared this." } @else { "Someone has changed this to:" } }
                    @if !theirs.is_empty() { (quote(theirs)) }
                }
            }
        }
    }
}
