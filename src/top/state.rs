//! What the view knows of the queue, and what the user has chosen to see of it.

use std::collections::BTreeMap;

use super::listing::{Item, Listing};
use crate::model::{
    FailureGroup, GraphScale, Name, Status, Task, TaskId, Throughput, WorkerId, is_among_lanes,
};
use crate::queue::{LaneSummary, Overview, OverviewRequest, RunningTask, WorkerSummary};
use crate::render::terminal::{as_shown, last_line};
use crate::render::workers::takes;
use crate::time::{Span, Timestamp};

const MESSAGE_LIFETIME: Span = Span::SECOND.times(6);

/// What is on show: a queue's name for the heading, and its lanes, or none for all.
pub struct ViewedQueue {
    pub name: String,
    pub lanes: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Panel {
    Lanes,
    Running,
    Workers,
    Failures,
}

impl Panel {
    /// The panels, from the top down.
    pub const ALL: [Self; 4] = [Self::Lanes, Self::Running, Self::Workers, Self::Failures];
}

/// What the next key means.
#[derive(Debug, PartialEq)]
pub enum InputMode {
    Browsing,
    Filtering,
    Asking(QueueChange),
    Help,
}

/// What Enter has narrowed the view to.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Lane(Option<Name>),
    Worker(WorkerId),
}

#[derive(Debug, PartialEq)]
pub enum QueueChange {
    Retry(SelectedTasks),
    Cancel(SelectedTasks),
    Pause(Name),
    Resume(Name),
}

/// The tasks are fixed when a key is pressed, so the answer to a question applies to what it named.
#[derive(Debug, PartialEq)]
pub struct SelectedTasks {
    pub ids: Vec<TaskId>,
    /// The tasks in words, such as `#7: Resize logo` or `3 tasks: exit 1`.
    pub name: String,
}

impl QueueChange {
    pub fn report(&self) -> String {
        match self {
            Self::Retry(tasks) => format!("Retried {}", tasks.name),
            Self::Cancel(tasks) => format!("Cancelled {}", tasks.name),
            Self::Pause(lane) => format!("Paused the lane {lane}"),
            Self::Resume(lane) => format!("Resumed the lane {lane}"),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Message {
    Done(String),
    Refused(String),
}

/// A task that Enter opened.
pub struct TaskPage {
    pub id: TaskId,
    /// The output is not refreshed while it is scrolled back, so that it can be read.
    pub output: String,
    /// How many rows before their ends the output and the log are shown.
    pub output_back: usize,
    pub log_back: usize,
    pub is_on_log: bool,
}

pub struct State {
    pub subject: ViewedQueue,
    pub overview: Overview,
    pub throughput: Throughput,
    pub last_lines: BTreeMap<TaskId, String>,
    pub now: Timestamp,
    pub listings: [Listing; 4],
    pub focus: Panel,
    pub scope: Option<Scope>,
    pub filter: String,
    /// The group whose tasks are listed under it.
    pub unfolded: Option<Item>,
    pub scale: GraphScale,
    pub page: Option<TaskPage>,
    pub mode: InputMode,
    /// The message in the footer, and when it was put there.
    pub message: Option<(Message, Timestamp)>,
}

impl State {
    pub fn new(subject: ViewedQueue, overview: Overview) -> Self {
        let now = overview.context.now;
        let mut state = Self {
            subject,
            throughput: Throughput::new(&overview.past, &overview.totals, now),
            last_lines: last_lines(&overview),
            overview,
            now,
            listings: Default::default(),
            focus: Panel::Lanes,
            scope: None,
            filter: String::new(),
            unfolded: None,
            scale: GraphScale::Seconds,
            page: None,
            mode: InputMode::Browsing,
            message: None,
        };
        state.list();
        state
    }

    /// What the next reading must bring.
    pub fn request(&self) -> OverviewRequest {
        OverviewRequest {
            lanes: match &self.scope {
                Some(Scope::Lane(Some(lane))) => vec![lane.clone()],
                _ => self.subject.lanes.clone(),
            },
            task: self.page.as_ref().map(|page| page.id),
            with_past: false,
        }
    }

    pub fn show(&mut self, overview: Overview) {
        self.now = overview.context.now;
        self.throughput.count(&overview.totals, self.now);
        self.last_lines = last_lines(&overview);
        match (&mut self.page, &overview.opened) {
            (Some(page), Some(opened)) if page.output_back == 0 => {
                page.output = as_shown(&opened.output_end);
            }
            (Some(page), None) => {
                let gone = format!("task {} is no longer there", page.id);
                self.page = None;
                self.say(Message::Refused(gone));
            }
            _ => {}
        }
        self.overview = overview;
        self.list();
    }

    pub fn advance(&mut self, now: Timestamp) {
        self.now = now;
        self.message
            .take_if(|(_, said)| now.since(*said) > MESSAGE_LIFETIME);
    }

    pub fn say(&mut self, message: Message) {
        self.message = Some((message, self.now));
    }

    pub fn listing(&self, panel: Panel) -> &Listing {
        &self.listings[panel as usize]
    }

    pub fn listing_mut(&mut self, panel: Panel) -> &mut Listing {
        &mut self.listings[panel as usize]
    }

    pub fn running(&self, id: TaskId) -> Option<&RunningTask> {
        let mut tasks = self.overview.running.iter();
        tasks.find(|running| running.task.id == id)
    }

    pub fn worker(&self, id: WorkerId) -> Option<&WorkerSummary> {
        let mut workers = self.overview.workers.iter();
        workers.find(|summary| summary.worker.id == id)
    }

    pub fn is_paused(&self, lane: &Option<Name>) -> bool {
        let lane = self.overview.lanes.get(lane);
        lane.is_some_and(|lane| lane.controls.is_paused(self.now))
    }

    /// How many of the lane's tasks are completed in a second.
    pub fn rate(&self, name: &Option<Name>, lane: &LaneSummary) -> Option<f64> {
        self.throughput.rate(name, lane.count(Status::is_held) > 0)
    }

    /// The lanes that the heading and the graph add up.
    pub fn lanes_in_view(&self) -> impl Iterator<Item = (&Option<Name>, &LaneSummary)> {
        let lanes = self.overview.lanes.iter();
        lanes.filter(|(name, _)| self.is_in_view(name))
    }

    pub fn is_in_view(&self, lane: &Option<Name>) -> bool {
        match &self.scope {
            Some(Scope::Lane(scope)) => scope == lane,
            _ => self.is_subject(lane),
        }
    }

    fn is_subject(&self, lane: &Option<Name>) -> bool {
        is_among_lanes(&self.subject.lanes, lane.as_ref())
    }

    /// Fills the panels again, after a change to what is known or to what is wanted.
    pub fn list(&mut self) {
        for panel in Panel::ALL {
            let items = match panel {
                Panel::Lanes => self.lanes(),
                Panel::Running => self.running_tasks(),
                Panel::Workers => self.workers(),
                Panel::Failures => self.failures(),
            };
            self.listings[panel as usize].replace(items, panel == self.focus);
        }
    }

    fn passes_filter(&self, texts: &[Option<&str>]) -> bool {
        let sought = self.filter.to_lowercase();
        let has_it = |text: &&str| text.to_lowercase().contains(&sought);
        sought.is_empty() || texts.iter().flatten().any(has_it)
    }

    fn shows(&self, task: &Task, remark: Option<&str>) -> bool {
        let (id, lane) = (format!("#{}", task.id), task.lane.as_deref());
        let (host, holder) = (host(task), task.holder().map(|holder| &**holder));
        self.is_in_view(&task.lane)
            && self.passes_filter(&[Some(&id), Some(&task.title), lane, host, holder, remark])
    }

    /// Lanes that have open tasks come first.
    fn lanes(&self) -> Vec<Item> {
        let mut lanes = Vec::from_iter(&self.overview.lanes);
        lanes.retain(|(name, _)| self.is_subject(name) && self.passes_filter(&[name.as_deref()]));
        lanes.sort_by_key(|(_, lane)| lane.count(Status::is_open) == 0);
        Vec::from_iter(lanes.into_iter().map(|(name, _)| Item::Lane(name.clone())))
    }

    fn running_tasks(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for RunningTask { task, .. } in &self.overview.running {
            let worker = task.claim.as_ref().and_then(|claim| claim.worker);
            let is_anothers =
                matches!(self.scope, Some(Scope::Worker(scope)) if worker != Some(scope));
            if !is_anothers && self.shows(task, self.last_lines.get(&task.id).map(String::as_str)) {
                items.push(Item::Running(task.id));
            }
        }
        items
    }

    /// Lost workers come first.
    fn workers(&self) -> Vec<Item> {
        let mut workers = Vec::from_iter(&self.overview.workers);
        workers.retain(|WorkerSummary { worker, .. }| {
            let takes = takes(&worker.wanted);
            self.passes_filter(&[Some(&worker.account), Some(&worker.host), Some(&takes)])
        });
        workers.sort_by_key(|summary| !summary.lost);
        Vec::from_iter(workers.iter().map(|one| Item::Worker(one.worker.id)))
    }

    fn failures(&self) -> Vec<Item> {
        let is_shown = |id: &TaskId| {
            let task = self.overview.failed.get(id);
            task.is_some_and(|task| self.shows(task, task.last_error.as_deref()))
        };
        let mut items = Vec::new();
        for group in &self.overview.groups {
            let tasks = Vec::from_iter(group.tasks.iter().copied().filter(is_shown));
            if tasks.is_empty() {
                continue;
            }
            let item = Item::Group(FailureGroup {
                reason: group.reason.clone(),
                tasks: tasks.clone(),
            });
            let is_unfolded = self.is_unfolded(&item);
            items.push(item);
            if is_unfolded {
                items.extend(tasks.into_iter().map(Item::Failed));
            }
        }
        items
    }

    pub fn is_unfolded(&self, group: &Item) -> bool {
        self.unfolded
            .as_ref()
            .is_some_and(|unfolded| unfolded.is_same(group))
    }
}

fn last_lines(overview: &Overview) -> BTreeMap<TaskId, String> {
    let running = overview.running.iter();
    running
        .filter_map(|running| Some((running.task.id, last_line(&running.output_end)?)))
        .collect()
}

pub fn host(task: &Task) -> Option<&str> {
    task.last_attempt.as_ref()?.host.as_deref()
}
