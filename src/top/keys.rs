//! What each key does. A change to the queue is only asked for here, and the queue says who may.

use console::Key;

use super::listing::Item;
use super::state::{InputMode, Message, Panel, QueueChange, Scope, SelectedTasks, State, TaskPage};
use crate::model::{Task, TaskId, lane_name};

const CTRL_L: char = '\x0c';
const CTRL_U: char = '\x15';
const CTRL_Z: char = '\x1a';
const PAGE_ROWS: isize = 10;
const LONGEST_FILTER: usize = 200;

/// What `?` lists.
pub const KEYS: [(&str, &str); 13] = [
    ("↑ ↓  j k", "move, or scroll"),
    ("PgUp PgDn", "move by ten rows"),
    ("Home End", "go to the first or the last row"),
    ("Tab", "go to the next panel"),
    ("Enter", "open a task or a group; see one lane or worker"),
    ("Esc", "go back"),
    ("/", "filter by title, lane, host, output or reason"),
    ("r", "retry a failed task, or a group"),
    ("c", "cancel a task, or a group, after asking"),
    ("p", "pause or resume the lane"),
    ("g", "change how much time the graphs cover"),
    ("?", "list the keys"),
    ("q", "quit"),
];

/// What is left for the caller to do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    None,
    Change(QueueChange),
    Redraw,
    Suspend,
    Interrupt,
    Quit,
}

pub fn press(state: &mut State, key: Key) -> Effect {
    match key {
        Key::CtrlC => return Effect::Interrupt,
        Key::Char(CTRL_Z) => return Effect::Suspend,
        Key::Char(CTRL_L) => return Effect::Redraw,
        _ => state.message = None,
    }
    match std::mem::replace(&mut state.mode, InputMode::Browsing) {
        InputMode::Browsing => return browse(state, key),
        InputMode::Filtering => edit_filter(state, key),
        InputMode::Asking(change) if matches!(key, Key::Char('y' | 'Y')) => {
            return Effect::Change(change);
        }
        InputMode::Asking(_) | InputMode::Help => {}
    }
    Effect::None
}

fn browse(state: &mut State, key: Key) -> Effect {
    match key {
        Key::Char('q') => return Effect::Quit,
        Key::Char('r') => return retry(state),
        Key::Char('p') => return pause(state),
        Key::Char('c') => match selected_tasks(state) {
            Some(tasks) => state.mode = InputMode::Asking(QueueChange::Cancel(tasks)),
            None => refuse(state, "select a task to cancel"),
        },
        Key::Char('?') => state.mode = InputMode::Help,
        Key::ArrowUp | Key::Char('k') => travel(state, -1),
        Key::ArrowDown | Key::Char('j') => travel(state, 1),
        Key::PageUp => travel(state, -PAGE_ROWS),
        Key::PageDown => travel(state, PAGE_ROWS),
        Key::Home => travel(state, -isize::MAX),
        Key::End => travel(state, isize::MAX),
        Key::Tab => change_panel(state, 1),
        Key::BackTab => change_panel(state, Panel::ALL.len() - 1),
        Key::Escape | Key::ArrowLeft | Key::Backspace => go_back(state),
        _ if state.page.is_some() => {}
        Key::Enter | Key::ArrowRight => open(state),
        Key::Char('/') => state.mode = InputMode::Filtering,
        Key::Char('g') => state.scale = state.scale.next(),
        _ => {}
    }
    Effect::None
}

fn edit_filter(state: &mut State, key: Key) {
    match key {
        Key::Escape | Key::Char(CTRL_U) => state.filter.clear(),
        Key::Backspace => drop(state.filter.pop()),
        Key::Char(c) if !c.is_control() && state.filter.len() < LONGEST_FILTER => {
            state.filter.push(c)
        }
        _ => {}
    }
    state.list();
    if !matches!(key, Key::Enter | Key::Escape) {
        state.mode = InputMode::Filtering;
    } else if state.listing(state.focus).items.is_empty() {
        change_panel(state, 1);
    }
}

/// A single step goes on into the next panel that has rows.
fn travel(state: &mut State, rows: isize) {
    if let Some(page) = &mut state.page {
        let back = if page.is_on_log {
            &mut page.log_back
        } else {
            &mut page.output_back
        };
        *back = back.saturating_add_signed(-rows);
        return;
    }
    let listing = state.listing_mut(state.focus);
    let before = listing.cursor;
    listing.move_to(before.saturating_add_signed(rows));
    if listing.cursor != before {
        return;
    }
    let (above, below) = Panel::ALL.split_at(state.focus as usize);
    let has_rows = |panel: &&Panel| !state.listing(**panel).items.is_empty();
    let (panel, place) = match rows {
        -1 => (above.iter().rfind(has_rows), usize::MAX),
        1 => (below.iter().skip(1).find(has_rows), 0),
        _ => return,
    };
    if let Some(&panel) = panel {
        state.focus = panel;
        state.listing_mut(panel).move_to(place);
    }
}

fn change_panel(state: &mut State, step: usize) {
    if let Some(page) = &mut state.page {
        page.is_on_log = !page.is_on_log;
        return;
    }
    let count = Panel::ALL.len();
    let mut others =
        (1..count).map(|turn| Panel::ALL[(state.focus as usize + turn * step) % count]);
    if let Some(panel) = others.find(|panel| !state.listing(*panel).items.is_empty()) {
        state.focus = panel;
    }
}

fn open(state: &mut State) {
    let Some(item) = state.listing(state.focus).selected().cloned() else {
        return;
    };
    match item {
        Item::Lane(lane) => narrow(state, Scope::Lane(lane)),
        Item::Worker(id) => narrow(state, Scope::Worker(id)),
        Item::Running(id) | Item::Failed(id) => open_task(state, id),
        Item::Group(ref group) => match group.tasks[..] {
            _ if state.is_unfolded(&item) => state.unfolded = None,
            [id] => open_task(state, id),
            _ => state.unfolded = Some(item),
        },
    }
    state.list();
}

/// A second Enter widens the view again.
fn narrow(state: &mut State, scope: Scope) {
    state.scope = Some(scope).filter(|scope| state.scope.as_ref() != Some(scope));
}

fn open_task(state: &mut State, id: TaskId) {
    state.page = Some(TaskPage {
        id,
        output: String::new(),
        output_back: 0,
        log_back: 0,
        is_on_log: false,
    });
}

/// Undoes one thing at a time.
fn go_back(state: &mut State) {
    if state.page.take().is_some() {
        return;
    }
    if let Some(group) = state.unfolded.take() {
        let failures = state.listing_mut(Panel::Failures);
        let place = failures.items.iter().position(|item| item.is_same(&group));
        failures.move_to(place.unwrap_or(failures.cursor));
    } else if state.filter.is_empty() {
        state.scope = None;
    } else {
        state.filter.clear();
    }
    state.list();
}

fn retry(state: &mut State) -> Effect {
    match selected_tasks(state) {
        Some(tasks) if tasks.ids.len() == 1 => return Effect::Change(QueueChange::Retry(tasks)),
        Some(tasks) => state.mode = InputMode::Asking(QueueChange::Retry(tasks)),
        None => refuse(state, "select a failure to retry"),
    }
    Effect::None
}

fn pause(state: &mut State) -> Effect {
    let lane = match (selected_task(state), state.listing(state.focus).selected()) {
        (Some(task), _) => &task.lane,
        (None, Some(Item::Lane(lane))) if state.page.is_none() => lane,
        _ => {
            refuse(state, "select a lane to pause");
            return Effect::None;
        }
    };
    let name = lane_name(lane.as_ref()).clone();
    if state.is_paused(lane) {
        return Effect::Change(QueueChange::Resume(name));
    }
    Effect::Change(QueueChange::Pause(name))
}

fn refuse(state: &mut State, reason: &str) {
    state.say(Message::Refused(reason.to_owned()));
}

fn selected_task(state: &State) -> Option<&Task> {
    if let Some(page) = &state.page {
        let opened = state.overview.opened.as_ref()?;
        return Some(&opened.view.task).filter(|task| task.id == page.id);
    }
    match state.listing(state.focus).selected()? {
        Item::Running(id) => Some(&state.running(*id)?.task),
        Item::Failed(id) => state.overview.failed.get(id),
        Item::Group(group) if group.tasks.len() == 1 => state.overview.failed.get(&group.tasks[0]),
        _ => None,
    }
}

fn selected_tasks(state: &State) -> Option<SelectedTasks> {
    match (selected_task(state), state.listing(state.focus).selected()) {
        (Some(task), _) => Some(SelectedTasks {
            ids: vec![task.id],
            name: format!("#{}: {}", task.id, task.title),
        }),
        (None, Some(Item::Group(group))) if state.page.is_none() => Some(SelectedTasks {
            ids: group.tasks.clone(),
            name: format!("{} tasks: {}", group.tasks.len(), group.reason),
        }),
        _ => None,
    }
}
