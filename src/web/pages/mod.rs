//! What people see. Each page reads the queue as its viewer and returns HTML, in which maud escapes all
//! text. `layout` frames a page, and `parts` and `controls` have what several pages share.
//!
//! An open page is patched to match each new drawing. So whatever holds a form, or can come and go
//! beside one, has an `id`.

mod controls;
pub mod editor;
mod graph;
mod history;
mod home;
mod layout;
mod overview;
mod parts;
pub mod task;
mod tasks;

use std::sync::Arc;

use hyper::{HeaderMap, StatusCode};
use maud::{Markup, html};

use super::graphs::Graphs;
use super::guard::{cookie, form_token};
use super::input::Form;
use super::reply::{Refusal, status_of};
use super::visit::Visit;
use crate::error::{Error, Result};
use crate::hint::Part;
use crate::model::{Account, Context, Secret, TaskId};
use crate::queue::Queue;
use crate::render::text::one_line;
use crate::time::Zone;

/// The page's script keeps the browser's time zone in this cookie.
const ZONE_COOKIE: &str = "claimq-zone";

/// Whom a page is drawn for.
#[derive(Clone)]
pub struct Viewer {
    pub context: Context,
    pub graphs: Arc<Graphs>,
    pub token: String,
    pub zone: Zone,
    pub zone_name: String,
}

impl Viewer {
    pub fn new(visit: &Visit, secret: &Secret, headers: &HeaderMap) -> Self {
        let viewer = Self {
            context: visit.context.clone(),
            graphs: Arc::clone(&visit.server.graphs),
            token: form_token(secret),
            zone: Zone::UTC,
            zone_name: "UTC".to_owned(),
        };
        viewer.in_zone(cookie(headers, ZONE_COOKIE).unwrap_or_default())
    }

    /// A name that is no zone's changes nothing.
    pub fn in_zone(mut self, name: &str) -> Self {
        if let Ok(zone) = Zone::named(name) {
            (self.zone, self.zone_name) = (zone, name.to_owned());
        }
        self
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Home,
    List,
    Board,
    Overview,
    Add,
    Task(TaskId),
    Edit(TaskId),
}

impl Place {
    pub fn path(self) -> String {
        match self {
            Self::Home => "/".to_owned(),
            Self::List => "/tasks".to_owned(),
            Self::Board => "/board".to_owned(),
            Self::Overview => "/overview".to_owned(),
            Self::Add => "/tasks/new".to_owned(),
            Self::Task(id) => format!("/tasks/{id}"),
            Self::Edit(id) => format!("/tasks/{id}/edit"),
        }
    }
}

#[derive(Clone)]
pub struct Address {
    place: Place,
    query: Form,
}

impl Address {
    pub fn of(steps: &[&str], query: Form) -> Option<Self> {
        let place = match steps {
            [] => Place::Home,
            ["tasks"] => Place::List,
            ["board"] => Place::Board,
            ["overview"] => Place::Overview,
            ["tasks", "new"] => Place::Add,
            ["tasks", id] => Place::Task(id.parse().ok()?),
            ["tasks", id, "edit"] => Place::Edit(id.parse().ok()?),
            _ => return None,
        };
        Some(Self { place, query })
    }

    pub fn bare(place: Place) -> Self {
        let query = Form::default();
        Self { place, query }
    }

    fn text(&self) -> String {
        self.query.address(&self.place.path())
    }

    /// A page that the viewer may not have says so, and stays live, since that can change.
    pub fn draw(&self, queue: &Queue, viewer: &Viewer) -> Result<Page> {
        let drawn = match self.place {
            Place::Home => home::home(queue, viewer),
            Place::List | Place::Board => tasks::tasks(queue, viewer, self),
            Place::Overview => overview::overview(queue, viewer, self),
            Place::Add => editor::add(queue, viewer, &self.query),
            Place::Task(id) => task::task(queue, viewer, id, &self.query),
            Place::Edit(id) => editor::edit(queue, viewer, id, None),
        };
        let page = match drawn {
            Err(error) if error.code.is_refusal() => refusal(&error.into()),
            page => page?,
        };
        let address = Some(self.clone());
        Ok(Page { address, ..page })
    }
}

pub struct Page {
    title: String,
    pub body: Markup,
    status: StatusCode,
    /// Only a page that has an address updates itself.
    address: Option<Address>,
    /// Why the form that was just sent was refused.
    complaint: Option<String>,
}

impl Page {
    fn new(title: impl Into<String>, body: Markup) -> Self {
        Self {
            title: title.into(),
            body,
            status: StatusCode::OK,
            address: None,
            complaint: None,
        }
    }

    pub fn full_title(&self) -> String {
        format!("{} · claimq", one_line(&self.title))
    }

    pub fn refusing(self, error: &Error) -> Self {
        Self {
            status: status_of(error.code),
            complaint: Some(sentences(error)),
            ..self
        }
    }
}

/// An error for a reader who has no terminal, and so no use for a hint that names a command or a flag.
fn sentences(error: &Error) -> String {
    let is_prose = |part: &Part| matches!(part, Part::Prose(_) | Part::NothingChanged);
    let hint = error.hint.iter().filter(|hint| hint.0.iter().all(is_prose));
    let texts = [error.message.clone()].into_iter();
    let texts = texts.chain(hint.map(ToString::to_string));
    let sentences = texts.map(|text| parts::capitalised(&one_line(&text)) + ".");
    Vec::from_iter(sentences).join(" ").replace("?.", "?")
}

pub fn refusal(Refusal { status, error }: &Refusal) -> Page {
    let title = match *status {
        StatusCode::UNAUTHORIZED => {
            return Page {
                status: *status,
                ..signed_out()
            };
        }
        StatusCode::NOT_FOUND => "Not found",
        _ if error.code.is_refusal() => "That is not possible",
        _ => "The queue is not available",
    };
    let body = html! {
        .notice {
            h1 { (title) }
            p #reason { (sentences(error)) }
            a.button href="/" { "Go to the first page" }
        }
    };
    Page {
        status: *status,
        ..Page::new(title, body)
    }
}

pub fn signed_out() -> Page {
    let body = html! {
        .notice {
            (layout::brand())
            h1 { "Sign in with a link" }
            p #reason { "Your link or session is no longer valid, or you have none yet. A link works once, within a day." }
            p { "Whoever runs this queue can make one for you:" }
            pre { "claimq account link YOUR-NAME" }
            a href="/" { "I have signed in already" }
        }
    };
    Page::new("Sign in", body)
}

pub fn sign_in(account: &Account) -> Page {
    let body = html! {
        form.notice method="post" {
            (layout::brand())
            h1 { "Welcome, " (one_line(account)) }
            p { "This link works once. It keeps this browser signed in for 30 days." }
            button.primary autofocus { "Sign in" }
        }
    };
    Page::new("Sign in", body)
}
