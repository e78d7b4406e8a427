//! Doing what a form asks. A change leads to a page, and a refusal draws the form again as it was typed.

use std::sync::Arc;

use hyper::StatusCode;
use hyper::header::SET_COOKIE;

use super::fields::{Field, edit_of, new_task};
use super::input::Form;
use super::pages::{self, Address, Place, Viewer};
use super::reply::{self, Refusal, Response};
use super::verbs::{Verb, require_seen};
use super::visit::Visit;
use crate::error::{Code, Error, Result};
use crate::keyword::Keyword;
use crate::model::permission::can_see;
use crate::model::{Action, LaneChange, Name, Request, Secret, TaskId};
use crate::queue::{Batch, Queue};
use crate::selection::TaskList;
use crate::time::Zone;

#[derive(Clone, Copy)]
enum Change {
    Add,
    Edit(TaskId),
    Act(TaskId, Verb),
    RetryAll,
    Lane(LaneChange),
    MarkRead,
}

/// Returns `None` if no form is sent to this address.
pub async fn submit(
    visit: &Visit,
    viewer: Viewer,
    steps: &[&str],
    form: Form,
) -> Option<Result<Response, Refusal>> {
    let change = match steps {
        ["sign-out"] => return Some(sign_out(visit).await),
        ["tasks", "new"] => Change::Add,
        ["tasks", "retry"] => Change::RetryAll,
        ["tasks", id, "edit"] => Change::Edit(id.parse().ok()?),
        ["tasks", id, verb] => Change::Act(id.parse().ok()?, verb.parse().ok()?),
        ["lanes", "pause"] => Change::Lane(LaneChange::Pause { length: None }),
        ["lanes", "resume"] => Change::Lane(LaneChange::Resume),
        ["notices", "read"] => Change::MarkRead,
        _ => return None,
    };
    // The times in a form are those of the zone in which it was drawn.
    let viewer = viewer.in_zone(form.text("zone"));
    let sent = Arc::new((form, viewer));
    let asked = Arc::clone(&sent);
    let made = visit.write(move |queue| change.make(queue, &asked.0, &asked.1));
    let error = match made.await {
        Ok(next) => return Some(Ok(reply::redirect(&next))),
        Err(error) => error,
    };
    let redrawn = visit.read(move |queue| {
        let (typed, viewer) = (sent.0.clone(), &sent.1);
        let page = match change {
            Change::Add => pages::editor::add(queue, viewer, &typed)?,
            Change::Edit(id) => pages::editor::edit(queue, viewer, id, Some(typed))?,
            Change::Act(id, _) => pages::task::task(queue, viewer, id, &typed)?,
            Change::MarkRead => Address::bare(Place::Home).draw(queue, viewer)?,
            _ => Address::bare(Place::Overview).draw(queue, viewer)?,
        };
        Ok(page.refusing(&error).respond(Some(viewer)))
    });
    Some(redrawn.await.map_err(Refusal::from))
}

impl Change {
    /// Returns the address of the page to show next.
    fn make(self, queue: &Queue, form: &Form, viewer: &Viewer) -> Result<String> {
        match self {
            Self::Add => {
                let id = queue.add_for_id(&new_task(form, &viewer.zone, queue)?, None)?;
                return Ok(Place::Task(id).path());
            }
            Self::Edit(id) => {
                edit(queue, id, form, &viewer.zone)?;
                return Ok(Place::Task(id).path());
            }
            Self::Act(id, verb) => {
                let (task, note, to) = (queue.task(id)?, form.get("text")?, form.get("to")?);
                let request = verb.request(&task, &viewer.context, note, to)?;
                let view = match verb.is_verdict() {
                    true => queue.act_if(id, &request, |task, _| {
                        require_seen(task, form.text("seen"))
                    })?,
                    false => queue.act(id, &request)?,
                };
                // A member who hands a task on may no longer see it.
                if !can_see(&view.task, &viewer.context) {
                    return Ok(Place::Home.path());
                }
            }
            Self::RetryAll => {
                queue.act_on_all(&Batch {
                    ids: &queue.find_all(&[form.text("ids").parse::<TaskList>()?])?,
                    request: Request::new(Action::Retry),
                    proofs: Default::default(),
                    with_views: false,
                })?;
            }
            Self::Lane(change) => {
                queue.control_lane(&form.text("lane").parse::<Name>()?, change)?;
            }
            Self::MarkRead => {
                let ids = form.text("ids").split(',').filter_map(|id| id.parse().ok());
                queue.mark_read(&Vec::from_iter(ids))?;
            }
        }
        Ok(form.text("back").to_owned())
    }
}

/// Changes only the fields that the person changed, and none if somebody else has changed one of those.
fn edit(queue: &Queue, id: TaskId, form: &Form, zone: &Zone) -> Result<()> {
    let task = queue.task(id)?;
    let mut changed = Field::editable(&task);
    changed.retain(|field| !field.started_from(form.text(field.as_str()), form));
    if changed.is_empty() {
        return Ok(());
    }
    let edit = Action::Edit(Box::new(edit_of(&changed, form, zone, queue, &task.tags)?));
    queue.act_if(id, &Request::new(edit), |task, texts| {
        let is_overtaken =
            |field: &&Field| !field.started_from(&field.text(task, texts, zone), form);
        let Some(field) = changed.iter().find(is_overtaken) else {
            return Ok(());
        };
        let label = field.label();
        Err(Error::conflict(format!(
            "someone changed the field {label} while you were editing, so nothing was saved"
        ))
        .hint("their version is shown under yours; save again to replace it"))
    })?;
    Ok(())
}

pub async fn sign_in(visit: &Visit) -> Result<Response, Refusal> {
    let session = Secret::new_key();
    let hash = session.hash();
    let signed_in = visit.write(move |queue| queue.sign_in(hash)).await;
    signed_in.map_err(|error| match error.code {
        Code::Forbidden => Refusal::new(StatusCode::UNAUTHORIZED, error),
        _ => error.into(),
    })?;
    let cookie = visit.server.guard.session_cookie(Some(&session));
    Ok(reply::with(reply::redirect("/"), SET_COOKIE, &cookie))
}

async fn sign_out(visit: &Visit) -> Result<Response, Refusal> {
    visit.write(Queue::sign_out).await?;
    let cookie = visit.server.guard.session_cookie(None);
    Ok(reply::with(
        reply::redirect("/sign-in"),
        SET_COOKIE,
        &cookie,
    ))
}
